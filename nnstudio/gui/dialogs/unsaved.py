"""The confirmation before closing with runs that could not be saved."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

Role = QMessageBox.ButtonRole


def ask_about_unsaved(
    parent: QWidget, names: list[str], reason: str, on_save: Callable[[], object], on_close: Callable[[], object]
) -> None:
    more = f" and {len(names) - 1} more" if len(names) > 1 else ""
    text = f"“{names[0]}”{more} could not be saved, and closing now would lose {'them' if more else 'it'}.\n\n{reason}"
    box = QMessageBox(QMessageBox.Icon.Warning, "Not saved", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    save_button, close_button = (
        box.addButton("Save elsewhere…", Role.AcceptRole),
        box.addButton("Close anyway", Role.DestructiveRole),
    )
    save_button.setObjectName("save_elsewhere")
    close_button.setObjectName("close_anyway")
    save_button.clicked.connect(lambda: on_save())
    close_button.clicked.connect(lambda: on_close())
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.open()
