"""The dialog for the encoding of a text or table that is not UTF-8, with a preview."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from nnstudio.data.dataset import DataSource
from nnstudio.data.readers.base import TextEncodingError
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.widgets.controls import ComboBox

ENCODINGS = {
    "Western European (cp1252)": "cp1252",
    "Central European (cp1250)": "cp1250",
    "Cyrillic (cp1251)": "cp1251",
    "Greek (cp1253)": "cp1253",
    "Turkish (cp1254)": "cp1254",
    "Hebrew (cp1255)": "cp1255",
    "Arabic (cp1256)": "cp1256",
    "Baltic (cp1257)": "cp1257",
    "Vietnamese (cp1258)": "cp1258",
    "Thai (cp874)": "cp874",
    "Simplified Chinese (gbk)": "gbk",
    "Traditional Chinese (cp950)": "cp950",
    "Japanese (cp932)": "cp932",
    "Korean (cp949)": "cp949",
    "Western European, Mac (mac-roman)": "mac-roman",
    "Western European, DOS (cp850)": "cp850",
}


def ask_for_encoding(parent: QWidget, data_model: DataModel, source: DataSource, error: TextEncodingError) -> None:
    """Preview `error.sample` in the selected encoding, and open `source` with that encoding once it is accepted."""
    encoding_box, preview = ComboBox(list(ENCODINGS)), QPlainTextEdit()
    preview.setReadOnly(True)
    preview.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)

    def update_preview() -> None:
        preview.setPlainText(error.sample.decode(ENCODINGS[encoding_box.currentText()], "replace"))

    def open_source() -> None:
        data_model.open_source(source.model_copy(update={"encoding": ENCODINGS[encoding_box.currentText()]}))

    encoding_box.currentTextChanged.connect(update_preview)
    update_preview()
    text = f"{source.name} is not {source.encoding or 'UTF-8'} text. Choose the encoding in which the preview is right."
    FormDialog(parent, "Choose the encoding", text, {"Encoding": encoding_box, "Preview": preview}, "Open", open_source)
