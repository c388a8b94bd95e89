"""The default preset beside scikit-learn, by R² over five folds:  python -m benchmarks.regression DIRECTORY

DIRECTORY holds the files that `TABLES` names. Times are seconds of CPU for one fold, from the rows to the test score.
"""

import sys
import warnings
from collections import deque
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import print_table
from nnstudio.data.dataset import Dataset, DataSource, load_dataset
from nnstudio.data.examples import Examples
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import DEFAULT_PRESET, load_preset
from nnstudio.training.run_training import train_run

# For each file: the target, and the columns to leave out.
TABLES = {
    "insurance.csv": ("charges", None),
    "Concrete_Data.xls": ("last", None),
    "bike-day.csv": ("cnt", ("instant", "dteday", "casual", "registered")),
    "diabetes.tab.txt": ("Y", None),
    "Auto.csv": ("mpg", ("name",)),
    "auto-insurance.csv": ("last", None),
}


def _measure_nnstudio(dataset: Dataset) -> tuple[float, float]:
    """Return (R², seconds)."""
    start_time = process_time()
    [run] = plan_training(dataset, load_preset(DEFAULT_PRESET), {}).runs
    run = deque(train_run(run, dataset, TrainingControl()), 1)[0]
    return run.metrics["test_r2"], process_time() - start_time


def _measure_scikit_learn(dataset: Dataset, regressor: RegressorMixin) -> tuple[float, float]:
    """Return (R², seconds). scikit-learn needs no validation split, so it trains on that too."""
    start_time, training, test = process_time(), dataset.train_validation, dataset.test
    preprocessor = dataset.preprocessor.fit(training)
    model = TransformedTargetRegressor(make_pipeline(StandardScaler(), regressor), transformer=StandardScaler())
    model.fit(preprocessor.transform(training.inputs).astype(float), training.targets)
    return model.score(preprocessor.transform(test.inputs).astype(float), test.targets), process_time() - start_time


def _measure_row(path: Path) -> list[str]:
    target, excluded_columns = TABLES[path.name]
    full_dataset = load_dataset(DataSource(path=path, label_column=target, leave_out=excluded_columns))
    rows = Examples.concatenate([full_dataset.train_validation, full_dataset.test])
    results = []
    for training, test in KFold(5, shuffle=True, random_state=0).split(rows.inputs):
        dataset = replace(full_dataset, train_validation=rows[training], test=rows[test], is_copy=None)
        peers = LinearRegression(), MLPRegressor(random_state=0)
        results.append([_measure_nnstudio(dataset), *(_measure_scikit_learn(dataset, peer) for peer in peers)])
    (r2, linear_r2, network_r2), (seconds, _, network_seconds) = np.mean(results, axis=0).T
    scores = [f"{value:.3f}" for value in (r2, linear_r2, network_r2)]
    times = f"{seconds:.2f} / {network_seconds:.2f} = {seconds / network_seconds:.2f}"
    return [path.name, f"{len(rows):,}", *scores, f"{r2 - max(linear_r2, network_r2):+.3f}", times]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")  # MLPRegressor seldom converges within its default 200 epochs
    header = ["Table", "Rows", "NN Studio", "Linear", "MLPRegressor", "Difference", "Seconds, against MLPRegressor"]
    print_table(header, (_measure_row(Path(sys.argv[1]) / name) for name in TABLES))
