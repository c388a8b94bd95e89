"""A non-modal message bar at the top of the window, which stays until it is dismissed."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAccessibleEvent
from PySide6.QtWidgets import QFrame

from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import Label
from nnstudio.gui.widgets.layout import create_row

MAX_MESSAGE_LENGTH = 600


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.label = describe_widget(Label(), "", object_name="message")
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss_button = create_button("Dismiss", self.hide, "Hide this message (Esc)")
        create_row(self.label, dismiss_button, parent=self, margin=8, expanding=self.label)
        self.hide()

    def show_message(self, message: str) -> None:
        self.label.setText(f"⚠  {message[:MAX_MESSAGE_LENGTH]}")
        self.show()
        QAccessible.updateAccessibility(QAccessibleEvent(self.label, QAccessible.Event.Alert))
