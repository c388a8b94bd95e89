from itertools import pairwise

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from scipy.signal import correlate
from scipy.special import expit, softmax

from nnstudio.analysis.units import Unit
from nnstudio.data.dataset import load_mnist
from nnstudio.gui.widgets import theme
from nnstudio.nn.builder import find_trainable_layers
from nnstudio.storage.run_file import save_run
from tests.gui.user import count_pixels
from tests.helpers import ONE, SEVEN, ZERO, train_small_run


def list_parameters(run):
    """Return (weights, biases) for each layer that has them."""
    return [(layer.weight.data, layer.bias.data) for layer in find_trainable_layers(run.build_model())]


@pytest.fixture
def open_new_run(user, small_mnist, tmp_path):
    """Return a function that trains a run, opens it with a 7 on the canvas, and returns the run and that input."""

    def open_run(**changes):
        save_run(run := train_small_run(small_mnist, cost="log-likelihood", **changes), tmp_path / "run.safetensors")
        user.drop_files(tmp_path / "run.safetensors")
        user.draw_strokes(SEVEN)
        user.wait_until_idle()
        return run, user.state.input_model.get_input(run) / 255

    return open_run


def test_diagram_shows_a_sample_until_a_digit_is_drawn(user):
    diagram = user.find_widget("network_view")
    assert diagram.isVisible()
    assert (diagram.layers[-1].a.argmax(), user.prediction) == (3, "")
    assert min(count_pixels(diagram, color) for color in theme.LIGHT.series[:2]) > 10
    for strokes, digit in ((ONE, 1), (ZERO, 0)):
        user.click_widget("clear")
        user.draw_strokes(strokes)
        user.wait_until(lambda digit=digit: diagram.layers[-1].a.argmax() == digit)


def test_diagram_updates_during_training(user):
    diagram, observed_z = user.find_widget("network_view"), set()
    user.set_fields(preset="classic", epochs=1000)
    user.click_widget("train")
    user.wait_until(lambda: observed_z.add(diagram.layers[1].z.tobytes()) or len(observed_z) > 4)
    assert len(diagram.layers[1].z) == 30


def test_inspector_shows_the_sum_and_the_top_activating_examples(user, open_new_run):
    run, pixels = open_new_run(hidden="12,9")
    weights, biases = list_parameters(run)[0]
    w, b = weights[4].astype(float), biases[4]
    user.click_unit(1, 4)
    user.wait_until_idle()
    *terms, bias, z, a = user.find_widget("sums").rows
    largest = np.abs(w * pixels).argmax()
    assert user.find_widget("unit_title").text() == "Unit 5 of layer 1"
    assert (terms[0][0], terms[0][2]) == (
        f"pixel {largest // 28 + 1}, {largest % 28 + 1}",
        pytest.approx((w * pixels)[largest]),
    )
    assert [sum(term[2] for term in terms), bias[2]] == pytest.approx([w @ pixels, b], abs=1e-5)
    assert [z[2], a[2]] == pytest.approx([w @ pixels + b, expit(w @ pixels + b)], abs=1e-5)

    QTest.keyClick(user.find_widget("favourites"), Qt.Key.Key_Right)
    images = load_mnist().test.inputs[:2000]
    assert np.array_equal(user.state.sketch_model.sketch.sample, images[(images @ w).argmax()])


def test_ablation_changes_the_prediction_but_not_the_stored_run(user, open_new_run):
    run, pixels = open_new_run(hidden="6", epochs=10)
    (w1, b1), (w2, b2) = list_parameters(run)
    a, diagram = expit(w1 @ pixels + b1), user.find_widget("network_view")
    path = user.state.runs.store.get_path(user.runs[0].id)
    before, stored = user.prediction, path.read_bytes()
    for unit in range(6):
        user.click_unit(1, unit)
        user.click_widget("silence")
        a[unit] = 0
        expected = softmax(w2 @ a + b2)
        user.wait_until(lambda expected=expected: np.allclose(diagram.layers[-1].a, expected, atol=1e-5))
        assert user.prediction == str(expected.argmax())
    assert user.find_widget("network_caption").text().startswith(f"6 ablated: {before} (")
    assert user.find_widget("detail").text().startswith(f"{softmax(b2).max():.0%}")
    user.click_widget("restore_all")
    assert user.prediction == before
    assert np.array_equal(user.runs[0].parameters, run.parameters) and path.read_bytes() == stored


def test_inspector_slides_the_kernel_of_a_feature_map(user, open_new_run):
    run, pixels = open_new_run(hidden="conv3:5,pool,conv4:3,pool", activation="tanh", learning_rate=0.05)
    (w1, b1), (w2, b2), _ = list_parameters(run)
    maps = [correlate(pixels.reshape(28, 28), kernel[0], "valid") for kernel in w1]
    pooled = np.tanh(maps + b1[:, None, None]).reshape(3, 12, 2, 12, 2).max(axis=(2, 4))
    z = correlate(pooled, w2[2], "valid")[0] + b2[2]

    user.click_unit(3, 2)
    kernel = user.find_widget("kernel")
    start = kernel.cell
    user.wait_until(lambda: kernel.cell != start)
    rect = kernel.map_rect
    QTest.mouseClick(
        kernel, Qt.MouseButton.LeftButton, pos=(rect.topLeft() + rect.bottomRight()).toPoint() / 2 + QPoint(3, 3)
    )
    QTest.keyClick(kernel, Qt.Key.Key_Up)
    cell_sum = kernel.cell_sum
    assert (kernel.cell, kernel.is_sliding) == ((4, 5), False)
    np.testing.assert_allclose(cell_sum.patch, pooled[cell_sum.source, 4:7, 5:8], atol=1e-5)
    total = np.sum(cell_sum.patch * cell_sum.kernel) + cell_sum.remainder + cell_sum.bias
    assert total == pytest.approx(z[4, 5], abs=1e-4)
    assert f"= {z[4, 5]:.2f}\n".replace("-", "−") in user.find_widget("working").text()

    user.click_widget("silence")
    user.wait_until(lambda: not user.find_widget("network_view").layers[4].a[2].any())
    assert user.find_widget("network_view").layers[4].a[1].any()


def get_column(user, layer_index):
    [column] = [column for column in user.find_widget("network_view").columns if column.layer_index == layer_index]
    return column


def test_a_wide_layer_shows_its_most_active_units_and_unfolds(user, open_new_run):
    run, pixels = open_new_run(hidden="40", activation="relu", learning_rate=0.05)
    (w, b), diagram = list_parameters(run)[0], user.find_widget("network_view")
    a = np.maximum(w @ pixels + b, 0)
    user.wait_until(lambda: np.delete(a, shown := get_column(user, 1).unit_indices).max() <= 1.31 * a[shown].min())
    assert diagram.fold_buttons[1].text() == "+ 30 more"
    QTest.mouseClick(diagram.fold_buttons[1], Qt.MouseButton.LeftButton)
    assert get_column(user, 1).unit_indices == list(range(40))
    user.click_unit(1, weakest := int(a.argmin()))
    QTest.mouseClick(diagram.fold_buttons[1], Qt.MouseButton.LeftButton)
    assert len(get_column(user, 1).unit_indices) == 10 and weakest in get_column(user, 1).unit_indices


def test_pooling_shares_a_column_and_an_open_kernel_keeps_every_column(user):
    diagram = user.find_widget("network_view")
    expected_groups = [[0], [1, 2], [3], [4, 5], [6], [7]]
    assert [list(column.layer_indices) for column in diagram.columns] == expected_groups
    user.click_unit(1, index := get_column(user, 1).unit_indices[2])
    user.click_widget("pooling")
    assert diagram.selected_unit == Unit(2, index)
    assert user.find_widget("working").text().startswith("The largest of the four")
    user.wait_until(lambda: diagram.width() + user.window.network.inspector.width() <= user.window.network.width())
    assert [list(column.layer_indices) for column in diagram.columns] == expected_groups
    assert diagram.width() > 0.4 * user.window.network.width()


def test_a_deep_network_folds_its_middle_layers(user, open_new_run):
    open_new_run(hidden=",".join(["4"] * 10), train_size=1, epochs=1, test_size=1, validation_size=1)
    diagram = user.find_widget("network_view")
    assert [column.layer_index for column in diagram.columns] == [0, 1, 2, 10, 11]
    assert diagram.fold_buttons[3].text() == "+ 7 layers"
    QTest.mouseClick(diagram.fold_buttons[3], Qt.MouseButton.LeftButton)
    assert len(diagram.columns) == 12
    QTest.mouseClick(diagram.fold_buttons[0], Qt.MouseButton.LeftButton)
    for _ in range(6):
        QTest.keyClick(diagram, Qt.Key.Key_Right)
    assert [column.layer_index for column in diagram.columns] == [0, 1, 2, 6, 10, 11]


def test_a_non_monotonic_activation_is_pooled_after_it_is_applied(user, open_new_run):
    run, pixels = open_new_run(hidden="conv3:5,pool", activation="sin(5*z)", learning_rate=0.01, epochs=1)
    w, b = list_parameters(run)[0]
    a = np.sin(5 * (correlate(pixels.reshape(28, 28), w[1, 0], "valid") + b[1]))
    layers = user.find_widget("network_view").layers
    np.testing.assert_allclose(layers[2].a[1], a.reshape(12, 2, 12, 2).max(axis=(1, 3)), atol=1e-4)
    user.click_unit(1, 1)
    expected = a[user.find_widget("kernel").cell]
    assert float(user.find_widget("working").text().split("a = f(z) = ")[1].replace("−", "-")) == pytest.approx(
        expected, abs=0.006
    )


def test_two_softmax_outputs_are_drawn_as_one_neuron_whose_weights_can_be_doubled(user):
    user.set_fields(data="Blobs")
    user.wait_until_idle()
    for _ in range(2):
        user.click_widget("remove_layer")
    user.wait_until_idle()
    actions, diagram = [], user.find_widget("network_view")
    user.state.notifier.action_reported.connect(actions.append)
    [(w, b)] = list_parameters(user.state.active_network.run)
    assert [column.unit_count for column in diagram.columns] == [2, 1] and len(w) == 2
    assert diagram.layers[1].a[0] == pytest.approx(softmax(w @ diagram.layers[0].a + b)[0], abs=1e-6)

    parameters, sliders = np.append(w[0] - w[1], b[0] - b[1]), user.window.network.neuron_editor.sliders[:3]
    assert max(abs(slider.value()) for slider in sliders) <= sliders[0].maximum() / 2
    for factor in (2, 4, 8):
        user.click_widget("double_weights")
        user.wait_until_idle()
        np.testing.assert_allclose(diagram.layers[1].view.weight_matrix[0], factor * parameters[:2], rtol=1e-5)
        positions = np.array([slider.value() for slider in sliders])
        np.testing.assert_allclose(
            positions / np.abs(positions).max(), parameters / np.abs(parameters).max(), atol=0.05
        )
    user.click_unit(1, 0)
    assert user.find_widget("sums").rows[-2][2] == pytest.approx(8 * parameters @ [*diagram.layers[0].a, 1], abs=1e-3)
    assert actions == ["move-slider"] * 3 + ["open-unit"]


def test_the_keyboard_reaches_every_unit(user):
    diagram = user.find_widget("network_view")
    last = len(diagram.layers) - 1
    for _ in range(last):
        QTest.keyClick(diagram, Qt.Key.Key_Right)
    assert (diagram.selected_unit, user.find_widget("unit_title").text()) == (Unit(last, 3), "Output for 3")
    QTest.keyClick(diagram, Qt.Key.Key_Down)
    assert diagram.selected_unit == Unit(last, 4)
    QTest.keyClick(diagram, Qt.Key.Key_Right)
    assert "count for 3" in user.window.network.inspector.description.text()
    QTest.keyClick(diagram, Qt.Key.Key_Escape)
    assert not user.window.network.inspector.isVisible()


@pytest.mark.parametrize(
    "hidden", ["none", "1", "30", "5000,2", ",".join(["20"] * 25), "pool,conv300:2,pool,conv1:6,40"]
)
def test_columns_fit_the_diagram_without_overlap(user, open_new_run, hidden):
    open_new_run(hidden=hidden, train_size=1, epochs=1, test_size=1, validation_size=1)
    diagram = user.find_widget("network_view")
    rects = [column.rect.adjusted(-column.left_margin, 0, 0, 0) for column in diagram.columns]
    assert (diagram.columns[0].layer_index, diagram.columns[-1].layer_index) == (0, len(diagram.layers) - 1)
    assert all(diagram.rect().toRectF().contains(rect) for rect in rects)
    assert all(left.right() <= right.left() for left, right in pairwise(rects))
