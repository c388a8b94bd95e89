"""In-place updates in a single pass, by BLAS routines that NumPy does not expose.

Importing this module loads `scipy.linalg`, which takes some tenths of a second, so only long runs do it.
"""

from scipy.linalg.blas import saxpy, sgemm

from nnstudio.nn.arrays import Array


def add_scaled_vector(vector: Array, scale: float, addend: Array) -> None:
    """Do vector += scale * addend. `vector` must be contiguous float32, or BLAS would update a copy."""
    saxpy(addend, vector, len(vector), scale)


def add_outer_products(matrix: Array, decay_factor: float, scale: float, left: Array, right: Array) -> None:
    """Do matrix = decay_factor * matrix + scale * left.T @ right. `matrix` must be float32 in C order.

    BLAS expects Fortran order, so it computes the transpose. Positional arguments have less overhead than keywords:
    they are alpha, a, b, beta, c, trans_a, trans_b and overwrite_c.
    """
    sgemm(scale, right.T, left, decay_factor, matrix.T, False, False, True)
