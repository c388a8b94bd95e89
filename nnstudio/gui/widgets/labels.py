"""Labels that scale with the application's font. They show plain text only, since they display user input."""

from html import escape

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QLabel

from nnstudio.gui.widgets import theme

Role = QPalette.ColorRole
PLAIN, MUTED, ALERT, LINK = Role.WindowText, Role.PlaceholderText, Role.BrightText, Role.Link


def format_tooltip(text: str) -> str:
    """Return plain `text` as escaped rich text, which Qt wraps in a tooltip."""
    return f"<qt>{escape(text)}</qt>".replace("\n", "<br>")


def format_signed(value: float, digits: int = 2) -> str:
    """Format `value` with a Unicode minus sign, and with two significant digits from a magnitude of 1000."""
    text = f"{value:.{digits}f}" if abs(value) < 1000 else f"{value:.2g}"
    return text.replace("-", "−") if float(text) else text.lstrip("-")


class Label(QLabel):
    def __init__(self, text: str = "", role: Role = PLAIN, scale: float = 1, bold: bool = False, wrap: bool = True):
        super().__init__()
        self._scale, self._bold = scale, bold
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setForegroundRole(role)
        self.setWordWrap(wrap)
        if wrap:
            self.setMinimumWidth(1)  # a long file name must not widen the window
        self._update_font()

    def show_text(self, text: str) -> None:
        """Set `text`, and hide the label if it is empty."""
        self.setText(text)
        self.setVisible(bool(text))

    def set_scale(self, scale: float) -> None:
        if scale != self._scale:
            self._scale = scale
            self._update_font()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.StyleChange:
            self._update_font()
        return super().event(event)

    def _update_font(self) -> None:
        self.setFont(theme.create_font(self._scale, self._bold))


class ElidedLabel(Label):
    """A single-line label that elides long text, and shows it in full in a tooltip."""

    def __init__(self, text: str = "", role: Role = PLAIN, scale: float = 1, bold: bool = False) -> None:
        super().__init__(text, role, scale, bold, wrap=False)

    @property
    def is_elided(self) -> bool:
        return self.fontMetrics().size(0, self.text()).width() > self.width()

    def minimumSizeHint(self) -> QSize:
        return QSize(1, self.fontMetrics().height())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and not self.accessibleDescription():
            self.setToolTip(format_tooltip(self.text()) if self.is_elided else "")
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.text()
        if self.is_elided:
            text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(self.rect(), self.alignment(), text)


def create_placeholder(text: str) -> Label:
    """Return a centred note that stands in place of a view."""
    label = Label(text, MUTED)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return label


def create_heading(text: str) -> Label:
    """Return the heading of a section within a card."""
    return Label(text.upper(), MUTED, scale=0.82, bold=True, wrap=False)
