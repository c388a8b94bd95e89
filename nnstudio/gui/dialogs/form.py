"""A form dialog that stays open, and shows the error, if `on_accept` raises `InputError`."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from nnstudio.errors import InputError
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import ALERT, Label
from nnstudio.gui.widgets.layout import create_column


class FormDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        title: str,
        text: str,
        fields: Mapping[str, QWidget],
        accept_text: str,
        on_accept: Callable[[], None],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(28 * self.fontMetrics().height())
        self._on_accept = on_accept
        form = QFormLayout()
        for label, field in fields.items():
            form.addRow(label, describe_widget(field, label, object_name=label.lower().replace(" ", "_")))
        self.error_label = Label(role=ALERT)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        accept_button = describe_widget(
            buttons.addButton(accept_text, QDialogButtonBox.ButtonRole.AcceptRole), accept_text, object_name="accept"
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        create_column(Label(text), form, self.error_label, buttons, parent=self, margin=14)
        accept_button.setDefault(True)
        self.open()

    def accept(self) -> None:
        try:
            self._on_accept()
        except InputError as error:
            self.error_label.setText(str(error))
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
        else:
            super().accept()
