"""Decision regions or a predicted surface, with points that the mouse or the keyboard can add, drag and erase."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.color_scale import get_scale_color, render_scale_image
from nnstudio.gui.widgets.focus import get_arrow_direction
from nnstudio.gui.widgets.images import fit_rect, render_colors
from nnstudio.gui.widgets.markers import paint_marker
from nnstudio.nn.arrays import Array

MAX_REGION_OPACITY = 0.42  # low enough that a point stands out on the region of its own class
HIT_RADIUS = 7  # pixels
KEY_STEP = 0.02  # a fraction of the square's width
KEYBOARD_HELP = (
    "The arrow keys move a cursor. Space places a point there, Shift and an arrow drags one, and Delete erases one."
)


def render_decision_regions(outputs: Array) -> QImage:
    """Render `outputs` (class_count, height, width) in the top class's colour, scaled by its margin over the next."""
    colors, outputs = theme.get_current(), np.nan_to_num(outputs)
    ranked = np.sort(outputs, axis=0)
    margin = np.clip(ranked[-1].astype(float) - ranked[-2], 0, 1)[..., None] ** 0.6
    palette = np.array([colors.get_series_color(index).getRgb() for index in range(len(outputs))])
    class_colors = palette[outputs.argmax(axis=0), :3]
    background = np.array(QColor(colors.card).getRgb())[:3]
    blended = background + MAX_REGION_OPACITY * margin * (class_colors - background)
    red, green, blue = np.moveaxis(blended.astype(np.uint32), -1, 0)
    return render_colors(0xFF000000 | red << 16 | green << 8 | blue)


class PlaneView(QWidget):
    """Positions are in unit coordinates: 0 to 1 across the square, from its top left corner."""

    cursor_moved = Signal(float, float)
    edit_started = Signal()  # once for each gesture, before it changes any point
    point_added = Signal(float, float)
    point_moved = Signal(int, float, float)
    point_erased = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(80, 80)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.is_editable = self.is_erasing = False
        self.positions: Array = np.empty((0, 2))
        self._labels: Array = np.empty(0, int)
        self._is_hollow: Array = np.empty(0, bool)
        self._region_image, self._axis_labels = QImage(), ("", "")
        self._point_cache: tuple[object, QPixmap] = (None, QPixmap())  # a cache key and the rendered points
        self._cursor = QPointF(0.5, 0.5)
        self._dragged_index: int | None = None

    @property
    def square(self) -> QRectF:
        return QRectF(fit_rect(QSize(1, 1), self.rect()))

    def show_outputs(self, outputs: Array, axis_labels: tuple[str, str]) -> None:
        self._region_image, self._axis_labels = render_decision_regions(outputs), axis_labels
        self.update()

    def show_surface(self, fractions: Array, axis_labels: tuple[str, str]) -> None:
        """`fractions` is (height, width): each predicted value's position on the colour scale."""
        self._region_image, self._axis_labels = render_scale_image(fractions), axis_labels
        self.update()

    def show_points(self, positions: Array, labels: Array, is_hollow: Array) -> None:
        """`labels` holds class indices or, with a float dtype, positions on the colour scale."""
        self.positions, self._labels, self._is_hollow = positions, labels, is_hollow
        self.update()

    def to_pixel(self, x: float, y: float) -> QPointF:
        return self.square.topLeft() + QPointF(x, y) * self.square.width()

    # Mouse and keyboard input

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.square.contains(event.position()):
            self._move_cursor(self._to_unit_coordinates(event))
            self._edit_at_cursor(should_erase=self.is_erasing or event.button() == Qt.MouseButton.RightButton)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._move_cursor(self._to_unit_coordinates(event))
        if not self.is_editable:
            return
        if event.buttons() and self._dragged_index is not None:
            self.point_moved.emit(self._dragged_index, self._cursor.x(), self._cursor.y())
        elif event.buttons() and (self.is_erasing or event.buttons() & Qt.MouseButton.RightButton):
            self._erase_nearest_point()
        can_grab = self._dragged_index is not None or (self._find_nearest_point() is not None and not self.is_erasing)
        self.setCursor(Qt.CursorShape.OpenHandCursor if can_grab else Qt.CursorShape.CrossCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged_index = None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key
        direction = get_arrow_direction(event)
        if direction:
            is_dragging = self.is_editable and event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            dragged_index = self._find_nearest_point() if is_dragging else None
            self._move_cursor(self._cursor + QPointF(*direction) * KEY_STEP)
            if dragged_index is not None:
                self.edit_started.emit()
                self.point_moved.emit(dragged_index, self._cursor.x(), self._cursor.y())
            self.update()
        elif event.key() in (key.Key_Space, key.Key_Delete, key.Key_Backspace):
            self._edit_at_cursor(should_erase=self.is_erasing or event.key() != key.Key_Space)
            self._dragged_index = None
        else:
            super().keyPressEvent(event)

    def _edit_at_cursor(self, should_erase: bool) -> None:
        if not self.is_editable:
            return
        self.edit_started.emit()
        if should_erase:
            self._erase_nearest_point()
            return
        self._dragged_index = self._find_nearest_point()
        if self._dragged_index is None:
            self.point_added.emit(self._cursor.x(), self._cursor.y())

    def _erase_nearest_point(self) -> None:
        if (nearest := self._find_nearest_point()) is not None:
            self.point_erased.emit(nearest)

    def _to_unit_coordinates(self, event: QMouseEvent) -> QPointF:
        return (event.position() - self.square.topLeft()) / self.square.width()

    def _move_cursor(self, position: QPointF) -> None:
        self._cursor = QPointF(min(max(position.x(), 0), 1), min(max(position.y(), 0), 1))
        self.cursor_moved.emit(self._cursor.x(), self._cursor.y())

    def _find_nearest_point(self) -> int | None:
        distances = np.hypot(*(self.positions - (self._cursor.x(), self._cursor.y())).T) * self.square.width()
        return int(distances.argmin()) if len(distances) and distances.min() <= HIT_RADIUS else None

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, square = theme.get_current(), self.square
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(square, self._region_image)
            painter.drawPixmap(0, 0, self._render_points())
            painter.setPen(QColor(colors.link if self.hasFocus() else colors.outline))
            painter.drawRect(square.adjusted(0, 0, -1, -1))
            if self.hasFocus():
                painter.setPen(QPen(QColor(colors.text), 1.5))
                painter.drawEllipse(self.to_pixel(self._cursor.x(), self._cursor.y()), HIT_RADIUS, HIT_RADIUS)

    def _render_points(self) -> QPixmap:
        colors, ratio = theme.get_current(), self.devicePixelRatioF()
        appearance = self.size(), ratio, colors, self._axis_labels, self.font().key()
        cache_key = appearance, self.positions.tobytes(), self._labels.tobytes(), self._is_hollow.tobytes()
        if cache_key == self._point_cache[0]:
            return self._point_cache[1]
        pixmap = QPixmap(self.size() * ratio)
        pixmap.setDevicePixelRatio(ratio)
        pixmap.fill(Qt.GlobalColor.transparent)
        square, card = self.square, QColor(colors.card)
        radius = min(max(square.width() / (90 if len(self.positions) > 80 else 55), 2), 7) * (
            1.25 if theme.is_presenting() else 1
        )
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipRect(square)
            if self._labels.dtype.kind != "f":
                self._paint_axes(painter, square.adjusted(3, 1, -3, -1))
            points = zip(self.positions.tolist(), self._labels.tolist(), self._is_hollow, strict=True)
            for (x, y), label, is_hollow in points:
                center = square.topLeft() + QPointF(x, y) * square.width()
                if isinstance(label, float):  # a well-fitted point has the surface's colour, so it needs an edge
                    edge_color = QColor(Qt.GlobalColor.white if is_hollow else theme.LIGHT.text)
                    paint_marker(painter, int(is_hollow), center, 1.2 * radius, edge_color, get_scale_color(label))
                else:
                    color = colors.get_series_color(label)
                    edge_color, fill_color = (color, card) if is_hollow else (color.darker(125), color)
                    paint_marker(painter, label, center, radius, edge_color, fill_color)
            if self._labels.dtype.kind == "f":  # on a background, since no text colour suits the whole scale
                self._paint_axes(painter, square.adjusted(3, 1, -3, -1), card)
        self._point_cache = cache_key, pixmap
        return pixmap

    def _paint_axes(self, painter: QPainter, bounds: QRectF, background: QColor | None = None) -> None:
        if background is not None:
            painter.setBackground(background)
            painter.setBackgroundMode(Qt.BGMode.OpaqueMode)
        painter.setFont(theme.create_font(1.1 if theme.is_presenting() else 0.88))
        painter.setPen(QColor(theme.get_current().muted))
        x_label, y_label = (
            painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, int(bounds.width() / 2))
            for name in self._axis_labels
        )
        painter.drawText(bounds, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, f"{x_label} →")
        painter.drawText(bounds, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop, f"↑ {y_label}")
