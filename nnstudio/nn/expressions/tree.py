"""The expression tree. Its constructors fold constants and drop identities, such as adding 0."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple


class Node(NamedTuple):
    """A number, a variable, or an operation on one or two other nodes."""

    kind: str  # "number", "variable", one of + - * / ^, "negative", or a function's name
    operands: tuple[Node, ...] = ()
    value: float = 0  # of a number
    name: str = ""  # of a variable


def make_number(value: float) -> Node:
    return Node("number", value=float(value))


def make_variable(name: str) -> Node:
    return Node("variable", name=name)


def make_call(function: str, *operands: Node) -> Node:
    return Node(function, operands)


ZERO, ONE, TWO = make_number(0), make_number(1), make_number(2)
A, Y, Z, K = map(make_variable, "ayzk")


def is_number(*nodes: Node) -> bool:
    return all(node.kind == "number" for node in nodes)


def make_negation(node: Node) -> Node:
    if is_number(node):
        return make_number(0 - node.value)
    if node.kind == "-":
        return make_difference(node.operands[1], node.operands[0])
    return node.operands[0] if node.kind == "negative" else Node("negative", (node,))


def make_sum(left: Node, right: Node) -> Node:
    if is_number(left, right):
        return make_number(left.value + right.value)
    if ZERO in (left, right):
        return right if left == ZERO else left
    return make_difference(left, right.operands[0]) if right.kind == "negative" else Node("+", (left, right))


def make_difference(left: Node, right: Node) -> Node:
    if is_number(left, right):
        return make_number(left.value - right.value)
    if ZERO in (left, right):
        return left if right == ZERO else make_negation(right)
    return make_sum(left, right.operands[0]) if right.kind == "negative" else Node("-", (left, right))


def make_product(left: Node, right: Node) -> Node:
    if is_number(left, right):
        return make_number(left.value * right.value)
    if is_number(right):
        left, right = right, left
    if left in (ZERO, ONE):
        return ZERO if left == ZERO else right
    if left.kind == "negative" or left.value < 0:
        return make_negation(make_product(make_negation(left), right))
    return (
        make_negation(make_product(left, right.operands[0])) if right.kind == "negative" else Node("*", (left, right))
    )


def make_quotient(numerator: Node, denominator: Node) -> Node:
    if numerator == ZERO or denominator == ONE:
        return numerator
    if numerator.kind == "*" and numerator.operands[0] == denominator:
        return numerator.operands[1]
    if numerator.kind == "negative" or numerator.value < 0:
        return make_negation(make_quotient(make_negation(numerator), denominator))
    return Node("/", (numerator, denominator))


def make_power(base: Node, exponent: Node) -> Node:
    if exponent in (ZERO, ONE):
        return ONE if exponent == ZERO else base
    return Node("^", (base, exponent))


def substitute_nodes(node: Node, substitutions: Mapping[Node, Node]) -> Node:
    if node in substitutions:
        return substitutions[node]
    return node._replace(operands=tuple(substitute_nodes(operand, substitutions) for operand in node.operands))


def simplify_expression(node: Node) -> Node:
    """Return `node` for display, with each product ordered as sign, coefficient, variables and functions."""
    operands = tuple(map(simplify_expression, node.operands))
    if node.kind == "*":
        factors = sorted((factor for operand in operands for factor in _list_factors(operand)), key=_rank_factor)
        return reduce(make_product, factors)
    constructors: dict[str, Callable[..., Node]] = {
        "+": make_sum,
        "-": make_difference,
        "/": make_quotient,
        "negative": make_negation,
    }
    return constructors[node.kind](*operands) if node.kind in constructors else node._replace(operands=operands)


def _list_factors(node: Node) -> list[Node]:
    if node.kind == "negative":
        return [make_number(-1), *_list_factors(node.operands[0])]
    return [factor for operand in node.operands for factor in _list_factors(operand)] if node.kind == "*" else [node]


def _rank_factor(factor: Node) -> int:
    return {"number": 0, "variable": 1, "+": 2, "-": 2, "^": 2}.get(factor.kind, 3)
