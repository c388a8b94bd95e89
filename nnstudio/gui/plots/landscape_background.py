"""The static part of a landscape map: filled contours, axes, a title and a colour scale."""

from math import ceil, floor

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPixmap

from nnstudio.analysis.curves import choose_tick_step
from nnstudio.analysis.landscape import LEVEL_COUNT, Landscape, Range, Surface
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.images import map_to_colors, render_colors
from nnstudio.nn.arrays import Array

TEXT_SCALE = 0.85
MAX_RASTER_SIZE = QSize(900, 640)  # a larger frame is scaled up, which bounds the time of a resize
MAX_INTENSITY, CONTOUR_INTENSITY = 0.5, 0.22
Alignment = Qt.AlignmentFlag


class LandscapeBackground:
    """One axis extends beyond the landscape's range to fill the frame, so that a resize never skews the contours."""

    def __init__(self, landscape: Landscape, size: QSize, pixel_ratio: float) -> None:
        self._landscape = landscape
        self._line_height = line_height = QFontMetricsF(theme.create_font(TEXT_SCALE)).height()
        left = (3.6 if max(map(abs, landscape.y_range)) >= 100 else 2.9) * line_height  # for the ticks
        width, height = size.width() - left - 3.7 * line_height, size.height() - 4.2 * line_height
        self.frame = QRectF(QRectF(left, 1.8 * line_height, max(width, 8), max(height, 8)).toRect())
        aspect_ratio = self.frame.width() / self.frame.height()
        self.x_range = _extend_range(landscape.x_range, aspect_ratio)
        self.y_range = _extend_range(landscape.y_range, 1 / aspect_ratio)
        self._surface = Surface(landscape, self.x_range, self.y_range)
        self.minimum = self._surface.find_minimum()

        self.pixmap = QPixmap(size * pixel_ratio)
        self.pixmap.setDevicePixelRatio(pixel_ratio)
        self.pixmap.fill(QColor(theme.get_current().card))
        with QPainter(self.pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            raster_size = (self.frame.size() * pixel_ratio).toSize().boundedTo(MAX_RASTER_SIZE)
            levels, coverage = self._surface.rasterize_contours(raster_size.width(), raster_size.height())
            painter.drawImage(self.frame, render_colors(_color_levels(levels, coverage)))
            self._paint_title(painter, size.width())
            self._paint_axes(painter)
            self._paint_color_scale(painter)

    def to_pixels(self, positions: Array) -> Array:
        """Convert `positions` of shape (…, 2) from parameter values to pixels."""
        (left, right), (bottom, top), frame = self.x_range, self.y_range, self.frame
        fractions = (positions - (left, top)) / (right - left, bottom - top)
        pixels: Array = fractions * frame.size().toTuple() + frame.topLeft().toTuple()
        return pixels

    def to_position(self, pixel: QPointF) -> tuple[float, float]:
        """Return the parameter values at `pixel`, or at the nearest point of the frame."""
        x = np.interp(pixel.x(), (self.frame.left(), self.frame.right()), self.x_range)
        y = np.interp(pixel.y(), (self.frame.top(), self.frame.bottom()), self.y_range[::-1])
        return float(x), float(y)

    def _paint_title(self, painter: QPainter, width: int) -> None:
        painter.setFont(theme.create_font(0.95, bold=True))
        painter.setPen(QColor(theme.get_current().text))
        title = painter.fontMetrics().elidedText(self._landscape.title, Qt.TextElideMode.ElideRight, width - 2)
        painter.drawText(QRectF(2, 2, width, self.frame.top()), Alignment.AlignTop, title)

    def _paint_axes(self, painter: QPainter) -> None:
        frame, line_height = self.frame, self._line_height
        painter.setFont(theme.create_font(TEXT_SCALE))
        painter.setPen(QColor(theme.get_current().muted))
        for tick in _list_ticks(self.x_range, frame.width() / (2.6 * line_height)):
            rect = QRectF(self.to_pixels(np.array([tick, 0]))[0] - 40, frame.bottom() + 3, 80, line_height)
            painter.drawText(rect, Alignment.AlignCenter, _format_tick(tick))
        for tick in _list_ticks(self.y_range, frame.height() / (1.8 * line_height)):
            rect = QRectF(0, self.to_pixels(np.array([0, tick]))[1] - 40, frame.left() - 5, 80)
            painter.drawText(rect, Alignment.AlignRight | Alignment.AlignVCenter, _format_tick(tick))
        painter.setPen(QColor(theme.get_current().text))
        rect = QRectF(frame.left(), frame.bottom() + 1.25 * line_height, frame.width(), line_height)
        painter.drawText(rect, Alignment.AlignCenter, self._landscape.x_label)
        painter.rotate(-90)
        rect = QRectF(-frame.bottom(), 0, frame.height(), line_height)
        painter.drawText(rect, Alignment.AlignCenter, self._landscape.y_label)
        painter.rotate(90)

    def _paint_color_scale(self, painter: QPainter) -> None:
        frame, line_height = self.frame, self._line_height
        bar = QRectF(frame.right() + 0.5 * line_height, frame.top(), 0.5 * line_height, frame.height())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        painter.drawImage(bar, render_colors(_color_levels(np.arange(LEVEL_COUNT)[::-1, None], 0)))
        painter.setPen(QColor(theme.get_current().muted))
        rect = QRectF(bar.right() + 4, bar.top(), 3 * line_height, bar.height())
        for alignment, fraction in ((Alignment.AlignTop, 1), (Alignment.AlignVCenter, 0.5), (Alignment.AlignBottom, 0)):
            loss = round(self._surface.convert_level_to_loss(fraction * LEVEL_COUNT), 2)
            painter.drawText(rect, alignment, _format_tick(loss, 2))


def _color_levels(levels: Array, coverage: Array | float) -> Array:
    colors = theme.get_current()
    intensities = levels * (MAX_INTENSITY / LEVEL_COUNT) + coverage * CONTOUR_INTENSITY + 0.02
    return map_to_colors(intensities, theme.mix_colors(colors.muted, colors.faint, 0.4).name())


def _extend_range(limits: Range, factor: float) -> Range:
    center, half_span = sum(limits) / 2, max(factor, 1) * (limits[1] - limits[0]) / 2
    return center - half_span, center + half_span


def _list_ticks(limits: Range, max_count: float) -> list[float]:
    step = choose_tick_step(limits[1] - limits[0], min(max(max_count, 2), 10))
    return [index * step for index in range(ceil(limits[0] / step), floor(limits[1] / step) + 1)]


def _format_tick(value: float, digits: int = 4) -> str:
    """Abbreviate thousands and millions, as in 250k, so that the ticks of a large amount fit."""
    divisor, suffix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e3 else (1, "")
    return f"{value / divisor + 0.0:.{digits}g}{suffix}".replace("-", "−")
