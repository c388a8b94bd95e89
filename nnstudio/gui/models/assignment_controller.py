"""Applies an assignment's goals page to the other models: its dataset, its starting settings and the student's runs."""

from PySide6.QtCore import QObject, Qt

from nnstudio.data.dataset import Dataset
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.data import DataModel, is_same_source
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import MAX_AUTO_CHECKED_RUNS, RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.training.planning import TrainingPlan


class AssignmentController(QObject):
    def __init__(
        self,
        parent: QObject,
        lessons: LessonsModel,
        data: DataModel,
        settings: SettingsModel,
        runs: RunsModel,
        training: TrainingModel,
        active_network: ActiveNetworkModel,
        notifier: Notifier,
    ) -> None:
        super().__init__(parent)
        self._lessons, self._data, self._settings, self._runs = lessons, data, settings, runs
        self._training, self._active_network, self._notifier = training, active_network, notifier
        self._applied_key: object = None  # identifies the assignment whose starting settings the controls were given
        self.data_changed = data.changed
        lessons.page_changed.connect(self._set_up_page)
        runs.list_changed.connect(self._show_stored_runs, Qt.ConnectionType.QueuedConnection)
        training.started.connect(self._record_runs)

    @property
    def has_other_data(self) -> bool:
        """Whether the current data is not the assignment's, for example because a point was moved."""
        lesson, dataset = self._lessons.current, self._data.current
        return lesson is not None and dataset is not None and not is_same_source(dataset.source, lesson.source)

    def restore_start(self) -> None:
        """Load the assignment's data, and give the controls its starting settings."""
        if (lesson := self._lessons.current) is None:
            return

        def start_on_dataset(dataset: Dataset) -> None:
            if self._lessons.current is not lesson or not self._lessons.is_on_goals_page:  # it was left meanwhile
                return
            self._data.cancel_loading()
            self._data.set_dataset(dataset)
            self._applied_key = lesson.title, lesson.goal_digest
            with self._notifier.report_errors():
                lesson.check_goals(dataset)
                settings = lesson.resolve_assignment_settings(dataset)
                self._settings.adopt_settings(settings, lesson.preset, is_from_lesson=True)
            self._show_own_runs()

        self._training.fetch_lesson_dataset(lesson, start_on_dataset)

    def _set_up_page(self) -> None:
        """A visit to the Settings tab keeps the student's settings. Another page or lesson does not."""
        lesson = self._lessons.current
        if lesson is None or not self._lessons.is_active:
            return
        if not self._lessons.is_on_goals_page:
            self._applied_key = None
        elif self._lessons.keeps_page_setup and self._applied_key:
            self._applied_key = lesson.title, lesson.goal_digest
        elif self._applied_key != (lesson.title, lesson.goal_digest) or self.has_other_data:
            self.restore_start()

    def _show_own_runs(self) -> None:
        runs = self._lessons.own_runs[-MAX_AUTO_CHECKED_RUNS:]
        self._runs.set_checked(run.id for run in runs)
        self._runs.select_run(runs[-1].id if runs else "")
        self._active_network.reset_choice()
        if not runs:
            self._active_network.show_untrained_run()

    def _show_stored_runs(self) -> None:
        """An assignment that is named at launch opens before the run store has been read."""
        if self._lessons.is_on_goals_page and not self._runs.shown and self._lessons.own_runs:
            self._show_own_runs()

    def _record_runs(self, plan: TrainingPlan) -> None:
        """From the Settings tab, only runs on the assignment's data are meant for it."""
        lessons, lesson = self._lessons, self._lessons.current
        if lesson is None or not lesson.is_assignment or lessons.page_index + 1 < len(lesson.pages):
            return
        if lessons.is_active or plan.dataset.source.path == lesson.source.path:
            lessons.record_own_runs([run.id for run in plan.runs], lesson.pages[-1])
