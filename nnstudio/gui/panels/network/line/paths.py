"""The positions in (w, b) that runs with one feature and no hidden layer have passed through."""

from copy import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from nnstudio.analysis.line_fit import get_line, is_line_model
from nnstudio.analysis.run_summaries import group_runs
from nnstudio.data.dataset import Dataset
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.plots.chart import LegendKey
from nnstudio.nn.arrays import Array
from nnstudio.training.run import Run
from nnstudio.training.run_training import replay_steps

MAX_PATH_COUNT = 4
MAX_REPLAYED_STEP_COUNT = 1000  # the path of a longer run goes straight from there to its current position


class TrainingPaths(QObject):
    """A run stores only its latest parameters. Training is deterministic, so a background job repeats its steps."""

    changed = Signal()

    def __init__(self, parent: QObject, runs: RunsModel, data: DataModel, jobs: BackgroundJobs) -> None:
        super().__init__(parent)
        self._runs, self._data, self._jobs = runs, data, jobs
        self._replays: dict[str, tuple[object, list[tuple[float, float]]]] = {}  # by run id: a cache key, and the lines

    def collect_paths(self, reference: Run) -> dict[LegendKey, Array]:
        """Return the path of each shown run that is a line on the same standardised data as `reference`."""
        shown = [run for run in self._runs.shown if is_line_model(run) and _is_comparable(run, reference)]
        self._replays = {run.id: self._replays[run.id] for run in shown if run.id in self._replays}
        paths = {}
        for group in group_runs(shown)[-MAX_PATH_COUNT:]:
            run = self._runs.load_weights(next((run for run in group.runs if run.id == reference.id), group.runs[0]))
            if run.parameters is not None:
                key = LegendKey(run.variant or self._runs.get_name(run), self._runs.colors.get_color(run))
                paths[key] = np.array([*self._request_lines(run)[: run.step_count], get_line(run)])
        return paths

    def _request_lines(self, run: Run) -> list[tuple[float, float]]:
        """Return the line before each step. The list is empty until the job has ended, and for a continued run."""
        key = run.settings, run.fingerprint
        if run.id not in self._replays or self._replays[run.id][0] != key:
            lines: list[tuple[float, float]] = []
            self._replays[run.id] = key, lines
            if not run.is_continuation and (dataset := self._data.find_run_dataset(run)):
                self._jobs.start(
                    f"path {run.id}", lambda _: _replay_lines(run, dataset), partial(self._store_lines, lines)
                )
        return self._replays[run.id][1]

    def _store_lines(self, destination: list[tuple[float, float]], lines: list[tuple[float, float]]) -> None:
        destination.extend(lines)
        self.changed.emit()


def _replay_lines(run: Run, dataset: Dataset) -> list[tuple[float, float]]:
    steps = replay_steps(run, dataset, MAX_REPLAYED_STEP_COUNT)
    return [get_line(replace(run, parameters=parameters)) for parameters in steps]


def _is_comparable(run: Run, reference: Run) -> bool:
    if run.source.is_points and reference.source.is_points:  # neither is standardised, and points may have been edited
        return True
    return (run.source, run.preprocessor) == (reference.source, reference.preprocessor)
