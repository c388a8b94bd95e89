import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from nnstudio.storage.run_file import load_run

pytestmark = pytest.mark.worker_processes


def take_step(user):
    before = user.runs[-1].step_count if user.runs and user.runs[-1].is_active else 0
    user.click_widget("step")
    user.wait_until(lambda: user.runs[-1].step_count > before)
    return user.runs[-1]


def test_step_starts_a_run_and_takes_one_batch_at_a_time(user):
    user.set_small_run_fields()
    assert [take_step(user).step_count for _ in range(3)] == [1, 2, 3]
    user.wait_until_paused()
    assert (user.runs[0].step_count, user.find_widget("pause").text()) == (3, "Resume")
    assert user.find_widget("stage").text().startswith("Paused: step 3,")
    chart = user.window.curves.plots["loss"].chart
    assert (chart.title, chart.subtitle, chart.lines[0].x.tolist()) == ("Loss", "by step", [0, 1, 2, 3])
    user.click_widget("pause")
    user.wait_until_idle()
    assert np.array_equal(user.runs[0].parameters, user.train_small_run().parameters)


def test_an_edit_reaches_a_paused_run_is_marked_and_the_command_line_repeats_it(user, nnstudio, tmp_path):
    user.set_small_run_fields()
    take_step(user)
    before = take_step(user).parameters
    user.set_fields(learning_rate="1e-30")  # while this is typed, the field briefly reads 1
    assert np.array_equal(take_step(user).parameters, before)
    user.set_fields(learning_rate=0.2, l2=3, dropout=0.1)
    user.click_widget("pause")
    user.wait_until_idle()
    [run] = user.runs
    assert run.settings.steering == "learning-rate=1e-30@2 dropout=0.1@3 l2=3@3 learning-rate=0.2@3"
    marks = user.window.curves.plots["loss"].chart.annotations
    assert [(mark.text, mark.x) for mark in marks[::3]] == [("rate 1e-30", 0.02), ("rate 0.2", 0.03)]

    user.trigger_action("copy_command")
    nnstudio(QApplication.clipboard().text().removeprefix("nnstudio ") + " --out again")
    assert np.array_equal(load_run(tmp_path / "again").parameters, run.parameters)


@pytest.mark.parametrize("how", ["typing", "slider"])
def test_an_edit_reaches_a_running_run_with_no_further_key(user, how):
    user.set_fields(preset="classic", epochs=1000)
    user.click_widget("train")
    user.wait_until(lambda: user.runs[0].epoch > 0)
    user.set_fields(learning_rate=0.3) if how == "typing" else QTest.keyClick(
        user.find_widget("rate_slider"), Qt.Key.Key_Left
    )
    user.wait_until(lambda: user.runs[0].settings.steering.startswith("learning-rate=0.3@"))
    assert user.runs[0].settings.learning_rate == 0.5


def test_other_settings_and_presets_are_marked_as_deferred(user):
    user.set_small_run_fields()
    take_step(user)
    user.set_fields(batch_size=20)
    assert user.find_widget("note").text().startswith("The change of “Batch size” applies to the next run")
    user.set_fields(preset="quick")
    assert "apply to the next run" in user.find_widget("note").text()
    user.click_widget("pause")
    user.wait_until_idle()
    assert (user.runs[0].settings.steering, user.find_widget("note").isVisible()) == ("none", False)


def test_controls_show_a_running_comparison_and_then_the_user_settings(user):
    user.compare_costs()
    user.wait_until(lambda: any(run.epoch for run in user.runs))
    user.click_widget("pause")
    user.wait_until_paused()
    shown = user.state.training.displayed_run
    assert shown.status == "running"
    assert [user.find_widget(name).currentData() for name in ("cost", "optimizer")] == [shown.settings.cost, "sgd"]
    assert (user.find_widget("learning_rate").text(), user.find_widget("learning_rate").isEnabled()) == ("0.5", False)
    user.click_widget("stop")
    user.wait_until_idle()
    assert (user.find_widget("learning_rate").text(), user.find_widget("optimizer").currentText()) == ("0.015", "Muon")


def test_curve_has_a_point_at_each_override_and_ends_at_the_final_metric(user):
    run = user.train_small_run(steering="learning-rate=100@150")
    assert 1.5 in user.window.curves.plots["loss"].chart.lines[0].x
    assert (np.diff(run.merge_histories()["epoch"]) > 0).all()
    user.set_fields(steering="none", validation_size=2000)
    take_step(user)
    user.click_widget("stop")
    user.wait_until_idle()
    assert user.runs[-1].merge_histories()["validation_accuracy"][-1] == user.runs[-1].get_final_metric(
        "validation_accuracy"
    )


def test_the_network_view_shows_a_run_of_the_comparison_that_is_training(user):
    user.compare_costs()
    user.wait_until(lambda: any(run.epoch for run in user.runs))
    user.click_widget("pause")
    user.wait_until_paused()
    assert user.state.active_network.run.id == user.state.training.displayed_run.id
