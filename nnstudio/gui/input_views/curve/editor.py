"""The mouse and keyboard gestures of the curve plot."""

from math import hypot

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.plane import Extent
from nnstudio.gui.input_views.curve.axes import Axes
from nnstudio.gui.input_views.curve.scatter import EMPTY_SCATTER
from nnstudio.gui.widgets.focus import get_arrow_direction
from nnstudio.gui.widgets.plane_view import HIT_RADIUS, KEY_STEP

STROKE_SPACING = 12  # pixels between the points that a stroke lays


class CurveEditor(QWidget):
    """Signals carry data coordinates, and indices into `DataSource.list_points`. A subclass paints."""

    cursor_moved = Signal(float)  # x
    edit_started = Signal()  # once for each gesture, before it changes any point
    edit_ended = Signal()
    points_added = Signal(list)  # of (x, y)
    point_moved = Signal(int, float, float)
    point_erased = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(80, 60)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.is_editable = self.is_editing = False
        self.scatter, self.axes = EMPTY_SCATTER, Axes(QRectF(0, 0, 1, 1), Extent(-1, 1, -1, 1))
        self._cursor = (0.0, 0.0)
        self._dragged_index: int | None = None
        self._stroke_end: QPointF | None = None  # the last pixel of the current stroke
        self._stroke_remainder = 0.0  # its length in pixels since it last laid a point

    def find_active_row(self) -> int | None:
        """Return the row of `scatter` that is being dragged, or else the one under the cursor."""
        if not self.is_editable or not len(self.scatter):
            return None
        if self._dragged_index is not None:
            return next(iter(np.flatnonzero(self.scatter.indices == self._dragged_index).tolist()), None)
        cursor, axes = self.axes.to_pixel(*self._cursor), self.axes
        distances = np.hypot(axes.to_pixel_x(self.scatter.x) - cursor.x(), axes.to_pixel_y(self.scatter.y) - cursor.y())
        return int(distances.argmin()) if distances.min() <= HIT_RADIUS + 2 else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        margin = HIT_RADIUS
        if self.axes.rect.adjusted(-margin, -margin, margin, margin).contains(event.position()):
            self._move_cursor(event.position())
            self._start_edit(should_erase=event.button() == Qt.MouseButton.RightButton)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._move_cursor(event.position())
        if self.is_editing and self.is_editable:
            if self._dragged_index is not None:
                self.point_moved.emit(self._dragged_index, *self._cursor)
            elif self._stroke_end is not None:
                self._extend_stroke(self._stroke_end)
            else:
                self._erase_active_point()
        can_grab = self._stroke_end is None and self.find_active_row() is not None
        self.setCursor(Qt.CursorShape.OpenHandCursor if can_grab else Qt.CursorShape.CrossCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._end_edit()

    def hideEvent(self, event: QEvent) -> None:
        self._end_edit()

    def leaveEvent(self, event: QEvent) -> None:
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if direction := get_arrow_direction(event):
            rect = self.axes.rect
            offset = QPointF(direction[0] * rect.width(), direction[1] * rect.height()) * KEY_STEP / 2
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and self.find_active_row() is not None:
                self._start_edit(should_erase=False)
            self._move_cursor(self.axes.to_pixel(*self._cursor) + offset)
            if self._dragged_index is not None:
                self.point_moved.emit(self._dragged_index, *self._cursor)
        elif event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._start_edit(should_erase=event.key() != Qt.Key.Key_Space)
        else:
            super().keyPressEvent(event)
            return
        self._end_edit()

    def _move_cursor(self, pixel: QPointF) -> None:
        self._cursor = self.axes.to_data(pixel)
        self.cursor_moved.emit(self._cursor[0])
        self.update()

    def _start_edit(self, should_erase: bool) -> None:
        if not self.is_editable or self.is_editing:
            return
        self.is_editing = True
        self.edit_started.emit()
        if should_erase:
            self._erase_active_point()
        elif (row := self.find_active_row()) is not None:
            self._dragged_index = int(self.scatter.indices[row])
        else:
            self._stroke_end, self._stroke_remainder = self.axes.to_pixel(*self._cursor), 0
            self.points_added.emit([self._cursor])

    def _end_edit(self) -> None:
        if self.is_editing:
            self.is_editing, self._dragged_index, self._stroke_end = False, None, None
            self.edit_ended.emit()

    def _extend_stroke(self, start: QPointF) -> None:
        self._stroke_end = self.axes.to_pixel(*self._cursor)
        offset = self._stroke_end - start
        length = hypot(offset.x(), offset.y())
        distances = np.arange(STROKE_SPACING - self._stroke_remainder, length + 1e-9, STROKE_SPACING).tolist()
        self._stroke_remainder = length - distances[-1] if distances else self._stroke_remainder + length
        if pixels := [start + offset * (distance / length) for distance in distances if length]:
            self.points_added.emit([self.axes.to_data(pixel) for pixel in pixels])

    def _erase_active_point(self) -> None:
        if (row := self.find_active_row()) is not None:
            self.point_erased.emit(int(self.scatter.indices[row]))
