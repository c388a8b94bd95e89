"""Starts training plans, and sends hyperparameter overrides to the running run."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from nnstudio.data.dataset import Dataset, load_mnist
from nnstudio.errors import InputError
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.data import DataModel, reset_legacy_options
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training_queue import TrainingQueue
from nnstudio.gui.models.transfer import TransferModel
from nnstudio.lessons.schema import Lesson
from nnstudio.storage.drawings import load_drawings
from nnstudio.tasks.registry import find_task_type
from nnstudio.training.overrides import MAX_OVERRIDES, OVERRIDABLE_SETTINGS
from nnstudio.training.planning import TrainingPlan, plan_continuation, plan_cost_comparison, plan_training
from nnstudio.training.run import Run
from nnstudio.training.settings import SETTING_SPECS

DEBOUNCE_MILLISECONDS = 600  # while 1e-3 is being typed the field reads 1, which must not reach the run


class TrainingModel(QObject):
    started = Signal(object)  # the TrainingPlan
    lesson_started = Signal(object)
    overrides_sent = Signal()

    def __init__(
        self,
        parent: QObject,
        data: DataModel,
        settings: SettingsModel,
        runs: RunsModel,
        input_model: InputModel,
        jobs: BackgroundJobs,
        notifier: Notifier,
    ) -> None:
        super().__init__(parent)
        self._data, self._settings, self._runs, self._notifier = data, settings, runs, notifier
        self._input_model = input_model
        self.queue = TrainingQueue(self)
        self.transfer = TransferModel(self, data, settings, runs, jobs, notifier)
        self.adapt_plan: Callable[[TrainingPlan], TrainingPlan] = lambda plan: plan  # `LessonController` replaces it
        self._pending_names: set[str] = set()  # overridable settings that were edited but not yet sent
        self._sent_overrides: dict[str, float] = {}
        self._auto_selected_id = ""  # the run of a comparison that was selected automatically, not by the user
        self._debounce_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MILLISECONDS)
        self._debounce_timer.timeout.connect(self.send_overrides)
        settings.edited.connect(self._schedule_override)
        self.queue.reported.connect(self._receive_reports)

    # Starting

    def train(self, paused: bool = False) -> None:
        if self.queue.is_busy:
            self.set_paused(False)
            return
        if self.transfer.defer_until_resized(partial(self.train, paused)):
            return
        with self._notifier.report_errors():
            dataset, settings = self._data.get_training_data(), self._settings
            plan = plan_training(dataset, settings.preset, settings.changes, load_drawings=load_drawings)
            self.submit_plan(self.adapt_plan(plan), paused)

    def step(self) -> None:
        """Take one step. If nothing is training, start a new run first."""
        if not self.queue.is_busy:
            self.train(paused=True)
        self.send_overrides()
        self.queue.step()

    def set_paused(self, paused: bool) -> None:
        self.send_overrides()
        self.queue.set_paused(paused)

    def start_sweep(self, vary: Mapping[str, Sequence[str]], seeds: int) -> None:
        if self.transfer.defer_until_resized(partial(self.start_sweep, vary, seeds)):
            return
        dataset, settings = self._data.get_training_data(), self._settings
        self.submit_plan(plan_training(dataset, settings.preset, settings.changes, vary, seeds, load_drawings))

    def compare_costs(self, costs: Sequence[str]) -> None:
        if len(costs) < 2:
            raise InputError("Check at least two cost functions.", code="too-few-costs")
        self.submit_plan(plan_cost_comparison(self._data.get_training_data(), self._settings.edited_changes, costs))

    def start_lesson(self, lesson: Lesson) -> None:
        """Train the lesson's runs, make its dataset current, and adopt the settings of its last variant."""

        def start_on_dataset(dataset: Dataset) -> None:
            plan = lesson.plan_training(dataset)
            self._data.set_dataset(dataset)
            settings = lesson.resolve_settings(lesson.last_variant, find_task_type(dataset))
            self._settings.adopt_settings(settings, lesson.preset, is_from_lesson=True)
            self.lesson_started.emit(lesson)
            if plan.runs:
                self.submit_plan(plan)

        self.fetch_lesson_dataset(lesson, start_on_dataset)

    def fetch_lesson_dataset(self, lesson: Lesson, on_loaded: Callable[[Dataset], None]) -> None:
        if lesson.data is None:
            on_loaded(load_mnist())
        else:
            self._data.fetch_dataset(lesson.source, on_loaded)

    def continue_run(self, run: Run, changes: Mapping[str, str]) -> None:
        loaded_run = self._runs.load_weights(run)
        loaded_run.build_model()  # reject a run without weights, and invalid changes, before loading the dataset
        loaded_run.settings.with_changes(changes)

        def submit_continuation(dataset: Dataset) -> None:
            self.submit_plan(plan_continuation(dataset, loaded_run, changes, load_drawings))

        self._data.fetch_dataset(run.source, submit_continuation)

    def adopt_run_settings(self, run: Run) -> None:
        """Adopt the settings of `run`, and load its dataset, to which its split sizes refer."""

        def adopt_with_dataset(dataset: Dataset) -> None:
            self._data.set_dataset(dataset)
            self._settings.adopt_settings(run.settings, run.family)
            self._notifier.show_message(f"The controls now hold the settings of “{self._runs.get_name(run)}”.")

        self._data.fetch_dataset(reset_legacy_options(run.source), adopt_with_dataset)

    def submit_plan(self, plan: TrainingPlan, paused: bool = False) -> None:
        if self.transfer.defer_until_weights(plan.runs, partial(self.submit_plan, plan, paused)):
            return
        if not self.queue.is_busy:
            self._pending_names, self._sent_overrides = set(), {}
        self._runs.add_planned(plan.runs)
        self.queue.add_plan(plan, self._input_model.is_animated(plan.runs[0]), paused)
        self.started.emit(plan)

    def _receive_reports(self, reports: list[Run]) -> None:
        self._runs.apply_reports(reports)
        self._select_running_run()
        for run in reports:
            if run.status == "failed" or (run.status == "diverged" and not run.group):
                self._notifier.show_error(run.message)
            if not run.is_active:
                self._pending_names, self._sent_overrides = set(), {}

    def _select_running_run(self) -> None:
        """Select the running run of a comparison instead of a queued one, which has no network to show."""
        selected, displayed = self._runs.selected, self.displayed_run
        if displayed and selected and (selected.status == "queued" or selected.id == self._auto_selected_id):
            self._auto_selected_id = displayed.id
            self._runs.select_run(displayed.id)

    # Overrides

    @property
    def overridable_run(self) -> Run | None:
        """The running run, unless it is part of a comparison, which an override would invalidate."""
        runs = self.queue.current_runs
        return runs[0] if len(runs) == 1 and not runs[0].group else None

    @property
    def displayed_run(self) -> Run | None:
        """The run whose settings the controls show while a comparison or a lesson trains."""
        runs = [run for run in self.queue.current_runs if run.group]
        running = [run for run in runs if run.status == "running"]
        selected = [run for run in running if self._runs.selected and run.id == self._runs.selected.id]
        return next(iter(selected or running or [run for run in runs if run.is_active] or runs), None)

    def get_display_value(self, name: str) -> str:
        """Return the text for the control of the setting `name`."""
        if run := self.displayed_run:
            return run.settings.format_value(name)
        run, is_edited = self.overridable_run, name in self._pending_names or name in self._sent_overrides
        if run and run.is_continuation and name in OVERRIDABLE_SETTINGS and not is_edited:
            return run.settings.format_value(name)
        return self._settings.get_display_value(name)

    def list_deferred_settings(self) -> list[str]:
        """Return the names of the settings that differ from the running run and apply only to the next run."""
        run = self.overridable_run
        if run is None:
            return []
        effective = run.settings.model_copy(update=self._sent_overrides)
        differing = self._settings.values.find_differences(effective)
        applied_names = {"steering", *self._pending_names}
        if run.is_continuation:
            applied_names |= set(OVERRIDABLE_SETTINGS) - set(self._sent_overrides)
        return [name for name in SETTING_SPECS if name in differing and name not in applied_names]

    def send_overrides(self) -> None:
        """Send the pending edits to the running run as overrides."""
        self._debounce_timer.stop()
        run, names, self._pending_names = self.overridable_run, self._pending_names, set()
        if run is None or not names:
            return
        for name in names:
            with suppress(InputError):  # the controls display the error
                value = getattr(run.settings.with_changes({name: self._settings.get_display_value(name)}), name)
                current_value = getattr(run.settings.resolve_at_step(run.step_count), name)
                is_new = value != current_value or name in self._sent_overrides
                if is_new and len(run.settings.overrides) + len(OVERRIDABLE_SETTINGS) < MAX_OVERRIDES:
                    self._sent_overrides[name] = value
                    self.queue.request_override(name, value)
        self.overrides_sent.emit()

    def _schedule_override(self, name: str) -> None:
        if name in OVERRIDABLE_SETTINGS and self.overridable_run:
            self._pending_names.add(name)
            self._debounce_timer.start()
