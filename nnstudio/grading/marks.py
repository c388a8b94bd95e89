"""The teacher's marks for written answers, in the user's data directory."""

import json
from copy import replace
from hashlib import sha256

from pydantic import Field

from nnstudio.errors import InputError
from nnstudio.grading.grade import Grade
from nnstudio.lessons.goals.exercises import normalize_student_id
from nnstudio.lessons.goals.judging import judge_written_goal
from nnstudio.lessons.goals.result import GoalResult, GoalState
from nnstudio.lessons.schema import Lesson
from nnstudio.storage.files import get_data_directory, lock_resource
from nnstudio.storage.state_files import StoredModel, read_state, write_state


class _Mark(StoredModel):
    points: float = Field(alias="points", ge=0, allow_inf_nan=False)
    max_points: float = Field(alias="max_points", gt=0, allow_inf_nan=False)  # the goal's, when it was marked


class _Marks(StoredModel):
    marks: dict[str, _Mark] = Field(alias="marks", default={})


class MarkStore:
    """A mark belongs to an assignment's title, a goal's index, a student ID and the text of an answer.

    So it survives a new download and an amended bound, while a changed answer is unmarked again.
    """

    def __init__(self, lesson: Lesson) -> None:
        """Raises `InputError` if the stored file is damaged. It is then renamed, so a second attempt succeeds."""
        self._lesson = lesson
        self._path = get_data_directory() / "marks" / f"{_hash_values(lesson.title)}.json"
        self._marks = read_state(self._path, _Marks).marks

    def get_mark(self, grade: Grade, goal_index: int) -> float | None:
        """Return the points, scaled if the goal's points have changed since, or None if the answer is unmarked."""
        if (mark := self._marks.get(_create_key(grade, goal_index))) is None:
            return None
        max_points = self._lesson.goals[goal_index].points
        return mark.points if mark.max_points == max_points else mark.points / mark.max_points * max_points

    def set_mark(self, grade: Grade, goal_index: int, points: float | None) -> Grade:
        """Save `points` at once, or remove the mark if it is None. Return `grade` with its marks."""
        key, max_points = _create_key(grade, goal_index), self._lesson.goals[goal_index].points
        if points is not None and not 0 <= points <= max_points:
            raise InputError(f"The mark must be from 0 to {max_points:g}, not {points:g}.", code="invalid-value")
        with lock_resource("marks"):
            marks = read_state(self._path, _Marks).marks  # another window may have added some
            if points is None:
                marks.pop(key, None)
            else:
                marks[key] = _Mark(points=points, max_points=max_points)
            write_state(self._path, _Marks(marks=marks))
        self._marks = marks
        return self.apply_marks(grade)

    def apply_marks(self, grade: Grade) -> Grade:
        """Return `grade` with the current mark, or "unmarked", as the result of each written answer."""
        results = list(grade.results)
        for index, answer in grade.answers.items():
            goal, points = self._lesson.goals[index], self.get_mark(grade, index)
            if points is None:
                results[index] = judge_written_goal(goal, answer)
            else:
                state: GoalState = "met" if points == goal.points else "partly-met" if points else "not-met"
                results[index] = GoalResult(points, goal.points, state)
        return replace(grade, results=results)


def _create_key(grade: Grade, goal_index: int) -> str:
    return _hash_values(normalize_student_id(grade.student_id), goal_index, grade.answers.get(goal_index, "").strip())


def _hash_values(*values: str | int) -> str:
    return sha256(json.dumps(values).encode()).hexdigest()[:32]
