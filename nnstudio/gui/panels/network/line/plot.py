"""A plot of the training points, the hand-set line with its residuals, and the lines of trained runs."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.landscape import Range
from nnstudio.analysis.line_fit import LineProblem
from nnstudio.analysis.plane import Extent
from nnstudio.gui.input_views.curve.axes import Axes, fit_axes, paint_grid
from nnstudio.gui.plots.chart import LegendKey
from nnstudio.gui.plots.landscape_background import TEXT_SCALE
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.markers import get_run_color
from nnstudio.gui.widgets.thick_lines import paint_thick_path
from nnstudio.nn.arrays import Array

MAX_DRAWN_POINT_COUNT = 200
TOOLTIP = "Each vertical line is a residual: blue where the line is above its point, and orange where it is below."

type Line = tuple[float, float]  # w and b


class LinePlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "The line and its residuals", TOOLTIP, "line_plot")
        self.setMinimumSize(120, 100)
        self.line: Line = (0, 0)
        self._problem: LineProblem | None = None
        self._trained_lines: Mapping[LegendKey, Line] = {}

    def show_problem(self, problem: LineProblem, x_name: str) -> None:
        self._problem, self._x_name = problem, x_name
        self._x, self._y = problem.x[:MAX_DRAWN_POINT_COUNT], problem.y[:MAX_DRAWN_POINT_COUNT]
        self._extent = Extent(*_pad_range(self._x, 0.04), *_pad_range(self._y, 0.25))
        self.update()

    def show_lines(self, line: Line, trained_lines: Mapping[LegendKey, Line]) -> None:
        self.line, self._trained_lines = line, trained_lines
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (problem := self._problem) is None:
            return
        colors, scale = theme.get_current(), 1.5 if theme.is_presenting() else 1
        axes = fit_axes(self.rect().toRectF().adjusted(0, 0, 0, -0.9 * self.fontMetrics().height()), self._extent)
        with QPainter(self) as painter:
            self._paint_titles(painter, axes, problem)
            paint_grid(painter, axes)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipRect(axes.rect)
            self._paint_residuals(painter, axes, problem.predict_values(*self.line, self._x))
            x = np.linspace(self._extent.left, self._extent.right, 30)  # `Axes` clips a steep line point by point
            for key, line in self._trained_lines.items():
                path = axes.create_path(x, problem.predict_values(*line, x))
                paint_thick_path(painter, path, get_run_color(key.color_index), 4 * scale)
            path = axes.create_path(x, problem.predict_values(*self.line, x))
            paint_thick_path(painter, path, QColor(colors.text), 2 * scale)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors.muted))
            for point in map(QPointF, axes.to_pixel_x(self._x), axes.to_pixel_y(self._y), strict=True):
                painter.drawEllipse(point, 2.4 * scale, 2.4 * scale)

    def _paint_residuals(self, painter: QPainter, axes: Axes, predictions: Array) -> None:
        colors = theme.get_current()
        for sign in (1, -1):
            mask = sign * (predictions - self._y) > 0
            ends = np.column_stack([self._y[mask], predictions[mask]]).ravel()
            pen = QPen(theme.mix_colors(colors.get_sign_color(sign), colors.card, 0.3), 1)
            painter.strokePath(axes.create_path(self._x[mask].repeat(2), ends, "pairs"), pen)

    def _paint_titles(self, painter: QPainter, axes: Axes, problem: LineProblem) -> None:
        subject = "the residuals" if len(problem.x) == len(self._x) else f"{len(self._x)} of the residuals"
        title_rect = QRectF(2, 2, self.width() - 2, axes.rect.top())
        name_rect = QRectF(axes.rect.left(), 0, axes.rect.width(), self.height())
        alignment = Qt.AlignmentFlag
        painter.setPen(QColor(theme.get_current().text))
        for text, font, rect, flags in (
            (
                f"{problem.task.target_name}, and {subject}",
                theme.create_font(0.95, True),
                title_rect,
                alignment.AlignTop,
            ),
            (self._x_name, theme.create_font(TEXT_SCALE), name_rect, alignment.AlignBottom | alignment.AlignHCenter),
        ):
            painter.setFont(font)
            painter.drawText(
                rect, flags, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(rect.width()))
            )


def _pad_range(values: Array, fraction: float) -> Range:
    low, high = float(values.min()), float(values.max())
    margin = fraction * (high - low) or max(1, abs(high))
    return low - margin, high + margin
