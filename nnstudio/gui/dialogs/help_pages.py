"""The pages of the Help menu."""

from nnstudio_data import RESOURCE_DIRECTORY
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QTextCursor
from PySide6.QtWidgets import QDialog, QMainWindow, QMenu, QWidget

from nnstudio.gui.models.error_log import get_log_path
from nnstudio.gui.widgets.controls import create_button
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.gui.widgets.rich_text_view import RichTextView
from nnstudio.version import __version__

NO_NOTICES = (
    "NN Studio is under the MIT licence. This copy was installed as a Python package, and brings no library with it. "
    "Each library that it uses was installed separately, with its own licence. Qt and PySide6 are under the LGPL 3.0."
)


def show_about(parent: QWidget) -> None:
    _open_page(parent, "About NN Studio").show_markdown(
        (RESOURCE_DIRECTORY / "about.md").read_text("utf-8").format(version=__version__)
    )


def show_licenses(parent: QWidget) -> None:
    """Show the third-party notices. Only a bundle includes libraries, and its build generates their notices."""
    notices = RESOURCE_DIRECTORY / "THIRD-PARTY-NOTICES.txt"
    _open_page(parent, "Licences", width_in_lines=54).setPlainText(
        notices.read_text("utf-8") if notices.exists() else NO_NOTICES
    )


def show_shortcuts(window: QMainWindow) -> None:
    rows = [
        "On the canvas, the arrow keys move the pen, and Space lowers or lifts it. In the network, they choose a unit, "
        "and Space ablates it. In the runs, Space puts one on the plots.",
        "",
    ]
    rows += ["| Menu | Action | Keys |", "|---|---|---|"]
    for menu in window.menuBar().findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly):
        rows += _list_shortcut_rows(menu, menu.menuAction().iconText())
    _open_page(window, "Keyboard shortcuts").show_markdown("\n".join(rows))


def _list_shortcut_rows(menu: QMenu, path: str) -> list[str]:
    rows = []
    for entry in menu.actions():
        if isinstance(submenu := entry.menu(), QMenu):
            rows += _list_shortcut_rows(submenu, f"{path} → {entry.iconText()}")
        elif keys := entry.shortcut().toString(QKeySequence.SequenceFormat.NativeText):
            rows.append(f"| {path} | {entry.iconText()} | {keys} |")
    return rows


def show_log(parent: QWidget) -> None:
    path, page = get_log_path(), _open_page(parent, "Log")
    entries = path.read_text("utf-8", "replace") if path.exists() else "No unexpected error has happened."
    page.setPlainText(f"{entries}\n\nThe log is {path}")
    page.moveCursor(QTextCursor.MoveOperation.End)


def _open_page(parent: QWidget, title: str, width_in_lines: int = 36) -> RichTextView:
    dialog, view = QDialog(parent), RichTextView(title)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    create_column(view, create_row(STRETCH, create_button("Close", dialog.close)), parent=dialog, margin=10)
    dialog.resize(
        width_in_lines * parent.fontMetrics().height(), min(32 * parent.fontMetrics().height(), parent.height())
    )
    dialog.show()
    return view
