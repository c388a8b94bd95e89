from copy import replace
from pathlib import Path

import numpy as np
import pytest

from nnstudio.data.dataset import DataSource
from nnstudio.lessons.goals import figures
from nnstudio.lessons.goals.figures import Assessment, judge_figure_goals, select_best_result
from nnstudio.storage.loading import load_dataset
from nnstudio.storage.run_file import open_model
from nnstudio.training.planning import plan_continuation, plan_run, plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run_training import initialize_run
from tests.assignment_files import load_assignment
from tests.helpers import make_fruit_rows, train_to_end, write_rows

CIRCLE = DataSource(path=Path("points:circle"))
HEADER = 'data = "points:circle"\nsettings = { hidden = [7], epochs = 10 }'
ACCURACY = 'figure = "test-accuracy"; at-least = 80'


def train_run(source=CIRCLE, preset="points", **changes):
    plan = plan_training(load_dataset(source), load_preset(preset), {"hidden": "7", "epochs": 10} | changes)
    return train_to_end(plan.runs[0], plan.dataset)


@pytest.fixture(scope="module")
def run():
    return train_run()


@pytest.fixture
def judge(tmp_path):
    def judge_runs(*runs, goal=ACCURACY, split="test", header=HEADER):
        lesson = load_assignment(tmp_path, goal, header=header)
        return judge_figure_goals(lesson, runs, load_dataset(lesson.source), split)[0]

    return judge_runs


def assert_refused(result, *words):
    assert (result.points, result.state, result.value) == (0, "not-met", None)
    assert all(word in result.reason for word in words), result.reason


def compute_outputs(run, inputs):
    """The forward pass of one tanh layer, from the parameter vector: both weights, then both biases."""
    input_count, [hidden_count], output_count = inputs.shape[1], run.settings.hidden, run.task.output_count
    w1, w2, b1, b2 = np.split(run.parameters, np.cumsum(np.array([input_count, output_count, 1]) * hidden_count))
    return np.tanh(inputs @ w1.reshape(hidden_count, -1).T + b1) @ w2.reshape(output_count, -1).T + b2


def test_the_weights_are_scored_on_the_whole_split_whatever_the_run_states(judge):
    run, dataset = replace(train_run(hidden="2", test_size=3), metrics={"test_accuracy": 1.0}), load_dataset(CIRCLE)
    for split, examples in (("test", dataset.test), ("validation", dataset.train_validation[-60:])):
        expected = 100 * np.mean(compute_outputs(run, examples.inputs).argmax(1) == examples.targets)
        assert judge(run, split=split).value == pytest.approx(expected) and expected < 100


def test_the_best_eligible_run_decides(judge, run):
    weak_run, large_run = train_run(hidden="1"), train_run(hidden="20")
    result = judge(weak_run, run, large_run, goal=f"{ACCURACY}; max-parameters = 37; points = 2")
    assert (result.points, result.state, result.run_index) == (2, "met", 1)
    assert "must be at least 80%" in judge(weak_run).reason and judge().state == "missing"
    assert judge(run, weak_run, goal='figure = "test-accuracy"; at-most = 80').run_index == 1


def test_a_figure_on_its_bound_is_met(tmp_path):
    [goal] = load_assignment(tmp_path, 'figure = "test-accuracy"; at-least = 57; at-most = 58').goals
    assert select_best_result(goal, [figures._read_figure(goal, {"accuracy": 0.57})]).state == "met"
    assert select_best_result(goal, [Assessment(99), Assessment(56.9)]).run_index == 1


@pytest.mark.parametrize(
    ("update", "words"),
    [
        ({"noise": 0.0}, "noise 0;"),
        ({"point_count": 1000}, "1,000 points"),
        ({"path": Path("points:xor")}, "other data"),
        ({"points": tuple(CIRCLE.list_points()[1:])}, "edited points"),
    ],
)
def test_other_points_earn_nothing_even_under_a_false_source(judge, update, words):
    run = train_run(CIRCLE.model_copy(update=update), epochs=1)
    assert_refused(judge(run), words)
    assert_refused(judge(replace(run, source=CIRCLE)), "other data")


def test_the_preprocessor_exposes_a_false_fingerprint(judge, run):
    eased_run = train_run(CIRCLE.model_copy(update={"noise": 0.0}), epochs=1)
    assert_refused(judge(replace(eased_run, source=CIRCLE, fingerprint=run.fingerprint)), "preprocessor")
    assert_refused(judge(replace(run, fingerprint=None)), "does not record")
    assert_refused(judge(replace(run, task=replace(run.task, classes=run.task.classes[::-1]))), "order")


def test_a_table_is_recognised_by_its_content_and_not_by_its_path(judge, tmp_path):
    rows, header = make_fruit_rows(), 'data = "fruit.csv"'
    for name, table in (("fruit", rows), ("copy", rows), ("short", rows[:-9])):
        write_rows(tmp_path / f"{name}.csv", table)
    assert judge(train_run(DataSource(path=tmp_path / "copy.csv"), "quick"), header=header).value is not None
    assert_refused(judge(train_run(DataSource(path=tmp_path / "short.csv"), "quick"), header=header), "other data")
    source = DataSource(path=tmp_path / "fruit.csv", leave_out=(rows[0][0],))
    assert_refused(judge(train_run(source, "quick"), header=header), "columns")


def test_training_on_validation_examples_earns_nothing(judge):
    for split in ("validation", "test"):
        assert_refused(judge(train_run(validation_size=0, epochs=1), split=split), "60 of the 60 validation")
    assert judge(train_run(validation_size=0, train_size=200), split="validation").state == "met"


def test_engineered_features_count_only_where_they_are_named(judge):
    run = train_run(made_inputs="x1x1 x2x2")
    assert_refused(judge(replace(run, settings=run.settings.with_changes({"made_inputs": "none"}))), "engineered")
    assert judge(run, goal=f'{ACCURACY}; may-change = ["made-inputs"]').state == "met"


@pytest.mark.parametrize(
    ("key", "count"), [("max-parameters", 37), ("max-layers", 1), ("max-epochs", 10), ("max-train-size", 240)]
)
def test_a_limit_is_inclusive(judge, run, key, count):
    assert judge(run, goal=f"{ACCURACY}; {key} = {count}").state == "met"
    assert_refused(judge(run, goal=f"{ACCURACY}; {key} = {count - 1}"), f"has {count} ", f"limit is {count - 1}")


def test_a_continuation_keeps_its_epochs_and_cannot_hide_earlier_settings(judge, run):
    plan = plan_continuation(load_dataset(CIRCLE), run, {"epochs": 2})
    continued = train_to_end(plan.runs[0], plan.dataset)
    assert judge(continued).state == "met"
    assert_refused(judge(continued, goal=f"{ACCURACY}; max-epochs = 11"), "12 epochs")
    assert_refused(judge(continued, goal=f'{ACCURACY}; may-change = ["epochs"]'), "continues another")


def test_only_the_named_settings_may_change(judge):
    goal = f'{ACCURACY}; may-change = ["cost", "l2"]'
    assert judge(train_run(cost="cross-entropy", seed=5, steering="l2=0.1@9"), goal=goal).value is not None
    assert_refused(judge(train_run(learning_rate=0.1), goal=goal), "learning-rate from 0.04 to 0.1")
    assert_refused(judge(train_run(steering="learning-rate=0.1@1"), goal=goal), "steering")


def test_a_diverged_or_overflowing_run_meets_no_upper_bound(judge, run):
    goal = 'figure = "test-accuracy"; at-most = 100'
    assert_refused(judge(replace(run, status="diverged"), goal=goal), "diverged")
    assert_refused(judge(replace(run, parameters=run.parameters * np.nan), goal=goal), "diverged")
    assert_refused(judge(replace(run, parameters=np.full_like(run.parameters, 3e38)), goal=goal), "overflow")


def test_a_loss_goal_needs_the_loss_of_the_assignment(judge, run):
    goal = 'figure = "test-loss"; at-most = 0.5'
    assert judge(run, goal=goal).value == pytest.approx(run.metrics["test_loss"], rel=1e-4)
    assert_refused(judge(train_run(cost="0.001*(a-y)^2", epochs=1), goal=goal), "log-likelihood")


def test_regression_figures_are_in_the_units_of_the_assignment(judge, run):
    source, header = DataSource(path=Path("curve:sine")), 'data = "curve:sine"'
    curve_run, test = train_run(source, "curve"), load_dataset(source).test
    residuals = compute_outputs(curve_run, test.inputs)[:, 0] - test.targets
    goal = 'figure = "test-rmse"; at-most = 9'
    assert judge(curve_run, goal=goal, header=header).value == pytest.approx(np.sqrt(np.mean(residuals**2)), rel=1e-4)
    assert_refused(judge(run, goal=goal, header=header), "other data")
    rescaled = replace(curve_run, parameters=0 * curve_run.parameters, task=replace(curve_run.task, target_std=1e9))
    result = judge(rescaled, goal='figure = "test-loss"; at-most = 0.01', header=header)
    assert result.value == pytest.approx(np.mean(test.targets**2) / 2, rel=1e-4)


def test_the_pretrained_model_and_its_continuations_earn_nothing(judge):
    pretrained, dataset = open_model(None), load_dataset(DataSource())
    assert_refused(judge(pretrained, header=""), "pretrained")
    fresh = initialize_run(plan_run(pretrained.settings.with_changes({"validation_size": 5000}), dataset))
    fresh = replace(fresh, status="finished")
    assert_refused(judge(replace(fresh, parameters=pretrained.parameters * 1.01), header=""), "pretrained")
    assert_refused(judge(replace(fresh, first_epoch=36, history=pretrained.history), header=""), "pretrained")
    assert_refused(judge(fresh, goal=f"{ACCURACY}; max-layers = 3", header=""), "4 hidden layers")


def test_a_run_is_evaluated_once_for_all_the_goals(tmp_path, run, monkeypatch):
    calls, compute = [], figures.compute_run_logits
    monkeypatch.setattr(figures, "compute_run_logits", lambda *arguments: calls.append(1) or compute(*arguments))
    lesson = load_assignment(tmp_path, ACCURACY, "written = true", 'figure = "test-loss"; at-most = 9')
    results = judge_figure_goals(lesson, [run], load_dataset(CIRCLE), "test")
    assert ({index: result.state for index, result in results.items()}, calls) == ({0: "met", 2: "met"}, [1])
