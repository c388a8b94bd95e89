"""A set of symbols is the data on every page, and no edit to it is lost."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPushButton

from nnstudio.storage.drawings import get_drawings_path, load_drawings
from nnstudio.storage.symbols import list_stored_sets
from tests.gui.user import LEFT_BUTTON
from tests.helpers import CROSS, PAUSE, ROOF, add_jitter, write_drawings

SHAPES = {"x": CROSS, "pause": PAUSE, "roof": ROOF}
INITIAL_COUNTS = [("x", 4), ("pause", 4), ("roof", 4)]


@pytest.fixture
def set_path(home):
    """The default set as 2.0.0 stores it: a stroke file with no metadata."""
    (home / "symbols").mkdir(parents=True)
    drawings = [(name, add_jitter(shape, seed)) for name, shape in SHAPES.items() for seed in range(4)]
    return write_drawings(home / "symbols" / "My symbols.jsonl", drawings)


@pytest.fixture
def user(set_path, launch):
    return open_symbols(launch())


def open_symbols(user):
    user.set_fields(data="Draw your own")
    user.wait_until_idle()
    return user


def restart_window(user, launch):
    user.window.close()
    return open_symbols(launch())


def get_class_counts(user):
    user.wait_until_idle()
    cards = [card for card in user.window.symbols.cards if card.isVisible()]
    return [(card.field.text(), int(card.count_label.text().split()[0])) for card in cards]


def rename_class(user, index, name):
    field = user.window.symbols.cards[index].field
    QTest.mouseClick(field, LEFT_BUTTON)
    field.selectAll()
    QTest.keyClicks(field, name)
    QTest.keyClick(field, Qt.Key.Key_Return)


def remove_class(user, index):
    QTest.mouseClick(user.window.symbols.cards[index].findChild(QPushButton, "remove_class"), LEFT_BUTTON)


def click_menu_item(user, button_name, *texts):
    """Click through the menu of a button, and its submenus."""
    menu = user.find_widget(button_name).menu()
    menu.popup(user.window.pos())
    for text in texts:
        [item] = [item for item in menu.actions() if item.text() == text]
        QTest.mouseClick(menu, LEFT_BUTTON, pos=menu.actionGeometry(item).center())
        if menu := item.menu():
            user.wait_until(menu.isVisible)
    user.wait_until_idle()


def add_drawing(user, strokes):
    user.draw_strokes(strokes)
    QTest.keyClick(user.find_widget("canvas"), Qt.Key.Key_Return)


def count_examples(run):
    return run.split_sizes.train + run.split_sizes.validation + run.split_sizes.test


def test_train_uses_a_correction_made_on_another_page(user):
    user.set_fields(epochs=2)
    user.click_widget("train")
    user.wait_until_idle()
    user.open_tab("Network")
    user.draw_strokes(add_jitter(PAUSE, 9))
    click_menu_item(user, "label", "It was pause")
    user.click_widget("train")
    user.wait_until_idle()
    assert [count_examples(run) for run in user.runs] == [12, 13]
    assert user.find_widget("data").currentText() == "Your symbols"


def test_keep_offers_the_classes_of_the_set_before_any_training(user, set_path):
    user.open_tab("Network")
    user.draw_strokes(add_jitter(PAUSE, 9))
    click_menu_item(user, "label", "It was pause")
    assert (len(load_drawings(set_path)), load_drawings()) == (13, [])


@pytest.mark.parametrize("page", ["Symbols", "Layers"])
def test_step_takes_one_step_on_the_symbols(user, page):
    add_drawing(user, add_jitter(CROSS, 9))
    user.open_tab(page)
    user.click_widget("step")
    user.wait_until(lambda: user.runs[0].step_count)
    user.wait_until_paused()
    assert (user.runs[0].step_count, user.runs[0].task.classes, count_examples(user.runs[0])) == (
        1,
        ("pause", "roof", "x"),
        13,
    )


@pytest.mark.parametrize("action", ["compare_costs", "sweep"])
def test_comparisons_train_on_the_symbols(user, action):
    add_drawing(user, add_jitter(CROSS, 9))
    user.open_tab("Network")
    user.set_fields(epochs=1)
    user.trigger_action(action)
    user.click_widget("accept")
    assert len(user.runs) == 9
    assert {(run.task.classes, count_examples(run)) for run in user.runs} == {(("pause", "roof", "x"), 13)}


def test_an_incomplete_set_is_refused_on_every_page(user):
    user.click_widget("add_class")
    add_drawing(user, CROSS)
    user.open_tab("Data")
    user.wait_until_idle()
    assert "at least 3 times" in user.find_widget("data_notes").text()
    user.click_widget("train")
    assert "Draw “Class 1” at least 3 times" in user.message
    user.compare_costs()
    assert "at least 3 times" in user.window.findChild(QDialog).error_label.text()
    assert not user.runs


def test_other_data_replaces_the_symbols(launch):
    user = open_symbols(launch())
    user.set_fields(data="MNIST")
    user.wait_until_idle()
    assert not user.window.symbols.isVisible()
    assert user.train_small_run(epochs=1).task.classes == tuple("0123456789")


def test_a_new_drawing_keeps_the_typed_settings(user):
    user.set_fields(label_noise=0.1)
    add_drawing(user, add_jitter(CROSS, 9))
    user.wait_until_idle()
    assert user.state.settings.next_run.settings.label_noise == 0.1
    assert count_examples(user.state.settings.next_run) == 13


def test_opening_a_stored_set_does_not_change_its_file(set_path, launch):
    content = set_path.read_bytes()
    user = open_symbols(launch())
    assert get_class_counts(user) == INITIAL_COUNTS
    user.window.close()
    assert (list(set_path.parent.iterdir()), set_path.read_bytes()) == ([set_path], content)


def test_renaming_relabels_one_class_only(user, set_path):
    rename_class(user, 1, "bars")
    assert get_class_counts(user) == [("x", 4), ("bars", 4), ("roof", 4)]
    assert [drawing.label for drawing in load_drawings(set_path)] == ["x"] * 4 + ["bars"] * 4 + ["roof"] * 4


def test_a_merge_asks_first_and_is_undone_after_a_restart(user, launch):
    rename_class(user, 0, "roof")
    [dialog] = user.window.findChildren(QDialog)
    QTest.mouseClick(dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Cancel), LEFT_BUTTON)
    assert get_class_counts(user) == INITIAL_COUNTS
    rename_class(user, 0, "roof")
    user.click_widget("accept")
    assert get_class_counts(user) == [("pause", 4), ("roof", 8)]
    rename_class(user, 1, "hat")
    add_drawing(user, add_jitter(ROOF, 9))

    user = restart_window(user, launch)
    assert user.find_widget("undo_delete_symbols").text() == "Undo merge"
    user.click_widget("undo_delete_symbols")
    assert sorted(get_class_counts(user)) == [("hat", 5), ("pause", 4), ("x", 4)]
    assert {len(drawing.strokes) for drawing in user.state.symbols.get_class_drawings("x")} == {len(CROSS)}


def test_deleted_drawings_and_classes_are_restored_after_a_restart(user, launch):
    thumbnails = user.window.symbols.cards[0].thumbnails
    user.click_cell(thumbnails, 0)
    QTest.keyClick(thumbnails, Qt.Key.Key_Backspace)
    remove_class(user, 1)
    user = restart_window(user, launch)
    assert get_class_counts(user) == [("x", 3), ("roof", 4)]
    user.click_widget("undo_delete_symbols")
    assert get_class_counts(user) == [("x", 3), ("pause", 4), ("roof", 4)]
    user.click_widget("undo_delete_symbols")
    assert get_class_counts(user) == INITIAL_COUNTS
    assert not user.find_widget("undo_delete_symbols").isVisible()


def test_undo_does_not_merge_into_a_class_that_took_the_name(user):
    remove_class(user, 0)
    rename_class(user, 0, "x")
    user.click_widget("undo_delete_symbols")
    assert get_class_counts(user) == [("x 2", 4), ("x", 4), ("roof", 4)]


def test_a_named_empty_class_survives_a_restart(launch):
    user = open_symbols(launch())
    rename_class(user, 0, "star")
    assert get_class_counts(restart_window(user, launch)) == [("star", 0), ("Class 2", 0)]


def test_a_deleted_set_is_restored_after_a_restart(user, launch):
    user.click_widget("add_class")
    click_menu_item(user, "symbol_sets", "Delete this set")
    assert get_class_counts(user) == [("Class 1", 0), ("Class 2", 0)]
    add_drawing(user, CROSS)
    user = restart_window(user, launch)
    click_menu_item(user, "symbol_sets", "Restore a deleted set", "My symbols")
    assert get_class_counts(user) == [*INITIAL_COUNTS, ("Class 1", 0)]
    assert sorted(len(load_drawings(path)) for path in list_stored_sets()) == [1, 12]


def test_two_windows_start_sets_with_new_names(user, launch):
    users = [user, open_symbols(launch())]
    for window_user in users:
        click_menu_item(window_user, "symbol_sets", "Start a new set")
    for window_user in users:
        add_drawing(window_user, CROSS)
    counts = {path.stem: len(load_drawings(path)) for path in list_stored_sets()}
    assert counts == {"My symbols": 12, "My symbols 2": 1, "My symbols 3": 1}


def test_pooling_ignores_case_unless_one_file_uses_both_spellings(user, tmp_path):
    first = write_drawings(tmp_path / "a.jsonl", [("Star", CROSS), ("a", ROOF), ("A", PAUSE)])
    second = write_drawings(tmp_path / "b.jsonl", [("star", add_jitter(CROSS, 1)), ("A", add_jitter(PAUSE, 1))])
    user.drop_files(first, second)
    assert get_class_counts(user) == [("Star", 2), ("a", 1), ("A", 2)]


def test_damaged_metadata_is_reported_and_the_drawings_still_open(set_path, launch):
    set_path.with_name(f"{set_path.name}.meta").write_text("{")
    user = launch()
    assert "damaged" in user.message
    assert get_class_counts(open_symbols(user)) == INITIAL_COUNTS
    assert [path.read_text() for path in set_path.parent.glob("*.damaged")] == ["{"]


def test_a_deletion_from_my_drawings_is_undone_after_a_restart(home, launch):
    home.mkdir()
    write_drawings(get_drawings_path(), [(7, ROOF), (4, CROSS)])
    user = launch()
    user.trigger_action("my_drawings_dialog")
    assert not user.find_widget("undo_delete_drawings").isEnabled()
    user.click_cell(user.window.findChild(QDialog).image_list, 0)
    user.click_widget("delete_drawings")
    user.window.close()
    assert [drawing.label for drawing in load_drawings()] == ["7"]
    user = launch()
    user.trigger_action("my_drawings_dialog")
    user.click_widget("undo_delete_drawings")
    assert [drawing.label for drawing in load_drawings()] == ["7", "4"]
