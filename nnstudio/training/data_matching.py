"""Decides whether a dataset is the one that a run was trained on, with the same splits."""

from math import isclose
from pathlib import Path

from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.errors import InputError
from nnstudio.training.evaluation import measure_metrics
from nnstudio.training.run import Run


def is_training_path(run: Run, path: Path) -> bool:
    return run.split_sizes.train > 0 and path.resolve() == run.source.resolved_path.resolve()


def matches_training_data(run: Run, dataset: Dataset) -> bool:
    has_same_path = run.source.path is None if dataset.is_mnist else is_training_path(run, dataset.source.resolved_path)
    is_compatible = run.task.is_compatible(dataset) and run.preprocessor.is_compatible(dataset.preprocessor)
    return is_compatible and all(compare_splits(run, dataset.train_validation, dataset.test, has_same_path))


def check_training_data(run: Run, dataset: Dataset) -> None:
    """Raise unless `run` can continue on `dataset`. Other data would split differently, and leak into the test."""
    name = dataset.source.name
    if not (run.task.is_compatible(dataset) and run.preprocessor.is_compatible(dataset.preprocessor)):
        message = f"This run's network does not fit {name}: their inputs or classes differ."
        raise InputError(message, code="incompatible-data")
    if run.split_sizes.train and not matches_training_data(run, dataset):
        raise InputError(
            f"{name} has changed since this run was trained on it, so its training examples could end up in the test "
            "split. Train a new run on the data as it is now.",
            code="data-changed",
        )


def compare_splits(run: Run, train_validation: Examples, test: Examples, has_same_path: bool) -> tuple[bool, bool]:
    """Return whether `train_validation`, and whether `test`, is unchanged since `run` was planned."""
    if run.fingerprint:
        return train_validation.digest == run.fingerprint.train_validation, test.digest == run.fingerprint.test
    # A migration cannot supply a missing fingerprint without the data. The path, the counts and the loss must do.
    sizes, settings = run.split_sizes, run.settings
    if not (has_same_path and _reproduces_test_loss(run, test[: sizes.test])):
        return False, False
    return (
        _matches_count(len(train_validation), sizes.train + sizes.validation, uses_all=settings.train_size is None),
        _matches_count(len(test), sizes.test, uses_all=settings.test_size is None),
    )


def _reproduces_test_loss(run: Run, test: Examples) -> bool:
    """If a run used only part of its data, the counts do not show that the data has grown. The test loss does."""
    stored_loss = run.metrics.get("test_loss")
    if stored_loss is None or run.parameters is None or run.source.path is None:
        return True
    try:
        sums = measure_metrics(run, test)
    except InputError:  # the inputs have another size, or the classes differ
        return False
    return isclose(sums.loss_sum / sums.example_count, stored_loss, rel_tol=1e-3, abs_tol=1e-6)


def _matches_count(count: int, used_count: int, uses_all: bool) -> bool:
    return count == used_count if uses_all else count >= used_count
