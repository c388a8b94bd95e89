from copy import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from nnstudio.gui.dialogs.my_drawings import DrawingsDialog
from nnstudio.gui.widgets import theme
from nnstudio.nn.builder import find_trainable_layers
from nnstudio.storage.drawings import get_drawings_path, load_drawings
from tests.gui.user import count_pixels
from tests.helpers import CROSS, ONE, SEVEN, ZERO, draw_image


@pytest.mark.parametrize(("scale", "shift"), [(1, (0, 0)), (0.2, (0.78, 0.02)), (1.5, (-0.2, -0.1))])
def test_the_bundled_model_reads_a_seven_anywhere(user, scale, shift):
    assert (user.find_widget("model").currentText(), user.prediction) == ("Pretrained", "")
    user.draw_strokes(SEVEN, scale, shift)
    assert user.prediction == "7"
    assert count_pixels(user.window.input_card.results.bars, theme.LIGHT.series[0]) > 300


def test_stroke_is_painted_under_the_pointer_and_undo_removes_it(user):
    user.draw_strokes(ONE + ZERO)
    user.click_widget("undo")
    image, square = user.find_widget("canvas").grab().toImage(), user.find_widget("canvas").square
    lightnesses = [
        image.pixelColor(square.center().x() + dx, square.center().y()).lightness()
        for dx in (0, int(0.22 * square.width()))
    ]
    assert lightnesses[0] < 60 < 200 < lightnesses[1]
    assert user.prediction == "1"
    user.click_widget("clear")
    user.click_widget("undo")
    assert user.prediction == "1"


def test_drawing_with_the_keyboard(user):
    for key in ["Space", *["Right"] * 5, *["Down", "Down", "Left"] * 4]:
        QTest.keyClick(user.find_widget("canvas"), getattr(Qt.Key, f"Key_{key}"))
    assert user.prediction == "7"


def test_corner_drawing_is_misclassified_without_normalization(user):
    user.draw_strokes(ZERO, 0.25, (0.02, 0.02))
    assert user.prediction == "0"
    user.trigger_action("prepare")
    pixels = user.state.input_model.get_input(user.state.active_network.run).reshape(28, 28)
    assert pixels[:10, :10].sum() == pixels.sum() > 0
    assert user.prediction != "0"


def test_only_probabilities_are_shown_as_percentages(user):
    user.draw_strokes(ZERO)
    assert "%" in user.find_widget("detail").text()
    user.train_small_run()
    assert "%" not in user.find_widget("detail").text()
    assert "need not sum to 1" in user.window.input_card.results.bars.toolTip()
    user.set_fields(model="Pretrained")
    assert "%" in user.find_widget("detail").text()


def test_low_confidence_is_shown_beside_the_prediction(user):
    user.draw_strokes(CROSS)
    assert (user.prediction.isdigit(), user.find_widget("detail").text()) == (True, "sees no digit")


def test_small_margin_shows_the_runner_up(user):
    user.draw_strokes(ZERO)
    run = replace(user.state.active_network.run, parameters=np.zeros_like(user.state.active_network.run.parameters))
    find_trainable_layers(run.build_model())[-1].bias.data[[4, 9]] = 9.1, 9
    user.state.active_network.set_edited_run(run)
    assert (user.prediction, user.find_widget("detail").text()) == ("4", "52%, not sure: or 9?")


def test_images_are_opened_dropped_and_pasted(user, tmp_path):
    for name, strokes in (("7", SEVEN), ("0", ZERO), ("1", ONE)):
        draw_image(strokes).save(tmp_path / f"{name}.png")
    user.choose_file("open_picture", tmp_path / "7.png")
    user.wait_until(lambda: user.prediction == "7")
    user.drop_files(tmp_path / "0.png")
    user.wait_until(lambda: user.prediction == "0")
    QApplication.clipboard().setImage(QImage(str(tmp_path / "1.png")))
    user.trigger_action("paste")
    user.wait_until(lambda: user.prediction == "1")
    (tmp_path / "a&b.png").write_text("no")
    user.drop_files(tmp_path / "a&b.png")
    user.wait_until(lambda: "a&b.png: it is not an image" in user.message)
    assert user.prediction == "1"


def test_strokes_can_be_drawn_over_a_test_image(user):
    user.click_widget("sample")
    before = user.state.input_model.get_input(user.state.active_network.run)
    assert "Labelled" in user.find_widget("canvas").caption
    user.draw_strokes([[(0.05, 0.05), (0.95, 0.05)]])
    after = user.state.input_model.get_input(user.state.active_network.run)
    assert np.array_equal(after[28 * 5 :], before[28 * 5 :])
    assert after[:56].max() > 200


def test_my_drawings_are_labeled_evaluated_trained_on_and_deleted(user):
    get_drawings_path().write_bytes(b"one bad byte: \xff\n")
    for strokes, label in ((SEVEN, 7), (ZERO, 3)):
        user.draw_strokes(strokes)
        user.find_widget("label").menu().aboutToShow.emit()
        user.find_widget("label").menu().actions()[label].trigger()
    user.trigger_action("my_drawings_dialog")
    assert "1 of 2 right" in user.find_widget("score").text()
    user.set_small_run_fields()
    user.click_widget("train_on_drawings")
    user.click_widget("train")
    user.wait_until_idle()
    assert user.runs[0].split_sizes.drawings == 20
    assert user.find_widget("score").text().startswith("classic")

    user.click_cell(user.window.findChild(DrawingsDialog).image_list, 0)
    user.click_widget("delete_drawings")
    assert [drawing.label for drawing in load_drawings()] == ["7"]
    user.click_widget("undo_delete_drawings")
    assert [drawing.label for drawing in load_drawings()] == ["7", "3"]
    assert get_drawings_path().read_bytes().startswith(b"one bad byte: \xff\n")
