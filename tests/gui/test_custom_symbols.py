from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from nnstudio.lessons.schema import load_lesson
from nnstudio.storage.drawings import load_drawings
from tests.gui.user import LEFT_BUTTON
from tests.helpers import CROSS, PAUSE, ROOF, add_jitter, write_drawings


def test_symbols_are_named_trained_corrected_and_persisted(launch):
    user = launch()
    user.set_fields(data="Draw your own")
    for card, (name, shape) in enumerate((("<b>x</b>", CROSS), ("pause", PAUSE), ("roof", ROOF))):
        if card == 2:
            user.click_widget("add_class")
        field = user.window.symbols.cards[card].field
        QTest.mouseClick(
            user.window.symbols.cards[card], LEFT_BUTTON, pos=user.window.symbols.cards[card].count_label.pos()
        )
        field.selectAll()
        QTest.keyClicks(field, name)
        QTest.keyClick(field, Qt.Key.Key_Return)
        for seed in range(4):
            if (card, seed) == (1, 1):
                user.click_widget("train_symbols")
                assert "Draw “pause” at least 3 times" in user.message
            user.draw_strokes(add_jitter(shape, seed))
            QTest.keyClick(user.find_widget("canvas"), Qt.Key.Key_Return)
            assert user.state.sketch_model.sketch.is_blank
    assert [card.count_label.text() for card in user.window.symbols.cards] == ["4 drawings"] * 3
    user.set_fields(epochs=60)
    user.click_widget("train")
    user.wait_until_idle()
    user.open_tab("Network")
    user.draw_strokes(add_jitter(PAUSE, 9))
    assert user.prediction == "pause"
    user.find_widget("label").menu().aboutToShow.emit()
    user.find_widget("label").menu().actions()[2].trigger()
    user.window.close()

    user = launch()
    user.trigger_action("symbols")
    assert [(card.field.text(), card.count_label.text()[0]) for card in user.window.symbols.cards] == [
        ("<b>x</b>", "4"),
        ("pause", "4"),
        ("roof", "5"),
    ]
    user.click_widget("remove_class")
    assert len(load_drawings(user.state.symbols.path)) == 8
    user.click_widget("undo_delete_symbols")
    assert len(load_drawings(user.state.symbols.path)) == 13


def test_dropped_sets_are_merged_without_modifying_their_files(user, tmp_path):
    first_path = write_drawings(tmp_path / "a.jsonl", [("x", add_jitter(CROSS, 0)), ("roof", ROOF)])
    second_path = write_drawings(tmp_path / "b.jsonl", [("x ", add_jitter(CROSS, 1)), ("roof", ROOF)])
    original_content = first_path.read_bytes()
    user.drop_files(first_path, second_path)
    user.wait_until_idle()
    assert [(card.field.text(), card.count_label.text()) for card in user.window.symbols.cards] == [
        ("x", "2 drawings"),
        ("roof", "1 drawing"),
    ]
    user.draw_strokes(CROSS)
    QTest.keyClick(user.find_widget("canvas"), Qt.Key.Key_Enter)
    assert (len(user.state.symbols.drawings), first_path.read_bytes()) == (4, original_content)


def test_saved_run_embeds_its_drawings(nnstudio, launch, tmp_path):
    drawings = [(name, add_jitter(shape, seed)) for name, shape in (("x", CROSS), ("roof", ROOF)) for seed in range(10)]
    path = write_drawings(tmp_path / "set.jsonl", drawings)
    nnstudio("train --data set.jsonl --epochs 20 --out run.safetensors")
    path.unlink()
    user = launch(tmp_path / "run.safetensors")
    user.open_tab("Errors")
    user.wait_until_idle()
    assert any("4 of 4 right" in label.text() for label in user.window.errors.findChildren(QLabel))


def test_lesson_settings_are_reset_for_custom_symbols(user, tmp_path):
    lesson = load_lesson("wrong-labels")
    user.state.settings.adopt_settings(lesson.resolve_settings(lesson.last_variant), lesson.preset, is_from_lesson=True)
    assert "changed" in user.find_widget("more").text()
    drawings = [(name, add_jitter(shape, seed)) for name, shape in (("x", CROSS), ("roof", ROOF)) for seed in range(5)]
    user.drop_files(write_drawings(tmp_path / "set.jsonl", drawings))
    user.wait_until_idle()
    assert (user.find_widget("label_noise").text(), user.find_widget("preset").currentText()) == ("0", "quick")
