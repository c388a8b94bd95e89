"""Removal of the characters of a photo that are not writing, such as stains and parts of nearby objects."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nnstudio.handwriting.segmentation.confidence import MEDIUM_CONFIDENCE, ConfidenceGetter
from nnstudio.handwriting.segmentation.marks import Box, Character


def remove_clutter(lines: list[list[Character]], get_confidences: ConfidenceGetter) -> list[list[Character]]:
    """Remove characters whose height is unlike that of the confident digits, and lines without a confident digit."""
    characters = [character for line in lines for character in line]
    confidences = zip(characters, get_confidences(characters), strict=True)
    digits = {character for character, confidence in confidences if confidence >= MEDIUM_CONFIDENCE}
    if not digits:
        return lines
    height = float(np.percentile([Box.from_marks(digit).height for digit in digits], 75))

    def has_digit_height(character: Character) -> bool:
        min_ratio, max_ratio = (0.35, 3) if character in digits else (0.5, 1.7)
        return min_ratio < Box.from_marks(character).height / height < max_ratio

    def filter_line(line: list[Character]) -> list[Character]:
        """Keep also a mark in the gap between two digits, which may be an operator."""
        retained = list(filter(has_digit_height, line))
        neighbors = list(pairwise(map(Box.from_marks, retained)))
        return [
            character
            for character in line
            if character in retained or _is_operator(Box.from_marks(character), neighbors, height)
        ]

    return [line for line in map(filter_line, lines) if digits.intersection(line)]


def _is_operator(box: Box, neighbors: Sequence[tuple[Box, Box]], height: float) -> bool:
    """Return whether `box` is larger than noise, and lies strictly between one (left, right) pair of `neighbors`."""
    return box.size > 0.3 * height and any(
        left.right < box.left and box.right < right.left and box.measure_y_overlap(left) > 0
        for left, right in neighbors
    )
