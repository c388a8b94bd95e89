"""The assignment that is being graded, the grades of its hand-ins, and the teacher's marks."""

from collections.abc import Callable
from copy import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from nnstudio.data.dataset import Dataset
from nnstudio.errors import InputError
from nnstudio.grading.grade import Grade
from nnstudio.grading.grader import grade_hand_ins, load_hand_in
from nnstudio.grading.marks import MarkStore
from nnstudio.grading.similarity import compute_run_signature, flag_grades
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.notifier import Notifier
from nnstudio.lessons.goals.schema import Goal
from nnstudio.lessons.schema import Lesson
from nnstudio.progress import ProgressCallback
from nnstudio.storage.loading import load_dataset
from nnstudio.training.run import Run, create_run_id

GRADING_JOB, NETWORK_JOB = "grade", "load a student's network"
MAX_NAME_LENGTH = 60  # characters, of a student's name and of a run's name in the main window


class AnswerIndex(NamedTuple):
    """Identifies one written answer."""

    goal: int  # an index in `Lesson.goals`
    row: int  # an index in `GradingModel.grades`


def format_student(grade: Grade) -> str:
    """Return the student's name, or else their ID or their file's name, on one line."""
    return " ".join((grade.student or grade.student_id or grade.file).split())


def find_run_index(grade: Grade, goal_index: int | None = None) -> int | None:
    """Return the index of the run that decided the goal `goal_index`, or else the first goal that has a run."""
    results = grade.results if goal_index is None else [grade.results[goal_index], *grade.results]
    return next((result.run_index for result in results if result.run_index is not None), None)


def bind_to_dataset(run: Run, dataset: Dataset, student: str) -> Run:
    """Return a copy of the handed-in `run` whose source is that of `dataset`, so that no view opens a path it names."""
    if run.parameters is None or not (
        run.preprocessor.is_compatible(dataset.preprocessor) and run.task.is_compatible(dataset)
    ):
        message = f"The run “{run.name}” cannot be shown: it has no weights that suit the assignment's data."
        raise InputError(message, code="input-kind-mismatch")
    name = f"{student[:MAX_NAME_LENGTH]}: {' '.join(run.name.split())[:MAX_NAME_LENGTH]}"
    status = "unfinished" if run.is_active else run.status
    return replace(run, id=create_run_id(), name=name, source=dataset.source, status=status, family="", group="")


class GradingModel(QObject):
    changed = Signal()  # the assignment, the path or the list of grades has changed, or grading has started or ended
    mark_changed = Signal()
    network_loaded = Signal(object, object)  # a Run from `bind_to_dataset`, and the assignment's Dataset

    def __init__(self, parent: QObject, jobs: BackgroundJobs) -> None:
        super().__init__(parent)
        self.notifier = Notifier(self)
        self.lesson: Lesson | None = None
        self.path: Path | None = None  # the directory or zip
        self.grades: list[Grade] = []
        self.answer_indices: list[AnswerIndex] = []  # in the order of marking: by goal, then by student
        self._jobs = jobs
        self._marks: MarkStore | None = None
        self._dataset: Dataset | None = None  # loaded for the first network that is opened

    @property
    def goals(self) -> list[Goal]:
        return self.lesson.goals if self.lesson else []

    @property
    def progress(self) -> float | None:
        """The fraction graded, or None while no grading is in progress."""
        return self._jobs.get_progress(GRADING_JOB)

    def set_lesson(self, lesson: Lesson) -> None:
        if not lesson.is_assignment:
            raise InputError(f"“{lesson.title}” has no [[goals]], so there is nothing to grade.", code="no-assignment")
        self.lesson, self._dataset = lesson, None
        self._restart_grading()

    def set_path(self, path: Path) -> None:
        self.path = path
        self._restart_grading()

    def cancel_grading(self) -> None:
        if self.progress is not None:
            self._jobs.cancel(GRADING_JOB)
            self.path = None
            self.changed.emit()

    def _restart_grading(self) -> None:
        """Discard the grades. Grade again if both the assignment and the path are known."""
        lesson, path = self.lesson, self.path
        self.grades, self.answer_indices = [], []
        self._jobs.cancel(NETWORK_JOB)
        if lesson and path:

            def grade_all(progress: ProgressCallback) -> tuple[list[Grade], MarkStore]:
                return flag_grades(grade_hand_ins(lesson, path, progress)), MarkStore(lesson)

            self._jobs.start(GRADING_JOB, grade_all, self._set_grades, self._report_failure)
        self.changed.emit()

    def _set_grades(self, result: tuple[list[Grade], MarkStore]) -> None:
        self.grades, self._marks = result
        rows = enumerate(self.grades)
        self.answer_indices = sorted(AnswerIndex(goal, row) for row, grade in rows for goal in grade.answers)
        self.changed.emit()

    def _report_failure(self, error: BaseException) -> None:
        self.path = None
        self.changed.emit()
        self.notifier.show_error(error)

    def get_mark(self, index: AnswerIndex) -> float | None:
        result = self.grades[index.row].results[index.goal]
        return None if result.state == "unmarked" else result.points

    def list_unmarked_answers(self) -> list[AnswerIndex]:
        return [index for index in self.answer_indices if self.get_mark(index) is None]

    def set_mark(self, index: AnswerIndex, points: float | None) -> None:
        """Save the mark at once. It also applies to a second file with the same student ID and the same answer."""
        assert self._marks
        self._marks.set_mark(self.grades[index.row], index.goal, points)
        answer = self.grades[index.row].answers[index.goal].strip()
        for row, grade in enumerate(self.grades):
            if grade.answers.get(index.goal, "").strip() == answer:
                self.grades[row] = self._marks.apply_marks(grade)
        self.mark_changed.emit()

    def load_network(self, row: int, goal_index: int | None, on_loaded: Callable[[], object] = tuple) -> None:
        """Read the run of `find_run_index` in the background, then emit `network_loaded` and call `on_loaded`."""
        grade, lesson, path, cached_dataset = self.grades[row], self.lesson, self.path, self._dataset
        if (run_index := find_run_index(grade, goal_index)) is None or lesson is None or path is None:
            return

        def load_run(progress: ProgressCallback) -> tuple[Run, Dataset]:
            dataset = cached_dataset or load_dataset(lesson.source, progress)
            runs = load_hand_in(path, grade.file).runs
            digests = [compute_run_signature(run, 0).weights_digest for run in runs]
            if digests != [signature.weights_digest for signature in grade.run_signatures]:
                raise InputError(f"{grade.file} has changed since it was graded. Grade it again.", code="data-changed")
            return bind_to_dataset(runs[run_index], dataset, format_student(grade)), dataset

        def emit_network(result: tuple[Run, Dataset]) -> None:
            self._dataset = result[1]
            self.network_loaded.emit(*result)
            on_loaded()

        self._jobs.start(NETWORK_JOB, load_run, emit_network, self.notifier.show_error)
