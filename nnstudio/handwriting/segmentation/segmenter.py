"""Segmentation of a drawing or an image into lines of characters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from nnstudio.handwriting.rasterization import Strokes
from nnstudio.handwriting.segmentation.clutter import remove_clutter
from nnstudio.handwriting.segmentation.confidence import HIGH_CONFIDENCE, LOW_CONFIDENCE, MEDIUM_CONFIDENCE
from nnstudio.handwriting.segmentation.grouping import MAX_MARKS_PER_CHARACTER, find_best_grouping, measure_widest_gap
from nnstudio.handwriting.segmentation.lines import (
    MIN_CHARACTER_SIZE,
    estimate_character_height,
    group_into_lines,
    remove_underlines,
)
from nnstudio.handwriting.segmentation.marks import MAX_MARKS, Box, Character, Line, Mark
from nnstudio.handwriting.segmentation.punctuation import assign_prefixes, find_punctuation, measure_clearance
from nnstudio.nn.arrays import Array

MIN_IMAGE_SIZE = 33  # in pixels; a smaller image, such as one of MNIST's, holds one digit
CANVAS_BOX = Box(0, 0, 1, 1)


@dataclass(frozen=True, eq=False)
class SegmentedNumber:
    lines: Sequence[Line]
    prefixes: Mapping[Character, str]  # the sign or decimal point before a character, where it has one
    marks: Sequence[Mark]  # the input of the segmentation, including marks that it discarded
    frame: Box = CANVAS_BOX  # the edges of the canvas or image, in the marks' coordinates
    is_on_form_line: bool = False  # the unsegmented image would include the line

    @property
    def characters(self) -> list[Character]:
        return [character for line in self.lines for character in line]

    @property
    def needs_segmentation(self) -> bool:
        """False for a single character, which is classified more accurately from the unsegmented input."""
        return len(self.characters) > 1 or bool(self.prefixes) or self.is_on_form_line


class Segmenter:
    """Searches for the grouping of marks into characters that a digit classifier is most confident of.

    `render_characters` returns one row of pixels for each character, and `estimate_confidence` returns a value in
    [0, 1] for each row. Confidences are cached between calls of `segment_strokes`, so that a drawing can be segmented
    again cheaply after each new point.
    """

    def __init__(
        self, estimate_confidence: Callable[[Array], Array], render_characters: Callable[[Sequence[Character]], Array]
    ) -> None:
        self._estimate_confidence, self._render_characters = estimate_confidence, render_characters
        self._marks_by_stroke_id: dict[int, Mark] = {}
        self._confidences: dict[Character, float] = {}

    def segment_strokes(self, strokes: Strokes) -> SegmentedNumber | None:
        """Return the number that `strokes` form, or None if they are at most one character."""
        if not 1 < len(strokes) <= MAX_MARKS:
            return None
        self._marks_by_stroke_id = {
            id(stroke): self._marks_by_stroke_id.get(id(stroke)) or Mark(stroke, is_stroke=True) for stroke in strokes
        }
        marks = list(self._marks_by_stroke_id.values())
        mark_set = set(marks)
        self._confidences = {group: value for group, value in self._confidences.items() if mark_set.issuperset(group)}
        number = self._segment_marks(marks, CANVAS_BOX)
        return number if number.needs_segmentation else None

    def find_number(self, image: Array) -> SegmentedNumber | None:
        """Return the number in a greyscale `image`, or None if it holds at most one character."""
        number = self.segment_image(image)
        return number if number and number.needs_segmentation else None

    def segment_image(self, image: Array) -> SegmentedNumber | None:
        """Like `find_number`, but also return one character of several marks, which may be a rotated number."""
        from nnstudio.handwriting.segmentation.components import find_marks  # imports SciPy

        if max(image.shape) < MIN_IMAGE_SIZE:
            return None
        marks, frame, has_form_line = find_marks(image)
        if not 0 < len(marks) <= MAX_MARKS:
            return None
        self._confidences = {}
        number = self._segment_marks(marks, frame)
        if has_form_line and max(self._get_confidences(number.characters), default=0) >= HIGH_CONFIDENCE:
            number = replace(number, is_on_form_line=True)
        return number if number.needs_segmentation or len(marks) > 1 else None

    def segment_reoriented(
        self, number: SegmentedNumber, transform_points: Callable[[Array], Array]
    ) -> SegmentedNumber:
        """Segment the marks of `number` again, after `transform_points` has rotated or flipped their (x, y) points."""
        marks = [replace(mark, points=transform_points(mark.points)) for mark in number.marks]
        self._confidences = {}
        return self._segment_marks(marks, Box.from_marks(marks))

    def _segment_marks(self, marks: Sequence[Mark], frame: Box) -> SegmentedNumber:
        min_size = MIN_CHARACTER_SIZE * estimate_character_height(marks)
        punctuation = find_punctuation(marks)
        digit_marks = [mark for mark in marks if mark.box.size >= min_size and mark not in punctuation]
        # Strokes that cross are one connected component in an image, so two tall components are seldom one digit.
        merge_cost = 0 if marks[0].is_stroke else 1
        line_marks = group_into_lines(remove_underlines(digit_marks or marks))
        lines = [find_best_grouping(line, self._get_confidences, merge_cost) for line in line_marks]
        lines = [self._merge_implausible_line(line) for line in self._merge_isolated_parts(lines)]
        lines = self._merge_fragments(lines)
        if not marks[0].is_stroke:
            lines = [[part for character in line for part in self._split_touching_digits(character)] for line in lines]
            lines = remove_clutter(lines, self._get_confidences)
        return SegmentedNumber(lines, assign_prefixes(punctuation, lines), marks, frame)

    def _merge_fragments(self, lines: list[list[Character]]) -> list[list[Character]]:
        """Return one character if `lines` is an implausible split of a single digit of high confidence."""
        characters = [character for line in lines for character in line]
        merged = tuple(mark for character in characters for mark in character)
        box = Box.from_marks(merged)
        if len(characters) == 1 or len(merged) > MAX_MARKS_PER_CHARACTER or box.width > 1.1 * box.height:
            return lines
        line_boxes = [Box.from_marks(mark for character in line for mark in character) for line in lines]
        are_touching = any(upper.measure_distance(lower) < 0.08 * box.height for upper, lower in pairwise(line_boxes))
        is_implausible = are_touching or min(self._get_confidences(characters)) < MEDIUM_CONFIDENCE
        return [[merged]] if is_implausible and self._get_confidences([merged])[0] >= HIGH_CONFIDENCE else lines

    def _merge_isolated_parts(self, lines: list[list[Character]]) -> list[list[Character]]:
        """Merge a line's only character into one above or below it, if it is a part: a ring of 8, or a bar of =."""
        for isolated in [line for line in lines if len(line) == 1]:
            candidates = [(line, index) for line in lines if line is not isolated for index in range(len(line))]
            if len(isolated) == 1 and candidates:
                box = Box.from_marks(isolated[0])
                distances = [box.measure_distance(Box.from_marks(line[index])) for line, index in candidates]
                line, index = candidates[distances.index(min(distances))]
                if self._should_merge(isolated[0], line[index]):
                    line[index] += isolated.pop()
        return [line for line in lines if line]

    def _should_merge(self, first: Character, second: Character) -> bool:
        first_box, second_box = Box.from_marks(first), Box.from_marks(second)
        distance = first_box.measure_distance(second_box)
        if len(first + second) > MAX_MARKS_PER_CHARACTER or distance > 0.8 * max(first_box.size, second_box.size):
            return False
        merged_confidence, *part_confidences = self._get_confidences([first + second, first, second])
        if first_box.measure_x_overlap(second_box) > 0 and distance < 0.25 * max(first_box.height, second_box.height):
            return merged_confidence > LOW_CONFIDENCE or min(part_confidences) < MEDIUM_CONFIDENCE
        return max(part_confidences) < MEDIUM_CONFIDENCE

    def _merge_implausible_line(self, line: list[Character]) -> list[Character]:
        """Return one character if `line` appears to be a letter that was split into a digit and a remainder."""
        merged = tuple(mark for character in line for mark in character)
        box = Box.from_marks(merged)
        is_compact = box.width < 1.6 * box.height and measure_widest_gap(merged) < 0.08 * box.height
        if not is_compact or len(line) == 1:
            return line
        is_connected = box.width < 1.1 * box.height and all(
            min(measure_clearance(first, second) for first, second in product(left, right)) < 0.04 * box.height
            for left, right in pairwise(line)
        )
        return [merged] if is_connected or min(self._get_confidences(line)) < LOW_CONFIDENCE else line

    def _split_touching_digits(self, character: Character) -> list[Character]:
        """Split a wide `character` of low confidence at its thinnest columns, if every part has high confidence."""
        from nnstudio.handwriting.segmentation.components import slice_character  # imports SciPy

        box = Box.from_marks(character)
        if box.width < 0.6 * box.height or self._get_confidences([character])[0] >= MEDIUM_CONFIDENCE:
            return [character]
        parts = find_best_grouping(slice_character(character), self._get_confidences)
        return parts if min(self._get_confidences(parts)) >= HIGH_CONFIDENCE else [character]

    def _get_confidences(self, groups: Sequence[Character]) -> list[float]:
        if uncached := [group for group in groups if group not in self._confidences]:
            confidences = self._estimate_confidence(self._render_characters(uncached))
            self._confidences.update(zip(uncached, np.maximum(confidences, 0.01).tolist(), strict=True))
        return [self._confidences[group] for group in groups]
