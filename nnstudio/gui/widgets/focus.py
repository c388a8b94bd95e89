"""Keyboard navigation: the tab order and the arrow keys."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLayout, QPushButton, QScrollArea, QSplitter, QWidget

ARROW_DIRECTIONS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


def move_focus(window: QWidget, content: QWidget | None, is_forward: bool) -> bool:
    """Focus the next or previous tab stop in `content`, or return False if the focus is not on one of them.

    The order is that of the layouts. Qt's own is creation order, which would put lazily built widgets last.
    """
    stops = list(iter_tab_stops(content))
    if (current := window.focusWidget()) not in stops:
        return False
    reason = Qt.FocusReason.TabFocusReason if is_forward else Qt.FocusReason.BacktabFocusReason
    window.setAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)  # otherwise the style draws no focus frame
    stops[(stops.index(current) + (1 if is_forward else -1)) % len(stops)].setFocus(reason)
    return True


def iter_tab_stops(widget: QWidget | None) -> Iterator[QWidget]:
    if widget is None or not widget.isVisible() or not widget.isEnabled():
        return
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield widget
        buttons = widget.findChildren(QPushButton, options=Qt.FindChildOption.FindDirectChildrenOnly)
        for button in sorted(buttons, key=QWidget.x):  # those that a painted view places over itself
            yield from iter_tab_stops(button)
    elif isinstance(widget, QSplitter):
        for index in range(widget.count()):
            yield from iter_tab_stops(widget.widget(index))
    elif isinstance(widget, QScrollArea):
        yield from iter_tab_stops(widget.widget())
    else:
        yield from _iter_layout_tab_stops(widget.layout())


def _iter_layout_tab_stops(layout: QLayout | None) -> Iterator[QWidget]:
    for index in range(layout.count() if layout else 0):
        if layout and (item := layout.itemAt(index)):
            yield from iter_tab_stops(item.widget())
            yield from _iter_layout_tab_stops(item.layout())


def get_arrow_direction(event: QKeyEvent) -> tuple[int, int] | None:
    """Return (dx, dy) for an arrow key, with y pointing down, or None for any other key."""
    return ARROW_DIRECTIONS.get(event.key())
