"""Symbolic differentiation."""

from collections.abc import Mapping

from nnstudio.nn.expressions.tree import (
    ONE,
    TWO,
    ZERO,
    Node,
    make_call,
    make_difference,
    make_negation,
    make_power,
    make_product,
    make_quotient,
    make_sum,
)


def differentiate_expression(node: Node, variable_derivatives: Mapping[Node, Node]) -> Node:
    """Return the derivative of `node`. A variable that is not in `variable_derivatives` is a constant."""
    if not node.operands:
        return variable_derivatives.get(node, ZERO)
    u, du = node.operands[0], differentiate_expression(node.operands[0], variable_derivatives)
    if len(node.operands) == 1:
        return _differentiate_unary(node, u, du)
    v, dv = node.operands[1], differentiate_expression(node.operands[1], variable_derivatives)
    match node.kind:
        case "+":
            return make_sum(du, dv)
        case "-":
            return make_difference(du, dv)
        case "*":
            return make_sum(_multiply_derivative(v, du), _multiply_derivative(u, dv))
        case "/":
            return make_difference(make_quotient(du, v), make_quotient(make_product(u, dv), make_power(v, TWO)))
        case "^":
            return make_sum(
                make_product(make_product(v, make_power(u, make_difference(v, ONE))), du),
                make_product(make_product(node, make_call("ln", u)), dv),
            )
        case "max":  # step(x) is 1 above 0, and 0 below
            return make_sum(
                make_product(make_call("step", make_difference(u, v)), du),
                make_product(make_call("step", make_difference(v, u)), dv),
            )
        case _:  # min
            return make_sum(
                make_product(make_call("step", make_difference(v, u)), du),
                make_product(make_call("step", make_difference(u, v)), dv),
            )


def _differentiate_unary(node: Node, u: Node, du: Node) -> Node:
    match node.kind:
        case "negative":
            return make_negation(du)
        case "ln":
            return make_quotient(du, u)
        case "exp":
            return make_product(node, du)
        case "sqrt":
            return make_quotient(du, make_product(TWO, node))
        case "abs":
            return make_product(make_call("sign", u), du)
        case "sigmoid":
            return make_product(make_product(node, make_difference(ONE, node)), du)
        case "sin":
            return make_product(make_call("cos", u), du)
        case "cos":
            return make_negation(make_product(make_call("sin", u), du))
        case _:  # tanh
            return make_product(make_difference(ONE, make_power(node, TWO)), du)


def _multiply_derivative(factor: Node, derivative: Node) -> Node:
    """Return `factor` × `derivative`, with y × 1/a simplified to y/a."""
    if derivative.kind == "negative":
        return make_negation(_multiply_derivative(factor, derivative.operands[0]))
    if derivative.kind == "/" and derivative.operands[0] == ONE:
        return make_quotient(factor, derivative.operands[1])
    return make_product(factor, derivative)
