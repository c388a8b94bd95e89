"""Causal self-attention (Vaswani and others, 2017): each position takes a weighted mean of those up to itself.

The functions from `functional/` are faster forms of the NumPy expressions in the comments beside them.
"""

from math import sqrt

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.probabilities import backpropagate_softmax
from nnstudio.nn.functional.sequences import (
    allocate_sequences,
    apply_causal_softmax,
    compare_positions,
    multiply_heads,
    split_heads,
)
from nnstudio.nn.module import ELEMENTWISE_WORK, Module


class CausalAttention(Module):
    """Each position offers a query q (what it looks for), a key k (what it has) and a value v (what it passes on).

        (1)  s[i, j]   = qᵢ·kⱼ / √d                     d is the size of one head's vectors
        (2)  a[i, :]   = softmax(s[i, :]) over j ≤ i    a[i, j] = 0 for j > i: no position sees a later one
        (3)  output[i] = Σⱼ a[i, j] vⱼ

    The input is (batch_size, length, 3 × width): q, k and v side by side, from the layer before. Each of the heads
    does (1) to (3) on its own part of them. The output is (batch_size, length, width), with the heads side by side.
    """

    def __init__(self, num_heads: int) -> None:
        self.num_heads = num_heads

    def forward(self, x: Array) -> Array:
        self.q, self.k, self.v = self._split_input(x)  # each is (batch_size, num_heads, length, d)
        scores = compare_positions(self.q, self.k)  # (1)  q @ k.T
        scores /= sqrt(self.q.shape[-1])
        self.a = apply_causal_softmax(scores)  # (2)
        output = allocate_sequences((*x.shape[:2], x.shape[2] // 3), like=x)
        multiply_heads(self.a, self.v, out=split_heads(output, self.num_heads))  # (3)  a @ v
        return output

    def backward(self, grad_output: Array) -> Array:
        grad_input = allocate_sequences((*grad_output.shape[:2], 3 * grad_output.shape[2]), like=grad_output)
        grad_q, grad_k, grad_v = self._split_input(grad_input)
        g = split_heads(grad_output, self.num_heads)

        multiply_heads(self.a.mT, g, out=grad_v)  # (3)  ∂C/∂v = a.T @ g
        grad_a = compare_positions(g, self.v)  # (3)  ∂C/∂a = g @ v.T
        grad_scores = backpropagate_softmax(self.a, grad_a)  # (2)  it is 0 wherever a is
        grad_scores /= sqrt(self.q.shape[-1])
        multiply_heads(grad_scores, self.k, out=grad_q)  # (1)  ∂C/∂q = grad_scores @ k
        multiply_heads(grad_scores.mT, self.q, out=grad_k)  # (1)  ∂C/∂k = grad_scores.T @ q
        return grad_input

    def _split_input(self, x: Array) -> list[Array]:
        """Return views of the three parts of `x`, by head."""
        heads, count = split_heads(x, 3 * self.num_heads), self.num_heads
        return [heads[:, :count], heads[:, count : 2 * count], heads[:, 2 * count :]]

    # The methods below set memory limits and divide work among cores. They play no part in learning.

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        length, features = input_shape
        return length, features // 3

    def estimate_work(self, input_shape: Shape) -> int:
        length, features = input_shape
        return length**2 * (features + 3 * ELEMENTWISE_WORK * self.num_heads)

    def estimate_memory(self, input_shape: Shape) -> int:
        return super().estimate_memory(input_shape) + 4 * self.num_heads * input_shape[0] ** 2
