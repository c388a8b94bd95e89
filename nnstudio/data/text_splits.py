"""Divides text into training, validation and test characters."""

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.text import NEWLINE, encode_text, find_line_boundaries
from nnstudio.data.splits import DataSplits
from nnstudio.data.text_lines import compute_line_hashes, select_lines
from nnstudio.errors import InputError
from nnstudio.formatting import format_count
from nnstudio.nn.arrays import Array

HELD_OUT_FRACTION = 0.05  # for validation, and as much again for the test
MIN_CHARACTERS, MIN_ITEMS = 200, 20
INDEX_BITS = 26  # for the index of an item; 2²⁶ exceeds the characters of the largest text


def create_character_examples(text: str) -> Examples:
    return pair_code_points(encode_text(text))


def pair_code_points(code_points: Array) -> Examples:
    """Return an example for each of `code_points`. The inputs and the targets are views of one array."""
    code_points = np.pad(code_points, (1, 0), constant_values=NEWLINE)
    return Examples(code_points[:-1, None], code_points[1:])


def split_text(examples: Examples, is_list: bool) -> DataSplits:
    """Split running text in order. Shuffle a list's items, and keep each item and its copies in one split."""
    if len(examples) < MIN_CHARACTERS:
        message = f"it has {format_count(len(examples), 'character')}, and training on text needs {MIN_CHARACTERS}."
        raise InputError(message, code="too-few-examples")
    held_out_count = round(HELD_OUT_FRACTION * len(examples))
    if not is_list:
        test_start = len(examples) - held_out_count
        return DataSplits(examples[:test_start], examples[test_start:], validation_count=held_out_count)
    examples, group_starts = _shuffle_items(examples)
    if len(group_starts) < MIN_ITEMS:
        message = f"it has {format_count(len(group_starts), 'different item')}, and a list needs {MIN_ITEMS}."
        raise InputError(message, code="too-few-examples")
    group_count = round(HELD_OUT_FRACTION * len(group_starts))
    validation_start, test_start = group_starts[[-2 * group_count, -group_count]].tolist()
    is_inside_group = np.ones(test_start, bool)
    is_inside_group[group_starts[:-group_count]] = False
    return DataSplits(
        examples[:test_start],
        examples[test_start:],
        validation_count=test_start - validation_start,
        is_copy=is_inside_group,
    )


def _shuffle_items(examples: Examples) -> tuple[Examples, Array]:
    """Return the items in a fixed random order, with copies adjacent, and the index at which each group starts."""
    order, is_group_start = _order_groups(compute_line_hashes(examples.targets))
    examples = pair_code_points(select_lines(examples.targets, order))
    return examples, find_line_boundaries(examples.targets)[:-1][is_group_start]


def _order_groups(hashes: Array) -> tuple[Array, Array]:
    """Return indices that shuffle the groups of equal `hashes`, and whether each index is the first of its group."""
    hashes >>= INDEX_BITS  # a collision only keeps two different items in one split
    by_hash = _argsort_stably(hashes)
    is_first = np.r_[True, np.diff(hashes[by_hash]) != 0]
    shuffled_groups = _argsort_stably(by_hash[is_first])  # so far, in the order of their first items
    np.random.default_rng(0).shuffle(shuffled_groups)
    group_ranks = _argsort_stably(shuffled_groups)
    order = _argsort_stably(group_ranks[np.cumsum(is_first, dtype=np.int32) - 1])
    return by_hash[order], is_first[order]


def _argsort_stably(keys: Array) -> Array:
    """Return np.argsort(keys, kind="stable"), for keys below 2³⁸. Sorting keys and indices as one is much faster."""
    pairs = keys.astype(np.uint64)
    pairs <<= INDEX_BITS
    pairs |= np.arange(len(keys), dtype=np.uint32)
    pairs.sort()
    pairs &= 2**INDEX_BITS - 1
    return pairs.astype(np.int32)
