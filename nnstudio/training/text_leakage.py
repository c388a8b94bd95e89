"""Finds the lines of a text that a language model was trained on."""

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.text import find_line_boundaries
from nnstudio.data.text_lines import compute_line_hashes, select_lines
from nnstudio.data.text_splits import pair_code_points
from nnstudio.nn.arrays import Array

MIN_COPIED_LENGTH = 30  # with its newline, a line of running text up to this long, such as a name, recurs by chance


def hash_lines(examples: Examples, is_list: bool) -> Array:
    """Return a hash of each item of a list, or of each line of running text that is too long to recur by chance."""
    lengths = np.diff(find_line_boundaries(examples.targets))
    hashes: Array = compute_line_hashes(examples.targets)[lengths > (1 if is_list else MIN_COPIED_LENGTH)]
    return hashes


def drop_seen_lines(examples: Examples, training_hashes: Array) -> Examples:
    is_seen = np.isin(compute_line_hashes(examples.targets), training_hashes)
    return pair_code_points(select_lines(examples.targets, np.flatnonzero(~is_seen))) if is_seen.any() else examples
