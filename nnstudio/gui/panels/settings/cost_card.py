"""The card under the cost control: the equations for C and δ, with the frameworks' equivalents in its tooltip."""

from PySide6.QtWidgets import QFrame

from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.cost_equations import get_regression_remark, list_equations, list_regression_equations
from nnstudio.gui.widgets.formula import FormulaView
from nnstudio.gui.widgets.labels import ALERT, PLAIN, Label
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.theme import SPACING
from nnstudio.nn.cost_list import COST_SYNONYMS, find_cost
from nnstudio.nn.costs import CostVariant

NOTATION_TOOLTIP = (
    "a is the output, z its weighted input, y the target, and δ = ∂C/∂z the gradient that is backpropagated."
)
REGRESSION_TOOLTIP = (
    "a or μ is the prediction, y the target, and δ = ∂C/∂z the gradient that is backpropagated. The output is linear, "
    "so a = z. A table's target is standardised first."
)


class CostCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.formula, self.description = FormulaView(), Label(scale=0.88)
        layout = create_column(self.formula, self.description, parent=self, spacing=2)
        layout.setContentsMargins(SPACING + 2, 6, SPACING, SPACING)

    def show_cost(self, cost_name: str, output: str) -> None:
        cost = find_cost(cost_name)
        variant = cost.outputs.get(output)
        tooltip = NOTATION_TOOLTIP + _describe_equivalents(variant, "k classes")
        self.formula.show_equations(list_equations(cost, output))
        remark = (variant.warning or variant.remark) if variant else f"It is not defined on a {output} output."
        if variant and variant.is_canonical:  # δ = a − y shows it already
            remark, tooltip = "", f"{remark} {tooltip}"
        self.description.show_text(f"{COST_SYNONYMS.get(cost_name, '')} {remark}".strip())
        self.description.setForegroundRole(ALERT if variant and variant.warning else PLAIN)
        describe_widget(self, "About the cost", tooltip, "cost_card")

    def show_regression_cost(self, cost_name: str) -> None:
        self.formula.show_equations(list_regression_equations(cost_name))
        self.description.show_text(get_regression_remark(cost_name))
        self.description.setForegroundRole(PLAIN)
        equivalents = _describe_equivalents(find_cost(cost_name).outputs.get("linear"), "k = 1")
        describe_widget(self, "About the cost", REGRESSION_TOOLTIP + equivalents, "cost_card")


def _describe_equivalents(variant: CostVariant | None, k_definition: str) -> str:
    if not (variant and variant.pytorch):
        return ""
    return (
        f"\n\nThe same cost, for a batch of n examples and {k_definition}:"
        f"\nPyTorch: {variant.pytorch}\nTensorFlow: {variant.tensorflow}"
    )
