"""The default preset beside scikit-learn's default network, over five folds:  python -m benchmarks.tables TABLE..."""

import sys
import warnings
from collections import deque
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from time import perf_counter

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier

from benchmarks.common import print_table
from nnstudio.data.dataset import Dataset, DataSource, load_dataset
from nnstudio.data.examples import Examples
from nnstudio.data.readers.base import ReadResult
from nnstudio.data.splits import split_examples
from nnstudio.parallel.worker_process import call_in_process
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import DEFAULT_PRESET, load_preset
from nnstudio.training.run_training import train_run


def _measure_nnstudio(dataset: Dataset) -> tuple[float, float]:
    start_time = perf_counter()
    [run] = plan_training(dataset, load_preset(DEFAULT_PRESET), {}).runs
    run = deque(train_run(run, dataset, TrainingControl()), 1)[0]
    return run.metrics["test_accuracy"], perf_counter() - start_time


def _measure_scikit_learn(dataset: Dataset) -> tuple[float, float]:
    """Return (accuracy, seconds). scikit-learn needs no validation split, so it trains on that too."""
    warnings.simplefilter("ignore")  # it seldom converges within its default 200 epochs
    start_time, training, test = perf_counter(), dataset.train_validation, dataset.test
    preprocessor = dataset.preprocessor.fit(training)
    model = MLPClassifier(random_state=0).fit(preprocessor.transform(training.inputs), training.targets)
    return model.score(preprocessor.transform(test.inputs), test.targets), perf_counter() - start_time


def _measure_row(path: Path) -> list[str]:
    full_dataset = load_dataset(DataSource(path=path))
    rows = Examples.concatenate([full_dataset.train_validation, full_dataset.test])
    results = []
    for training, held_out in StratifiedKFold(5, shuffle=True, random_state=0).split(rows.inputs, rows.targets):
        splits = split_examples(ReadResult(rows[training], rows[held_out]))
        dataset = replace(
            full_dataset, train_validation=splits.train_validation, test=splits.test, is_copy=splits.is_copy
        )
        results.append([call_in_process(_measure_nnstudio, dataset), call_in_process(_measure_scikit_learn, dataset)])
    cells = [f"{100 * accuracy:.1f} in {seconds:.1f} s" for accuracy, seconds in np.mean(results, axis=0)]
    return [path.name, f"{len(rows):,}", *cells]


def main(paths: list[str]) -> None:
    print_table(["Table", "Rows", "NN Studio", "scikit-learn"], (_measure_row(Path(path)) for path in paths))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    # Worker processes find functions by their module's name, and do not import the main module.
    import_module("benchmarks.tables").main(sys.argv[1:])
