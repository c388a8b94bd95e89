"""Applies a theme and a font size to the whole application."""

from dataclasses import asdict
from string import Template

from nnstudio_data import RESOURCE_DIRECTORY
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from nnstudio.gui.widgets.theme import DARK, LIGHT, Theme, get_current, is_presenting

THEME_NAMES = ("system", "light", "dark")

Role = QPalette.ColorRole


def apply_style(theme_name: str, point_size: float, is_presenting: bool) -> None:
    """Set the palette, font and style sheet, and restyle the existing widgets."""
    # Replacing a style sheet polishes each widget once for each of its ancestors. Removing it first avoids that.
    _get_application().setStyleSheet("")
    apply_palette_and_font(theme_name, point_size, is_presenting)
    apply_style_sheet()
    for widget in QApplication.allWidgets():  # some cache colours or sizes from the previous style
        QApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))


def apply_palette_and_font(theme_name: str, point_size: float, is_presenting: bool) -> None:
    """The palette is explicit because bare X11 ignores Qt's colour schemes."""
    app = _get_application()
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK if theme_name == "dark" or (theme_name == "system" and system_is_dark) else LIGHT
    if not app.styleSheet():
        app.setStyle("Fusion")
    app.setProperty("presenting", is_presenting)
    app.setPalette(_create_palette(theme))
    font = app.font()
    font.setPointSizeF(point_size)
    app.setFont(font)
    # Qt posts these events. Until it receives them, a window gives the previous font and palette to new children.
    for event_type in (QEvent.Type.ApplicationFontChange, QEvent.Type.ApplicationPaletteChange):
        app.sendPostedEvents(None, event_type)


def apply_style_sheet() -> None:
    """Set the style sheet that matches the current palette and font."""
    app, directory = _get_application(), RESOURCE_DIRECTORY / "style"
    template = Template((directory / "window.qss").read_text("utf-8"))
    tab_point_size = app.font().pointSizeF() * (0.77 if is_presenting() else 1)  # all the tabs must fit
    app.setStyleSheet(
        template.substitute(asdict(get_current()), folder=directory.as_posix(), tabs=f"{tab_point_size:.1f}pt")
    )


def _get_application() -> QApplication:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    return app


def _create_palette(theme: Theme) -> QPalette:
    palette = QPalette(QColor(theme.card), QColor(theme.card))
    roles = [
        (theme.card, [Role.Base, Role.ToolTipBase]),
        (theme.inset, [Role.AlternateBase]),
        (theme.text, [Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText]),
        (theme.muted, [Role.PlaceholderText]),
        (theme.accent, [Role.Highlight, Role.Accent]),
        ("white", [Role.HighlightedText]),
        (theme.link, [Role.Link]),
        (theme.error, [Role.BrightText]),
    ]
    for color, color_roles in roles:
        for role in color_roles:
            palette.setColor(role, QColor(color))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(theme.muted))
    return palette
