"""Checks the numbers that a student typed for a by-hand goal."""

import re
from collections.abc import Mapping
from unicodedata import normalize

from nnstudio.lessons.goals.exercises import Exercise, create_exercise, normalize_student_id
from nnstudio.lessons.goals.result import GoalResult, GoalState
from nnstudio.lessons.goals.schema import Goal
from nnstudio.lessons.schema import Lesson

# The default tolerance is their sum. It covers rounding every intermediate value to four decimals.
ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE = 0.0003, 0.001
MAX_NUMBER_LENGTH = 100
_NUMBER_CHARACTERS = str.maketrans(dict.fromkeys("−–—‐‑", "-") | dict.fromkeys(",٫", "."))


def parse_typed_number(text: str) -> float | None:
    """Accept a decimal comma, any minus sign and spaces. Return None if `text` is not a number."""
    if len(text) > MAX_NUMBER_LENGTH:
        return None
    plain = "".join(normalize("NFKC", text).translate(_NUMBER_CHARACTERS).split())
    return float(plain) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", plain) else None


def is_correct_value(goal: Goal, exercise: Exercise, name: str, text: str) -> bool:
    """However wide the goal's tolerance, 0 is never correct, and nor is a weight that has not moved."""
    expected, value = exercise.quantities[name].value, parse_typed_number(text)
    tolerance = goal.tolerance or ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * abs(expected)
    if value is None or value == 0 or (name == "new-weight" and value == exercise.initial_weight):
        return False
    return round(abs(value - expected), 12) <= tolerance


def judge_by_hand_goal(goal: Goal, lesson: Lesson, student_id: str, typed_values: Mapping[str, str]) -> GoalResult:
    """Each correct value earns an equal part of the points. `typed_values` has the names of `by-hand` as its keys."""
    names = goal.quantity_names
    texts = {name: text for name in names if (text := typed_values.get(name, "")).strip()}
    if not texts:
        return GoalResult(0, goal.points, "missing", reason="No value was typed.")
    if not normalize_student_id(student_id):
        return GoalResult(0, goal.points, "not-met", reason="There is no student ID, from which the weights follow.")
    exercise = create_exercise(goal, lesson, student_id)
    wrong_names = [name for name, text in texts.items() if not is_correct_value(goal, exercise, name, text)]
    correct_count = len(texts) - len(wrong_names)
    if correct_count == len(names):
        return GoalResult(goal.points, goal.points, "met")
    lists = {"Wrong": wrong_names, "Not typed": [name for name in names if name not in texts]}
    details = [f"{label}: {', '.join(listed)}." for label, listed in lists.items() if listed]
    reason = " ".join([f"{correct_count} of {len(names)} values correct.", *details])
    state: GoalState = "partly-met" if correct_count else "not-met"
    return GoalResult(goal.points * correct_count / len(names), goal.points, state, reason=reason)
