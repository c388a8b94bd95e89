import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from nnstudio.gui.panels.map.sprites import paint_class_marker, render_sprite
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.images import render_pixels
from tests.gui.user import LEFT_BUTTON, count_pixels
from tests.helpers import SEVEN, make_fruit_rows, write_rows


def wait_for_map(user):
    panel = user.window.map
    user.wait_until_refreshed(lambda: panel.snapshot and not panel.scatter.is_animating)
    return panel


def point_at(scatter, index):
    QTest.mouseMove(scatter, QPoint(1, 1))
    QTest.mouseMove(scatter, position := QPointF(*scatter.positions[index]).toPoint())
    return position


def test_pointing_shows_an_example_and_clicking_puts_the_input_on_it(user):
    user.train_small_run()
    user.open_tab("Map")
    panel, actions = wait_for_map(user), []
    user.state.notifier.action_reported.connect(actions.append)
    scatter = panel.scatter
    assert len(scatter.positions) == 1000 and scatter.input_position is None
    assert count_pixels(scatter, theme.get_current().series[2]) > 100

    index = int(scatter.positions[:, 0].argmax())
    position = point_at(scatter, index)
    assert scatter.pointed_index == index and "point-at-example" in actions
    assert panel.preview.image_view.image == render_pixels(scatter.examples.inputs[index])
    assert user.find_widget("map_example").text() == f"Labelled {scatter.examples.targets[index]}"

    QTest.mouseClick(scatter, LEFT_BUTTON, pos=position)
    wait_for_map(user)
    np.testing.assert_allclose(scatter.input_position, scatter.positions[index], atol=0.5)

    QTest.keyClick(scatter, Qt.Key.Key_Left)
    assert scatter.positions[scatter.pointed_index, 0] < scatter.positions[index, 0]
    QTest.keyClick(scatter, Qt.Key.Key_Return)
    assert np.array_equal(user.state.sketch_model.sketch.sample, scatter.examples.inputs[scatter.pointed_index])


def test_a_drawing_is_projected_like_the_examples(user):
    user.train_small_run(epochs=1)
    user.open_tab("Map")
    user.draw_strokes(SEVEN)
    scatter = wait_for_map(user).scatter
    [run] = user.runs
    inputs = np.vstack([scatter.examples.inputs, user.state.input_model.get_input(run)])
    layer = run.build_model().layers[0]
    activations = 1 / (1 + np.exp(-(inputs / 255 @ layer.weight.data.T + layer.bias.data)))
    features = np.c_[activations, np.ones(len(inputs))]
    affine_map = np.linalg.lstsq(features[:-1], scatter.positions)[0]
    np.testing.assert_allclose(scatter.input_position, features[-1] @ affine_map, atol=0.5)


def test_the_input_layer_of_points_keeps_their_distances(user):
    user.set_fields(data="Blobs")
    user.wait_until_idle()
    user.open_tab("Map")
    wait_for_map(user)
    user.set_fields(map_layer="Input")
    panel = wait_for_map(user)
    x, positions = panel.snapshot.run.preprocessor.transform(panel.scatter.examples.inputs), panel.scatter.positions
    ratios = np.hypot(*(positions[1:] - positions[0]).T) / np.hypot(*(x[1:] - x[0]).T)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-3)


def test_the_map_of_a_table_follows_training_without_flipping(user, tmp_path):
    user.drop_files(write_rows(tmp_path / "fruit.csv", make_fruit_rows(200)))
    user.wait_until_idle()
    user.open_tab("Map")
    user.click_widget("step")
    user.wait_until_paused()
    panel = wait_for_map(user)
    for _ in range(3):
        previous = panel.snapshot
        user.click_widget("step")
        user.wait_until(lambda previous=previous: panel.snapshot.run.epoch > previous.run.epoch)
        products = (panel.snapshot.projection.coordinates * previous.projection.coordinates).sum(axis=0)
        assert (products > 0).all()
    point_at(wait_for_map(user).scatter, 0)
    assert panel.preview.text.text().startswith(f"{make_fruit_rows()[0][0]}: ")


def test_classes_of_one_colour_have_different_markers(qapp):
    assert len({render_sprite(paint_class_marker, index, 3, 1).tobytes() for index in range(62)}) == 62
