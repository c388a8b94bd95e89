"""The dialog that turns pasted text into a dataset."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from nnstudio.data.dataset import DataSource
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.models.data import DataModel
from nnstudio.storage.pasted_text import save_pasted_text


def ask_for_text(parent: QWidget, data_model: DataModel) -> None:
    editor = QPlainTextEdit(tabChangesFocus=True)

    def open_text() -> None:
        data_model.open_source(DataSource(path=save_pasted_text(editor.toPlainText()), inputs="text"))

    text = "Paste running text, or a list with one item on each line. It is saved as a file in your data directory."
    FormDialog(parent, "Paste text", text, {"Text": editor}, "Open", open_text)
    editor.setFocus()
