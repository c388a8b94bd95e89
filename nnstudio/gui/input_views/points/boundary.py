"""One run's decision regions or predicted surface, with its points. Held-out points are hollow, or square."""

from collections.abc import Collection

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.plane import Extent, compute_plane_images
from nnstudio.analysis.units import Unit
from nnstudio.analysis.value_axes import Interval, choose_color_interval
from nnstudio.data.dataset import Dataset
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.synthetic.points import MAX_CUSTOM_POINTS
from nnstudio.gui.plots.color_bar import ColorBar
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.labels import ElidedLabel
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.plane_view import PlaneView
from nnstudio.nn.arrays import Array
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run

GRID_SIZE = 80  # cells along each axis at which the network is evaluated
SURFACE_HELP = "The background is the prediction, and a point has the colour of its true value. Squares are held out."


class BoundaryPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.plane = ElidedLabel(scale=0.88), PlaneView()
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.color_bar = ColorBar()
        self.color_bar.setToolTip(SURFACE_HELP)
        create_column(self.title, self.plane, self.color_bar, parent=self, spacing=0, expanding=self.plane)
        self._outputs_key: tuple[Run | None, object] = None, None
        self._points_key: object = None
        self._color_interval: Interval | None = None  # of a regression

    def show_run(self, run: Run, title: str, dataset: Dataset | None, ablated_units: Collection[Unit] = ()) -> None:
        """If `dataset` is None, a run that was trained on points shows the points stored with it."""
        assert isinstance(run.preprocessor, TabularPreprocessor)
        self.title.show_text(title)
        extent = Extent.from_preprocessor(run.preprocessor)
        if (points_key := (dataset, run.source, run.split_sizes, extent)) != self._points_key:
            self._points_key = points_key
            self._show_points(run, dataset, extent)
        appearance = ablated_units, theme.get_current(), self._color_interval
        if run is not self._outputs_key[0] or appearance != self._outputs_key[1]:
            self._outputs_key = run, appearance
            x_name, y_name = (feature.name for feature in run.preprocessor.columns)
            outputs = compute_plane_images(run, GRID_SIZE, ablated_units)[-1]
            if isinstance(run.task, RegressionTask) and self._color_interval:
                values = outputs[0].astype(float) * run.task.target_std + run.task.target_mean
                self.plane.show_surface(self._color_interval.to_fractions(values), (x_name, y_name))
            else:
                self.plane.show_outputs(outputs, (x_name, y_name))

    def _show_points(self, run: Run, dataset: Dataset | None, extent: Extent) -> None:
        x, y, targets, is_held_out = _tabulate_points(run, dataset)[:MAX_CUSTOM_POINTS].T
        if isinstance(run.task, RegressionTask):
            typical_range = run.task.target_mean + run.task.target_std * np.array([-2, 2])
            self._color_interval = choose_color_interval(targets if len(targets) else typical_range)
            labels = self._color_interval.to_fractions(targets)
        else:
            self._color_interval, labels = None, targets.astype(int)
        self.color_bar.show_scale(run.task.output_names[0], self._color_interval)
        coordinates = [
            (x - extent.left) / (extent.right - extent.left),
            (extent.top - y) / (extent.top - extent.bottom),
        ]
        self.plane.show_points(np.column_stack(coordinates), labels, is_held_out == 1)


def _tabulate_points(run: Run, dataset: Dataset | None) -> Array:
    """Return (point_count, 4): x, y, the target, and 1 if the point is held out."""
    source = dataset.source if dataset else run.source
    if source.points_name:
        points = sorted(source.list_points(), key=lambda point: point.is_validation)  # in the order of the dataset
        table = np.array([point[:4] for point in points], float).reshape(-1, 4)
        train_count = sum(not (point.is_test or point.is_validation) for point in points)
        if source == run.source:
            train_count = run.split_sizes.train
        table[np.flatnonzero(table[:, 3] == 0)[train_count:], 3] = 1
        return table
    if dataset is None:
        return np.empty((0, 4))
    splits = {
        name: split.take_sample(MAX_CUSTOM_POINTS // 3)
        for name, split in run.split_sizes.select_examples(dataset).items()
    }
    table = np.vstack(
        [np.c_[split.inputs, split.targets, [name != "train"] * len(split)] for name, split in splits.items()]
    )
    complete_rows: Array = table[~np.isnan(table).any(axis=1)]
    return complete_rows
