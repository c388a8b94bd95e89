"""Assesses a student's runs against an assignment's figure goals, in the background and once for each run."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from nnstudio.errors import InputError
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.error_log import format_error
from nnstudio.lessons.goals.figures import Assessment, FigureJudge
from nnstudio.lessons.schema import Lesson
from nnstudio.progress import ProgressCallback
from nnstudio.storage.loading import load_dataset
from nnstudio.training.run import Run

JOB_KEY = "goals"

type SnapshotKey = tuple[str, float]  # a run's id and epoch; another window may still be training it
type AssessmentTable = dict[SnapshotKey, dict[int, Assessment]]  # then by goal index


class GoalAssessments(QObject):
    """Only the validation split is ever scored here, so no test figure can reach the student."""

    changed = Signal()

    def __init__(self, parent: QObject, jobs: BackgroundJobs, load_weights: Callable[[Run], Run]) -> None:
        super().__init__(parent)
        self._jobs, self._load_weights = jobs, load_weights
        self._lesson: Lesson | None = None
        self._judge: FigureJudge | None = None
        self._table: AssessmentTable = {}

    @property
    def is_busy(self) -> bool:
        return self._jobs.get_progress(JOB_KEY) is not None

    def set_lesson(self, lesson: Lesson | None) -> None:
        if lesson is not self._lesson:
            self._jobs.cancel(JOB_KEY)
            self._lesson, self._judge, self._table = lesson, None, {}

    def get_assessments(self, run: Run) -> dict[int, Assessment] | None:
        """Return the assessments of `run` by goal index, or None if it has not been assessed."""
        return self._table.get((run.id, run.epoch))

    def assess_new_runs(self, runs: list[Run]) -> None:
        """While a job is running, this does nothing. Call it again on `changed`."""
        lesson, known_judge = self._lesson, self._judge
        new_runs = [run for run in runs if not run.is_active and self.get_assessments(run) is None]
        if lesson is None or not new_runs or self.is_busy or all(goal.kind != "figure" for goal in lesson.goals):
            return

        def reject_run(error: BaseException) -> dict[int, Assessment]:
            return dict.fromkeys(range(len(lesson.goals)), Assessment(None, format_error(error)))

        def assess_runs(progress: ProgressCallback) -> tuple[FigureJudge, AssessmentTable]:
            judge = known_judge or FigureJudge(lesson, load_dataset(lesson.source, progress), "validation")
            table = {}
            for index, run in enumerate(new_runs):
                progress(index / len(new_runs))
                try:
                    table[run.id, run.epoch] = judge.assess_run(self._load_weights(run))
                except InputError as error:  # its file is damaged or missing
                    table[run.id, run.epoch] = reject_run(error)
            return judge, table

        def store_error(error: BaseException) -> None:
            self._store_results((None, {(run.id, run.epoch): reject_run(error) for run in new_runs}))

        self._jobs.start(JOB_KEY, assess_runs, self._store_results, store_error)
        self.changed.emit()

    def _store_results(self, results: tuple[FigureJudge | None, AssessmentTable]) -> None:
        self._judge, table = results
        self._table |= table
        self.changed.emit()
