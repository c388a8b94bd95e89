"""The pages within one tab, under a small tab bar of their own."""

from collections.abc import Mapping

from PySide6.QtWidgets import QStackedWidget, QWidget

from nnstudio.gui.widgets.controls import create_tab_bar
from nnstudio.gui.widgets.layout import create_column


class SubPages(QWidget):
    """`pages` maps the name of a view, as lessons spell it, to its tab's title and its widget."""

    def __init__(self, accessible_name: str, pages: Mapping[str, tuple[str, QWidget]]) -> None:
        super().__init__()
        self.view_names = list(pages)
        self.tabs = create_tab_bar(accessible_name, [title for title, _ in pages.values()], "minor_tabs")
        stack = QStackedWidget()
        for _, widget in pages.values():
            stack.addWidget(widget)
        self.tabs.currentChanged.connect(stack.setCurrentIndex)
        create_column(self.tabs, stack, parent=self, spacing=2, expanding=stack)

    def show_page(self, view_name: str) -> None:
        index = self.view_names.index(view_name)
        self.tabs.setTabVisible(index, True)
        self.tabs.setCurrentIndex(index)

    def show_views(self, views: tuple[str, ...]) -> None:
        """If a lesson page's `views` name one of the pages, show that page alone. Otherwise show the tab bar."""
        view_name = next((name for name in views if name in self.view_names), None)
        self.tabs.setHidden(view_name is not None)
        if view_name:
            self.show_page(view_name)

    def set_page_available(self, view_name: str, is_available: bool) -> None:
        """Show or hide a page's tab. The current page always has one."""
        index = self.view_names.index(view_name)
        is_visible = is_available or index == self.tabs.currentIndex()
        if is_visible != self.tabs.isTabVisible(index):
            self.tabs.setTabVisible(index, is_visible)
