import re

import numpy as np
import pytest

from tests.helpers import LESSON, SMALL_RUN_FLAGS, write_rows

CIRCLE = "--data points:circle --preset points --epochs 30"
DEEP_SIGMOID = "--data points:circle --preset classic --epochs 20 --hidden 8,8,8,8,8,8"


def get_diagnosis_line(output):
    return next(line for line in output.splitlines() if " Try " in line)


@pytest.mark.parametrize(
    ("flags", "expected_text", "remedy_flags"),
    [
        (f"{CIRCLE} --hidden none", "a hidden layer with a nonlinear activation (Hidden layers 32)", "--hidden 32"),
        (
            DEEP_SIGMOID,
            "Try ReLU (Activation relu, Initialisation he, Learning rate 0.05)",
            "--activation relu --init he --learning-rate 0.05",
        ),
    ],
)
def test_the_printed_advice_solves_the_circle(nnstudio, flags, expected_text, remedy_flags):
    assert expected_text in get_diagnosis_line(nnstudio(f"train {flags}"))
    assert nnstudio(f"train {flags} {remedy_flags} --json")[-2]["test_accuracy"] > 0.9


def test_the_default_preset_at_chance_reports_uninformative_inputs(nnstudio, tmp_path):
    rng = np.random.default_rng(1)
    rows = [[*rng.normal(size=5).round(3), rng.choice(["yes", "no"])] for _ in range(400)]
    write_rows(tmp_path / "noise.csv", [[*"abcde", "label"], *rows])
    line = get_diagnosis_line(nnstudio("train --data noise.csv"))
    assert "inputs may say little about the label" in line and "learning rate" not in line.lower()


def test_an_accuracy_below_the_baseline_is_called_worse(nnstudio, tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 3)).round(3)
    for name, labels in (("first.csv", ["no", "yes"]), ("second.csv", ["yes", "no"])):
        rows = [[*(row + (name == "second.csv") / 1e4), labels[int(row[0] > 0)]] for row in values]
        write_rows(tmp_path / name, [[*"abc", "label"], *rows])
    output = nnstudio("train --data first.csv --test-data second.csv --validation-size 0 --hidden 8 --epochs 50")
    assert "is worse than naming the commonest class" in output


@pytest.mark.parametrize(
    ("cost", "flags"),
    [
        ("-y*a", f"{SMALL_RUN_FLAGS} --output softmax --epochs 8"),
        ("(y-a)^2", f"{SMALL_RUN_FLAGS} --output sigmoid --learning-rate 0.1 --epochs 6"),
        ("-y*ln(a)", f"{SMALL_RUN_FLAGS} --output softmax --train-size 60 --epochs 60"),
    ],
)
def test_a_constant_added_to_the_cost_changes_no_diagnosis(nnstudio, cost, flags):
    lines = {get_diagnosis_line(nnstudio(f"train {flags} --cost={cost}{offset}")) for offset in ("", "+5", "-5")}
    assert len(lines) == 1
    assert cost != "-y*a" or not lines.pop().startswith("Overfitting")


def test_train_prints_the_baseline_and_the_recall_of_a_rare_class(nnstudio, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        [*rng.normal(index % 20 == 0, size=3).round(3), "ill" if index % 20 == 0 else "well"] for index in range(1000)
    ]
    write_rows(tmp_path / "rare.csv", [[*"abc", "label"], *rows])
    output = nnstudio("train --data rare.csv --hidden 8 --epochs 60 --out run.safetensors")
    [result] = nnstudio("evaluate rare.csv --model run.safetensors --json")
    correct_count = result["confusion"][0][0]
    recall = f"{correct_count / 10:.0%} ({correct_count} of 10)"
    expected = f"always predicting “well” gives 95.00%. Recall of rare classes: “ill” {recall}."
    nnstudio("export run.safetensors run.html")
    assert expected in output and expected in (tmp_path / "run.html").read_text("utf-8")
    assert expected in nnstudio("evaluate rare.csv --model run.safetensors")
    assert "Baseline" not in nnstudio(f"train {CIRCLE}")


def test_rarity_is_decided_by_the_training_counts(nnstudio, tmp_path):
    rng = np.random.default_rng(0)
    for name, ill_count, well_count in (("balanced", 50, 50), ("skewed", 2, 98)):
        rows = [[*rng.normal(size=3).round(3), label] for label in ["ill"] * ill_count + ["well"] * well_count]
        write_rows(tmp_path / f"{name}.csv", [[*"abc", "label"], *rows])
    command = "train --hidden 4 --epochs 1 --validation-size 0 --out run.safetensors"

    assert "Baseline" not in nnstudio(f"{command} --data balanced.csv --test-data skewed.csv")
    assert "Baseline" not in nnstudio("evaluate skewed.csv --model run.safetensors")

    expected = r"Recall of rare classes: “ill” \d+% \(\d+ of 50\)"
    assert re.search(expected, nnstudio(f"{command} --data skewed.csv --test-data balanced.csv"))
    assert re.search(expected, nnstudio("evaluate balanced.csv --model run.safetensors"))


def test_a_claim_on_a_missing_validation_split_names_the_cause(nnstudio, tmp_path):
    (tmp_path / "mine.toml").write_text(LESSON.replace("test-accuracy", "validation-accuracy").replace("seeds = 2", ""))
    output = nnstudio("lesson mine.toml", status=1)
    assert re.search("not checked.*needs a validation part, and validation-size is 0", output)
    assert "did not finish" not in output
