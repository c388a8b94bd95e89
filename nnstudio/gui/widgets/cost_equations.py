"""The equations of a cost, as the cost card and the formula editor show them."""

from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.costs import Cost
from nnstudio.nn.expressions.formatting import format_expression

EQUATION_SEPARATOR = ",  "  # in a formula, before the definition of one of its symbols

# These replace a cost's own texts, which are written for a vector of class scores.
REGRESSION_EQUATIONS = {
    "quadratic": ["C = {1/2} (a − y)^{2}", "δ = a − y"],
    "absolute": ["C = |a − y|", "δ = sign(a − y)"],
    "gaussian": ["C = {(μ − y)²/2σ²} + ln σ", "δ_{μ} = {μ − y/σ²}", "δ_{ln σ} = 1 − {(μ − y)²/σ²}"],
}
REGRESSION_REMARKS = {
    "quadratic": "It predicts the mean, so outliers pull hard.",
    "absolute": "It predicts the median: every example pulls equally.",
}


def list_equations(cost: Cost, output: str) -> list[str]:
    """Return the equations for C, followed by those for δ if `cost` is defined on `output`."""
    equations = f"C = {cost.formula}".split(EQUATION_SEPARATOR)
    if variant := cost.outputs.get(output):
        equations += f"δ = {variant.delta_formula}".split(EQUATION_SEPARATOR)
    return equations


def list_regression_equations(cost_name: str) -> list[str]:
    """Return the equations for C and δ of a single linear output."""
    cost = find_cost(cost_name)
    if cost_name in REGRESSION_EQUATIONS:
        return REGRESSION_EQUATIONS[cost_name]
    if cost.expression and "linear" in cost.outputs:
        return [f"C = {format_expression(cost.expression)}", f"δ = {cost.outputs['linear'].delta_formula}"]
    return list_equations(cost, "linear")


def get_regression_remark(cost_name: str) -> str:
    variant = find_cost(cost_name).outputs.get("linear")
    return REGRESSION_REMARKS.get(cost_name, variant.remark if variant else "")
