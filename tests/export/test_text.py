"""Exports of language models."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy.special import softmax

from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.export.lesson_file import encode_lesson
from nnstudio.export.reproduction import format_train_command
from nnstudio.lessons.schema import load_lesson
from nnstudio.storage.run_file import load_run
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from tests.export.helpers import write_prose


@pytest.mark.parametrize(
    ("flags", "context"),
    [
        ("--preset bigram", 1),
        ("--preset bigram --hidden embed3,5 --context 3 --init he", 3),
        ("--preset transformer --hidden embed6,transformer2 --context 5", 5),
    ],
)
def test_every_format_holds_the_model(nnstudio, tmp_path, monkeypatch, flags, context):
    text = write_prose(tmp_path / "text.txt")
    nnstudio(f"train --data text.txt --epochs 1 {flags} --out run")
    run = load_run(tmp_path / "run")
    for suffix in ("onnx", "npz", "py", "toml", "csv", "html"):
        nnstudio(f"export run model.{suffix}")

    onnx.checker.check_model("model.onnx", full_check=True)
    session = onnxruntime.InferenceSession("model.onnx")
    vocabulary = json.loads(session.get_modelmeta().custom_metadata_map["vocabulary"])
    tokens = np.array([[vocabulary.index(character) for character in word[:context]] for word in ("layer", "netwo")])
    [outputs] = session.run(None, {"tokens": tokens.astype(np.int64)})
    assert (session.get_inputs()[0].type, session.get_inputs()[0].shape) == ("tensor(int64)", ["N", context])
    np.testing.assert_allclose(outputs, softmax(run.build_model().forward(tokens), axis=-1), atol=1e-5)

    with np.load("model.npz") as arrays, np.load("model-data.npz") as data:
        assert arrays["vocabulary"].tolist() == data["vocabulary"].tolist() == vocabulary
        numbered = [arrays[name].size for name in arrays if name[-1].isdigit()]
        assert sum(numbered) == len(run.parameters)
        targets = data["train_targets"].ravel()
        expected = [character if character in vocabulary else vocabulary[0] for character in text]
        assert data["vocabulary"][targets[targets >= 0]].tolist() == expected[: run.split_sizes.train]
    compile((tmp_path / "model.py").read_text("utf-8"), "model.py", "exec")

    nnstudio(f"{format_train_command(run).removeprefix('nnstudio ')} --out repeated")
    np.testing.assert_array_equal(load_run(tmp_path / "repeated").parameters, run.parameters)
    monkeypatch.setattr("nnstudio.export.pytorch_data.MAX_TOKEN_COUNT", 500)
    assert "the maximum is 500" in nnstudio("export run large.py", error_code="size-limit")


def test_a_lesson_names_a_built_in_text_and_plans_the_same_run(tmp_path):
    dataset = load_dataset(DataSource(path=Path("text:names")))
    [run] = plan_training(dataset, load_preset("transformer"), {"context": 4}).runs
    (path := tmp_path / "names.toml").write_bytes(encode_lesson([run], {run.id: "Names"}, path))
    assert 'data = "text:names"' in path.read_text("utf-8") and '"test-loss"' in path.read_text("utf-8")
    assert load_lesson(str(path)).plan_training(dataset).runs[0].settings == run.settings
