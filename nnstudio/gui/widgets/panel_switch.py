"""A page that shows one of two panels."""

from collections.abc import Callable

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QWidget

from nnstudio.gui.widgets.layout import create_column


class PanelSwitch(QWidget):
    """Shows `alternative` in place of `default` while `condition` holds. `changed` says when to test it again."""

    def __init__(
        self, default: QWidget, alternative: QWidget, condition: Callable[[], bool], changed: SignalInstance
    ) -> None:
        super().__init__()
        self._panels, self._condition = (default, alternative), condition
        create_column(default, alternative, parent=self)
        changed.connect(self._update_visibility)
        self._update_visibility()

    @property
    def current(self) -> QWidget:
        return self._panels[self._condition()]

    def show_views(self, views: tuple[str, ...]) -> None:
        for panel in self._panels:
            if show_views := getattr(panel, "show_views", None):
                show_views(views)

    def _update_visibility(self) -> None:
        self._panels[not self._condition()].hide()  # a hidden `LazyPanel` does not refresh
        self.current.show()
