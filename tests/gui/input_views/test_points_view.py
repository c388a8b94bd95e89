import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nnstudio.analysis.plane import get_neuron_parameters
from nnstudio.data.dataset import load_mnist
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from tests.gui.user import count_pixels
from tests.helpers import write_rows


@pytest.fixture
def points_user(user):
    """A user who has selected the blobs dataset, with no limit on the step rate."""
    user.set_fields(data="Blobs")
    user.wait_until_idle()
    QTest.keyClick(user.find_widget("speed"), Qt.Key.Key_End)
    return user


def train_on_points(user, **values):
    user.set_fields(**{"epochs": 30} | values)
    user.click_widget("train")
    user.wait_until_idle()
    return user.runs[-1]


def get_points(user):
    return [(round(x, 1), round(y, 1), label) for x, y, label, *_ in user.state.points.current_points]


def get_class_at(user, x, y, name="boundary"):
    """Return the class whose colour the plane widget `name` shows at (`x`, `y`)."""
    plane = user.find_widget(name)
    red, _, blue, _ = plane.grab().toImage().pixelColor(plane.to_pixel((x + 3) / 6, (3 - y) / 6).toPoint()).getRgb()
    return "blue" if blue > red else "orange"


def test_points_are_added_dragged_erased_and_stored_with_the_run(points_user, launch):
    assert points_user.find_widget("preset").currentText() == "points"
    points_user.click_widget("clear_points")
    assert "two colours" in points_user.find_widget("problem").text()
    for position in ((-2, 2), (-1, 1), (0, 0)):
        points_user.drag_in_plane([position])
    points_user.click_widget("place_orange")
    points_user.drag_in_plane([(2, 2)])
    points_user.click_widget("more_classes")
    points_user.drag_in_plane([(0, -2)])
    points_user.drag_in_plane([(-1, 1), (-1.5, 0.5), (-2, 0)])
    points_user.drag_in_plane([(0, 0)], Qt.MouseButton.RightButton)
    assert get_points(points_user) == [(-2, 2, 0), (-2, 0, 0), (2, 2, 1), (0, -2, 2)]
    points_user.trigger_action("undo")
    points_user.trigger_action("undo")
    assert get_points(points_user)[:3] == [(-2, 2, 0), (-1, 1, 0), (0, 0, 0)]

    saved_points = get_points(points_user)
    assert train_on_points(points_user, epochs=100).task.classes == ("blue", "orange", "green")
    assert (get_class_at(points_user, -2.5, 1.2), get_class_at(points_user, 2.6, 2.6)) == ("blue", "orange")
    points_user.window.close()
    user = launch()
    user.set_fields(data="XOR")
    user.wait_until_idle()
    user.open_tab("Runs")
    user.wait_until_refreshed()
    user.click_cell(user.window.runs.table, 0, x=60)
    assert get_points(user) == saved_points


def test_points_are_added_with_the_keyboard(points_user):
    points_user.click_widget("clear_points")
    plane, keys = points_user.find_widget("boundary"), Qt.Key
    QTest.keyClick(plane, keys.Key_Space)
    for _ in range(5):
        QTest.keyClick(plane, keys.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    assert get_points(points_user) == [(0.6, 0, 0)]
    QTest.keyClick(plane, keys.Key_Delete)
    assert get_points(points_user) == []


def test_rate_limited_run_animates_the_boundary_and_gives_the_same_weights(points_user):
    unlimited = train_on_points(points_user, epochs=10)
    QTest.keyClick(points_user.find_widget("speed"), Qt.Key.Key_Home)
    points_user.click_widget("train")
    points_user.wait_until(lambda: points_user.runs[-1].step_count >= 1)
    points_user.wait_until(
        lambda: not any(view._is_stale for view in points_user.window.findChildren(LazyPanel) if view.isVisible())
    )
    early = points_user.find_widget("boundary").grab().toImage()
    assert points_user.runs[-1].step_count < 10 and points_user.runs[-1].is_active
    QTest.keyClick(points_user.find_widget("speed"), Qt.Key.Key_End)
    points_user.wait_until_idle()
    assert points_user.find_widget("boundary").grab().toImage() != early
    assert np.array_equal(points_user.runs[-1].parameters, unlimited.parameters)


def test_two_checked_runs_are_shown_together_with_their_points(points_user):
    train_on_points(points_user, cost="quadratic")
    assert not points_user.find_widget("other_boundary").isVisible()
    for offset in (0, 0.3, 0.6):
        points_user.drag_in_plane([(2.7 - offset, 2.7)])
    train_on_points(points_user, cost="log-likelihood", epochs=300)
    assert [len(points_user.find_widget(name).positions) for name in ("other_boundary", "boundary")] == [400, 403]
    assert [get_class_at(points_user, 2.55, 2.92, name) for name in ("other_boundary", "boundary")] == [
        "orange",
        "blue",
    ]
    assert "quadratic" in points_user.window.input_card.view.other.title.text()


def test_the_one_neurons_sliders_move_its_line_but_not_the_stored_run(points_user):
    for _ in range(2):
        points_user.click_widget("remove_layer")
    run = train_on_points(points_user)
    weights = run.parameters.copy()
    assert get_class_at(points_user, -2.8, -2.8) == "blue"
    first, second, _ = (slider for slider in points_user.window.network.neuron_editor.sliders if slider.isVisible())
    for slider in (first, second):
        QTest.keyClick(slider, Qt.Key.Key_End)
    points_user.wait_until_idle()
    assert get_class_at(points_user, -2.8, -2.8) == "orange"
    assert points_user.find_widget("neuron_score").text().startswith("0 of 240")
    assert np.array_equal(points_user.runs[-1].parameters, weights)

    points_user.click_widget("x1x2")
    points_user.wait_until_idle()
    assert len(get_neuron_parameters(points_user.state.active_network.run)) == 4


def test_a_unit_is_enlarged_under_the_pointer(points_user):
    diagram, frame = points_user.find_widget("network_view"), theme.get_current().link
    before = count_pixels(diagram, frame)
    QTest.mouseMove(diagram, diagram.columns[0].get_cell_rect(0).center().toPoint())
    assert diagram.hovered_unit == (0, 0) and count_pixels(diagram, frame) != before


def test_noise_and_count_controls_and_return_to_mnist(points_user):
    original = points_user.state.data.current.train_validation.inputs
    QTest.keyClick(points_user.find_widget("noise"), Qt.Key.Key_End)
    assert 0.5 < (points_user.state.data.current.train_validation.inputs - original).std() < 0.8
    points_user.open_tab("Data")
    points_user.set_fields(count=80)
    QTest.keyClick(points_user.find_widget("count"), Qt.Key.Key_Return)
    assert points_user.state.data.current.example_count == 80
    points_user.set_fields(data="MNIST")
    points_user.wait_until_idle()
    assert points_user.state.data.current is load_mnist() and points_user.find_widget("preset").currentText() == "quick"
    assert points_user.find_widget("canvas").isVisible()


def test_a_table_with_two_features_is_a_plane_that_cannot_be_edited(user, tmp_path):
    rows = [[1000 + 3 * n, n % 7 / 10, "low" if n < 50 else "high"] for n in range(100)]
    user.drop_files(write_rows(tmp_path / "t.csv", [["height", "other", "label"], *rows]))
    user.wait_until_idle()
    QTest.keyClick(user.find_widget("speed"), Qt.Key.Key_End)
    train_on_points(user)
    user.drag_in_plane([(2.5, 0)])
    user.wait_until_idle()
    assert "→ high" in user.find_widget("plane_reading").text()
    assert len(user.find_widget("boundary").positions) == user.state.data.current.example_count == 100
