"""A lesson that is saved from runs must plan exactly those runs again."""

import re
import tomllib
from copy import replace
from pathlib import Path

import numpy as np
import pytest

from nnstudio.data.dataset import DataSource
from nnstudio.export.lesson_file import encode_lesson
from nnstudio.lessons.schema import load_lesson
from nnstudio.storage.loading import load_dataset
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run_names import generate_run_names
from tests.helpers import make_fruit_rows, raises_input_error, train_to_end, write_rows


def plan_runs(data, preset="points", changes=None, vary=None, seeds=1, **source_fields):
    dataset = load_dataset(DataSource(path=Path(data), **source_fields))
    return plan_training(dataset, load_preset(preset), changes or {}, vary, seeds).runs


def save_lesson(runs, path):
    path.write_bytes(encode_lesson(runs, generate_run_names(runs), path))
    return load_lesson(str(path))


def assert_plans_runs(lesson, runs):
    planned = lesson.plan_training(load_dataset(lesson.source)).runs
    assert len(planned) == len(runs)
    assert {(run.settings, run.fingerprint) for run in planned} == {(run.settings, run.fingerprint) for run in runs}


def test_a_sweep_becomes_its_differences_and_trains_to_the_same_weights(tmp_path):
    runs = plan_runs("points:moons", "points", {"epochs": 2, "seed": 4}, {"hidden": ["3", "5,2"]}, 2, noise=0.3)
    lesson = save_lesson(runs, path := tmp_path / "two-moons.toml")
    table = tomllib.loads(path.read_text("utf-8"))
    assert [run["settings"] for run in table.pop("runs")] == [{"hidden": [3]}, {"hidden": [5, 2]}]
    assert table.pop("pages")[1]["train"] == lesson.labels
    source = {"data": "points:moons", "noise": 0.3}
    assert table == {
        "title": "Two moons",
        **source,
        "preset": "points",
        "seeds": 2,
        "settings": {"epochs": 2, "seed": 4},
    }
    assert_plans_runs(lesson, runs)
    plan = lesson.plan_training(dataset := load_dataset(lesson.source))
    assert np.array_equal(train_to_end(plan.runs[-1], dataset).parameters, train_to_end(runs[-1], dataset).parameters)


@pytest.mark.parametrize(
    ("data", "preset", "variants"),
    [
        ("points:xor", "points", [{"seed": 1}, {"seed": 3}, {"cost": "quadratic", "output": "softmax"}]),
        ("points:xor", "quick", [{"activation": "z*sigmoid(z)", "hidden": "none"}, {"steering": "l2=5@3"}]),
        ("curve:sine", "curve", [{"cost": "huber"}, {"train_size": 20, "learning_rate": 1e-5}]),
        ("fruit.csv", "quick", [{}, {"train_size": "all", "validation_size": 0}]),
        ("amounts.csv", "quick", [{}, {"cost": "absolute", "hidden": "none"}]),
    ],
)
def test_the_lesson_plans_the_same_runs_and_its_example_goals_are_valid(tmp_path, data, preset, variants):
    (directory := tmp_path / "course" / "lessons").mkdir(parents=True)
    if data.endswith(".csv"):
        amounts = [["x", "z", "price"], *([index, index % 7, index * 1.37] for index in range(60))]
        data = directory.parent / data
        write_rows(data, make_fruit_rows() if data.stem == "fruit" else amounts)
    name = 'a "b" {c} \\ λ'
    runs = [replace(plan_runs(data, preset, changes)[0], name=name) for changes in variants]
    assert save_lesson(runs, directory / "a.toml").labels[:2] == [name, f"{name} (2)"]
    path = directory.parent.rename(tmp_path / "moved") / "lessons" / "a.toml"
    assert_plans_runs(load_lesson(str(path)), runs)
    start, marker, examples = path.read_text("utf-8").partition("# [[goals]]")
    path.write_text(start + re.sub("(?m)^# ", "", marker + examples), "utf-8")
    assignment = load_lesson(str(path))
    assignment.check_goals(load_dataset(assignment.source))
    assert [goal.kind for goal in assignment.goals] == ["figure", "by-hand", "written"]


def test_runs_that_no_lesson_can_repeat_are_rejected_with_the_cause(tmp_path):
    write_rows(table := tmp_path / "fruit.csv", make_fruit_rows())
    [run], table_runs = plan_runs("points:xor"), plan_runs(table)
    write_rows(table, make_fruit_rows(100))
    cases = {
        "No run is checked": [],
        "different data": [run, *plan_runs("points:xor", noise=0.77)],
        "placed by hand": plan_runs("points:xor", points=tuple(run.source.list_points()[:50])),
        "another run's weights": [replace(run, is_continuation=True)],
        "own drawings": [replace(run, settings=run.settings.with_changes({"my_drawings": True}))],
        "--label-column": [replace(run, source=DataSource(path=table, label_column="first"))],
        "fruit.csv has changed": table_runs,
        "maximum is 50": [
            replace(run, settings=run.settings.with_changes({"epochs": 1 + index})) for index in range(51)
        ],
    }
    for expected, runs in cases.items():
        with raises_input_error("not-reproducible", expected):
            save_lesson(runs, tmp_path / "a.toml")
