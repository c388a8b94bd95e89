"""The submit command."""

from argparse import Namespace
from collections.abc import Sequence
from copy import replace

from nnstudio.cli.output import check_output_path, print_message, print_result
from nnstudio.errors import InputError, suggest_alternatives
from nnstudio.export.report.goals import describe_result
from nnstudio.grading.hand_in import HandIn, collect_answers, describe_contents, render_hand_in
from nnstudio.lessons.goals.figures import Assessment, FigureJudge, select_best_result
from nnstudio.lessons.goals.judging import judge_goals
from nnstudio.lessons.goals.result import GoalResult
from nnstudio.lessons.schema import Lesson, load_lesson
from nnstudio.storage.files import write_atomically
from nnstudio.storage.loading import load_dataset
from nnstudio.storage.run_file import open_model


def run_submit_command(arguments: Namespace) -> int:
    if arguments.out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{arguments.out}: the name must end in .html.", "out", code="invalid-argument")
    check_output_path(arguments.out, arguments.force, arguments.runs)
    lesson = load_lesson(arguments.lesson)
    if not lesson.is_assignment:
        message = f"“{lesson.title}” has no [[goals]]. For a report on a run, use nnstudio export RUN OUT.html."
        raise InputError(message, code="no-assignment")
    answers, typed_values = _parse_answer_flags(arguments.answer, lesson)
    runs = [replace(run, name=run.name or path.stem) for path in arguments.runs for run in [open_model(path)]]
    hand_in = HandIn(
        student_id=arguments.student_id,
        student=arguments.name,
        notes=arguments.notes,
        lesson=lesson,
        answers=answers,
        typed_values=typed_values,
        runs=runs,
    )
    collect_answers(hand_in)  # fails before the runs are scored
    results = _judge_and_warn(hand_in, lesson)
    content = render_hand_in(hand_in, results)
    write_atomically(arguments.out, content)

    for number, (goal, result) in enumerate(zip(lesson.goals, results, strict=True), 1):
        run_name = "" if result.run_index is None else runs[result.run_index].name
        print_result(f"{number}. {goal.text.strip()} ({goal.format_points()})")
        print_result(f"   {describe_result(goal, result, run_name)}")
    print_result(f"Wrote {arguments.out} ({len(content) / 1e6:.2f} MB). {describe_contents(hand_in)}")
    return 0


def _parse_answer_flags(flags: Sequence[str], lesson: Lesson) -> tuple[dict[int, str], dict[int, dict[str, str]]]:
    """Return the written answers and the typed values, by goal index, from each GOAL=TEXT and GOAL.NAME=NUMBER."""
    targets: dict[str, tuple[int, str | None]] = {}
    for index, goal in enumerate(lesson.goals):
        targets |= {f"{index + 1}.{name}": (index, name) for name in goal.quantity_names}
        if goal.is_written:
            targets[str(index + 1)] = index, None
    answers: dict[int, str] = {}
    typed_values: dict[int, dict[str, str]] = {}
    given_keys = set()
    for flag in flags:
        key, separator, text = flag.partition("=")
        if not targets:
            raise InputError("the assignment has no written or by-hand goal.", "answer", code="invalid-argument")
        if not separator:
            raise InputError(f"write GOAL=TEXT or GOAL.NAME=NUMBER, not “{flag}”.", "answer", code="invalid-argument")
        if key not in targets:
            message = f"no goal asks for “{key}”. {suggest_alternatives(key, list(targets))}"
            raise InputError(message, "answer", code="invalid-argument")
        if key in given_keys:
            raise InputError(f"“{key}” is given twice.", "answer", code="invalid-argument")
        given_keys.add(key)
        index, name = targets[key]
        if name is None:
            answers[index] = text
        else:
            typed_values.setdefault(index, {})[name] = text
    return answers, typed_values


def _judge_and_warn(hand_in: HandIn, lesson: Lesson) -> list[GoalResult]:
    """Return each goal's result on validation data, and print a warning for each run that meets no goal."""
    goals = {index: goal for index, goal in enumerate(lesson.goals) if goal.kind == "figure"}
    assessments: list[dict[int, Assessment]] = [{} for _ in hand_in.runs]
    if goals and hand_in.runs:
        judge = FigureJudge(lesson, load_dataset(lesson.source), "validation")
        assessments = [judge.assess_run(run) for run in hand_in.runs]
    for run, row in zip(hand_in.runs, assessments, strict=True):
        results = [select_best_result(goal, [row[index]]) for index, goal in goals.items()]
        if all(result.state != "met" for result in results):
            reasons = " ".join(dict.fromkeys(result.reason for result in results)) or "No goal asks for a run."
            outcome = (
                "meets no goal on validation data" if any(r.value is not None for r in results) else "will earn nothing"
            )
            print_message(f"Warning: the run “{run.name}” {outcome}. {reasons}")
    figure_results = {
        index: select_best_result(goal, [row[index] for row in assessments]) for index, goal in goals.items()
    }
    return judge_goals(lesson, figure_results, hand_in.student_id, hand_in.typed_values, hand_in.answers)
