"""Every cost that can be named or typed: the built-in costs, the named expressions, and any other expression."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nnstudio.errors import InputError, suggest_alternatives
from nnstudio.nn.costs import BUILT_IN_COSTS, REGRESSION_COSTS, Cost, CostVariant
from nnstudio.nn.expressions.derivatives import differentiate_expression
from nnstudio.nn.expressions.formatting import format_expression
from nnstudio.nn.expressions.loss import ExpressionLoss
from nnstudio.nn.expressions.parser import UNDEFINED_REASON, ExpressionError, parse_expression
from nnstudio.nn.expressions.tree import ONE, ZERO, A, Node, Z, simplify_expression, substitute_nodes


class NamedExpression(NamedTuple):
    text: str  # the loss of one output
    outputs: tuple[str, ...]
    remark: str
    restriction: str = ""


NAMED_EXPRESSIONS = {
    "absolute": NamedExpression(
        "abs(y-a)", ("softmax", "sigmoid", "linear"), "It gives up on hopeless examples, such as mislabelled ones."
    ),
    "focal": NamedExpression(
        "-y*(1-a)^2*ln(a)",
        ("softmax",),
        "It all but ignores what is already right.",
        BUILT_IN_COSTS["log-likelihood"].restriction,
    ),
    "label-smoothing": NamedExpression(
        "-(0.9*y+0.1/k)*ln(a)",
        ("softmax",),
        "Its target is about 0.9, so it avoids overconfidence.",
        "its gradient raises every output, so they must sum to 1",
    ),
    "hinge": NamedExpression(
        "max(0, 1-(2*y-1)*z)",
        ("linear",),
        "Its gradient is 0 once z is past 1 on the correct side.",
        "it works on z, and trains no probabilities",
    ),
}
COST_NAMES = (*BUILT_IN_COSTS, *NAMED_EXPRESSIONS, *REGRESSION_COSTS)
COST_ALIASES = {"mse": "quadratic", "mae": "absolute", "bce": "cross-entropy", "nll": "log-likelihood"}
COST_SYNONYMS = {
    "quadratic": "Also called mean squared error, or MSE.",
    "absolute": "Also called mean absolute error, or MAE.",
    "cross-entropy": "Binary, for each output (BCE).",
    "log-likelihood": "Also called categorical cross-entropy, or NLL.",
}
DELTA_FORMULAS = {"softmax": "a (g − Σ a g)", "sigmoid": "g σ′(z)"}

IGNORES_WRONG_CLASSES = (
    "It ignores the wrong classes, so on this output the network can just raise them all. Use softmax."
)
REWARDS_WRONG_PREDICTIONS = (
    "It is lower for wrong predictions than for right ones, so it rewards them. Is a minus sign missing?"
)


def is_built_in_cost(name: str) -> bool:
    return name in COST_NAMES or name in COST_ALIASES


def format_cost(text: str) -> str:
    """Return a name with its standard abbreviation, such as "Quadratic (MSE)", and an expression unchanged."""
    if text not in COST_NAMES:
        return text
    return text.capitalize() + "".join(f" ({alias.upper()})" for alias, name in COST_ALIASES.items() if name == text)


def normalize_cost_text(text: str) -> str:
    """Return `text` as it is stored: a name of `COST_NAMES`, or a valid expression. Raises `InputError` otherwise."""
    name = re.sub("[_ ]", "-", text.strip().lower())
    normalized = COST_ALIASES.get(name, name) if is_built_in_cost(name) else text.strip().lower()
    try:
        find_cost(normalized)
    except ExpressionError:
        if re.fullmatch(r"[a-z][a-z0-9-]{2,40}", name):
            message = f"there is no “{text}”. {suggest_alternatives(name, [*COST_NAMES, *COST_ALIASES])}"
            raise InputError(message, code="unknown-cost", setting="cost") from None
        raise
    return " ".join(normalized.split())


@lru_cache(256)
def find_cost(text: str) -> Cost:
    """`text` is a name or an expression. An expression gets every output function on which it can train."""
    if cost := BUILT_IN_COSTS.get(text) or REGRESSION_COSTS.get(text):
        return cost
    if named := NAMED_EXPRESSIONS.get(text):
        expression = parse_expression(named.text)
        variants = {output: _create_variant(expression, output, named.remark) for output in named.outputs}
        return _create_cost(expression, variants, named.restriction)

    expression, variants, errors = parse_expression(text), {}, []
    for output in ("softmax", "sigmoid", "linear"):
        error, warning = _diagnose_expression(expression, output)
        if error:
            errors.append(error)
        else:
            variants[output] = _create_variant(expression, output, warning=warning)
    if not variants:
        message = f"this formula cannot train a network, because {errors[0]}."
        raise InputError(message, code="untrainable-cost", setting="cost")
    return _create_cost(expression, variants, errors[0] if errors else "")


def _create_cost(expression: Node, variants: dict[str, CostVariant], restriction: str) -> Cost:
    term = format_expression(expression)
    return Cost(
        f"Σ c,  c = {term}" if expression.kind in ("+", "-") else f"Σ {term}", variants, restriction, expression
    )


def _create_variant(expression: Node, output: str, remark: str = "", warning: str = "") -> CostVariant:
    if output == "linear":
        formula = format_expression(_differentiate_by(substitute_nodes(expression, {A: Z}), Z))
    else:
        grad_a, grad_z = _differentiate_by(expression, A), _differentiate_by(expression, Z)
        terms = [DELTA_FORMULAS[output]] * (grad_a != ZERO) + [format_expression(grad_z)] * (grad_z != ZERO)
        formula = " + ".join(terms) + f",  g = {format_expression(grad_a)}" * (grad_a != ZERO)
    return CostVariant(ExpressionLoss(expression, output), formula, remark, warning=warning)


def _differentiate_by(expression: Node, variable: Node) -> Node:
    return simplify_expression(differentiate_expression(expression, {variable: ONE}))


def _diagnose_expression(expression: Node, output: str) -> tuple[str, str]:
    """Evaluate the loss on a grid of three logits, with label 0. Return an error and a warning, either may be empty."""
    loss, grid = ExpressionLoss(expression, output), np.linspace(-8, 8, 33)
    z = np.array([np.repeat(grid, len(grid)), np.tile(grid, len(grid)), np.full(len(grid) ** 2, -0.5)]).T
    y = np.zeros_like(z)
    y[:, 0] = 1
    with np.errstate(all="ignore"):
        delta = loss.compute_delta(z, y)
        if not (np.abs(loss.compute_value(z, y)) < 1e100).all() or not (np.abs(delta) < 1e100).all():
            return UNDEFINED_REASON, ""
        correct_loss, wrong_loss = loss.compute_value(np.array([[1.0, -1, -1], [-1, 1, -1]]), y[:2])
    if (np.abs(delta) < 1e-12).all():
        return "it has no gradient: no change of the outputs changes it", ""
    if correct_loss > wrong_loss + 1e-9:
        return "", REWARDS_WRONG_PREDICTIONS
    return "", IGNORES_WRONG_CLASSES if output != "softmax" and not delta[:, 1:].any() else ""
