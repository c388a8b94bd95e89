"""The fitted curves of the checked runs over the points, with the hidden units of the active network below."""

from collections.abc import Sequence
from math import floor, log10

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.curve_fit import compute_unit_contributions, is_curve_run
from nnstudio.analysis.plane import Extent
from nnstudio.analysis.run_summaries import group_runs
from nnstudio.data.dataset import Dataset, load_dataset
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.synthetic.points import MAX_CUSTOM_POINTS
from nnstudio.formatting import format_number
from nnstudio.gui.input_views.base import ViewContext
from nnstudio.gui.input_views.curve.plot import CurvePlot, FittedCurve
from nnstudio.gui.input_views.curve.scatter import (
    EMPTY_SCATTER,
    MAX_RESIDUAL_COUNT,
    create_scatter,
    is_editable,
)
from nnstudio.gui.input_views.curve.unit_strip import UnitStrip
from nnstudio.gui.input_views.points.sliders import PointSliders
from nnstudio.gui.input_views.prediction_display import PredictionSummary, summarize_prediction
from nnstudio.gui.input_views.row_view import RowInput, RowInputView
from nnstudio.gui.models.data import is_same_source
from nnstudio.gui.models.points import PointsModel
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.markers import get_run_color
from nnstudio.gui.widgets.plane_view import KEYBOARD_HELP
from nnstudio.gui.widgets.shortcuts import format_shortcut
from nnstudio.nn.arrays import Array
from nnstudio.nn.module import Module
from nnstudio.tasks.regression import ValuePredictions, require_regression
from nnstudio.training.evaluation import predict_values
from nnstudio.training.run import Run

GRID_SIZE, UNIT_GRID_SIZE = 240, 60  # the values of x at which a curve, and a unit's contribution, are evaluated
MAX_CURVE_COUNT = 8
MAX_WORK_PER_CURVE = 50_000_000  # a larger model is evaluated at fewer values
EDIT_HINTS = (
    "Click or sketch to add points · drag to move · right-click to erase",
    "Click, sketch or drag points",
    "Click or drag",
)


class CurveInputView(RowInputView):
    """Its input is the x under the cursor."""

    title = "Curve"
    fills_card = is_animated = needs_regression = True

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self.is_double_width = True
        self._active_network, self._runs, self._lesson = context.active_network, context.runs, context.lesson_curve
        self._views: tuple[str, ...] = ()
        self._scatter_key: object = None
        self._scatter, self._extent = EMPTY_SCATTER, EMPTY_SCATTER.compute_extent(is_table=False)
        self._stored_dataset: Dataset | None = None  # the points of a run, while other data is current
        for signal in (context.runs.changed, context.settings.changed, context.queue.changed, self._lesson.changed):
            signal.connect(self.schedule_refresh)
        context.data.changed.connect(self._show_changed_data)

    @staticmethod
    def supports(preprocessor: Preprocessor) -> bool:
        return isinstance(preprocessor, TabularPreprocessor) and preprocessor.is_line

    @property
    def _points(self) -> PointsModel:
        return self._lesson.points if self._lesson.is_active else self._context.curve_points

    def show_input(self, run: Run) -> None:
        self.schedule_refresh()

    def show_views(self, views: tuple[str, ...]) -> None:
        self._views = views
        self.schedule_refresh()

    def summarize_prediction(self, run: Run) -> PredictionSummary:
        return summarize_prediction(self._active_network.predict(self.get_input(run)))

    def focus_input(self) -> None:
        self.plot.setFocus()

    def clear_input(self) -> None:
        self._points.clear()

    def can_undo(self) -> bool:
        return True

    def undo_edit(self) -> None:
        self._points.undo()

    def build_widgets(self) -> None:
        context = self._context
        self.plot = plot = describe_widget(CurvePlot(), "Curve", object_name="curve")
        plot.setAccessibleDescription(KEYBOARD_HELP)
        self._input_label = describe_widget(ElidedLabel(role=MUTED, scale=0.9), "", object_name="curve_input")
        self._prediction = describe_widget(ElidedLabel(bold=True), "The prediction", object_name="prediction")
        self._detail = describe_widget(ElidedLabel(role=MUTED, scale=0.85), "", object_name="curve_detail")
        self._detail.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        tooltip = f"Start from no points. {format_shortcut('Ctrl+Z')} undoes it"
        self._clear = create_button("Clear", self.clear_input, tooltip, "clear_curve", "link")
        readout = create_row(
            self._input_label, self._prediction, self._detail, self._clear, spacing=6, expanding=self._detail
        )
        self.strip = describe_widget(UnitStrip(), "What each hidden unit adds", object_name="unit_strip")
        self._strip_title = describe_widget(ElidedLabel(scale=0.9, bold=True), "", object_name="unit_strip_title")
        self._units = QWidget()
        create_column(self._strip_title, self.strip, parent=self._units, spacing=5, expanding=self.strip)
        self._units.setContentsMargins(0, 4, 0, 4)
        self._sliders = PointSliders(context.curve_points, context.queue, "curve_", is_single_row=True)
        layout = create_column(plot, readout, self._units, self._sliders, parent=self, spacing=2)
        layout.setStretchFactor(plot, 5)
        layout.setStretchFactor(self._units, 2)

        plot.cursor_moved.connect(self._probe_input)
        plot.edit_started.connect(lambda: self._points.push_undo_state())
        plot.edit_ended.connect(self.schedule_refresh)
        plot.points_added.connect(self._add_points)
        plot.point_moved.connect(lambda index, x, y: self._points.move_point(index, round(x, 4), round(y, 4)))
        plot.point_erased.connect(lambda index: self._points.erase_point(index))

    def refresh(self) -> None:
        run = self._active_network.run
        if not is_curve_run(run):
            return
        dataset = self._show_points(run)
        model, x = self._active_network.build_model(), self.get_input(run)
        prediction = predict_values(run, x[None], model)
        curves = [self._compute_curve(other) for other in self._list_other_runs(run)]
        curves.append(self._compute_curve(run, model))
        self.plot.show_curves(curves, self._compute_residuals(run, model), (x[0], prediction.values[0]))
        self._show_units(run, curves[-1])
        self._show_readout(x[0], prediction, dataset)
        self._sliders.setVisible(not self._views and not theme.is_presenting())
        self._sliders.refresh(dataset is self._context.data.current)

    def _show_readout(self, x: float, prediction: ValuePredictions, dataset: Dataset | None) -> None:
        x_text, (x_name, y_name) = f"{self._round_input(x):.10g}".replace("-", "−"), self.plot.axis_names
        texts = [f"{x_name} = {x_text} → {name}" for name in (f"predicted {y_name} =", "predicted", "")]
        _show_fitting_text(self._input_label, [*texts, f"{x_text} →"], round(0.4 * self.width()))
        self._prediction.setText(prediction.get_label() or "")
        self._clear.setVisible(self.plot.is_editable and not self._views)
        others = [widget for widget in (self._input_label, self._prediction, self._clear) if not widget.isHidden()]
        free_width = self.width() - sum(widget.sizeHint().width() + 8 for widget in others)
        band, task = prediction.compute_band(), prediction.task
        if band is None or prediction.get_label() is None:
            details = self._list_hints(dataset)
        else:
            details = prediction.format_details(), f"± {task.format_value(band[1][0] - prediction.values[0])}"
        _show_fitting_text(self._detail, details, free_width)

    # Points

    def _show_changed_data(self) -> None:
        """Show the points without delay, because a gesture identifies a point by its index among those displayed."""
        if self.isVisible() and is_curve_run(self._active_network.run):
            self._show_points(self._active_network.run)
        self.schedule_refresh()

    def _show_points(self, run: Run) -> Dataset | None:
        assert isinstance(run.preprocessor, TabularPreprocessor)
        dataset, next_run = self._find_dataset(run), self._context.settings.next_run
        split_runs = [other for other in (run, next_run) if other and dataset and other.source == dataset.source]
        sizes, split_names = split_runs[0].split_sizes if split_runs else None, self._lesson.split_names
        [column] = run.preprocessor.columns
        if (key := (dataset, sizes, split_names, None if dataset else run.preprocessor)) != self._scatter_key:
            scatter = create_scatter(dataset, sizes) if dataset else EMPTY_SCATTER
            self._scatter_key, self._scatter = key, scatter.select_splits(split_names) if split_names else scatter
            self._extent = scatter.compute_extent(is_table=run.preprocessor.is_scaled)
            if run.preprocessor.is_scaled and not len(scatter):
                task, right = require_regression(run.task), column.maximum + (column.minimum == column.maximum)
                y_range = task.target_mean + 3 * task.target_std * np.array([-1, 1])
                self._extent = Extent(column.minimum, right, *y_range.tolist())
        self.plot.is_editable = dataset is not None and dataset is self._context.data.current and is_editable(dataset)
        self.plot.show_points(self._scatter, self._extent, (column.name, run.preprocessor.target_name))
        return dataset

    def _find_dataset(self, run: Run) -> Dataset | None:
        """Return the current dataset if it is that of `run`, edited or not, and else the points stored with `run`."""
        dataset = self._context.data.current
        if dataset and dataset.is_curve and run.preprocessor.is_compatible(dataset.preprocessor):
            are_both_curves = dataset.source.curve_name and run.source.curve_name
            if are_both_curves or is_same_source(dataset.source, run.source):
                return dataset
        if not run.source.curve_name:
            return None
        if self._stored_dataset is None or self._stored_dataset.source != run.source:
            self._stored_dataset = load_dataset(run.source)
        return self._stored_dataset

    def _list_hints(self, dataset: Dataset | None) -> Sequence[str]:
        """Return the wordings of a hint, the longest first."""
        if dataset is None:
            return "Open this run's data to see its points", "Its data is not open"
        if self.plot.is_editable:
            return EDIT_HINTS
        is_too_large = dataset.source.curve_name and not is_editable(dataset)
        return [f"Editable up to {MAX_CUSTOM_POINTS:,} points", "Too many to edit"] if is_too_large else []

    def _probe_input(self, x: float) -> None:
        self._set_row(RowInput(self._active_network.run.preprocessor, np.array([self._round_input(x)])))

    def _round_input(self, x: float) -> float:
        """Round `x` to about a thousandth of the axis."""
        left, right, _, _ = self.plot.axes.extent
        return round(float(x), 2 - floor(log10(right - left))) + 0.0  # adding 0.0 turns −0.0 into 0.0

    def _add_points(self, positions: list[tuple[float, float]]) -> None:
        with self._context.notifier.report_errors():
            self._points.add_points([(round(x, 4), round(y, 4)) for x, y in positions])

    # Curves

    def _list_other_runs(self, run: Run) -> list[Run]:
        """Return the first seed of each checked variant that takes the same feature as `run`, except that of `run`."""
        others = []
        for first, *_ in (group.runs for group in group_runs(self._runs.shown)):
            is_same_variant = first.id == run.id or (run.group and first.group == run.group)
            is_comparable = is_curve_run(first) and run.preprocessor.is_compatible(first.preprocessor)
            if not is_same_variant and first.epoch and is_comparable:
                others.append(first)
        loaded_runs = []
        for other in others[1 - MAX_CURVE_COUNT :]:
            with self._context.notifier.report_errors():
                loaded_runs.append(self._runs.load_weights(other))
        return [other for other in loaded_runs if other.parameters is not None]

    def _create_grid(self, run: Run, size: int) -> Array:
        left, right, _, _ = self.plot.axes.extent
        return np.linspace(left, right, max(8, min(size, MAX_WORK_PER_CURVE // run.architecture.size.work)))

    def _compute_curve(self, run: Run, model: Module | None = None) -> FittedCurve:
        network, x = self._active_network, self._create_grid(run, GRID_SIZE)
        predictions, is_untrained = predict_values(run, x[:, None], model), run is network.untrained_run
        color: QColor = get_run_color(self._runs.colors.get_color(run) if run.id in self._runs.by_id else None)
        label = run.variant if run.group and run.variant and not run.name else network.get_name(run)
        band = None if is_untrained else predictions.compute_band()
        return FittedCurve(label, color, x, predictions.values, band, is_dashed=is_untrained)

    def _compute_residuals(self, run: Run, model: Module) -> Array:
        """Return x, the target and the prediction of a sample of the points. An untrained network has none."""
        if run is self._active_network.untrained_run:
            return np.empty((0, 3))
        sample = self._scatter.select_marked().take_sample(MAX_RESIDUAL_COUNT)
        table = np.column_stack([sample.x, sample.y, predict_values(run, sample.x[:, None], model).values])
        return np.asarray(table[np.isfinite(table[:, 2])])

    def _show_units(self, run: Run, curve: FittedCurve) -> None:
        has_one_layer = len(run.settings.hidden) == 1 and not run.custom.model
        is_shown = has_one_layer and (not self._views or "units" in self._views)
        self._units.setVisible(is_shown)
        if is_shown:
            x, ablated_units = self._create_grid(run, UNIT_GRID_SIZE), self._active_network.ablated_units
            contributions = compute_unit_contributions(run, x, ablated_units)
            self.strip.show_contributions(contributions, curve.color)
            count, bias = len(contributions.values), format_number(contributions.bias, 2).replace("-", "−")
            units = "this hidden unit adds" if count == 1 else f"these {count:,} hidden units add"
            subject = f"The curve of “{curve.label}”" if len(self.plot.curves) > 1 and self._views else "The curve"
            titles = f"{subject} is a bias of {bias} plus what {units}", f"A bias of {bias}, plus what {units}"
            _show_fitting_text(self._strip_title, [*titles, "What each unit adds"], self.width())


def _show_fitting_text(label: ElidedLabel, texts: Sequence[str], max_width: int) -> None:
    """Show the first of `texts` that is at most `max_width` pixels wide, or none."""
    label.setText(next((text for text in texts if label.fontMetrics().size(0, text).width() <= max_width), ""))
