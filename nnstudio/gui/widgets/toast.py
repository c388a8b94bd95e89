"""A transient notification over the bottom of the window."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAccessible, QAccessibleEvent
from PySide6.QtWidgets import QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.labels import Label

DURATION_MS = 5000
MAX_MESSAGE_LENGTH = 400


class Toast(Label):
    def __init__(self, host: QWidget) -> None:
        super().__init__()
        self._host = host
        self.setParent(host)
        self.setObjectName("remark")
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._hide_timer = QTimer(self, singleShot=True, interval=DURATION_MS)
        self._hide_timer.timeout.connect(self.hide)
        self.hide()

    def show_message(self, text: str) -> None:
        self.show_text(text[:MAX_MESSAGE_LENGTH])
        width = min(self.fontMetrics().horizontalAdvance(self.text()) + 6 * theme.SPACING, self._host.width() * 2 // 3)
        text_width = width - 5 * theme.SPACING
        text_rect = self.fontMetrics().boundingRect(0, 0, text_width, 0, Qt.TextFlag.TextWordWrap, self.text())
        self.resize(width, text_rect.height() + 2 * theme.SPACING + 2)
        self.move((self._host.width() - width) // 2, self._host.height() - self.height() - 2 * theme.SPACING)
        self.raise_()
        self._hide_timer.start()
        QAccessible.updateAccessibility(QAccessibleEvent(self, QAccessible.Event.Alert))
