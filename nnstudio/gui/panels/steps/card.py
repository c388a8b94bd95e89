"""A card for one quantity: its explanation, formula, substituted values, result and gradient check."""

from PySide6.QtWidgets import QLayout, QWidget

from nnstudio.analysis.backpropagation.calculations import format_number
from nnstudio.analysis.backpropagation.quantities import Quantity
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.formula import FormulaView
from nnstudio.gui.widgets.labels import ALERT, LINK, MUTED, Label
from nnstudio.gui.widgets.layout import STRETCH, InsetFrame, create_column, create_row, create_scroll_area
from nnstudio.gui.widgets.rich_text_view import NO_BREAK_SPACE
from nnstudio.gui.widgets.theme import CARD_MARGIN, SPACING


class QuantityCard(InsetFrame):
    def __init__(self, footer: QLayout) -> None:
        super().__init__()
        self.title = describe_widget(Label(bold=True), "", object_name="quantity")
        self.position = Label("", MUTED, 0.85, wrap=False)
        self.explanation, self.formula = Label(role=MUTED, scale=0.9), FormulaView()
        self.substitution = describe_widget(Label(), "", object_name="numbers")
        self.result = describe_widget(Label(role=LINK, scale=1.2, bold=True), "", object_name="result")
        self.gradient_check = describe_widget(Label(role=MUTED, scale=0.9), "", object_name="check")
        self.error_message = describe_widget(Label(role=ALERT), "", object_name="step_problem")
        self._details = self.explanation, self.formula, self.substitution, self.result, self.gradient_check
        create_column(self.error_message, *self._details, STRETCH, parent=(content := QWidget()))
        header, body = create_row(self.title, self.position, expanding=self.title), create_scroll_area(content)
        layout = create_column(header, body, footer, parent=self, spacing=4, expanding=body)
        layout.setContentsMargins(CARD_MARGIN, SPACING, CARD_MARGIN, SPACING)

    def show_quantity(self, quantity: Quantity | None, position: str, is_hidden: bool, error_message: str) -> None:
        self.error_message.show_text(error_message)
        for widget in (self.title, self.position, *self._details):
            widget.setVisible(quantity is not None)
        if quantity is None:
            return
        name = quantity.name
        self.title.setText(name if quantity.kind in ("z", "a", "δ") else name[0].upper() + name[1:])
        self.position.setText(position)
        self.explanation.setText(quantity.explanation)
        self.formula.show_equations(quantity.calculation.formula.split(",  "))
        self.substitution.show_text(
            "" if is_hidden else _restrict_line_breaks(f"= {quantity.calculation.substitution}")
        )
        self.result.setText("= ?" if is_hidden else f"= {format_number(quantity.value)}")
        self.gradient_check.show_text("" if is_hidden else quantity.format_gradient_check())


def _restrict_line_breaks(text: str) -> str:
    """Allow a line break only before "+" or "/", and between ")" and "×"."""
    text = text.replace(" ", NO_BREAK_SPACE)
    for breakable in (" +", " /", ") ×"):
        text = text.replace(breakable.replace(" ", NO_BREAK_SPACE), breakable)
    return text
