"""The plot of the points, with each run's curve and band, and the residuals of the active network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen, QPixmap, QResizeEvent

from nnstudio.analysis.plane import Extent
from nnstudio.gui.input_views.curve.axes import fit_axes, get_tick_font, paint_grid
from nnstudio.gui.input_views.curve.editor import CurveEditor
from nnstudio.gui.input_views.curve.labels import CurveLabels
from nnstudio.gui.input_views.curve.scatter import SPLIT_TITLES, Scatter, paint_density, paint_split_marker
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.plane_view import HIT_RADIUS
from nnstudio.gui.widgets.thick_lines import paint_thick_path
from nnstudio.nn.arrays import Array

BAND_OPACITY = 0.16


@dataclass(frozen=True, eq=False)
class FittedCurve:
    label: str
    color: QColor
    x: Array
    y: Array
    band: tuple[Array, Array] | None = None  # the lower and upper ends of the 95% interval
    is_dashed: bool = False


class CurvePlot(CurveEditor):
    def __init__(self) -> None:
        super().__init__()
        self.curves: Sequence[FittedCurve] = ()  # the last is painted on top
        self.residuals: Array = np.empty((0, 3))  # x, the target and the prediction
        self.axis_names = ("x", "y")
        self._probe: tuple[float, float] | None = None  # the current input and its prediction
        self._labels = CurveLabels()
        self._layer_cache: tuple[object, list[QPixmap]] = (None, [])

    def show_points(self, scatter: Scatter, extent: Extent, axis_names: tuple[str, str]) -> None:
        """The axes stay fixed during a gesture, so that the points do not move under the pointer."""
        self.scatter, self.axis_names = scatter, axis_names
        if not self.is_editing:
            self.axes = fit_axes(QRectF(self.rect()), extent)
        self.update()

    def show_curves(self, curves: Sequence[FittedCurve], residuals: Array, probe: tuple[float, float]) -> None:
        self.curves, self.residuals = curves, residuals
        self._probe = probe if np.isfinite(probe).all() else None
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.axes = fit_axes(QRectF(self.rect()), self.axes.extent)

    def paintEvent(self, event: QPaintEvent) -> None:
        grid_layer, point_layer = self._render_layers()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, grid_layer)
            painter.setClipRect(self.axes.rect.adjusted(-1, -1, 1, 1))
            self._paint_bands(painter)
            self._paint_residuals(painter)
            painter.setClipping(False)
            painter.drawPixmap(0, 0, point_layer)
            painter.setClipping(True)
            for curve in self.curves:
                style = Qt.PenStyle.DashLine if curve.is_dashed else Qt.PenStyle.SolidLine
                width = (3.8 if theme.is_presenting() else 2.4) * (0.7 if curve.is_dashed else 1)
                paint_thick_path(painter, self.axes.create_path(curve.x, curve.y), curve.color, width, style)
            painter.setClipping(False)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._labels.paint_labels(painter, self.axes, self.curves, self.scatter)
            self._paint_cursor(painter)

    def _paint_bands(self, painter: QPainter) -> None:
        for curve in self.curves:
            if curve.band is not None and not np.isnan(np.stack(curve.band)).any():
                lower, upper = curve.band
                outline = self.axes.create_path(np.r_[curve.x, curve.x[::-1]], np.r_[upper, lower[::-1]])
                color = QColor(curve.color)
                color.setAlphaF(BAND_OPACITY)
                painter.fillPath(outline, color)

    def _paint_residuals(self, painter: QPainter) -> None:
        x, ends = self.residuals[:, 0], self.residuals[:, 1:]
        path = self.axes.create_path(np.repeat(x, 2), ends.ravel(), "pairs") if len(x) else QPainterPath()
        painter.strokePath(path, QPen(QColor(theme.get_current().faint), 2 if theme.is_presenting() else 1))

    def _paint_cursor(self, painter: QPainter) -> None:
        colors, is_pointed_at = theme.get_current(), self.underMouse() or self.hasFocus() or self.is_editing
        if self._probe and self.curves and self.axes.rect.contains(center := self.axes.to_pixel(*self._probe)):
            painter.setPen(QPen(self.curves[-1].color, 2))
            painter.setBrush(QColor(colors.card))
            painter.drawEllipse(center, 4, 4)
        if is_pointed_at and (row := self.find_active_row()) is not None:
            highlight = QColor(colors.link)
            painter.setPen(QPen(highlight, 1.2))
            highlight.setAlphaF(0.16)
            painter.setBrush(highlight)
            painter.drawEllipse(self.axes.to_pixel(self.scatter.x[row], self.scatter.y[row]), 12, 12)
        if self.hasFocus():
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(QColor(colors.link), 1.5))
            painter.drawRect(self.axes.rect)
            painter.drawEllipse(self.axes.to_pixel(*self._cursor), HIT_RADIUS, HIT_RADIUS)

    def _render_layers(self) -> list[QPixmap]:
        """Return the layers that training does not change: the grid, and the points' markers."""
        ratio = self.devicePixelRatioF()
        appearance = self.size(), ratio, theme.get_current(), get_tick_font().key(), self.axis_names
        if (cache_key := (appearance, self.axes, self.scatter)) != self._layer_cache[0]:
            self._layer_cache = cache_key, [QPixmap(self.size() * ratio) for _ in range(2)]
            for layer, paint in zip(self._layer_cache[1], (self._paint_frame, self._paint_points), strict=True):
                layer.setDevicePixelRatio(ratio)
                layer.fill(Qt.GlobalColor.transparent)
                with QPainter(layer) as painter:
                    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                    paint(painter)
        return self._layer_cache[1]

    def _paint_frame(self, painter: QPainter) -> None:
        """Paint the grid and, above it, the axes' names and the key to the markers."""
        axes, scatter = self.axes, self.scatter
        if scatter.is_dense:
            paint_density(painter, axes.to_pixel_x(scatter.x), axes.to_pixel_y(scatter.y), self.size())
        paint_grid(painter, axes)
        metrics, right, splits = painter.fontMetrics(), axes.rect.right(), np.unique(scatter.splits).tolist()
        for split in reversed(splits if len(splits) > 1 else []):
            right -= metrics.horizontalAdvance(SPLIT_TITLES[split])
            painter.setPen(QColor(theme.get_current().muted))
            painter.drawText(QPointF(right, metrics.ascent()), SPLIT_TITLES[split])
            paint_split_marker(painter, split, QPointF(right - 8, metrics.height() / 2 + 1), 3.2)
            right -= 24
        title = "{1} against {0}".format(*self.axis_names)
        painter.setPen(QColor(theme.get_current().muted))
        painter.drawText(0, metrics.ascent(), metrics.elidedText(title, Qt.TextElideMode.ElideRight, int(right)))

    def _paint_points(self, painter: QPainter) -> None:
        scatter = self.scatter.select_marked()
        radius = min(max(self.axes.rect.width() / (170 if len(scatter) <= 150 else 340), 2.1), 3.8)
        radius *= 1.3 if theme.is_presenting() else 1
        columns = self.axes.to_pixel_x(scatter.x).tolist(), self.axes.to_pixel_y(scatter.y).tolist(), scatter.splits
        for x, y, split in reversed(list(zip(*columns, strict=True))):  # training points on top
            paint_split_marker(painter, split, QPointF(x, y), radius)
