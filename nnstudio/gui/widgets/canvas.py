"""A square drawing area for a mouse, a stylus, touch or the keyboard."""

from collections.abc import Sequence
from math import dist

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPixmap,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.digit_boxes import DigitBox, paint_boxes
from nnstudio.gui.widgets.focus import get_arrow_direction
from nnstudio.gui.widgets.images import fit_rect
from nnstudio.gui.widgets.placeholder import paint_caption, paint_placeholder
from nnstudio.nn.arrays import Array

# Fractions of the square's width
STROKE_WIDTH = 0.035
DRAG_THRESHOLD = 0.012
KEY_STEP = 0.08

FOCUS_RESTORING_REASONS = (
    Qt.FocusReason.ActiveWindowFocusReason,
    Qt.FocusReason.MenuBarFocusReason,
    Qt.FocusReason.PopupFocusReason,
)


class Canvas(QWidget):
    """Emits pen positions in unit coordinates (0 to 1 across the square), and displays the strokes that it is given.

    Qt converts stylus and touch input to mouse events, because this widget does not handle them itself.
    """

    pen_down = Signal(float, float)
    pen_moved = Signal(float, float)
    box_clicked = Signal(int)
    enter_pressed = Signal()

    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Drawing canvas", object_name="canvas")
        self.setAccessibleDescription("Draw a digit. The arrow keys move the pen, and Space lowers or lifts it.")
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(80, 80)
        self._strokes: Sequence[Array] = ()
        self._background, self.caption, self._placeholder = QImage(), "", ""
        self._stroke_pixmap = QPixmap()  # a cache to which each segment is painted once
        self._rendered_strokes: Sequence[Array] = ()
        self._rendered_color = QColor()
        self._keyboard_pen, self._is_keyboard_pen_down = np.array([0.34, 0.18]), False
        self._pen_color: QColor | None = None  # None is the theme's text colour
        self._was_clicked = False
        self.boxes: Sequence[DigitBox] = ()
        # A press inside a box is kept here until it proves to be a click or the start of a stroke.
        self._press_position: tuple[float, float] | None = None

    @property
    def _has_keyboard_focus(self) -> bool:
        return self.hasFocus() and not self._was_clicked

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() not in FOCUS_RESTORING_REASONS:
            self._was_clicked = event.reason() == Qt.FocusReason.MouseFocusReason
        super().focusInEvent(event)

    def sizeHint(self) -> QSize:
        return QSize(250, 250)

    @property
    def square(self) -> QRect:
        return fit_rect(QSize(1, 1), self.rect())

    def show_strokes(
        self, strokes: Sequence[Array], background: QImage, caption: str, pen_color: QColor | None = None
    ) -> None:
        self._pen_color = pen_color
        self._strokes, self._background, self.caption = strokes, background, caption
        self._is_keyboard_pen_down &= bool(strokes)
        self.update()

    def show_boxes(self, boxes: Sequence[DigitBox]) -> None:
        if boxes != self.boxes:
            self.boxes = boxes
            self.update()

    def set_placeholder(self, text: str) -> None:
        """Set the text that is shown while the canvas is blank."""
        if text != self._placeholder:
            self._placeholder = text
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._was_clicked = True
            self._press_position = self._to_unit_coordinates(event)
            if self._find_box(event) is None:
                self._start_stroke()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() & Qt.MouseButton.LeftButton:
            return
        if self._press_position and dist(self._press_position, self._to_unit_coordinates(event)) > DRAG_THRESHOLD:
            self._start_stroke()
        if not self._press_position:
            self.pen_moved.emit(*self._to_unit_coordinates(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press_position and (box := self._find_box(event)) is not None:
            self.box_clicked.emit(box)
        self._press_position = None

    def _start_stroke(self) -> None:
        if self._press_position:
            self.pen_down.emit(*self._press_position)
        self._press_position = None

    def get_box_rect(self, index: int) -> QRectF:
        return self.boxes[index].to_rect(self._content_rect)

    @property
    def _content_rect(self) -> QRect:
        if self._background.isNull():
            return self.square
        return fit_rect(self._background.size(), self.square.adjusted(3, 3, -3, -3))

    def _find_box(self, event: QMouseEvent) -> int | None:
        hits = [index for index in range(len(self.boxes)) if self.get_box_rect(index).contains(event.position())]
        return min(hits, key=lambda index: self.get_box_rect(index).width(), default=None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.enter_pressed.emit()
            return
        if event.key() == Qt.Key.Key_Space:
            self._is_keyboard_pen_down = not self._is_keyboard_pen_down
            if self._is_keyboard_pen_down:
                self.pen_down.emit(*self._keyboard_pen.tolist())
        elif direction := get_arrow_direction(event):
            self._keyboard_pen = np.clip(self._keyboard_pen + KEY_STEP * np.array(direction), 0.02, 0.98)
            if self._is_keyboard_pen_down:
                self.pen_moved.emit(*self._keyboard_pen.tolist())
        else:
            super().keyPressEvent(event)
            return
        self._was_clicked = False
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, square = theme.get_current(), self.square
        is_blank = self._background.isNull() and not self._strokes
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colors.link if self._has_keyboard_focus or is_blank else colors.outline), 1))
            painter.setBrush(QColor(colors.card))
            painter.drawRoundedRect(square.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            color = self._pen_color or QColor(colors.text)
            if not self._background.isNull():
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self._background.width() > 64)
                painter.drawImage(self._content_rect, self._background)
            elif is_blank:
                self._paint_placeholder(painter)
            painter.drawPixmap(square.topLeft(), self._render_strokes(color))
            self._paint_stroke_ends(painter, color)
            paint_boxes(painter, self.boxes, self._content_rect, square)
            if self.caption:
                paint_caption(painter, square, self.caption)
            if self._has_keyboard_focus:
                painter.setPen(QPen(QColor(colors.accent), 2))
                painter.setBrush(QColor(colors.accent) if self._is_keyboard_pen_down else Qt.BrushStyle.NoBrush)
                painter.drawEllipse(QPointF(*self._keyboard_pen * square.width()) + square.topLeft(), 6, 6)

    def _paint_placeholder(self, painter: QPainter) -> None:
        keyboard_hint = "Arrows move the pen.\nSpace lowers or lifts it."
        hint = keyboard_hint if self._has_keyboard_focus else "or drop or paste an image"
        paint_placeholder(painter, self.square, self._placeholder, hint)

    def _to_unit_coordinates(self, event: QMouseEvent) -> tuple[float, float]:
        offset = (event.position() - self.square.topLeft()) / self.square.width()
        return offset.x(), offset.y()

    def _create_pen(self, color: QColor) -> QPen:
        return QPen(color, STROKE_WIDTH * self.square.width(), c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)

    def _paint_stroke_ends(self, painter: QPainter, color: QColor) -> None:
        """Paint the last half segment of each stroke. It is not cached, because the next point would bend it."""
        painter.save()
        painter.setClipRect(self.square)
        painter.translate(self.square.topLeft())
        painter.setPen(self._create_pen(color))
        for stroke in self._strokes:
            corner, end = (QPointF(*stroke[max(0, len(stroke) - back)] * self.square.width()) for back in (2, 1))
            painter.drawLine((corner + end) / 2, end)
        painter.restore()

    def _render_strokes(self, color: QColor) -> QPixmap:
        """Return the cached pixmap of the strokes, painting only the new segments where possible."""
        size, rendered = self.square.size() * self.devicePixelRatioF(), self._rendered_strokes
        is_extension = len(rendered) <= len(self._strokes) and all(
            old is new or np.array_equal(old, new[: len(old)])
            for old, new in zip(rendered, self._strokes, strict=False)
        )
        if not is_extension or size != self._stroke_pixmap.size() or color != self._rendered_color:
            self._stroke_pixmap, self._rendered_color, rendered = QPixmap(size), color, ()
            self._stroke_pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            self._stroke_pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(self._stroke_pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            width = self.square.width()
            painter.setPen(self._create_pen(color))
            for stroke_index, stroke in enumerate(self._strokes):
                for index in range(len(rendered[stroke_index]) if stroke_index < len(rendered) else 0, len(stroke)):
                    _paint_segment(painter, [QPointF(*stroke[max(0, index - back)] * width) for back in (2, 1, 0)])
        self._rendered_strokes = self._strokes
        return self._stroke_pixmap


def _paint_segment(painter: QPainter, points: list[QPointF]) -> None:
    """Paint a quadratic Bézier curve between the midpoints of the two segments that join three `points`."""
    before, corner, end = points
    if before == corner == end:
        painter.drawPoint(end)
        return
    path = QPainterPath((before + corner) / 2)
    path.quadTo(corner, (corner + end) / 2)
    painter.drawPath(path)
