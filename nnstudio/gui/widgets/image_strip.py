"""A row of selectable thumbnails."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.images import fit_rect


class ImageStrip(QWidget):
    selected = Signal(int)

    def __init__(self, accessible_name: str, slot_count: int) -> None:
        super().__init__()
        tooltip = "Click one, or use the arrow keys, to put it on the canvas."
        describe_widget(self, accessible_name, tooltip, "favourites")
        self.images: Sequence[QImage] = ()
        self._slot_count, self._current_index = slot_count, -1
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_images(self, images: Sequence[QImage]) -> None:
        self.images, self._current_index = images, -1
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(20 * self._slot_count, 20)

    def heightForWidth(self, width: int) -> int:
        return width // self._slot_count - 2

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._select_image(int(event.position().x()) * self._slot_count // self.width())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := (event.key() == Qt.Key.Key_Right) - (event.key() == Qt.Key.Key_Left):
            self._select_image((self._current_index + step) % self._slot_count)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, pitch = theme.get_current(), self.width() // self._slot_count
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for index, image in enumerate(self.images):
                rect = QRect(index * pitch, 0, pitch - 3, pitch - 3)
                painter.drawImage(fit_rect(image.size(), rect), image)
                has_initial_focus = self.hasFocus() and self._current_index < 0 and index == 0
                is_highlighted = index == self._current_index or has_initial_focus
                painter.setPen(QColor(colors.link if is_highlighted else colors.border))
                painter.drawRect(rect)

    def _select_image(self, index: int) -> None:
        if 0 <= index < len(self.images):
            self._current_index = index
            self.selected.emit(index)
            self.update()
