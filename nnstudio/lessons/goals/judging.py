"""Judges all the goals of an assignment."""

from collections.abc import Mapping

from nnstudio.lessons.goals.by_hand import judge_by_hand_goal
from nnstudio.lessons.goals.result import GoalResult
from nnstudio.lessons.goals.schema import Goal
from nnstudio.lessons.schema import Lesson


def judge_written_goal(goal: Goal, answer: str) -> GoalResult:
    if answer.strip():
        return GoalResult(0, goal.points, "unmarked")
    return GoalResult(0, goal.points, "missing", reason="There is no answer.")


def judge_goals(
    lesson: Lesson,
    figure_results: Mapping[int, GoalResult],
    student_id: str,
    typed_values: Mapping[int, Mapping[str, str]],
    answers: Mapping[int, str],
) -> list[GoalResult]:
    """Return a result for each goal. The mappings are by goal index; `judge_figure_goals` gives `figure_results`."""
    results = []
    for index, goal in enumerate(lesson.goals):
        if goal.kind == "figure":
            results.append(figure_results[index])
        elif goal.kind == "by-hand":
            results.append(judge_by_hand_goal(goal, lesson, student_id, typed_values.get(index, {})))
        else:
            results.append(judge_written_goal(goal, answers.get(index, "")))
    return results
