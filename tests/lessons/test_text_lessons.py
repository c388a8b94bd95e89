"""Lessons and assignments on text: their settings, their metrics and their grading."""

from collections import Counter
from copy import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from nnstudio.data.dataset import load_dataset
from nnstudio.data.preprocessing.text import decode_text
from nnstudio.lessons.goals.figures import judge_figure_goals
from nnstudio.lessons.metrics import NETWORK_METRICS, MetricContext
from nnstudio.lessons.schema import load_lesson
from nnstudio.training.planning import plan_run
from tests.helpers import raises_input_error, train_to_end

LESSON = """
title = "Mine"
text = "Pairs."
data = "text:names"
settings = { hidden = "embed4,8", epochs = 1, batch-size = 512 }
runs = [{ label = "small" }]
claims = [{ text = "It beats a guess.", run = "small", figure = "validation-loss", at-most = 3.3 }]
"""


@cache
def train_assignment(number="X9", **changes):
    lesson = load_lesson(number)
    dataset = load_dataset(lesson.source)
    settings = lesson.resolve_assignment_settings(dataset, {"epochs": 1} | changes)
    return lesson, train_to_end(plan_run(settings, dataset), dataset), dataset


def measure_metric(name, run, dataset, temperature=1):
    return NETWORK_METRICS[name].compute_series(MetricContext(run, dataset, 0, None, 0, temperature))[-1]


def test_a_lesson_on_built_in_text_has_a_context_and_the_splits_of_that_text(tmp_path):
    (tmp_path / "mine.toml").write_text(LESSON)
    lesson = load_lesson(str(tmp_path / "mine.toml"))
    dataset = load_dataset(lesson.source)
    [run] = lesson.plan_training(dataset).runs
    assert (run.settings.context, run.split_sizes.validation) == (12, dataset.validation_count)
    assert lesson.select_latest_runs([run]) == [run]
    (tmp_path / "mine.toml").write_text(LESSON.replace("text:names", "text:name"))
    with raises_input_error("invalid-value", "data", "Did you mean names"):
        load_lesson(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize("preset", ["classic", "transformer"])
def test_a_lesson_on_a_text_file_trains_with_any_preset(nnstudio, tmp_path, preset):
    (tmp_path / "story.txt").write_text("The cat sat on the mat, and the dog lay by the door. " * 60)
    text = LESSON.replace("text:names", "story.txt").replace("512", "32, train-size = 2000, validation-size = 100")
    (tmp_path / "mine.toml").write_text(f'preset = "{preset}"{text}')
    assert [line["holds"] for line in nnstudio("lesson mine.toml --json")] == [True]


def test_the_pair_metrics_of_a_model_that_guesses_evenly():
    _, run, dataset = train_assignment()
    run = replace(run, parameters=np.zeros_like(run.parameters))
    text = "\n" + decode_text(dataset.train_validation[: run.split_sizes.train].targets)
    vocabulary = run.task.vocabulary
    pairs = Counter(pairwise(text))
    counts = np.array([[pairs[first, second] for second in vocabulary] for first in vocabulary])
    expected = np.abs(counts - counts.mean(axis=1, keepdims=True)).sum() / 2 / pairs.total()
    assert measure_metric("pair-table-distance", run, dataset) == pytest.approx(100 * expected, rel=1e-4)
    assert measure_metric("new-items", run, dataset) > 95
    assert np.isnan(measure_metric("mirror-attention", run, dataset))


def test_equal_attention_scores_give_the_digit_to_copy_an_equal_fraction():
    _, run, dataset = train_assignment("21", hidden="embed8,transformer2", train_size=280)
    run = replace(run, parameters=np.zeros_like(run.parameters))
    expected = np.mean([100 / visible_count for visible_count in range(8, 14)])
    assert measure_metric("mirror-attention", run, dataset) == pytest.approx(expected, rel=1e-4)
    assert np.isnan(measure_metric("pair-table-distance", run, dataset))


@pytest.mark.parametrize("changes", [{}, {"hidden": "embed8,transformer1", "context": 12, "batch_size": 512}])
def test_a_goal_scores_the_loss_that_training_measured(changes):
    lesson, run, dataset = train_assignment(**changes)
    for split in ("validation", "test"):
        result = judge_figure_goals(lesson, [run], dataset, split)[1]
        assert result.value == pytest.approx(run.get_final_metric(f"{split}_loss"), rel=1e-5)


def test_a_smaller_vocabulary_lowers_the_loss_and_earns_nothing():
    lesson, run, dataset = train_assignment(train_size=4, epochs=30)
    assert run.get_final_metric("validation_loss") < lesson.goals[1].maximum
    result = judge_figure_goals(lesson, [run], dataset, "test")[1]
    assert (result.points, result.value) == (0, None) and "vocabulary" in result.reason


def test_a_text_run_is_handed_in_and_graded(nnstudio):
    flags = "--hidden embed8,32 --context 3 --activation relu --init he --learning-rate 0.01 --batch-size 128"
    nnstudio(f"train --data text:names --preset bigram {flags} --epochs 6 --out mine.safetensors")
    nnstudio("submit X9 mine.safetensors --student-id s1 --out s1.html")
    assert nnstudio("grade X9 s1.html --json")[0]["score"] == 2  # the first goal does not let the epochs change
