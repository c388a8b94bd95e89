from copy import replace

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtTest import QTest

from nnstudio.data.dataset import load_mnist
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.panels.errors.panel import ErrorsPanel
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.tasks.regression import RegressionTask
from tests.gui.user import LEFT_BUTTON


def test_confusion_never_shows_the_evaluation_of_another_run(user):
    runs, view = [user.train_small_run(), user.train_small_run(learning_rate=0.001)], user.window.errors.confusion
    user.open_tab("Errors")
    for row, run in enumerate(reversed(runs)):
        user.click_cell(user.find_widget("run_list"), row)
        expected = round(500 * run.get_final_metric("test_accuracy"))
        assert view.evaluation is None or view.evaluation.correct_count == expected
        user.wait_until(lambda expected=expected: f"{expected} of 500" in view.caption.text())


def test_confusion_cell_lists_its_examples_by_confidence(user):
    run, view = user.train_small_run(), user.window.errors.confusion
    user.open_tab("Errors")
    user.wait_until_idle()
    examples = load_mnist().test[:500]
    outputs = OUTPUTS[run.settings.output].apply(run.build_model().forward(examples.inputs / np.float32(255)))
    error_indices = np.flatnonzero((examples.targets == 4) & (outputs.argmax(axis=1) == 9))
    assert view.matrix.model().index(4, 9).data() == str(len(error_indices))
    user.click_cell(view.matrix, 4, 9)
    user.click_cell(view.examples.image_list, 0)
    assert np.array_equal(
        user.state.sketch_model.sketch.sample, examples.inputs[error_indices[outputs[error_indices, 9].argmax()]]
    )
    assert user.prediction == "9"


def test_wrong_labels_and_confidence_are_shown(user):
    user.click_widget("more")
    run = user.train_small_run(label_noise=0.5, train_size=100, epochs=120)
    user.open_tab("Errors")
    tabs = user.window.errors.tabs
    QTest.mouseClick(tabs, LEFT_BUTTON, pos=tabs.tabRect(2).center())
    user.wait_until(lambda: "memorised" in user.find_widget("by_heart").text())
    assert int(user.find_widget("by_heart").text().split(": ")[1].split("%")[0]) > 80

    QTest.mouseClick(tabs, LEFT_BUTTON, pos=tabs.tabRect(1).center())
    table = user.window.errors.confidence.table.cells
    user.wait_until(table.rowCount)
    assert table.index(0, 1).data() == f"{run.get_final_metric('validation_accuracy'):.1%}"


def test_pages_are_hidden_for_a_task_without_classes(user, qtbot):
    class FakeActiveNetwork(QObject):
        changed = Signal()
        run = user.state.active_network.run

    state, active_network = user.state, FakeActiveNetwork()
    jobs, saver = BudgetedJobs(state.jobs, state.training.queue), user.window.saver
    panel = ErrorsPanel(active_network, state.runs, state.data, state.input_model, jobs, saver, state.notifier)
    qtbot.addWidget(panel)
    panel.show_views(("confidence",))
    assert (panel.confidence.isVisibleTo(panel), panel.residuals.isVisibleTo(panel)) == (True, False)
    active_network.run = replace(active_network.run, task=RegressionTask())
    active_network.changed.emit()
    assert (panel.confidence.isVisibleTo(panel), panel.residuals.isVisibleTo(panel)) == (False, True)
