"""Switches pages, and decides which of the optional pages have a tab."""

from PySide6.QtCore import QObject, Signal

from nnstudio.gui.app.card_layout import CardLayout
from nnstudio.gui.app.pages import Page, TabbedPages

LESSON_ONLY_PAGES = (Page.SHIFT, Page.PIXELS)  # only a lesson page shows these
EXCLUSIVE_PAGES = (Page.RUNS, Page.SYMBOLS)  # the tab bar has room for only one of these


class Navigator(QObject):
    page_requested = Signal(Page)  # emitted before the switch

    def __init__(self, cards: CardLayout, left: TabbedPages, views: TabbedPages) -> None:
        super().__init__(cards)
        self._cards, self._left, self._views = cards, left, views
        for page in (*LESSON_ONLY_PAGES, *EXCLUSIVE_PAGES):
            views.set_tab_visible(page, False)

    def get_container(self, page: Page) -> TabbedPages:
        return self._left if page in self._left.pages else self._views

    def show_page(self, page: Page) -> None:
        """Switch to `page`. If another card is enlarged, restore the layout first."""
        self.page_requested.emit(page)
        container = self.get_container(page)
        if self._cards.enlarged != ("left" if container is self._left else "centre"):
            self._cards.enlarge_card("")
        if page in EXCLUSIVE_PAGES:
            for other in EXCLUSIVE_PAGES:
                self._views.set_tab_visible(other, other is page)
        container.show_page(page)
