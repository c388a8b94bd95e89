"""Colour, non-square photos in the window, and coloured digits."""

import base64
import io

import numpy as np
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from nnstudio.data.dataset import DataSource
from nnstudio.export.report.examples import embed_images
from tests.backbone import write_photos
from tests.gui.user import LEFT_BUTTON, count_pixels

RED, BLUE = "#c85a46", "#465ac8"


def test_photos_from_opening_to_a_heat_map(user, tmp_path):
    user.drop_files(write_photos(tmp_path / "photos", 10))
    user.wait_until_idle()
    assert user.state.settings.preset.name == "photos" and user.find_widget("photo").isVisible()
    user.state.data.reopen_source(image_size=(12, 16))
    user.wait_until_idle()
    assert user.find_widget("image_size").currentText() == "12×16" and user.find_widget("color").isChecked()
    thumbnail = user.window.data.examples.image_list.model().index(0).data(Qt.ItemDataRole.DecorationRole)
    assert (thumbnail.width(), thumbnail.height()) == (56, 42)

    user.set_fields(preset="quick")
    for name, value in {"hidden": "conv4:3,gap", "epochs": "30", "learning_rate": "0.05"}.items():
        user.state.settings.edit_setting(name, value)
    user.click_widget("train")
    user.wait_until_idle()
    run, frame, input_model = user.runs[-1], user.find_widget("photo"), user.state.input_model
    assert user.prediction == ""

    user.click_widget("sample")
    user.wait_until_idle()
    assert user.prediction == input_model.get_label(run)
    assert (user.state.data.current.test.inputs == input_model.get_input(run)).all(axis=1).any()

    photo = Image.new("RGB", (160, 120), "#876087")  # between the classes, with a red right third
    photo.paste(RED, (110, 0, 160, 120))
    photo.save(tmp_path / "mine.png")
    user.click_widget("open_photo")
    user.choose_file(None, tmp_path / "mine.png")
    user.wait_until_idle()
    assert (user.prediction, frame.caption, input_model.get_label(run)) == ("red", "mine.png", None)
    assert frame.heat[:, -2].min() > frame.heat[:, :5].max()
    assert count_pixels(frame, "#e3a537") > 0  # the red, half covered by the yellow of the highest heat
    user.click_widget("heat_map")
    assert count_pixels(frame, "#e3a537") == 0 < count_pixels(frame, RED)
    [embedded] = embed_images(run.preprocessor, input_model.get_input(run)[None], [""])
    reported = Image.open(io.BytesIO(base64.b64decode(embedded.url.split(",")[1])))
    assert reported.size == (16, 12) and reported.getpixel((15, 0)) == QColor(RED).getRgb()[:3]

    (pasted := QImage(50, 70, QImage.Format.Format_RGB32)).fill(QColor(BLUE))
    QApplication.clipboard().setImage(pasted)
    user.press_shortcut("Ctrl+V")
    user.wait_until_idle()
    assert (user.prediction, frame.caption) == ("blue", "Pasted image")

    user.open_tab("Errors")
    tabs, adversarial = user.window.errors.tabs, user.window.errors.adversarial
    QTest.mouseClick(tabs, LEFT_BUTTON, pos=tabs.tabRect(3).center())
    user.wait_until_idle()
    QTest.keyClick(user.find_widget("epsilon"), Qt.Key.Key_PageUp)
    original, noisy = (column.image_view.image.pixelColor(3, 3) for column in adversarial.columns[::2])
    assert adversarial.epsilon_label.text().endswith("5/255") and original == QColor(BLUE)
    assert np.abs(np.subtract(noisy.getRgb(), original.getRgb())).tolist() == [5, 5, 5, 0]

    user.click_widget("clear")
    assert user.prediction == "" and frame.image.isNull()
    user.set_fields(preset="photos")
    user.open_tab("Data")
    user.click_widget("color")
    user.wait_until_idle()
    assert not user.state.data.current.preprocessor.is_color and user.state.settings.preset.name == "quick"

    user.set_fields(data="Coloured digits")
    user.wait_until_idle()
    assert user.state.data.current.source == DataSource(path="digits:colored")
    run, actions = user.state.active_network.run, []
    user.state.notifier.action_reported.connect(actions.append)
    input_model.set_example(user.state.data.current.test, 0, run.preprocessor)
    assert np.array_equal(input_model.get_input(run), user.state.data.current.test.inputs[0])
    user.set_fields(digit_color="Yellow")
    red, green, blue = input_model.get_input(run).reshape(3, -1)
    assert red.any() and np.array_equal(red, green) and not blue.any() and "change-color" in actions
    assert count_pixels(user.find_widget("color_canvas"), "#ffff00") > 100
