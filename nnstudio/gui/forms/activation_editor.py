"""The editor for a typed activation, which plots it with its derivative as it is typed."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QLineEdit, QWidget

from nnstudio.errors import InputError
from nnstudio.gui.widgets.activation_plot import ActivationPlot
from nnstudio.gui.widgets.controls import describe_widget, set_invalid
from nnstudio.gui.widgets.layout import create_column
from nnstudio.nn.activation_list import normalize_activation_text
from nnstudio.nn.expressions.parser import FUNCTIONS, MAX_LENGTH
from nnstudio.nn.layers.activations import ACTIVATIONS

EXAMPLE_FORMULA = "z*sigmoid(z)"
HELP_TEXT = f"The activation as a formula in z, such as {EXAMPLE_FORMULA}. Use + - * / ^, {', '.join(FUNCTIONS)}."


class ActivationEditor(QWidget):
    def __init__(self, set_value: Callable[[str], None], prefix: str) -> None:
        super().__init__()
        self._set_value = set_value
        self._formula = EXAMPLE_FORMULA  # the last valid one; it stays plotted while the text is invalid
        self.field = describe_widget(QLineEdit(), "Your own activation", HELP_TEXT, f"{prefix}activation_formula")
        self.field.setPlaceholderText("A formula in z")
        self.field.setMaxLength(MAX_LENGTH + 1)
        self.field.textChanged.connect(set_value)
        tooltip = "The activation f(z), solid, and its derivative f′(z), dashed"
        self.plot = describe_widget(ActivationPlot(), "Activation plot", tooltip, f"{prefix}activation_plot")
        create_column(self.field, self.plot, parent=self, spacing=4)

    def start_editing(self) -> None:
        """Make the last formula the setting's value, and select its text."""
        self._set_value(self._formula)
        self.field.setFocus()
        self.field.selectAll()

    def clear_text(self) -> None:
        with QSignalBlocker(self.field):
            self.field.clear()

    def show_activation(self, text: str) -> bool:
        """Return whether `text` needs the editor. A name does while it is being typed, as tanh is in tanh(z)."""
        is_typed = text not in ACTIVATIONS or text == self.field.text()
        if self.field.text() != (field_text := text if is_typed else ""):
            with QSignalBlocker(self.field):
                self.field.setText(field_text)
        if is_typed:
            self._plot_text(text)
        return is_typed

    def _plot_text(self, text: str) -> None:
        try:
            formula = normalize_activation_text(text)
        except InputError:  # the settings model reports it
            set_invalid(self.field, True)
            formula = ""
        else:
            set_invalid(self.field, False)
        if formula and formula not in ACTIVATIONS:
            self._formula = formula
        self.plot.show_activation(formula or self._formula)
