"""A contour map of a loss over any two parameters, with labelled descent paths from a draggable start."""

from collections.abc import Mapping

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.curves import choose_tick_step
from nnstudio.analysis.landscape import Landscape
from nnstudio.gui.plots.chart import LegendKey
from nnstudio.gui.plots.landscape_background import TEXT_SCALE, LandscapeBackground
from nnstudio.gui.plots.path_labels import position_labels
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.focus import get_arrow_direction
from nnstudio.gui.widgets.markers import get_run_color, paint_marker
from nnstudio.gui.widgets.thick_lines import paint_thick_path
from nnstudio.nn.arrays import Array

START_STEP_COUNT = 150  # the maximum number of positions of the start along each axis of the landscape's range
MIN_DOT_SPACING = 7  # pixels; a shorter step gets no dot
MAX_PIXEL_OFFSET = 20_000  # bounds the coordinates of a diverging path


class LandscapeMap(QWidget):
    start_moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(160, 100)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.start, self.start_label = (2.0, 2.0), "Start"
        self._landscape: Landscape | None = None
        self._paths: Mapping[LegendKey, Array] = {}
        self._visible_step_count: int | None = None
        self._background_key: object = None
        self._label_rects: dict[LegendKey, QRectF] | None = None

    def show_landscape(self, landscape: Landscape | None) -> None:
        self._landscape = landscape
        self.update()

    def show_paths(self, paths: Mapping[LegendKey, Array]) -> None:
        """Show `paths`, each of shape (step_count + 1, 2). A path ends before its first non-finite position."""
        self._paths = {key: path[np.isfinite(path).all(axis=1).cumprod() > 0] for key, path in paths.items()}
        self._label_rects = None
        self.update()

    def set_visible_step_count(self, step_count: int) -> None:
        self._visible_step_count = step_count
        self.update()

    def to_pixel(self, x: float, y: float) -> QPointF:
        return QPointF(*self._get_background().to_pixels(np.array([x, y])))

    def get_label_rects(self) -> dict[LegendKey, QRectF]:
        """Return the rectangle of each path's label. It is that of the whole path, so an animation does not move it."""
        background = self._get_background()
        if self._label_rects is None:
            metrics, frame = QFontMetricsF(self._create_label_font()), background.frame
            widths = [min(metrics.horizontalAdvance(key.label), 0.6 * frame.width()) for key in self._paths]
            sizes = [QSizeF(width + 1.5 * metrics.height(), metrics.height() + 2) for width in widths]
            paths = [self._convert_path(path) for path in self._paths.values()]
            rects = position_labels(paths, sizes, frame, [self._get_start_label_rect()])
            self._label_rects = dict(zip(self._paths, rects, strict=True))
        return self._label_rects

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._move_start(event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (direction := get_arrow_direction(event)) and self._landscape:
            x_step, y_step = _get_start_steps(self._landscape)
            x, y = self.start
            self._move_start(self.to_pixel(x + direction[0] * x_step, y - direction[1] * y_step))
        else:
            super().keyPressEvent(event)

    def _move_start(self, pixel: QPointF) -> None:
        if self._landscape is None:
            return
        position, steps = self._get_background().to_position(pixel), _get_start_steps(self._landscape)
        x, y = (round(round(value / step) * step, 12) for value, step in zip(position, steps, strict=True))
        if (x, y) != self.start:
            self.start = x, y
            self.start_moved.emit()
            self.update()

    def _get_background(self) -> LandscapeBackground:
        assert self._landscape is not None
        key = self._landscape, self.size(), self.devicePixelRatioF(), theme.get_current(), theme.create_font()
        if key != self._background_key:
            self._background_key, self._label_rects = key, None
            self._background = LandscapeBackground(self._landscape, self.size(), self.devicePixelRatioF())
        return self._background

    def _convert_path(self, path: Array) -> Array:
        return self._get_background().to_pixels(path.clip(-1e30, 1e30)).clip(-MAX_PIXEL_OFFSET, MAX_PIXEL_OFFSET)

    def _create_label_font(self) -> QFont:
        return theme.create_font(1 if self.height() > 20 * self.fontMetrics().height() else TEXT_SCALE, bold=True)

    def _get_start_label_rect(self) -> QRectF:
        """Return a rectangle beside the start, on the side that faces away from the middle of the map if it fits."""
        frame, center = self._get_background().frame, self.to_pixel(*self.start)
        size = QFontMetricsF(self._create_label_font()).size(0, self.start_label)
        left, right = center.x() - 13 - size.width(), center.x() + 13
        is_left = right + size.width() > frame.right() or (center.x() < frame.center().x() and left > frame.left())
        top = min(max(center.y() - size.height() / 2, frame.top()), frame.bottom() - size.height())
        return QRectF(QPointF(left if is_left else right, top), size)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._landscape is None:
            return
        background, scale = self._get_background(), 1.5 if theme.is_presenting() else 1
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, background.pixmap)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipRect(background.frame)
            self._paint_paths(painter, scale)
            if background.minimum:
                _paint_cross(painter, self.to_pixel(*background.minimum), 4 * scale)
            painter.setFont(self._create_label_font())
            for key, rect in self.get_label_rects().items():
                _paint_label(painter, key, rect)
            painter.setClipping(False)
            self._paint_start(painter, scale)

    def _paint_paths(self, painter: QPainter, scale: float) -> None:
        """Paint the longest path first, so that it hides no shorter one along the same line."""
        stop = None if self._visible_step_count is None else self._visible_step_count + 1
        paths = {key: self._convert_path(path) for key, path in self._paths.items()}
        step_lengths = {key: np.linalg.norm(np.diff(path, axis=0), axis=1) for key, path in paths.items()}
        for key in sorted(paths, key=lambda key: -step_lengths[key].sum()):
            pixels, color = paths[key][:stop], get_run_color(key.color_index)
            paint_thick_path(painter, pg.arrayToQPath(*pixels.T), color, 2 * scale)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(color)
            for x, y in pixels[1:][step_lengths[key][: len(pixels) - 1] > MIN_DOT_SPACING * scale].tolist():
                painter.drawEllipse(QPointF(x, y), 2.6 * scale, 2.6 * scale)
        for key, pixels in paths.items():
            edge_color, color = QColor(theme.get_current().card), get_run_color(key.color_index)
            paint_marker(painter, key.color_index or 0, QPointF(*pixels[:stop][-1]), 5.5 * scale, edge_color, color)

    def _paint_start(self, painter: QPainter, scale: float) -> None:
        colors = theme.get_current()
        painter.setPen(QColor(colors.text))
        painter.drawText(self._get_start_label_rect(), Qt.AlignmentFlag.AlignCenter, self.start_label)
        painter.setBrush(QColor(colors.card))
        painter.setPen(QPen(QColor(colors.link if self.hasFocus() else colors.text), 2.5))
        painter.drawEllipse(self.to_pixel(*self.start), 6 * scale, 6 * scale)


def _get_start_steps(landscape: Landscape) -> list[float]:
    return [choose_tick_step(high - low, START_STEP_COUNT) for low, high in (landscape.x_range, landscape.y_range)]


def _paint_cross(painter: QPainter, center: QPointF, radius: float) -> None:
    painter.setPen(QPen(QColor(theme.get_current().text), 1.5))
    for offset in (QPointF(radius, radius), QPointF(radius, -radius)):
        painter.drawLine(center - offset, center + offset)


def _paint_label(painter: QPainter, key: LegendKey, rect: QRectF) -> None:
    color, fill_color, height = get_run_color(key.color_index), QColor(theme.get_current().card), rect.height()
    fill_color.setAlpha(225)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill_color)
    painter.drawRoundedRect(rect, 5, 5)
    center = QPointF(rect.left() + 0.5 * height, rect.center().y())
    paint_marker(painter, key.color_index or 0, center, 0.17 * height, color, color)
    text_rect = rect.adjusted(0.95 * height, 0, 0, 0)
    text = painter.fontMetrics().elidedText(key.label, Qt.TextElideMode.ElideMiddle, int(text_rect.width()))
    painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, text)
