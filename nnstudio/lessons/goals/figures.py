"""Judges figure goals by scoring the weights of runs on the assignment's own data. No stored figure is read."""

from collections.abc import Sequence
from math import isfinite, log
from typing import Literal, NamedTuple

import numpy as np

from nnstudio.data.dataset import Dataset
from nnstudio.errors import InputError
from nnstudio.lessons.goals.eligibility import find_limit_problem, find_run_problem, find_vocabulary_problem
from nnstudio.lessons.goals.result import GoalResult
from nnstudio.lessons.goals.schema import Goal
from nnstudio.lessons.schema import Lesson
from nnstudio.nn.arrays import Array
from nnstudio.tasks.registry import find_task_type
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.evaluation import compute_run_logits, measure_metrics
from nnstudio.training.presets import DEFAULT_PRESET, load_preset
from nnstudio.training.run import Run
from nnstudio.training.split_sizes import SplitSizes

type JudgedSplit = Literal["validation", "test"]

MAX_WORK = 10**12  # multiply-adds to score one run on the test split, so that no hand-in stalls the grading
FIGURE_DECIMALS = 9  # so that 57 of 60 is exactly 95%


class Assessment(NamedTuple):
    """One run against one goal: its figure, or else the reason why it has none."""

    value: float | None
    reason: str = ""


class FigureJudge:
    """Students are judged on the "validation" split, and graded on the "test" split. Each is scored whole."""

    def __init__(self, lesson: Lesson, dataset: Dataset, split: JudgedSplit) -> None:
        """Raises `InputError` if the figures or the settings of `lesson` do not suit `dataset`."""
        lesson.check_goals(dataset)
        self._lesson, self._dataset = lesson, dataset
        settings = lesson.resolve_assignment_settings(dataset)
        sizes = SplitSizes.from_settings(settings, dataset)
        self._validation_count = _count_validation_examples(lesson, dataset, sizes)
        validation = dataset.train_validation[len(dataset.train_validation) - self._validation_count :]
        self._examples = dataset.test if split == "test" else validation
        training = dataset.train_validation[: sizes.train]
        self._preprocessor = dataset.fit_preprocessor(sizes.train) if dataset.is_text else dataset.preprocessor
        self._task = find_task_type(dataset).from_examples(training, dataset.test, self._preprocessor, settings.cost)

    def assess_run(self, run: Run) -> dict[int, Assessment]:
        """Return an assessment for each figure goal, by its index. The run is evaluated at most once."""
        goals = {index: goal for index, goal in enumerate(self._lesson.goals) if goal.kind == "figure"}
        try:
            problem = find_run_problem(run, self._dataset, self._validation_count)
            problem = problem or find_vocabulary_problem(run, self._preprocessor)
            problems = {
                index: problem or find_limit_problem(run, goal, self._lesson, self._dataset)
                for index, goal in goals.items()
            }
            metrics = {} if all(problems.values()) else self._measure_metrics(run)
        except InputError as error:
            return dict.fromkeys(goals, Assessment(None, f"The run could not be scored: {error.reason}"))
        return {
            index: Assessment(None, problems[index]) if problems[index] else _read_figure(goal, metrics)
            for index, goal in goals.items()
        }

    def _measure_metrics(self, run: Run) -> dict[str, float]:
        if not len(self._examples):
            raise InputError("the assignment has no validation examples to judge it on.", code="no-validation-split")
        if run.architecture.size.work * len(run.preprocessor.arrange_examples(self._dataset.test)) > MAX_WORK:
            raise InputError(f"it needs more than {MAX_WORK:.0e} multiply-adds on the test split.", code="size-limit")
        with np.errstate(all="ignore"):
            if self._dataset.is_text:  # the run has the assignment's vocabulary, and its context decides the windows
                sums = measure_metrics(run, self._examples)
                if not isfinite(sums.loss_sum):
                    raise InputError("its outputs overflow.", code="overflow")
                return self._task.compute_metrics(sums) | {"loss": sums.loss_sum / sums.example_count}
            z, task = compute_run_logits(run, self._examples.inputs), self._task
            if not np.isfinite(z).all():
                raise InputError("its outputs overflow.", code="overflow")
            if isinstance(task, RegressionTask) and isinstance(run.task, RegressionTask):
                task = task.model_copy(update={"predicts_sigma": run.task.predicts_sigma})
                z = _convert_outputs(z, run.task, task)
            sums = task.measure_batch(run.loss, z, task.encode_targets(self._examples.targets))
            try:
                return task.compute_metrics(sums) | {"loss": sums.loss_sum / sums.example_count}
            except OverflowError as error:
                raise InputError("its outputs overflow.", code="overflow") from error


def _count_validation_examples(lesson: Lesson, dataset: Dataset, sizes: SplitSizes) -> int:
    """Return how many examples every run must hold out. Unless the lesson sets it, the default preset's are enough."""
    if "validation-size" in lesson.settings and sizes.validation:
        return sizes.validation
    default_settings = load_preset(DEFAULT_PRESET).resolve_settings(dataset)
    unused_count = sizes.validation or len(dataset.train_validation) - sizes.train
    return min(unused_count, SplitSizes.from_settings(default_settings, dataset).validation)


def _convert_outputs(z: Array, source: RegressionTask, target: RegressionTask) -> Array:
    """Express `z` in the standardised units of `target`, since a run's own units could make any loss small."""
    converted = z.astype(np.float64)
    converted[:, 0] = target.standardize(converted[:, 0] * source.target_std + source.target_mean)
    converted[:, 1:] += log(source.target_std) - log(target.target_std)  # ln σ
    return converted


def _read_figure(goal: Goal, metrics: dict[str, float]) -> Assessment:
    value = metrics.get(goal.metric.name, np.nan)
    if not isfinite(value):
        return Assessment(None, f"The run's {goal.metric.name} is not a finite number.")
    return Assessment(round(100 * value, FIGURE_DECIMALS) if goal.metric.is_fraction else value)


def select_best_result(goal: Goal, assessments: Sequence[Assessment]) -> GoalResult:
    """Return the result of the best eligible run or, if there is none, the reason against the last run."""
    if not assessments:
        return GoalResult(0, goal.points, "missing", reason="There is no run.")
    values = {index: value for index, (value, _) in enumerate(assessments) if value is not None}
    if not values:
        return GoalResult(0, goal.points, "not-met", reason=assessments[-1].reason, run_index=len(assessments) - 1)
    index = max(values, key=lambda index: _compute_margin(goal, values[index]))
    if _compute_margin(goal, value := values[index]) >= 0:
        return GoalResult(goal.points, goal.points, "met", value, run_index=index)
    reason = f"{goal.metric.label} is {goal.format_figure(value)}, and must be {goal.format_bounds()}."
    return GoalResult(0, goal.points, "not-met", value, reason, index)


def _compute_margin(goal: Goal, value: float) -> float:
    """Return the distance from `value` to the nearer bound, which is negative outside the bounds."""
    lower_margin = np.inf if goal.minimum is None else value - goal.minimum
    return min(lower_margin, np.inf if goal.maximum is None else goal.maximum - value)


def judge_figure_goals(
    lesson: Lesson, runs: Sequence[Run], dataset: Dataset, split: JudgedSplit
) -> dict[int, GoalResult]:
    """Return the result of each figure goal, by its index in `lesson.goals`."""
    goals = {index: goal for index, goal in enumerate(lesson.goals) if goal.kind == "figure"}
    assessments = list(map(FigureJudge(lesson, dataset, split).assess_run, runs)) if goals else []
    return {index: select_best_result(goal, [row[index] for row in assessments]) for index, goal in goals.items()}
