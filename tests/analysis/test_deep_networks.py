"""Inspection of networks with padding, stride, batch normalisation, residual blocks and unknown modules."""

from copy import replace

import numpy as np
import pytest

from nnstudio.analysis.ablation import build_ablated_model
from nnstudio.analysis.backpropagation.calculations import explain_update
from nnstudio.analysis.backpropagation.state import StepState
from nnstudio.analysis.backpropagation.step_trace import StepTrace
from nnstudio.analysis.contributions import decompose_cell, decompose_normalization, decompose_unit
from nnstudio.analysis.diagnosis import diagnose_run
from nnstudio.analysis.projection import compute_activations
from nnstudio.analysis.saliency import find_top_activating_examples
from nnstudio.analysis.trace import trace_activations
from nnstudio.analysis.units import Unit, list_weight_labels
from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.training.planning import plan_continuation, plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run_names import format_architecture
from nnstudio.training.run_training import initialize_run
from nnstudio.training.settings import Settings
from tests.backbone import backbone_weights  # noqa: F401
from tests.deep_runs import HEIGHT, WIDTH, create_color_run, draw_color_pixels
from tests.helpers import plan_small_run, raises_input_error, train_small_run


def compute_z(layer, unit_index, weighted_sum, cell=()):
    normalization = decompose_normalization(layer, unit_index, weighted_sum)
    skipped = layer.skip.values[unit_index, *cell] if layer.skip else 0
    return (normalization.output if normalization else weighted_sum) + skipped


@pytest.mark.parametrize("batch_norm", [False, True])
def test_every_decomposed_sum_equals_the_forward_pass(small_mnist, batch_norm):
    hidden = "conv3:5:same:s2,res3,res4:s2,conv2:3:same,pool,gap,res5,res5,4"
    run, pixels = create_color_run(small_mnist, hidden, batch_norm=batch_norm), draw_color_pixels()
    layers = trace_activations(run, pixels)
    assert [layer.skip.source_index for layer in layers if layer.skip] == [1, 3, 8, 10]
    assert np.array_equal(layers[-1].z, run.build_model().forward(run.preprocessor.transform(pixels[None]))[0])
    np.testing.assert_allclose(layers[8].a, layers[7].a.mean(axis=(1, 2)), rtol=1e-5)
    for index in (1, 2, 3, 4, 5, 6):
        for channel, *cell in np.ndindex((layer := layers[index]).z.shape):
            terms = decompose_cell(layers[index - 1], layer, channel, 1, *cell)
            assert (terms.bias is None) == batch_norm
            total = np.sum(terms.patch * terms.kernel) + terms.remainder + (terms.bias or 0)
            assert compute_z(layer, channel, total, cell) == pytest.approx(layer.z[channel, *cell], abs=1e-4)
    for index in range(9, len(layers)):
        for unit_index, z in enumerate(layers[index].z):
            total = decompose_unit(layers[index - 1], layers[index], unit_index, 2).total
            assert compute_z(layers[index], unit_index, total) == pytest.approx(z, abs=1e-4)


@pytest.mark.parametrize("cell", [(0, 0), (2, 3), (3, 5)])
def test_the_receptive_field_follows_stride_and_padding(small_mnist, cell):
    run, pixels = create_color_run(small_mnist, "conv2:3:same,conv2:3:same:s2,conv2:3:same:s2"), draw_color_pixels()
    layer = trace_activations(run, pixels)[3]
    images = np.tile(pixels, (HEIGHT * WIDTH, 1)).astype(float)
    np.fill_diagonal(images, np.nan)  # one red pixel of each image
    x = run.preprocessor.transform(images)
    for module in run.build_model().layers[:-3]:
        x = module.forward(x)
    rows, columns = np.nonzero(np.isnan(x[:, 0, *cell]).reshape(HEIGHT, WIDTH))
    top, left, size = layer.receptive_field.get_window(*cell)
    assert (rows.min(), rows.max() + 1) == (max(top, 0), min(top + size, HEIGHT))
    assert (columns.min(), columns.max() + 1) == (max(left, 0), min(left + size, WIDTH))


def test_ablation_reaches_the_layers_of_a_block_and_an_average(small_mnist):
    run, pixels = create_color_run(small_mnist, "conv3:3,res3,gap", batch_norm=True), draw_color_pixels()
    for layer_index in (2, 3, 4):
        layers = trace_activations(run, pixels, units := [Unit(layer_index, 1)])
        assert [bool(values.any()) for values in layers[layer_index].a] == [True, False, True]
        logits = build_ablated_model(run, units).forward(run.preprocessor.transform(pixels[None]))[0]
        assert np.array_equal(logits, layers[-1].z) and not np.allclose(logits, trace_activations(run, pixels)[-1].z)


def test_weight_labels_follow_the_columns_of_the_history(small_mnist):
    run = create_color_run(small_mnist, "conv3:3,pool,res4,gap", batch_norm=True)
    assert run.architecture.weight_shapes[1] == (4, 3, 1, 1)
    assert list_weight_labels(run.build_model()) == ["Layer 1", "Shortcut to 4", "Layer 3", "Layer 4", "Layer 6"]


def test_an_architecture_folds_repeats(small_mnist):
    architecture = create_color_run(small_mnist, "4").architecture
    assert format_architecture(replace(architecture, hidden=(*[64] * 40, 8, 8))) == "945 → 64 × 40 → 8 → 8 → 10"


def test_steps_explains_only_the_layers_after_the_last_skip(small_mnist):
    step = StepTrace(StepState.from_run(create_color_run(small_mnist, "4,res4,3"), draw_color_pixels(), 2))
    assert [step.is_fully_connected(index) for index in range(1, 6)] == [False, False, False, True, True]
    index = step.get_parameter_index(4, 1, 2)
    assert step.compute_finite_difference(index) == pytest.approx(0.001 * step.gradient[index], rel=1e-3)


def test_the_substituted_muon_update_gives_the_new_parameter():
    state = StepState.from_shape((2, 3, 2), Settings(optimizer="muon", learning_rate=0.1))
    step = StepTrace(StepTrace(state).create_next_state())
    for index, expected in enumerate(step.optimizer.parameters):
        formula, substitution = explain_update(step, index, "w")[:2]
        assert ("η s o" in formula) == (index < 6)
        expression = substitution.translate(str.maketrans({"−": "-", "×": "*", "√": "sqrt"}))
        assert eval(expression, {"sqrt": np.sqrt}) == pytest.approx(expected, abs=3e-4)


def test_the_layers_of_the_backbone_open_like_any_others(small_mnist, backbone_weights):  # noqa: F811
    run = initialize_run(plan_small_run(small_mnist, hidden="resnet18"))
    layers = trace_activations(run, small_mnist.test.inputs[0])
    assert len(layers) == 21 and layers[0].color_pixels.shape == (3, 28, 28)
    assert list_weight_labels(run.architecture.build_unallocated_model()) == ["Layer 20"]
    assert decompose_cell(layers[1], layers[2], 5, 5, 0, 3).patch.max() == layers[2].a[5, 0, 3]
    for index in (1, 4, 8, 18):
        terms = decompose_cell(layers[index - 1], layers[index], 5, 0, 0, 0)
        z = compute_z(layers[index], 5, np.sum(terms.patch * terms.kernel) + terms.remainder, (0, 0))
        assert z == pytest.approx(layers[index].z[5, 0, 0], rel=1e-3, abs=1e-3)
    cached = compute_activations(run, small_mnist.test.inputs[:1], 19)
    np.testing.assert_allclose(cached[0], layers[19].a, rtol=1e-3, atol=1e-3)


def test_top_activating_examples_of_a_unit_within_a_block(small_mnist):
    run = create_color_run(small_mnist, "4,res4", batch_norm=True)
    inputs = np.random.default_rng(0).integers(256, size=(9, 3 * HEIGHT * WIDTH))
    expected = np.argsort([-trace_activations(run, pixels)[3].z[1] for pixels in inputs])[:3]
    assert np.array_equal(find_top_activating_examples(run, Unit(3, 1), inputs, 3), expected)


@pytest.mark.parametrize(("name", "value"), [("batch-norm", "yes"), ("hidden", "31")])
def test_a_continuation_keeps_its_layers(small_mnist, name, value):
    with raises_input_error("inapplicable-setting", name):
        plan_continuation(small_mnist, initialize_run(plan_small_run(small_mnist)), {name: value})


def test_a_sweep_varies_batch_norm_and_repeated_layers(small_mnist):
    vary = {"batch-norm": ["yes", "no"], "hidden": ["8*2", "8*6"]}
    runs = plan_training(small_mnist, load_preset("classic"), {"validation_size": 100}, vary).runs
    assert [run.variant for run in runs[1:3]] == ["batch norm yes, hidden 8*6", "batch norm no, hidden 8,8"]
    assert [run.history["gradient_norm"].shape[1] for run in runs] == [3, 7, 3, 7]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"hidden": "16*9"}, {"batch_norm": "yes"}),
        ({"hidden": "16*31", "batch_norm": True, "activation": "relu", "init": "he"}, {"hidden": "16,res16*15"}),
    ],
)
def test_advice_for_a_deep_network_that_does_not_learn(small_mnist, changes, expected):
    run = train_small_run(small_mnist, train_size=500, test_size=100, learning_rate=0.05, **changes)
    assert diagnose_run(run).advice.changes == expected


def test_the_layers_of_a_transformer_are_plain_columns():
    dataset = load_dataset(DataSource(path="text:names"))
    [run] = plan_training(dataset, load_preset("transformer"), {"hidden": "embed8,transformer2", "context": 4}).runs
    _, *layers = trace_activations(run := initialize_run(run), np.arange(4))
    assert all(layer.view.is_opaque and layer.a.ndim == 1 for layer in layers)
    assert (layers[2].view.label, len(layers[-1].a)) == ("TransformerBlock", run.task.output_count)
    assert len(set(list_weight_labels(run.build_model()))) == len(run.architecture.weight_shapes)
