"""Build charts from runs: metric histories, per-layer histories, shift tests and published results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from PySide6.QtCore import Qt

from nnstudio.analysis.curves import (
    LOSS,
    MAX_GROUPS_WITH_TRAIN_CURVE,
    MIXED_LOSSES_LABEL,
    RMSE_HEADROOM,
    compute_ceiling,
    extract_curve,
    format_clipping_note,
    format_metric_label,
    list_metrics,
    subsample_evenly,
)
from nnstudio.analysis.diagnosis import diagnose_run, find_best_epoch, get_baseline_score, get_held_out_split
from nnstudio.analysis.run_summaries import RunGroup, group_runs
from nnstudio.analysis.units import list_weight_labels
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.plots.chart import DASH_DOTTED, DASHED, DOTTED, SOLID, Annotation, Chart, LegendKey, Line
from nnstudio.lessons.schema import Lesson, Variant
from nnstudio.nn.activation_list import create_activation
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.arrays import Array
from nnstudio.tasks.base import Metric
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.tasks.regression import RMSE
from nnstudio.training.run import Run
from nnstudio.training.run_names import describe_shared_settings

SPLIT_LABELS = {"train": "Training", "validation": "Validation", "test": "Test"}
OVERRIDE_LABELS = {"learning_rate": "rate", "l2": "L2", "dropout": "dropout"}
BASELINE_LABEL, MEAN_BASELINE_LABEL = "chance", "always predict the mean"
PUBLISHED_KEY = LegendKey("Published", None, DASH_DOTTED)
GROUP_STYLES = (SOLID, DASHED, DOTTED)
MIN_FRACTION_SPAN = 0.04  # of a percentage axis; on a narrower one, noise would look like learning
MAX_LAYER_LINES = 6  # of a deeper network, evenly spaced hidden layers are charted
MAX_STEP_AXIS_LENGTH = 100
MAX_SPARSE_ROWS = 100  # of batch losses; a line with more is drawn thin
MAX_DETAILED_GROUPS = 2  # with more, only the selected group's secondary curves are at full strength
MAX_GROUPS_WITH_BANDS = 3  # with more, only the selected group has a band


def choose_default_splits(runs: Sequence[Run]) -> list[str]:
    """Return the held-out splits of `runs`, preceded by "train" if there are only a few ungrouped runs."""
    held_out = sorted({get_held_out_split(run) for run in runs})
    is_crowded = len(runs) > MAX_GROUPS_WITH_TRAIN_CURVE or any(run.group for run in runs)
    return held_out if is_crowded else ["train", *held_out]


def choose_split_style(split: str, splits: Sequence[str]) -> Qt.PenStyle:
    """Return the line style of `split`. Of validation, test and train, the first that is in `splits` is solid."""
    if split == "train":
        return DASHED if len(splits) > 1 else SOLID
    return DOTTED if split == "test" and "validation" in splits else SOLID


def format_group_name(group: RunGroup, runs_model: RunsModel) -> str:
    first = group.runs[0]
    if len(group.runs) > 1:
        return f"{first.name or first.variant} ({len(group.runs)} seeds)"
    return first.name or first.variant or runs_model.get_name(first)


def create_history_chart(
    runs: Sequence[Run], metric_name: str, splits: Sequence[str], runs_model: RunsModel, selected_id: str = ""
) -> Chart:
    """Chart "loss" or a metric of the runs' task. Colour and marker identify the group, and line style the split."""
    metric, groups = list_metrics(runs)[metric_name], group_runs(runs)
    lines, legend = [], []
    for group in groups:
        name, color_index = format_group_name(group, runs_model), runs_model.colors.get_color(group.runs[0])
        legend.append(LegendKey(name, color_index))
        is_selected = any(run.id == selected_id for run in group.runs)
        for split in splits:
            split_label = SPLIT_LABELS[split].lower()
            key = LegendKey(f"{name}, {split_label}", color_index, choose_split_style(split, splits))
            group_label = (group.runs[0].variant or name) if key.style == SOLID else ""
            if curve := extract_curve(group.runs, f"{split}_{metric.name}"):
                is_faded = key.style != SOLID and len(groups) > MAX_DETAILED_GROUPS and not is_selected
                has_band = not is_faded and (is_selected or len(groups) <= MAX_GROUPS_WITH_BANDS)
                end_label = split_label if len(groups) == 1 else group_label
                band = curve.band if has_band else None
                lines.append(Line(key, curve.epochs, curve.values, band, end_label=end_label, is_faded=is_faded))
    if len(splits) > 1:
        legend += [LegendKey(SPLIT_LABELS[split], None, choose_split_style(split, splits)) for split in splits]

    # The values within the first epoch stay in view for as long as that epoch is wide enough to be seen.
    latest_epoch = max((line.x[-1] for line in lines), default=0)
    chart = Chart(
        lines=lines,
        legend=legend,
        annotations=_create_override_annotations(groups, runs_model),
        x_max=_find_last_epoch(runs),
        is_fraction=metric.is_fraction,
        fit_from=min(1, latest_epoch * (0.01 if any(run.group for run in runs) else 0.06)),
        ceiling=compute_ceiling(runs, metric),
        note=_format_note(groups),
    )
    if len(runs) == 1 and 0 < runs[0].step_count <= MAX_STEP_AXIS_LENGTH and runs[0].epoch < min(1, 0.02 * chart.x_max):
        chart = _convert_to_step_axis(chart, runs[0])
    chart = replace(chart, title=format_metric_label(runs, metric), subtitle=f"by {chart.x_label.lower()}")
    if metric in (LOSS, RMSE):
        chart = _configure_error_chart(chart, metric)
    if metric == LOSS:
        return _add_pair_baseline(chart, runs)
    detailed = [group for group in groups if len(groups) <= MAX_DETAILED_GROUPS or group.runs[0].id == selected_id]
    best_epochs = _create_best_annotations(detailed, metric, runs_model) if "validation" in splits else []
    return _configure_score_chart(replace(chart, annotations=[*chart.annotations, *best_epochs]), runs, metric)


def create_batch_loss_chart(runs: Sequence[Run], runs_model: RunsModel) -> Chart:
    """Chart the loss of single batches against examples seen. A group shows one seed, since a mean hides the noise."""
    lines, missing_names = [], []
    for group in group_runs(runs):
        run, rows = group.runs[0], group.runs[0].batch_history
        name = run.name or run.variant or runs_model.get_name(run)
        if np.isfinite(rows["loss"]).any():
            key = LegendKey(name, runs_model.colors.get_color(run))
            lines.append(
                Line(key, rows["examples"], rows["loss"], end_label=name, is_noisy=len(rows) > MAX_SPARSE_ROWS)
            )
        elif run.epoch:
            missing_names.append(name)
    legend = [line.key for line in lines]
    lines.sort(key=lambda line: -np.nansum(np.abs(np.diff(line.y))) / len(line.y))  # the noisiest is drawn first
    # A few outliers of a small batch would flatten everything else.
    quantiles = [np.nanquantile(line.y, 0.98) for line in lines]
    limits = [max(line.y[0], quantile + 0.2 * abs(quantile)) for line, quantile in zip(lines, quantiles, strict=True)]
    label = format_metric_label(runs, LOSS)
    chart = Chart(
        title=label if label == MIXED_LOSSES_LABEL else label.replace(LOSS.label, "Loss per batch"),
        subtitle="by examples seen",
        lines=lines,
        legend=legend,
        x_max=max(_find_last_epoch([run]) * run.split_sizes.epoch_size for run in runs) or 1,
        x_label="Examples seen",
        required_values=(0,),
        ceiling=max(limits, default=np.inf),
        note=describe_shared_settings(runs),
    )
    if missing_names:
        subject = missing_names[0] if len(missing_names) == 1 else f"{len(missing_names)} runs"
        note = Annotation(f"Not recorded for {subject}", y=0, has_line=False)
        return replace(chart, annotations=[note])
    return chart


def _configure_error_chart(chart: Chart, metric: Metric) -> Chart:
    """Keep 0 in view, and add a note if a line ends above the axis."""
    annotations = list(chart.annotations)
    if any(line.y[-1] > chart.ceiling for line in chart.lines):
        annotations.append(Annotation(format_clipping_note(metric), y=chart.ceiling, has_line=False))
    return replace(chart, required_values=(0,), annotations=annotations)


def _add_pair_baseline(chart: Chart, runs: Sequence[Run]) -> Chart:
    """For text, add the loss of counting pairs. It is a log-likelihood, so every run must have that cost."""
    pair_losses = [run.task.pair_loss for run in runs if isinstance(run.task, NextTokenTask)]
    if not pair_losses or any(run.settings.cost != "log-likelihood" for run in runs):
        return chart
    baseline = Annotation("counting pairs", y=pair_losses[-1])
    required_values = (0.9 * pair_losses[-1], 1.1 * pair_losses[-1])  # a loss of 0 is out of reach on text
    return replace(chart, annotations=[baseline, *chart.annotations], required_values=required_values)


def _configure_score_chart(chart: Chart, runs: Sequence[Run], metric: Metric) -> Chart:
    """Add the best baseline of `runs`, and choose the y range of a percentage axis."""
    baselines = [
        score for run in runs if _is_main_metric(run, metric) if (score := get_baseline_score(run)) is not None
    ]
    if not baselines:
        return chart
    baseline = max(baselines) if metric.higher_is_better else min(baselines)
    label = MEAN_BASELINE_LABEL if metric == RMSE else BASELINE_LABEL
    chart = replace(chart, annotations=[Annotation(label, y=baseline), *chart.annotations])
    if metric == RMSE:  # with room for the label above the line
        return replace(chart, required_values=(0, RMSE_HEADROOM * baseline))
    if not chart.is_fraction:
        return chart
    if all(isinstance(run.task, NextTokenTask) for run in runs):  # 100% is out of reach on text
        return replace(chart, required_values=(0, 0.5))
    if metric.higher_is_better:
        best = float(np.fmax.reduce(chart.collect_visible_values(), initial=0))
        perfect, limit = 1, best - MIN_FRACTION_SPAN
    else:
        best = float(np.fmin.reduce(chart.collect_visible_values(), initial=1))
        perfect, limit = 0, best + MIN_FRACTION_SPAN
    is_poor = metric.is_better((baseline + perfect) / 2, best)  # the full range then shows how poor
    return replace(chart, required_values=(0, 1) if is_poor else (limit,))


def _is_main_metric(run: Run, metric: Metric) -> bool:
    """Return whether `metric` is the one that the run's baseline and best epoch refer to."""
    return run.task.metrics[0] == metric


def _create_best_annotations(groups: Sequence[RunGroup], metric: Metric, runs_model: RunsModel) -> list[Annotation]:
    annotations = []
    for run in (group.runs[0] for group in groups if len(group.runs) == 1):
        diagnosis = diagnose_run(run) if _is_main_metric(run, metric) else None
        if diagnosis and diagnosis.kind != "guessing" and (epoch := find_best_epoch(run)):
            score = float(run.history[f"validation_{metric.name}"][epoch - 1])
            annotations.append(Annotation("best", epoch, score, runs_model.colors.get_color(run)))
    return annotations


def _create_override_annotations(groups: Sequence[RunGroup], runs_model: RunsModel) -> list[Annotation]:
    return [
        Annotation(
            f"{OVERRIDE_LABELS[override.name]} {override.value:g}",
            x=run.convert_step_to_epoch(override.step),
            color_index=runs_model.colors.get_color(run),
        )
        for run in (group.runs[0] for group in groups)
        for override in run.settings.overrides
    ]


def _convert_to_step_axis(chart: Chart, run: Run) -> Chart:
    """Return `chart` with x in steps, since a run's first steps would be invisible on an axis of epochs."""
    scale = run.steps_per_epoch
    return replace(
        chart,
        lines=[replace(line, x=(line.x * scale).round()) for line in chart.lines],
        annotations=[replace(annotation, x=round((annotation.x or 0) * scale)) for annotation in chart.annotations],
        x_max=20 if run.step_count <= 20 else MAX_STEP_AXIS_LENGTH,
        x_label="Step",
        fit_from=0,
    )


def create_layer_chart(runs: Sequence[Run], column: str, runs_model: RunsModel) -> Chart:
    """Chart "gradient_norm" or "saturated_fraction". Colour identifies the layer, and line style the group."""
    groups = group_runs(runs)
    lines, group_keys = [], []
    layer_keys: dict[str, LegendKey] = {}
    for group_index, group in enumerate(groups):
        style, name = GROUP_STYLES[group_index % len(GROUP_STYLES)], format_group_name(group, runs_model)
        labels = _select_layer_labels(group.runs[0], column, is_compared=len(groups) > 1)
        group_keys.append(LegendKey(name, None, style))
        for color_index, (layer_index, label) in enumerate(labels.items()):
            layer_keys.setdefault(label, LegendKey(label, color_index))
            key = LegendKey(f"{name}, {label.lower()}" if len(groups) > 1 else label, color_index, style)
            if curve := extract_curve(group.runs, column, layer_index):
                # The bands are omitted, because those of several layers would hide each other.
                lines.append(Line(key, curve.epochs, curve.values, end_label=label if group_index == 0 else ""))
    uses_relu = all(create_activation(run.settings.activation).is_rectifier for run in runs)
    title = "Gradient norm" if column == "gradient_norm" else "Dead units" if uses_relu else "Saturated units"
    title += "" if layer_keys else " (there is no hidden layer)"
    legend = [*layer_keys.values(), *(group_keys if len(groups) > 1 else [])]
    is_sampled = any(len(run.architecture.weight_shapes) - 1 > MAX_LAYER_LINES for run in runs)
    subtitle = "of some layers, by epoch" if is_sampled else "by epoch"
    chart = Chart(title, lines, legend, x_max=_find_last_epoch(runs), note=_format_note(groups), subtitle=subtitle)
    return replace(chart, is_fraction=True, required_values=(0, 0.1)) if column == "saturated_fraction" else chart


def _select_layer_labels(run: Run, column: str, is_compared: bool) -> dict[int, str]:
    """Return the labels of the layers to chart, by their index in the history's `column`."""
    *labels, _ = _list_cached_weight_labels(run.architecture)
    indices = [index for index, label in enumerate(labels) if not label.startswith("Shortcut")]
    if column == "gradient_norm" and len(labels) <= MAX_LAYER_LINES:  # a shortcut has no activation to saturate
        indices = list(range(len(labels)))
    selected = {index: labels[index] for index in subsample_evenly(np.array(indices, int), MAX_LAYER_LINES).tolist()}
    has_output = column == "gradient_norm" and not (is_compared and labels)
    return selected | {len(labels): "Output"} if has_output else selected


@lru_cache(maxsize=32)
def _list_cached_weight_labels(architecture: Architecture) -> list[str]:
    return list_weight_labels(architecture.build_unallocated_model())


def create_shift_chart(
    runs: Sequence[Run], accuracies: Mapping[str, Sequence[float]], distances: Array, runs_model: RunsModel
) -> Chart:
    """Chart `accuracies`, which maps a run's id to its test accuracy at each of `distances`, in pixels."""
    lines = []
    for group in group_runs(runs):
        key = LegendKey(format_group_name(group, runs_model), runs_model.colors.get_color(group.runs[0]))
        means = np.mean([accuracies[run.id] for run in group.runs], axis=0)
        lines.append(Line(key, distances.astype(float), means, end_label=group.runs[0].variant))
    return Chart(
        title="Test accuracy",
        subtitle="by the shift of each image, in pixels",
        lines=lines,
        legend=[line.key for line in lines],
        annotations=[Annotation(BASELINE_LABEL, y=get_baseline_score(run)) for run in runs[:1]],
        x_max=distances[-1],
        x_label="Shift",
        is_fraction=True,
        required_values=(0, 1),
    )


def add_published_results(chart: Chart, lesson: Lesson, runs: Sequence[Run], runs_model: RunsModel) -> Chart:
    """Return `chart` with a reference line for each published result of `lesson` that belongs on it."""
    color_indices = {run.variant: runs_model.colors.get_color(run) for run in runs}
    variants = [variant for variant in lesson.variants if variant.label in color_indices]
    epoch_counts = (lesson.resolve_settings(variant, type(runs[0].task)).epochs for variant in variants)
    x_max = max(epoch_counts, default=chart.x_max)
    lines, annotations = [], list(chart.annotations)
    for variant in variants:
        is_per_layer = _is_published_per_layer(lesson, variant)
        if variant.published is None or (lesson.has_pages and is_per_layer == chart.is_fraction):
            continue
        values = np.atleast_1d(variant.published) / (100 if chart.is_fraction else 1)
        if is_per_layer:
            lines += [_create_published_line(value, x_max, layer_index) for layer_index, value in enumerate(values)]
            continue
        color_index = color_indices.get(variant.label)
        if len(values) == 1:
            lines.append(_create_published_line(values[0], x_max, color_index))
        else:  # one value for each epoch
            lines.append(Line(PUBLISHED_KEY, np.arange(1.0, len(values) + 1), values, is_reference=True))
        annotations.append(Annotation("published", y=values[-1], color_index=color_index, has_line=False))
    legend = [*chart.legend, PUBLISHED_KEY] if lines else chart.legend
    return replace(chart, lines=[*chart.lines, *lines], legend=legend, annotations=annotations, x_max=x_max)


def _is_published_per_layer(lesson: Lesson, variant: Variant) -> bool:
    """Return whether `variant.published` holds a gradient norm for each hidden layer, rather than test scores."""
    if not lesson.has_pages:
        return lesson.view == "speed"
    layer_count = len(lesson.resolve_settings(variant).hidden)
    return isinstance(variant.published, list) and len(variant.published) == layer_count


def _create_published_line(value: float, x_max: float, color_index: int | None) -> Line:
    """Return a horizontal reference line at `value`."""
    key = replace(PUBLISHED_KEY, color_index=color_index)
    return Line(key, np.array([0.0, x_max]), np.array([value, value]), is_reference=True)


def _format_note(groups: Sequence[RunGroup]) -> str:
    band_note = "A line is the mean over the seeds, and a band runs from the lowest to the highest. "
    has_bands = any(len(group.runs) > 1 for group in groups)
    return (band_note if has_bands else "") + describe_shared_settings([group.runs[0] for group in groups])


def _find_last_epoch(runs: Sequence[Run]) -> float:
    return max((run.last_epoch if run.is_active else max(run.epoch, 1) for run in runs), default=1)
