"""The gradebook: a CSV table with a row for each hand-in and a column for each goal."""

from collections.abc import Sequence
from textwrap import shorten

from nnstudio.export.tables import format_csv
from nnstudio.formatting import format_count
from nnstudio.grading.grade import Grade
from nnstudio.lessons.schema import Lesson

MAX_GOAL_TEXT_LENGTH = 60  # characters, in a heading


def encode_gradebook(lesson: Lesson, grades: Sequence[Grade]) -> bytes:
    """Return UTF-8 with a byte-order mark, without which Excel misreads non-ASCII names."""
    goal_headings = [
        f"Goal {number} ({goal.format_points()}): {shorten(goal.text, MAX_GOAL_TEXT_LENGTH, placeholder='…')}"
        for number, goal in enumerate(lesson.goals, 1)
    ]
    header = ["Student ID", "Name", "Email", "File", *goal_headings, "Score", "Max score", "Problems", "Reasons"]
    rows = [_create_row(lesson, grade) for grade in grades]
    return format_csv([header, *rows]).encode("utf-8-sig", "replace")  # a file name may have lone surrogates


def _create_row(lesson: Lesson, grade: Grade) -> list[str]:
    """An unmarked answer, and every score of a hand-in that could not be graded, is an empty cell and not 0."""
    if grade.is_graded:
        scores = ["" if result.state == "unmarked" else format_score(result.points) for result in grade.results]
        scores.append(format_score(grade.score))
    else:
        scores = [""] * (len(lesson.goals) + 1)
    problems = " ".join([*grade.problems, describe_unmarked_answers(grade)]).strip()
    reasons = " ".join(
        f"Goal {number}: {result.reason}"
        for number, result in enumerate(grade.results, 1)
        if grade.is_graded and result.reason and result.state != "unmarked"
    )
    identity = [grade.student_id, grade.student, grade.email, grade.file]
    return [*identity, *scores, format_score(lesson.max_score), problems, reasons]


def format_score(score: float) -> str:
    """Return `score` with at most two decimals and no exponent, such as "4.5" or "7"."""
    return f"{score:.2f}".rstrip("0").rstrip(".")


def describe_unmarked_answers(grade: Grade) -> str:
    """Return a sentence if the score lacks the marks of written answers, and otherwise ""."""
    count = grade.unmarked_count if grade.is_graded else 0
    return f"The score is incomplete, with {format_count(count, 'written answer')} unmarked." if count else ""
