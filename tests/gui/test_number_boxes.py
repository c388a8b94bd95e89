import numpy as np
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from nnstudio.storage.drawings import load_drawings
from tests.gui.user import LEFT_BUTTON
from tests.helpers import draw_image, make_number_strokes

NUMBER = [stroke / 330 + (0.08, 0.3) for stroke in make_number_strokes("270")]


def click_box(user, index):
    canvas = user.find_widget("canvas")
    QTest.mouseClick(canvas, LEFT_BUTTON, pos=canvas.get_box_rect(index).center().toPoint())


def get_max_output_index(user):
    user.wait_until_idle()
    return int(user.find_widget("network_view").layers[-1].a.argmax())


def test_number_is_segmented_inspected_and_copied(user):
    user.draw_strokes(NUMBER)
    assert (user.prediction, [box.label for box in user.find_widget("canvas").boxes]) == ("270", ["2", "7", "0"])
    assert get_max_output_index(user) == 0
    click_box(user, 1)
    assert (get_max_output_index(user), len(user.state.sketch_model.sketch.strokes)) == (7, 3)
    user.trigger_action("copy_reading")
    assert QApplication.clipboard().text() == "270"

    user.find_widget("label").menu().aboutToShow.emit()
    user.find_widget("label").menu().actions()[7].trigger()
    [drawing] = load_drawings()
    assert np.ptp(drawing.strokes[0][:, 0]) < 0.25

    user.trigger_action("cutting")
    assert (len(user.prediction), user.find_widget("canvas").boxes) == (1, [])
    assert "sees no digit" in user.find_widget("detail").text()


def test_sign_and_decimal_point_are_shown_and_copied(user):
    strokes = [
        np.array([(-70, 50), (-25, 51)]),
        *make_number_strokes("25", spacing=55),
        np.array([(92, 98), (93, 100)]),
    ]
    user.draw_strokes([stroke / 330 + (0.3, 0.3) for stroke in strokes])
    assert (user.prediction, user.find_widget("detail").text()) == ("-2.5", "click a digit to follow it")
    user.trigger_action("copy_reading")
    assert QApplication.clipboard().text() == "-2.5"


def test_photo_of_negative_digit_keeps_its_sign(user, tmp_path):
    strokes = [np.array([(-70, 50), (-25, 51)]), *make_number_strokes("7")]
    draw_image([stroke / 300 + 0.35 for stroke in strokes], size=300, pen_width=5).save(tmp_path / "negative.png")
    user.drop_files(tmp_path / "negative.png")
    user.wait_until(lambda: user.prediction)
    assert user.prediction == "-7"


def test_stroke_can_start_inside_a_box(user):
    user.draw_strokes(NUMBER)
    user.draw_strokes([[(0.39, 0.45), (0.45, 0.45), (0.52, 0.45)]])
    assert (user.prediction, len(user.state.sketch_model.sketch.strokes)) == ("270", 4)


def test_photo_boxes_match_digits_and_click_keeps_photo(user, tmp_path):
    draw_image(NUMBER, size=900, pen_width=12).save(tmp_path / "number.png")
    user.drop_files(tmp_path / "number.png")
    user.wait_until(lambda: user.prediction == "270")
    for box, stroke in zip(user.find_widget("canvas").boxes, NUMBER, strict=True):
        np.testing.assert_allclose(box.edges, [*stroke.min(axis=0), *stroke.max(axis=0)], atol=0.02)
    click_box(user, 2)
    assert (user.prediction, get_max_output_index(user)) == ("270", 0)
