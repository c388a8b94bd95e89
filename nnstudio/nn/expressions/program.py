"""Expression trees compiled to a list of NumPy calls, in which a common subexpression is evaluated once."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.expressions.tree import Node

LOG_OFFSET = 1e-300


def _compute_log(x: Array) -> Array:
    """Return ln x, made finite at 0 so that 0 ln 0 is 0."""
    return np.log(x + LOG_OFFSET)


def _compute_sigmoid(x: Array) -> Array:
    """Return σ(x) with a small relative error even near 0, so that its logarithm is accurate."""
    return 1 / (1 + np.exp(np.minimum(-x, 700)))


def _compute_step(x: Array) -> Array:
    return np.heaviside(x, 0.5)


OPERATIONS: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negative": np.negative,
    "ln": _compute_log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "tanh": np.tanh,
    "sigmoid": _compute_sigmoid,
    "sin": np.sin,
    "cos": np.cos,
    "min": np.minimum,
    "max": np.maximum,
    "sign": np.sign,  # sign and step occur only in derivatives
    "step": _compute_step,
}


class Program:
    def __init__(self, trees: Sequence[Node]) -> None:
        self._indices: dict[Node, int] = {}  # of each node's value, in the list of values
        self._constants: list[Array] = []  # has an entry for every node
        self._calls: list[tuple[int, Callable[..., Array], list[int]]] = []
        self.variables: dict[str, int] = {}
        self._results = [self._compile_node(tree) for tree in trees]

    @property
    def call_count(self) -> int:
        return len(self._calls)

    def __call__(self, variables: Mapping[str, Array]) -> list[Array]:
        values = self._constants.copy()
        for name, index in self.variables.items():
            values[index] = variables[name]
        for index, operation, operands in self._calls:
            values[index] = operation(*[values[operand] for operand in operands])
        return [values[index] for index in self._results]

    def _compile_node(self, node: Node) -> int:
        if node not in self._indices:
            operands = [self._compile_node(operand) for operand in node.operands]
            index = self._indices[node] = len(self._constants)
            self._constants.append(np.array(node.value, float))
            if node.kind == "variable":
                self.variables[node.name] = index
            elif operands:
                self._calls.append((index, OPERATIONS[node.kind], operands))
        return self._indices[node]
