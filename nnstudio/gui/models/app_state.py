"""Creates the models and connects them."""

from PySide6.QtCore import QObject, QSettings, QTimer

from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.assignment import AssignmentModel
from nnstudio.gui.models.assignment_controller import AssignmentController
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.lesson_actions import connect_action_reports
from nnstudio.gui.models.lesson_controller import LessonController
from nnstudio.gui.models.lesson_curve import LessonCurveModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.photo import PhotoModel
from nnstudio.gui.models.points import CURVE, PLANE, PointsModel
from nnstudio.gui.models.run_colors import RunColors
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.sketch_model import SketchModel
from nnstudio.gui.models.store_watcher import StoreWatcher
from nnstudio.gui.models.symbols import SymbolsModel
from nnstudio.gui.models.text import TextModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.storage.run_store import RunStore


class AppState(QObject):
    """Only `gui.app` has access to this. Panels are given single models."""

    def __init__(self, parent: QObject, qsettings: QSettings) -> None:
        super().__init__(parent)
        self.notifier = notifier = Notifier(self)
        self.jobs = jobs = BackgroundJobs(self, notifier.show_error)
        self.symbols = SymbolsModel(self, qsettings, jobs, notifier)
        self.data = DataModel(self, self.symbols, jobs, notifier)
        self.settings = SettingsModel(self)
        self.costs = CostsModel(self, self.settings, notifier)
        self.runs = RunsModel(self, RunStore(notifier.show_error), RunColors(qsettings), notifier)
        self.store_watcher = StoreWatcher(self, self.runs, jobs, notifier)
        self.input_model = InputModel(self)
        self.sketch_model = SketchModel(self, jobs)
        self.photo_model = PhotoModel(self, jobs)
        self.training = TrainingModel(self, self.data, self.settings, self.runs, self.input_model, jobs, notifier)
        self.points = PointsModel(self, self.data, self.runs, notifier, PLANE)
        self.curve_points = PointsModel(self, self.data, self.runs, notifier, CURVE)
        self.active_network = ActiveNetworkModel(self, self.runs, self.settings, self.data)
        self.lessons = LessonsModel(self, self.runs, jobs, notifier)
        self.text = TextModel(self, self.active_network, self.data, self.lessons)
        self.lesson_curve = LessonCurveModel(
            self, self.lessons, self.data, self.runs, self.curve_points, jobs, notifier
        )
        self.lesson_controller = LessonController(
            self, self.lessons, self.data, self.settings, self.costs, self.runs, self.training, self.active_network
        )
        self.assignment = AssignmentModel(self, self.lessons, self.runs, jobs, qsettings)
        self.assignment_controller = AssignmentController(
            self, self.lessons, self.data, self.settings, self.runs, self.training, self.active_network, notifier
        )
        connect_action_reports(
            notifier, self.data, self.settings, self.runs, self.training, self.sketch_model, self.active_network
        )

        self.data.changed.connect(lambda: self.settings.adapt_to_dataset(self.data.require_dataset()))
        self.data.changed.connect(lambda: self.runs.set_data_source(self.data.require_dataset().source))
        self.training.lesson_started.connect(self.active_network.deselect_unrelated_run)
        self.symbols.opened.connect(self.active_network.deselect_unrelated_run)
        self.symbols.changed.connect(lambda: self.sketch_model.set_collecting(self.symbols.is_collecting))
        QTimer.singleShot(30, self, self._load_in_background)  # after the first paint

    def close(self) -> None:
        self.training.queue.close()
        self.points.save_points()
        self.curve_points.save_points()
        self.lessons.save_progress()
        self.jobs.close()
        self.runs.store.close()

    def _load_in_background(self) -> None:
        self.data.load_mnist()
        self.store_watcher.start()
        self.costs.load_formulas()
        for points in (self.points, self.curve_points):
            with self.notifier.report_errors():
                points.load_points()
        with self.notifier.report_errors():
            if self.symbols.path.exists():
                self.symbols.reload_set()
