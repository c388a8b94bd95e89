"""Max-pooling over 3×3 windows with a stride of 2 and a padding of 1: first along the height, then along the width."""

import numpy as np

from nnstudio.nn.arrays import Array


def pool_axis(x: Array, axis: int) -> Array:
    """Return output[i] = max(x[2i − 1], x[2i], x[2i + 1]) along `axis`, without the indices that are out of bounds."""
    x = x.swapaxes(0, axis)
    maxima, odd = x[::2].copy("K"), x[1::2]
    np.maximum(maxima[: len(odd)], odd, out=maxima[: len(odd)])
    np.maximum(maxima[1:], odd[: len(maxima) - 1], out=maxima[1:])
    return maxima.swapaxes(0, axis)


def unpool_axis(grad_output: Array, x: Array, maxima: Array, axis: int) -> Array:
    """Return ∂C/∂x for `maxima` = pool_axis(x, axis). A tie goes to the lowest index."""
    grad_output, x, maxima = (array.swapaxes(0, axis) for array in (grad_output, x, maxima))
    grad_input, remainder = np.zeros_like(x), grad_output.copy("K")
    for outputs, inputs in (
        (slice(1, None), slice(1, 2 * len(maxima) - 2, 2)),
        (slice(None), slice(0, None, 2)),
        (slice(len(x) // 2), slice(1, None, 2)),
    ):
        routed = remainder[outputs] * (x[inputs] == maxima[outputs])
        grad_input[inputs] += routed
        remainder[outputs] -= routed
    return grad_input.swapaxes(0, axis)
