"""The arithmetic of one head at one position: q·k, the softmax and the weighted sum."""

from collections.abc import Callable

from PySide6.QtWidgets import QHeaderView, QWidget

from nnstudio.analysis.text_inspection import AttentionStep
from nnstudio.gui.panels.network.text.attention_diagram import ATTENTION_COLOR_INDEX
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label, format_signed
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.table_view import CENTERED, Cell, Role, TableView
from nnstudio.nn.arrays import Array

SHOWN_COMPONENTS, WEIGHT_COLUMN = 1, 3  # with more components, the last column is out of view


class AttentionTable(QWidget):
    def __init__(self, select_next_head: Callable[[], None], close: Callable[[], None]) -> None:
        super().__init__()
        self._title, self._query, self.total = ElidedLabel(bold=True), Label("", MUTED, 0.88), Label(scale=0.92)
        self.table = describe_widget(TableView(""), "The arithmetic of attention", object_name="attention_table")
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        self._head_button = create_button("Next head", select_next_head, object_name="next_head", kind="link")
        back = create_button("‹ Back", close, "Back to the diagram", "close_attention", "link")
        header = create_row(self._title, self._head_button, back, expanding=self._title)
        create_column(header, self._query, self.table, self.total, parent=self, spacing=3, expanding=self.table)

    def show_step(self, step: AttentionStep, characters: list[str], title: str, head_count: int) -> None:
        self._head_button.setVisible(head_count > 1)
        size, weights, colors = len(step.query), step.weights, theme.get_current()
        columns = {
            "Key k": list(map(_format_vector, step.keys)),
            "q·k": list(map(format_signed, step.products)),
            f"÷ √{size}": list(map(format_signed, step.scores)),
            "Softmax a": [f"{weight:.1%}" for weight in weights],
            "Value v": list(map(_format_vector, step.values)),
            "a × v": list(map(_format_vector, step.weighted_values)),
        }
        texts, accent = list(columns.values()), colors.get_series_color(ATTENTION_COLOR_INDEX)

        def create_cell(row: int, column: int) -> Cell:
            cell = CENTERED | {Role.DisplayRole: texts[column][row]}
            shade = theme.mix_colors(colors.card, accent, 0.6 * float(weights[row]) ** 0.5)
            return cell | {Role.BackgroundRole: shade} if column == WEIGHT_COLUMN else cell

        names = [f"{index + 1}   {name}" for index, name in enumerate(characters[: len(weights)])]
        self.table.set_contents(names, list(columns), create_cell)
        self._title.setText(f"{title}, at “{characters[len(weights) - 1]}”")
        self._query.setText(f"Its query q = {_format_vector(step.query)} has {size} numbers, like each key and value.")
        self.total.setText(f"The head's output is the sum Σ a × v = {_format_vector(step.weighted_values.sum(axis=0))}")


def _format_vector(vector: Array) -> str:
    return f"({', '.join(map(format_signed, vector[:SHOWN_COMPONENTS]))}{', …' * (len(vector) > SHOWN_COMPONENTS)})"
