"""The points of the curve plot: their coordinates and splits, and their rendering."""

from collections.abc import Collection
from dataclasses import dataclass
from math import ceil, floor

import numpy as np
from PySide6.QtCore import QPointF, QSize
from PySide6.QtGui import QColor, QImage, QPainter

from nnstudio.analysis.plane import Extent
from nnstudio.data.dataset import Dataset
from nnstudio.data.synthetic.curves import MAX_Y
from nnstudio.data.synthetic.points import MAX_COORDINATE, MAX_CUSTOM_POINTS
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.images import render_colors
from nnstudio.gui.widgets.markers import paint_marker
from nnstudio.nn.arrays import Array
from nnstudio.training.split_sizes import SplitSizes

SPLIT_NAMES = ("train", "validation", "test", "unused")
SPLIT_TITLES = ("training", "validation", "test", "unused")
SPLIT_SHAPES = (0, 3, 2, 7)  # indices into `markers.SHAPES`: a disc, a diamond, a triangle and a cross
TRAIN, VALIDATION, TEST, UNUSED = range(4)
MAX_RESIDUAL_COUNT = 300
DENSE_SAMPLE_COUNT = 100  # of more than `MAX_CUSTOM_POINTS` points, this many have a marker and a residual
MARGIN_FRACTION = 0.05  # of a table's range, added on both sides
MIN_HALF_HEIGHT, Y_MARGIN = 2, 0.3  # for generated and placed points, whose y axis ends at whole numbers


@dataclass(frozen=True, eq=False)
class Scatter:
    x: Array
    y: Array
    splits: Array  # indices into `SPLIT_NAMES`
    indices: Array  # into `DataSource.list_points`, if the points are editable

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, selection: Array | slice) -> Scatter:
        return Scatter(self.x[selection], self.y[selection], self.splits[selection], self.indices[selection])

    def select_splits(self, names: Collection[str]) -> Scatter:
        return self[np.isin(self.splits, [SPLIT_NAMES.index(name) for name in names])]

    def take_sample(self, max_count: int) -> Scatter:
        return self[:: max(1, ceil(len(self) / max_count))]

    @property
    def is_dense(self) -> bool:
        return len(self) > MAX_CUSTOM_POINTS

    def select_marked(self) -> Scatter:
        """Return the points that have a marker."""
        return self.take_sample(DENSE_SAMPLE_COUNT) if self.is_dense else self

    def compute_extent(self, is_table: bool) -> Extent:
        if is_table and len(self):
            return Extent(*_pad_range(self.x), *_pad_range(self.y))
        bottom = min(-MIN_HALF_HEIGHT, floor(self.y.min(initial=0) - Y_MARGIN))
        top = max(MIN_HALF_HEIGHT, ceil(self.y.max(initial=0) + Y_MARGIN))
        return Extent(-MAX_COORDINATE, MAX_COORDINATE, max(bottom, -MAX_Y), min(top, MAX_Y))


EMPTY_SCATTER = Scatter(np.empty(0), np.empty(0), np.empty(0, int), np.empty(0, int))


def _pad_range(values: Array) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    margin = MARGIN_FRACTION * ((high - low) or abs(high)) or 1
    return low - margin, high + margin


def is_editable(dataset: Dataset) -> bool:
    return dataset.source.curve_name is not None and dataset.example_count <= MAX_CUSTOM_POINTS


def create_scatter(dataset: Dataset, sizes: SplitSizes | None) -> Scatter:
    """Return the examples that have an x, split by `sizes` or, if that is None, as the dataset itself marks them."""
    pool, test = dataset.train_validation, dataset.test
    if test is pool:  # too few examples to hold any out
        test = test[:0]
    if sizes is None:
        sizes = SplitSizes(train=len(pool), validation=dataset.validation_count, test=len(test))
    splits = np.full(len(pool) + len(test), UNUSED)
    splits[: min(sizes.train, len(pool))] = TRAIN
    splits[max(0, len(pool) - sizes.validation) : len(pool)] = VALIDATION
    splits[len(pool) : len(pool) + sizes.test] = TEST
    indices = np.arange(len(splits))
    if is_editable(dataset):  # the order of `curves.split_points`
        order_keys = [(point.is_test, point.is_validation) for point in dataset.source.list_points()]
        indices = np.array(sorted(indices.tolist(), key=order_keys.__getitem__), int)
    x, y = np.concatenate([pool.inputs[:, 0], test.inputs[:, 0]]), np.concatenate([pool.targets, test.targets])
    return Scatter(x.astype(np.float64), y, splits, indices)[np.isfinite(x)]


def paint_split_marker(painter: QPainter, split: int, center: QPointF, radius: float) -> None:
    """Training points are filled, and the others hollow."""
    colors = theme.get_current()
    if split == TRAIN:
        paint_marker(painter, SPLIT_SHAPES[split], center, radius + 0.6, QColor(colors.card), QColor(colors.text))
    else:
        edge_color = QColor(colors.faint if split == UNUSED else colors.muted)
        paint_marker(painter, SPLIT_SHAPES[split], center, 0.9 * radius, edge_color, QColor(colors.card))


def paint_density(painter: QPainter, pixel_x: Array, pixel_y: Array, size: QSize) -> None:
    """Paint each point as one pixel, for more points than can be told apart."""
    width, height = size.width(), size.height()
    columns, rows = np.clip(pixel_x, 0, width - 1).astype(int), np.clip(pixel_y, 0, height - 1).astype(int)
    counts = np.bincount(rows * width + columns, minlength=width * height).reshape(height, width)
    colors = theme.get_current()
    palette = [0] + [theme.mix_colors(colors.card, colors.muted, fraction).rgb() for fraction in (0.45, 0.6, 0.7, 0.8)]
    pixels = np.array(palette, np.uint32)[np.minimum(counts, len(palette) - 1)]
    painter.drawImage(0, 0, render_colors(pixels, QImage.Format.Format_ARGB32))
