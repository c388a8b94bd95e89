"""Matrix products and sums."""

from functools import cache

import numpy as np

from nnstudio.nn.arrays import Array


def multiply_matrices(left: Array, right: Array) -> Array:
    """Return left @ right, with the batch axis of `left` innermost in memory."""
    if len(left) < 64:
        return right.T.dot(left.T).T  # `dot` has less overhead than `@`, but first fills its result with zeros
    if right.shape[1] <= 16 and left.flags.c_contiguous:
        return np.asfortranarray(left.dot(right))  # for a tall and narrow result, this is a quarter faster
    return (right.T @ left.T).T


def add_to_rows(matrix: Array, vector: Array) -> None:
    """Do matrix += vector. Broadcasting has less overhead on the transpose, which is in C order."""
    columns = matrix.T
    columns += vector[:, None]


def sum_rows(matrix: Array, out: Array) -> None:
    """Write matrix.sum(axis=0) to `out`. A product with a vector of ones takes a third of the time of `sum`."""
    ones = get_ones(len(matrix))
    if matrix.dtype is out.dtype:
        ones.dot(matrix, out)
    else:  # `dot` does not cast its result
        np.matmul(ones, matrix, out)


def sum_outer_products(left: Array, right: Array, out: Array) -> None:
    """Write left.T @ right to `out`: the outer product of each example's two rows, summed over the batch."""
    if len(left) == 1 and left.dtype is right.dtype is out.dtype:
        left.T.dot(right, out)  # for one example, `matmul` takes ten times as long
    else:
        np.matmul(left.T, right, out)


def orthogonalize(matrix: Array) -> Array:
    """Return about U·Vᵀ, where `matrix` = U·S·Vᵀ is its singular value decomposition.

    Each Newton–Schulz iteration applies a polynomial to the singular values, which moves them towards 1. The
    coefficients are those of Jordan and others (2024).
    """
    is_tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if is_tall else matrix) / (np.linalg.norm(matrix) + 1e-7)
    for _ in range(3):
        gram = x @ x.T
        polynomial = 2.0315 * (gram @ gram) - 4.775 * gram
        polynomial.flat[:: len(gram) + 1] += 3.4445
        x = polynomial @ x
    return x.T if is_tall else x


@cache
def get_ones(size: int) -> Array:
    """Return a cached float32 vector of `size` ones."""
    return np.ones(size, np.float32)
