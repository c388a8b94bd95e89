"""Why a run cannot count towards a figure goal. Each `find_…_problem` returns a sentence, or "" if there is none.

The preprocessor, the parameters and the layers are what is scored, so they are certain. The source, the fingerprint,
the split sizes, the epochs and the settings are what the run's file states.
"""

from math import ceil

import numpy as np

from nnstudio.analysis.units import list_visible_layers
from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.tabular import ENGINEERED_FEATURES, TabularPreprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.errors import InputError
from nnstudio.formatting import format_count
from nnstudio.lessons.goals.pretrained import is_derived_from_pretrained
from nnstudio.lessons.goals.schema import LOSS, Goal
from nnstudio.lessons.schema import Lesson
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.tasks.registry import find_task_type
from nnstudio.training.run import Run
from nnstudio.training.settings import Settings, to_flag_name
from nnstudio.training.text_settings import configure_windows

FREE_SETTINGS = ("seed", "test_size")  # these may always change; the whole test split is scored in any case
MAX_QUOTED_LENGTH = 40


def find_run_problem(run: Run, dataset: Dataset, validation_count: int) -> str:
    """Check what every goal requires. The last `validation_count` of `dataset.train_validation` are held out."""
    if run.custom:
        return f"The run has its own {run.custom.describe_parts()}, written in Python. Goals are judged on settings."
    if run.status == "diverged":
        return "The run diverged."
    if run.is_active or run.status == "failed" or run.parameters is None:
        return "The run has no trained weights."
    if not np.isfinite(run.parameters).all():
        return "The run diverged: some of its weights are not finite."
    if is_derived_from_pretrained(run):
        return "The run is the pretrained network, or continues it. Train a new one, with a seed of your own."
    return (
        _find_source_problem(run.source, dataset.source)
        or _find_content_problem(run, dataset)
        or _find_split_problem(run, dataset, validation_count)
        or _find_preprocessor_problem(run, dataset)
    )


def _find_source_problem(source: DataSource, expected: DataSource) -> str:
    """Compare generated points. Files are compared by their content alone, since their paths differ anyway."""
    if not (source.is_points or expected.is_points):
        return ""
    if source.points is not None and expected.is_points:
        is_equal = source.list_points() == expected.list_points()
        return "" if is_equal else "The run was trained on edited points, not on the assignment's."
    if (source.points_name, source.curve_name) != (expected.points_name, expected.curve_name):
        return f"The run was trained on other data: {source.name[:MAX_QUOTED_LENGTH]}, not {expected.name}."
    if (noise := source.resolved_noise) != expected.resolved_noise:
        return f"The run was trained on points with noise {noise:g}; the assignment's is {expected.resolved_noise:g}."
    if (count := source.resolved_point_count) != expected.resolved_point_count:
        return f"The run was trained on {count:,} points; the assignment has {expected.resolved_point_count:,}."
    return ""


def _find_content_problem(run: Run, dataset: Dataset) -> str:
    if not isinstance(run.task, task_type := find_task_type(dataset)):
        return f"The run's task is {run.task.name}; the assignment's is {task_type.name}."
    if not run.preprocessor.is_compatible(dataset.preprocessor):
        return f"The run was trained on other data: its inputs or columns are not those of {dataset.source.name}."
    if not run.task.is_compatible(dataset):
        return f"The run's classes, or their order, are not those of {dataset.source.name}."
    if run.fingerprint is None:
        return "The run does not record which data it was trained on. Train it again."
    if run.fingerprint != dataset.fingerprint:
        return f"The run was trained on other data: its examples or splits are not those of {dataset.source.name}."
    return ""


def _find_split_problem(run: Run, dataset: Dataset, validation_count: int) -> str:
    total = len(dataset.train_validation)
    if not 0 < run.split_sizes.train <= total:
        return f"The run states {run.split_sizes.train:,} training examples; the assignment's data has {total:,}."
    if (seen_count := run.split_sizes.train + validation_count - total) > 0:
        return (
            f"The run was trained on {seen_count:,} of the {validation_count:,} validation examples, which would "
            f"inflate its figure. Keep validation-size at {validation_count:,} or more."
        )
    return ""


def _find_preprocessor_problem(run: Run, dataset: Dataset) -> str:
    """A table's statistics must be those of its training split, which exposes other data under a false fingerprint."""
    if not isinstance(run.preprocessor, TabularPreprocessor) or run.is_continuation:  # that inherits its statistics
        return ""
    expected = dataset.fit_preprocessor(run.split_sizes.train, _list_engineered_features(run))
    assert isinstance(expected, TabularPreprocessor)
    actual_values, expected_values = _list_statistics(run.preprocessor), _list_statistics(expected)
    if len(actual_values) == len(expected_values) and np.allclose(actual_values, expected_values, 1e-4, 1e-6):
        return ""
    return f"The run's preprocessor was not fitted to the training examples of {dataset.source.name}."


def find_vocabulary_problem(run: Run, expected: Preprocessor) -> str:
    """Characters outside a vocabulary share one token, so a smaller vocabulary would lower the loss."""
    if not (isinstance(expected, TextPreprocessor) and isinstance(run.task, NextTokenTask)):
        return ""
    if run.task.vocabulary == expected.vocabulary and run.preprocessor == configure_windows(expected, run.settings):
        return ""
    return (
        f"The run's vocabulary of {len(run.task.vocabulary):,} tokens is not the assignment's, of "
        f"{len(expected.vocabulary):,}, so their figures cannot be compared. Keep the assignment's train-size."
    )


def _list_statistics(preprocessor: TabularPreprocessor) -> list[float]:
    ranges = [(column.minimum, column.maximum) for column in preprocessor.columns]
    return [value for values in (*ranges, *preprocessor.features) for value in values]


def _list_engineered_features(run: Run) -> tuple[str, ...]:
    """Read them from the preprocessor that computes them, not from the settings."""
    features = run.preprocessor.features if isinstance(run.preprocessor, TabularPreprocessor) else ()
    products = {(feature.column, feature.factor_column) for feature in features}
    return tuple(name for name, (_, *pair) in ENGINEERED_FEATURES.items() if tuple(pair) in products)


def find_limit_problem(run: Run, goal: Goal, lesson: Lesson, dataset: Dataset) -> str:
    """Check the limits of `goal`, for a run that `find_run_problem` accepts."""
    return (
        _find_input_problem(run, goal, lesson.resolve_assignment_settings(dataset))
        or _find_size_problem(run, goal)
        or _find_setting_problem(run, goal, lesson, dataset)
    )


def _find_input_problem(run: Run, goal: Goal, expected: Settings) -> str:
    """Further features or examples ease the task, so they count only where the assignment names them."""
    changeable = goal.changeable_settings or ()
    if "made_inputs" not in changeable and set(_list_engineered_features(run)) - set(expected.engineered_features):
        return "The run has engineered features, which this goal does not allow."
    if "my_drawings" not in changeable and run.split_sizes.drawings and not expected.my_drawings:
        return "The run was also trained on the student's own drawings, which this goal does not allow."
    if run.architecture.has_backbone and run.settings.hidden[:1] != expected.hidden[:1]:
        return "The run is built on a pretrained backbone, and the assignment's network is not."
    if goal.metric == LOSS and (run.settings.cost, run.settings.output) != (expected.cost, expected.output):
        return f"The goal is for the {expected.cost} loss on a {expected.output} output, and the run has another."
    return ""


def _find_size_problem(run: Run, goal: Goal) -> str:
    sizes = [
        (run.architecture.size.parameter_count, goal.max_parameters, "parameter"),
        (_count_hidden_layers(run), goal.max_layers, "hidden layer"),
        (max(ceil(round(run.epoch, 6)), run.first_epoch, len(run.history)), goal.max_epochs, "epoch"),
        (run.split_sizes.train, goal.max_train_size, "training example"),
    ]
    for count, limit, noun in sizes:
        if limit is not None and count > limit:
            return f"The run has {format_count(count, noun)}; the limit is {limit:,}."
    if (limit := goal.max_train_size) is not None and (count := run.split_sizes.epoch_size) > limit:
        return f"With its pen styles, scribbles and drawings, the run has {count:,} examples; the limit is {limit:,}."
    is_continuation = run.is_continuation or run.first_epoch > 0
    if is_continuation and (goal.max_train_size is not None or goal.changeable_settings is not None):
        return "The run continues another, whose settings it does not record. Train it in one go."
    return ""


def _count_hidden_layers(run: Run) -> int:
    """Count those with weights. A residual block is two, with or without a projection, and frozen layers count."""
    if isinstance(run.preprocessor, TextPreprocessor) and run.preprocessor.is_sequential:
        return len(run.settings.hidden)  # the embedding, and one for each transformer block
    *hidden_layers, _ = list_visible_layers(run.architecture.build_unallocated_model())
    return sum(any(parameter.is_weight for parameter in layer.module.parameters()) for layer in hidden_layers)


def _find_setting_problem(run: Run, goal: Goal, lesson: Lesson, dataset: Dataset) -> str:
    if goal.changeable_settings is None:
        return ""
    changeable, settings = {*goal.changeable_settings, *FREE_SETTINGS}, run.settings
    starting = lesson.resolve_assignment_settings(dataset)
    if not starting.overrides and all(override.name in changeable for override in settings.overrides):
        changeable.add("steering")
    differences = settings.find_differences(starting)
    changes = {name: getattr(settings, name) for name in changeable & differences.keys()}
    try:  # an allowed change can alter other defaults, as a cost does its output
        adapted = lesson.resolve_assignment_settings(dataset, changes)
    except InputError as error:
        return f"The run's settings do not fit the assignment's: {error}"
    for name, value in differences.items():
        if getattr(settings, name) != getattr(adapted, name):
            change = f"{to_flag_name(name)} from {starting.format_value(name)} to {value[:MAX_QUOTED_LENGTH]}"
            return f"The run changes {change}, which this goal does not allow."
    return ""
