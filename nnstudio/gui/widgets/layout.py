"""Layout factory functions and container frames."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtWidgets import QBoxLayout, QFormLayout, QFrame, QLayout, QScrollArea, QWidget

from nnstudio.gui.widgets.theme import SPACING

STRETCH = None

LayoutItem = QWidget | QLayout | None


class Card(QFrame):
    """A top-level frame of the window, styled in window.qss."""


class InsetFrame(QFrame):
    """A shaded frame within a card, styled in window.qss."""


class FormLayout(QFormLayout):
    """A QFormLayout whose row heights always match its current width.

    QFormLayout overwrites its cached row heights when it computes its size hint, but still treats them as valid for
    the previous width. Rows that wrap are then clipped. Querying another width discards that cache.
    """

    def setGeometry(self, rect: QRect) -> None:
        self.heightForWidth(rect.width() - 1)
        super().setGeometry(rect)


def create_row(
    *items: LayoutItem,
    parent: QWidget | None = None,
    margin: int = 0,
    spacing: int = SPACING,
    expanding: LayoutItem = None,
) -> QBoxLayout:
    """Return a horizontal layout of `items`, installed on `parent`. The item `expanding` takes the spare width."""
    return _populate_layout(QBoxLayout(QBoxLayout.Direction.LeftToRight, parent), items, margin, spacing, expanding)


def create_column(
    *items: LayoutItem,
    parent: QWidget | None = None,
    margin: int = 0,
    spacing: int = SPACING,
    expanding: LayoutItem = None,
) -> QBoxLayout:
    """Return a vertical layout of `items`, installed on `parent`. The item `expanding` takes the spare height."""
    return _populate_layout(QBoxLayout(QBoxLayout.Direction.TopToBottom, parent), items, margin, spacing, expanding)


def create_separator() -> QFrame:
    """Return a vertical line, styled in window.qss."""
    separator = QFrame()
    separator.setObjectName("rule")
    separator.setFixedWidth(1)
    return separator


def create_scroll_area(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area


def _populate_layout(
    layout: QBoxLayout, items: tuple[LayoutItem, ...], margin: int, spacing: int, expanding: LayoutItem
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, item is expanding)
        else:
            layout.addWidget(item, item is expanding)
    return layout
