"""An animation of a kernel over its input: its position, its receptive field, and the products that it sums."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QHideEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnstudio.analysis.contributions import CellSum, decompose_cell, find_dominant_channel
from nnstudio.analysis.trace import LayerActivations
from nnstudio.analysis.units import Unit
from nnstudio.gui.panels.network.geometry import fit_aspect_ratio
from nnstudio.gui.panels.network.painting import paint_frame, paint_tiles
from nnstudio.gui.panels.network.sum_table import COLOR_NAMES
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.images import map_to_colors
from nnstudio.gui.widgets.labels import format_signed
from nnstudio.gui.widgets.weight_colors import pack_rgb
from nnstudio.nn.arrays import Array

PASS_MILLISECONDS = 20_000  # the approximate duration of one pass over the feature map
CAPTION_SCALE = 0.82
MIN_LINE_HEIGHT = 8  # pixels; smaller numbers would be illegible, and are omitted
MAX_OVERHANG = 4  # pixels by which the frame of a padded window extends beyond its image
HINT = "Point at the map, or use the arrow keys, to place the kernel."


class KernelView(QWidget):
    """The animation stops after one pass over the feature map, so that an idle window uses no CPU time."""

    moved = Signal()
    sliding_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "The kernel on its input", HINT, "kernel")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.cell = (0, 0)
        self._layers: Sequence[LayerActivations] = ()
        self._unit = Unit(1, 0)
        self._source_channel = 0
        self._remaining_cell_count = 0
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance_cell)

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 8 * self.fontMetrics().height())

    def show_map(self, layers: Sequence[LayerActivations], unit: Unit, is_new_unit: bool) -> None:
        self._layers, self._unit = layers, unit
        self._source_channel = find_dominant_channel(self._previous_layer, self._layer, unit.unit_index)
        if is_new_unit:  # start at the largest activation
            self.cell = divmod(int(self._feature_map.argmax()), self._feature_map.shape[1])
            self.set_sliding(True)
        self.update()

    @property
    def cell_sum(self) -> CellSum:
        return decompose_cell(
            self._previous_layer, self._layer, self._unit.unit_index, self._source_channel, *self.cell
        )

    @property
    def is_sliding(self) -> bool:
        return self._timer.isActive()

    def set_sliding(self, is_sliding: bool) -> None:
        if is_sliding:
            self._remaining_cell_count = self._feature_map.size
            self._timer.start(int(np.clip(PASS_MILLISECONDS / self._feature_map.size, 90, 500)))
        else:
            self._timer.stop()
        self.sliding_changed.emit()

    @property
    def _layer(self) -> LayerActivations:
        return self._layers[self._unit.layer_index]

    @property
    def _previous_layer(self) -> LayerActivations:
        return self._layers[self._unit.layer_index - 1]

    @property
    def _feature_map(self) -> Array:
        return self._layer.a[self._unit.unit_index, :, :]

    def _advance_cell(self) -> None:
        columns = self._feature_map.shape[1]
        self._remaining_cell_count -= 1
        self._move_to(*divmod((self.cell[0] * columns + self.cell[1] + 1) % self._feature_map.size, columns))
        if self._remaining_cell_count <= 0:
            self.set_sliding(False)

    def _move_to(self, row: int, column: int) -> None:
        rows, columns = self._feature_map.shape
        self.cell = min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)
        self.moved.emit()
        self.update()

    def hideEvent(self, event: QHideEvent) -> None:
        self.set_sliding(False)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._layers and (rect := self.map_rect).contains(event.position()):
            offset = (event.position() - rect.topLeft()) * len(self._feature_map) / rect.height()
            self.set_sliding(False)
            self._move_to(int(offset.y()), int(offset.x()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        down = (event.key() == Qt.Key.Key_Down) - (event.key() == Qt.Key.Key_Up)
        right = (event.key() == Qt.Key.Key_Right) - (event.key() == Qt.Key.Key_Left)
        if self._layers and (down or right):
            self.set_sliding(False)
            self._move_to(self.cell[0] + down, self.cell[1] + right)
        else:
            super().keyPressEvent(event)

    # Painting

    @property
    def map_rect(self) -> QRectF:
        rows, columns = self._feature_map.shape
        return fit_aspect_ratio(self._compute_row_rects(is_lower_row=False)[2], columns / rows)

    def _compute_row_rects(self, is_lower_row: bool) -> list[QRectF]:
        """Return the three squares of one row. Those of the lower row are larger, since they hold numbers."""
        caption = QFontMetricsF(theme.create_font(CAPTION_SCALE)).height() + 2
        pitch, height = self.width() / 3, self.height() - 2 * caption - theme.SPACING
        large = min(pitch - 14, 0.6 * height)
        small = min(pitch - 14, height - large)
        size, top = (large, 2 * caption + small + theme.SPACING - 2) if is_lower_row else (small, caption)
        top += max(0, height - large - small) / 2  # centre both rows in any spare height
        return [QRectF(round(pitch * (index + 0.5) - size / 2), round(top), int(size), int(size)) for index in range(3)]

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._layers:
            return
        cell_sum = self.cell_sum
        with QPainter(self) as painter:
            self._paint_windows(painter, cell_sum)
            first, second, third = self._compute_row_rects(is_lower_row=True)
            palette, max_input = theme.get_current(), float(np.abs(self._previous_layer.a).max())
            if cell_sum.kernel is None:
                caption = self._layer.view.window_caption
                self._paint_numbers(painter, second, caption, cell_sum.patch, max_input, palette.text)
                return
            max_weight, products = float(np.abs(cell_sum.kernel).max()), cell_sum.patch * cell_sum.kernel
            self._paint_numbers(painter, first, "patch", cell_sum.patch, max_input, palette.text)
            self._paint_numbers(painter, second, "kernel", cell_sum.kernel, max_weight, palette.series[0])
            self._paint_numbers(painter, third, "products", products, max_input * max_weight, palette.series[0])
            self._paint_operator(painter, first, second, "×")
            self._paint_operator(painter, second, third, "=")

    def _paint_windows(self, painter: QPainter, cell_sum: CellSum) -> None:
        image_rect, source_rect, output_rect = self._compute_row_rects(is_lower_row=False)
        layer, previous, image, source = self._layer, self._previous_layer, self._layers[0], cell_sum.source
        caption = f"input map {source + 1}"
        if previous is image:
            caption = "image" if image.color_pixels is None else f"{COLOR_NAMES[source]} channel"
        if layer.receptive_field and (previous is not image or image.color_pixels is not None):
            colors = _map_channel_to_colors(image, 0) if image.color_pixels is None else pack_rgb(image.color_pixels)
            self._paint_map(
                painter, image_rect, "receptive field", colors, layer.receptive_field.get_window(*self.cell)
            )
            self._paint_operator(painter, image_rect, source_rect, "→")
        window = cell_sum.top, cell_sum.left, len(cell_sum.patch)
        self._paint_map(painter, source_rect, caption, _map_channel_to_colors(previous, source), window)
        colors = _map_channel_to_colors(layer, self._unit.unit_index)
        self._paint_map(painter, output_rect, "this map", colors, (*self.cell, 1))
        self._paint_operator(painter, source_rect, output_rect, "→")

    def _paint_map(
        self, painter: QPainter, square: QRectF, caption: str, colors: Array, window: tuple[int, int, int]
    ) -> None:
        """Paint an image, with a frame around `window`, which is (top, left, size) in cells and may overhang it."""
        rows, columns = colors.shape
        rect = fit_aspect_ratio(square, columns / rows)
        paint_tiles(painter, [rect], colors[None])
        (top, left, size), cell = window, rect.width() / columns
        frame = QRectF(rect.x() + left * cell, rect.y() + top * cell, size * cell, size * cell)
        paint_frame(painter, frame & rect.adjusted(-MAX_OVERHANG, -MAX_OVERHANG, MAX_OVERHANG, MAX_OVERHANG))
        self._paint_caption(painter, square, caption)

    def _paint_numbers(
        self, painter: QPainter, rect: QRectF, caption: str, values: Array, max_magnitude: float, color: str
    ) -> None:
        """Paint cells that are shaded relative to `max_magnitude`, with their values as text if that fits."""
        palette, cell = theme.get_current(), rect.width() / len(values)
        paint_tiles(painter, [rect], map_to_colors(0.45 * values[None] / (max_magnitude or 1), color))
        self._paint_caption(painter, rect, caption)
        texts = list(map(_format_compact, values.ravel().tolist()))
        text_width = max(map(QFontMetricsF(theme.create_font()).horizontalAdvance, [*texts, "−.00"]))
        scale = min(1, 0.9 * cell / text_width)
        if QFontMetricsF(theme.create_font(scale)).height() < MIN_LINE_HEIGHT:
            return
        painter.setFont(theme.create_font(scale))
        painter.setPen(QPen(QColor(palette.text)))
        for index, text in enumerate(texts):
            row, column = divmod(index, len(values))
            cell_rect = QRectF(rect.x() + column * cell, rect.y() + row * cell, cell, cell)
            painter.drawText(cell_rect, Qt.AlignmentFlag.AlignCenter, text)

    def _paint_caption(self, painter: QPainter, rect: QRectF, text: str) -> None:
        painter.setFont(theme.create_font(CAPTION_SCALE))
        painter.setPen(QColor(theme.get_current().muted))
        caption_rect = QRectF(rect.center().x() - 100, rect.top() - 41, 200, 40)
        if (width := painter.fontMetrics().horizontalAdvance(text)) > (max_width := self.width() / 3 - 4):
            painter.setFont(theme.create_font(CAPTION_SCALE * max_width / width))
        painter.drawText(caption_rect, Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom, text)

    def _paint_operator(self, painter: QPainter, before: QRectF, after: QRectF, sign: str) -> None:
        painter.setFont(theme.create_font())
        painter.setPen(QColor(theme.get_current().muted))
        between = QRectF(before.topRight(), after.bottomLeft()).adjusted(-10, 0, 10, 0)
        painter.drawText(between, Qt.AlignmentFlag.AlignCenter, sign)


def _map_channel_to_colors(layer: LayerActivations, channel: int) -> Array:
    values = layer.a[channel]
    return map_to_colors(values / (np.abs(values).max() or 1), theme.get_current().text)


def _format_compact(value: float) -> str:
    """Return a text such as 0, −.25 or 1.5."""
    if abs(value) < 0.005:
        return "0"
    return format_signed(value).replace("0.", ".") if abs(value) < 0.995 else format_signed(value, 1)
