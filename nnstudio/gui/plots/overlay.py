"""The annotations, end markers and end labels that are painted over a plot."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen
from PySide6.QtWidgets import QGraphicsWidget, QStyleOptionGraphicsItem, QWidget

from nnstudio.gui.plots.chart import Annotation, Chart, Line
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.markers import get_run_color, paint_marker

MAX_END_LABELS = 12
MAX_OPTIONAL_LABEL_FRACTION, MAX_LABEL_FRACTION = 0.27, 0.42  # of the plot's width
TITLE_SCALE, END_LABEL_SCALE, ANNOTATION_SCALE = 0.95, 0.85, 0.8


class PlotOverlay(QGraphicsWidget):
    """Covers the whole plot, and paints in scene coordinates."""

    def __init__(self, to_scene_position: Callable[[float, float], QPointF], get_frame: Callable[[], QRectF]) -> None:
        super().__init__()
        self._to_scene_position, self._get_frame = to_scene_position, get_frame
        self.chart, self.colors = Chart(), theme.LIGHT
        self.end_labels: Literal["never", "if-fitting", "always"] = "never"  # "always" elides them if necessary
        self._label_rects: list[QRectF] = []
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.setZValue(100)

    @property
    def labeled_lines(self) -> list[Line]:
        return [line for line in self.chart.lines if line.end_label]

    def measure_end_labels(self, plot_width: int) -> int:
        """Return the width in pixels that the end labels need, or 0 if they are not shown."""
        if self.end_labels == "never" or not 0 < len(self.labeled_lines) <= MAX_END_LABELS:
            return 0
        metrics = QFontMetricsF(theme.create_font(END_LABEL_SCALE, bold=True))
        text_width = max(metrics.horizontalAdvance(line.end_label) for line in self.labeled_lines)
        is_too_tall = (len(self.labeled_lines) + 3) * metrics.height() > self.size().height()
        if self.end_labels == "if-fitting" and (is_too_tall or text_width > MAX_OPTIONAL_LABEL_FRACTION * plot_width):
            return 0
        return round(min(text_width + 4, MAX_LABEL_FRACTION * plot_width))

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        frame, self._label_rects = self._get_frame(), []
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.create_font(ANNOTATION_SCALE))
        self._paint_subtitle(painter)
        for annotation in self.chart.annotations:
            self._paint_annotation(painter, annotation, frame)

        ends = [(line, self._find_line_end(line)) for line in self.labeled_lines]
        for line, end in ends:
            if frame.adjusted(-1, -1, 1, 1).contains(end) and line.key.color_index is not None:
                color = get_run_color(line.key.color_index, self.colors)
                paint_marker(painter, line.key.color_index, end, 4.5 if theme.is_presenting() else 3, color, color)
        if self.measure_end_labels(round(self.size().width())):
            self._paint_end_labels(painter, ends, frame)

    def _paint_subtitle(self, painter: QPainter) -> None:
        metrics = QFontMetricsF(theme.create_font(TITLE_SCALE, bold=True))
        left = metrics.horizontalAdvance(f"{self.chart.title}  ") + 3
        if left + painter.fontMetrics().horizontalAdvance(self.chart.subtitle) < self.size().width():
            painter.setPen(QColor(self.colors.muted))
            painter.drawText(QPointF(left, 3 + metrics.ascent()), self.chart.subtitle)

    def _find_line_end(self, line: Line) -> QPointF:
        last = np.flatnonzero(np.isfinite(line.y))[-1]
        return self._to_scene_position(float(line.x[last]), float(line.y[last]))

    def _paint_annotation(self, painter: QPainter, annotation: Annotation, frame: QRectF) -> None:
        color, line_height = get_run_color(annotation.color_index, self.colors), painter.fontMetrics().height()
        position = self._to_scene_position(annotation.x or 0, 1 if annotation.y is None else annotation.y)
        position = QPointF(
            frame.right() if annotation.x is None else position.x(),
            frame.top() if annotation.y is None else position.y(),
        )
        if not frame.adjusted(-1, -1, 1, 1).contains(position):
            return
        width = painter.fontMetrics().horizontalAdvance(annotation.text) + 2
        painter.setPen(QPen(color, 1, Qt.PenStyle.DotLine))
        if annotation.x is None:
            if annotation.has_line:
                painter.drawLine(QLineF(frame.left(), position.y(), frame.right(), position.y()))
            label = QRectF(position.x() - width - 6, position.y() - line_height - 3, width, line_height)
        elif annotation.y is None:
            painter.drawLine(QLineF(position.x(), frame.top(), position.x(), frame.bottom()))
            label = QRectF(position.x() + 3, frame.top(), width, line_height)
        else:
            painter.setPen(QPen(color, 1.3))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(position, 6, 6)
            label = QRectF(position.x() - width / 2, position.y() + 7, width, line_height)
        label.moveRight(min(label.right(), frame.right()))
        label.moveLeft(max(label.left(), frame.left()))  # a label that is wider than the frame extends to the right
        if not any(label.intersects(other) for other in self._label_rects):
            self._label_rects.append(label)
            background = QColor(self.colors.card)
            background.setAlpha(200)  # a curve may pass behind it
            painter.fillRect(label.adjusted(0, 2, 0, -1), background)
            painter.setPen(color)
            painter.drawText(label, Qt.AlignmentFlag.AlignCenter, annotation.text)

    def _paint_end_labels(self, painter: QPainter, ends: list[tuple[Line, QPointF]], frame: QRectF) -> None:
        """Paint each label to the right of `frame`, as close to its line's end as it can be without overlap."""
        painter.setFont(theme.create_font(END_LABEL_SCALE, bold=True))
        step = min(0.9 * painter.fontMetrics().height(), frame.height() / len(ends))
        ends = sorted(ends, key=lambda pair: np.nan_to_num(pair[1].y()))
        heights = [float(np.clip(np.nan_to_num(end.y()), frame.top(), frame.bottom())) for _, end in ends]
        for index in range(1, len(heights)):
            heights[index] = max(heights[index], heights[index - 1] + step)
        for index in reversed(range(len(heights))):
            heights[index] = min(heights[index], frame.bottom() - step * (len(heights) - 1 - index))
        left = frame.right() + 8
        label_width = self.size().width() - left
        for (line, end), height in zip(ends, heights, strict=True):
            if frame.contains(end):  # draw a leader line, since the label may be far away
                painter.setPen(QPen(get_run_color(line.key.color_index, self.colors), 1, Qt.PenStyle.DotLine))
                painter.drawLine(QLineF(end, QPointF(left - 2, height)))
            painter.setPen(get_run_color(line.key.color_index, self.colors))
            text = painter.fontMetrics().elidedText(line.end_label, Qt.TextElideMode.ElideMiddle, int(label_width))
            painter.drawText(QRectF(left, height - 30, label_width, 60), Qt.AlignmentFlag.AlignVCenter, text)
