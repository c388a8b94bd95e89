"""An animated scatter plot of examples, with a label on each class and a ring at the current input."""

from itertools import product
from math import hypot

import numpy as np
from PySide6.QtCore import QElapsedTimer, QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.value_axes import Interval
from nnstudio.data.examples import Examples
from nnstudio.gui.panels.map.sprites import MarkerRenderer, paint_class_marker
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.focus import get_arrow_direction
from nnstudio.nn.arrays import Array

FRAME_MILLISECONDS, THROTTLED_FRAME_MILLISECONDS = 33, 66
MIN_TRANSITION_MILLISECONDS, MAX_TRANSITION_MILLISECONDS = 120, 700
MARGIN, HIT_RADIUS, MIN_KEY_STEP = 16, 14, 1  # pixels
MAX_LABELLED_CLASSES = 26
MAX_LABEL_WIDTH = 130  # pixels
LABEL_OFFSETS = sorted(product(range(-8, 9), repeat=2), key=lambda offset: hypot(*offset))  # in half label heights


class ScatterView(QWidget):
    """Coordinates are those of the projection, with y up. Positions are in pixels. Both axes have the same scale."""

    pointed = Signal(int)  # the index of the example under the mouse or the keyboard's cursor
    activated = Signal(int)  # by a click, Enter or Space

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(80, 80)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.examples: Examples | None = None
        self.color_interval: Interval | None = None  # set before `show_examples`, if the targets are amounts
        self.pointed_index: int | None = None
        self._coordinates = np.empty((0, 2))
        self._input_coordinates: Array | None = None
        self._input_caption = ""
        self._class_labels: dict[int, str] = {}  # by class index
        self._renderer: MarkerRenderer | None = None
        self._label_pixmaps: dict[int, QPixmap] = {}  # by class index; discarded with `_renderer`
        # Rows of positions: the current input, then the class labels, then the examples.
        self._start = self._end = self._current = np.zeros((1, 2))
        self._clock, self._duration = QElapsedTimer(), MAX_TRANSITION_MILLISECONDS
        self._timer = QTimer(self, interval=FRAME_MILLISECONDS)
        self._timer.timeout.connect(self._advance_transition)

    @property
    def positions(self) -> Array:
        """Where the examples are now, of shape (example_count, 2)."""
        return self._current[1 + len(self._class_labels) :]

    @property
    def input_position(self) -> Array | None:
        return None if self._input_coordinates is None else self._current[0]

    @property
    def is_animating(self) -> bool:
        return self._timer.isActive()

    def set_throttled(self, is_throttled: bool) -> None:
        """Painting holds the GIL, so halve the frame rate while training needs the CPU."""
        self._timer.setInterval(THROTTLED_FRAME_MILLISECONDS if is_throttled else FRAME_MILLISECONDS)

    def clear(self) -> None:
        self.examples = self.pointed_index = self._input_coordinates = None
        self._class_labels, self._current = {}, np.zeros((1, 2))
        self._timer.stop()
        self.update()

    def show_examples(self, examples: Examples, coordinates: Array, input_coordinates: Array | None) -> None:
        """Move to `coordinates`, in the time since the last call, so that successive snapshots make one movement.

        Unless `clear` has been called, the shorter of the old and the new `examples` must be a prefix of the longer.
        """
        previous, previous_classes = self._current, list(self._class_labels)
        if self.examples is None or len(examples) != len(self.examples):
            self._renderer = self.pointed_index = None
        self.examples, self._coordinates, self._input_coordinates = examples, coordinates, input_coordinates
        self._lay_out()
        if len(previous) > 1 and list(self._class_labels) == previous_classes:
            common_count = min(len(previous), len(self._end))
            self._start = self._current = np.concatenate([previous[:common_count], self._end[common_count:]])
            self._duration = min(max(self._clock.elapsed(), MIN_TRANSITION_MILLISECONDS), MAX_TRANSITION_MILLISECONDS)
            self._timer.start()
        self._clock.start()

    def show_input(self, coordinates: Array | None, caption: str) -> None:
        """Move the current input at once, or hide it if `coordinates` is None."""
        self._input_coordinates, self._input_caption = coordinates, caption
        if coordinates is not None:
            self._start[0] = self._end[0] = self._current[0] = self._to_positions(coordinates)
        self.update()

    # Layout and animation

    def _to_positions(self, coordinates: Array) -> Array:
        """Fit the examples to the widget. A point beyond them is kept at the edge."""
        minimum, maximum = self._coordinates.min(axis=0), self._coordinates.max(axis=0)
        size = np.array([self.width(), self.height()], float)
        units_per_pixel = ((maximum - minimum) / (size - 2 * MARGIN)).max() or 1
        offsets = (coordinates - (minimum + maximum) / 2) / units_per_pixel * (1, -1)
        positions: Array = np.clip(size / 2 + offsets, MARGIN, size - MARGIN)
        return positions

    def _lay_out(self) -> None:
        if self.examples is None:
            return
        positions, targets = self._to_positions(self._coordinates), self.examples.targets
        class_indices = np.unique(targets).tolist() if self.examples.classes else []
        metrics = QFontMetrics(_create_label_font())
        self._class_labels = {
            index: metrics.elidedText(self.examples.classes[index], Qt.TextElideMode.ElideRight, MAX_LABEL_WIDTH)
            for index in (class_indices if len(class_indices) <= MAX_LABELLED_CLASSES else [])
        }
        rects: list[QRectF] = []
        for index, text in self._class_labels.items():
            rect = _create_label_rect(text, _find_central_point(positions[targets == index]), has_marker=True)
            rects.append(self._avoid_overlap(rect, rects))
        input_position = self._to_positions(np.zeros(2) if self._input_coordinates is None else self._input_coordinates)
        centers = [(rect.center().x(), rect.center().y()) for rect in rects]
        self._start = self._end = self._current = np.vstack([input_position, *centers, positions])
        self.update()

    def _avoid_overlap(self, rect: QRectF, others: list[QRectF]) -> QRectF:
        """Return `rect` moved by the shortest of `LABEL_OFFSETS` at which it overlaps none of `others`."""
        step = rect.height() / 2 + 1
        for x, y in LABEL_OFFSETS:
            moved = self._keep_inside(rect.translated(x * step, y * step))
            if not any(moved.intersects(other) for other in others):
                return moved
        return self._keep_inside(rect)

    def _keep_inside(self, rect: QRectF) -> QRectF:
        left = max(2, min(rect.left(), self.width() - rect.width() - 2))
        top = max(2, min(rect.top(), self.height() - rect.height() - 2))
        return QRectF(QPointF(left, top), rect.size())

    def _advance_transition(self) -> None:
        fraction = min(1, self._clock.elapsed() / self._duration)
        self._current = self._start + fraction * (self._end - self._start)
        if fraction == 1:
            self._timer.stop()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._renderer = None
        self._lay_out()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange, QEvent.Type.StyleChange):
            self._renderer = None
            self._lay_out()

    # Mouse and keyboard input

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._find_example(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self._find_example(event)) is not None:
            self._point_at(index)
            self.activated.emit(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_activation = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)
        if (direction := get_arrow_direction(event)) and self.examples is not None:
            self._point_at(0 if self.pointed_index is None else self._find_neighbor(self.pointed_index, direction))
        elif is_activation and self.pointed_index is not None:
            self.activated.emit(self.pointed_index)
        else:
            super().keyPressEvent(event)

    def _find_example(self, event: QMouseEvent) -> int | None:
        distances = np.hypot(*(self.positions - (event.position().x(), event.position().y())).T)
        return int(distances.argmin()) if len(distances) and distances.min() <= HIT_RADIUS else None

    def _find_neighbor(self, index: int, direction: tuple[int, int]) -> int | None:
        """Return the nearest example in `direction`. A sideways offset counts double."""
        offsets = self.positions - self.positions[index]
        forward, sideways = offsets @ direction, np.abs(offsets @ direction[::-1])
        distances = np.where(forward >= MIN_KEY_STEP, forward + 2 * sideways, np.inf)
        return int(distances.argmin()) if np.isfinite(distances.min()) else None

    def _point_at(self, index: int | None) -> None:
        if index is not None and index != self.pointed_index:
            self.pointed_index = index
            self.pointed.emit(index)
            self.update()

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = theme.get_current()
        with QPainter(self) as painter:
            if self.examples is None:
                painter.fillRect(self.rect(), QColor(colors.card))
            else:
                self._paint_examples(painter, self.examples)
            painter.setPen(QColor(colors.link if self.hasFocus() else colors.border))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)

    def _paint_examples(self, painter: QPainter, examples: Examples) -> None:
        colors = theme.get_current()
        radius = (2.2 if len(examples) > 600 else 3.2) * (1.4 if theme.is_presenting() else 1)
        if self._renderer is None:
            self._renderer = MarkerRenderer(
                examples.targets, radius, self.size(), self.devicePixelRatioF(), self.color_interval
            )
            self._label_pixmaps = {}
        painter.drawImage(0, 0, self._renderer.render_markers(self.positions))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(_create_label_font())

        ring_radius, ring_rect = radius + 5, QRectF()
        if self.input_position is not None:
            left, top = self.input_position - ring_radius
            ring_rect = QRectF(left, top, 2 * ring_radius, 2 * ring_radius)
        rects = self._paint_class_labels(painter, ring_rect)
        if self.pointed_index is not None:
            _paint_ring(painter, QPointF(*self.positions[self.pointed_index]), ring_radius, QColor(colors.link))
        if self.input_position is not None:
            self._paint_input(painter, ring_rect, rects)

    def _paint_class_labels(self, painter: QPainter, ring_rect: QRectF) -> list[QRectF]:
        """Return the labels' rectangles. A label that the input's ring would cover is moved aside."""
        rects = []
        for (class_index, text), center in zip(self._class_labels.items(), self._current[1:], strict=False):
            if class_index not in self._label_pixmaps:
                self._label_pixmaps[class_index] = _render_class_label(class_index, text, self.devicePixelRatioF())
            rects.append(rect := QRectF(QPointF(), self._label_pixmaps[class_index].deviceIndependentSize()))
            rect.moveCenter(QPointF(*center))
        for index, class_index in enumerate(self._class_labels):
            if rects[index].intersects(ring_rect):
                rects[index] = self._avoid_overlap(rects[index], [ring_rect, *rects[:index], *rects[index + 1 :]])
            painter.drawPixmap(rects[index].topLeft().toPoint(), self._label_pixmaps[class_index])
        return rects

    def _paint_input(self, painter: QPainter, ring_rect: QRectF, class_rects: list[QRectF]) -> None:
        """Paint a ring in `ring_rect`, joined by a line to a caption that covers none of `class_rects`."""
        colors, center, radius = theme.get_current(), ring_rect.center(), ring_rect.width() / 2
        rect = _create_label_rect(self._input_caption, center, has_marker=False)
        rect = self._avoid_overlap(rect, [ring_rect, *class_rects])
        painter.setPen(QPen(QColor(colors.text), 1.5))
        painter.drawLine(center, rect.center())
        painter.setBrush(QColor(colors.text))
        painter.drawEllipse(center, radius / 3, radius / 3)
        _paint_ring(painter, center, radius, QColor(colors.text))
        _paint_label(painter, rect, self._input_caption, QColor(colors.text), QColor(colors.card))


def _find_central_point(positions: Array) -> QPointF:
    """Return the position nearest to their median, which itself may lie among another class."""
    return QPointF(*positions[np.hypot(*(positions - np.median(positions, axis=0)).T).argmin()])


def _create_label_font() -> QFont:
    return theme.create_font(1 if theme.is_presenting() else 0.9, bold=True)


def _create_label_rect(text: str, center: QPointF, has_marker: bool) -> QRectF:
    metrics = QFontMetrics(_create_label_font())
    height = metrics.height() + 4
    rect = QRectF(0, 0, metrics.horizontalAdvance(text) + height * (1.25 if has_marker else 0.7), height)
    rect.moveCenter(center)
    return rect


def _render_class_label(class_index: int, text: str, pixel_ratio: float) -> QPixmap:
    colors, rect = theme.get_current(), _create_label_rect(text, QPointF(), has_marker=True)
    pixmap = QPixmap((rect.size() * pixel_ratio).toSize())
    pixmap.setDevicePixelRatio(pixel_ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    rect = QRectF(QPointF(), pixmap.deviceIndependentSize()).adjusted(0.5, 0.5, -0.5, -0.5)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(_create_label_font())
        _paint_label(painter, rect, text, QColor(colors.card), QColor(colors.text))
        paint_class_marker(painter, class_index, QPointF(rect.height() / 2, rect.center().y()), rect.height() / 5)
    return pixmap


def _paint_label(painter: QPainter, rect: QRectF, text: str, background: QColor, foreground: QColor) -> None:
    painter.setPen(QColor(theme.get_current().outline))
    painter.setBrush(background)
    painter.drawRoundedRect(rect, 5, 5)
    painter.setPen(foreground)
    alignment = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
    painter.drawText(rect.adjusted(0, 0, -0.35 * rect.height(), 0), alignment, text)


def _paint_ring(painter: QPainter, center: QPointF, radius: float, color: QColor) -> None:
    """Paint it over a wider ring of the card's colour, which separates it from the markers."""
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in (QPen(QColor(theme.get_current().card), 6), QPen(color, 2.5)):
        painter.setPen(pen)
        painter.drawEllipse(center, radius, radius)
