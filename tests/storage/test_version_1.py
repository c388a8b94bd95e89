"""The files in version_1 were saved by release 1.0.0, and expected.json holds what that release computed from them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

from nnstudio.data.dataset import load_mnist
from nnstudio.storage.drawings import get_drawings_path, load_drawings
from nnstudio.storage.loading import load_dataset
from nnstudio.storage.run_file import load_run, save_run
from nnstudio.storage.schema import get_history_tensors, serialize_run
from nnstudio.training.evaluation import predict_classes
from nnstudio.training.planning import plan_continuation
from nnstudio.training.presets import load_preset
from tests.helpers import raises_input_error

FIXTURE_DIRECTORY = Path(__file__).parent / "version_1"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text())


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", EXPECTED)
def test_a_run_opens_with_the_same_history_and_predictions(name, saved_again, tmp_path):
    run, expected = load_run(FIXTURE_DIRECTORY / f"{name}.safetensors"), EXPECTED[name]
    if saved_again:
        save_run(run, tmp_path / "run")
        run = load_run(tmp_path / "run")
    table_source = run.source.model_copy(update={"path": FIXTURE_DIRECTORY / "table.csv"})
    dataset = load_dataset(table_source) if name == "own-data" else load_mnist()
    np.testing.assert_allclose(predict_classes(run, dataset.test.inputs[:3]).outputs, expected["outputs"], atol=1e-5)
    assert (run.status, run.history["test_accuracy"].tolist()) == (expected["status"], expected["test_accuracy"])
    # For a stopped run, the release reported the accuracy of earlier weights.
    assert run.get_final_metric("test_accuracy") == (None if name == "stopped" else expected["final"])

    tensors = get_history_tensors("history", run.history) | get_history_tensors("estimates", run.interim_history)
    with safe_open(FIXTURE_DIRECTORY / f"{name}.safetensors", "numpy") as file:
        stored = json.loads(file.metadata()["nnstudio"])["run"]
        for key in file.keys():  # noqa: SIM118
            if not key.startswith("layers."):
                np.testing.assert_array_equal(tensors[key], file.get_tensor(key))
    current = serialize_run(run)
    del stored["id"]
    assert current["inputs"]["shape"] == [stored["preparation"].pop("side")] * 2
    assert stored.pop("preparation").items() <= current["inputs"].items()
    assert stored.pop("split").items() <= current["split"].items()
    assert stored.pop("settings").items() <= current["settings"].items()
    assert stored.pop("source").items() <= current["source"].items()
    assert stored.items() <= current.items()


def test_the_training_data_is_identified_by_its_path_and_counts(nnstudio, tmp_path):
    table = Path(shutil.copy(FIXTURE_DIRECTORY / "table.csv", tmp_path))
    model = FIXTURE_DIRECTORY / "own-data.safetensors"
    [score] = nnstudio(f"evaluate --model '{model}' table.csv --json")
    assert (score["part"], score["count"], score["accuracy"]) == ("test", 24, EXPECTED["own-data"]["final"])
    assert plan_continuation(load_dataset(load_run(model).source), load_run(model), {}).runs[0].first_epoch == 20

    table.write_text(table.read_text() * 2)
    assert "has changed" in nnstudio(f"evaluate --model '{model}' table.csv")
    with raises_input_error("data-changed", "table.csv"):
        plan_continuation(load_dataset(load_run(model).source), load_run(model), {})


def test_a_run_on_mnist_continues():
    assert (
        plan_continuation(load_mnist(), load_run(FIXTURE_DIRECTORY / "early-stopped.safetensors"), {})
        .runs[0]
        .first_epoch
        == 3
    )


def test_a_preset_a_lesson_and_drawings(nnstudio, home):
    assert (
        load_preset(str(FIXTURE_DIRECTORY / "preset.toml")).settings
        == load_run(FIXTURE_DIRECTORY / "finished.safetensors").settings
    )
    assert [line["holds"] for line in nnstudio(f"lesson '{FIXTURE_DIRECTORY / 'lesson.toml'}' --json")] == [True]
    shutil.copy(FIXTURE_DIRECTORY / "my-drawings.jsonl", get_drawings_path())
    assert [(drawing.label, len(drawing.strokes[0])) for drawing in load_drawings()] == [("7", 5), ("1", 3), ("0", 24)]
