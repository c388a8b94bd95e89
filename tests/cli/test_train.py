import json
import os
import signal
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from nnstudio.data.dataset import load_mnist
from nnstudio.export.reproduction import format_train_command
from nnstudio.storage.run_file import load_run
from tests.helpers import (
    COMMAND_LINE,
    ONE,
    SEVEN,
    SMALL_RUN_FLAGS,
    draw_image,
    write_idx,
    write_table,
)


@pytest.mark.slow
def test_the_default_training_passes_98_percent(nnstudio):
    *epochs, end = nnstudio("train --json --out run.safetensors")
    metric_columns = {
        f"{split}_{metric}" for split in ("train", "validation", "test") for metric in ("loss", "accuracy")
    }
    assert all(set(epoch) == {"epoch", "seconds"} | metric_columns for epoch in epochs)
    assert [epoch["epoch"] for epoch in epochs] == list(range(1, 9))
    assert (end["status"], epochs[-1]["test_accuracy"] >= 0.98) == ("finished", True)


@pytest.mark.slow
def test_flags_reproduce_the_numpy_tutorial(nnstudio):
    *_, last, _ = nnstudio(
        "train --preset classic --init large --learning-rate 3 --epochs 15 --validation-size 0 --json"
    )
    assert 0.925 <= last["test_accuracy"] <= 0.955
    assert "validation_loss" not in last


def test_train_evaluate_and_export_agree(nnstudio, tmp_path):
    *_, last, _ = nnstudio(f"train {SMALL_RUN_FLAGS} --json --out run.safetensors")
    write_idx(tmp_path / "idx", "train", load_mnist().train_validation[:50])
    write_idx(tmp_path / "idx", "t10k", load_mnist().test[:100])
    [evaluation] = nnstudio("evaluate --model run.safetensors idx --json")
    assert (evaluation["count"], evaluation["accuracy"]) == (100, last["test_accuracy"])
    assert np.trace(evaluation["confusion"]) == evaluation["correct"]
    assert np.sum(evaluation["confusion"], axis=1).tolist() == load_mnist().test[:100].count_classes().tolist()
    assert f"{evaluation['correct']} of 100 right" in nnstudio("evaluate --model run.safetensors idx")
    nnstudio("export run.safetensors run.csv")
    assert len((tmp_path / "run.csv").read_text().splitlines()) == 3


def test_copied_command_reproduces_a_run_that_outlives_its_data(nnstudio, tmp_path):
    examples = load_mnist().test[:200]
    small = replace(examples, inputs=examples.images[:, ::2, ::2].reshape(200, -1), image_shape=(14, 14))
    table = write_table(tmp_path / "my digits.csv", small, list("abcdefghij"))
    nnstudio("train --data 'my digits.csv' --cost quadratic --hidden 40 --epochs 30 --out a.safetensors")
    first = load_run(tmp_path / "a.safetensors")
    nnstudio(format_train_command(first).removeprefix("nnstudio ") + " --out b.safetensors")
    assert first.architecture.weight_shapes == [(40, 196), (10, 40)]
    assert np.array_equal(load_run(tmp_path / "b.safetensors").parameters, first.parameters)

    assert "28×28" in nnstudio("evaluate 'my digits.csv'", error_code="input-shape-mismatch")
    write_table(tmp_path / "letters.csv", examples, list("abcdefghij"))
    assert "0, 1, 2" in nnstudio("evaluate letters.csv", error_code="unknown-class")
    table.unlink()
    draw_image(ONE).save(tmp_path / "one.png")
    assert nnstudio("predict --model a.safetensors one.png --json")[0]["label"] == "b"


def test_divergence_exits_with_1(nnstudio):
    [end] = nnstudio(f"train {SMALL_RUN_FLAGS} --cost quadratic --output linear --learning-rate 1e30 --json", 1)
    assert end["status"] == "diverged"


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_sigint_stops_training_and_saves_the_weights(tmp_path):
    arguments = ["train", "--preset", "classic", "--epochs", "1000", "--json", "--out", tmp_path / "run"]
    with subprocess.Popen([*COMMAND_LINE, *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert json.loads(process.stdout.readlines()[-1])["status"] == "stopped"
    assert load_run(tmp_path / "run").get_final_metric("test_accuracy") > 0.9


def test_thousands_separator_never_splits_a_value(nnstudio):
    assert "784 → 1,024 → 10" in nnstudio(f"train {SMALL_RUN_FLAGS} --hidden 1,024")
    assert "1024" in nnstudio(f"sweep {SMALL_RUN_FLAGS} --vary batch-size=1,024", error_code="invalid-argument")
    assert "join layers with x" in nnstudio(
        f"sweep {SMALL_RUN_FLAGS} --vary hidden=conv4:5,pool,30", error_code="invalid-argument"
    )


def test_convolutions_train_sweep_and_read_from_the_command_line(nnstudio, tmp_path, small_mnist):
    common_flags = "--train-size 2000 --validation-size 0 --test-size 200 --epochs 3 --batch-size 20 --pen-styles 0"
    *_, last, _ = nnstudio(
        f"train {common_flags} --hidden conv8:5,pool,30 --dropout 0.1 --distortion 0.5 --json --out run"
    )
    write_table(tmp_path / "t.csv", small_mnist.test)
    draw_image(SEVEN).save("7.png")
    assert nnstudio("evaluate --model run t.csv --json")[0]["accuracy"] == last["test_accuracy"] > 0.88
    assert nnstudio("predict --model run 7.png --json")[0]["label"] == "7"
    lines = nnstudio(f"sweep {SMALL_RUN_FLAGS} --vary hidden=30,conv2:5xpoolx30 --json --processes 1")
    assert [line["settings"]["hidden"] for line in lines] == [[30], ["conv2:5", "pool", 30]]


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("--learning-rate 0.5 --epochs 1 --train-size 20000 --pen-styles 0", "guessing"),
        (f"{SMALL_RUN_FLAGS} --epochs 1", None),
        (f"{SMALL_RUN_FLAGS} --learning-rate 0.1 --epochs 6", "improving"),
        (
            "--preset classic --init large --train-size 500 --test-size 100 --validation-size 2000 --epochs 150",
            "overfitting",
        ),
    ],
)
def test_train_ends_with_a_diagnosis(nnstudio, flags, kind):
    assert nnstudio(f"train {flags} --json")[-1]["verdict"] == kind
