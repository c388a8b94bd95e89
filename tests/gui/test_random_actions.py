"""Random user actions. pytest-qt fails the test on any exception, and the `launch` fixture on any leak."""

import faulthandler
import random

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSlider,
    QTabBar,
    QWidget,
)

from nnstudio.data.dataset import load_mnist
from nnstudio.data.examples import Examples
from nnstudio.gui.app.pages import Page
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.input_views.curve.view import CurveInputView
from nnstudio.gui.input_views.points.view import PointsInputView
from nnstudio.gui.input_views.table import TableInputView
from nnstudio.gui.panels.network.diagram import NetworkDiagram
from nnstudio.gui.panels.network.kernel_view import KernelView
from nnstudio.gui.widgets.image_strip import ImageStrip
from nnstudio.storage.run_file import save_run
from tests.gui.user import LEFT_BUTTON
from tests.helpers import LESSON, SEVEN, draw_image, make_fruit_rows, train_small_run, write_rows, write_table

pytestmark = pytest.mark.worker_processes

FIELD_VALUES = {
    "preset": ["quick", "classic", "convolutional", "points", "curve"],
    "activation": ["sigmoid", "tanh", "relu", "gelu", "Type your own"],
    "cost": [
        "quadratic",
        "cross-entropy",
        "log-likelihood",
        "double-softmax",
        "focal",
        "hinge",
        "absolute",
        "huber",
        "gaussian",
    ],
    "output": ["sigmoid", "softmax", "linear"],
    "optimizer": ["sgd", "momentum", "adam"],
    "init": ["large", "zeros", "he"],
    "learning_rate": ["0.1", "0,01", "1e30", "3", "x"],
    "batch_size": [1, 10, 100_000, 0],
    "epochs": [1, 2, 50],
    "train_size": [1, 50, "all"],
    "dropout": [0, 0.5],
    "distortion": [0, 1],
    "patience": [0, 1],
    "scribbles": [0, 0.2],
    "made_inputs": ["none", "x1x2", "x3"],
    "label_noise": [0, 0.4],
    "l2": [0, 5, "1e9"],
    "steering": ["none", "l2=1@3", "?"],
}


class RandomUser:
    def __init__(self, launch, seed, directory, dataset):
        self.launch, self.user, self.rng, self.directory = launch, launch(), random.Random(seed), directory
        self.trained_run_ids = set()  # the runs that have taken a step and were not deleted
        tiny = Examples(load_mnist().test.inputs[:150, 300:364], load_mnist().test.targets[:150] % 3, ())
        self.files = [
            write_table(directory / "tiny.csv", tiny, list("abc")),
            write_table(directory / "digits.csv", dataset.test),
        ]
        self.files += [directory / name for name in ("7.png", "run.safetensors", "mine.toml", "bad.npz", "gone.csv")]
        draw_image(SEVEN).save(self.files[2])
        save_run(train_small_run(dataset, hidden="conv3:4,pool,pool,conv2:2,5"), self.files[3])
        self.files[4].write_text(LESSON)
        self.files[5].write_text("no")
        self.files += [write_rows(directory / "fruit.csv", make_fruit_rows())] * 2
        self.files.append(
            write_rows(directory / "cars.csv", [["speed", "distance"], *([x, x**1.5] for x in range(60))])
        )

    def choose_visible_widget(self, *widget_types):
        widgets = [widget for widget_type in widget_types for widget in self.user.window.findChildren(widget_type)]
        usable = [widget for widget in widgets if widget.isVisible() and widget.isEnabled()]
        usable = [widget for widget in usable if not (isinstance(widget, QPushButton) and widget.menu())]
        return self.rng.choice(usable) if usable else None

    def start_training(self):
        if self.rng.random() < 0.5 and self.user.find_widget("preset").isEnabled():
            self.user.set_fields(preset="classic", epochs=2, train_size=100)
        self.user.trigger_action("train")

    def pause_training(self):
        self.user.trigger_action("pause")

    def take_step(self):
        self.user.trigger_action("step")

    def move_rate_slider(self):
        key = self.rng.choice([Qt.Key.Key_Left, Qt.Key.Key_PageUp, Qt.Key.Key_End])
        QTest.keyClick(self.user.find_widget("rate_slider"), key)

    def navigate_network(self):
        self.user.window.navigator.show_page(Page.NETWORK)
        diagram = self.user.find_widget("network_view")
        if not diagram.isVisible():  # a language model and a straight line have views of their own
            run = self.user.state.active_network.run
            assert run.preprocessor.kind == "text" or (run.task.name == "regression" and not run.settings.hidden)
            return
        column = self.rng.choice(diagram.columns)
        self.user.click_unit(column.layer_index, self.rng.choice(column.unit_indices))
        for _ in range(3):
            target = self.choose_visible_widget(NetworkDiagram, KernelView, ImageStrip)
            QTest.keyClick(
                target, getattr(Qt.Key, f"Key_{self.rng.choice(['Left', 'Right', 'Down', 'Space', 'Space'])}")
            )

    def stop_training(self):
        self.user.trigger_action("stop")

    def edit_setting(self):
        name = self.rng.choice(list(FIELD_VALUES))
        if self.user.find_widget(name).isEnabled():
            self.user.set_fields(**{name: self.rng.choice(FIELD_VALUES[name])})

    def edit_layers(self):
        name = self.rng.choice(["remove_layer", "fewer", "larger", "more", "show_test", "log_scale", "my_drawings"])
        for button in self.user.window.findChildren(QWidget, name)[:1]:
            button.click()
        if self.rng.random() < 0.4:
            self.user.trigger_action(self.rng.choice(["add_dense", "add_convolution", "add_pooling"]))

    def draw_input(self):
        view = self.user.window.input_card.view
        if isinstance(view, PointsInputView) and view.isVisible():
            positions = [(self.rng.uniform(-3, 3), self.rng.uniform(-3, 3)) for _ in range(self.rng.randint(1, 3))]
            self.user.drag_in_plane(positions, self.rng.choice([LEFT_BUTTON, LEFT_BUTTON, Qt.MouseButton.RightButton]))
            return
        if isinstance(view, CurveInputView) and view.isVisible():
            positions = [(self.rng.uniform(-3, 3), self.rng.uniform(-2, 2)) for _ in range(self.rng.randint(1, 3))]
            self.user.drag_on_curve(positions, self.rng.choice([LEFT_BUTTON, LEFT_BUTTON, Qt.MouseButton.RightButton]))
            QTest.keyClick(view.plot, self.rng.choice([Qt.Key.Key_Left, Qt.Key.Key_Space, Qt.Key.Key_Delete]))
            return
        if isinstance(view, TableInputView) and view.isVisible():
            QTest.keyClick(self.user.find_widget("feature_slider"), Qt.Key.Key_End)
            return
        self.user.draw_strokes(
            [[(self.rng.uniform(-0.1, 1.1), self.rng.random()) for _ in range(self.rng.randint(1, 5))]]
        )
        QTest.keyClick(self.user.find_widget("canvas"), Qt.Key.Key_Return)
        if self.user.find_widget("label").isEnabled() and self.rng.random() < 0.1:
            self.user.find_widget("label").menu().aboutToShow.emit()
            self.rng.choice(self.user.find_widget("label").menu().actions()).trigger()

    def click_button(self):
        QTest.mouseClick(self.choose_visible_widget(QAbstractButton, QTabBar), LEFT_BUTTON)

    def trigger_action(self):
        """Trigger a random action, except Quit and pyqtgraph's "Export...", which is never shown."""
        actions = self.user.window.findChildren(QAction)
        self.rng.choice(
            [action for action in actions if action.text() not in ("", "&Quit", "Export...") and not action.menu()]
        ).trigger()

    def click_item_view(self):
        self.user.window.cards.enlarge_card("")
        view = self.choose_visible_widget(QAbstractItemView, QTabBar)
        target = view if isinstance(view, QTabBar) else view.viewport()
        position = QPoint(self.rng.choice([10, self.rng.randint(0, 300)]), self.rng.randint(1, max(1, target.height())))
        QTest.mouseClick(
            target,
            LEFT_BUTTON,
            self.rng.choice([Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier]),
            position,
        )

    def open_lesson(self):
        self.user.window.navigator.show_page(Page.LESSONS)
        self.user.set_fields(lesson=f"{self.rng.choice([*'ABCDE', *range(1, 16)])}.")

    def turn_lesson_pages(self):
        self.user.window.navigator.show_page(Page.LESSONS)
        for _ in range(self.rng.randint(1, 3)):
            self.user.find_widget(self.rng.choice(["next_lesson", "next_lesson", "previous_page"])).click()
        self.operate_control()

    def operate_control(self):
        """Use any visible slider, combo box or text field, so that a new one needs no entry here."""
        control = self.choose_visible_widget(QSlider, QComboBox, QLineEdit, QPlainTextEdit)
        if isinstance(control, QLineEdit | QPlainTextEdit):
            control.selectAll()
            QTest.keyClicks(control, self.rng.choice(["2", "0.1", "-", "z^2", "ln(z)", "<b>"]))
        elif control:
            QTest.keyClick(control, self.rng.choice([Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Home, Qt.Key.Key_End]))

    def type_activation(self):
        if self.user.find_widget("activation").isEnabled():
            formula = self.rng.choice(["z*tanh(z)", "1/z", "sqrt(z)", "exp(z^2)", "(z", "0"])
            self.user.set_fields(activation="Type your own", activation_formula=formula)

    def point_at_plot(self):
        """Hover, drag and press a key on the Map or on the loss landscape."""
        page, object_name = self.rng.choice([(Page.MAP, "map_view"), (Page.COSTS, "contours")])
        self.user.window.navigator.show_page(page)
        if page is Page.COSTS:
            self.user.find_widget("lab_view").setCurrentIndex(1)
        self.wait_for_jobs()
        plot = self.user.find_widget(object_name)
        target = plot.viewport() if hasattr(plot, "viewport") else plot
        start, end = (QPoint(self.rng.randint(1, target.width()), self.rng.randint(1, target.height())) for _ in "ab")
        QTest.mouseMove(target, start)
        QTest.mousePress(target, LEFT_BUTTON, pos=start)
        QTest.mouseMove(target, end)
        QTest.mouseRelease(target, LEFT_BUTTON, pos=end)
        QTest.keyClick(plot, self.rng.choice([Qt.Key.Key_Left, Qt.Key.Key_Up, Qt.Key.Key_Return]))

    def show_adversarial_example(self):
        self.user.window.navigator.show_page(Page.ERRORS)
        self.user.window.errors.pages.show_page("adversarial")
        self.operate_control()

    def switch_dataset(self):
        self.user.set_fields(
            data=self.rng.choice(["XOR", "Spiral", "Blobs", "MNIST", "Draw your", "Sine", "Uneven", "Own curve"])
        )
        self.user.state.training.queue.set_max_steps_per_second(self.rng.choice([30, None, None]))

    def edit_cost_formula(self):
        self.user.window.navigator.show_page(Page.COSTS)
        self.user.wait_until(lambda: self.user.window.costs.check_boxes)
        self.user.set_fields(
            formula=self.rng.choice(["1/a", "abs(z)", "ln(z)", "y*ln(a)", "exp(z^2)", "(y-a", "sqrt(1-a)*y"])
        )
        self.user.set_fields(
            lab_output=self.rng.choice(["sigmoid", "softmax", "linear"]), lab_rate=self.rng.choice([0.1, 1e9, 0])
        )
        self.user.window.errors.tabs.setCurrentIndex(self.rng.randrange(4))
        self.user.window.layers.tabs.setCurrentIndex(self.rng.randrange(2))

    def advance_backpropagation(self):
        self.user.window.navigator.show_page(Page.STEPS)
        self.user.set_fields(shape=self.rng.choice(["2 → 2 → 2", "2 → 3 → 1", "2 → 1", "The clicked"]))
        for _ in range(self.rng.randint(0, 12)):
            self.user.find_widget("next").click()
        field = self.rng.choice(list(self.user.window.steps.diagram.fields.values()) or [self.user.find_widget("seed")])
        QTest.keyClicks(field, self.rng.choice(["0", "999", "-", "x"]))

    def delete_or_restore_run(self):
        self.user.trigger_action(self.rng.choice(["delete_run", "delete_run", "undo_delete"]))

    def drop_file(self):
        self.user.drop_files(self.rng.choice(self.files))

    def wait_for_jobs(self):
        self.user.wait_until(lambda: self.user.state.jobs.is_idle)

    def restart_application(self):
        self.user.window.close()
        self.check_no_run_is_lost()
        self.user = self.launch()
        assert self.trained_run_ids <= set(self.user.state.runs.by_id)
        assert "could not" not in self.user.message

    def close_dialogs(self):
        for dialog in [dialog for dialog in self.user.window.findChildren(QDialog) if dialog.isVisible()]:
            if isinstance(dialog, QFileDialog):
                saving = dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave
                path = (
                    self.directory / f"saved-{self.rng.getrandbits(40)}" if saving else self.rng.choice(self.files[:6])
                )
                if dialog.fileMode() != QFileDialog.FileMode.Directory:
                    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
                    dialog.accept()
            elif isinstance(dialog, FormDialog):
                dialog.accept()
            if dialog.isModal() or self.rng.random() < 0.1:
                dialog.close()

    def check_no_run_is_lost(self):
        runs = self.user.state.runs
        self.trained_run_ids -= {run.id for batch in runs.deleted for run in batch}
        assert self.trained_run_ids <= set(runs.by_id)
        self.trained_run_ids |= {run.id for run in runs.by_id.values() if run.epoch > run.first_epoch}

    def execute_random_action(self):
        weights = {
            self.start_training: 8,
            self.pause_training: 3,
            self.stop_training: 6,
            self.edit_setting: 10,
            self.edit_layers: 4,
            self.draw_input: 8,
            self.click_button: 10,
            self.trigger_action: 14,
            self.click_item_view: 14,
            self.open_lesson: 2,
            self.turn_lesson_pages: 4,
            self.operate_control: 6,
            self.type_activation: 1,
            self.point_at_plot: 2,
            self.show_adversarial_example: 1,
            self.delete_or_restore_run: 6,
            self.drop_file: 4,
            self.wait_for_jobs: 10,
            self.take_step: 5,
            self.move_rate_slider: 3,
            self.navigate_network: 7,
            self.restart_application: 0.6,
            self.switch_dataset: 2,
            self.advance_backpropagation: 2,
            self.edit_cost_formula: 2,
        }
        if self.user.state.active_network.run.preprocessor.kind == "text":  # its pages have other widgets
            for action in (
                self.draw_input,
                self.point_at_plot,
                self.show_adversarial_example,
                self.edit_cost_formula,
                self.advance_backpropagation,
            ):
                del weights[action]
        self.rng.choices(list(weights), list(weights.values()))[0]()
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        self.close_dialogs()
        self.check_no_run_is_lost()
        assert "Something went wrong" not in self.user.message
        assert not any(run.status == "failed" for run in self.user.runs)
        assert np.isfinite(self.user.state.active_network.run.parameters).all()


@pytest.mark.parametrize(("seed", "action_count"), [(1, 150), pytest.param(2, 10_000, marks=pytest.mark.slow)])
def test_random_actions(launch, tmp_path, small_mnist, seed, action_count):
    random_user = RandomUser(launch, seed, tmp_path, small_mnist)
    try:
        for _ in range(action_count):
            faulthandler.dump_traceback_later(120, exit=True, file=2)  # on a hang, print the stacks and exit
            random_user.execute_random_action()
    finally:
        faulthandler.cancel_dump_traceback_later()
    random_user.restart_application()
    assert random_user.trained_run_ids
