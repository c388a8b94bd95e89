"""Partition of a line's marks into characters, by dynamic programming over contiguous groups.

A group costs −ln(confidence), plus a penalty for each way in which its shape is unlike a digit's.
"""

from collections.abc import Sequence
from math import inf, log

from nnstudio.handwriting.segmentation.confidence import ConfidenceGetter
from nnstudio.handwriting.segmentation.lines import estimate_character_height
from nnstudio.handwriting.segmentation.marks import Box, Character, Mark

MAX_MARKS_PER_CHARACTER = 8
CHARACTER_COST = 0.5  # favours the partition with fewer characters
BRIDGE_SPLIT_COST = 3  # see `_find_bridged_indices`


def find_best_grouping(
    line: Sequence[Mark], get_confidences: ConfidenceGetter, merge_cost: float = 0
) -> list[Character]:
    """Return the partition of `line` with the minimum cost. `merge_cost` applies to each extra tall mark in a group.

    Marks are sorted by x and not by the order of writing, because the bar of a 7 may be written last.
    """
    marks = sorted(line, key=lambda mark: mark.box.left + 0.4 * mark.box.width)
    height = estimate_character_height(marks)
    spans = [
        (start, stop)
        for stop in range(1, len(marks) + 1)
        for start in range(max(0, stop - MAX_MARKS_PER_CHARACTER), stop)
        if stop - start == 1 or _can_be_one_character(marks[start:stop], height)
    ]
    if len(marks) > MAX_MARKS_PER_CHARACTER and _can_be_one_character(marks, height):
        spans.append((0, len(marks)))  # a non-digit of many strokes, or a digit that was retraced
    bridged_indices = _find_bridged_indices(marks, height)
    groups = [tuple(marks[start:stop]) for start, stop in spans]

    # best[n] is the minimum cost of the first n marks, and the partition that has it.
    best: list[tuple[float, list[Character]]] = [(0, [])] + [(inf, [])] * len(marks)
    for (start, stop), group, confidence in zip(spans, groups, get_confidences(groups), strict=True):
        prefix_cost, prefix = best[start]
        cost = prefix_cost + CHARACTER_COST - log(confidence) + _compute_shape_cost(group, height)
        cost += BRIDGE_SPLIT_COST * (start in bridged_indices)
        cost += merge_cost * max(0, sum(mark.box.height > 0.55 * height for mark in group) - 1)
        if prefix:
            left, right = Box.from_marks(prefix[-1]), Box.from_marks(group)
            cost += _compute_overlap_cost(left, right, height) + _compute_misalignment_cost(left, right)
        if cost < best[stop][0]:
            best[stop] = cost, [*prefix, group]
    return best[-1][1]


def measure_widest_gap(marks: Sequence[Mark]) -> float:
    """Return the width of the widest range of x, between `marks`, that none of them covers."""
    boxes = sorted(mark.box for mark in marks)
    max_gap, max_right = 0.0, boxes[0].right
    for box in boxes[1:]:
        max_gap, max_right = max(max_gap, box.left - max_right), max(max_right, box.right)
    return max_gap


def _find_bridged_indices(marks: Sequence[Mark], height: float) -> set[int]:
    """Return the split indices on both sides of each horizontal bar that joins two vertical strokes, as in H."""
    indices = set()
    for index in range(1, len(marks) - 1):
        left, bar, right = (mark.box for mark in marks[index - 1 : index + 2])
        are_vertical = all(box.width < 0.3 * height and box.top < bar.top - 0.2 * height for box in (left, right))
        are_joined = max(abs(bar.left - left.right), abs(bar.right - right.left)) < 0.15 * height
        if bar.height < 0.3 * height and are_vertical and are_joined:
            indices |= {index, index + 1}
    return indices


def _can_be_one_character(marks: Sequence[Mark], height: float) -> bool:
    gap = measure_widest_gap(marks)
    return gap < 0.5 * height and (Box.from_marks(marks).width < 2 * height or gap == 0)


def _compute_shape_cost(group: Character, height: float) -> float:
    """Penalise a `group` that is much shorter than the line's `height`, or that has a horizontal gap."""
    height_deficit = max(0, 0.6 - Box.from_marks(group).height / height)
    return 8 * height_deficit + 8 * measure_widest_gap(group) / height


def _compute_misalignment_cost(left: Box, right: Box) -> float:
    """Penalise adjacent characters that span different rows, as the two strokes of an open 4 do."""
    union_height = max(left.bottom, right.bottom) - min(left.top, right.top)
    return 4 * max(0, 0.7 - left.measure_y_overlap(right) / max(union_height, 1e-9))


def _compute_overlap_cost(left: Box, right: Box, height: float) -> float:
    """Penalise adjacent characters whose ranges of x overlap by more than 15% of the narrower one."""
    min_width = max(min(left.width, right.width), 0.25 * height)
    overlap = min(left.right - right.left, min_width)
    return 2.5 * max(0, overlap / min_width - 0.15)
