"""In a lesson, editing the points of a curve retrains the page's runs, and changes nothing that is stored."""

import multiprocessing

import numpy as np
import pytest
from PySide6.QtCore import Qt

from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_run
from nnstudio.training.run_training import train_run

LESSON = """
title = "Outliers"
data = "curve:outliers"
preset = "curve"
seeds = 2
sets = ["train"]
settings = {hidden = [4], train-size = 50, epochs = 40, validation-size = 15}
runs = [{label = "squared", settings.cost = "quadratic"}, {label = "absolute", settings.cost = "absolute"}]
claims = [{text = "It fits.", figure = "test-rmse", run = "absolute", at-most = 1}]

[[pages]]
title = "Train"
views = ["input"]
train = ["squared", "absolute"]

[[pages]]
title = "Drag"
views = ["units"]
action = "edit-points"
"""


@pytest.fixture
def student(launch, tmp_path):
    (path := tmp_path / "lesson.toml").write_text(LESSON)
    user = launch(path)
    user.state.training.queue.set_max_steps_per_second(None)
    user.wait_until_idle()
    user.click_widget("start_lesson")
    user.wait_until_idle()
    assert user.runs and not user.message and not user.find_widget("unit_strip").isVisible()
    user.go_to_lesson_page("Drag")
    return user


def drag_outlier(user, y):
    scatter = user.find_widget("curve").scatter
    x = scatter.x[scatter.y.argmax()]
    user.drag_on_curve([(x, scatter.y.max()), *((x, step) for step in np.linspace(2, y, 5))])
    user.wait_until_idle()


def test_a_drag_retrains_the_shown_runs_without_storing_any(student):
    state, plot = student.state, student.find_widget("curve")
    runs, curves, findings = student.runs, plot.curves, state.lessons.findings
    files = {path: path.read_bytes() for path in state.runs.store.directory.glob("*.safetensors")}
    networks = []
    state.active_network.changed.connect(lambda: networks.append(state.active_network.run))
    assert len(files) == 4 and findings and student.find_widget("unit_strip").isVisible()
    assert not state.lessons.is_page_done(state.lessons.page)

    drag_outlier(student, -1.8)
    assert state.lessons.is_page_done(state.lessons.page) and not multiprocessing.active_children()
    assert [curve.label for curve in plot.curves] == ["squared", "absolute"]
    assert (plot.curves[0].y - curves[0].y).min() < -0.1  # the squared error follows the point down
    assert {network.epoch for network in networks} == {40}  # no untrained or half-trained network was shown
    assert np.array_equal(networks[-2].parameters, networks[-1].parameters)  # the curve came before the metrics
    dataset = state.data.current
    for shown in state.runs.shown:
        *_, expected = train_run(plan_run(shown.settings, dataset), dataset, TrainingControl())
        assert np.array_equal(shown.parameters, expected.parameters) and shown.metrics == expected.metrics

    assert all(run is original for run, original in zip(student.runs, runs, strict=True))
    assert files == {path: path.read_bytes() for path in state.runs.store.directory.glob("*.safetensors")}
    assert state.lessons.findings == findings and state.curve_points.custom_source is None


@pytest.mark.parametrize("method", ["undo", "reopen", "reset"])
def test_the_lessons_own_points_and_curves_come_back(student, method):
    plot = student.find_widget("curve")
    targets, curve = plot.scatter.y, plot.curves[0].y
    drag_outlier(student, -1.8)
    assert not np.array_equal(plot.curves[0].y, curve)
    if method == "undo":
        student.trigger_action("undo")
    elif method == "reopen":
        student.go_to_lesson_page("Train")
    else:
        student.state.lesson_controller.reset_lesson()
    student.wait_until_idle()
    assert np.array_equal(plot.scatter.y, targets) and not student.state.runs.previews
    assert method == "reset" or np.array_equal(plot.curves[0].y, curve)


def test_added_points_are_trained_on_and_too_few_keep_the_last_curves(student):
    plot, train_size = student.find_widget("curve"), student.runs[0].split_sizes.train
    for x in np.linspace(0, 3, 6):
        student.drag_on_curve([(x, 2.5)])
    student.drag_on_curve([(0, 2.5)], Qt.MouseButton.RightButton)
    student.wait_until_idle()
    assert student.state.active_network.run.split_sizes.train == len(plot.scatter) == train_size + 5
    student.trigger_action("clear")
    student.wait_until_idle()
    assert not len(plot.scatter) and len(plot.curves) == 2 and not student.message
