"""Elementwise functions for which NumPy's plainest form is slow."""

import numpy as np

from nnstudio.nn.arrays import ZERO, Array

MIN_VECTORIZED_SIZE = 4000  # for fewer values, a second NumPy call costs more than it saves


def rectify(z: Array) -> Array:
    """Return max(z, 0). `np.maximum` uses vector instructions for two arrays, but not for an array and a scalar."""
    if z.size < MIN_VECTORIZED_SIZE:
        return np.maximum(z, ZERO)
    zeros = np.zeros_like(z, np.result_type(z, ZERO))
    return np.maximum(z, zeros, out=zeros)
