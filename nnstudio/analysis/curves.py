"""The lines, labels and limits of learning curves, shared by the window's plots and the report's charts."""

from collections.abc import Sequence
from math import floor, log10
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.loss_scale import compute_loss_ceiling
from nnstudio.nn.arrays import Array
from nnstudio.tasks.base import SPLITS, Metric
from nnstudio.tasks.regression import RMSE, RegressionTask
from nnstudio.training.run import Run

LOSS = Metric("loss", "Loss", higher_is_better=False)
MAX_GROUPS_WITH_TRAIN_CURVE = 3  # with more, two curves for each group would be illegible
MIXED_LOSSES_LABEL = "Losses, not on one scale"
RMSE_HEADROOM = 1.25  # of the axis limit to the highest RMSE that must be in view
MAX_RMSE_RATIO = 4  # to the baseline; a run that ends above it is cut off, unless all do


class Curve(NamedTuple):
    epochs: Array  # (point_count,), ascending
    values: Array  # (point_count,); NaN where nothing was measured
    band: Array | None = None  # (2, point_count): the minimum and maximum over seeds

    def drop_unmeasured(self) -> Curve:
        mask = np.isfinite(self.values)
        return Curve(self.epochs[mask], self.values[mask], None if self.band is None else self.band[:, mask])


def list_metrics(runs: Sequence[Run]) -> dict[str, Metric]:
    """Return the loss and the metrics of the tasks of `runs`, by name."""
    return {LOSS.name: LOSS} | {metric.name: metric for run in runs for metric in run.task.metrics}


def get_score_unit(run: Run) -> object:
    """Return a key that is equal for runs whose first metrics may share an axis."""
    if not isinstance(run.task, RegressionTask):
        return run.task.name
    return run.task.target_name, None if run.source.is_points else run.source.name


def format_metric_label(runs: Sequence[Run], metric: Metric) -> str:
    if metric == RMSE:
        return f"{metric.label} of {runs[0].task.output_names[0]}"
    if metric != LOSS:
        return metric.label
    if len({(run.settings.cost, get_score_unit(run)) for run in runs}) != 1:
        return MIXED_LOSSES_LABEL
    is_standardized = isinstance(runs[0].task, RegressionTask) and not runs[0].source.is_points
    return "Loss (standardised target)" if is_standardized else LOSS.label


def format_clipping_note(metric: Metric) -> str:
    return f"higher {'losses' if metric == LOSS else 'values'} are cut off"


def compute_ceiling(runs: Sequence[Run], metric: Metric) -> float:
    """Return the value above which the axis of `metric` is clipped, or infinity."""
    if metric == RMSE:
        return _compute_rmse_ceiling(runs)
    return compute_loss_ceiling(runs) if metric == LOSS else np.inf


def _compute_rmse_ceiling(runs: Sequence[Run]) -> float:
    """Keep the baseline and the ends of the curves in view, but not a start or a blow-up far above them."""
    baseline = max((run.task.baseline or 0 for run in runs), default=0)
    curves = (extract_curve([run], f"{split}_{RMSE.name}") for run in runs for split in SPLITS)
    ends = [float(curve.drop_unmeasured().values[-1]) for curve in curves if curve]
    visible_ends = [end for end in ends if end <= MAX_RMSE_RATIO * baseline] or ends
    return RMSE_HEADROOM * max([baseline, *visible_ends]) or np.inf


def extract_curve(runs: Sequence[Run], column: str, layer_index: int | None = None) -> Curve | None:
    """Return the mean of a history column over `runs`, or None if it holds no measurement.

    `layer_index` selects a trainable layer from a per-layer column. Each run contributes up to its latest epoch.
    """
    curves = [
        Curve(history["epoch"], history[column] if layer_index is None else history[column][:, layer_index])
        for run in runs
        if len(history := run.merge_histories()) and column in (history.dtype.names or ())
    ]
    if not curves:
        return None
    curve = curves[0] if len(curves) == 1 else _average_curves(curves)
    return curve if np.isfinite(curve.values).any() else None


def _average_curves(curves: Sequence[Curve]) -> Curve:
    epochs = max(curves, key=lambda curve: curve.epochs[-1]).epochs
    values = np.array([np.interp(epochs, curve.epochs, curve.values, right=np.nan) for curve in curves])
    counts = np.isfinite(values).sum(axis=0)
    means = np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)
    return Curve(epochs, means, np.array([np.fmin.reduce(values), np.fmax.reduce(values)]))


def subsample_evenly(values: Array, max_count: int) -> Array:
    """Return at most `max_count` evenly spaced rows of `values`, including the first and the last."""
    rows: Array = values[np.linspace(0, len(values) - 1, min(len(values), max_count)).astype(int)]
    return rows


def choose_tick_step(span: float, max_steps: float) -> float:
    """Return the smallest of 1, 2 and 5 times a power of ten that covers `span` in at most `max_steps` steps."""
    power = 10.0 ** floor(log10(span / max_steps))
    return next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= max_steps * 1.0001)
