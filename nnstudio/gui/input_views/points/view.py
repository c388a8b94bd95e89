"""The active network's decision boundary or predicted surface with its points, and a second run's beside it."""

from collections.abc import Collection

import numpy as np
from PySide6.QtCore import Qt

from nnstudio.analysis.plane import Extent, compute_plane_images, get_plane_preprocessor
from nnstudio.analysis.units import Unit
from nnstudio.data.dataset import Dataset
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.formatting import format_number
from nnstudio.gui.input_views.base import ViewContext
from nnstudio.gui.input_views.points.boundary import BoundaryPlot
from nnstudio.gui.input_views.points.controls import PointsControls
from nnstudio.gui.input_views.prediction_display import format_true_value
from nnstudio.gui.input_views.row_view import RowInput, RowInputView
from nnstudio.gui.models.data import is_same_source
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.plane_view import KEYBOARD_HELP
from nnstudio.nn.arrays import Array
from nnstudio.tasks.classification import ClassPredictions
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run


class PointsInputView(RowInputView):
    """Its input is the point under the cursor."""

    title = "Boundary"
    fills_card = True
    is_animated = True

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._active_network, self._runs, self._points = context.active_network, context.runs, context.points
        for signal in (context.runs.changed, context.settings.changed):
            signal.connect(self.schedule_refresh)
        context.data.changed.connect(self._refresh_immediately)

    @staticmethod
    def supports(preprocessor: Preprocessor) -> bool:
        return isinstance(preprocessor, TabularPreprocessor) and preprocessor.is_plane

    @staticmethod
    def compute_unit_maps(run: Run, grid_size: int, ablated_units: Collection[Unit]) -> list[Array]:
        return compute_plane_images(run, grid_size, ablated_units)

    def get_title(self, run: Run) -> str:
        return "Surface" if isinstance(run.task, RegressionTask) else self.title

    def show_input(self, run: Run) -> None:
        self.schedule_refresh()

    def set_active(self, is_active: bool) -> None:
        self.schedule_refresh()  # changes of the active network do not reach an inactive view
        super().set_active(is_active)
        if not is_active:
            self._set_double_width(False)

    def focus_input(self) -> None:
        self.main.plane.setFocus()

    def clear_input(self) -> None:
        self._points.clear()

    def can_undo(self) -> bool:
        return True

    def undo_edit(self) -> None:
        self._points.undo()

    def build_widgets(self) -> None:
        self.main, self.other = BoundaryPlot(), BoundaryPlot()
        describe_widget(self.main.plane, "Boundary", object_name="boundary").setAccessibleDescription(KEYBOARD_HELP)
        describe_widget(self.other.plane, "The other run's boundary", object_name="other_boundary")
        self.other.plane.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.other.hide()
        self.controls = PointsControls(self._points, self._context.settings, self._context.queue)
        self.prediction_label = describe_widget(ElidedLabel(role=MUTED, scale=0.88), "", object_name="plane_reading")
        self.prediction_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        boundaries = create_row(self.other, self.main)
        for position in range(2):
            boundaries.setStretch(position, 1)
        create_column(boundaries, self.prediction_label, self.controls, parent=self, spacing=2, expanding=boundaries)

        plane = self.main.plane
        plane.cursor_moved.connect(self._probe_point)
        plane.edit_started.connect(self._points.push_undo_state)
        plane.point_added.connect(self._add_point)
        plane.point_moved.connect(lambda index, x, y: self._points.move_point(index, *self._to_feature_values(x, y)))
        plane.point_erased.connect(self._points.erase_point)
        self.controls.changed.connect(self.schedule_refresh)

    def refresh(self) -> None:
        network = self._active_network
        run = network.run
        if not self.supports(run.preprocessor):
            return
        dataset, other_run = self._find_dataset(run), self._find_comparison_run(run)
        is_editable = dataset is not None and self._points.source is not None and bool(run.source.points_name)
        self.main.plane.is_editable, self.main.plane.is_erasing = is_editable, self.controls.label is None
        self.main.show_run(run, network.name if other_run else "", dataset, network.ablated_units)
        if other_run:
            is_shared = dataset is not None and is_same_source(dataset.source, other_run.source)
            self.other.show_run(other_run, self._runs.get_name(other_run), dataset if is_shared else None)
        self.other.setVisible(other_run is not None)
        self._set_double_width(other_run is not None)
        self.controls.refresh(is_editable)

        values = self.get_input(run)
        predictions, coordinates = network.predict(values), ", ".join(format_number(value, 3) for value in values)
        label = predictions.get_label()
        if isinstance(predictions, ClassPredictions):
            detail = f" {predictions.format_confidence()}"
        else:
            true_text = format_true_value(run, self.get_label(run))
            detail = "".join(f", {text}" for text in (true_text, predictions.format_details()) if text)
        self.prediction_label.setText(f"({coordinates.replace('-', '−')}) → {label}{detail}" if label else "")

    def _set_double_width(self, is_double_width: bool) -> None:
        if is_double_width != self.is_double_width:
            self.is_double_width = is_double_width
            self.width_changed.emit()

    def _refresh_immediately(self) -> None:
        """Refresh without delay, because a drag identifies its point by an index into the displayed points."""
        if self.isVisible():
            self.refresh()
        self.schedule_refresh()

    def _find_dataset(self, run: Run) -> Dataset | None:
        """Return the current dataset if `run` was trained on it, or on points that have since been edited."""
        dataset = self._context.data.current
        if dataset is None or not run.preprocessor.is_compatible(dataset.preprocessor):
            return None
        are_both_points = dataset.source.points_name and run.source.points_name
        return dataset if are_both_points or is_same_source(dataset.source, run.source) else None

    def _find_comparison_run(self, run: Run) -> Run | None:
        """Return the latest other checked run that has the same features and is not another seed of `run`."""
        for other in reversed(self._runs.shown if run.id in self._runs.checked_ids else []):
            is_same_variant = other.id == run.id or (run.group and other.group == run.group)
            is_comparable = other.task.name == run.task.name and run.preprocessor.is_compatible(other.preprocessor)
            if not is_same_variant and other.epoch and is_comparable:
                with self._context.notifier.report_errors():
                    return self._runs.load_weights(other)
        return None

    def _to_feature_values(self, x: float, y: float) -> tuple[float, float]:
        """Convert `x` and `y`, which run from 0 to 1 from the top left, to four significant digits of the features."""
        preprocessor = get_plane_preprocessor(self._active_network.run)
        left, right, bottom, top = Extent.from_preprocessor(preprocessor) if preprocessor else (0, 0, 0, 0)
        return float(f"{left + x * (right - left):.4g}"), float(f"{top - y * (top - bottom):.4g}")

    def _probe_point(self, x: float, y: float) -> None:
        if preprocessor := get_plane_preprocessor(self._active_network.run):
            self._set_row(RowInput(preprocessor, np.array(self._to_feature_values(x, y))))

    def _add_point(self, x: float, y: float) -> None:
        with self._context.notifier.report_errors():
            self._points.add_point(*self._to_feature_values(x, y), self.controls.label or 0)
