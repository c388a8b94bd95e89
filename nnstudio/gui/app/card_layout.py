"""The layout of the window's four cards."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QPushButton, QSplitter, QWidget

from nnstudio.gui.widgets.controls import create_icon_button, load_icon
from nnstudio.gui.widgets.layout import Card, create_column
from nnstudio.gui.widgets.theme import SPACING

CARD_DESCRIPTIONS = {
    "left": "the settings or the lesson",
    "centre": "the views",
    "draw": "the drawing",
    "plots": "the plots",
}
# Fractions of the window's width
MAX_SIDE_FRACTION = 0.3  # at any font size
INPUT_FRACTION, DOUBLE_INPUT_FRACTION = 0.265, 0.36
# Fractions of the width beside the left card, for an input card that is the subject
SUBJECT_INPUT_FRACTION, PRESENTED_INPUT_FRACTION, SUBJECT_DOUBLE_INPUT_FRACTION = 0.46, 0.5, 0.56
# Fractions of the height
PLOTS_FRACTION, MAX_PLOTS_FRACTION, SUBJECT_PLOTS_FRACTION = 0.35, 0.48, 0.56


@dataclass(frozen=True)
class Arrangement:
    """The visible cards, and their preferred sizes in pixels."""

    cards: frozenset[str] = frozenset(CARD_DESCRIPTIONS)
    subject: str = ""  # the card that gets the most space; empty in the default layout
    left_width: int = 0
    min_center_width: int = 0
    input_width: int = 0
    is_input_double: bool = False  # whether the input card shows two views side by side
    is_presenting: bool = False
    plots_height: int = 0  # 0 selects a fraction of the height

    @property
    def has_input_column(self) -> bool:
        """Whether the input card has the full height. Its views are square, so width alone would not enlarge them."""
        return bool(self.subject) and (self.subject == "draw" or "centre" not in self.cards)


class CardLayout(QWidget):
    """The "left" card, and beside it "centre" and "draw" above "plots". Any one can be enlarged to fill the window."""

    resized = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.enlarged, self.arrangement = "", Arrangement()
        self._plots_fraction = PLOTS_FRACTION
        # The states of the splitters that the user has dragged: in the default layout, and around the current subject.
        self._default_states: dict[str, QByteArray] = {}
        self._subject_states: dict[str, QByteArray] = {}
        self.cards = {name: Card() for name in CARD_DESCRIPTIONS}
        self.enlarge_buttons: dict[str, QPushButton] = {
            name: create_icon_button(
                "enlarge", f"Enlarge {description}, or go back", partial(self.toggle_enlarged, name), f"enlarge_{name}"
            )
            for name, description in CARD_DESCRIPTIONS.items()
        }
        cards, horizontal, vertical = self.cards, Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        self._top_splitter = _create_splitter(horizontal, cards["centre"], cards["draw"], stretch_index=0)
        self._right_splitter = _create_splitter(vertical, self._top_splitter, cards["plots"], stretch_index=None)
        self._root_splitter = _create_splitter(horizontal, cards["left"], self._right_splitter, stretch_index=1)
        self._splitters = {"cards": self._root_splitter, "rows": self._right_splitter, "top": self._top_splitter}
        for name, splitter in self._splitters.items():
            splitter.splitterMoved.connect(partial(self._record_drag, name))
        create_column(self._root_splitter, parent=self, margin=SPACING)

    def set_arrangement(self, arrangement: Arrangement) -> None:
        previous, self.arrangement = self.arrangement, arrangement
        if (arrangement.cards, arrangement.subject) != (previous.cards, previous.subject):
            self._subject_states.clear()
        if arrangement.has_input_column != previous.has_input_column:
            splitter = self._root_splitter if arrangement.has_input_column else self._top_splitter
            splitter.addWidget(self.cards["draw"])
        if arrangement != previous:
            self._update_cards()

    def toggle_enlarged(self, name: str) -> None:
        self.enlarge_card("" if self.enlarged == name else name)

    def enlarge_card(self, name: str) -> None:
        """Show only the card `name`, or all the cards of the arrangement if `name` is empty."""
        if name != self.enlarged:
            self.enlarged = name
            for button in self.enlarge_buttons.values():
                button.setIcon(load_icon("shrink" if name else "enlarge"))
            self._update_cards()

    def reset_sizes(self) -> None:
        self._get_dragged_states().clear()
        self._plots_fraction = PLOTS_FRACTION
        self._fit_cards()

    def grow_plots(self, height: int) -> None:
        """Grow the plots card toward `height` pixels, up to `MAX_PLOTS_FRACTION`. Never shrink it."""
        fraction = min(height / (self._right_splitter.height() - SPACING), MAX_PLOTS_FRACTION)
        if not self.enlarged and not self.arrangement.subject and fraction > self._plots_fraction:
            self._plots_fraction = fraction
            self._fit_cards()

    def save_state(self) -> dict[str, QByteArray]:
        """Return each splitter's state by its preferences key. A state is empty unless the user has dragged it."""
        return {name: self._default_states.get(name, QByteArray()) for name in self._splitters}

    def restore_state(self, read_state: Callable[[str], QByteArray]) -> None:
        for name, splitter in self._splitters.items():
            if splitter.restoreState(state := read_state(name)):
                self._default_states[name] = state

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()
        self._fit_cards()

    def _update_cards(self) -> None:
        visible = {self.enlarged} if self.enlarged else self.arrangement.cards
        top_cards = {"centre"} if self.arrangement.has_input_column else {"centre", "draw"}
        visibility: dict[QWidget, bool] = {card: name in visible for name, card in self.cards.items()}
        visibility[self._top_splitter] = bool(top_cards & visible)
        visibility[self._right_splitter] = bool((top_cards | {"plots"}) & visible)
        for widget, is_visible in visibility.items():
            widget.setVisible(is_visible)
        self._fit_cards()

    def _fit_cards(self) -> None:
        if self.enlarged:
            return
        for name, sizes in self._compute_sizes().items():
            if state := self._get_dragged_states().get(name):
                self._splitters[name].restoreState(state)
            else:
                self._splitters[name].setSizes(sizes)

    def _compute_sizes(self) -> dict[str, list[int]]:
        """Return the sizes in pixels of each splitter's children."""
        arrangement, width, height = self.arrangement, self.width() - 2 * SPACING, self.height() - 3 * SPACING
        left_width = min(arrangement.left_width, round(MAX_SIDE_FRACTION * self.width()))
        right_width = width - (left_width + SPACING) * ("left" in arrangement.cards)
        input_width = min(self._compute_input_width(right_width), right_width - SPACING - arrangement.min_center_width)
        center_width = right_width - input_width - SPACING
        plots_fraction = SUBJECT_PLOTS_FRACTION if arrangement.subject == "plots" else self._plots_fraction
        plots_height = arrangement.plots_height or round(plots_fraction * height)
        rows = [height - plots_height, plots_height]
        if arrangement.has_input_column:
            column_width = center_width if "draw" in arrangement.cards else right_width
            column_count = len({"centre", "plots"} & arrangement.cards)
            return {"cards": [left_width, column_width, input_width if column_count else right_width], "rows": rows}
        return {"cards": [left_width, right_width], "rows": rows, "top": [center_width, input_width]}

    def _compute_input_width(self, available_width: int) -> int:
        arrangement = self.arrangement
        if arrangement.subject == "draw":
            fraction = PRESENTED_INPUT_FRACTION if arrangement.is_presenting else SUBJECT_INPUT_FRACTION
            return round((SUBJECT_DOUBLE_INPUT_FRACTION if arrangement.is_input_double else fraction) * available_width)
        if arrangement.is_input_double:
            return round(DOUBLE_INPUT_FRACTION * self.width())
        fraction = (
            MAX_SIDE_FRACTION if arrangement.is_presenting and "left" not in arrangement.cards else INPUT_FRACTION
        )
        preferred_width = max(arrangement.input_width, fraction * self.width())
        return round(min(preferred_width, MAX_SIDE_FRACTION * self.width()))

    def _get_dragged_states(self) -> dict[str, QByteArray]:
        return self._subject_states if self.arrangement.subject else self._default_states

    def _record_drag(self, name: str, position: int, index: int) -> None:
        self._get_dragged_states()[name] = self._splitters[name].saveState()


def _create_splitter(orientation: Qt.Orientation, *widgets: QWidget, stretch_index: int | None) -> QSplitter:
    splitter = QSplitter(orientation)
    splitter.setHandleWidth(SPACING)
    splitter.setChildrenCollapsible(False)
    for widget in widgets:
        widget.setMinimumSize(120, 60)  # large text must not push the window past the screen's edge
        splitter.addWidget(widget)
    if stretch_index is not None:
        splitter.setStretchFactor(stretch_index, 1)
    return splitter
