"""A loss whose value and δ are derived from a typed expression.

Evaluated literally, ∂C/∂a would divide by a, and the output function's derivative would then multiply by it: 0/0 once
a unit saturates. So L = ln a and M = ln(1 − a) are variables of their own, computed from z, and the chain rule goes
through them. With u = ∂C/∂L, m = ∂C/∂M, and v = ∂C/∂z for the terms that contain z itself:

    sigmoid   δ = u (1 − a) − m a + v
    softmax   δ = u − a Σu + `backpropagate_log_complement`(m) + v
    linear    δ = v, since a is z
"""

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.expressions.derivatives import differentiate_expression
from nnstudio.nn.expressions.program import Program
from nnstudio.nn.expressions.tree import (
    ONE,
    ZERO,
    A,
    Node,
    Z,
    is_number,
    make_call,
    make_difference,
    make_negation,
    make_number,
    make_product,
    make_sum,
    make_variable,
    substitute_nodes,
)
from nnstudio.nn.functional.probabilities import (
    backpropagate_log_complement,
    compute_log_complement,
    log_sum_exp,
    sum_outputs,
)
from nnstudio.nn.losses import Loss

COMPLEMENT, L, M = map(make_variable, ("rest", "L", "M"))  # 1 − a, ln a and ln(1 − a)
LOGARITHMS = {A: L, COMPLEMENT: M}
MIN_LOGARITHM = np.array(-200.0)  # keeps a, 1 − a and their squares above 0


class ExpressionLoss(Loss):
    """C = Σ `expression` over the outputs, for the output function named `output`. It computes in float64."""

    def __init__(self, expression: Node, output: str) -> None:
        self._output = output
        term = substitute_nodes(expression, {A: Z}) if output == "linear" else substitute_logarithms(expression)
        u = differentiate_expression(term, {L: ONE, A: A, COMPLEMENT: make_negation(A)})
        m, v = differentiate_expression(term, {M: ONE}), differentiate_expression(term, {Z: ONE})
        if output == "softmax" and has_pole(differentiate_expression(term, {COMPLEMENT: ONE})):
            # Dividing by 1 − a would make u huge, and u − a Σu would cancel. So 1 − a is differentiated as e^M.
            u = differentiate_expression(term, {L: ONE, A: A})
            m = differentiate_expression(term, {M: ONE, COMPLEMENT: COMPLEMENT})
        elementwise_delta = make_sum(make_difference(make_product(u, COMPLEMENT), make_product(m, A)), v)
        self._has_m, self._has_v = m != ZERO, v != ZERO
        self._value_program = Program([term])
        self._gradient_program = Program([u, m, v] if output == "softmax" else [elementwise_delta])
        self._has_pole = any(map(has_pole, (u, m, v)))

    def compute_output_losses(self, z: Array, y: Array) -> Array:
        """Return the loss of each output, of the shape of `z`."""
        [losses] = self._value_program(self._compute_variables(z, y, self._value_program))
        return np.broadcast_to(losses, z.shape)

    def compute_value(self, z: Array, y: Array) -> Array:
        return self.compute_output_losses(z, y).sum(axis=-1)

    def compute_delta(self, z: Array, y: Array) -> Array:
        variables = self._compute_variables(z, y, self._gradient_program)
        gradients = self._gradient_program(variables)
        if self._has_pole:  # undefined at a single point, as the derivative of √x is at 0
            gradients = [np.where(np.isnan(gradient), 0, gradient) for gradient in gradients]
        delta = self._backpropagate_softmax(variables, *gradients) if self._output == "softmax" else gradients[0]
        return (delta if delta.shape == z.shape else np.broadcast_to(delta, z.shape)).astype(z.dtype)

    def _backpropagate_softmax(self, variables: dict[str, Array], u: Array, m: Array, v: Array) -> Array:
        a = variables["a"]
        u = u if u.ndim else np.full_like(a, u)
        delta = u - a * sum_outputs(u)
        if self._has_m:
            delta += backpropagate_log_complement(variables["z"], a, m)
        return delta + v if self._has_v else delta

    def _compute_variables(self, z: Array, y: Array, program: Program) -> dict[str, Array]:
        z, required = z.astype(float), program.variables
        variables = {"z": z, "y": y.astype(float), "k": np.array(float(z.shape[-1]))}
        if self._output == "linear":
            return variables
        log_a = variables["L"] = z - log_sum_exp(z) if self._output == "softmax" else -np.logaddexp(0.0, -z)
        a = variables["a"] = np.exp(np.maximum(log_a, MIN_LOGARITHM))
        if self._output == "softmax" and "M" not in required and not self._has_m:
            if "rest" in required:
                variables["rest"] = -np.expm1(log_a)
        elif "M" in required or "rest" in required:
            variables["M"] = log_a - z if self._output == "sigmoid" else compute_log_complement(z, a)
            variables["rest"] = np.exp(np.maximum(variables["M"], MIN_LOGARITHM))
        return variables


def substitute_logarithms(node: Node) -> Node:
    """Return `node` with 1 − a, ln a and ln(1 − a) as variables, and fractional powers of a and 1 − a through them."""
    node = node._replace(operands=tuple(map(substitute_logarithms, node.operands)))
    if node.kind == "-" and node.operands in ((ONE, A), (A, ONE)):
        return COMPLEMENT if node.operands[0] == ONE else make_negation(COMPLEMENT)
    if not node.operands or node.operands[0] not in LOGARITHMS:
        return node
    logarithm = LOGARITHMS[node.operands[0]]
    if node.kind == "ln":
        return logarithm
    if node.kind == "sqrt" or (node.kind == "^" and not _is_positive_integer(node.operands[1])):
        return make_call("exp", make_product(make_number(0.5) if node.kind == "sqrt" else node.operands[1], logarithm))
    return node


def _is_positive_integer(node: Node) -> bool:
    return is_number(node) and node.value >= 1 and node.value.is_integer()


def has_pole(node: Node) -> bool:
    divides = node.kind == "/" and not is_number(node.operands[1])
    return (
        divides
        or (node.kind == "^" and not _is_positive_integer(node.operands[1]))
        or any(map(has_pole, node.operands))
    )
