"""Drive the main window with simulated mouse and keyboard events."""

import multiprocessing

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QAction, QColor, QDropEvent, QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QFileDialog, QLineEdit, QWidget
from shiboken6 import isValid

from nnstudio.analysis.units import Unit
from nnstudio.gui.app.file_opening import open_path
from nnstudio.gui.app.main_window import MainWindow
from nnstudio.gui.app.pages import Page
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.toast import Toast
from tests.helpers import TIMEOUT_SECONDS

LEFT_BUTTON = Qt.MouseButton.LeftButton
MAX_LAYOUT_DEPTH = 30


class User:
    def __init__(self, qtbot, path=None):
        self.qtbot, self.window = qtbot, MainWindow()
        self.state = self.window.state
        self._pending_timer = None
        self.window.resize(1280, 690)
        self.window.show()
        if path:  # as at launch, before the run store has been read
            open_path(self.state, path)
        qtbot.waitExposed(self.window)
        self.wait_until(lambda: self.state.data.current is not None and self.state.jobs.is_idle)

    @property
    def runs(self):
        return list(self.state.runs.by_id.values())

    @property
    def message(self):
        return self.window.banner.label.text() if self.window.banner.isVisible() else ""

    @property
    def prediction(self):
        return self.find_widget("prediction").text()

    def find_widget(self, object_name):
        widgets = self.window.findChildren(QWidget, object_name)
        return next((widget for widget in reversed(widgets) if widget.isVisible()), None) or widgets[0]

    def wait_until(self, condition):
        """Process events until `condition()` is truthy."""
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_SECONDS * 1000)

    def wait_until_idle(self):
        """Wait until training has ended, and its results are saved and displayed."""
        self.wait_until_refreshed(lambda: not self.state.training.queue.is_busy)

    def wait_until_paused(self):
        """Wait until the paused training has stopped computing, and its last report is displayed."""
        worker, cpu_times = self.state.training.queue._workers[0], []

        def is_blocked():
            if not (processes := multiprocessing.active_children()):
                return worker.control.state == "pause" and worker.control._condition._waiters
            # The worker processes of a sweep do not acknowledge a pause, but their CPU times stop increasing.
            cpu_times.append([psutil.Process(process.pid).cpu_times() for process in processes])
            return cpu_times[-10:] == [cpu_times[-1]] * 10

        self.wait_until(is_blocked)
        self.wait_until_refreshed(lambda: not worker._pending_reports)  # the queue's report timer has fired

    def wait_until_refreshed(self, condition=lambda: True):
        """Wait until `condition()` holds and no job, save, debounce timer, refresh or layout is pending."""

        def is_refreshed():
            for _ in range(2):  # the events of the first pass may schedule more work
                if not condition() or self.has_pending_work():
                    return False
                if self.window.isVisible():  # closing the window has already finished every pending save
                    self.state.runs.store._writer.submit(lambda: None).result()  # runs after those saves
                QApplication.processEvents()
                for _ in range(MAX_LAYOUT_DEPTH):  # a layout request propagates one ancestor per pass
                    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            return condition() and not self.has_pending_work()

        self.wait_until(is_refreshed)

    def has_pending_work(self):
        if not self.state.jobs.is_idle:
            return True
        # `findChildren` takes milliseconds, so search again only once the timer of the last search has fired.
        if not (self._pending_timer and isValid(self._pending_timer) and self._pending_timer.isActive()):
            self._pending_timer = next(filter(is_pending_timer, self.window.findChildren(QTimer)), None)
        return self._pending_timer is not None or any(
            panel._is_stale and panel.isVisible() for panel in self.window.findChildren(LazyPanel)
        )

    def click_widget(self, object_name):
        QApplication.processEvents()  # a panel that has just been built shows its widgets now
        widget = self.find_widget(object_name)
        assert widget.isVisible() and widget.isEnabled(), object_name
        QTest.mouseClick(
            widget, LEFT_BUTTON, pos=QPoint(8, widget.height() // 2) if isinstance(widget, QCheckBox) else QPoint()
        )

    def trigger_action(self, object_name):
        self.window.findChild(QAction, object_name).trigger()

    def press_shortcut(self, keys):
        """Trigger the action that has the shortcut `keys`. An offscreen window is not always the active one."""
        [action] = [action for action in self.window.findChildren(QAction) if QKeySequence(keys) in action.shortcuts()]
        action.trigger()

    def set_fields(self, **values):
        """Type each value into the field with that object name, or select the first item that starts with it."""
        for name, value in values.items():
            field = self.find_widget(name)
            if isinstance(field, QComboBox):
                field.showPopup()
                field.view().setCurrentIndex(
                    field.model().index(field.findText(value, Qt.MatchFlag.MatchStartsWith), 0)
                )
                QTest.keyClick(field.view(), Qt.Key.Key_Return)
            else:
                field.selectAll()
                QTest.keyClicks(field, str(value))

    def set_small_run_fields(self, **values):
        self.set_fields(
            preset="classic", **{"train_size": 1000, "validation_size": 200, "test_size": 500, "epochs": 3} | values
        )

    def train_small_run(self, **values):
        self.set_small_run_fields(**values)
        self.click_widget("train")
        self.wait_until_idle()
        return self.runs[-1]

    def compare_costs(self):
        self.trigger_action("compare_costs")
        self.click_widget("accept")

    def open_tab(self, title):
        """Click the tab of a `Page`, given as the member or as its title."""
        page = Page(title)
        if page is Page.RUNS and self.window.views.current is not page:  # its tab is hidden until then
            self.wait_until(lambda: self.find_widget("all_columns").isVisible())
            self.click_widget("all_columns")
        bar = self.window.navigator.get_container(page).tabs
        index = [bar.tabText(index) for index in range(bar.count())].index(title)
        QTest.mouseClick(bar, LEFT_BUTTON, pos=bar.tabRect(index).center())

    def go_to_lesson_page(self, title):
        """Click Next or Back until the open lesson shows the page `title`."""
        lessons = self.state.lessons
        offset = [page.title for page in lessons.current.pages].index(title) - lessons.page_index
        for _ in range(abs(offset)):
            self.click_widget("next_lesson" if offset > 0 else "previous_page")
        self.wait_until_idle()
        assert self.find_widget("page_title").text() == title

    def click_cell(self, view, row, column=0, x=None):
        view.scrollTo(index := view.model().index(row, column))
        rect = view.visualRect(index)
        QTest.mouseClick(
            view.viewport(), LEFT_BUTTON, pos=rect.center() if x is None else QPoint(rect.x() + x, rect.center().y())
        )

    def draw_strokes(self, strokes, scale=1, offset=(0, 0)):
        """Draw `strokes`, whose points are in the canvas's unit coordinates."""
        canvas = self.find_widget("canvas")
        for stroke in strokes:
            positions = (np.array(stroke) * scale + offset) * canvas.square.width()
            points = [
                canvas.square.topLeft() + QPoint(*position) for position in positions.round().astype(int).tolist()
            ]
            QTest.mousePress(canvas, LEFT_BUTTON, pos=points[0])
            for point in points[1:]:
                QTest.mouseMove(canvas, point)
            QTest.mouseRelease(canvas, LEFT_BUTTON, pos=points[-1])

    def drag_in_plane(self, positions, button=LEFT_BUTTON):
        """Drag through `positions`, with coordinates from −3 to 3. A single position is a click."""
        plane = self.find_widget("boundary")
        drag_mouse(plane, [plane.to_pixel((x + 3) / 6, (3 - y) / 6).toPoint() for x, y in positions], button)

    def drag_on_curve(self, positions, button=LEFT_BUTTON):
        """Drag through `positions`, in the data's units. A single position is a click."""
        plot = self.find_widget("curve")
        drag_mouse(plot, [plot.axes.to_pixel(x, y).toPoint() for x, y in positions], button)

    def click_unit(self, layer_index, unit_index):
        diagram, unit = self.find_widget("network_view"), Unit(layer_index, unit_index)
        if diagram.find_unit_rect(unit) is None:
            QTest.mouseClick(diagram.fold_buttons[layer_index], LEFT_BUTTON)
        QTest.mouseClick(diagram, LEFT_BUTTON, pos=diagram.find_unit_rect(unit).center().toPoint())

    def choose_file(self, action, path):
        """Trigger `action`, if given, and accept the open file dialog with `path`."""
        if action:
            self.trigger_action(action)
        [dialog] = [dialog for dialog in self.window.findChildren(QFileDialog) if dialog.isVisible()]
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.wait_until(lambda: self.state.jobs.is_idle)

    def drop_files(self, *paths):
        (mime_data := QMimeData()).setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        self.window.dropEvent(
            QDropEvent(QPointF(), Qt.DropAction.CopyAction, mime_data, LEFT_BUTTON, Qt.KeyboardModifier.NoModifier)
        )


def is_pending_timer(timer):
    """The timer of a LazyPanel only throttles it, and the timer of a Toast only hides it."""
    return timer.isActive() and timer.isSingleShot() and not isinstance(timer.parent(), LazyPanel | Toast)


def drag_mouse(widget, pixels, button):
    QTest.mousePress(widget, button, pos=pixels[0])
    for pixel in pixels[1:]:
        QTest.mouseMove(widget, pixel)
    QTest.mouseRelease(widget, button, pos=pixels[-1])


def count_pixels(image, color):
    """Return the number of pixels of `image`, a QImage or a widget, that are close to `color`."""
    if not isinstance(image, QImage):
        image = image.grab().toImage()
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    values = np.array(image.constBits()).reshape(-1, 4).astype(int)
    return int(np.count_nonzero(np.abs(values - QColor(color).getRgb()).max(axis=1) < 24))
