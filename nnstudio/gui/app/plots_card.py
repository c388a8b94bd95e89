"""The bottom card: the curves and the run list or, while no run is plotted, the "What next?" tiles."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.panels.curves import CurvesPanel
from nnstudio.gui.panels.run_legend import RunLegend
from nnstudio.gui.widgets.layout import create_row
from nnstudio.gui.widgets.theme import CARD_MARGIN, SPACING, is_presenting
from nnstudio.gui.widgets.tiles import TileGrid

CURVE_VIEWS = {"loss", "accuracy", "batch-loss"}
MIN_WIDE_ASPECT_RATIO = 1.3  # above it, the run list is beside the curves and not below them


class PlotsCard(QWidget):
    changed = Signal()  # `has_curves` or `preferred_height` may have changed

    def __init__(self, runs: RunsModel, tiles: TileGrid, curves: CurvesPanel, legend: RunLegend) -> None:
        super().__init__()
        self._runs, self._tiles, self.curves, self._legend = runs, tiles, curves, legend
        self._views: tuple[str, ...] = ()
        self._is_list_requested = self._is_lesson_open = False
        self._visibility: tuple[bool, ...] = ()
        self._layout = layout = create_row(tiles, curves, legend, parent=self, spacing=CARD_MARGIN)
        layout.setContentsMargins(CARD_MARGIN, 6, SPACING, 4)
        for index, stretch in enumerate((16, 16, 7)):
            layout.setStretch(index, stretch)
        runs.changed.connect(self._update_visibility)
        self._update_visibility()

    @property
    def has_curves(self) -> bool:
        return not self.curves.isHidden()

    @property
    def preferred_height(self) -> int:
        """The height in pixels of a single row of tiles if they are the only content, and otherwise 0."""
        return self._tiles.single_row_height + 12 if self._visibility == (True, False, False) else 0

    def show_views(self, views: tuple[str, ...]) -> None:
        self._views = views
        self._update_visibility()

    def set_lesson_open(self, is_open: bool) -> None:
        """Beside a lesson, empty curves replace the tiles, which would lead away from it."""
        self._is_lesson_open = is_open
        self._update_visibility()

    def set_list_requested(self, is_requested: bool) -> None:
        """If `is_requested`, show the run list and the curves even without runs, and in presentation mode."""
        self._is_list_requested = is_requested
        self._update_visibility()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() > MIN_WIDE_ASPECT_RATIO * self.height()
        self._layout.setDirection(QBoxLayout.Direction.LeftToRight if is_wide else QBoxLayout.Direction.TopToBottom)

    def _update_visibility(self) -> None:
        if self._views:
            visibility = False, not CURVE_VIEWS.isdisjoint(self._views), "runs" in self._views
        elif self._is_list_requested:
            visibility = False, True, True
        else:  # in presentation mode the curves have end labels instead of a legend
            has_curves = bool(self._runs.shown) or (self._is_lesson_open and not is_presenting())
            has_runs = bool(self._runs.by_id or self._runs.deleted)
            visibility = not has_curves, has_curves, has_runs and not is_presenting()
        if visibility != self._visibility:
            self._visibility = visibility
            for widget, is_visible in zip((self._tiles, self.curves, self._legend), visibility, strict=True):
                widget.setVisible(is_visible)
            self._legend.set_has_curves(self.has_curves)
            self.changed.emit()
