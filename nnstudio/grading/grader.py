"""Grades hand-ins one at a time, by scoring their weights on the assignment's own test split."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from copy import replace
from math import isclose
from pathlib import Path

from nnstudio.errors import InputError, report_file_errors
from nnstudio.grading.grade import Grade
from nnstudio.grading.hand_in import HandIn, parse_hand_in
from nnstudio.grading.hand_in_format import MAX_LINE_LENGTH
from nnstudio.grading.marks import MarkStore
from nnstudio.grading.similarity import compute_run_signature
from nnstudio.grading.sources import SourceFile, iterate_source_files
from nnstudio.grading.uploaders import find_email, identify_uploader
from nnstudio.lessons.goals.figures import Assessment, FigureJudge, select_best_result
from nnstudio.lessons.goals.judging import judge_goals
from nnstudio.lessons.goals.result import GoalResult
from nnstudio.lessons.goals.schema import LOSS
from nnstudio.lessons.schema import Lesson
from nnstudio.progress import ProgressCallback, ignore_progress
from nnstudio.storage.loading import load_dataset
from nnstudio.training.run import Run

STORED_FIGURE_TOLERANCE = 0.01  # relative


def grade_hand_ins(
    lesson: Lesson, path: Path, progress: ProgressCallback = ignore_progress, ignored_paths: Sequence[Path] = ()
) -> Iterator[Grade]:
    """Yield a grade, with its stored marks, for each file in the directory or zip `path`. `flag_grades` comes next.

    `ignored_paths` are the teacher's own files, such as a gradebook, which may be in the same directory.
    Raises `InputError` for a problem with `lesson`, its data or `path` itself, and never for a student's file.
    """
    if not lesson.is_assignment:
        raise InputError(f"“{lesson.title}” has no [[goals]], so there is nothing to grade.", code="no-assignment")
    grader, ignored = _Grader(lesson), {ignored_path.resolve() for ignored_path in ignored_paths}
    directory = path.resolve()
    with closing(iterate_source_files(path)) as files:
        for file in files:
            progress(file.fraction)
            if directory / file.name not in ignored:
                yield grader.grade_file(file)
    progress(1)


def load_hand_in(path: Path, file: str) -> HandIn:
    """Read again the hand-in whose `Grade.file` is `file`. The caller must not load a run's `source`."""
    with closing(iterate_source_files(path, file)) as files:
        for candidate in files:
            if candidate.name == file:
                with report_file_errors(Path(file)):
                    return parse_hand_in(candidate.read())
    raise InputError(f"{path} no longer has the file {file}.", code="missing-file")


class _Grader:
    """Holds what all hand-ins share: the data, which is loaded once, and the marks."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson, self._digest, self._marks = lesson, lesson.goal_digest, MarkStore(lesson)
        self._figure_goals = {index: goal for index, goal in enumerate(lesson.goals) if goal.kind == "figure"}
        if self._figure_goals:
            dataset = load_dataset(lesson.source)
            self._judge = FigureJudge(lesson, dataset, "test")
            self._test_count = len(dataset.test)
            self._seed = lesson.resolve_assignment_settings(dataset).seed

    def grade_file(self, file: SourceFile) -> Grade:
        uploader = identify_uploader(file.name)
        grade = Grade(
            file=file.name,
            student=uploader.name,
            email=uploader.email,
            platform_id=uploader.platform_id,
            results=[GoalResult(0, goal.points, "missing", reason="Not graded.") for goal in self._lesson.goals],
            is_graded=False,
        )
        try:
            hand_in = parse_hand_in(file.read())
            grade = replace(
                grade,
                student_id=hand_in.student_id,
                student=hand_in.student or grade.student,
                email=find_email(hand_in.student_id) or grade.email,
                notes=hand_in.notes,
            )
            return self._grade_hand_in(grade, hand_in)
        except InputError as error:
            reason = str(error)
        except Exception as error:  # whatever one file provokes, the others must still be graded
            reason = f"it caused an unexpected {type(error).__name__} ({str(error)[:MAX_LINE_LENGTH]})."
        return replace(grade, problems=[f"The file was not graded: {reason}"])

    def _grade_hand_in(self, grade: Grade, hand_in: HandIn) -> Grade:
        lesson = self._lesson
        problems = [*self._check_assignment(hand_in), *hand_in.problems]
        runs = hand_in.runs if self._figure_goals else ()
        assessments = [self._judge.assess_run(run) for run in runs]
        figure_results = {
            index: select_best_result(goal, [row[index] for row in assessments])
            for index, goal in self._figure_goals.items()
        }
        problems += _explain_ineligible_runs(runs, assessments)
        for run, row in zip(runs, assessments, strict=True):
            problems += self._check_stored_figures(run, row)
        answers = {
            index: answer
            for index, goal in enumerate(lesson.goals)
            if goal.kind == "written" and (answer := hand_in.answers.get(index, "")).strip()
        }
        grade = replace(
            grade,
            results=judge_goals(lesson, figure_results, hand_in.student_id, hand_in.typed_values, answers),
            answers=answers,
            typed_values=hand_in.typed_values,
            problems=list(dict.fromkeys(problems)),
            is_graded=True,
            run_signatures=[compute_run_signature(run, self._seed) for run in runs],
        )
        return self._marks.apply_marks(grade)

    def _check_stored_figures(self, run: Run, assessments: dict[int, Assessment]) -> Iterator[str]:
        """Yield a sentence if the run, and so the readable report, states a figure that its weights do not give."""
        if run.split_sizes.test != self._test_count:
            return
        for index, (value, _) in assessments.items():
            goal = self._figure_goals[index]
            stored = run.metrics.get(f"test_{goal.metric.name}")
            if value is None or stored is None or goal.metric == LOSS:  # a stored loss may have other units
                continue
            scale = 100 if goal.metric.is_fraction else 1
            tolerance = 1.5 * scale / self._test_count  # another machine's rounding may change one prediction
            if not isclose(scale * stored, value, rel_tol=STORED_FIGURE_TOLERANCE, abs_tol=tolerance):
                yield (
                    f"The run “{run.name}” states a test {goal.metric.name} of {goal.format_figure(scale * stored)}, "
                    f"but its weights give {goal.format_figure(value)}, which was used."
                )

    def _check_assignment(self, hand_in: HandIn) -> list[str]:
        """Raise `InputError` if both the title and the goals differ. A teacher may have amended either one."""
        title, has_same_goals = hand_in.title[:MAX_LINE_LENGTH], hand_in.digest == self._digest
        if hand_in.title != self._lesson.title:
            if not has_same_goals:
                raise InputError(f"it is for the wrong assignment, “{title}”.", code="wrong-assignment")
            return [f"It is for an assignment with another title, “{title}”, but the same goals."]
        if has_same_goals:
            return []
        return ["It is for another version of the assignment, with other data, settings or goals. This one was used."]


def _explain_ineligible_runs(runs: Sequence[Run], assessments: Sequence[dict[int, Assessment]]) -> Iterator[str]:
    """Yield a sentence for each run that counts for no goal. Missing a bound is a result, and not a problem."""
    for run, row in zip(runs, assessments, strict=True):
        if all(assessment.value is None for assessment in row.values()):
            reasons = dict.fromkeys(assessment.reason for assessment in row.values())
            yield f"The run “{run.name}” earns nothing. {' '.join(reasons)}"
