"""A stored run is replaced only at the user's request, and is reported as saved only once it is on disk."""

import errno
import os
import subprocess

import numpy as np
import pytest

from nnstudio.data.dataset import load_dataset, load_mnist
from nnstudio.storage.run_file import load_run, save_run
from tests.helpers import COMMAND_LINE, train_small_run, write_table


def load_stored_runs(home):
    return [load_run(path) for path in sorted(home.glob("runs/*.safetensors"))]


def rename_run(user, name):
    user.trigger_action("rename_run")
    user.set_fields(name=name)
    user.click_widget("accept")


def test_a_snapshot_opened_at_launch_does_not_replace_the_finished_run(launch, home, tmp_path):
    user = launch()
    user.set_small_run_fields()
    user.click_widget("step")
    user.wait_until(lambda: user.runs[0].step_count == 1)
    user.choose_file("save_run", tmp_path / "snapshot")
    user.click_widget("pause")
    user.wait_until_idle()
    user.window.close()
    for _ in range(2):  # and opening it again makes no third run
        user = launch(tmp_path / "snapshot.safetensors")
        assert user.state.active_network.run.step_count == 1
        user.window.close()
        assert [(run.status, run.step_count) for run in load_stored_runs(home)] == [
            ("finished", 300),
            ("unfinished", 1),
        ]


def test_run_copied_into_the_store_under_any_name_can_be_renamed_and_saved(launch, home, small_mnist, tmp_path):
    save_run(run := train_small_run(small_mnist), home / "runs" / "My_Model (1).safetensors", create_directory=True)
    user = launch()
    user.click_cell(user.find_widget("run_list"), 0)
    rename_run(user, "mine")
    user.choose_file("save_run", tmp_path / "copy")
    user.window.close()
    for opened in (*load_stored_runs(home), load_run(tmp_path / "copy.safetensors")):
        assert opened.name == "mine" and np.array_equal(opened.parameters, run.parameters)


@pytest.fixture
def disk(monkeypatch, home):
    """Make saves to the run store fail with ENOSPC while `is_full` is set."""
    state, replace = {"is_full": True}, os.replace

    def replace_unless_full(source, target):
        if state["is_full"] and home in target.parents:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_full)
    return state


def test_an_unsaved_run_is_shown_as_such_and_saved_when_the_disk_allows(disk, user, home):
    run = user.train_small_run()
    user.wait_until(lambda: "No space" in user.message and "not saved" in user.find_widget("stage").text())
    disk["is_full"] = False
    user.wait_until(lambda: "not saved" not in user.find_widget("stage").text())
    assert np.array_equal(load_stored_runs(home)[0].parameters, run.parameters)


@pytest.mark.parametrize("choice", ["save_elsewhere", "close_anyway"])
def test_closing_on_an_unsaved_run_asks_first(disk, user, tmp_path, choice):
    run = user.train_small_run()
    user.window.close()
    assert user.window.isVisible()
    user.click_widget(choice)
    if choice == "save_elsewhere":
        user.choose_file(None, tmp_path / "rescued")
        assert np.array_equal(load_run(tmp_path / "rescued.safetensors").parameters, run.parameters)
        user.window.close()
    assert not user.window.isVisible()


def test_window_tracks_command_line_training_and_preserves_the_run_name(user, home):
    arguments = ["train", "--preset", "classic", "--epochs", "100000", "--train-size", "5000"]
    with subprocess.Popen([*COMMAND_LINE, *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            user.wait_until(lambda: user.runs)
            user.state.runs.select_run(user.runs[0].id)
            rename_run(user, "mine")
            user.wait_until(lambda: load_stored_runs(home)[0].name == "mine")
            named_at = load_stored_runs(home)[0].epoch
            user.wait_until(lambda: load_stored_runs(home)[0].epoch > named_at)
        finally:
            process.kill()
    [last] = load_stored_runs(home)
    user.wait_until(lambda: np.array_equal(user.state.active_network.run.parameters, last.parameters))
    assert last.name == user.runs[0].name == "mine"


def test_two_windows_see_each_others_runs_names_and_deletions(launch, home):
    first, second = launch(), launch()
    first.set_small_run_fields()
    first.click_widget("step")
    second.wait_until(lambda: second.runs)
    second.state.runs.select_run(second.runs[0].id)
    rename_run(second, "named elsewhere")
    first.wait_until(lambda: first.runs[0].name == "named elsewhere")
    first.click_widget("pause")
    second.wait_until(lambda: second.state.active_network.run.status == "finished")
    assert np.array_equal(second.state.active_network.run.parameters, first.runs[0].parameters)
    assert [run.name for run in load_stored_runs(home)] == ["named elsewhere"]

    second.train_small_run()
    first.wait_until(lambda: len(first.runs) == 2)
    second.trigger_action("delete_run")
    first.wait_until(lambda: len(first.runs) == 1)


def train_on_table(user, path):
    user.drop_files(write_table(path, load_mnist().test[:100]))
    user.wait_until_idle()
    user.set_fields(epochs=2)
    user.click_widget("train")
    user.wait_until_idle()
    user.trigger_action("use_mnist")
    user.wait_until_idle()
    return user.runs[-1]


def test_using_the_settings_of_a_run_whose_data_has_moved_asks_for_it(user, tmp_path):
    run = train_on_table(user, tmp_path / "d.csv")
    moved = (tmp_path / "d.csv").rename(tmp_path / "moved.csv")
    user.trigger_action("use_settings")
    assert user.state.settings.values.validation_size == 5000
    user.click_widget("accept")
    user.choose_file(None, moved)
    user.wait_until_idle()
    assert (user.find_widget("data").currentText(), user.state.settings.next_run.split_sizes) == (
        "moved.csv",
        run.split_sizes,
    )


def test_a_run_is_not_continued_on_a_file_that_has_grown(user, tmp_path):
    train_on_table(user, tmp_path / "d.csv")
    [run] = user.runs
    trained_rows = set(map(bytes, run.split_sizes.select_examples(load_dataset(run.source))["train"].inputs))
    write_table(tmp_path / "d.csv", load_mnist().test[:150])
    user.trigger_action("continue_run")
    user.click_widget("accept")
    user.wait_until_idle()
    assert len(user.runs) == 1
    assert "d.csv has changed" in user.message
    user.drop_files(tmp_path / "d.csv")
    user.wait_until_idle()
    user.open_tab("Errors")
    user.wait_until_idle()
    test_rows = list(map(bytes, user.state.data.current.test.inputs))
    seen_count = sum(row in trained_rows for row in test_rows)
    caption = user.window.errors.confusion.caption.text()
    assert f"without {seen_count} examples" in caption and f"of {len(test_rows) - seen_count} right" in caption


def test_continuing_and_opening_data_do_not_cancel_each_other(user, tmp_path):
    train_on_table(user, tmp_path / "d.csv")
    other = write_table(tmp_path / "other.csv", load_mnist().test[:300])
    user.trigger_action("continue_run")
    user.click_widget("accept")
    user.drop_files(other)
    user.wait_until_idle()
    assert (user.runs[-1].is_continuation, user.find_widget("data").currentText()) == (True, "other.csv")


def test_weights_of_hidden_runs_are_unloaded(user):
    first = user.train_small_run(epochs=1)
    user.train_small_run(epochs=1)
    user.trigger_action("tick_selected")
    user.train_small_run(epochs=1)
    user.wait_until(lambda: user.runs[0].parameters is None)
    user.click_cell(user.find_widget("run_list"), 2)
    assert np.array_equal(user.state.active_network.run.parameters, first.parameters)


def test_valid_file_opens_although_its_stored_duplicate_is_corrupt(launch, home, small_mnist, tmp_path):
    save_run(run := train_small_run(small_mnist), tmp_path / "sound.safetensors")
    content = bytearray((tmp_path / "sound.safetensors").read_bytes())
    content[-100] ^= 1
    (home / "runs").mkdir(parents=True)
    (home / "runs" / "twin.safetensors").write_bytes(content)
    assert np.array_equal(launch(tmp_path / "sound.safetensors").state.active_network.run.parameters, run.parameters)


def test_deleted_run_reappears_while_another_window_trains_it(launch):
    first, second = launch(), launch()
    first.set_small_run_fields()
    first.click_widget("step")
    second.wait_until(lambda: second.runs)
    second.state.runs.select_run(second.runs[0].id)
    second.trigger_action("delete_run")
    second.state.runs.store.flush()
    first.click_widget("pause")
    second.wait_until(lambda: second.runs and second.runs[0].status == "finished")


def test_the_run_on_the_plots_is_selected_after_a_restart(launch):
    user = launch()
    run = user.train_small_run()
    user.window.close()
    assert np.array_equal(launch().state.active_network.run.parameters, run.parameters)
