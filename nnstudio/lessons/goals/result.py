"""The result of judging one goal."""

from dataclasses import dataclass
from typing import Literal

type GoalState = Literal["met", "partly-met", "not-met", "unmarked", "missing"]


@dataclass(frozen=True)
class GoalResult:
    points: float
    max_points: float
    state: GoalState  # "unmarked" is a written answer that awaits the teacher; "missing" means no attempt
    value: float | None = None  # a figure goal's best eligible figure; accuracy is in percent
    reason: str = ""  # a sentence that says why points were not earned
    run_index: int | None = None  # of the run that gave `value`, or else of the run that `reason` is about
