"""A list of examples to select from: a grid of images, or a table of text."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QStackedWidget

from nnstudio.gui.widgets.images import ImageList
from nnstudio.gui.widgets.table_view import CENTERED, Cell, Role, TableView

MEASURED_ROW_COUNT = 12  # the first rows, whose text sets the column widths


class ExampleList(QStackedWidget):
    selected = Signal(int)
    MAX_ITEMS = ImageList.MAX_ITEMS

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self.image_list, self.table = ImageList(accessible_name), TableView(accessible_name)
        self.table.verticalHeader().hide()
        self.table.setSelectionBehavior(TableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.image_list.selected.connect(self.selected)
        for signal in (self.table.clicked, self.table.activated):
            signal.connect(lambda index: self.selected.emit(index.row()))
        self.addWidget(self.image_list)
        self.addWidget(self.table)

    def show_images(
        self, image_count: int, render_image: Callable[[int], QImage], format_caption: Callable[[int], str]
    ) -> None:
        self.setCurrentWidget(self.image_list)
        self.image_list.set_images(image_count, render_image, format_caption)

    def show_rows(self, row_count: int, headings: list[str], format_cell: Callable[[int, int], str]) -> None:
        """`format_cell` takes a row and a column. Column 0 is the caption."""
        row_count = min(row_count, self.MAX_ITEMS)

        def create_cell(row: int, column: int) -> Cell:
            return {Role.DisplayRole: format_cell(row, column)} | (CENTERED if column else {})

        self.setCurrentWidget(self.table)
        self.table.set_contents([""] * row_count, headings, create_cell)
        measure_width = self.fontMetrics().horizontalAdvance
        for column, heading in enumerate(headings):
            texts = [heading, *(format_cell(row, column) for row in range(min(row_count, MEASURED_ROW_COUNT)))]
            self.table.setColumnWidth(column, max(measure_width(text[:40]) for text in texts) + 16)
