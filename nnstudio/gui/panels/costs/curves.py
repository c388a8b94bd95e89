"""Plots of each loss and its |δ| against z, with a draggable marker, above histograms of a run's margins."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.curves import choose_tick_step
from nnstudio.analysis.single_neuron import compute_loss_and_delta
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import format_signed
from nnstudio.gui.widgets.markers import get_run_color, paint_marker
from nnstudio.gui.widgets.thick_lines import paint_thick_path
from nnstudio.nn.arrays import Array

FRACTIONS = np.linspace(0, 1, 161)  # of a plot's width, at which the curves are evaluated
LOSS_PLOT, DELTA_PLOT = 0, 1
SMALL_TEXT_SCALE = 0.82
TOOLTIP = (
    "For an output whose target is 1. On softmax, z is the right class's z less the log-sum-exp of the others'. "
    "Drag the marker, or use the arrow keys. Below are the selected run's training examples, with any beyond the "
    "ends counted there, and on the right the fraction of each cost's total gradient that comes from them."
)
LEFT, RIGHT, CENTER = (
    alignment | Qt.AlignmentFlag.AlignVCenter
    for alignment in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignHCenter)
)


class PlottedCost(NamedTuple):
    name: str
    cost: str
    color_index: int


class _Axes(NamedTuple):
    """The rectangle of one plot, and the range of its vertical axis."""

    rect: QRectF
    minimum: float
    maximum: float
    tick_step: float

    @classmethod
    def fit_curves(cls, rect: QRectF, curves: Sequence[Array]) -> Self:
        """Return axes that cover 0 and all `curves`, and start and end on a tick."""
        minimum = min([0, *(float(curve.min()) for curve in curves)])
        maximum = max([minimum + 0.01, *(float(curve.max()) for curve in curves)])
        step = choose_tick_step(maximum - minimum, 4)
        return cls(rect, np.floor(minimum / step) * step, np.ceil(maximum / step - 1e-3) * step, step)

    def to_pixel(self, x_fraction: float, value: float) -> QPointF:
        return QPointF(*self.to_coordinates(x_fraction, value))

    def to_coordinates[T: (float, Array)](self, x_fraction: T, value: T) -> tuple[T, T]:
        fraction = (value - self.minimum) / (self.maximum - self.minimum)
        return _to_pixel_x(x_fraction, self.rect), self.rect.bottom() - fraction * self.rect.height()


class CostCurves(QWidget):
    """`ResidualCurves` replaces the horizontal axis, which here is z."""

    x_limit, bin_count = 8, 32
    symbol, titles = "z", ("Loss C", "Gradient |δ|")
    end_labels = ("wrong", "right")

    marker_moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Loss and gradient against z", TOOLTIP, "cost_curves")
        self.setMinimumSize(160, 100)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.x_values = np.linspace(-self.x_limit, self.x_limit, len(FRACTIONS))
        self.marker_index = 40  # into `x_values`
        self.curves: dict[PlottedCost, tuple[Array, Array]] = {}  # the loss and |δ| at each of `x_values`
        self.margins: Array | None = None
        self._curves_key: tuple[Sequence[PlottedCost], str, int] = ((), "", 2)
        self._caption = ""

    def show_costs(self, costs: Sequence[PlottedCost], output: str, class_count: int) -> None:
        if (costs, output, class_count) != self._curves_key:
            self._curves_key = costs, output, class_count
            self._update_curves()

    def show_margins(self, margins: Array | None, caption: str) -> None:
        self.margins, self._caption = None if margins is None else np.nan_to_num(margins), caption
        self.update()

    def get_marker_values(self) -> dict[str, tuple[float, float]]:
        """Return the loss and |δ| at the marker, by the name of the cost."""
        return {
            plotted.name: (float(losses[self.marker_index]), float(abs_deltas[self.marker_index]))
            for plotted, (losses, abs_deltas) in self.curves.items()
        }

    def get_plot_rect(self, plot_index: int) -> QRectF:
        line_height, half_width = self.fontMetrics().height(), self.width() / 2
        left = plot_index * half_width + 1.7 * line_height
        return QRectF(left, 1.4 * line_height, half_width - 2.1 * line_height, 0.8 * self.height() - 3.2 * line_height)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragged_rect = self.get_plot_rect(int(event.position().x() > self.width() / 2))
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            fraction = (event.position().x() - self._dragged_rect.left()) / self._dragged_rect.width()
            self._set_marker_index(round(fraction * (len(FRACTIONS) - 1)))
            self.marker_moved.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := (event.key() == Qt.Key.Key_Right) - (event.key() == Qt.Key.Key_Left):
            self._set_marker_index(self.marker_index + 5 * step)
            self.marker_moved.emit()
        else:
            super().keyPressEvent(event)

    def _update_curves(self) -> None:
        self.curves = {plotted: self._compute_curves(plotted, self.x_values) for plotted in self._curves_key[0]}
        self._set_marker_index(self.marker_index)

    def _get_line_style(self, plotted: PlottedCost) -> Qt.PenStyle:
        return Qt.PenStyle.SolidLine

    def _get_legend_right(self, rect: QRectF, plot_index: int) -> float:
        """Return the right edge of the marker's values. No decreasing loss passes the top right corner."""
        return rect.right()

    def _compute_curves(self, plotted: PlottedCost, x: Array) -> tuple[Array, Array]:
        """Return the loss and |δ| at each of `x`, as finite values."""
        _, output, class_count = self._curves_key
        losses, deltas = compute_loss_and_delta(plotted.cost, output, x, class_count=max(2, class_count))
        return np.nan_to_num(losses), np.abs(np.nan_to_num(deltas))

    def _set_marker_index(self, index: int) -> None:
        self.marker_index = min(max(index, 0), len(FRACTIONS) - 1)
        values, delta_symbol = self.get_marker_values(), self.titles[DELTA_PLOT].split()[-1]
        descriptions = (f"{name}: C {c:.3g}, {delta_symbol} {delta:.3g}" for name, (c, delta) in values.items())
        self.setAccessibleDescription(f"At {self._format_marker()}. {'; '.join(descriptions)}")
        self.update()

    def _format_marker(self) -> str:
        x = float(self.x_values[self.marker_index])
        return f"{self.symbol} = {format_signed(x, 1 if round(x, 1) == round(x, 2) else 2)}"

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for plot_index in (LOSS_PLOT, DELTA_PLOT):
                self._paint_plot(painter, plot_index)
                self._paint_margins(painter, plot_index)

    def _paint_plot(self, painter: QPainter, plot_index: int) -> None:
        colors, rect = theme.get_current(), self.get_plot_rect(plot_index)
        curves = {plotted: pair[plot_index].clip(-1e9, 1e9) for plotted, pair in self.curves.items()}
        axes = _Axes.fit_curves(rect, list(curves.values()))
        self._paint_axes(painter, axes, self.titles[plot_index])

        marker_x = _to_pixel_x(FRACTIONS[self.marker_index], rect)
        painter.setPen(QPen(QColor(colors.link if self.hasFocus() else colors.muted), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(marker_x, rect.top(), marker_x, rect.bottom()))
        for plotted, curve in curves.items():
            path = pg.arrayToQPath(*axes.to_coordinates(FRACTIONS, curve))
            width = 4 if theme.is_presenting() else 2
            paint_thick_path(painter, path, get_run_color(plotted.color_index), width, self._get_line_style(plotted))
        marker_values = {plotted: float(curve[self.marker_index]) for plotted, curve in curves.items()}
        self._paint_marker_values(painter, axes, marker_values, self._get_legend_right(rect, plot_index))

    def _paint_axes(self, painter: QPainter, axes: _Axes, title: str) -> None:
        colors, rect, line_height = theme.get_current(), axes.rect, self.fontMetrics().height()
        title_rect = QRectF(rect.left() - 1.5 * line_height, 0, rect.width() + 1.5 * line_height, line_height)
        _draw_text(painter, title_rect, LEFT, f"{title} at {self._format_marker()}", colors.text, is_bold=True)
        for tick in np.arange(axes.minimum, axes.maximum + axes.tick_step / 2, axes.tick_step).tolist():
            y = axes.to_pixel(0, tick).y()
            painter.setPen(QColor(colors.border))
            painter.drawLine(QLineF(rect.left(), y, rect.right(), y))
            label_rect = QRectF(rect.left() - 64, y - line_height, 60, 2 * line_height)
            _draw_text(painter, label_rect, RIGHT, f"{tick:.3g}".replace("-", "−"))
        axis_rect = QRectF(rect.left(), rect.bottom() + 1, rect.width(), line_height)
        limit, (low_label, high_label) = self.x_limit, self.end_labels
        for alignment, text in ((LEFT, f"−{limit}, {low_label}"), (CENTER, "0"), (RIGHT, f"{high_label}, {limit}")):
            _draw_text(painter, axis_rect, alignment, text)

    def _paint_marker_values(
        self, painter: QPainter, axes: _Axes, values: dict[PlottedCost, float], right: float
    ) -> None:
        """Mark `values` on the curves, and list them, largest first, in rows that end at the pixel `right`."""
        colors, rect, line_height = theme.get_current(), axes.rect, self.fontMetrics().height()
        for rank, (plotted, value) in enumerate(sorted(values.items(), key=lambda item: -item[1])):
            color_index, color = plotted.color_index, get_run_color(plotted.color_index)
            position = axes.to_pixel(FRACTIONS[self.marker_index], value)
            paint_marker(painter, color_index, position, 4, QColor(colors.card), color)
            row_rect = QRectF(
                rect.left(), rect.top() + 0.85 * rank * line_height, right - rect.left() - 14, line_height
            )
            paint_marker(painter, color_index, QPointF(right - 6, row_rect.center().y()), 3, color, color)
            text = f"{plotted.name}  {format_signed(value, 3)}"
            painter.setFont(theme.create_font(SMALL_TEXT_SCALE))
            is_fitting = painter.fontMetrics().horizontalAdvance(text) < min(0.7 * rect.width(), row_rect.width())
            _draw_text(painter, row_rect, RIGHT, text if is_fitting else format_signed(value, 3), colors.text)

    def _paint_margins(self, painter: QPainter, plot_index: int) -> None:
        rect, line_height = self.get_plot_rect(plot_index), self.fontMetrics().height()
        strip = QRectF(rect.left(), rect.bottom() + 2.1 * line_height, rect.width(), 0)
        strip.setBottom(self.height() - 2)
        width = self.width() if self.margins is None else rect.width() + 1.5 * line_height
        caption_rect = QRectF(rect.left() - 1.5 * line_height, strip.top() - line_height, width, line_height)
        if plot_index == LOSS_PLOT:
            _draw_caption(painter, caption_rect, self._caption)
        if self.margins is None:
            return
        painter.fillRect(strip, QColor(theme.get_current().inset))
        if plot_index == LOSS_PLOT:
            _paint_histogram(painter, strip, self._compute_histogram(self.margins))
        else:
            _draw_caption(painter, caption_rect, "Their part of each gradient")
            self._paint_delta_sums(painter, strip, self.margins)

    def _paint_delta_sums(self, painter: QPainter, strip: QRectF, margins: Array) -> None:
        """For each cost, draw the sum of |δ| over the examples in each bin, relative to its largest sum."""
        pixel_xs = _to_pixel_x((np.arange(self.bin_count) + 0.5) / self.bin_count, strip)
        for plotted in self.curves:
            _, deltas = self._compute_curves(plotted, margins)
            sums = self._compute_histogram(margins, weights=np.abs(deltas).clip(max=1e30))
            pixel_ys = strip.bottom() - (strip.height() - 2) * sums / (sums.max() or 1)
            points = list(map(QPointF, pixel_xs, pixel_ys, strict=True))
            painter.setPen(QPen(get_run_color(plotted.color_index), 1.5))
            painter.drawPolyline(points)

    def _compute_histogram(self, margins: Array, weights: Array | None = None) -> Array:
        """Return the total of each bin. Margins beyond ±`x_limit` count in the outermost bins."""
        limits = -self.x_limit, self.x_limit
        return np.histogram(margins.clip(*limits), self.bin_count, limits, weights=weights)[0]


def _paint_histogram(painter: QPainter, strip: QRectF, counts: Array) -> None:
    bin_width = strip.width() / len(counts)
    for index, fraction in enumerate(counts / counts.max()):
        height = max(fraction * strip.height(), 1.5 * (fraction > 0))
        bar = QRectF(strip.left() + index * bin_width, strip.bottom() - height, bin_width - 1, height)
        painter.fillRect(bar, QColor(theme.get_current().muted))


def _to_pixel_x[T: (float, Array)](fraction: T, rect: QRectF) -> T:
    return rect.left() + fraction * rect.width()


def _draw_caption(painter: QPainter, rect: QRectF, text: str) -> None:
    painter.setFont(theme.create_font(SMALL_TEXT_SCALE))
    elided_text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(rect.width()))
    _draw_text(painter, rect, LEFT, elided_text)


def _draw_text(
    painter: QPainter, rect: QRectF, alignment: Qt.AlignmentFlag, text: str, color: str = "", is_bold: bool = False
) -> None:
    painter.setFont(theme.create_font(0.92 if is_bold else SMALL_TEXT_SCALE, is_bold))
    painter.setPen(QColor(color or theme.get_current().muted))
    painter.drawText(rect, alignment, text)
