"""The student's work on the open assignment: their ID, answers, typed values and runs, and each goal's state."""

from PySide6.QtCore import QObject, QSettings, Signal

from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.goal_assessments import GoalAssessments
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.lessons.goals.exercises import Exercise, create_exercise
from nnstudio.lessons.goals.figures import Assessment, select_best_result
from nnstudio.lessons.goals.judging import judge_goals
from nnstudio.lessons.goals.result import GoalResult
from nnstudio.lessons.goals.schema import Goal
from nnstudio.lessons.schema import Lesson
from nnstudio.training.run import Run

STUDENT_ID_KEY = "hand-in/student-id"


class AssignmentModel(QObject):
    changed = Signal()
    exercise_opened = Signal()
    hand_in_requested = Signal()

    def __init__(
        self, parent: QObject, lessons: LessonsModel, runs: RunsModel, jobs: BackgroundJobs, qsettings: QSettings
    ) -> None:
        super().__init__(parent)
        self._lessons, self._runs, self._qsettings = lessons, runs, qsettings
        self._assessments = GoalAssessments(self, jobs, lessons.load_weights)
        self.exercise_index: int | None = None  # of the by-hand goal that the Steps tab shows
        self._results: list[GoalResult] = []
        self._results_key: object = None
        lessons.selected.connect(self._switch_lesson)
        lessons.progress_changed.connect(self._mark_runs)
        lessons.progress_changed.connect(self.changed)
        runs.changed.connect(self._assess_new_runs)
        self._assessments.changed.connect(self._assess_new_runs)
        self._assessments.changed.connect(self.changed)
        runs.list_changed.connect(self.changed)

    @property
    def lesson(self) -> Lesson | None:
        """The current lesson, if it is an assignment."""
        lesson = self._lessons.current
        return lesson if lesson and lesson.is_assignment else None

    @property
    def goals(self) -> list[Goal]:
        return self.lesson.goals if self.lesson else []

    def _switch_lesson(self) -> None:
        if not (self._lessons.keeps_page_setup and self.exercise_index in self._list_goal_indices("by-hand")):
            self.exercise_index = None
        self._mark_runs()
        self._assessments.set_lesson(self.lesson)
        self._assess_new_runs()
        self.changed.emit()

    def _mark_runs(self) -> None:
        self._runs.assignment_run_ids = set(self._lessons.progress.own_runs) if self.lesson else set()

    # What the student types

    @property
    def student_id(self) -> str:
        return str(self._qsettings.value(STUDENT_ID_KEY, ""))

    def set_student_id(self, student_id: str) -> None:
        self._qsettings.setValue(STUDENT_ID_KEY, student_id)
        self.changed.emit()

    @property
    def answers(self) -> dict[int, str]:
        """The answer to each written goal, by goal index."""
        stored = self._lessons.progress.answers
        return {index: stored.get(self._get_goal_key(index), "") for index in self._list_goal_indices("written")}

    @property
    def typed_values(self) -> dict[int, dict[str, str]]:
        """The text of each by-hand goal's fields, by goal index and then by quantity name."""
        stored = self._lessons.progress.typed_values
        return {index: stored.get(self._get_goal_key(index), {}) for index in self._list_goal_indices("by-hand")}

    def record_answer(self, goal_index: int, answer: str) -> None:
        self._lessons.record_answer(self._get_goal_key(goal_index), answer)

    def record_typed_value(self, goal_index: int, name: str, text: str) -> None:
        self._lessons.record_typed_value(self._get_goal_key(goal_index), name, text)

    def _list_goal_indices(self, kind: str) -> list[int]:
        return [index for index, goal in enumerate(self.goals) if goal.kind == kind]

    def _get_goal_key(self, index: int) -> str:
        """Work is stored under the goal's text, so that reordering the goals cannot reassign an answer."""
        text = self.goals[index].text
        repeat_count = sum(goal.text == text for goal in self.goals[:index])
        return f"{text} ({repeat_count + 1})" if repeat_count else text

    # The exercise on the Steps tab

    def open_exercise(self, goal_index: int) -> None:
        self.exercise_index = goal_index
        self.changed.emit()
        self.exercise_opened.emit()

    def close_exercise(self) -> None:
        self.exercise_index = None
        self.changed.emit()

    def create_open_exercise(self) -> Exercise | None:
        """Return None while no exercise is open, or there is no student ID."""
        if self.lesson is None or self.exercise_index is None or not self.student_id.strip():
            return None
        return create_exercise(self.goals[self.exercise_index], self.lesson, self.student_id)

    # Results

    @property
    def is_judging(self) -> bool:
        return self._assessments.is_busy

    @property
    def results(self) -> list[GoalResult]:
        """A result for each goal, with figures from the validation split. `run_index` refers to `assessed_runs`."""
        if (lesson := self.lesson) is None:
            return []
        assessments = {index: self._list_assessments(index) for index in self._list_goal_indices("figure")}
        work = self.student_id, self.typed_values, self.answers
        if (key := (lesson, assessments, work)) != self._results_key:
            figure_results = {index: select_best_result(self.goals[index], row) for index, row in assessments.items()}
            self._results_key, self._results = key, judge_goals(lesson, figure_results, *work)
        return self._results

    @property
    def assessed_runs(self) -> list[Run]:
        return [run for run in self._lessons.own_runs if self._assessments.get_assessments(run)]

    @property
    def best_runs(self) -> list[Run]:
        """The run that decides each figure goal, without repeats."""
        runs = self.assessed_runs
        indices = dict.fromkeys(result.run_index for result in self.results)
        return [runs[index] for index in indices if index is not None]

    def get_last_run_problem(self, goal_index: int) -> str:
        """Return why the latest run does not count towards a figure goal, or "" if it does."""
        return next((assessment.reason for assessment in self._list_assessments(goal_index)[-1:]), "")

    def _list_assessments(self, goal_index: int) -> list[Assessment]:
        rows = map(self._assessments.get_assessments, self._lessons.own_runs)
        return [row[goal_index] for row in rows if row]

    def _assess_new_runs(self) -> None:
        if self.lesson:
            self._assessments.assess_new_runs(self._lessons.own_runs)
