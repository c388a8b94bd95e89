"""A panel that is built when first shown, and refreshed only while visible and at a limited rate."""

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

REFRESH_DELAY_MS = 40


class LazyPanel(QWidget):
    """Subclasses implement `refresh` and optionally `build_widgets`, and call `schedule_refresh` on each change."""

    refresh_interval_ms = 0  # the minimum time between two refreshes

    def __init__(self) -> None:
        super().__init__()
        self._is_stale, self._is_built = True, False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._refresh_if_stale)

    def build_widgets(self) -> None:
        """Create the child widgets. Called once, just before the panel is first shown."""

    def refresh(self) -> None:
        """Update the child widgets. Called after `schedule_refresh`, once the panel is visible."""

    def schedule_refresh(self) -> None:
        self._is_stale = True
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(0)

    def schedule_delayed_refresh(self) -> None:
        """Refresh after a short delay, so that input is handled in between when one change affects many panels."""
        self._is_stale = True
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(REFRESH_DELAY_MS)

    def ensure_built(self) -> None:
        if not self._is_built:
            self._is_built = True
            self.build_widgets()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange, QEvent.Type.StyleChange):
            self.schedule_refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.schedule_refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.ensure_built()
        self._refresh_if_stale()

    def _refresh_if_stale(self) -> None:
        if self._is_stale and self.isVisible():
            self._is_stale = False
            self._timer.start(self.refresh_interval_ms)
            self.refresh()
