"""An activation function whose value and derivative are derived from a typed expression in z."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.expressions.derivatives import differentiate_expression
from nnstudio.nn.expressions.parser import ACTIVATION_SYNTAX, parse_expression
from nnstudio.nn.expressions.program import Program
from nnstudio.nn.expressions.tree import ONE, Node, Z, simplify_expression
from nnstudio.nn.layers.activations import SATURATED_DERIVATIVE, Activation, measure_dead_fraction

MAX_TESTED_Z = 8


class ExpressionActivation(Activation):
    """f(z) = `text`, such as "z*sigmoid(z)". It computes in float64, in which exp(z) is finite up to z = 709.

    `is_monotonic` stays False, because no finite sample of z can prove it.
    """

    def __init__(self, text: str) -> None:
        self.text = text  # the trees are cached by text, so that copying or pickling the layer stays cheap

    @property
    def expression(self) -> Node:
        return _compile_text(self.text).expression

    @property
    def derivative(self) -> Node:
        return simplify_expression(differentiate_expression(self.expression, {Z: ONE}))

    def compute_activation(self, z: Array) -> Array:
        return _run_program(_compile_text(self.text).value_program, z)

    def compute_derivative(self, z: Array, a: Array) -> Array:
        derivative = _run_program(_compile_text(self.text).derivative_program, z)
        derivative[np.isnan(derivative)] = 0  # undefined at a single point, as the derivative of √|z| is at 0
        return derivative

    @property
    def is_rectifier(self) -> bool:  # type: ignore[override]
        z = np.array([-MAX_TESTED_Z, MAX_TESTED_Z], float)
        left, right = self.compute_derivative(z, self.compute_activation(z))
        return bool(abs(left) < SATURATED_DERIVATIVE <= right)

    def measure_saturation(self, z: Array, a: Array) -> float:
        if self.is_rectifier:
            return measure_dead_fraction(np.abs(self.compute_derivative(z, a)) >= SATURATED_DERIVATIVE)
        return super().measure_saturation(z, a)

    def estimate_memory(self, input_shape: Shape) -> int:
        """Each call of a program stores one float64 array, which counts as two float32 ones."""
        compiled = _compile_text(self.text)
        call_count = max(compiled.value_program.call_count, compiled.derivative_program.call_count)
        return super().estimate_memory(input_shape) + 2 * (call_count + 1) * prod(input_shape)


class _CompiledText(NamedTuple):
    expression: Node
    value_program: Program
    derivative_program: Program


@lru_cache(256)
def _compile_text(text: str) -> _CompiledText:
    expression = parse_expression(text, ACTIVATION_SYNTAX)
    return _CompiledText(expression, Program([expression]), Program([differentiate_expression(expression, {Z: ONE})]))


def _run_program(program: Program, z: Array) -> Array:
    """Return the result as a new array with the shape, dtype and memory order of `z`, even if it is a constant."""
    result = np.empty_like(z)
    with np.errstate(all="ignore"):  # an overflow reaches the loss, where the trainer reports divergence
        result[...] = program({"z": z.astype(float)})[0]
    return result
