"""The layer editor handles any type in the layer registry."""

from copy import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QPushButton

from nnstudio.gui.widgets.layers_editor import LayersEditor
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.layer_types import LAYER_TYPES, MAX_POOL2D, Option
from nnstudio.nn.layers.pooling import MaxPool2d


@pytest.fixture
def editor(qtbot, monkeypatch):
    """An editor that also offers a new layer type, and displays its own edits."""
    options = (Option("radius", "radius", 2),)
    blur = replace(MAX_POOL2D, name="blur", label="Blur", template="blur{radius}", options=options)
    blur = replace(blur, create_module=lambda context, radius: MaxPool2d(), get_min_size=lambda radius: 2)
    monkeypatch.setitem(LAYER_TYPES, blur.name, blur)
    editor = LayersEditor(max_layers=50, max_units=100)
    editor.architecture = Architecture((1, 28, 28), (), 10, "relu", "softmax")
    editor.edited.connect(editor.show_layers)
    qtbot.addWidget(editor)
    editor.show()
    return editor


@pytest.mark.parametrize(
    ("layers", "action_name", "expected"),
    [
        ([], "add_dense", ["30"]),
        (["pool", 50, 20], "add_dense", ["pool", "50", "20", "20"]),
        (["pool", 50, 20], "add_convolution", ["pool", "conv8:5", "50", "20"]),
        (["conv4:3"], "add_pooling", ["conv4:3", "pool"]),
        (["conv4:3", "res8:s2", "gap", 9], "add_residual_block", ["conv4:3", "res8:s2", "res8", "gap", "9"]),
        (["conv4:3", "gap"], "add_convolution", ["conv4:3", "conv8:5", "gap"]),
        ([50], "add_residual_block", ["50", "res32"]),
        ([9], "add_resnet_18_frozen", ["resnet18", "9"]),
        ([50], "add_blur", ["blur2", "50"]),
    ],
)
def test_image_layers_are_added_before_vector_layers(editor, layers, action_name, expected):
    editor.show_layers(layers)
    editor.findChild(QAction, action_name).trigger()
    assert [str(spec) for spec in editor.specs] == expected


def test_the_option_of_a_new_layer_type_is_editable(editor, qtbot):
    editor.show_layers(["blur4"])
    qtbot.mouseClick(editor.findChild(QPushButton, "larger"), Qt.MouseButton.LeftButton)
    assert [str(spec) for spec in editor.specs] == ["blur5"]


def test_the_menu_offers_only_the_types_that_suit_the_data(editor):
    menu = editor.findChild(QPushButton, "add_layer").menu()
    for input_shape, has_image_types in (((4,), False), ((1, 28, 28), True)):
        editor.architecture = replace(editor.architecture, input_shape=input_shape)
        menu.aboutToShow.emit()
        labels = {action.text() for action in menu.actions() if action.isVisible()}
        image_labels = (
            {"Convolution", "Pooling", "Global average", "ResNet-18 (frozen)", "Blur"} if has_image_types else set()
        )
        assert labels == {"Dense", "Residual block"} | image_labels


def click_button(qtbot, row, object_name):
    qtbot.mouseClick(row.findChild(QPushButton, object_name), Qt.MouseButton.LeftButton)


def test_repeated_layers_are_one_row_whose_count_is_editable(editor, qtbot):
    editor.show_layers([64] * 40 + [30])
    row, _ = editor.rows
    assert row.findChild(QPushButton, "layer_options").text() == "×40" and row.repeat_box.maximum() == 49
    click_button(qtbot, row, "larger")
    assert [str(spec) for spec in editor.specs] == ["80"] * 40 + ["30"]
    click_button(qtbot, row, "layer_options")
    assert row.repeat_box.isVisible()
    row.repeat_box.selectAll()
    qtbot.keyClicks(row.repeat_box, "2")
    assert [str(spec) for spec in editor.specs] == ["80", "80", "30"] and editor.rows[0] is row


def test_padding_and_stride_are_editable_and_an_even_kernel_drops_the_padding(editor, qtbot):
    editor.show_layers(["conv4:3"])
    [row] = editor.rows
    click_button(qtbot, row, "layer_options")
    qtbot.keyClick(padding := row.findChild(QCheckBox), Qt.Key.Key_Space)
    qtbot.keyClick(row.boxes[2], Qt.Key.Key_Up)
    assert str(*editor.specs) == "conv4:3:same:s2"
    qtbot.keyClick(row.boxes[1], Qt.Key.Key_Up)
    assert (str(*editor.specs), padding.isEnabled()) == ("conv4:4:s2", False)
