"""A run's history: a structured array with a row for each measurement. NaN means not measured."""

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.tasks.base import SPLITS, Task

LAYER_COLUMNS = ("gradient_norm", "saturated_fraction")  # each holds a value for every trainable layer
MAX_BATCH_ROWS = 1024


def create_history(task: Task, layer_count: int, row_count: int = 0) -> Array:
    columns = [(name, "f8") for name in ("epoch", "seconds", *task.list_metric_columns())]
    return np.full(row_count, np.nan, [*columns, *((name, "f8", (layer_count,)) for name in LAYER_COLUMNS)])


def create_batch_history(row_count: int = 0) -> Array:
    """Return rows for single steps: the number of examples seen before the step, and the mean loss of its batch."""
    return np.zeros(row_count, [("examples", "f8"), ("loss", "f8")])


def extract_metrics(row: Array) -> dict[str, float]:
    """Return the metrics that were measured in `row`, by their column names."""
    columns = [name for name in row.dtype.names or () if name.startswith(SPLITS)]
    return {column: float(row[column]) for column in columns if np.isfinite(row[column])}


class HistoryBuffer:
    """Appends rows in amortised constant time, and never changes a view that it has returned."""

    def __init__(self, rows: Array) -> None:
        self._storage, self._row_count = rows, len(rows)

    def append_row(self, row: Array) -> Array:
        """Append `row`, an array of length 1, and return all rows."""
        if self._row_count == len(self._storage):
            self._storage = np.concatenate([self._storage, row, self._storage])
        self._storage[self._row_count] = row[0]
        self._row_count += 1
        return self._storage[: self._row_count]
