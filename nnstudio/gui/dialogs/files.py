"""Non-blocking file dialogs. Each passes the selection to `on_selected`."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

PathCallback = Callable[[Path], object]


def ask_to_open(parent: QWidget, title: str, name_filter: str, on_selected: PathCallback) -> None:
    dialog = QFileDialog(parent.window(), title, filter=f"{name_filter};;All files (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    _open_dialog(dialog, on_selected)


def ask_to_open_multiple(
    parent: QWidget, title: str, name_filter: str, on_selected: Callable[[list[Path]], object]
) -> None:
    dialog = QFileDialog(parent.window(), title, filter=f"{name_filter};;All files (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda selected: on_selected(list(map(Path, selected))))
    _open_dialog(dialog, lambda _: None)


def ask_for_directory(parent: QWidget, title: str, on_selected: PathCallback) -> None:
    dialog = QFileDialog(parent.window(), title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    _open_dialog(dialog, on_selected)


def ask_to_save(
    parent: QWidget, title: str, name: str, descriptions: Mapping[str, str], on_selected: PathCallback
) -> None:
    """`descriptions` is keyed by suffix. A file name without a suffix gets that of the selected filter."""
    suffixes = {f"{description} (*{suffix})": suffix for suffix, description in descriptions.items()}
    dialog = QFileDialog(parent.window(), title, filter=";;".join(suffixes))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(descriptions)))
    dialog.filterSelected.connect(lambda selected: dialog.setDefaultSuffix(suffixes[selected]))
    dialog.selectFile("-".join("".join(letter if letter.isalnum() else " " for letter in name).split())[:60])
    _open_dialog(dialog, on_selected)


def _open_dialog(dialog: QFileDialog, on_selected: PathCallback) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if sidebar := dialog.findChild(QWidget, "sidebar"):  # only in Qt's fallback dialog, not in a native one
        sidebar.setMinimumWidth(sidebar.fontMetrics().horizontalAdvance("Computer") + 48)
    dialog.fileSelected.connect(lambda selected: on_selected(Path(selected)))
    dialog.open()
