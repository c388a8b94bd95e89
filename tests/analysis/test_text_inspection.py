"""What the views of a language model show agrees with the real forward pass."""

from pathlib import Path

import numpy as np
import pytest

from nnstudio.analysis.generation import LanguageModel
from nnstudio.analysis.text_inspection import compute_character_losses, trace_prompt
from nnstudio.analysis.units import list_weight_labels
from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.preprocessing.text import decode_text
from nnstudio.nn.layers.attention import CausalAttention
from nnstudio.training.planning import plan_run
from nnstudio.training.presets import load_preset
from nnstudio.training.run_training import initialize_run


@pytest.fixture(scope="module")
def dataset():
    return load_dataset(DataSource(path=Path("text:reverse")))


def create_model(dataset, hidden):
    settings = load_preset("transformer").resolve_settings(dataset, {"hidden": hidden, "init": "large"})
    return LanguageModel(initialize_run(plan_run(settings, dataset)))


def test_attention_steps_reproduce_the_layers_weights_and_outputs(dataset, monkeypatch):
    calls, forward = [], CausalAttention.forward

    def record_call(layer, x):
        output = forward(layer, x)
        calls.append((layer.a[0].copy(), output[0].copy()))
        return output

    monkeypatch.setattr(CausalAttention, "forward", record_call)
    trace = trace_prompt(create_model(dataset, "embed12,transformer2,transformer3"), "274810>01")
    assert len(calls) == 2
    for block_index, (weights, output) in enumerate(calls):
        for head_index, position in np.ndindex(weights.shape[:2]):
            step = trace.get_step(block_index, head_index, position)
            expected_output = np.split(output[position], len(weights))[head_index]
            np.testing.assert_allclose(step.weights, weights[head_index, position, : position + 1], atol=1e-4)
            np.testing.assert_allclose(step.weighted_values.sum(axis=0), expected_output, atol=1e-3)


@pytest.mark.parametrize("hidden", ["none", "embed4,8", "embed8,transformer2"])
def test_character_losses_are_those_of_prompting_with_each_prefix(dataset, hidden):
    model, passage = create_model(dataset, hidden), dataset.test[:20]
    text, expected = decode_text(passage.targets), []
    for index, character in enumerate(text):
        exponentials = np.exp(model.compute_logits(text[:index]))
        expected.append(-np.log(exponentials[model.preprocessor.vocabulary.index(character)] / exponentials.sum()))
    np.testing.assert_allclose(compute_character_losses(model, passage), expected, atol=1e-3)


def test_a_transformers_weights_are_labelled_by_their_role(dataset):
    model = create_model(dataset, "embed8,transformer2").model
    shapes = [parameter.data.shape for parameter in model.parameters() if parameter.is_weight]
    labels = dict(zip(list_weight_labels(model), shapes, strict=True))
    assert (labels["Block 1 q, k, v"], labels["Block 1 dense 1"], labels["Embedding"]) == ((24, 8), (32, 8), (13, 8))
