import pytest
from PySide6.QtGui import QAction

from nnstudio.gui.widgets.shortcuts import parse_shortcuts

MACOS_UNUSABLE_KEYS = {"Del", "Ctrl+M", "Ctrl+H", "Ctrl+Space", "Ctrl+Tab", "Ctrl+`", "F11"}


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_shortcuts_are_unchanged_outside_macos(platform):
    keys = ["Del", "Ctrl+M", "F11", "Ctrl++", "Ctrl+,"]
    assert [key.toString() for key in parse_shortcuts("; ".join(keys), platform)] == keys


def test_macos_shortcuts_are_distinct_and_not_reserved(launch, monkeypatch):
    monkeypatch.setattr("nnstudio.gui.widgets.controls.parse_shortcuts", lambda keys: parse_shortcuts(keys, "darwin"))
    window = launch().window
    keys = [key.toString() for action in window.findChildren(QAction) for key in action.shortcuts()]
    assert len(keys) == len(set(keys))
    assert not MACOS_UNUSABLE_KEYS & set(keys)
    assert {"Ctrl+Backspace", "Ctrl+D", "Meta+Ctrl+F"} <= set(keys)
