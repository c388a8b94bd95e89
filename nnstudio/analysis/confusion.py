"""Statistics of a confusion matrix."""

import numpy as np

from nnstudio.nn.arrays import Array


def find_max_error_count(confusion_matrix: Array) -> int:
    """Return the largest count off the diagonal."""
    return int((confusion_matrix - np.diag(confusion_matrix.diagonal())).max())
