"""The position and size of each column of the network diagram, and of each cell in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, sqrt
from typing import Literal

from PySide6.QtCore import QPointF, QRectF

from nnstudio.analysis.trace import LayerActivations
from nnstudio.analysis.units import Unit
from nnstudio.gui.panels.network.folding import LayerGroup

ColumnStyle = Literal["image", "circles", "dots", "maps", "folded"]

MAX_MAP_ROWS, MAX_PLANE_ROWS, MAX_UNIT_ROWS = 5, 8, 10  # of a layer that is not unfolded
MIN_CIRCLE_PITCH = 8.5  # pixels between circles; an unfolded layer that would need less becomes a grid of dots
MIN_MAP_SIZE = 11  # pixels; unfolded feature maps that do not fit at this size are omitted
KERNEL_SIZE_FRACTION = 0.6  # of a feature map's size, for the colour kernel beside it
MAX_FILL_FRACTION = 0.68  # of the diagram's width; the remainder is for the edges


@dataclass
class LayerColumn:
    """A grid of square cells, filled row by row. The cell at `position` shows the unit `unit_indices[position]`."""

    layer_indices: range
    style: ColumnStyle
    unit_count: int  # only the visible ones
    cell_size: float
    row_height: float
    column_count: int = 1
    left_margin: float = 0  # for the weight thumbnails or the feature names
    right_margin: float = 0  # for the output names
    aspect_ratio: float = 1  # width / height of the image or of a feature map
    left: float = 0
    top: float = 0
    unit_indices: list[int] = field(default_factory=list)

    @property
    def layer_index(self) -> int:
        """The layer that a click selects. The cells show the activations of `layer_indices[-1]`."""
        return self.layer_indices[0]

    @property
    def row_count(self) -> int:
        return max(1, ceil(self.unit_count / self.column_count))

    @property
    def radius(self) -> float:
        return self.cell_size * (0.36 if self.cell_size > 14 else 0.42)

    @property
    def width(self) -> float:
        return self.column_count * self.cell_size

    @property
    def rect(self) -> QRectF:
        return QRectF(self.left, self.top, self.width, self.row_count * self.row_height)

    @property
    def center_x(self) -> float:
        return self.left + self.width / 2

    def get_cell_rect(self, position: int) -> QRectF:
        (row, column), size = divmod(position, self.column_count), self.cell_size
        return QRectF(self.left + column * size, self.top + (row + 0.5) * self.row_height - size / 2, size, size)

    def get_tile_rect(self, position: int) -> QRectF:
        """Return the rectangle for a feature map, or for a unit's image of the input plane."""
        padding = 0 if self.style == "image" else max(1.0, 0.07 * self.cell_size)
        square = self.get_cell_rect(position).adjusted(padding, padding, -padding, -padding)
        return fit_aspect_ratio(square, self.aspect_ratio).toRect().toRectF()

    def get_thumbnail_rect(self, position: int, aspect_ratio: float) -> QRectF:
        """Return the rectangle, within the left margin, for the weights of a unit or the kernel of a feature map."""
        size = self.left_margin - 2 * max(1.0, 0.07 * self.left_margin)
        square = QRectF(0, 0, size, size)
        square.moveCenter(QPointF(self.left - self.left_margin / 2, self.get_cell_rect(position).center().y()))
        return fit_aspect_ratio(square, aspect_ratio).toRect().toRectF()

    def get_output_anchor(self, position: int) -> QPointF:
        """Return the start of a cell's edges. For feature maps it is on the grid's border, to keep them uncovered."""
        center = self.get_cell_rect(position).center()
        is_round = self.style in ("circles", "dots")
        return center if is_round else QPointF(self.rect.right() - 0.07 * self.cell_size, center.y())

    def get_input_anchor(self, position: int) -> QPointF:
        center = self.get_cell_rect(position).center()
        is_round = self.style in ("circles", "dots") and not self.left_margin
        return center if is_round else QPointF(self.left - self.left_margin + 0.07 * self.cell_size, center.y())

    def find_position(self, unit: Unit | None) -> int | None:
        """Return the position of the cell of `unit`, or None if this column does not show it."""
        if unit and unit.layer_index in self.layer_indices and unit.unit_index in self.unit_indices:
            return self.unit_indices.index(unit.unit_index)
        return None

    def find_unit_at(self, point: QPointF) -> Unit | None:
        if not self.rect.adjusted(-self.left_margin, 0, self.right_margin, 0).contains(point):
            return None
        column = min(max(int((point.x() - self.left) / self.cell_size), 0), self.column_count - 1)
        position = int((point.y() - self.top) / self.row_height) * self.column_count + column
        return Unit(self.layer_index, self.unit_indices[position]) if position < self.unit_count else None


@dataclass(frozen=True)
class ColumnLayout:
    """Arranges columns within `area`. The label widths are preferred widths."""

    layers: Sequence[LayerActivations]
    area: QRectF
    line_height: float
    feature_label_width: float
    output_label_width: float
    has_plane_images: bool
    unfolded_layer_index: int | None  # the layer that shows all its units
    has_output_values: bool = False  # these must not be elided, as a name may be

    def create_columns(self, groups: Sequence[LayerGroup]) -> list[LayerColumn]:
        """Return a column for each group, without `unit_indices`."""
        area, scale = self.area, 1.0
        right_margin = min(self.output_label_width, area.width() / (3 if self.has_output_values else 5))
        feature_margin = 0 if self.layers[0].has_feature_maps else min(self.feature_label_width, area.width() / 4)
        available_width = area.width() - right_margin - feature_margin
        columns = [self._create_column(group, scale) for group in groups]
        max_width = (MAX_FILL_FRACTION if len(groups) > 2 else 0.5) * available_width
        while scale > 0.01 and _sum_widths(columns) > max_width:
            scale *= 0.9
            columns = [self._create_column(group, scale) for group in groups]

        spacing_weights = [0.6 if column.style == "image" else 1 for column in columns[:-1]]
        free_width = available_width - _sum_widths(columns)
        spacing = min(free_width / sum(spacing_weights), 16 * self.line_height)
        columns[0].left_margin, columns[-1].right_margin = feature_margin, right_margin
        x = area.left() + (free_width - spacing * sum(spacing_weights)) / 2
        for column, spacing_weight in zip(columns, [0, *spacing_weights], strict=True):
            x += spacing_weight * spacing + column.left_margin
            column.left, column.top = round(x), round(area.center().y() - column.rect.height() / 2)
            x += column.width
        return columns

    def _create_column(self, group: LayerGroup, scale: float) -> LayerColumn:
        indices, height, line_height = group.layer_indices, self.area.height(), self.line_height
        layer, is_image_input = self.layers[indices[-1]], self.layers[0].has_feature_maps
        count = len(layer.a)
        if group.is_folded:
            return LayerColumn(indices, "folded", 0, scale * 2.6 * line_height, 0.6 * height)
        if indices[0] == 0 and is_image_input:
            size = max(1, round(scale**1.3 * min(0.36 * height, 10 * line_height)))
            ratio = _get_aspect_ratio(layer)
            return LayerColumn(indices, "image", 1, size, size / max(ratio, 1), aspect_ratio=ratio)
        if indices[0] == self.unfolded_layer_index and count > (MAX_MAP_ROWS if layer.has_feature_maps else 1):
            return self._create_unfolded_column(indices, scale)
        if layer.has_feature_maps:
            count = min(count, MAX_MAP_ROWS, max(2, int(height / (2.2 * line_height))))
            row_height = height / max(count, 4)
            size, first = scale * row_height, self.layers[indices[0]]
            has_kernels = indices[0] == 1 and first.view.kernels is not None and self.layers[0].color_pixels is not None
            margin, ratio = KERNEL_SIZE_FRACTION * size * has_kernels, _get_aspect_ratio(layer)
            return LayerColumn(indices, "maps", count, size, row_height, left_margin=margin, aspect_ratio=ratio)

        max_count = max(2, int(height / max(MIN_CIRCLE_PITCH, 0.7 * line_height)))
        is_hidden_layer = 0 < indices[0] < len(self.layers) - 1
        row_limit = MAX_PLANE_ROWS if self.has_plane_images else MAX_UNIT_ROWS
        if count > max_count or (is_hidden_layer and count > row_limit + 2):
            count = min(row_limit, max_count)
        largest_count = max(len(layer.a) for layer in self.layers)
        row_height = height / max(count, 9 if is_image_input else min(max(largest_count, 2.5), 6))
        cell_size = min(row_height, scale * min(1.3 * row_height, 8 * line_height))
        has_thumbnails = indices[0] == 1 and is_image_input and layer.view.weight_matrix is not None
        return LayerColumn(indices, "circles", count, cell_size, row_height, left_margin=cell_size * has_thumbnails)

    def _create_unfolded_column(self, indices: range, scale: float) -> LayerColumn:
        layer, height = self.layers[indices[-1]], self.area.height()
        count, max_width = len(layer.a), scale * min(0.5 * self.area.width(), height)
        if layer.has_feature_maps:
            count = min(count, max(1, int(max_width / MIN_MAP_SIZE) * int(height / MIN_MAP_SIZE)))

            def compute_cell_size(column_count: int) -> float:
                return min(max_width / column_count, height / ceil(count / column_count), height / MAX_MAP_ROWS)

            column_count = max(range(1, count + 1), key=compute_cell_size)
            size = compute_cell_size(column_count)
            return LayerColumn(indices, "maps", count, size, size, column_count, aspect_ratio=_get_aspect_ratio(layer))
        if (size := height / count) >= MIN_CIRCLE_PITCH:
            cell_size = min(size, max_width)
            has_thumbnails = (
                indices[0] == 1 and self.layers[0].has_feature_maps and layer.view.weight_matrix is not None
            )
            return LayerColumn(indices, "circles", count, cell_size, size, left_margin=cell_size * has_thumbnails)
        size = min(sqrt(0.6 * max_width * height / count), self.line_height, height)
        size = int(size) if size >= 3 else size  # an integer size keeps the dots sharp
        return LayerColumn(indices, "dots", count, size, size, ceil(count / int(height / size)))


def fit_aspect_ratio(square: QRectF, aspect_ratio: float) -> QRectF:
    """Return the largest rectangle in the centre of `square` whose width / height is `aspect_ratio`."""
    rect = QRectF(0, 0, square.width() * min(aspect_ratio, 1), square.height() / max(aspect_ratio, 1))
    rect.moveCenter(square.center())
    return rect


def _get_aspect_ratio(layer: LayerActivations) -> float:
    return float(layer.a.shape[2] / layer.a.shape[1])


def _sum_widths(columns: Sequence[LayerColumn]) -> float:
    return sum(column.left_margin + column.width for column in columns)
