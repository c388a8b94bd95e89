"""Large buttons that have an icon, a title and a subtitle."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QSizePolicy, QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel
from nnstudio.gui.widgets.layout import create_column

type IconPainter = Callable[[QPainter, QRectF], None]

SUBTITLE_SCALE, ICON_LINE_COUNT, PADDING = 0.9, 3, 8


class Tile(NamedTuple):
    object_name: str
    title: str
    subtitle: str
    tooltip: str
    icon: str | IconPainter  # a short text, or a function that paints into a square
    callback: Callable[[], object]


class TileButton(QAbstractButton):
    def __init__(self, tile: Tile) -> None:
        super().__init__()
        self._tile, self.is_highlighted, self.has_icon = tile, False, True
        describe_widget(self, tile.title, tile.tooltip, tile.object_name)
        self.setText(tile.title)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.clicked.connect(lambda: tile.callback())

    def sizeHint(self) -> QSize:
        return self.measure_size(self.has_icon)

    def measure_size(self, has_icon: bool) -> QSize:
        title_width = QFontMetrics(theme.create_font(bold=True)).horizontalAdvance(self._tile.title)
        subtitle_width = QFontMetrics(theme.create_font(SUBTITLE_SCALE)).horizontalAdvance(self._tile.subtitle)
        icon_size = ICON_LINE_COUNT * self.fontMetrics().height()
        icon_width = icon_size + PADDING if has_icon else 0
        return QSize(icon_width + max(title_width, subtitle_width) + 2 * PADDING, icon_size + PADDING)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, tile, rect = theme.get_current(), self._tile, QRectF(self.rect())
        icon_size = ICON_LINE_COUNT * self.fontMetrics().height()
        icon_rect = QRectF(PADDING, (rect.height() - icon_size) // 2, icon_size, icon_size)
        text_left, middle = (icon_rect.right() if self.has_icon else 0) + PADDING, rect.height() / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            background = QColor(colors.selection if self.is_highlighted or self.isDown() else colors.inset)
            painter.setPen(QColor(colors.link) if self.hasFocus() or self.underMouse() else background)
            painter.setBrush(background)
            painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
            painter.setPen(QColor(colors.text))
            painter.setFont(theme.create_font(bold=True))
            painter.drawText(rect.adjusted(text_left, 0, 0, -middle), Qt.AlignmentFlag.AlignBottom, tile.title)
            painter.setPen(QColor(colors.muted))
            painter.setFont(theme.create_font(SUBTITLE_SCALE))
            painter.drawText(rect.adjusted(text_left, middle + 1, 0, 0), Qt.AlignmentFlag.AlignTop, tile.subtitle)
            if not self.has_icon:
                return
            painter.setPen(QColor(colors.border))
            painter.setBrush(QColor(colors.card))
            painter.drawRoundedRect(icon_rect.adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            if isinstance(tile.icon, str):
                painter.setPen(QColor(colors.link))
                painter.setFont(theme.create_font(1.5, bold=True))
                painter.drawText(icon_rect, Qt.AlignmentFlag.AlignCenter, tile.icon)
            else:
                tile.icon(painter, icon_rect.adjusted(4, 4, -4, -4))


class TileGrid(QWidget):
    """A heading above tiles, which wrap into as few rows as the width allows. Narrow tiles omit their icons."""

    def __init__(self, heading: str, tiles: Sequence[Tile]) -> None:
        super().__init__()
        self.buttons = [TileButton(tile) for tile in tiles]
        self._grid, self._column_count = QGridLayout(), 0
        self._grid.setSpacing(theme.SPACING)
        layout = create_column(ElidedLabel(heading, MUTED, SUBTITLE_SCALE), self._grid, expanding=self._grid)
        layout.setContentsMargins(0, 4, 4, theme.SPACING)
        self.setLayout(layout)
        self._set_column_count(len(tiles))

    @property
    def single_row_height(self) -> int:
        return (ICON_LINE_COUNT + 1) * self.fontMetrics().height() + 3 * PADDING + 2 * theme.SPACING

    def resizeEvent(self, event: QResizeEvent) -> None:
        tile_width = max(button.measure_size(has_icon=True).width() for button in self.buttons) + theme.SPACING
        row_count = ceil(len(self.buttons) / max(1, self.width() // tile_width))
        if self.height() <= self.single_row_height:
            row_count = 1
        self._set_column_count(ceil(len(self.buttons) / row_count))
        for button in self.buttons:
            button.has_icon = self._column_count * tile_width <= self.width()

    def _set_column_count(self, column_count: int) -> None:
        if column_count != self._column_count:
            self._column_count = column_count
            for index, button in enumerate(self.buttons):
                self._grid.removeWidget(button)
                self._grid.addWidget(button, *divmod(index, column_count))
