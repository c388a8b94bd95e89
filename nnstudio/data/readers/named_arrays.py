"""Assign named arrays, such as X, y_test or train_images, to the inputs and labels of each split."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from nnstudio.data.readers.arrays import read_arrays
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.named_splits import SPLIT_NAME_PATTERNS, match_split_name, read_splits
from nnstudio.errors import InputError
from nnstudio.formatting import format_names
from nnstudio.nn.arrays import Array

MAX_ARRAY_BYTES = 4_000_000_000

_SPLIT_PATTERN = "|".join(SPLIT_NAME_PATTERNS.values())
ARRAY_NAME_PATTERN = re.compile(
    rf"(?:(?P<prefix>{_SPLIT_PATTERN})[ _.-]?(?:set[ _.-])?)?"
    r"(?:(?P<inputs>x|data|images?|imgs?|features|inputs?|samples)|y|labels?|targets?|classes)"
    rf"(?:[ _.-]?(?P<suffix>{_SPLIT_PATTERN}))?",
    re.IGNORECASE,
)

type ArrayLoaders = Mapping[str, Callable[[], Array]]  # by name; an unused array is never loaded


class ArrayRole(NamedTuple):
    split: str
    is_inputs: bool  # otherwise the array holds labels


def parse_array_name(name: str) -> ArrayRole | None:
    """Return the role that `name` indicates, if any. A name without a split belongs to "train"."""
    match = ARRAY_NAME_PATTERN.fullmatch(name)
    if not match:
        return None
    return ArrayRole(match_split_name(match["prefix"] or match["suffix"] or "") or "train", bool(match["inputs"]))


def read_named_arrays(loaders: ArrayLoaders, context: ReadContext) -> ReadResult:
    names_by_role: dict[ArrayRole, str] = {}
    for name in sorted(loaders, key=lambda name: "train" not in name.lower()):  # x_train takes precedence over x
        if role := parse_array_name(name):
            names_by_role.setdefault(role, name)
    splits = [role.split for role in names_by_role if role.is_inputs]
    if not splits or (len(loaders) == 2 and len(names_by_role) == 1):
        return _read_by_size(loaders, context)
    if unused_names := [name for name in loaders if name not in names_by_role.values()]:
        context.add_note(f"These arrays were left out: {format_names(unused_names)}.")

    def read_split(split: str, context: ReadContext) -> ReadResult:
        context.report_progress(list(SPLIT_NAME_PATTERNS).index(split) / len(SPLIT_NAME_PATTERNS))
        labels_name = names_by_role.get(ArrayRole(split, is_inputs=False))
        labels = None if labels_name is None else loaders[labels_name]()
        return read_arrays(loaders[names_by_role[ArrayRole(split, is_inputs=True)]](), labels, context)

    return read_splits({split: partial(read_split, split) for split in splits}, context)


def _read_by_size(loaders: ArrayLoaders, context: ReadContext) -> ReadResult:
    """Read one or two arrays whose names indicate no roles. The largest numeric one holds the inputs."""
    if len(loaders) not in (1, 2):
        message = f"it should hold arrays such as X and y, but holds: {format_names(loaders) or 'nothing'}."
        raise InputError(message, code="unrecognized-layout")
    x, *y = sorted((load() for load in loaders.values()), key=lambda array: (array.dtype.kind in "SU", -array.size))
    if y:
        context.add_note("Of its two arrays, the smaller was taken for the labels.")
    return read_arrays(x, y[0] if y else None, context)
