"""Marks, their bounding boxes, and the characters that they form. A mark is a stroke or a connected component."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nnstudio.nn.arrays import Array

MAX_MARKS = 400  # an input with more is a page of text or a texture, and is not segmented


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_marks(cls, marks: Iterable[Mark]) -> Box:
        lefts, tops, rights, bottoms = zip(*(mark.box for mark in marks), strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def size(self) -> float:
        return max(self.width, self.height)

    @property
    def center_x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def center_y(self) -> float:
        return (self.top + self.bottom) / 2

    def measure_x_overlap(self, other: Box) -> float:
        """Return the length of the shared range of x. A negative value is the width of the gap."""
        return min(self.right, other.right) - max(self.left, other.left)

    def measure_y_overlap(self, other: Box) -> float:
        """Return the length of the shared range of y. A negative value is the height of the gap."""
        return min(self.bottom, other.bottom) - max(self.top, other.top)

    def measure_distance(self, other: Box) -> float:
        """Return the larger of the horizontal and the vertical gap, or 0 if the boxes intersect."""
        return max(0, -self.measure_x_overlap(other), -self.measure_y_overlap(other))


@dataclass(frozen=True, eq=False)
class Mark:
    points: Array  # (point_count, 2): x, then y downwards. The path of a stroke, or every pixel of a component
    is_stroke: bool

    @cached_property
    def box(self) -> Box:
        return Box(*self.points.min(axis=0).tolist(), *self.points.max(axis=0).tolist())


Character = tuple[Mark, ...]
Line = Sequence[Character]  # from left to right


def create_character_mask(character: Character) -> Array:
    """Return the boolean mask of a `character` that consists of connected components, cropped to its bounding box."""
    points = np.concatenate([mark.points for mark in character])
    columns, rows = (points - points.min(axis=0)).T
    mask = np.zeros((rows.max() + 1, columns.max() + 1), bool)
    mask[rows, columns] = True
    return mask
