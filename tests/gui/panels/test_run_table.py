import numpy as np
from PySide6.QtWidgets import QApplication

from tests.helpers import ZERO


def read_column(user, column):
    user.open_tab("Runs")
    cells = user.window.runs.table.model()
    return [cells.index(row, column).data() for row in range(cells.rowCount())]


def test_checked_runs_are_plotted_and_predict_the_same_input(user):
    user.train_small_run()
    user.train_small_run(cost="log-likelihood")
    user.draw_strokes(ZERO)
    user.wait_until_idle()
    loss_plot = user.window.curves.plots["loss"]
    assert read_column(user, 0) == ["classic · log-likelihood", "classic · cross-entropy"]
    assert [text[:3] for text in read_column(user, 7)] == ["0 (", "0 ("]
    assert (len(loss_plot.chart.lines), "not on one scale" in loss_plot.chart.title) == (4, True)
    user.click_cell(user.window.runs.table, 1, x=10)
    user.wait_until_idle()
    assert (len(loss_plot.chart.lines), loss_plot.chart.title) == (2, "Loss")


def test_rename_delete_undo_and_restart(launch):
    user = launch()
    first, second = user.train_small_run(), user.train_small_run(seed=1)
    user.trigger_action("rename_run")
    user.set_fields(name="=<b>mine")
    user.click_widget("accept")
    user.open_tab("Runs")
    user.click_widget("delete_run")
    assert read_column(user, 0) == ["classic"]
    user.click_widget("undo_delete")
    user.window.close()

    user = launch()
    user.open_tab("Runs")
    assert read_column(user, 0) == ["=<b>mine", "classic · seed 0"]
    for row, run in enumerate((second, first)):
        user.click_cell(user.window.runs.table, row, 5)  # a column that stays visible in a narrow table
        assert np.array_equal(user.state.active_network.run.parameters, run.parameters)
    user.trigger_action("copy_table")
    assert (
        f"'=<b>mine\tfinished\timproving\t{second.get_final_metric('validation_accuracy'):.2%}"
        in QApplication.clipboard().text()
    )


def test_run_settings_are_restored_and_the_run_is_continued(user):
    run = user.train_small_run(cost="quadratic", output="softmax", l2=1)
    user.set_fields(preset="quick")
    user.trigger_action("use_settings")
    assert user.state.settings.values == run.settings
    user.trigger_action("continue_run")
    user.set_fields(more_epochs=0)
    user.click_widget("accept")
    assert len(user.runs) == 1
    user.set_fields(more_epochs=2)
    user.click_widget("accept")
    user.wait_until_idle()
    assert user.runs[1].history["test_loss"][:3].tolist() == run.history["test_loss"].tolist()
    assert len(user.runs[1].history) == 5
