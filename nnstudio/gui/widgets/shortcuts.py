"""Keyboard shortcuts, which are written for Windows and Linux and translated for macOS."""

import sys

from PySide6.QtGui import QKeySequence

# On macOS, Qt reads Ctrl as Command and Meta as Control.
MACOS_SHORTCUTS = {
    "Del": "Ctrl+Backspace",  # a MacBook has no forward-delete key
    "Ctrl+M": "Ctrl+D",  # Command-M minimises the window
    "F11": "Ctrl+Meta+F",  # F11 shows the desktop
}


def parse_shortcuts(keys: str, platform: str = sys.platform) -> list[QKeySequence]:
    """Return the sequences for `platform`. `keys` separates alternatives with "; "."""
    replacements = MACOS_SHORTCUTS if platform == "darwin" else {}
    return [QKeySequence(replacements.get(key, key)) for key in keys.split("; ") if key]


def format_shortcut(keys: str) -> str:
    """Return the first shortcut as this platform writes it, such as Ctrl+Z or ⌘Z."""
    return parse_shortcuts(keys)[0].toString(QKeySequence.SequenceFormat.NativeText)
