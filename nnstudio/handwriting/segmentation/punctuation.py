"""Detection of minus signs and decimal separators. The model has no class for them, so geometry alone decides."""

from collections.abc import Sequence

import numpy as np

from nnstudio.handwriting.segmentation.lines import (
    MIN_CHARACTER_SIZE,
    estimate_character_height,
    measure_weighted_gap,
    select_tall_marks,
)
from nnstudio.handwriting.segmentation.marks import Box, Character, Line, Mark
from nnstudio.nn.arrays import Array

MINUS, POINT = "-", "."

# As fractions of the digit height.
MAX_POINT_SIZE = 0.35
MAX_COMMA_HEIGHT = 0.9
MAX_NEIGHBOR_DISTANCE = 1.6
MIN_CLEARANCE = 0.07  # a mark that is closer to a digit's points is part of that digit

MAX_SAMPLED_POINTS = 300  # per mark, in `measure_clearance`


def find_punctuation(marks: Sequence[Mark]) -> dict[Mark, str]:
    """Map each mark that is a sign or a decimal separator to MINUS or POINT. A decimal comma maps to POINT."""
    height, tall_marks = estimate_character_height(marks), select_tall_marks(marks)
    candidates = (mark for mark in marks if mark.box.height < MAX_COMMA_HEIGHT * height)
    return {mark: symbol for mark in candidates if (symbol := _classify_mark(mark, tall_marks, height))}


def assign_prefixes(punctuation: dict[Mark, str], lines: Sequence[Line]) -> dict[Character, str]:
    """Map each character to the punctuation that directly precedes it. Two dashes in one position become "="."""
    boxes = {character: Box.from_marks(character) for line in lines for character in line}
    prefixes: dict[Character, str] = {}
    for mark in sorted(punctuation, key=lambda mark: mark.box.left):
        distances = {
            character: measure_weighted_gap(mark.box, box)
            for character, box in boxes.items()
            if box.center_x > mark.box.center_x and mark.box.measure_distance(box) < MAX_NEIGHBOR_DISTANCE * box.height
        }
        if distances:
            character = min(distances, key=distances.__getitem__)
            prefix = prefixes.get(character, "") + punctuation[mark]
            prefixes[character] = prefix.replace(2 * POINT, POINT).replace(2 * MINUS, "=")
    return prefixes


def contains_operator(line: Line) -> bool:
    """Return whether a character is positioned as + is: shorter than both neighbours, and above their baseline."""
    boxes = list(map(Box.from_marks, line))
    for left, box, right in zip(boxes, boxes[1:], boxes[2:], strict=False):
        height = min(left.height, right.height)
        if box.height < 0.7 * height and box.bottom < min(left.bottom, right.bottom) - 0.15 * height:
            return True
    return False


def contains_ambiguous_point(line: Line) -> bool:
    """Return whether a digit in an image starts with a short, detached component that could be a decimal point."""
    for character in line[1:]:
        first, *rest = sorted(character, key=lambda mark: mark.box.left)
        if rest and not first.is_stroke:
            box, digit = first.box, Box.from_marks(rest)
            is_short = (
                MIN_CHARACTER_SIZE * digit.height < box.height < 0.5 * digit.height and box.width < 0.3 * digit.height
            )
            if is_short and box.center_x < digit.left and box.center_y > digit.top + 0.4 * digit.height:
                return True
    return False


def measure_clearance(first: Mark, second: Mark) -> float:
    """Return the approximate minimum distance between the points of two marks."""
    first_points, second_points = (_sample_points(mark) for mark in (first, second))
    return float(np.abs(first_points[:, None] - second_points).min())


def _sample_points(mark: Mark) -> Array:
    """Return points of `mark` as complex numbers x + iy. A sparse stroke is interpolated along its segments."""
    points: Array = mark.points[:, 0] + 1j * mark.points[:, 1]
    if mark.is_stroke:
        return np.interp(np.linspace(0, len(points) - 1, MAX_SAMPLED_POINTS // 3), np.arange(len(points)), points)
    return points[:: 1 + len(points) // MAX_SAMPLED_POINTS]


def _classify_mark(mark: Mark, tall_marks: Sequence[Mark], height: float) -> str | None:
    """Return MINUS, POINT or None. Punctuation always precedes a digit and does not touch its neighbours."""
    box = mark.box
    left, right = _find_neighbors(mark, tall_marks, height)
    if right is None:
        return None
    if left is None:
        is_arrow = box.measure_distance(right.box) < 0.3 * height and _is_arrowhead(right)
        symbol = None if is_arrow else _classify_leading_mark(box, right.box, height)
    else:
        symbol = _classify_inner_mark(box, left.box, right.box, height)
    min_clearance = MIN_CLEARANCE * height
    adjacent = (other for other in (left, right) if other and box.measure_distance(other.box) < min_clearance)
    return symbol if symbol and all(measure_clearance(mark, other) >= min_clearance for other in adjacent) else None


def _find_neighbors(mark: Mark, tall_marks: Sequence[Mark], height: float) -> tuple[Mark | None, Mark | None]:
    """Return the nearest tall marks to the left and to the right of `mark` on its line."""
    box = mark.box
    nearby = [
        other
        for other in tall_marks
        if other is not mark
        and other.box.top - 0.25 * height < box.center_y < other.box.bottom + 0.6 * height
        and box.measure_distance(other.box) < MAX_NEIGHBOR_DISTANCE * height
    ]
    nearby.sort(key=lambda other: measure_weighted_gap(box, other.box))
    left = next((other for other in nearby if other.box.center_x <= box.center_x), None)
    right = next((other for other in nearby if other.box.center_x > box.center_x), None)
    return left, right


def _classify_leading_mark(box: Box, right: Box, height: float) -> str | None:
    """Classify a mark before the first digit, as in -7 or .5."""
    depth = (box.center_y - right.top) / right.height  # 0 at the digit's top, 1 at its bottom
    if box.center_x > right.left or box.right > right.center_x:
        return None
    if box.width > max(MIN_CHARACTER_SIZE * height, 1.5 * box.height) and box.height < max(
        0.2 * height, 0.5 * box.width
    ):
        return MINUS if 0.12 < depth < 1.25 else None
    return (
        POINT
        if box.size < 0.25 * height and 0.75 < depth < 1.25 and box.measure_distance(right) < 0.7 * height
        else None
    )


def _is_arrowhead(mark: Mark) -> bool:
    """Return whether `mark` is shaped like > or ), so that a dash before it is an arrow's shaft."""
    points, box = _sample_points(mark), mark.box
    depths = (points.imag - box.top) / box.height
    top, middle, bottom = (points.real[abs(depths - depth) <= 0.15] for depth in (0.1, 0.5, 0.9))
    if not (len(top) and len(middle) and len(bottom)):
        return False
    has_central_tip = 0.2 < depths[points.real.argmax()] < 0.8
    return bool(has_central_tip and middle.min() > max(top.mean(), bottom.mean()) + 0.03 * box.height)


def _classify_inner_mark(box: Box, left: Box, right: Box, height: float) -> str | None:
    """Classify a mark between two digits, as in 9.5, 9,5 or 9-5."""
    top, bottom = (left.top + right.top) / 2, (left.bottom + right.bottom) / 2
    depth = (box.center_y - top) / (bottom - top)
    if not left.right - 0.35 * left.width < box.center_x < right.left + 0.35 * right.width:
        return None
    is_between = max(box.measure_x_overlap(left), box.measure_x_overlap(right)) < 0
    if box.width > max(0.25 * height, 2 * box.height) and 0.25 < depth < 0.75:
        return MINUS if is_between and box.top > max(left.top, right.top) + 0.1 * height else None
    if box.size < MAX_POINT_SIZE * height:
        return POINT if depth > (0.35 if is_between else 0.7) else None
    if is_between and box.height < 0.55 * height and box.width < 0.25 * height and box.top > top + 0.45 * height:
        return POINT  # written as a short tick
    descends = box.bottom > max(left.bottom, right.bottom) + 0.1 * height
    return POINT if descends and depth > 0.85 and box.width < 0.5 * height else None
