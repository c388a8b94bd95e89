"""Applies the open lesson page to the other models: its dataset, its settings, its runs and its training."""

from collections.abc import Collection
from copy import replace

from PySide6.QtCore import QObject, Qt

from nnstudio.data.dataset import Dataset
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.data import DataModel, is_same_point_kind
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.lessons.pages import LessonPage
from nnstudio.lessons.schema import Lesson
from nnstudio.tasks.registry import find_task_type
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.run import Run
from nnstudio.training.run_names import MAX_LISTED_DIFFERENCES, describe_setting
from nnstudio.training.settings import resolve_setting_name

MAX_PLOTTED_OWN_RUNS = 3


class LessonController(QObject):
    def __init__(
        self,
        parent: QObject,
        lessons: LessonsModel,
        data: DataModel,
        settings: SettingsModel,
        costs: CostsModel,
        runs: RunsModel,
        training: TrainingModel,
        active_network: ActiveNetworkModel,
    ) -> None:
        super().__init__(parent)
        self._lessons, self._data, self._settings, self._costs = lessons, data, settings, costs
        self._runs, self._training, self._active_network = runs, training, active_network
        lessons.page_changed.connect(self._set_up_page)
        runs.list_changed.connect(self._show_stored_runs, Qt.ConnectionType.QueuedConnection)
        training.adapt_plan = self._adapt_plan
        training.started.connect(self._show_started_runs)

    @property
    def is_training(self) -> bool:
        return self._training.queue.is_busy

    def list_missing_labels(self) -> list[str]:
        """Return the labels that the page shows or measures against, if the user skipped the page that trains them."""
        lesson, page = self._lessons.current, self._lessons.page
        if lesson is None or page is None or page.ask:
            return []
        missing_labels = set(lesson.list_earlier_labels(page)) - self._lessons.started_labels
        needed_labels = set(lesson.list_page_labels(page))
        for labels in (lesson.choice_labels, *(claim.labels for claim in lesson.claims)):
            if labels and lesson.find_result_page(labels) == page:
                needed_labels.update(labels)
        return [label for label in lesson.labels if label in missing_labels & needed_labels]

    def train_page(self) -> None:
        """Train the page's variants and any skipped ones or, on a page with controls, the current settings."""
        lesson, page = self._lessons.current, self._lessons.page
        if lesson is None or page is None:
            return
        labels = [*self.list_missing_labels(), *page.trained_labels]
        if page.trained_labels:
            self._lessons.mark_page_done(page)
        if not lesson.has_pages and not lesson.neuron_variants:
            self._training.start_lesson(lesson)
        elif labels and not (page.trained_labels and page.controls and self._settings.edited_names):
            self._train_variants(lesson, labels)
        else:
            self._training.train()

    def reset_lesson(self) -> None:
        if any(run.is_active for run in (*self._lessons.runs, *self._lessons.own_runs)):
            self._training.queue.close()  # waits for the last reports, which would otherwise select their run
        self._lessons.reset_progress()

    def _set_up_page(self) -> None:
        """A lesson without pages changes nothing until its Start button is pressed."""
        lesson, page = self._lessons.current, self._lessons.page
        if lesson is None or page is None or self._lessons.is_on_goals_page:  # `AssignmentController` sets that up
            return
        if self._lessons.keeps_page_setup:
            return
        if not lesson.has_pages:
            self._active_network.reset_choice()
            return

        def set_up_with_dataset(dataset: Dataset) -> None:
            if self._lessons.page is not page:  # another page was opened while the file loaded
                return
            self._data.cancel_loading()
            with self._lessons.ignore_actions():
                self._data.set_dataset(dataset)
                settings = lesson.resolve_page_settings(page, find_task_type(dataset))
                self._settings.adopt_settings(settings, lesson.preset, is_from_lesson=True)
                self._show_page_runs(lesson, page)

        self._training.fetch_lesson_dataset(lesson, set_up_with_dataset)

    def _show_page_runs(self, lesson: Lesson, page: LessonPage) -> None:
        self._check_page_runs()
        label = lesson.get_subject(page).label
        self._runs.select_run(next((run.id for run in self._lessons.list_page_runs() if run.variant == label), ""))
        self._active_network.reset_choice()
        if self._runs.selected is None and lesson.variants:  # a lesson without runs uses the pretrained network
            self._active_network.show_untrained_run()

    def _show_stored_runs(self) -> None:
        """A lesson that is named at launch opens before the run store has been read."""
        lesson, page = self._lessons.current, self._lessons.page
        if lesson and page and lesson.has_pages and not self._runs.shown and self._lessons.list_page_runs():
            with self._lessons.ignore_actions():
                self._show_page_runs(lesson, page)

    def _check_page_runs(self) -> None:
        runs = self._lessons.list_page_runs()
        own_ids = [run.id for run in runs if not run.group][-MAX_PLOTTED_OWN_RUNS:]
        self._runs.set_checked([run.id for run in runs if run.group] + own_ids)

    def _train_variants(self, lesson: Lesson, labels: Collection[str]) -> None:
        def train_on_dataset(dataset: Dataset) -> None:
            if (plan := lesson.plan_training(dataset, labels)).runs:
                self._data.set_dataset(dataset)
                self._training.submit_plan(plan)

        if neuron_labels := {variant.label for variant in lesson.neuron_variants}.intersection(labels):
            for page in lesson.pages[: self._lessons.page_index]:
                if neuron_labels.intersection(page.trained_labels):
                    self._lessons.mark_page_done(page)
            self._lessons.replay_requested.emit()
        if len(neuron_labels) < len(set(labels)):
            self._training.fetch_lesson_dataset(lesson, train_on_dataset)

    def _adapt_plan(self, plan: TrainingPlan) -> TrainingPlan:
        """Return what Train starts in a lesson: the page's variants, or a run named for the user's changes."""
        lesson, [run] = self._lessons.current, plan.runs
        if lesson is None or not (run.source == lesson.source or is_same_point_kind(run.source, lesson.source)):
            return plan
        page = lesson.pages[self._lessons.page_index]
        if lesson.is_assignment and page == lesson.pages[-1]:
            return plan
        changed_names = list(run.settings.find_differences(lesson.resolve_page_settings(page, type(run.task))))
        if "cost" in changed_names and "output" in changed_names:
            changed_names.remove("output")
        if lesson.has_pages and self._lessons.is_active:
            is_unchanged = not changed_names and run.source == lesson.source
            if is_unchanged and (page_plan := lesson.plan_training(plan.dataset, page.trained_labels)).runs:
                return page_plan
        elif not self._lessons.plotted_lesson or len(changed_names) > MAX_LISTED_DIFFERENCES:
            return plan
        self._lessons.record_own_run(run.id, page)
        name = self._name_own_run(run, page, changed_names)
        return replace(plan, runs=[replace(run, family=lesson.title, name=name)])

    def _name_own_run(self, run: Run, page: LessonPage, changed_names: list[str]) -> str:
        """Return a text such as "yours: rate 3". With no change, it names the values of the page's controls."""
        words = [
            self._costs.get_name(run.settings.cost) if name == "cost" else describe_setting(run.settings, name)
            for name in changed_names or map(resolve_setting_name, page.controls)
        ]
        return f"yours: {', '.join(words)}" if words else "yours"

    def _show_started_runs(self, plan: TrainingPlan) -> None:
        """Keep the page's earlier runs on the plots, as baselines for the new ones."""
        lesson, run = self._lessons.current, plan.runs[0]
        if run.is_continuation:  # it inherits the lesson's family, but is not one of the page's runs
            return
        if lesson and run.family == lesson.title and (lesson.has_pages or not run.group):
            self._check_page_runs()
