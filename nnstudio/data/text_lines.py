"""The lines of an array of code points. As Python strings, the millions of lines of a large list would take gigabytes.

`boundaries` holds the index at which each line starts, and then the length of the text. A line includes its newline.
"""

from collections.abc import Iterator

import numpy as np

from nnstudio.data.preprocessing.text import NEWLINE, find_line_boundaries
from nnstudio.nn.arrays import Array

SLICE_SIZE = 50_000  # characters at a time, so that their 8-byte indices and hashes fit the cache
CODE_POINT_BITS = 21
MIXING_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)  # odd constants of SplitMix64


def compute_line_hashes(code_points: Array) -> Array:
    """Return a uint64 for each line: the sum of a hash of each character and its offset, without the newline.

    An empty line has the hash 0. Stored hashes depend on this function, so its values must never change.
    """
    boundaries = find_line_boundaries(code_points)
    hashes = np.zeros(len(boundaries) - 1, np.uint64)
    for characters, line_indices, offsets in _iter_slices(boundaries):
        terms = (offsets.astype(np.uint64) << CODE_POINT_BITS) | code_points[characters]
        for multiplier in MIXING_MULTIPLIERS:
            terms *= multiplier
            terms ^= terms >> 32
        terms *= code_points[characters] != NEWLINE
        np.add.at(hashes, line_indices, terms)
    return hashes


def select_lines(code_points: Array, selected_indices: Array) -> Array:
    """Return the code points of the lines `selected_indices`, in that order."""
    boundaries = find_line_boundaries(code_points)
    new_boundaries = np.cumulative_sum(np.diff(boundaries)[selected_indices], include_initial=True)
    starts, selection = boundaries[selected_indices], np.empty(new_boundaries[-1], code_points.dtype)
    for characters, line_indices, offsets in _iter_slices(new_boundaries):
        selection[characters] = code_points[starts[line_indices] + offsets]
    return selection


def _iter_slices(boundaries: Array) -> Iterator[tuple[slice, Array, Array]]:
    """Yield each slice of the text, with each of its characters' line index and offset within that line."""
    for start in range(0, boundaries[-1], SLICE_SIZE):
        stop = min(start + SLICE_SIZE, int(boundaries[-1]))
        first, last = np.searchsorted(boundaries, np.array([start, stop - 1], boundaries.dtype), "right") - 1
        lengths = np.diff(boundaries[first : last + 2].clip(start, stop))
        line_indices = np.repeat(np.arange(first, last + 1), lengths)
        yield slice(start, stop), line_indices, np.arange(start, stop) - boundaries[line_indices]
