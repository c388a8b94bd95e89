"""Input controls, and factory functions for actions and buttons."""

from collections.abc import Callable, Iterable
from typing import Literal

from nnstudio_data import RESOURCE_DIRECTORY
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QIcon, QKeySequence, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QMenu,
    QPushButton,
    QSlider,
    QSpinBox,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionComboBox,
    QStylePainter,
    QTabBar,
    QWidget,
)

from nnstudio.gui.widgets.labels import format_tooltip
from nnstudio.gui.widgets.shortcuts import parse_shortcuts

ButtonKind = Literal["plain", "primary", "snug", "menu", "link", "quiet"]  # selectors in window.qss


class ComboBox(QComboBox):
    """A combo box whose items do not affect its width, and which passes wheel events to the enclosing scroll area."""

    def __init__(self, items: Iterable[str] = (), min_characters: int = 6) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(min_characters)
        self.setMaxVisibleItems(20)
        self.setItemDelegate(QStyledItemDelegate(self))  # the default delegate ignores the style sheet
        self.set_items(list(items), 0)

    def set_items(self, items: list[str], current_index: int) -> None:
        if items != [self.itemText(index) for index in range(self.count())]:
            self.clear()
            self.addItems(items)
        self.setCurrentIndex(current_index)

    @property
    def text_area_width(self) -> int:
        """The width in pixels that is available to the current text."""
        self.initStyleOption(option := QStyleOptionComboBox())
        field = QStyle.SubControl.SC_ComboBoxEditField
        return self.style().subControlRect(QStyle.ComplexControl.CC_ComboBox, option, field, self).width()

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 16, 600))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Elide a long text, which Qt would clip."""
        self.initStyleOption(option := QStyleOptionComboBox())
        text, width = self.currentText(), self.text_area_width
        if self.fontMetrics().horizontalAdvance(text) > width:
            option.currentText = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class Slider(QSlider):
    def __init__(self, minimum: int, maximum: int) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setRange(minimum, maximum)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class CountSpinBox(QSpinBox):
    def __init__(self, value: int, maximum: int) -> None:
        super().__init__()
        self.setRange(1, maximum)
        self.setValue(value)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def describe_widget[W: QWidget](widget: W, accessible_name: str, tooltip: str = "", object_name: str = "") -> W:
    """Set the names that screen readers and scripts use, and the plain-text `tooltip`. Return `widget`."""
    widget.setAccessibleName(accessible_name)
    widget.setObjectName(object_name)
    if tooltip:
        widget.setToolTip(format_tooltip(tooltip))
        widget.setAccessibleDescription(tooltip)
    return widget


def set_invalid(field: QWidget, is_invalid: bool) -> None:
    """Turn the error style of a line edit or combo box on or off."""
    if bool(field.property("refused")) != is_invalid:
        field.setProperty("refused", is_invalid)
        field.style().polish(field)


def load_icon(name: str) -> QIcon:
    return QIcon(str(RESOURCE_DIRECTORY / "style" / f"{name}.svg"))


def create_action(
    parent: QWidget,
    text: str,
    callback: Callable[[], object],
    shortcuts: str = "",
    tooltip: str = "",
    object_name: str = "",
) -> QAction:
    action = QAction(text, parent)
    action.setObjectName(object_name)
    action.setShortcuts(parse_shortcuts(shortcuts))
    shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(format_tooltip(f"{tooltip or action.iconText()}{f' ({shortcut})' if shortcut else ''}"))
    action.triggered.connect(lambda: callback())
    return action


def create_checkable_action(
    parent: QWidget,
    text: str,
    is_checked: bool,
    callback: Callable[[bool], object],
    shortcuts: str = "",
    tooltip: str = "",
    object_name: str = "",
) -> QAction:
    action: QAction = create_action(parent, text, lambda: callback(action.isChecked()), shortcuts, tooltip, object_name)
    action.setCheckable(True)
    action.setChecked(is_checked)
    return action


def create_button(
    text: str, callback: Callable[[], object], tooltip: str = "", object_name: str = "", kind: ButtonKind = "plain"
) -> QPushButton:
    button = describe_widget(QPushButton(text), text, tooltip, object_name)
    button.setProperty("kind", kind)
    button.setAutoDefault(False)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that a click leaves no focus ring
    button.clicked.connect(lambda: callback())
    return button


def create_action_button(action: QAction, text: str = "", kind: ButtonKind = "plain") -> QPushButton:
    button = create_button(
        text or action.text().replace("&", ""), action.trigger, object_name=action.objectName(), kind=kind
    )
    button.setToolTip(action.toolTip())
    button.setEnabled(action.isEnabled())
    action.enabledChanged.connect(button.setEnabled)
    return button


def create_icon_button(
    icon_name: str, label: str, callback: Callable[[], object], object_name: str = ""
) -> QPushButton:
    button = describe_widget(create_button("", callback, kind="quiet"), label, label, object_name)
    button.setIcon(load_icon(icon_name))
    return button


def create_menu_button(
    text: str, menu: QMenu, tooltip: str, object_name: str = "", kind: ButtonKind = "link"
) -> QPushButton:
    button = create_button(text, lambda: None, tooltip, object_name, kind)
    button.setMenu(menu)
    return button


def create_check_box(
    text: str, is_checked: bool, callback: Callable[[bool], object], tooltip: str = "", object_name: str = ""
) -> QCheckBox:
    check_box = describe_widget(QCheckBox(text), text, tooltip, object_name)
    check_box.setChecked(is_checked)
    check_box.clicked.connect(lambda: callback(check_box.isChecked()))
    return check_box


def create_tab_bar(accessible_name: str, titles: Iterable[str], object_name: str = "") -> QTabBar:
    tab_bar = describe_widget(QTabBar(), accessible_name, object_name=object_name)
    tab_bar.setDrawBase(False)
    tab_bar.setExpanding(False)
    tab_bar.setUsesScrollButtons(False)
    for title in titles:
        tab_bar.addTab(title)
    return tab_bar
