"""The colours of the light and dark themes, fonts and spacing."""

from dataclasses import dataclass

from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

SPACING = 8  # pixels
CARD_MARGIN = SPACING * 3 // 2  # between a card's edge and its content


@dataclass(frozen=True)
class Theme:
    background: str
    card: str
    inset: str  # the background of an InsetFrame
    selection: str  # the background of selected items
    border: str
    outline: str  # the border of a control
    text: str
    muted: str
    faint: str
    accent: str  # a background for white text
    link: str  # the accent colour for text and thin lines
    error: str
    banner: str
    series: tuple[str, ...]  # after Okabe and Ito's palette for colour-blind readers; blue and orange come first

    def get_series_color(self, index: int | None) -> QColor:
        return QColor(self.muted if index is None else self.series[index % len(self.series)])

    def get_sign_color(self, value: float) -> QColor:
        """Return orange if `value` is negative, and blue otherwise."""
        return self.get_series_color(int(value < 0))


LIGHT = Theme(
    background="#f1f3f7",
    card="#ffffff",
    inset="#f3f5f8",
    selection="#e3f0fa",
    border="#e0e4eb",
    outline="#ccd3dd",
    text="#1b2430",
    muted="#5b6675",
    faint="#a3acb9",
    accent="#0072b2",
    link="#006aa6",
    error="#b3261e",
    banner="#fff3d6",
    series=("#0072b2", "#d55e00", "#009e73", "#b8569a", "#c98a00", "#3fa3dc", "#5d4ab0", "#55504a"),
)
DARK = Theme(
    background="#14171c",
    card="#1e232b",
    inset="#282e38",
    selection="#1f3549",
    border="#2f3641",
    outline="#434c5a",
    text="#e6e9ee",
    muted="#9ca6b4",
    faint="#626c7b",
    accent="#1c76bd",
    link="#62b8ec",
    error="#ff9088",
    banner="#4a3d1c",
    series=("#56b4e9", "#f5883d", "#2cc99c", "#e08ec0", "#f0e442", "#5f86f0", "#b49cf5", "#cfc8be"),
)


def get_current() -> Theme:
    return DARK if QApplication.palette().color(QPalette.ColorRole.Window).lightness() < 128 else LIGHT


def is_presenting() -> bool:
    """Return whether presentation mode is on, in which curves have thick lines and end labels."""
    app = QApplication.instance()
    return bool(app and app.property("presenting"))


def create_font(scale: float = 1, bold: bool = False) -> QFont:
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font


def mix_colors(first: str | QColor, second: str | QColor, fraction: float) -> QColor:
    """Interpolate linearly in RGB from `first` (`fraction` 0) to `second` (`fraction` 1)."""
    a, b = QColor(first), QColor(second)
    channels = ((a.redF(), b.redF()), (a.greenF(), b.greenF()), (a.blueF(), b.blueF()))
    red, green, blue = (start + fraction * (end - start) for start, end in channels)
    return QColor.fromRgbF(red, green, blue)
