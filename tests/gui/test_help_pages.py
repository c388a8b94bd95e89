import sys

from PySide6.QtWidgets import QTextBrowser

from nnstudio.gui.models.error_log import log_unhandled_errors
from nnstudio.gui.widgets.shortcuts import format_shortcut


def test_an_unexpected_error_is_shown_and_logged(user):
    with log_unhandled_errors(user.state.notifier.show_error):
        sys.excepthook(KeyError, KeyError("lost"), None)
    assert "KeyError" in user.message
    for name in ("show_log", "about", "shortcuts"):
        user.trigger_action(name)
    log, about, shortcuts = (page.toPlainText() for page in user.window.findChildren(QTextBrowser))
    assert "KeyError: 'lost'" in log
    assert "LeCun" in about
    assert format_shortcut("Ctrl+R") in shortcuts and format_shortcut("Ctrl+Shift+B") in shortcuts
