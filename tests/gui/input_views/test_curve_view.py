"""The curve view: choosing a curve, the plotted fit, and editing its points."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nnstudio.data.synthetic.curves import TITLES
from nnstudio.gui.input_views.curve.scatter import TEST, TRAIN, VALIDATION
from nnstudio.gui.widgets.markers import get_run_color
from nnstudio.training.evaluation import predict_values
from tests.gui.user import count_pixels
from tests.helpers import write_rows

POSITIONS = [(-2, 1), (0, -1), (2, 0.5)]


def select_dataset(user, title):
    user.set_fields(data=title)
    user.wait_until_idle()
    return user.find_widget("curve") if user.state.data.current.is_curve else None


def train_run(user, **fields):
    user.state.training.queue.set_max_steps_per_second(None)
    user.set_fields(**{"epochs": 20} | fields)
    user.click_widget("train")
    user.wait_until_idle()
    return user.runs[-1]


def get_positions(user):
    return np.array([point[:2] for point in user.state.curve_points.current_points]).reshape(-1, 2)


def assert_positions(user, expected):
    np.testing.assert_allclose(get_positions(user), expected, atol=0.03)


def place_points(user, positions=POSITIONS):
    plot = select_dataset(user, "Own curve")
    for position in positions:
        user.drag_on_curve([position])
    return plot


def test_every_curve_is_in_the_menu_and_selects_the_curve_preset(user):
    user.click_widget("tile_curve")
    user.wait_until_idle()
    assert user.find_widget("data").currentText() == "Sine"
    for name, title in TITLES.items():
        plot = select_dataset(user, title)
        assert user.state.data.current.source.curve_name == name and user.state.settings.preset.name == "curve"
        assert plot.isVisible() and len(plot.scatter) == (0 if name == "own" else 100)
    for title, preset in (("Moons", "points"), ("Line", "curve"), ("MNIST", "quick")):
        select_dataset(user, title)
        assert user.state.settings.preset.name == preset and user.state.settings.error is None


def test_settings_of_another_task_are_dropped(user):
    settings = user.state.settings
    user.set_fields(preset="classic", cost="cross-entropy", output="softmax", label_noise=0.2, epochs=7)
    select_dataset(user, "Sine")
    assert settings.changes == {"epochs": "7"} and settings.next_run.settings.output == "linear"
    user.set_fields(cost="gaussian")
    select_dataset(user, "MNIST")
    assert settings.changes == {"epochs": "7"} and settings.error is None


def test_the_plot_shows_the_runs_predictions_residuals_and_splits(user):
    plot, run = select_dataset(user, "Sine"), train_run(user)
    [curve] = plot.curves
    assert curve.y == pytest.approx(predict_values(run, curve.x[:, None]).values) and curve.band is None
    splits = run.split_sizes.select_examples(user.state.data.current)
    for split, name in ((TRAIN, "train"), (VALIDATION, "validation"), (TEST, "test")):
        assert plot.scatter.y[plot.scatter.splits == split].tolist() == splits[name].targets.tolist()
    _, targets, predictions = plot.residuals[plot.scatter.splits == TEST].T
    assert np.sqrt(np.mean((targets - predictions) ** 2)) == pytest.approx(run.metrics["test_rmse"], rel=1e-4)
    assert user.find_widget("unit_strip").contributions.total[[0, -1]] == pytest.approx(curve.y[[0, -1]], abs=1e-4)

    QTest.mouseMove(plot, plot.axes.to_pixel(1, 0).toPoint())
    user.wait_until_refreshed()
    [x] = user.state.input_model.get_input(run)
    assert x == pytest.approx(1, abs=0.02)
    assert float(user.prediction) == pytest.approx(predict_values(run, np.array([[x]])).values[0], abs=0.005)


def test_each_step_moves_the_curve(user):
    plot = select_dataset(user, "Sine")
    for step_count in (1, 2):
        previous = plot.curves[-1].y
        user.click_widget("step")
        user.wait_until_refreshed(lambda step_count=step_count: user.runs[0].step_count == step_count)
        assert not np.allclose(plot.curves[-1].y, previous)


def test_checked_runs_are_overlaid_and_a_gaussian_run_has_a_band(user):
    plot = select_dataset(user, "Uneven")
    runs = [train_run(user), train_run(user, cost="gaussian")]
    assert [curve.label for curve in plot.curves] == [user.state.runs.get_name(run) for run in runs]
    assert all(count_pixels(plot, get_run_color(user.state.runs.colors.get_color(run))) > 100 for run in runs)
    sigmas = predict_values(runs[1], plot.curves[1].x[:, None]).sigmas
    assert plot.curves[0].band is None and plot.curves[1].band[1] - plot.curves[1].y == pytest.approx(1.96 * sigmas)
    user.state.runs.set_checked([runs[1].id])
    user.wait_until_refreshed()
    assert len(plot.curves) == 1


@pytest.mark.parametrize(("hidden", "is_shown"), [("none", False), ("1", True), ("100", True), ("4,4", False)])
def test_the_strip_needs_exactly_one_hidden_layer(user, hidden, is_shown):
    select_dataset(user, "Sine")
    user.state.settings.edit_setting("hidden", hidden)
    user.wait_until_refreshed()
    strip = user.find_widget("unit_strip")
    assert strip.isVisible() == is_shown
    assert not is_shown or strip.is_overlaid == (hidden == "100")


def test_points_are_added_moved_erased_and_restored_by_undo(user):
    place_points(user)
    assert_positions(user, POSITIONS)
    user.drag_on_curve([(0, -1), (0.5, 0), (1, 1.5)])
    assert_positions(user, [(-2, 1), (1, 1.5), (2, 0.5)])
    user.drag_on_curve([(-2, 1)], Qt.MouseButton.RightButton)
    assert_positions(user, [(1, 1.5), (2, 0.5)])
    user.click_widget("clear_curve")
    for _ in range(3):
        user.trigger_action("undo")
    assert_positions(user, POSITIONS)


@pytest.mark.parametrize("split", [TRAIN, VALIDATION, TEST])
def test_a_drag_moves_only_the_point_under_the_pointer(user, split):
    plot = select_dataset(user, "Line")
    expected, point = get_positions(user), plot.scatter[plot.scatter.splits == split][:1]
    user.drag_on_curve([(point.x[0], point.y[0]), (0, -1.5)])
    expected[expected[:, 0] == point.x[0]] = 0, -1.5
    assert_positions(user, expected)


def test_a_stroke_lays_points_along_it_and_one_undo_removes_them(user):
    select_dataset(user, "Own curve")
    user.drag_on_curve([(-2, 1), (0, -1), (2, 1)])
    x, y = get_positions(user).T
    assert len(x) > 15 and np.diff(x).max() < 0.3 and y == pytest.approx(np.abs(x) - 1, abs=0.15)
    user.trigger_action("undo")
    assert not len(get_positions(user))


def test_the_keyboard_adds_moves_and_erases_a_point(user):
    plot = select_dataset(user, "Own curve")
    QTest.keyClick(plot, Qt.Key.Key_Right)
    QTest.keyClick(plot, Qt.Key.Key_Space)
    [(x, y)] = get_positions(user)
    for _ in range(5):
        QTest.keyClick(plot, Qt.Key.Key_Up, Qt.KeyboardModifier.ShiftModifier)
    assert_positions(user, [(x, y + 0.2)])
    QTest.keyClick(plot, Qt.Key.Key_Delete)
    assert not len(get_positions(user))


def test_own_points_and_own_curve_both_survive_a_restart(launch):
    user = launch()
    select_dataset(user, "Blobs")
    user.drag_in_plane([(-2.8, 2.8)])
    place_points(user)
    run = train_run(user)
    assert run.source.points == tuple(user.state.curve_points.current_points)
    user.drag_on_curve([(1, 1.5)])
    user.window.close()

    user = launch()
    select_dataset(user, "Own points")
    assert len(user.state.points.current_points) == 401
    select_dataset(user, "Own curve")
    assert_positions(user, [*POSITIONS, (1, 1.5)])
    user.state.runs.select_run(run.id)
    assert_positions(user, POSITIONS)
    user.trigger_action("undo")
    assert_positions(user, [*POSITIONS, (1, 1.5)])


def test_noise_and_count_regenerate_the_points_and_too_many_are_not_editable(user):
    plot = select_dataset(user, "Line")
    QTest.keyClick(user.find_widget("curve_noise"), Qt.Key.Key_Home)
    assert plot.scatter.y == pytest.approx(0.6 * plot.scatter.x + 0.5, abs=1e-3)
    user.state.points.set_generator_options(point_count=5000)
    user.wait_until_idle()
    user.drag_on_curve([(0, -1.5)])
    assert len(plot.scatter) == 5000 and user.state.data.current.source.points is None


def test_a_long_fit_is_not_held_to_the_default_step_rate(user):
    select_dataset(user, "Line")
    user.set_fields(epochs=3000)
    user.click_widget("step")
    queue = user.state.training.queue
    assert queue.effective_step_rate == user.runs[0].total_step_count // 3 > 300
    QTest.keyClick(user.find_widget("curve_speed"), Qt.Key.Key_Home)
    assert queue.effective_step_rate == 1


def test_a_table_is_plotted_in_its_own_units_and_is_not_editable(user, tmp_path):
    rows = [["<b>speed</b>", "distance"], *([100 + x, 5000 + x**1.5] for x in range(60))]
    user.drop_files(write_rows(tmp_path / "cars.csv", rows))
    user.wait_until_idle()
    dataset, plot = user.state.data.current, user.find_widget("curve")
    train_run(user, epochs=100)
    assert plot.axis_names == ("<b>speed</b>", "distance") and (plot.scatter.x.min(), plot.scatter.y.min()) == (
        100,
        5000,
    )
    user.drag_on_curve([(130, 5400)])
    user.wait_until_refreshed()
    assert user.state.data.current is dataset
    assert float(user.prediction.replace(",", "")) == pytest.approx(5000 + 30**1.5, abs=40)


def test_one_feature_with_classes_keeps_the_form(user, tmp_path):
    user.drop_files(write_rows(tmp_path / "t.csv", [["size", "kind"], *([x / 2, "ab"[x > 30]] for x in range(60))]))
    user.wait_until_idle()
    assert user.find_widget("feature").isVisible() and user.prediction in ("a", "b")
