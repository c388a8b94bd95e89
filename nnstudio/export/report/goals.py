"""The report's section on an assignment's goals: the student's answer to each, or its state on validation data."""

from collections.abc import Mapping
from typing import NamedTuple

from nnstudio.export.report.elements import Table
from nnstudio.lessons.goals.result import GoalResult, GoalState
from nnstudio.lessons.goals.schema import Goal

STATE_LABELS: dict[GoalState, str] = {
    "met": "✓ Met",
    "partly-met": "Partly met",
    "not-met": "✗ Not met",
    "unmarked": "Answered",
    "missing": "Not attempted",
}


class GoalSection(NamedTuple):
    goal: Goal
    summary: str
    answer: str  # of a written goal
    value_table: Table | None  # of a by-hand goal


def describe_result(goal: Goal, result: GoalResult, run_name: str = "") -> str:
    """Return sentences such as "✓ Met. 96.5% on validation data, by the run “wide”."."""
    sentences = [f"{STATE_LABELS[result.state]}."]
    if result.value is not None:
        by_run = f", by the run “{run_name}”" if run_name else ""
        sentences.append(f"{goal.format_figure(result.value)} on validation data{by_run}.")
    return " ".join([*sentences, result.reason]).strip()


def build_goal_section(
    goal: Goal, result: GoalResult, run_name: str, answer: str, typed_values: Mapping[str, str]
) -> GoalSection:
    row = ["Typed", *(typed_values.get(name, "").strip() or "–" for name in goal.quantity_names)]
    value_table = Table(["", *goal.quantity_names], [row]) if goal.quantity_names else None
    return GoalSection(goal, describe_result(goal, result, run_name), answer.strip(), value_table)
