"""The report's sections that apply only to regression: fitted curves, residuals and the largest errors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.residuals import ErrorPlot, create_error_plots, format_coverage_notes, format_error_caption
from nnstudio.analysis.run_summaries import group_runs
from nnstudio.analysis.value_axes import Interval
from nnstudio.data.dataset import Dataset
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.export.report.charts import FRAME, Frame, Line
from nnstudio.export.report.elements import NEUTRAL_COLOR, EmbeddedImage, Table, get_color
from nnstudio.export.report.examples import MAX_ERRORS, MAX_POINTS, build_row_table, embed_images
from nnstudio.nn.arrays import Array
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.evaluation import evaluate_values, predict_values
from nnstudio.training.run import Run

MAX_RUNS = 12
CURVE_POINT_COUNT = 200


class PointSet(NamedTuple):
    coordinates: list[list[float]]  # x and y of each point
    stroke: str
    fill: str


@dataclass
class ScatterPlot:
    title: str
    x_label: str
    x_interval: Interval
    y_interval: Interval
    point_sets: list[PointSet] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)  # the colour and the name of each run
    frame: Frame = FRAME

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        left, width = self.frame.left, self.frame.right - self.frame.left
        return [(round(left + fraction * width, 1), label) for fraction, label in self.x_interval.list_ticks(6)]

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        bottom, height = self.frame.bottom, self.frame.bottom - self.frame.top
        return [(round(bottom - fraction * height, 1), label) for fraction, label in self.y_interval.list_ticks(6)]

    def add_points(self, x: Array, y: Array, color: str, is_hollow: bool = False) -> None:
        self.point_sets.append(PointSet(self._to_coordinates(x, y), color, "white" if is_hollow else color))

    def add_line(self, x: Array, y: Array, color: str, is_dashed: bool = False) -> None:
        if coordinates := self._to_coordinates(x, y):
            self.lines.append(Line("M" + "L".join(f"{left} {top}" for left, top in coordinates), color, is_dashed))

    def _to_coordinates(self, x: Array, y: Array) -> list[list[float]]:
        """Return the SVG coordinates of the points that have no NaN."""
        _, _, left, right, top, bottom = self.frame
        fractions = np.column_stack([self.x_interval.to_fractions(x), self.y_interval.to_fractions(y)])
        coordinates = (left, bottom) + fractions[~np.isnan(fractions).any(axis=1)] * (right - left, top - bottom)
        return list(coordinates.clip(-9999, 9999).round(1).tolist())


@dataclass
class ResidualSection:
    summary: str
    plots: list[ScatterPlot]
    error_table: Table | None = None  # the largest errors, for tabular data
    error_images: Sequence[EmbeddedImage] = ()  # the same for image data


class RegressionSection(NamedTuple):
    curve_plots: list[ScatterPlot]  # one for each dataset that has a single feature
    residual_sections: list[tuple[str, ResidualSection | None]]  # by run name; None if the run's data is unavailable


def build_regression_section(
    runs: Sequence[Run], run_names: Mapping[str, str], load_training_data: Callable[[Run], Dataset | None]
) -> RegressionSection:
    """Describe the first seed of each group of regression runs, in the colour that the group's learning curves have."""
    first_runs = enumerate(group.runs[0] for group in group_runs(runs))
    regressions = [(get_color(index), run) for index, run in first_runs if isinstance(run.task, RegressionTask)]
    curve_plots: dict[Dataset, ScatterPlot] = {}
    residual_sections = []
    for color, run in regressions[:MAX_RUNS]:
        dataset = None if run.parameters is None else load_training_data(run)
        residual_sections.append((run_names[run.id], _build_residual_section(run, dataset, color) if dataset else None))
        if dataset and dataset.is_curve:
            if dataset not in curve_plots:
                curve_plots[dataset] = _plot_examples(run, dataset)
            _add_fitted_curve(curve_plots[dataset], run, run_names[run.id], color)
    return RegressionSection(list(curve_plots.values()), residual_sections)


def _plot_examples(run: Run, dataset: Dataset) -> ScatterPlot:
    """Training examples are filled, and held-out examples are hollow."""
    assert isinstance(run.preprocessor, TabularPreprocessor)
    splits = {name: split.take_sample(MAX_POINTS) for name, split in run.split_sizes.select_examples(dataset).items()}
    plot = ScatterPlot(
        f"{run.preprocessor.target_name}, in {dataset.source.name}",
        run.preprocessor.columns[0].name,
        Interval.from_values(np.concatenate([split.inputs[:, 0] for split in splits.values()])),
        Interval.from_values(np.concatenate([split.targets for split in splits.values()])),
    )
    for name, split in splits.items():
        plot.add_points(split.inputs[:, 0], split.targets, NEUTRAL_COLOR, is_hollow=name != "train")
    return plot


def _add_fitted_curve(plot: ScatterPlot, run: Run, run_name: str, color: str) -> None:
    x = np.linspace(*plot.x_interval, CURVE_POINT_COUNT)
    predictions = predict_values(run, x[:, None])
    plot.add_line(x, predictions.values, color)
    for edge in predictions.compute_band() or ():
        plot.add_line(x, edge, color, is_dashed=True)
    plot.legend.append((color, run_name + ("" if predictions.sigmas is None else ", with its 95% band dashed")))


def _build_residual_section(run: Run, dataset: Dataset, color: str) -> ResidualSection:
    evaluation = evaluate_values(run, run.split_sizes.select_examples(dataset)["test"])
    ranking, sentences = evaluation.rank_by_error(), [f"{evaluation.format_summary()} on the test split."]
    worst_indices, other_indices = ranking[:MAX_ERRORS], ranking[MAX_ERRORS:]
    sampled_indices = np.random.default_rng(0).permutation(other_indices)[: MAX_POINTS - MAX_ERRORS]
    sentences.append(format_coverage_notes(evaluation))
    if len(ranking) > MAX_POINTS:
        sentences.append(f"The plots show the {MAX_ERRORS} largest errors and {len(sampled_indices)} random others.")
    plots = [
        _lay_out_plot(plot, np.r_[worst_indices, sampled_indices], color) for plot in create_error_plots(evaluation)
    ]
    section = ResidualSection(" ".join(filter(None, sentences)), plots)

    captions = [format_error_caption(evaluation, index) for index in worst_indices]
    if captions and isinstance(run.preprocessor, TabularPreprocessor):
        section.error_table = build_row_table(run.preprocessor, evaluation.examples.inputs[worst_indices], captions)
    elif isinstance(run.preprocessor, ImagePreprocessor):
        section.error_images = embed_images(run.preprocessor, evaluation.examples.inputs[worst_indices], captions)
    return section


def _lay_out_plot(error_plot: ErrorPlot, indices: Array, color: str) -> ScatterPlot:
    plot = ScatterPlot(error_plot.title, error_plot.x_label, error_plot.x_interval, error_plot.y_interval)
    plot.add_points(error_plot.x[indices], error_plot.y[indices], color)
    perfect_values = np.interp(error_plot.perfect_line, (0, 1), plot.y_interval)
    plot.add_line(np.array(plot.x_interval), perfect_values, NEUTRAL_COLOR, is_dashed=True)
    return plot
