"""The result of grading one file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from nnstudio.lessons.goals.result import GoalResult


class RunSignature(NamedTuple):
    """What is kept of a run in order to compare it with those of other students."""

    name: str
    weights_digest: bytes
    origin: tuple[datetime, float]  # the creation time and the training seconds, which no two trainings share
    has_assignment_seed: bool


@dataclass(frozen=True, kw_only=True)
class Grade:
    """It holds no weights, so memory does not grow with their size. `load_hand_in` reads those again."""

    file: str  # relative to the graded directory or zip, with "/" also after the name of an inner zip
    student_id: str = ""  # as typed; empty if the file could not be read
    student: str = ""  # the typed name, or else the one in the file's name
    email: str = ""  # from the student ID or the file's name
    platform_id: str = ""  # from the file's name: Moodle's participant number, or Canvas's user ID
    results: Sequence[GoalResult] = ()  # one for each goal
    answers: Mapping[int, str] = field(default_factory=dict)  # by the index of a written goal
    typed_values: Mapping[int, Mapping[str, str]] = field(default_factory=dict)  # by the index of a by-hand goal
    notes: str = ""
    problems: Sequence[str] = ()  # sentences
    is_graded: bool = True  # False if the file is unreadable or for another assignment: its 0 is then not a grade
    run_signatures: Sequence[RunSignature] = ()

    @property
    def score(self) -> float:
        return round(sum(result.points for result in self.results), 9)

    @property
    def max_score(self) -> float:
        return round(sum(result.max_points for result in self.results), 9)

    @property
    def unmarked_count(self) -> int:
        """The number of written answers that await a mark."""
        return sum(result.state == "unmarked" for result in self.results)
