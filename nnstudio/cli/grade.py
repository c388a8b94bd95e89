"""The grade command."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from nnstudio.cli.output import (
    check_output_path,
    format_table,
    print_json,
    print_message,
    print_result,
    show_progress_bar,
)
from nnstudio.errors import InputError
from nnstudio.formatting import MAX_NAME_LENGTH, format_count, replace_control_characters
from nnstudio.grading.grade import Grade
from nnstudio.grading.gradebook import encode_gradebook, format_score
from nnstudio.grading.grader import grade_hand_ins
from nnstudio.grading.roster import fill_roster
from nnstudio.grading.similarity import flag_grades
from nnstudio.lessons.schema import Lesson, load_lesson
from nnstudio.storage.files import write_atomically


def run_grade_command(arguments: Namespace) -> int:
    lesson = load_lesson(arguments.lesson)
    output_path = _check_arguments(arguments, lesson)
    teacher_paths = [path for path in (Path(arguments.lesson), arguments.roster, output_path) if path]
    with show_progress_bar("Grading") as update_bar:
        grades = flag_grades(grade_hand_ins(lesson, arguments.hand_ins, update_bar, teacher_paths))

    messages = []  # the file is written first, so that a closed pipe cannot prevent it
    if output_path:
        if arguments.roster:
            roster = fill_roster(arguments.roster, lesson, grades, arguments.column)
            messages.append(roster.format_summary())
        write_atomically(output_path, roster.content if arguments.roster else encode_gradebook(lesson, grades))
        messages.append(f"Wrote {output_path}.")
    if arguments.json:
        for grade in grades:
            print_json(_create_record(grade))
    else:
        print_result(_format_grades(lesson, grades))
    for message in messages:
        (print_message if arguments.json else print_result)(message)
    return 0


def _check_arguments(arguments: Namespace, lesson: Lesson) -> Path | None:
    """Return the path to write, if any, after every check that needs no grades."""
    if arguments.column is not None and not arguments.roster:
        raise InputError("it needs --roster.", "column", code="invalid-argument")
    if arguments.roster:
        fill_roster(arguments.roster, lesson, [], arguments.column)
        if not (arguments.out or arguments.force):
            message = "name the filled sheet with --out, or replace this one with --force."
            raise InputError(f"{arguments.roster}: {message}", code="file-exists")
    if arguments.out and arguments.out.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(f"{arguments.out}: the name must end in .csv.", "out", code="invalid-argument")
    output_path: Path | None = arguments.out or arguments.roster
    if output_path:
        check_output_path(output_path, arguments.force, [path for path in (arguments.hand_ins, lesson.data) if path])
    return output_path


def _create_record(grade: Grade) -> dict[str, object]:
    return {
        "file": grade.file,
        "student_id": grade.student_id,
        "student": grade.student,
        "graded": grade.is_graded,
        "score": grade.score,
        "max_score": grade.max_score,
        "problems": list(grade.problems),
        "goals": [
            {"points": result.points, "state": result.state, "value": result.value, "reason": result.reason}
            for result in grade.results
        ],
    }


def _format_grades(lesson: Lesson, grades: Sequence[Grade]) -> str:
    """Return a table of the graded hand-ins, each file's problems, and the totals."""
    graded = [grade for grade in grades if grade.is_graded]
    goal_headings = [f"Goal {number}" for number in range(1, len(lesson.goals) + 1)]
    header = ["Student", *goal_headings, f"Score of {format_score(lesson.max_score)}", "Problems"]
    lines = [format_table([header, *map(_create_row, graded)]), ""] if graded else []
    for grade in grades:
        if grade.problems:
            heading = f"{grade.file} (ID {grade.student_id})" if grade.student_id else grade.file
            lines += map(replace_control_characters, [heading, *(f"  {problem}" for problem in grade.problems)])
            lines.append("")
    lines.append(f"Graded {len(graded):,} of {format_count(len(grades), 'file')}.")
    if unmarked_count := sum(grade.unmarked_count for grade in grades):
        lines.append(
            f"Unmarked, and so missing from the scores: {format_count(unmarked_count, 'written answer')}. "
            "Use File → Grade in the window to mark them."
        )
    return "\n".join(lines)


def _create_row(grade: Grade) -> list[str]:
    student = replace_control_characters(f"{grade.student_id[:MAX_NAME_LENGTH]} {grade.student[:MAX_NAME_LENGTH]}")
    points = ["unmarked" if result.state == "unmarked" else format_score(result.points) for result in grade.results]
    return [student.strip(), *points, format_score(grade.score), str(len(grade.problems))]
