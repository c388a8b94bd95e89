"""The report's learning curves, laid out in SVG coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.curves import (
    LOSS,
    MAX_GROUPS_WITH_TRAIN_CURVE,
    choose_tick_step,
    compute_ceiling,
    extract_curve,
    format_clipping_note,
    format_metric_label,
    get_score_unit,
    subsample_evenly,
)
from nnstudio.analysis.diagnosis import get_held_out_split
from nnstudio.analysis.run_summaries import RunGroup, group_runs
from nnstudio.analysis.value_axes import format_ticks
from nnstudio.export.report.elements import NEUTRAL_COLOR, get_color
from nnstudio.nn.arrays import Array
from nnstudio.tasks.base import Metric
from nnstudio.tasks.regression import RMSE
from nnstudio.training.run import Run

MAX_POINTS = 400  # of one line
LABEL_HEIGHT = 12


class Frame(NamedTuple):
    """The size of a chart, and the edges of its plot area."""

    width: int
    height: int
    left: int
    right: int
    top: int
    bottom: int


FRAME = Frame(width=460, height=280, left=52, right=448, top=28, bottom=244)


class Series(NamedTuple):
    group_index: int
    is_training: bool
    points: Array  # (point_count, 2): epoch and value


class Line(NamedTuple):
    path: str
    color: str
    is_dashed: bool


class EndLabel(NamedTuple):
    """A group's number at the end of its line, so that colour is not the only cue."""

    x: float
    y: float
    color: str
    number: int


@dataclass(frozen=True)
class Chart:
    title: str
    lines: Sequence[Line] = ()  # empty if the metric was not measured
    x_ticks: Sequence[tuple[float, str]] = ()  # coordinate and label
    y_ticks: Sequence[tuple[float, str]] = ()
    end_labels: Sequence[EndLabel] = ()
    note: str = ""  # after the title
    frame: Frame = FRAME


class ChartSection(NamedTuple):
    charts: list[Chart]
    legend: list[tuple[str, str]]  # the colour and the name of each group
    note: str


def build_chart_section(runs: Sequence[Run], run_names: Mapping[str, str]) -> ChartSection | None:
    """Return a chart of the loss and one of the first metric for each target, or None if no run has a history."""
    groups = [group for group in group_runs(runs) if any(len(run.merge_histories()) for run in group.runs)]
    if not groups:
        return None
    metrics_by_unit = {get_score_unit(group.runs[0]): group.runs[0].task.metrics[0] for group in groups}
    charts = [_build_chart(dict(enumerate(groups)), LOSS, len(groups))]
    for unit, metric in metrics_by_unit.items():
        members = {index: group for index, group in enumerate(groups) if get_score_unit(group.runs[0]) == unit}
        charts.append(_build_chart(members, metric, len(groups)))
    legend = [(get_color(index), group.format_row_header(run_names)[0]) for index, group in enumerate(groups)]
    note = f"Solid: {' or '.join(sorted({get_held_out_split(run) for run in runs}))}."
    note += " Dashed: training." * (len(groups) <= MAX_GROUPS_WITH_TRAIN_CURVE)
    note += " Each seed has its own curve." * any(len(group.runs) > 1 for group in groups)
    note += " The grey line is the RMSE of always predicting the mean." * (RMSE in metrics_by_unit.values())
    return ChartSection(charts, legend, note)


def _build_chart(groups: Mapping[int, RunGroup], metric: Metric, group_count: int) -> Chart:
    """`groups` is keyed by the index in the legend, which lists `group_count` groups."""
    runs = [run for group in groups.values() for run in group.runs]
    if not (curves := _collect_series(groups, metric, group_count <= MAX_GROUPS_WITH_TRAIN_CURVE)):
        return Chart(format_metric_label(runs, metric))
    epochs, values = np.concatenate([curve.points for curve in curves]).T
    last_epoch = max(epochs.max(), 1e-6)
    if epochs.any():
        values = values[epochs >= min(1, 0.05 * last_epoch)]  # the first steps would dominate the range
    ceiling = compute_ceiling(runs, metric)
    minimum, maximum = min(values.min(), ceiling, 0 if metric == LOSS else np.inf), min(values.max(), ceiling)
    baseline = min((run.task.baseline for run in runs if run.task.baseline), default=None) if metric == RMSE else None
    if baseline:
        minimum, maximum = 0, max(maximum, baseline)
    x_ticks, y_ticks = _choose_ticks(0, last_epoch), _choose_ticks(minimum, maximum)
    if metric.is_fraction and y_ticks[1] <= 1:
        y_ticks = y_ticks[y_ticks <= 1 + 1e-9]

    lines, line_ends = [], {}
    for curve in curves:
        xs, ys = _map_x(curve.points[:, 0], x_ticks), _map_y(curve.points[:, 1], y_ticks)
        path = "M" + "L".join(f"{x} {y}" for x, y in zip(xs, ys, strict=True))
        lines.append(Line(path, get_color(curve.group_index), is_dashed=curve.is_training))
        if not curve.is_training and group_count > 1:
            line_ends[curve.group_index] = xs[-1], np.clip(ys[-1], FRAME.top, FRAME.bottom)
    if baseline:
        path = f"M{FRAME.left} {_map_y(np.array(baseline), y_ticks)}H{FRAME.right}"
        lines.append(Line(path, NEUTRAL_COLOR, is_dashed=True))
    y_labels = [f"{100 * value:.4g}%" for value in y_ticks] if metric.is_fraction else format_ticks(y_ticks.tolist())
    return Chart(
        format_metric_label(runs, metric),
        lines,
        x_ticks=[(x, f"{epoch:.6g}") for x, epoch in zip(_map_x(x_ticks, x_ticks), x_ticks, strict=True)],
        y_ticks=list(zip(_map_y(y_ticks, y_ticks), y_labels, strict=True)),
        end_labels=_layout_end_labels(line_ends),
        note=format_clipping_note(metric) if values.max() > ceiling else "",
    )


def _collect_series(groups: Mapping[int, RunGroup], metric: Metric, includes_training: bool) -> list[Series]:
    """Return each run's held-out curve, and its training curve if `includes_training`."""
    series = []
    for index, group in groups.items():
        for run in group.runs:
            for split in [get_held_out_split(run), *["train"] * includes_training]:
                if curve := extract_curve([run], f"{split}_{metric.name}"):
                    epochs, values, _ = curve.drop_unmeasured()
                    points = subsample_evenly(np.column_stack([epochs, values]), MAX_POINTS)
                    series.append(Series(index, split == "train", points))
    return series


def _map_x(epochs: Array, ticks: Array) -> Array:
    return np.interp(epochs, ticks[[0, -1]], (FRAME.left, FRAME.right)).round(1)


def _map_y(values: Array, ticks: Array) -> Array:
    """Unlike `_map_x`, extrapolate, so that a line that leaves the plot area keeps its slope."""
    ys: Array = FRAME.bottom + (values - ticks[0]) / (ticks[-1] - ticks[0]) * (FRAME.top - FRAME.bottom)
    return ys.clip(-9999, 9999).round(1)


def _layout_end_labels(line_ends: Mapping[int, tuple[float, float]]) -> list[EndLabel]:
    """Put a label beside each (x, y) of `line_ends`, moved down as far as needed to clear the previous label."""
    labels, label_y = [], -np.inf
    for group_index, (x, y) in sorted(line_ends.items(), key=lambda item: item[1][1]):
        label_y = max(y + 4, label_y + LABEL_HEIGHT)
        labels.append(EndLabel(x + 3, label_y, get_color(group_index), group_index + 1))
    return labels


def _choose_ticks(minimum: float, maximum: float) -> Array:
    """Return about five round values whose range includes `minimum` and `maximum`."""
    step = choose_tick_step(max(maximum - minimum, 1e-3 * abs(maximum)) or 1e-3, max_steps=5)
    last = ceil(maximum / step - 1e-9)
    return np.array([index * step for index in range(min(floor(minimum / step), last - 1), last + 1)])
