"""Files saved by release 2.0.0 open with the same predictions, history and splits."""

import csv
import shlex

import numpy as np
import pytest
from safetensors.numpy import load_file

from nnstudio.storage.loading import load_dataset
from nnstudio.storage.run_file import load_run, save_run
from nnstudio.training.evaluation import predict_classes
from tests.storage.released_files import EXPECTED, FIXTURE_DIRECTORY, install_fixtures, read_header, resolve_path

TOLERANCE = 2e-5  # expected.json is rounded to 5 decimals
# Examples that the release scored although the run had trained on them. `evaluate` leaves them out.
SEEN_COUNTS = {"table-repeated": 8, "continued": 8, "table-test-data": 41}
for_each_run = pytest.mark.parametrize("name", EXPECTED)


@pytest.fixture(params=["released", "saved again"])
def run_path(request, name, tmp_path, home):
    [path] = install_fixtures(tmp_path, home, [name])
    if request.param == "saved again":
        save_run(load_run(path), path)
    return path


def flatten_json(value, prefix=""):
    """Return the leaves of a JSON value by their dotted paths."""
    if not isinstance(value, dict | list):
        return {prefix: value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {path: leaf for key, child in children for path, leaf in flatten_json(child, f"{prefix}.{key}").items()}


@for_each_run
def test_predictions_are_unchanged(name, run_path, nnstudio, tmp_path, home):
    expected = EXPECTED[name]
    files = shlex.join(resolve_path(file, tmp_path, home) for file in expected["prediction_files"])
    lines = nnstudio(f"predict --model '{run_path}' {files} --no-cutting --json")
    assert [line["label"] for line in lines] == expected["labels"]
    for line, probabilities in zip(lines, expected["probabilities"], strict=True):
        assert (line["probabilities"] or []) == pytest.approx(probabilities or [], rel=1e-4, abs=TOLERANCE)


@for_each_run
def test_history_is_unchanged(name, run_path, nnstudio, tmp_path):
    nnstudio(f"export '{run_path}' history.csv")
    rows = csv.DictReader((tmp_path / "history.csv").read_text("utf-8").splitlines())
    for row, expected_row in zip(rows, EXPECTED[name]["history"], strict=True):
        assert {column: row[column] for column in expected_row} == expected_row


@for_each_run
def test_each_split_holds_the_same_examples_in_the_same_order(name, run_path):
    """An example is identified by its label and the network's first output, whatever its representation."""
    run = load_run(run_path)
    splits = run.split_sizes.select_examples(load_dataset(run.source))
    assert list(splits) == list(EXPECTED[name]["splits"])
    for split_name, examples in splits.items():
        expected = EXPECTED[name]["splits"][split_name]
        assert [examples.classes[label] for label in examples.targets] == expected["labels"]
        outputs = predict_classes(run, examples.inputs).outputs[:, 0]
        np.testing.assert_allclose(outputs, expected["first_outputs"], rtol=1e-4, atol=TOLERANCE)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "evaluation" in EXPECTED[name]])
def test_evaluate_scores_the_same_held_out_examples(name, run_path, nnstudio, tmp_path, home):
    data, expected = resolve_path(EXPECTED[name]["evaluation_data"], tmp_path, home), EXPECTED[name]["evaluation"]
    [result] = nnstudio(f"evaluate --model '{run_path}' '{data}' --json")
    seen_count = SEEN_COUNTS.get(name, 0)
    assert (result["count"], result["seen_count"]) == (expected["count"] - seen_count, seen_count)
    for key in ("part", "classes") if seen_count else expected:
        assert result[key] == expected[key]


@for_each_run
def test_saving_again_loses_no_value_and_no_tensor(name, tmp_path, home):
    [released_path], saved_path = install_fixtures(tmp_path, home, [name]), tmp_path / "saved.safetensors"
    save_run(load_run(released_path), saved_path)

    released, saved = (flatten_json(read_header(path)["run"]) for path in (released_path, saved_path))
    released[".status"] = EXPECTED[name]["status"]  # a run that was saved while running opens as unfinished
    for key in (".source.data", ".source.test_data"):  # the other tests show that the data is still found
        del released[key]
    if side := released.pop(".inputs.side", None):
        assert read_header(saved_path)["run"]["inputs"]["shape"] == [side, side]
    assert {key: saved.get(key) for key in released} == released

    saved_tensors = load_file(saved_path)
    for tensor_name, tensor in load_file(released_path).items():
        np.testing.assert_array_equal(saved_tensors[tensor_name], tensor, strict=True)


def test_a_preset_and_my_drawings_give_the_same_settings_and_split(nnstudio, tmp_path, home):
    install_fixtures(tmp_path, home)
    nnstudio("train --preset preset.toml --out new.safetensors")
    released = read_header(FIXTURE_DIRECTORY / "home" / "runs" / "mnist-dense.safetensors")["run"]
    new = read_header(tmp_path / "new.safetensors")["run"]
    assert released["split"]["drawings"] == 3
    for section in ("settings", "split"):
        assert {key: new[section][key] for key in released[section]} == released[section]


def test_a_preset_keeps_its_settings_for_few_drawings(nnstudio, tmp_path, home):
    install_fixtures(tmp_path, home)
    flags = "--epochs 1 --train-size 6 --validation-size 3"
    nnstudio(f"train --preset preset.toml --data '{home / 'symbols' / 'Shapes.jsonl'}' {flags} --out new.safetensors")
    new = read_header(tmp_path / "new.safetensors")["run"]
    assert (new["settings"]["hidden"], new["classes"]) == ([2], ["cross", "pause", "roof ∧"])


def test_a_typed_cost_is_found_by_its_name(nnstudio, tmp_path, home):
    install_fixtures(tmp_path, home)
    nnstudio("train --data points:xor --epochs 1 --cost my-focal --out new.safetensors")
    released = read_header(FIXTURE_DIRECTORY / "home" / "runs" / "typed-cost.safetensors")["run"]
    assert read_header(tmp_path / "new.safetensors")["run"]["settings"]["cost"] == released["settings"]["cost"]


def test_a_lesson_on_points_measures_the_same_value_on_the_same_split(nnstudio, tmp_path):
    """The `points` preset holds out 60 of the 300 points that version 2 trained on, unless `train-size` needs them."""
    text = (FIXTURE_DIRECTORY / "lesson.toml").read_text("utf-8")
    (tmp_path / "all.toml").write_text(text.replace("[settings]", "[settings]\ntrain-size = 300"), "utf-8")
    [claim] = nnstudio("lesson all.toml --json")
    assert (claim["holds"], claim["measured"]) == (True, pytest.approx(2.11916, rel=1e-3))
    assert [claim["holds"] for claim in nnstudio(f"lesson '{FIXTURE_DIRECTORY / 'lesson.toml'}' --json")] == [True]


def test_a_neuron_lesson_measures_the_same_value(nnstudio):
    [claim] = nnstudio(f"lesson '{FIXTURE_DIRECTORY / 'neuron-lesson.toml'}' --json")
    assert (claim["holds"], claim["measured"]) == (True, pytest.approx(0.02214, rel=1e-3))
