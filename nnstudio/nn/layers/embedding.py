"""Layers that turn tokens into vectors. A token is a character's index in the vocabulary."""

import numpy as np

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.functional.sequences import look_up_rows, merge_positions
from nnstudio.nn.module import ELEMENTWISE_WORK, Module
from nnstudio.nn.parameter import Parameter


class OneHot(Module):
    """From tokens (batch_size, length) to (batch_size, length, num_classes): 1 at the token, and 0 elsewhere."""

    def __init__(self, num_classes: int) -> None:
        self.num_classes = num_classes

    def forward(self, tokens: Array) -> Array:
        return one_hot(_to_indices(tokens), self.num_classes)

    def backward(self, grad_output: Array) -> Array:
        return np.zeros(grad_output.shape[:-1], grad_output.dtype)  # a token cannot change by a small amount

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return *input_shape, self.num_classes


class Embedding(Module):
    """output[n, t] = weight[tokens[n, t]]: a learnt vector for each token.

    It equals a `Linear` layer without a bias on one-hot inputs, and so does its gradient.
    """

    def __init__(self, num_embeddings: int, embedding_dim: int) -> None:
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.weight = Parameter.from_shape((num_embeddings, embedding_dim))
        self.weight.is_lookup_table = True

    def forward(self, tokens: Array) -> Array:
        self.tokens = _to_indices(tokens)
        return look_up_rows(self.weight.data, self.tokens)

    def backward(self, grad_output: Array) -> Array:
        """A token's row receives the sum of the gradients at the positions where that token stands."""
        is_token = one_hot(self.tokens.ravel(), self.num_embeddings)
        self.weight.grad = is_token.T @ merge_positions(grad_output)
        return np.zeros(self.tokens.shape, grad_output.dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return *input_shape, self.embedding_dim

    def estimate_work(self, input_shape: Shape) -> int:
        return input_shape[0] * self.embedding_dim * (ELEMENTWISE_WORK + self.num_embeddings // 3)

    def estimate_memory(self, input_shape: Shape) -> int:
        return super().estimate_memory(input_shape) + input_shape[0] * self.num_embeddings


class PositionEmbedding(Module):
    """output[n, t] = x[n, t] + weight[t]. Without it, attention could not tell the order of the characters."""

    def __init__(self, max_length: int, embedding_dim: int) -> None:
        self.weight = Parameter.from_shape((max_length, embedding_dim))
        self.weight.is_lookup_table = True

    def forward(self, x: Array) -> Array:
        return np.add(x, self.weight.data[: x.shape[1]], out=np.empty_like(x))  # keeps the memory order of x

    def backward(self, grad_output: Array) -> Array:
        length = grad_output.shape[1]
        self.weight.grad[:length], self.weight.grad[length:] = grad_output.sum(axis=0), 0
        return grad_output

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


def _to_indices(tokens: Array) -> Array:
    """Tokens may arrive as floats, from arrays that any model's inputs pass through."""
    return np.rint(tokens).astype(np.intp)
