"""Shows a photo with a heat map over it or, without a photo, how to supply one."""

import numpy as np
from PIL import Image
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.images import fit_rect, render_rgb
from nnstudio.gui.widgets.placeholder import paint_caption, paint_placeholder
from nnstudio.nn.arrays import Array

HEAT_COLORS = np.array([(10, 20, 120), (220, 50, 90), (255, 240, 40)])  # for a heat of 0, 0.5 and 1
HEAT_OPACITY = 0.5
HEAT_GRID_SIZE = 128, 128
MAX_PIXELATED_WIDTH = 64  # a wider image is interpolated


class PhotoFrame(QWidget):
    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "The photo, as the network sees it", object_name="photo")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(80, 80)
        self.image, self.caption, self.heat = QImage(), "", np.empty((0, 0))

    def sizeHint(self) -> QSize:
        return QSize(250, 250)

    @property
    def image_rect(self) -> QRect:
        return fit_rect(QSize(1, 1) if self.image.isNull() else self.image.size(), self.rect())

    def show_photo(self, image: QImage, caption: str, heat: Array | None) -> None:
        """`heat` is a grid of values from 0 to 1 that covers `image`."""
        self.image, self.caption, self.heat = image, caption, np.empty((0, 0)) if heat is None else heat
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        rect = self.image_rect
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(theme.get_current().link), 1, Qt.PenStyle.DashLine))
                painter.drawRoundedRect(rect.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
                paint_placeholder(painter, rect, "Drop a photo here", "or paste, open or sample one")
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.image.width() > MAX_PIXELATED_WIDTH)
            painter.drawImage(rect, self.image)
            if self.heat.size:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.setOpacity(HEAT_OPACITY)
                painter.drawImage(rect, _render_heat(self.heat))
                painter.setOpacity(1)
            paint_caption(painter, rect, self.caption)


def _render_heat(heat: Array) -> QImage:
    """Enlarge `heat` before it is coloured, so that the colours between two cells lie on the scale too."""
    enlarged = Image.fromarray(heat.astype(np.float32)).resize(HEAT_GRID_SIZE, Image.Resampling.BICUBIC)
    stops = np.linspace(0, 1, len(HEAT_COLORS))
    return render_rgb(np.dstack([np.interp(np.asarray(enlarged), stops, channel) for channel in HEAT_COLORS.T]))
