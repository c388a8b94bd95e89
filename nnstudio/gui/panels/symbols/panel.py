"""The page for a symbol set: name its classes, draw examples of each, and train."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QMenu, QWidget

from nnstudio.formatting import format_count
from nnstudio.gui.dialogs.files import ask_to_open_multiple, ask_to_save
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.symbols import SymbolsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.panels.symbols.card import SymbolCard
from nnstudio.gui.widgets.controls import create_button, create_menu_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row, create_scroll_area
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.storage.files import write_atomically
from nnstudio.storage.symbols import SUFFIX, list_deleted_sets, list_stored_sets

INSTRUCTIONS = "1. Name the classes.   2. Click one, draw it, and press Enter: about ten of each.   3. Train."
COLUMN_COUNT = 2


class SymbolsPanel(LazyPanel):
    class_named = Signal()  # the window then focuses the canvas

    def __init__(self, symbols: SymbolsModel, training: TrainingModel, saver: Saver, notifier: Notifier) -> None:
        super().__init__()
        self._symbols, self._training, self._saver, self._notifier = symbols, training, saver, notifier
        self.cards: list[SymbolCard] = []
        symbols.changed.connect(self._show_classes)

    def build_widgets(self) -> None:
        symbols = self._symbols
        self._grid, self._container = QGridLayout(), QWidget()
        self._grid.setSpacing(6)
        create_column(self._grid, STRETCH, parent=self._container)
        self._area = create_scroll_area(self._container)
        self._sets_menu, self._deleted_sets_menu = QMenu(self), QMenu("Restore a deleted set", self)
        self._sets_menu.aboutToShow.connect(self._populate_sets_menu)
        self._set_button = create_menu_button(
            "Set", self._sets_menu, "Start, open, pool, save or delete a set of symbols", "symbol_sets"
        )
        self._delete_button = create_button(
            "Delete", self._wrap_errors(self._delete_selected), "The selected drawings", "delete_symbols", "link"
        )
        self._undo_button = create_button(
            "Undo delete", self._wrap_errors(symbols.undo_delete), object_name="undo_delete_symbols", kind="link"
        )
        add = create_button("Add a class", self._wrap_errors(self._add_class), object_name="add_class")
        train = create_button("Train on these", self._training.train, object_name="train_symbols", kind="primary")
        buttons = create_row(add, self._delete_button, self._undo_button, STRETCH, self._set_button, train, spacing=6)
        steps = describe_widget(Label(INSTRUCTIONS, MUTED, scale=0.9), "", object_name="symbol_steps")
        create_column(steps, self._area, buttons, parent=self, spacing=6, expanding=self._area)

    def refresh(self) -> None:
        self._show_classes()

    def showEvent(self, event: QShowEvent) -> None:
        self._symbols.is_collecting = True
        super().showEvent(event)
        self._symbols.changed.emit()

    def hideEvent(self, event: QHideEvent) -> None:
        self._symbols.is_collecting = False
        self._symbols.changed.emit()

    def _wrap_errors(self, function: Callable[..., object]) -> Callable[..., None]:
        def call_function(*arguments: object) -> None:
            with self._notifier.report_errors():
                function(*arguments)

        return call_function

    def _show_classes(self) -> None:
        symbols = self._symbols
        if not (self.isVisible() and "_area" in vars(self)):
            return
        while len(self.cards) < len(symbols.class_names):
            self._add_card()
        for index, card in enumerate(self.cards):
            card.setVisible(index < len(symbols.class_names))
        for card, name in zip(self.cards, symbols.class_names, strict=False):
            card.show_class(name, symbols.get_class_drawings(name), name == symbols.current_class)
        self._set_button.setText(f"{symbols.path.stem[:24].replace('&', '&&')} ▾")
        self._undo_button.setVisible(bool(symbols.undo_records))
        self._undo_button.setText(
            "Undo merge" if symbols.undo_records and symbols.undo_records[-1].merged_into else "Undo delete"
        )
        self._undo_button.setAccessibleName(self._undo_button.text())
        self._update_delete_button()

    def _add_card(self) -> None:
        card = SymbolCard()
        card.activated.connect(self._symbols.select_class)
        card.renamed.connect(self._wrap_errors(self._rename_class))
        card.removed.connect(self._wrap_errors(self._symbols.remove_class))
        card.selection_changed.connect(self._update_delete_button)
        card.delete_pressed.connect(self._wrap_errors(self._delete_selected))
        card.field.returnPressed.connect(self.class_named)
        self._grid.addWidget(card, *divmod(len(self.cards), COLUMN_COUNT))
        self._grid.setColumnStretch(len(self.cards) % COLUMN_COUNT, 1)
        self.cards.append(card)

    def _rename_class(self, old_name: str, new_name: str) -> None:
        symbols = self._symbols
        rename = partial(symbols.rename_class, old_name, new_name)
        if symbols.is_merge(old_name, new_name):
            drawing_count = format_count(len(symbols.get_class_drawings(old_name)), "drawing")
            text = (
                f"A class called “{new_name.strip()}” already exists. "
                f"Merge “{old_name}”, with its {drawing_count}, into it?"
            )
            FormDialog(self, "Merge two classes", text, {}, "Merge", rename)
        else:
            rename()

    def _delete_set(self) -> None:
        name = self._symbols.path.stem
        self._symbols.delete_set()
        self._notifier.show_message(f"Deleted “{name}”. “Restore a deleted set”, in the same menu, brings it back.")

    def _add_class(self) -> None:
        self._symbols.add_class()
        card = self.cards[len(self._symbols.class_names) - 1]
        card.field.setFocus()
        card.field.selectAll()
        self._grid.activate()
        self._container.adjustSize()
        self._area.ensureWidgetVisible(card)

    def _update_delete_button(self) -> None:
        self._delete_button.setVisible(any(card.isVisible() and card.selected for card in self.cards))

    def _delete_selected(self) -> None:
        self._symbols.remove_drawings([drawing for card in self.cards if card.isVisible() for drawing in card.selected])

    def _populate_sets_menu(self) -> None:
        symbols, menu = self._symbols, self._sets_menu
        menu.clear()
        for path in list_stored_sets():
            item = menu.addAction(
                path.stem.replace("&", "&&"), self._wrap_errors(lambda path=path: symbols.select_set(path))
            )
            item.setCheckable(True)
            item.setChecked(path == symbols.path)
        menu.addSeparator()
        menu.addAction("Start a new set", self._wrap_errors(lambda: symbols.create_set()))
        menu.addAction("Open or pool stroke files…", self.ask_for_files)
        menu.addAction("Save a copy…", self._ask_to_save).setEnabled(bool(symbols.drawings))
        menu.addSeparator()
        menu.addAction("Delete this set", self._wrap_errors(lambda: self._delete_set()))
        self._deleted_sets_menu.clear()
        for path in list_deleted_sets():
            restore = self._wrap_errors(lambda path=path: symbols.restore_set(path))
            self._deleted_sets_menu.addAction(path.stem.replace("&", "&&"), restore)
        menu.addMenu(self._deleted_sets_menu).setEnabled(not self._deleted_sets_menu.isEmpty())

    def ask_for_files(self) -> None:
        name_filter = f"Stroke files (*{SUFFIX} *.ndjson *.json)"
        ask_to_open_multiple(
            self, "Open one set, or pool several", name_filter, self._wrap_errors(self._symbols.open_files)
        )

    def _ask_to_save(self) -> None:
        set_path = self._symbols.path

        def save(path: Path) -> None:
            self._saver.write_file(path, lambda path: write_atomically(path, set_path.read_bytes()))

        ask_to_save(self, "Save a copy of the set", set_path.stem, {SUFFIX: "Stroke file"}, save)
