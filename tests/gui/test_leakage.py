"""Scores in the window leave out the examples that a run was trained on."""

import numpy as np
from PySide6.QtWidgets import QLabel

from nnstudio.data.dataset import DataSource
from nnstudio.data.readers.stroke_files import Drawing
from nnstudio.storage.drawings import add_drawings
from tests.helpers import CROSS, ROOF, add_jitter


def write_table(path, rows):
    path.write_text("a,b,c,label\n" + "".join(f"{a},{b},{c},{'pq'[int(a > 0)]}\n" for a, b, c in rows))
    return path


def train_on_table(user, path):
    user.drop_files(path)
    user.wait_until_idle()
    user.set_fields(epochs=1)
    user.click_widget("train")
    user.wait_until_idle()
    return user.runs[-1]


def test_errors_page_excludes_trained_rows_of_a_reordered_table(user, tmp_path):
    rows = np.random.default_rng(0).normal(size=(100, 3)).round(3)
    run = train_on_table(user, write_table(tmp_path / "first.csv", rows))
    trained_rows = set(map(tuple, run.split_sizes.select_examples(user.state.data.current)["train"].inputs))
    user.drop_files(write_table(tmp_path / "second.csv", rows[::-1]))
    user.wait_until_idle()
    seen_count = sum(tuple(row) in trained_rows for row in user.state.data.current.test.inputs)
    user.open_tab("Runs")  # the run list has only the runs of the current data
    user.wait_until_refreshed()
    user.click_cell(user.window.runs.table, 0, x=60)
    user.open_tab("Errors")
    user.wait_until_idle()
    text = " ".join(label.text() for label in user.window.errors.findChildren(QLabel))
    assert f"without {seen_count} examples" in text and f"of {20 - seen_count} right" in text


def test_my_drawings_scores_only_unseen_drawings(user):
    add_drawings([Drawing("7", tuple(add_jitter(ROOF, 0)))])
    user.trigger_action("my_drawings_dialog")
    user.set_small_run_fields(epochs=1)
    user.click_widget("train_on_drawings")
    user.click_widget("train")
    user.wait_until_idle()
    assert "no score" in user.find_widget("score").text()
    add_drawings([Drawing("4", tuple(add_jitter(CROSS, 0)))])
    user.state.sketch_model.drawings_changed.emit()
    assert "of 1 right" in user.find_widget("score").text() and "without 1 drawing" in user.find_widget("score").text()


def test_the_settings_of_an_old_run_do_not_bring_its_split(user, tmp_path):
    path = write_table(tmp_path / "table.csv", np.random.default_rng(0).normal(size=(40, 3)))
    user.state.data.open_source(DataSource(path=path, ignores_duplicates=True))
    user.wait_until_idle()
    user.set_fields(epochs=1)
    user.click_widget("train")
    user.wait_until_idle()
    user.state.training.adopt_run_settings(user.runs[0])
    user.wait_until_idle()
    assert user.runs[0].source.ignores_duplicates
    assert not user.state.settings.next_run.source.ignores_duplicates
