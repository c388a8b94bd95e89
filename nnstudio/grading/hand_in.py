"""A hand-in: the report that a teacher reads, with the data that the grader reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.errors import InputError
from nnstudio.export.report.document import StudentWork, render_report
from nnstudio.export.report.examples import describe_examples
from nnstudio.export.report.goals import GoalSection, build_goal_section
from nnstudio.formatting import format_count
from nnstudio.grading.hand_in_format import (
    MAX_HAND_IN_BYTES,
    MAX_LINE_LENGTH,
    Answers,
    create_answers,
    decode_hand_in,
    encode_hand_in,
)
from nnstudio.grading.payload import embed_blocks
from nnstudio.lessons.goals.figures import judge_figure_goals
from nnstudio.lessons.goals.judging import judge_goals
from nnstudio.lessons.goals.result import GoalResult
from nnstudio.lessons.schema import Lesson
from nnstudio.storage.loading import load_dataset
from nnstudio.training.run import Run
from nnstudio.training.run_names import generate_run_names

BYTES_PER_PARAMETER = 5.4  # a float32 in lines of base64
REPORT_BYTES, REPORT_BYTES_PER_RUN = 10_000, 70_000  # typical, for tables, curves and images


@dataclass(frozen=True, kw_only=True)
class HandIn(StudentWork):
    """A student's work on the assignment `lesson`. Parsing restores the fields of `Answers`, and `runs`."""

    title: str = ""  # of the assignment; `render_hand_in` takes the lesson's by default
    digest: str = ""  # likewise, its `Lesson.goal_digest`
    answers: Mapping[int, str] = field(default_factory=dict)  # by the index of a written goal
    typed_values: Mapping[int, Mapping[str, str]] = field(default_factory=dict)  # by the index of a by-hand goal
    runs: Sequence[Run] = ()  # graded, so their weights are in the file. After parsing, each has a name
    ungraded_runs: Sequence[Run] = ()  # only shown in the report
    problems: Sequence[str] = ()  # after parsing, a sentence for each run that could not be read


def judge_hand_in(hand_in: HandIn, lesson: Lesson) -> list[GoalResult]:
    """Return each goal's result as the student sees it, on validation data."""
    figure_results = {}
    if any(goal.kind == "figure" for goal in lesson.goals):
        figure_results = judge_figure_goals(lesson, hand_in.runs, load_dataset(lesson.source), "validation")
    return judge_goals(lesson, figure_results, hand_in.student_id, hand_in.typed_values, hand_in.answers)


def estimate_hand_in_bytes(hand_in: HandIn) -> float:
    parameter_count = sum(run.architecture.size.parameter_count for run in hand_in.runs)
    history_bytes = sum(run.history.nbytes + run.interim_history.nbytes for run in hand_in.runs)
    report_bytes = REPORT_BYTES + REPORT_BYTES_PER_RUN * (len(hand_in.runs) + len(hand_in.ungraded_runs))
    return BYTES_PER_PARAMETER * (parameter_count + history_bytes / 4) + report_bytes


def describe_contents(hand_in: HandIn) -> str:
    """Return sentences that tell the student what the file reveals."""
    sentences = [f"It holds your ID, name, notes and answers{', and the step in view' * bool(hand_in.step)}."]
    if hand_in.runs:
        names = ", ".join(f"“{name}”" for name in list_run_names(hand_in)[: len(hand_in.runs)])
        sentences.append(f"For grading, it has the weights of {format_count(len(hand_in.runs), 'run')}: {names}.")
    if runs := [*hand_in.runs, *hand_in.ungraded_runs]:
        sentences.append(
            f"It has the settings, curves, scores and class or target names of {format_count(len(runs), 'run')}."
        )
    if any(isinstance(run.preprocessor, TabularPreprocessor) and not run.source.is_points for run in hand_in.runs):
        sentences.append("With the weights come each column's name, range, typical value and categories.")
    return " ".join([*sentences, describe_examples(runs)]).strip()


def collect_answers(hand_in: HandIn) -> Answers:
    """Return what the file stores beside the runs. Raises `InputError` if the ID is blank or a limit is exceeded."""
    lesson = hand_in.lesson
    if not hand_in.student_id.strip():
        raise InputError("An assignment needs your student ID.", code="missing-student-id")
    return create_answers(
        student_id=hand_in.student_id.strip(),
        student=hand_in.student.strip(),
        notes=hand_in.notes,
        title=hand_in.title or (lesson.title if lesson else ""),
        digest=hand_in.digest or (lesson.goal_digest if lesson else ""),
        answers=hand_in.answers,
        typed_values=hand_in.typed_values,
        run_names=[name[:MAX_LINE_LENGTH] for name in list_run_names(hand_in)[: len(hand_in.runs)]],
    )


def list_run_names(hand_in: HandIn) -> list[str]:
    """Return the names of `runs`, and then of `ungraded_runs`."""
    runs = [*hand_in.runs, *hand_in.ungraded_runs]
    names = generate_run_names(runs)
    return [run.name or names[run.id] for run in runs]


def render_hand_in(hand_in: HandIn, results: Sequence[GoalResult] | None = None) -> bytes:
    """Return the HTML file, or raise `InputError` if the grader would reject any of it.

    `results` are those of `judge_hand_in`, if the caller already has them.
    """
    blocks = encode_hand_in(collect_answers(hand_in), hand_in.runs)
    runs = [*hand_in.runs, *hand_in.ungraded_runs]
    run_names = {run.id: name for run, name in zip(runs, list_run_names(hand_in), strict=True)}
    goal_sections = []
    if lesson := hand_in.lesson:
        goal_sections = _build_goal_sections(hand_in, lesson, results or judge_hand_in(hand_in, lesson))
    content = embed_blocks(render_report(runs, run_names, hand_in, goal_sections), blocks)
    if len(content) > MAX_HAND_IN_BYTES:
        message = f"The hand-in has {len(content) / 1e6:,.0f} MB, and the maximum is {MAX_HAND_IN_BYTES / 1e6:.0f} MB."
        raise InputError(message, code="size-limit")
    return content


def _build_goal_sections(hand_in: HandIn, lesson: Lesson, results: Sequence[GoalResult]) -> list[GoalSection]:
    run_names, sections = list_run_names(hand_in), []
    for index, (goal, result) in enumerate(zip(lesson.goals, results, strict=True)):
        run_name = "" if result.run_index is None else run_names[result.run_index]
        answer, typed_values = hand_in.answers.get(index, ""), hand_in.typed_values.get(index, {})
        sections.append(build_goal_section(goal, result, run_name, answer, typed_values))
    return sections


def parse_hand_in(content: bytes) -> HandIn:
    """Read an untrusted hand-in. No file is accessed, and the caller must not load a run's `source` either."""
    answers, runs, problems = decode_hand_in(content)
    return HandIn(**answers.model_dump(exclude={"version", "run_names"}), runs=runs, problems=problems)
