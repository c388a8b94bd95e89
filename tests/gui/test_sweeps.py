import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

pytestmark = pytest.mark.worker_processes


def test_a_sweep_shows_means_with_bands_and_a_table(user):
    user.set_small_run_fields()
    user.trigger_action("sweep")
    user.set_fields(values="0,05 0.5")
    QTest.keyClick(user.find_widget("values"), Qt.Key.Key_Return)
    user.wait_until_idle()
    assert sorted((run.settings.learning_rate, run.settings.seed) for run in user.runs) == [
        (rate, seed) for rate in (0.05, 0.5) for seed in range(3)
    ]
    accuracies = np.array([run.history["validation_accuracy"] for run in user.runs[1::2]])
    [_, line] = user.window.curves.plots["accuracy"].chart.lines
    assert line.y[-3:] == pytest.approx(accuracies.mean(axis=0))
    assert np.array_equal(line.band[:, -3:], [accuracies.min(axis=0), accuracies.max(axis=0)])
    user.open_tab("Runs")
    user.click_widget("means")
    user.trigger_action("copy_table")
    last = np.array([run.get_final_metric("test_accuracy") for run in user.runs[1::2]])
    assert f"\t{last.mean():.2%}\t{last.std(ddof=1):.2%}\t784 → 30 → 10" in QApplication.clipboard().text()


def test_sweeps_queue_pause_and_stop(user):
    user.compare_costs()
    user.compare_costs()
    user.wait_until(lambda: any(run.epoch for run in user.runs))
    assert "1 more in the queue" in user.find_widget("figures").text()
    user.click_widget("pause")
    user.wait_until_paused()
    assert "running" in {run.status for run in user.runs}
    user.click_widget("stop")
    user.wait_until_idle()
    assert 1 <= len(user.runs) < 9
    assert {run.status for run in user.runs} == {"stopped"}


def test_a_sweep_over_costs_keeps_a_chosen_output(user):
    user.set_small_run_fields(epochs=1)
    user.set_fields(output="softmax")
    user.trigger_action("sweep")
    user.set_fields(setting="Cost", values="quadratic cross-entropy", seeds=1)
    user.click_widget("accept")
    assert [(run.settings.cost, run.settings.output) for run in user.runs] == [
        ("quadratic", "softmax"),
        ("cross-entropy", "softmax"),
    ]
