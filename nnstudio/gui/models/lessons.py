"""The available lessons, the open lesson and its page, the user's progress, and the results of the claims."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.lesson_edits import extract_page_setup, migrate_progress
from nnstudio.gui.models.lesson_progress import ProgressRecorder
from nnstudio.gui.models.lesson_watcher import LessonWatcher
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.lessons.claims import ClaimResult, check_claims
from nnstudio.lessons.pages import LessonPage
from nnstudio.lessons.schema import Lesson, list_bundled_lessons, load_lesson
from nnstudio.progress import ProgressCallback
from nnstudio.storage.lesson_progress import LessonProgress, ProgressUpdate
from nnstudio.storage.loading import load_dataset
from nnstudio.training.run import Run


class LessonsModel(QObject):
    selected = Signal()
    added = Signal()
    page_changed = Signal()  # `page` or `views` has changed, or the page must be set up again
    progress_changed = Signal()
    claims_checked = Signal()
    replay_requested = Signal()

    def __init__(self, parent: QObject, runs: RunsModel, jobs: BackgroundJobs, notifier: Notifier) -> None:
        super().__init__(parent)
        self._runs, self._jobs, self._recorder = runs, jobs, ProgressRecorder(self, notifier)
        self._notifier = notifier
        self.current: Lesson | None = None
        self.page_index = 0
        self.is_active = False  # whether the Lessons tab is the current one
        self.findings: list[ClaimResult] = []  # one for each claim, or none until they have been checked
        self.outcomes: list[ClaimResult] = []  # likewise, for each choice of the prediction question
        self._checked_key: object = None  # the lesson and runs that were last checked
        self._run_ids: list[str] = []  # a cache for `runs`, which would resolve every variant's settings
        self._run_ids_key: object = None
        self._is_ignoring_actions = False
        self.keeps_page_setup = False  # True while announcing a reload that leaves the page's data and settings alone
        self._indices_by_path: dict[Path, int] = {}  # of the opened files, in `available`
        self.watcher = LessonWatcher(self, notifier)
        self.watcher.loaded.connect(self._replace_lesson)
        notifier.action_reported.connect(self._record_action)

    # Navigation

    @cached_property
    def available(self) -> list[Lesson]:
        return [load_lesson(name) for name in list_bundled_lessons()]

    @property
    def page(self) -> LessonPage | None:
        """The page that is showing, or None while the Lessons tab is not the current one."""
        return self.current.pages[self.page_index] if self.current and self.is_active else None

    @property
    def is_on_goals_page(self) -> bool:
        """Whether the last page of an assignment is showing."""
        lesson = self.current
        return bool(lesson and self.is_active and lesson.is_assignment and self.page_index + 1 == len(lesson.pages))

    @property
    def views(self) -> tuple[str, ...]:
        """The only views to show, with the subject first. Empty means the window's default layout."""
        return self.page.views if self.page else ()

    def set_active(self, is_active: bool) -> None:
        """The first activation opens the lesson that was open last, or else the first one."""
        if is_active == self.is_active:
            return
        self.is_active = is_active
        if self.current:
            self.page_changed.emit()
        else:
            self.select_lesson(self._load_last_lesson())

    def _load_last_lesson(self) -> Lesson:
        """Return the lesson that was open last, read again if it is an assignment file, or else the first one."""
        course = self._recorder.course
        if (path := course.get_lesson(course.current_title).path) and path.exists():
            with self._notifier.report_errors():
                self._register_file(lesson := load_lesson(str(path)), path)
                return lesson
        return next((lesson for lesson in self.available if lesson.title == course.current_title), self.available[0])

    def add_lesson(self, lesson: Lesson, path: Path | None = None) -> None:
        """Open `lesson`. If it was read from `path`, reload it whenever that file changes."""
        if path:
            self._register_file(lesson, path.absolute())
        else:
            self.available.append(lesson)
        self.select_lesson(lesson)
        self._record_path(path)
        self.added.emit()

    def _register_file(self, lesson: Lesson, path: Path) -> None:
        """A file that is opened again replaces its earlier entry in `available`."""
        index = self._indices_by_path.setdefault(path, len(self.available))
        self.available[index : index + 1] = [lesson]
        self.watcher.watch_file(path)

    def _record_path(self, path: Path | None) -> None:
        if path and self.current and self.current.is_assignment:
            self._update_progress(lambda _: {"path": path.absolute()})

    def _replace_lesson(self, path: Path, lesson: Lesson) -> None:
        """Replace the lesson from `path` with its new version, at the same page and with the same progress."""
        index = self._indices_by_path[path]
        if (previous := self.available[index]) == lesson:
            return
        self.available[index] = lesson
        self._migrate_progress(previous, lesson, path)
        if previous is not self.current:
            self._update_progress(lambda _: {})  # the migration recorded `lesson` as the current one
            return
        titles, last_title = [page.title for page in lesson.pages], self._get_progress(lesson).page_title
        page_index = titles.index(last_title) if last_title in titles else min(self.page_index, len(titles) - 1)
        self.keeps_page_setup = extract_page_setup(previous, self.page_index) == extract_page_setup(lesson, page_index)
        self.select_lesson(lesson, page_index)
        self.keeps_page_setup = False
        self._record_path(path)
        self._notifier.show_message(f"Reloaded {path.name}")

    def _migrate_progress(self, previous: Lesson, lesson: Lesson, path: Path) -> None:
        """Progress is stored by title, so a new title must not overwrite the progress of another lesson."""
        stored = self._get_progress(lesson)
        if lesson.title == previous.title or stored == LessonProgress() or stored.path == path:
            fields = dict(migrate_progress(self._get_progress(previous), previous, lesson))
            self._recorder.apply_update(lesson.title, lambda _: fields)

    def select_lesson(self, lesson: Lesson, page_index: int | None = None) -> None:
        """Make `lesson` current, at `page_index` or by default at the page that was open last."""
        self.current = lesson
        titles, last_title = [page.title for page in lesson.pages], self.progress.page_title
        if page_index is None:
            page_index = titles.index(last_title) if last_title in titles else 0
        self.page_index = page_index
        self._discard_findings()
        if not lesson.has_pages and (runs := self.runs):
            self._runs.set_checked(run.id for run in runs)
            self._runs.select_run(runs[-1].id)
        self.selected.emit()
        self.open_page(page_index)

    def open_page(self, index: int) -> None:
        if self.current:
            self.page_index, title = index, self.current.pages[index].title
            self._update_progress(lambda _: {"page_title": title})
            self.page_changed.emit()

    # Runs

    @property
    def runs(self) -> list[Run]:
        """The latest runs of each variant of the current lesson, since it was last reset."""
        if self.current is None:
            return []
        reset_time, runs_by_id = self.progress.reset_time, self._runs.by_id
        if (key := (self.current, reset_time, list(runs_by_id))) != self._run_ids_key:
            runs = (run for run in runs_by_id.values() if reset_time is None or run.created > reset_time)
            self._run_ids_key, self._run_ids = key, [run.id for run in self.current.select_latest_runs(runs)]
        return [runs_by_id[run_id] for run_id in self._run_ids]

    @property
    def own_runs(self) -> list[Run]:
        """The runs that the user has trained in the current lesson with settings of their own."""
        run_ids = self.progress.own_runs
        return [run for run in self._runs.by_id.values() if run.id in run_ids]

    @property
    def plotted_lesson(self) -> Lesson | None:
        """The current lesson if all the shown runs belong to it, and otherwise None."""
        shown = self._runs.shown
        is_shown = self.current and shown and all(run.family == self.current.title for run in shown)
        return self.current if is_shown else None

    @property
    def started_labels(self) -> set[str]:
        """The labels of the variants that have runs, and of the single neurons whose page's button was pressed."""
        if (lesson := self.current) is None:
            return set()
        done_titles = self.progress.done_titles
        pressed_labels = {label for page in lesson.pages if page.title in done_titles for label in page.trained_labels}
        needs_press = lesson.has_pages or lesson.prediction is not None
        neuron_labels = {variant.label for variant in lesson.neuron_variants}
        return {run.variant for run in self.runs} | (neuron_labels & pressed_labels if needs_press else neuron_labels)

    @property
    def shown_labels(self) -> list[str]:
        """The labels of the started variants that the open page shows."""
        if (lesson := self.current) is None:
            return []
        started_labels = self.started_labels
        return [label for label in lesson.list_page_labels(lesson.pages[self.page_index]) if label in started_labels]

    def list_page_runs(self) -> list[Run]:
        """Return the runs of `shown_labels`, then the user's own: all, or with `show` only those from this page."""
        if self.current is None:
            return []
        page, labels, page_titles = self.current.pages[self.page_index], self.shown_labels, self.progress.own_runs
        own_runs = [run for run in self.own_runs if page.shown_labels is None or page_titles[run.id] == page.title]
        return [run for run in self.runs if run.variant in labels] + own_runs

    def have_ended(self, labels: Collection[str]) -> bool:
        return self.started_labels >= set(labels) and not any(r.is_active for r in self.runs if r.variant in labels)

    def load_weights(self, run: Run) -> Run:
        """Return `run` with its parameters loaded. This is thread-safe, unlike `RunsModel.load_weights`."""
        return self._runs.store.load_run(run.id) if run.parameters is None and run.epoch and not run.is_active else run

    def filter_listed(self, runs: list[Run]) -> list[Run]:
        """Return those of `runs` that the run list may show. Beside a lesson, others could reveal its outcome."""
        lesson, reset_time = self.current, self.progress.reset_time
        if lesson is None or not self.is_active:
            return runs
        if lesson.has_pages:
            listed_ids = {run.id for run in self.list_page_runs()} | self._runs.checked_ids
            return [run for run in runs if run.id in listed_ids or run.is_active]
        return [run for run in runs if run.family != lesson.title or reset_time is None or run.created > reset_time]

    # Progress

    @property
    def progress(self) -> LessonProgress:
        return self._get_progress(self.current) if self.current else LessonProgress()

    def _get_progress(self, lesson: Lesson) -> LessonProgress:
        return self._recorder.course.get_lesson(lesson.title)

    @property
    def prediction_index(self) -> int | None:
        """The index of the user's choice in the current lesson's prediction question."""
        texts = [choice.text for choice in self.current.choices] if self.current else []
        return texts.index(prediction) if (prediction := self.progress.prediction) in texts else None

    def is_page_done(self, page: LessonPage) -> bool:
        if page.trained_labels:
            statuses = {run.status for run in self.runs if run.variant in page.trained_labels}
            return self.have_ended(page.trained_labels) and statuses <= {"finished", "diverged"}
        if page.ask:
            return self.prediction_index is not None
        if page.question:
            return bool(self.progress.answers.get(page.question, "").strip())
        return page.title in self.progress.done_titles

    def mark_page_done(self, page: LessonPage) -> None:
        if page.title not in self.progress.done_titles:
            self._update_progress(lambda progress: {"done_titles": sorted({*progress.done_titles, page.title})})

    def record_prediction(self, index: int) -> None:
        if self.current:
            text = self.current.choices[index].text
            self._update_progress(lambda _: {"prediction": text})

    def record_answer(self, question: str, answer: str) -> None:
        self._update_progress(lambda progress: {"answers": progress.answers | {question: answer}}, is_typing=True)

    def record_typed_value(self, goal_key: str, name: str, text: str) -> None:
        def add_value(progress: LessonProgress) -> dict[str, object]:
            values = progress.typed_values.get(goal_key, {}) | {name: text}
            return {"typed_values": progress.typed_values | {goal_key: values}}

        self._update_progress(add_value, is_typing=True)

    def record_own_run(self, run_id: str, page: LessonPage) -> None:
        self.record_own_runs([run_id], page)

    def record_own_runs(self, run_ids: list[str], page: LessonPage) -> None:
        self._update_progress(lambda progress: {"own_runs": progress.own_runs | dict.fromkeys(run_ids, page.title)})

    def reset_progress(self) -> None:
        """Clear the current lesson's progress, and open its first page. Its runs stay stored, but are not its own."""
        fields = dict(LessonProgress(reset=datetime.now(UTC), path=self.progress.path))
        self._discard_findings()
        self._update_progress(lambda _: fields)
        self._runs.set_checked([])
        self._runs.select_run("")
        self.open_page(0)

    def save_progress(self) -> None:
        self._recorder.save_updates()

    @contextmanager
    def ignore_actions(self) -> Iterator[None]:
        """Do not credit the user with the actions that the block causes, such as selecting a run."""
        self._is_ignoring_actions = True
        try:
            yield
        finally:
            self._is_ignoring_actions = False

    def _record_action(self, name: str) -> None:
        if (page := self.page) and page.action == name and not self._is_ignoring_actions:
            self.mark_page_done(page)

    def _update_progress(self, update: ProgressUpdate, is_typing: bool = False) -> None:
        if self.current:
            self._recorder.apply_update(self.current.title, update, is_typing)
            self.progress_changed.emit()

    # Claims

    def check_claims_if_stale(self) -> None:
        lesson, runs, started_labels = self.current, self.runs, self.started_labels
        is_training = any(run.is_active for run in runs)
        key = lesson, started_labels, [(run.id, run.status) for run in runs if not is_training]
        if lesson is None or key == self._checked_key:
            return
        self._discard_findings()
        self._checked_key = key

        def evaluate_lesson(progress: ProgressCallback) -> list[ClaimResult]:
            loaded_runs, dataset = [self.load_weights(run) for run in runs], load_dataset(lesson.source, progress)
            return check_claims(lesson, loaded_runs, dataset, [*lesson.claims, *lesson.choices])

        if started_labels and not is_training:
            self._jobs.start("claims", evaluate_lesson, self._set_findings)

    def _discard_findings(self) -> None:
        self._checked_key = None
        self._jobs.cancel("claims")
        self._set_findings([])

    def _set_findings(self, findings: list[ClaimResult]) -> None:
        count = len(self.current.claims) if self.current else 0
        self.findings, self.outcomes = findings[:count], findings[count:]
        self.claims_checked.emit()
