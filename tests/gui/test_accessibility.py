"""Every control has an accessible name, and can be reached with the keyboard."""

import re

from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QMenu,
    QSlider,
    QTabBar,
    QWidget,
)

from nnstudio.gui.widgets.focus import iter_tab_stops
from nnstudio.gui.widgets.shortcuts import parse_shortcuts
from tests.gui.window_states import visit_main_states


def test_every_control_has_a_name_and_the_tab_key_reaches_it(user):
    control_types = (QAbstractButton, QAbstractItemView, QAbstractSpinBox, QComboBox, QSlider, QTabBar)
    stop_count = 0
    for state in visit_main_states(user):
        user.wait_until_refreshed()
        stops = list(iter_tab_stops(user.window.centralWidget()))
        controls = [
            widget
            for widget in user.window.findChildren(QWidget)
            if isinstance(widget, control_types)
            and widget.isVisible()
            and widget.isEnabled()
            and widget.window() is user.window
        ]
        top_level_controls = [widget for widget in controls if not isinstance(widget.parent(), QAbstractItemView)]
        assert [widget for widget in top_level_controls if widget not in stops] == [], state
        assert [widget for widget in stops if not widget.accessibleName()] == [], state
        stop_count += len(stops)
    assert stop_count > 300


def test_tab_order_follows_the_toolbar_then_the_settings(user):
    user.find_widget("train").setFocus()
    names = []
    for _ in range(23):
        user.window.focusNextChild()
        names.append(user.window.focusWidget().accessibleName())
    assert names[:5] == ["Step", "Data", "Preset", "Compare", "Settings or lessons"]
    assert names[6:12] == [
        "Fewer in layer 1",
        "Units in layer 1",
        "More in layer 1",
        "Repeat of layer 1",
        "Remove layer 1",
        "Fewer in layer 2",
    ]
    assert names[16:18] == ["+ Add a layer", "Batch normalisation"]
    assert names[18:23] == ["Activation", "Cost function (loss)", "Output", "Learning rate", "Learning rate slider"]


def test_shortcuts_are_distinct_and_include_those_of_version_1(user):
    keys = [key.toString() for action in user.window.findChildren(QAction) for key in action.shortcuts()]
    assert len(keys) == len(set(keys))
    control_keys = "O S Q R P . G T Z L J I V M B 0 1 2 3 4 5 + = - Shift+O Shift+F Shift+Z Shift+B"
    released_keys = [f"Ctrl+{key}" for key in control_keys.split()] + [
        "F1",
        "F2",
        "F4",
        "F5",
        "F6",
        "F7",
        "F11",
        "Del",
        "Esc",
    ]
    assert {key.toString() for key in parse_shortcuts("; ".join(released_keys))} <= set(keys)
    for menu in user.window.menuBar().findChildren(QMenu):
        letters = re.findall("&(.)", " ".join(action.text().lower() for action in menu.actions()))
        assert sorted(letters) == sorted(set(letters)), menu.title()
