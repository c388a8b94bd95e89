"""The lesson command."""

from argparse import Namespace
from math import inf

from nnstudio.cli.output import print_json, print_result
from nnstudio.cli.training_session import iter_ended_runs
from nnstudio.formatting import format_number
from nnstudio.lessons.claims import check_claims
from nnstudio.lessons.course import WEEKS, WEEKS_BY_LESSON_NUMBER
from nnstudio.lessons.schema import Lesson, get_lesson_numbers, load_lesson
from nnstudio.storage.loading import load_dataset

RESULT_LABELS = {True: "holds", False: "FAILS", None: "not checked"}


def run_lesson_command(arguments: Namespace) -> int:
    """List the lessons, or train one. The exit status is 1 unless all of that lesson's claims hold."""
    if arguments.name is None:
        _list_lessons(arguments.json)
        return 0
    lesson = load_lesson(arguments.name)
    plan = lesson.plan_training(load_dataset(lesson.source))
    lesson.check_goals(plan.dataset)
    if not arguments.json:
        _print_introduction(lesson)
    _print_goals(lesson, arguments.json)
    runs = list(iter_ended_runs(plan, is_quiet=arguments.json))
    if not arguments.json:
        for result in check_claims(lesson, runs, plan.dataset, lesson.choices):
            if result.holds and result.measured is not None:
                print_result(f"It came out: {result.claim.text} (measured {format_number(result.measured)})")
    results = check_claims(lesson, runs, plan.dataset)
    for result in results:
        claim = result.claim
        if arguments.json:
            print_json(
                {"claim": claim.text, "holds": result.holds, "measured": result.measured, "published": claim.published}
            )
        else:
            print_result(f"{RESULT_LABELS[result.holds]}  {claim.text} ({result.format_measurement()})")
    return int(not all(result.holds for result in results))


def _print_introduction(lesson: Lesson) -> None:
    print_result(f"{lesson.title}\n")
    for number, page in enumerate(lesson.pages, 1):
        paragraphs = [f"Page {number} of {len(lesson.pages)}: {page.title}"] if lesson.has_pages else []
        paragraphs += [page.text.strip(), "\n".join(f"    {formula}" for formula in page.plain_formulas)]
        if page.ask and lesson.prediction:
            paragraphs.append("\n  - ".join([lesson.prediction.question, *(choice.text for choice in lesson.choices)]))
        for paragraph in filter(None, [*paragraphs, page.question]):
            print_result(f"{paragraph}\n")


def _print_goals(lesson: Lesson, as_json: bool) -> None:
    for number, goal in enumerate(lesson.goals, 1):
        text, requirements = goal.text.strip(), goal.format_requirements()
        if as_json:
            print_json({"goal": text, "kind": goal.kind, "points": goal.points, "requirements": requirements})
        else:
            print_result(f"Goal {number} ({goal.format_points()}): {text}\n    {requirements}\n")


def _list_lessons(as_json: bool) -> None:
    """Print the lessons by week. In JSON those with integer numbers come first, in order, so lesson N is line N."""
    names = {number: name for name, number in get_lesson_numbers().items()}
    if as_json:
        for number in sorted(names, key=lambda number: int(number) if number.isdigit() else inf):
            name, week = names[number], WEEKS_BY_LESSON_NUMBER[number]
            print_json({"name": name, "title": load_lesson(name).title, "number": number, "week": week.number})
        return
    for week in WEEKS:
        print_result(week.heading)
        for number in week.lesson_numbers:
            print_result(f"{number:>4}  {names[number]:22}{load_lesson(number).title}")
