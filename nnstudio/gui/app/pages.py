"""The ids of the window's pages, and the widget that holds pages under tabs."""

from collections.abc import Mapping
from enum import Enum

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from nnstudio.gui.widgets.controls import create_tab_bar
from nnstudio.gui.widgets.layout import create_column, create_row


class Page(Enum):
    """Code refers to a page by its member. The value is only the title of its tab."""

    SETTINGS = "Settings"
    LESSONS = "Lessons"
    NETWORK = "Network"
    STEPS = "Steps"
    COSTS = "Costs"
    LAYERS = "Layers"
    MAP = "Map"
    ERRORS = "Errors"
    DATA = "Data"
    RUNS = "Runs"
    SHIFT = "Shift"
    PIXELS = "Pixels"
    SYMBOLS = "Symbols"


class TabbedPages(QWidget):
    changed = Signal()

    def __init__(self, accessible_name: str, panels: Mapping[Page, QWidget], corner: QWidget, indent: int = 0) -> None:
        super().__init__()
        self.pages, self.panels = list(panels), list(panels.values())
        self.tabs, self._stack = create_tab_bar(accessible_name, [page.value for page in panels]), QStackedWidget()
        for panel in panels.values():
            self._stack.addWidget(panel)
        self.tabs.currentChanged.connect(self._switch_page)
        self._header = QWidget()
        self._header_layout = create_row(self.tabs, corner, parent=self._header, spacing=0, expanding=self.tabs)
        self._header_layout.setContentsMargins(indent, 0, indent // 2, 0)
        self._layout = create_column(self._header, self._stack, parent=self, spacing=4, expanding=self._stack)

    @property
    def current(self) -> Page:
        return self.pages[self.tabs.currentIndex()]

    @property
    def header_width(self) -> int:
        """The width in pixels that the tab bar and its neighbours need, or 0 while they are hidden."""
        return 0 if self._header.isHidden() else self._header_layout.sizeHint().width()

    def add_header_widget(self, widget: QWidget) -> None:
        """Insert `widget` after the tab bar."""
        self._header_layout.insertWidget(1, widget)

    def add_notice(self, notice: QWidget) -> None:
        """Insert `notice` between the tab bar and the page."""
        self._layout.insertWidget(1, notice)

    def set_header_visible(self, is_visible: bool) -> None:
        self._header.setVisible(is_visible)
        self._layout.setContentsMargins(0, 0 if is_visible else 6, 0, 0)

    def is_tab_visible(self, page: Page) -> bool:
        return self.tabs.isTabVisible(self.pages.index(page))

    def show_page(self, page: Page) -> None:
        self.set_tab_visible(page, True)
        self.tabs.setCurrentIndex(self.pages.index(page))

    def set_tab_visible(self, page: Page, is_visible: bool) -> None:
        """Hiding the tab of the current page switches to the first page."""
        if not is_visible and page is self.current:
            self.tabs.setCurrentIndex(0)
        self.tabs.setTabVisible(self.pages.index(page), is_visible)
        self.tabs.updateGeometry()  # QTabBar does not invalidate the size hint that the layout has cached

    def _switch_page(self, index: int) -> None:
        self._stack.setCurrentIndex(index)
        self.changed.emit()
