from collections import Counter
from copy import replace
from itertools import pairwise
from math import log

import numpy as np
import pytest

from nnstudio.analysis.diagnosis import diagnose_run
from nnstudio.analysis.generation import LanguageModel, apply_temperature, generate_text
from nnstudio.data.dataset import DataSource, create_text_dataset, load_dataset
from nnstudio.data.preprocessing.text import decode_text
from nnstudio.errors import InputError
from nnstudio.storage.run_file import load_run, save_run
from nnstudio.training.control import TrainingControl
from nnstudio.training.history import create_history
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run_training import train_run

SENTENCE = "the quick brown fox jumps over the lazy dog, "
SMALL_TRANSFORMER = {"hidden": "embed16,transformer2", "context": 8, "epochs": 12, "learning-rate": 0.02}


def train(dataset, preset, changes, core_count=None):
    [run] = plan_training(dataset, load_preset(preset), changes).runs
    *_, run = train_run(run, dataset, TrainingControl(), core_count)
    assert run.status == "finished", run.message
    return run


@pytest.fixture(scope="module")
def names():
    return load_dataset(DataSource(path="text:names"))


def test_bigram_learns_the_table_of_pair_counts(names):
    run = train(names, "bigram", {"epochs": 6})
    text = "\n" + decode_text(names.train_validation.targets[: run.split_sizes.train])
    pair_counts, counts = Counter(pairwise(text)), Counter(text[:-1])
    best_loss = -sum(count * log(count / counts[first]) for (first, _), count in pair_counts.items()) / (len(text) - 1)
    assert best_loss < run.metrics["train_loss"] < best_loss + 0.03
    assert run.metrics["validation_loss"] == pytest.approx(run.task.pair_loss, abs=0.02)
    expected = [pair_counts["a", character] / counts["a"] for character in run.task.vocabulary]
    assert apply_temperature(LanguageModel(run).compute_logits("ma"), 1) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("hidden", ["embed8,transformer2", "embed4,8"])
def test_reported_loss_is_that_of_prompting_each_held_out_character(names, hidden):
    run = train(names, "transformer", {"hidden": hidden, "epochs": 1, "train-size": 2000, "test-size": 150})
    text, model = decode_text(names.test.targets[:150]), LanguageModel(run)
    tokens = [max(0, run.task.vocabulary.find(character)) for character in text]
    losses = [-log(apply_temperature(model.compute_logits(text[:at]), 1)[token]) for at, token in enumerate(tokens)]
    assert run.metrics["test_loss"] == pytest.approx(np.mean(losses), rel=1e-4)


def test_saved_transformer_continues_its_text_and_holds_no_copy_of_it(tmp_path):
    dataset = create_text_dataset(DataSource(path=tmp_path / "fox.txt"), SENTENCE * 60)
    save_run(train(dataset, "transformer", SMALL_TRANSFORMER), tmp_path / "run.safetensors")
    assert b"brown" not in (tmp_path / "run.safetensors").read_bytes()
    run = load_run(tmp_path / "run.safetensors")
    assert generate_text(run, "jumps over the l", 20, temperature=0) == "azy dog, the quick b"
    samples = [generate_text(run, "", 40, temperature=5, seed=seed) for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]


def test_core_count_does_not_change_a_transformer(names):
    runs = [train(names, "transformer", {"epochs": 1, "train-size": 700}, core_count) for core_count in (1, 2)]
    np.testing.assert_array_equal(runs[0].parameters, runs[1].parameters)


@pytest.mark.parametrize(
    ("losses", "accuracy", "expected"),
    [
        ([2.4, 2.2, 2.1], 0.3, "still improving"),
        ([2.4, 2.1, 2.1], 0.3, "levelled off"),
        ([2.4, 2.1, 2.2], 0.3, "overfitting since epoch 2"),
        ([3.3, 3.3, 3.3], 0.05, "guessing"),
    ],
)
def test_diagnosis_follows_the_validation_loss(names, losses, accuracy, expected):
    [run] = plan_training(names, load_preset("bigram"), {}).runs
    history = create_history(run.task, 1, len(losses))
    history["validation_loss"], history["validation_accuracy"] = losses, accuracy
    assert diagnose_run(replace(run, history=history, status="finished")).summary == expected


def test_temperature_gives_hand_worked_probabilities():
    z = np.log([0.2, 0.8])
    assert apply_temperature(z, 2) == pytest.approx([1 / 3, 2 / 3])
    assert apply_temperature(z, 0).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("data", "preset", "changes", "setting"),
    [
        ("points:xor", "transformer", {}, "hidden"),
        ("points:xor", "points", {"context": 3}, "context"),
        ("text:names", "transformer", {"context": 0}, "context"),
        ("text:names", "bigram", {"output": "sigmoid", "cost": "quadratic"}, "output"),
    ],
)
def test_settings_that_do_not_suit_the_data_are_refused(data, preset, changes, setting):
    with pytest.raises(InputError) as error:
        plan_training(load_dataset(DataSource(path=data)), load_preset(preset), changes)
    assert error.value.setting == setting
