"""The commands on tabular data."""

import csv
import json
import os
import shlex

import numpy as np
import onnxruntime
import pytest

from nnstudio.data.dataset import load_mnist
from nnstudio.export.reproduction import format_train_command
from nnstudio.storage.run_file import load_run
from tests.helpers import make_fruit_rows, write_rows, write_table

HEADER, *ROWS = FRUIT = make_fruit_rows(200)


@pytest.fixture
def train_output(nnstudio, tmp_path):
    write_rows(tmp_path / "fruit.csv", [["Id", *HEADER], *([number, *row] for number, row in enumerate(ROWS))])
    return nnstudio("train --data fruit.csv --hidden 16 --epochs 60 --batch-size 16 --out run")


def read_csv_rows(path):
    return list(csv.reader(path.read_text("utf-8").splitlines()))


def test_describe_and_train_report_what_was_inferred(nnstudio, train_output):
    [description] = nnstudio("describe fruit.csv --json")
    assert (description["kind"], description["count"], description["columns"]) == ("features", 200, HEADER[:3])
    assert dict(zip(description["classes"], description["counts"], strict=True))["pear"] == [
        row[3] for row in ROWS
    ].count("pear")
    assert description["parts"] == {"train": 144, "validation": 16, "test": 40}
    assert "“Id” was left out" in " ".join(description["notes"])
    assert all(note in text for note in description["notes"] for text in (train_output, nnstudio("describe fruit.csv")))
    assert "of 40 test rows right" in train_output


def test_predict_takes_raw_rows_in_any_form(nnstudio, train_output, tmp_path):
    layouts = [
        [["colour", "WIDTH", "weight"], ["red", 5, 100], ["green", "", 221]],
        [[100, 5, "red"], [221, "", "green"]],
        [[1, 100, 5, "red", ""], [2, 221, "", "green", ""]],
    ]
    predictions = [
        nnstudio(f"predict --model run {write_rows(tmp_path / 'n.csv', rows).name} --json") for rows in layouts
    ]
    assert [line["label"] for line in predictions[0]] == ["plum", "pear"]
    assert predictions[0] == predictions[1] == predictions[2]
    assert [score["count"] for score in nnstudio("evaluate --model run fruit.csv --json")] == [40]


def test_predict_writes_a_submission_and_replaces_only_by_force(nnstudio, train_output, tmp_path):
    write_rows(tmp_path / "new.csv", [["PassengerId", *HEADER[:3]], [892, 100, 5, "red"], ["=1+1", 220, 5, "green"]])
    nnstudio("predict --model run new.csv --out answers.csv")
    assert read_csv_rows(tmp_path / "answers.csv") == [["PassengerId", "kind"], ["892", "plum"], ["'=1+1", "pear"]]

    write_table(tmp_path / "digits.csv", load_mnist().test[:2])
    assert "--force" in nnstudio("predict digits.csv --out answers.csv", 2)
    assert "being read" in nnstudio("predict digits.csv --out digits.csv --force", 2)
    nnstudio("predict digits.csv --out answers.csv --force")
    assert read_csv_rows(tmp_path / "answers.csv") == [["ImageId", "Label"], ["1", "7"], ["2", "2"]]


def test_the_exports_take_the_tables_own_numbers(nnstudio, train_output, tmp_path):
    nnstudio("export run m.onnx")
    nnstudio("export run m.npz")
    write_rows(tmp_path / "n.csv", [HEADER[:3], [130, 6, "red"]])
    [expected] = nnstudio("predict --model run n.csv --json")
    session, arrays = onnxruntime.InferenceSession(tmp_path / "m.onnx"), dict(np.load(tmp_path / "m.npz"))
    assert json.loads(session.get_modelmeta().custom_metadata_map["inputs"]) == arrays["inputs"].tolist()
    assert arrays["inputs"].tolist() == ["weight", "width", "colour=green", "colour=red"]
    x = np.array([130, 6, 0, 1], np.float32)
    assert session.run(None, {"features": x[None]})[0][0] == pytest.approx(expected["probabilities"], abs=1e-5)
    hidden = np.maximum(arrays["weights_1"] @ ((x - arrays["means"]) * arrays["scales"]) + arrays["biases_1"], 0)
    exponentials = np.exp(arrays["weights_2"] @ hidden + arrays["biases_2"])
    assert exponentials / exponentials.sum() == pytest.approx(expected["probabilities"], abs=1e-5)


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--distortion 1", "inapplicable-setting"),
        ("--pen-styles 1", "inapplicable-setting"),
        ("--my-drawings", "inapplicable-setting"),
        ("--hidden conv2:1", "layer-needs-image"),
        ("--turn 90", "inapplicable-option"),
        ("--handwriting no", "inapplicable-option"),
    ],
)
def test_image_flags_are_rejected(nnstudio, tmp_path, flags, code):
    write_rows(tmp_path / "fruit.csv", FRUIT)
    assert "image" in nnstudio(f"train --data fruit.csv {flags}", error_code=code)


def test_a_run_and_data_of_different_kinds_are_rejected(nnstudio, train_output, tmp_path):
    np.savez(tmp_path / "digits.npz", x=load_mnist().test.inputs[:9].reshape(-1, 28, 28), y=np.arange(9))
    assert "digits.npz" in nnstudio("predict --model run digits.npz", 2)
    write_rows(tmp_path / "four.csv", FRUIT)
    assert "four.csv" in nnstudio("predict four.csv", 2)


@pytest.mark.skipif(os.name == "nt", reason="it is read here as a POSIX shell would read it")
def test_the_copied_command_repeats_the_read_options(nnstudio, tmp_path):
    (tmp_path / "t.csv").write_text('"size, in cm",b,c,label\n' + "1.5,2,3,x\n2.5,1,4,y\n" * 10)
    nnstudio("""train --preset points --data t.csv --columns '"size, in cm",c' --epochs 2 --out first""")
    nnstudio(
        shlex.join(
            [*shlex.split(format_train_command(load_run(tmp_path / "first")), posix=True)[1:], "--out", "second"]
        )
    )
    first, second = (load_run(tmp_path / name) for name in ("first", "second"))
    assert second.preprocessor.feature_names == ["size, in cm", "c"]
    assert np.array_equal(first.parameters, second.parameters)
