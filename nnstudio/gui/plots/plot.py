"""A pyqtgraph plot of a `Chart`, with a legend, a hover readout, zoom and a log scale."""

from html import escape
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QGraphicsPathItem, QStyleOptionGraphicsItem, QWidget

from nnstudio.analysis.curves import choose_tick_step, subsample_evenly
from nnstudio.gui.plots.axis import Axis
from nnstudio.gui.plots.caption import Caption
from nnstudio.gui.plots.chart import SOLID, Chart, LegendKey, Line
from nnstudio.gui.plots.overlay import TITLE_SCALE, PlotOverlay
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.markers import get_run_color
from nnstudio.gui.widgets.thick_lines import paint_thick_path
from nnstudio.nn.arrays import Array

MAX_LINE_POINTS = 300  # drawn for one line
FADING = 0.65  # of a faded line's colour towards the background
MAX_BAND_POINTS = 100
MAX_READOUT_ROWS = 8
SMALL_TEXT_SCALE = 0.85
STYLE_EVENTS = (QEvent.Type.PaletteChange, QEvent.Type.FontChange, QEvent.Type.StyleChange)


class _ScreenCurve(pg.PlotCurveItem):  # type: ignore[misc]
    """A curve that avoids Qt's slow wide pens."""

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        pen, path = self.opts["pen"], painter.transform().map(self.getPath())
        painter.save()
        painter.resetTransform()
        paint_thick_path(painter, path, pen.color(), pen.widthF() / painter.device().devicePixelRatioF(), pen.style())
        painter.restore()


class _LineItems(NamedTuple):
    line: Line
    curve: pg.PlotCurveItem
    band: QGraphicsPathItem


class Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, legend_rows: int = 6, is_for_export: bool = False) -> None:
        """If `legend_rows` is 0 there is no legend, and another widget must identify the lines."""
        super().__init__(axisItems={side: Axis(side) for side in ("left", "bottom")}, enableMenu=False)
        self.setMinimumSize(100, 70)
        self._has_legend = legend_rows > 0
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.chart, self.is_log, self.is_zoomed = Chart(), False, False
        self._is_for_export, self._requires_labels = is_for_export, False
        self._line_items: list[_LineItems] = []
        self.export_name = ""  # as in "Save the loss plot"
        self.pen_scale: float | None = None  # device pixels per logical pixel; None follows the current screen

        self._view = self.plotItem.getViewBox()
        self._view.disableAutoRange()
        self._view.setLimits(minXRange=1e-3, maxXRange=1e12, minYRange=1e-30)
        self._view.sigRangeChangedManually.connect(self._on_zoomed)
        self.plotItem.hideButtons()
        self.plotItem.showGrid(y=True, alpha=1)
        self.plotItem.getAxis("left").setZValue(-1000)  # its grid goes behind the lines
        self.plotItem.getAxis("bottom").min_step = 1
        self._title, self._legend = Caption(), Caption(legend_rows)
        self._overlay = PlotOverlay(self._to_scene_position, self._view.sceneBoundingRect)
        self.scene().addItem(self._overlay)
        self.plotItem.layout.removeItem(self.plotItem.titleLabel)
        self.plotItem.layout.setRowMaximumHeight(0, 1000)
        for caption, row in ((self._title, 0), (self._legend, 4)):
            self.plotItem.layout.addItem(caption, row, 0, 1, 3)
        self._cursor, self._pointer_position = pg.InfiniteLine(), QPointF()
        self.readout = pg.TextItem()
        self.scene().addItem(self.readout)
        self.readout.setZValue(1000)
        self._view.addItem(self._cursor, ignoreBounds=True)
        self.scene().sigMouseMoved.connect(self._show_readout)
        self._apply_style()

    @property
    def colors(self) -> theme.Theme:
        return theme.LIGHT if self._is_for_export else theme.get_current()

    def show_chart(self, chart: Chart) -> None:
        """Update only the items that differ from the previous chart, because each update causes a repaint."""
        previous, self.chart = self.chart, chart
        self._overlay.chart = chart
        if _get_chart_texts(chart) != _get_chart_texts(previous):
            self._update_captions()
        if chart.annotations != previous.annotations:
            self._overlay.update()
        line_items = []
        for line, old in zip_longest(chart.lines, self._line_items):
            if line is None:
                self._view.removeItem(old.curve)
                self._view.removeItem(old.band)
                self._overlay.update()
                continue
            curve, band = (old.curve, old.band) if old else self._create_line_items()
            if old is None or not line.has_same_content(old.line):
                self._draw_line(line, curve, band)
                self._overlay.update()
            line_items.append(_LineItems(line, curve, band))
        self._line_items = line_items
        if not self.is_zoomed:
            self.fit_view()
        if self.readout.isVisible():
            self._show_readout(self._pointer_position)

    def set_requires_labels(self, requires_labels: bool) -> None:
        """Label the lines even if the labels must be elided, as when no other widget identifies them."""
        if requires_labels != self._requires_labels:
            self._requires_labels = requires_labels
            self._apply_style()

    def set_log_scale(self, is_log: bool) -> None:
        if is_log != self.is_log:
            self.is_log = is_log
            self._view.setYRange(0, 1)  # 10 to the power of the old range might overflow
            self.plotItem.getAxis("left").logMode = is_log
            self._apply_style()
            self.fit_view()

    def fit_view(self) -> None:
        was_zoomed, self.is_zoomed = self.is_zoomed, False
        values = self._to_axis_scale(self.chart.collect_visible_values())
        values = values[np.isfinite(values)]
        if not self.chart.lines or not (len(values) if self.is_log else values.any()):
            values = np.array([-1.0, 0.0] if self.is_log else [0.0, 1.0])
        low, high = float(values.min()), float(values.max())
        # Round outwards, so that the axes are not redrawn for every new point.
        step = choose_tick_step(max(high - low, abs(high) / 100, 1e-6 if self.is_log else 1e-29), 10)
        low, high = np.floor(low / step) * step, (np.floor(high / step) + 1) * step
        if self.chart.is_fraction and not self.is_log:
            high = min(high, 1 + step / 5)
        ranges = [[0, self.chart.x_max * 1.01], [low, high]]
        if ranges != self._view.viewRange():
            self._view.setRange(xRange=ranges[0], yRange=ranges[1], padding=0)
        self._fit_axis_width()
        if was_zoomed:
            self._redraw_long_lines()

    def copy_view_from(self, other: Plot) -> None:
        self.set_log_scale(other.is_log)
        self.show_chart(other.chart)
        if other.is_zoomed:
            self._view.setRange(other._view.viewRect(), padding=0)
            self._on_zoomed()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if "readout" in vars(self):  # pyqtgraph sends events before `__init__` has finished
            self._update_captions()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit_view()

    def leaveEvent(self, event: QEvent) -> None:
        self._hide_readout()
        super().leaveEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange and "readout" in vars(self):
            self._apply_style()  # pen widths are in device pixels
        return bool(super().event(event))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in STYLE_EVENTS and "readout" in vars(self):
            self._apply_style()
        super().changeEvent(event)

    def _to_axis_scale(self, values: Array) -> Array:
        scaled: Array = np.log10(np.where(values > 0, values, np.nan)) if self.is_log else np.clip(values, -1e30, 1e30)
        return scaled

    def _create_pen(self, key: LegendKey, width: float) -> QPen:
        scale = self.pen_scale or self.devicePixelRatioF()
        pen: QPen = pg.mkPen(get_run_color(key.color_index, self.colors), width=width * scale, style=key.style)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap if key.style == SOLID else Qt.PenCapStyle.FlatCap)
        return pen

    def _choose_pen_width(self, line: Line) -> float:
        is_presenting = theme.is_presenting() and not self._is_for_export
        if line.is_reference or line.is_faded or line.is_noisy or line.key.style != SOLID:
            return 2 if is_presenting else 1
        return 4 if is_presenting else 2

    def _to_scene_position(self, x: float, y: float) -> QPointF:
        return QPointF(self._view.mapViewToScene(QPointF(x, float(self._to_axis_scale(np.array(y))))))

    def _create_line_items(self) -> tuple[pg.PlotCurveItem, QGraphicsPathItem]:
        curve, band = (pg.PlotCurveItem if self._is_for_export else _ScreenCurve)(antialias=True), QGraphicsPathItem()
        band.setPen(Qt.PenStyle.NoPen)
        for item in (band, curve):
            self._view.addItem(item, ignoreBounds=True)
        return curve, band

    def _draw_line(self, line: Line, curve: pg.PlotCurveItem, band: QGraphicsPathItem) -> None:
        y = self._to_axis_scale(line.y)
        indices = np.flatnonzero(np.isfinite(y))
        if len(indices) > MAX_LINE_POINTS:
            if self.is_zoomed:
                start, stop = np.searchsorted(line.x[indices], self._view.viewRange()[0])
                indices = indices[max(0, start - 1) : stop + 1]
            indices = subsample_evenly(indices, MAX_LINE_POINTS)
        pen = self._create_pen(line.key, self._choose_pen_width(line))
        if line.is_faded:
            pen.setColor(theme.mix_colors(pen.color(), self.colors.card, FADING))
        curve.setSegmentedLineMode("on" if line.key.style == SOLID and pen.widthF() > 1 else "off")
        curve.setData(line.x[indices], y[indices], pen=pen)
        band.setVisible(line.band is not None)
        if line.band is not None:
            indices = subsample_evenly(indices, MAX_BAND_POINTS)
            x, (low, high) = line.x[indices], np.nan_to_num(self._to_axis_scale(line.band[:, indices]))
            band.setPath(pg.arrayToQPath(np.r_[x, x[::-1]], np.r_[low, high[::-1]]))
            color = get_run_color(line.key.color_index, self.colors)
            color.setAlpha(36)
            band.setBrush(color)

    def _on_zoomed(self) -> None:
        self.is_zoomed = True
        self._fit_axis_width()
        self._redraw_long_lines()

    def _redraw_long_lines(self) -> None:
        for items in self._line_items:
            if len(items.line.x) > MAX_LINE_POINTS:
                self._draw_line(*items)

    def _apply_style(self) -> None:
        colors, line_height = self.colors, self.fontMetrics().height()
        self.setBackground(colors.card)
        self._overlay.colors = colors
        if self._requires_labels or (theme.is_presenting() and not self._is_for_export):
            self._overlay.end_labels = "always"
        else:
            self._overlay.end_labels = "never" if self._has_legend else "if-fitting"
        for side, pixels_per_tick in (("left", 1.45 * line_height), ("bottom", 3 * line_height)):
            axis = self.plotItem.getAxis(side)
            axis.pixels_per_tick = pixels_per_tick
            axis.setPen(colors.card if side == "left" else colors.outline)
            axis.setTickPen(colors.border)
            axis.setTextPen(colors.muted)
            axis.setTickFont(theme.create_font(SMALL_TEXT_SCALE))
        self._fit_axis_width()
        self.plotItem.getAxis("bottom").setHeight(line_height + 4)
        self._cursor.setPen(colors.muted)
        self.readout.setFont(theme.create_font(SMALL_TEXT_SCALE))
        self.readout.fill, self.readout.border = pg.mkBrush(colors.inset), pg.mkPen(colors.outline)
        self._hide_readout()
        self._update_captions()
        for items in self._line_items:
            self._draw_line(*items)

    def _fit_axis_width(self) -> None:
        """Widen the y axis for labels such as "0.00015". Otherwise its width is constant, so the plot does not move."""
        axis, labels = self.plotItem.getAxis("left"), ["0.0001" if self.is_log else "99.5%"]
        if not (self.is_log or self.chart.is_fraction):
            [(_, ticks)] = axis.tickValues(*self._view.viewRange()[1], np.inf)
            labels += axis.tickStrings(ticks, 1, 0)
        if (width := max(map(self.fontMetrics().horizontalAdvance, labels)) + 4) != axis.fixedWidth:
            axis.setWidth(width)

    def _update_captions(self) -> None:
        chart, colors = self.chart, self.colors
        self._overlay.setGeometry(self.viewport().rect().toRectF())
        margin = 14 + self._overlay.measure_end_labels(self.width())
        self.plotItem.layout.setContentsMargins(2, 2, margin, 0)
        self.plotItem.getAxis("left").is_fraction = chart.is_fraction
        self.plotItem.getAxis("left").picture = None  # discards pyqtgraph's cached rendering of the axis
        keys = [(self._create_pen(key, 2), key) for key in chart.legend] if self._has_legend else []
        note = chart.note if self._is_for_export else ""
        self._legend.set_content(note, keys, theme.create_font(SMALL_TEXT_SCALE), colors.text, self.width() - 6)
        title_font = theme.create_font(TITLE_SCALE, bold=True)
        self._title.set_content(chart.title, (), title_font, colors.text, self.width() - 6, bottom_margin=10)
        self.setAccessibleDescription(f"{chart.title}: {', '.join(key.label for key in chart.legend)}")

    def _hide_readout(self) -> None:
        self._cursor.hide()
        self.readout.hide()

    def _show_readout(self, position: QPointF) -> None:
        self._pointer_position = position
        lines = [line for line in self.chart.lines if len(line.x) > 2 or not line.is_reference]
        if not lines or not self._view.sceneBoundingRect().contains(position):
            self._hide_readout()
            return
        data_position = self._view.mapSceneToView(position)
        nearest = [(line, int(np.abs(line.x - data_position.x()).argmin())) for line in lines]
        x = min((float(line.x[index]) for line, index in nearest), key=lambda x: abs(x - data_position.x()))
        readings = [(line.key, line.y[index]) for line, index in nearest if abs(line.x[index] - x) < 0.5]
        readings.sort(key=lambda pair: abs(float(self._to_axis_scale(pair[1])) - data_position.y()))
        rows = [
            f"<span style='color:{get_run_color(key.color_index, self.colors).name()}'>●</span> "
            f"<b>{self.chart.format_value(value)}</b> {escape(key.label[-40:])}"
            for key, value in sorted(readings[:MAX_READOUT_ROWS], key=lambda pair: -pair[1])
        ]
        rows += [
            escape(annotation.text)
            for annotation in self.chart.annotations
            if annotation.x is not None and abs(annotation.x - x) < 0.5
        ][:4]
        heading = f"{self.chart.x_label} {round(x, 3):,.12g}" + (" (estimated)" if x % 1 else "")
        self.readout.setHtml(f"<span style='color:{self.colors.text}'>{'<br>'.join([heading, *rows])}</span>")
        size = self.readout.textItem.boundingRect().size()
        fits_on_right = position.x() + 12 + size.width() < self.width()
        left = position.x() + 12 if fits_on_right else position.x() - 12 - size.width()
        self.readout.setPos(max(0, left), max(0, min(position.y(), self.height() - size.height())))
        self._cursor.setValue(x)
        self._cursor.show()
        self.readout.show()


def _get_chart_texts(chart: Chart) -> object:
    return chart.title, chart.subtitle, chart.note, chart.legend, [line.end_label for line in chart.lines]
