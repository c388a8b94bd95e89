"""Text in the window: opening it, the prompt, and the views of each kind of language model."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

from nnstudio.gui.input_views.text.editor import PromptEditor
from nnstudio.gui.panels.run_table import PREDICTION_COLUMN
from nnstudio.storage.files import get_data_directory
from tests.gui.user import LEFT_BUTTON

TEXT = "the <b>cat</b> sat on the mat, and the dog sat on the log, for é is a letter too. " * 40


def paste_text(user, text):
    user.set_fields(data="Paste text")
    user.find_widget("text").setPlainText(text)
    user.click_widget("accept")
    user.wait_until_refreshed(lambda: user.state.data.is_text)


def open_each_tab(user):
    for title in ("Steps", "Costs", "Layers", "Map", "Errors", "Data", "Runs", "Network"):
        user.open_tab(title)
        user.wait_until_refreshed()
        user.window.grab()
        assert not user.message, title


def test_pasted_text_trains_generates_and_leaves_no_stale_setting(user):
    assert not user.find_widget("context").isVisible()
    user.set_fields(epochs=7)
    paste_text(user, TEXT)
    [path] = (get_data_directory() / "texts").iterdir()
    assert path.read_text("utf-8") == TEXT
    assert (user.state.settings.preset.name, user.state.settings.changes) == ("transformer", {})
    assert user.find_widget("context").isVisible()
    assert user.find_widget("passage").toPlainText().startswith("the <b>cat</b>")

    user.open_tab("Network")
    editor = user.find_widget("prompt")
    first_prompt = editor.prompt
    editor.selectAll()
    QTest.keyClicks(editor, "x")
    QTest.keySequence(editor, QKeySequence.StandardKey.Undo)
    assert editor.toPlainText() == user.state.text.prompt == first_prompt
    editor.selectAll()
    QTest.keyClicks(editor, "the <")
    user.wait_until_refreshed()
    diagram = user.find_widget("attention_view")
    assert diagram.characters == list("↵the␣<")
    QTest.mouseClick(diagram, LEFT_BUTTON, pos=diagram.get_character_rect(2).center().toPoint())
    QTest.mouseClick(diagram, LEFT_BUTTON, pos=diagram.get_block_rect(1).center().toPoint())
    cells = user.find_widget("attention_table").model()
    weights = user.state.text.get_model().model.layers[3].attention.a[0, 0, 2, :3]
    shown_weights = [float(cells.index(row, 3).data().rstrip("%")) / 100 for row in range(cells.rowCount())]
    assert shown_weights == pytest.approx(weights, abs=1e-3)

    user.set_fields(preset="bigram", epochs=30, learning_rate=0.5)
    user.click_widget("train")
    user.wait_until_idle()
    assert set(list(user.find_widget("next_characters").probabilities)[:2]) == {"b", "/"}
    learnt, counted = user.find_widget("pair_tables").tables
    assert abs(learnt - counted).max() < 0.1
    character, probability = next(iter(user.find_widget("next_characters").probabilities.items()))
    user.open_tab("Runs")
    user.wait_until_refreshed()
    assert (
        user.find_widget("run_table").model().index(0, PREDICTION_COLUMN).data() == f"{character} ({probability:.0%})"
    )
    user.open_tab("Network")
    user.find_widget("temperature").setValue(0)
    user.click_widget("generate")
    user.wait_until_refreshed()
    assert editor.generated[0] in "b/"
    assert editor.toPlainText() == "the <" + editor.generated
    open_each_tab(user)
    assert "validation characters" in user.find_widget("passage_caption").text()

    user.set_fields(data="MNIST")
    user.wait_until_refreshed(lambda: user.state.data.current.is_mnist)
    assert (user.state.settings.preset.name, user.state.settings.changes) == ("quick", {})
    user.open_tab("Network")
    assert user.find_widget("network_view").isVisible() and not user.find_widget("context").isVisible()


def test_an_edit_keeps_generated_text_only_before_the_cursor(qtbot):
    qtbot.addWidget(editor := PromptEditor())
    editor.show_text("😀a", "bcd")
    QTest.keyClicks(editor, "b")
    assert (editor.prompt, editor.toPlainText()) == ("😀ab", "😀ab")
    editor.show_text("😀ab", "cde")
    QTest.keyClick(editor, Qt.Key.Key_Right)
    QTest.keyClicks(editor, "x")
    assert (editor.prompt, editor.toPlainText()) == ("😀abcx", "😀abcx")
