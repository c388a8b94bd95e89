"""The Pixels tab: the network's input image, and the values in a movable patch of it."""

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, qGray

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.photos import has_photo_inputs
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.focus import get_arrow_direction
from nnstudio.gui.widgets.images import fit_rect, render_input
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.arrays import Array

PATCH_SIZE, COLOR_PATCH_SIZE = 8, 4  # height and width, in pixels. A colour pixel needs room for three values
HINT = "Point at the image, or use the arrow keys, to move the frame."


class PixelsPanel(LazyPanel):
    def __init__(self, active_network: ActiveNetworkModel, input_model: InputModel, notifier: Notifier) -> None:
        super().__init__()
        self._active_network, self._input_model, self._notifier = active_network, input_model, notifier
        describe_widget(self, "The image as numbers", object_name="pixels").setAccessibleDescription(HINT)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.pixels = np.zeros((28, 28), np.uint8)  # (height, width) or (height, width, 3)
        self._preprocessor, self._values = ImagePreprocessor(), self.pixels.ravel()
        self.patch_origin = np.array([3, 10])  # the patch's first row and column
        for signal in (active_network.changed, input_model.changed):
            signal.connect(self.schedule_refresh)

    def refresh(self) -> None:
        run = self._active_network.run
        if isinstance(run.preprocessor, ImagePreprocessor):
            self._preprocessor, self._values = run.preprocessor, self._input_model.get_displayed_input(run)
            self.pixels = run.preprocessor.to_image(self._values)
            self._move_patch(self.patch_origin)

    @property
    def _patch_shape(self) -> Array:
        shape: Array = np.minimum(self.pixels.shape[:2], COLOR_PATCH_SIZE if self.pixels.ndim == 3 else PATCH_SIZE)
        return shape

    @property
    def view_rects(self) -> tuple[QRectF, QRectF]:
        """The rectangles that show the image and the enlarged patch."""
        height, image_width = self.height() - self.fontMetrics().height() - theme.SPACING, self.width() * 2 // 5
        areas = QRect(0, 0, image_width, height), QRect(image_width + 24, 0, self.width() - image_width - 24, height)
        image_size, patch_size = QSize(*self.pixels.shape[1::-1]), QSize(*self._patch_shape[::-1].tolist())
        return QRectF(fit_rect(image_size, areas[0])), QRectF(fit_rect(patch_size, areas[1]))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        image_rect = self.view_rects[0]
        if image_rect.contains(event.position()):
            position = (event.position() - image_rect.topLeft()) * len(self.pixels) / image_rect.height()
            self._move_patch(np.array([position.y(), position.x()], int) - self._patch_shape // 2)
            self._notifier.report_action("inspect-pixels")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if move := get_arrow_direction(event):
            self._move_patch(self.patch_origin + move[::-1])
            self._notifier.report_action("inspect-pixels")
        else:
            super().keyPressEvent(event)

    def _move_patch(self, origin: Array) -> None:
        self.patch_origin = origin.clip(0, self.pixels.shape[:2] - self._patch_shape)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, (image_rect, patch_rect) = theme.get_current(), self.view_rects
        (top, left), (row_count, column_count) = self.patch_origin.tolist(), self._patch_shape.tolist()
        image, pixel_size = render_input(self._preprocessor, self._values), image_rect.height() / len(self.pixels)
        with QPainter(self) as painter:
            painter.drawImage(image_rect, image)
            patch = self.pixels[top : top + row_count, left : left + column_count]
            self._paint_patch(painter, patch_rect, patch, image.copy(left, top, column_count, row_count))
            painter.setPen(QColor(palette.outline))
            painter.drawRect(image_rect)
            painter.setPen(QPen(QColor(palette.link), 4 if theme.is_presenting() else 2))
            frame = QRectF(0, 0, column_count * pixel_size, row_count * pixel_size)
            painter.drawRect(frame.translated(image_rect.topLeft() + QPointF(left, top) * pixel_size))
            painter.drawRect(patch_rect.adjusted(0, 1, -1, 0))
            painter.setFont(theme.create_font(0.88))
            painter.setPen(QColor(palette.muted))
            hint = "" if theme.is_presenting() else HINT
            channels = " (RGB)" if self.pixels.ndim == 3 else ""
            caption = f"{' × '.join(map(str, self.pixels.shape))} = {self.pixels.size:,} numbers{channels}. {hint}"
            caption = painter.fontMetrics().elidedText(caption, Qt.TextElideMode.ElideRight, self.width())
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignBottom, caption)

    def _paint_patch(self, painter: QPainter, rect: QRectF, patch: Array, image: QImage) -> None:
        """Paint `image`, which is `patch` rendered, with the value of each channel on each pixel."""
        palette, cell_size = theme.get_current(), rect.height() / len(patch)
        painter.drawImage(rect, image)
        metrics, line_count = self.fontMetrics(), patch[0, 0].size
        text_size = max(1.15 * metrics.horizontalAdvance("0.00"), line_count * metrics.height())
        painter.setFont(theme.create_font(min(1.3 if theme.is_presenting() else 1, cell_size / text_size)))
        for row, column in np.ndindex(patch.shape[:2]):
            values = patch[row, column].ravel().tolist()
            cell = QRectF(column * cell_size, row * cell_size, cell_size, cell_size).translated(rect.topLeft())
            painter.setPen(QColor(palette.border))
            painter.drawRect(cell)
            if has_photo_inputs(self._preprocessor):
                painter.setPen(QColor("black" if qGray(image.pixel(column, row)) > 127 else "white"))
            else:
                painter.setPen(
                    QColor(palette.card if values[0] > 127 else palette.text if values[0] else palette.muted)
                )
            text = "\n".join(f"{round(value / 255, 2):g}" for value in values)
            painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, text)
