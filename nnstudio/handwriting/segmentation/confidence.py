"""A classifier's confidence that a group of marks is one digit."""

from collections.abc import Callable, Sequence

from nnstudio.handwriting.segmentation.marks import Character

ConfidenceGetter = Callable[[Sequence[Character]], list[float]]  # the largest output for each character

HIGH_CONFIDENCE = 0.85
MEDIUM_CONFIDENCE = 0.6
LOW_CONFIDENCE = 0.4
