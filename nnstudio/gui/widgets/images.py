"""Render arrays as images, and display one image or a list of them."""

from collections.abc import Callable
from functools import cache
from math import ceil, isqrt, sqrt
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QListView, QWidget

from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import require_image_preprocessor
from nnstudio.data.preprocessing.photos import has_photo_inputs
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.nn.arrays import Array

MEASURED_CAPTION_COUNT = 24  # the first captions of a list, which set the width of its cells
MAX_CAPTION_WIDTH = 7  # as a multiple of the font's height


def _to_2d(values: Array) -> Array:
    """Return `values` as (height, width). A 1-D array is taken to be a flattened square image."""
    return values.reshape(isqrt(values.size), -1) if values.ndim == 1 else values


def render_grayscale(pixels: Array) -> QImage:
    """Render uint8 `pixels`, with 0 as black."""
    rows = np.ascontiguousarray(_to_2d(pixels), np.uint8)
    return QImage(rows.data, rows.shape[1], rows.shape[0], rows.shape[1], QImage.Format.Format_Grayscale8).copy()


def render_rgb(pixels: Array) -> QImage:
    """Render `pixels` from 0 to 255, of shape (height, width, 3)."""
    rows = np.ascontiguousarray(pixels, np.uint8)
    return QImage(rows.data, rows.shape[1], rows.shape[0], 3 * rows.shape[1], QImage.Format.Format_RGB888).copy()


def render_intensities(values: Array) -> QImage:
    """Render `values` with 0 as the theme's card colour, 1 as its text colour and −1 as orange."""
    return _render_colormap(_to_2d(values), theme.get_current().text, 1)


def render_pixels(pixels: Array) -> QImage:
    """Render RGB `pixels` as they are, and grey ones with 0 as the theme's card colour and 255 as its text colour."""
    return render_rgb(pixels) if pixels.ndim == 3 else render_intensities(pixels / 255)


def render_input(preprocessor: Preprocessor, values: Array) -> QImage:
    """Render one row of raw inputs of an image `preprocessor`. A photo keeps its colours in either theme."""
    image = require_image_preprocessor(preprocessor).to_image(values)
    return render_grayscale(image) if image.ndim == 2 and has_photo_inputs(preprocessor) else render_pixels(image)


def render_signed_values(values: Array) -> QImage:
    """Render positive `values` in blue and negative ones in orange, scaled by the largest magnitude."""
    return _render_colormap(_to_2d(values / (np.abs(values).max() or 1)), theme.get_current().series[0], 0.8)


def map_to_colors(values: Array, positive_color: str, gamma: float = 1, zero_color: str = "") -> Array:
    """Return a uint32 ARGB colour for each of `values`, clipped to [−1, 1]. Negative values are orange."""
    current_theme = theme.get_current()
    table = _create_color_table(zero_color or current_theme.card, positive_color, current_theme.series[1], gamma)
    colors: Array = table[(np.clip(np.nan_to_num(values), -1, 1) * 127 + 127.5).astype(np.uint8)]
    return colors


def render_colors(colors: Array, image_format: QImage.Format = QImage.Format.Format_RGB32) -> QImage:
    rows = np.ascontiguousarray(colors, np.uint32)
    return QImage(rows.data, rows.shape[1], rows.shape[0], 4 * rows.shape[1], image_format).copy()


def create_mosaic(feature_maps: Array) -> Array:
    """Tile (channels, height, width) into one roughly square 2-D array. A vector is tiled as 1×1 maps."""
    count, height, width = feature_maps.shape if feature_maps.ndim == 3 else (len(feature_maps), 1, 1)
    tile_columns, spacing = ceil(sqrt(count)), int(height > 1 and count > 1)
    tile_rows = ceil(count / tile_columns)
    padding = ((0, tile_columns * tile_rows - count), (0, spacing), (0, spacing))
    tiles = np.pad(feature_maps.reshape(count, height, width), padding)
    grid = tiles.reshape(tile_rows, tile_columns, height + spacing, width + spacing)
    return grid.swapaxes(1, 2).reshape(tile_rows * (height + spacing), -1)


def _render_colormap(values: Array, positive_color: str, gamma: float) -> QImage:
    return render_colors(map_to_colors(values, positive_color, gamma))


@cache
def _create_color_table(zero: str, positive: str, negative: str, gamma: float) -> Array:
    values = np.linspace(-1, 1, 255).tolist()
    colors = [theme.mix_colors(zero, positive if value > 0 else negative, abs(value) ** gamma) for value in values]
    return np.array([color.rgb() for color in colors], np.uint32)


def fit_rect(size: QSize, bounds: QRect) -> QRect:
    """Return the largest rectangle with the aspect ratio of `size`, centred in `bounds`."""
    rect = QRect(bounds.topLeft(), size.scaled(bounds.size(), Qt.AspectRatioMode.KeepAspectRatio))
    rect.moveCenter(bounds.center())
    return rect


class ImageView(QWidget):
    """Shows one image, scaled without interpolation."""

    def __init__(self, accessible_name: str, tooltip: str = "") -> None:
        super().__init__()
        self.image = QImage()
        describe_widget(self, accessible_name, tooltip)

    def set_image(self, image: QImage) -> None:
        if image != self.image:
            self.image = image
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.image.isNull():
            with QPainter(self) as painter:
                rect = fit_rect(self.image.size(), self.rect())
                painter.drawImage(rect, self.image)
                painter.setPen(QColor(theme.get_current().border))
                painter.drawRect(rect.adjusted(0, 0, -1, -1))


def _create_thumbnail(image: QImage, size: int) -> QPixmap:
    """Average the pixels of an image that is reduced, and keep those of an enlarged one distinct."""
    is_reduced = max(image.width(), image.height()) > size
    mode = Qt.TransformationMode.SmoothTransformation if is_reduced else Qt.TransformationMode.FastTransformation
    return QPixmap.fromImage(image.scaled(size, size, Qt.AspectRatioMode.KeepAspectRatio, mode))


class _ImageListModel(QAbstractListModel):
    def __init__(self, parent: QWidget, size: int) -> None:
        super().__init__(parent)
        self.count, self.size = 0, size
        self.render_image: Callable[[int], QImage] = lambda _: QImage()
        self.format_caption: Callable[[int], str | None] = str
        self.pixmaps: dict[int, QPixmap] = {}

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex | None = None) -> int:
        return self.count

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DecorationRole:
            if index.row() not in self.pixmaps:
                self.pixmaps[index.row()] = _create_thumbnail(self.render_image(index.row()), self.size)
            return self.pixmaps[index.row()]
        return self.format_caption(index.row()) if role == Qt.ItemDataRole.DisplayRole else None


class ImageList(QListView):
    """A grid of captioned images, each rendered when it first becomes visible."""

    selected = Signal(int)
    MAX_ITEMS = 2000

    def __init__(self, accessible_name: str, size: int = 56, has_captions: bool = True) -> None:
        super().__init__()
        self._has_captions, self._min_image_size = has_captions, size
        describe_widget(self, accessible_name)
        self._model = _ImageListModel(self, size)
        self.setModel(self._model)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setMinimumSize(size + 30, size)
        self.clicked.connect(self._emit_selected)
        self.activated.connect(self._emit_selected)

    def set_images(
        self, count: int, render_image: Callable[[int], QImage], format_caption: Callable[[int], str]
    ) -> None:
        """Replace the images. If `count` is unchanged, the selection and the scroll position are kept."""
        model, count = self._model, min(count, self.MAX_ITEMS)
        line_height = self.fontMetrics().height()
        captions = map(format_caption, range(min(count, MEASURED_CAPTION_COUNT)) if self._has_captions else ())
        caption_width = max(map(self.fontMetrics().horizontalAdvance, captions), default=0)
        width = max(model.size, 3 * line_height, min(caption_width, MAX_CAPTION_WIDTH * line_height))
        captioned_size = QSize(width + 8, model.size + line_height + 8)
        self.setGridSize(captioned_size if self._has_captions else QSize(model.size + 4, model.size + 4))
        model.render_image, model.pixmaps = render_image, {}
        model.format_caption = format_caption if self._has_captions else lambda _: None
        if count != model.count:
            model.beginResetModel()
            model.count = count
            model.endResetModel()
        self.scheduleDelayedItemsLayout()  # the size of the images may have changed
        self.viewport().update()

    def fit_images(self, count: int, area: QSize, max_size: int) -> None:
        """For the next `set_images`, choose the largest size up to `max_size` at which `count` images fit `area`."""
        caption_height = self.fontMetrics().height()
        self._model.size = next(
            (
                size
                for size in range(max_size, self._min_image_size, -1)
                if (area.width() // (size + 8)) * (area.height() // (size + caption_height + 8)) >= count
            ),
            self._min_image_size,
        )

    def _emit_selected(self, index: QModelIndex) -> None:
        self.selected.emit(index.row())
