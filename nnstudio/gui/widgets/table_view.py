"""A table whose cells are created by a callback when they first become visible."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from nnstudio.gui.widgets.controls import describe_widget

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
Cell = dict[int, Any]  # item data by role
MAX_COMPARED_CELLS = 400  # with more cached cells, repainting the visible ones is cheaper than comparing all
CENTERED: Cell = {Role.TextAlignmentRole: Qt.AlignmentFlag.AlignCenter}


class TableModel(QAbstractTableModel):
    """A cell is editable if it has an EditRole value, and checkable if it has a CheckStateRole value."""

    edited = Signal(int, int, object)  # (row, role, value)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.columns: Sequence[str] = ()
        self.rows: Sequence[str] = ()
        self._create_cell: Callable[[int, int], Cell] = lambda row, column: {}
        self._cells: dict[tuple[int, int], Cell] = {}

    def set_contents(
        self, rows: Sequence[str], columns: Sequence[str], create_cell: Callable[[int, int], Cell]
    ) -> None:
        """Replace the cells. If the headers are unchanged, keep the selection and repaint only changed cells."""
        if (rows, columns) != (self.rows, self.columns):
            self.beginResetModel()
            self.rows, self.columns, self._create_cell, self._cells = rows, columns, create_cell, {}
            self.endResetModel()
            return
        self._create_cell = create_cell
        if len(self._cells) > MAX_COMPARED_CELLS:
            self._cells = {}
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, len(columns) - 1))
        for position, cell in list(self._cells.items()):
            if (new_cell := create_cell(*position)) != cell:
                self._cells[position] = new_cell
                self.dataChanged.emit(self.index(*position), self.index(*position))

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role != 0:  # the display role
            return None
        return (self.columns if orientation == Qt.Orientation.Horizontal else self.rows)[section]

    def data(self, index: Index, role: int = 0) -> Any:
        position = index.row(), index.column()
        if position not in self._cells:
            self._cells[position] = self._create_cell(*position)
        return self._cells[position].get(role)

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        if index.isValid() and self.data(index, Role.EditRole) is not None:
            flags |= Qt.ItemFlag.ItemIsEditable
        if index.isValid() and self.data(index, Role.CheckStateRole) is not None:
            flags |= Qt.ItemFlag.ItemIsUserCheckable
        return flags

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        self.edited.emit(index.row(), role, value)
        return True


class TableView(QTableView):
    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        describe_widget(self, accessible_name)
        self.cells = TableModel(self)
        self.setModel(self.cells)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setHighlightSections(False)
            header.setMinimumSectionSize(16)

    @property
    def row_height(self) -> int:
        return self.fontMetrics().height() + 6

    def set_contents(
        self, rows: Sequence[str], columns: Sequence[str], create_cell: Callable[[int, int], Cell]
    ) -> None:
        self.verticalHeader().setDefaultSectionSize(self.row_height)
        self.cells.set_contents(rows, columns, create_cell)

    def fit_columns(self, samples: Sequence[str], optional_columns: Sequence[int] = ()) -> None:
        """Stretch column 0, and fit each other column to its header and its entry in `samples`.

        While column 0 would be too narrow, `optional_columns` are hidden in order.
        """
        measure_text = self.fontMetrics().horizontalAdvance
        column_texts = zip(self.cells.columns[1:], samples, strict=True)
        widths = {column: max(map(measure_text, texts)) + 14 for column, texts in enumerate(column_texts, 1)}
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column in optional_columns:
            self.setColumnHidden(column, self.width() - sum(widths.values()) < 11 * self.fontMetrics().height())
            if self.isColumnHidden(column):
                del widths[column]
        for column, width in widths.items():
            self.setColumnWidth(column, width)
