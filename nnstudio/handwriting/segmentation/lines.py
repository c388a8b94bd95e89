"""Assignment of marks to lines of text, from their bounding boxes alone."""

from collections.abc import Sequence

import numpy as np

from nnstudio.handwriting.segmentation.marks import Box, Mark

# As fractions of the character height.
MIN_CHARACTER_SIZE = 0.15  # a smaller mark is not a character by itself
MAX_PART_DISTANCE = 0.4  # from a character to a detached part of it, such as a serif
MIN_TALL_HEIGHT = 0.45  # a shorter mark is only part of a character


def estimate_character_height(marks: Sequence[Mark]) -> float:
    """Return the median height of the taller `marks`, which are whole characters or nearly so."""
    heights = sorted(mark.box.height for mark in marks)
    tall_heights = [height for height in heights if height >= heights[-1] / 2]
    return max(float(np.median(tall_heights)), 0.1 * max(mark.box.width for mark in marks), 1e-9)


def select_tall_marks(marks: Sequence[Mark]) -> list[Mark]:
    """Return the marks that are tall enough to be a character, or its main part."""
    min_height = MIN_TALL_HEIGHT * estimate_character_height(marks)
    return [mark for mark in marks if mark.box.height >= min_height]


def remove_underlines(marks: Sequence[Mark]) -> list[Mark]:
    height = estimate_character_height(marks)
    tall_boxes = [mark.box for mark in select_tall_marks(marks)]

    def is_underline(box: Box) -> bool:
        max_bottom = box.bottom + 0.1 * height
        underlined_count = sum(other.measure_x_overlap(box) > 0 and other.bottom < max_bottom for other in tall_boxes)
        return box.width > 1.3 * height and box.height < 0.3 * height and underlined_count > 1

    return [mark for mark in marks if not is_underline(mark.box)]


def group_into_lines(marks: Sequence[Mark]) -> list[list[Mark]]:
    """Return the lines from top to bottom. A short mark joins the line of the nearest tall mark, if that is near."""
    height = estimate_character_height(marks)
    max_distance = MAX_PART_DISTANCE * height
    tall_marks = select_tall_marks(marks) or list(marks)
    lines = _join_slanted_lines(_link_aligned_marks(tall_marks), height)
    line_by_mark = {mark: line for line in lines for mark in line}
    unassigned = []
    for mark in marks:
        if mark not in line_by_mark:
            nearest = min(tall_marks, key=lambda other: measure_weighted_gap(mark.box, other.box))
            if mark.box.measure_distance(nearest.box) <= max_distance or _is_aligned(mark.box, nearest.box):
                line_by_mark[nearest].append(mark)
            else:
                unassigned.append(mark)
    return sorted(lines + _link_aligned_marks(unassigned), key=lambda line: Box.from_marks(line).center_y)


def measure_weighted_gap(first: Box, second: Box) -> float:
    """Return the horizontal gap plus twice the vertical gap, which may separate two lines."""
    return max(0, -first.measure_x_overlap(second)) + 2 * max(0, -first.measure_y_overlap(second))


def _link_aligned_marks(marks: Sequence[Mark]) -> list[list[Mark]]:
    """Append each mark, from left to right, to a line whose last three marks it is aligned with. A line may slope."""
    lines: list[list[Mark]] = []
    for mark in sorted(marks, key=lambda mark: mark.box.left):
        aligned_lines = [line for line in lines if any(_is_aligned(mark.box, other.box) for other in line[-3:])]
        if not aligned_lines:
            lines.append([mark])
            continue
        best = max(aligned_lines, key=lambda line: max(mark.box.measure_y_overlap(other.box) for other in line[-3:]))
        for line in aligned_lines:
            if line is not best and len(line) == len(best) == 1:  # such as the two rings of an 8, beside a whole digit
                best.append(line[0])
                lines.remove(line)
                break
        best.append(mark)
    return lines


def _join_slanted_lines(lines: Sequence[list[Mark]], height: float) -> list[list[Mark]]:
    """Join each line to one that ends just before it starts. Separate lines of text share columns; these do not."""
    joined: list[list[Mark]] = []
    for line in lines:
        first = line[0].box
        for previous in joined:
            last = max((mark.box for mark in previous), key=lambda box: box.right)
            x_overlap, y_overlap = last.measure_x_overlap(first), last.measure_y_overlap(first)
            is_after = x_overlap < 0.4 * min(last.width, first.width) and last.left < first.left
            if is_after and -x_overlap < 1.2 * height and -y_overlap < 0.5 * height:
                previous.extend(line)
                break
        else:
            joined.append(line)
    return joined


def _is_aligned(first: Box, second: Box) -> bool:
    return first.measure_y_overlap(second) >= 0.35 * min(first.height, second.height)
