"""Choosing the target column of a feature table. `class_labels` or `amounts` converts it to targets."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from nnstudio.data.examples import MAX_CLASSES
from nnstudio.data.labels import fold_case
from nnstudio.data.readers.base import AmbiguousColumnError, ReadContext
from nnstudio.data.readers.tables.cells import MISSING_VALUES, Cells
from nnstudio.data.readers.tables.headers import normalize_column_name
from nnstudio.data.readers.tables.table import Table
from nnstudio.data.readers.tables.target_types import (
    are_class_indices,
    can_hold_classes,
    find_distinct_numbers,
    has_quantity_name,
    has_regression_target_name,
    is_continuous_target,
)
from nnstudio.data.readers.tables.text_columns import describe_unusable_text
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array

COMMON_TARGET_NAMES = ("label", "labels", "class", "target", "digit", "category", "y")
TARGET_NAMES = (*COMMON_TARGET_NAMES, "classes", "species", "variety", "outcome", "diagnosis", "survived", "letter")
TASK_NEUTRAL_NAMES = ("target", "y", "outcome")  # those of TARGET_NAMES that do not imply classes
FEATURE_NAMES = ("category", "class", "species", "variety")  # those that are often a feature in regression data
# A first column of text with such a name is as likely to be a feature as the target.
COVARIATE_NAME = re.compile(r"sex|gender|region|city|country|state|location|neighbou?rhood|brand|make|month|day|season")
MAX_SUGGESTION_COLUMNS = 100  # columns that are searched for alternative targets


def find_target_column(table: Table, identifier_indices: Collection[int], context: ReadContext) -> int:
    """Return the column that `context.options.label_column` or the header names, or else infer one."""
    requested_name = context.options.label_column
    if not requested_name and table.declared_target:
        return table.find_column(table.declared_target)
    indices = [
        index
        for index in range(table.column_count)
        if index not in identifier_indices or can_hold_classes(table, index)
    ]
    if len(indices) < 2:
        raise InputError(
            "the table has nothing to learn from: it needs a label column and at least one feature column.",
            code="no-features",
        )
    if requested_name:
        return resolve_target_option(table, requested_name, indices)
    target_index = _infer_target_column(table, indices, context)
    context.add_note(f"“{table.column_names[target_index]}” was taken for the labels.")
    return target_index


def resolve_target_option(table: Table, label_column: str, indices: Sequence[int]) -> int:
    """Return the index that `label_column` selects. "first" and "last" refer to the ends of `indices`."""
    if label_column == "first":
        return indices[0]
    return indices[-1] if label_column == "last" else table.find_column(label_column)


def is_target_name(name: str) -> bool:
    """Return whether `name` is one of TARGET_NAMES, with an optional suffix as in "class_id" or "Target name"."""
    return re.sub(" ?(id|name|code|number)$", "", normalize_column_name(name)) in TARGET_NAMES


def are_one_to_one(first: Cells, second: Cells) -> bool:
    """Return whether each column determines the other, in the rows where both have a value."""
    max_value_count = 2 * MAX_CLASSES
    if max(len(first.values), len(second.values)) > max_value_count:
        return False
    is_complete = ~(first.is_in(MISSING_VALUES) | second.is_in(MISSING_VALUES))
    first_codes, second_codes = (_encode_ignoring_case(cells)[is_complete] for cells in (first, second))
    pair_count = len(np.unique(first_codes * max_value_count + second_codes))
    is_bijection = 1 < pair_count == len(np.unique(first_codes)) == len(np.unique(second_codes))
    return is_bijection and bool(is_complete.mean() > 0.5)


def create_column_error(reason: str, code: str, table: Table, likely_indices: Sequence[int]) -> AmbiguousColumnError:
    """Return an error that offers every column of `table` as the target, starting with `likely_indices`."""
    names = table.column_names
    error = AmbiguousColumnError(reason, code=code)
    error.columns = names
    error.label_choices = list(dict.fromkeys([*(names[index] for index in likely_indices), *names]))
    return error


def _infer_target_column(table: Table, indices: list[int], context: ReadContext) -> int:
    """Return the only one of `indices` that has a target's name, or else the only end that can be the target."""
    named_indices = _find_named_targets(table, indices, allows_curve=not context.uses_version_2_rules)
    if context.uses_version_2_rules:
        candidates = _narrow_named_targets(table, named_indices, indices) or _find_class_ends(table, indices)
    else:
        candidates = _find_candidates(table, named_indices, indices, context.task)
        if len(candidates) == 1 and context.task != "classification":
            candidates += _find_competing_amounts(table, candidates[0], indices, context)
        left_out = {table.find_column(name) for name in context.options.leave_out or ()}
        candidates = [index for index in candidates if index not in left_out or can_hold_classes(table, index)]
    if len(candidates) != 1:
        raise _create_ambiguity_error(table, candidates, indices)
    return candidates[0]


def _find_candidates(table: Table, named_indices: list[int], indices: list[int], task: str | None) -> list[int]:
    """Return the columns that their name or their position makes the likeliest targets for `task`."""
    first, last = indices[0], indices[-1]
    if task != "classification":
        neutral_indices = [index for index in named_indices if _get_key(table, index) in TASK_NEUTRAL_NAMES]
        if amount_indices := [index for index in neutral_indices if task or is_continuous_target(table, index)]:
            return amount_indices
    if task == "regression":
        named_indices = [index for index in named_indices if not table.is_categorical(index)]
        return _narrow_named_targets(table, named_indices, indices) or [last]
    if named_indices:
        return _narrow_named_targets(table, named_indices, indices)
    if task is None and _is_named_amount(table, last):
        return [last]
    ends = _find_class_ends(table, indices)
    if last in ends or (first in ends and (task or _is_leading_target(table, indices))):
        return [index for index in ends if not _is_unusable_text(table, index)]
    return [] if table.is_categorical(last) and not is_continuous_target(table, last) else [last]


def _find_competing_amounts(table: Table, candidate: int, indices: list[int], context: ReadContext) -> list[int]:
    """Return the columns of amounts that are as likely to be the target as `candidate` is."""
    key, last = _get_key(table, candidate), indices[-1]
    if is_target_name(key):
        return [last] if key in FEATURE_NAMES and candidate != last and _is_named_amount(table, last) else []
    if candidate != last and COVARIATE_NAME.fullmatch(key) and is_continuous_target(table, last):
        return [last]
    if has_quantity_name(table, candidate) or len(table.get_cells(candidate).values) == 2:
        return []
    feature_indices = {table.find_column(name) for name in context.options.columns or ()}
    return [
        index
        for index in indices
        if index != candidate
        and index not in feature_indices
        and has_regression_target_name(table, index)
        and is_continuous_target(table, index)
    ]


def _is_named_amount(table: Table, index: int) -> bool:
    return has_quantity_name(table, index) and is_continuous_target(table, index)


def _get_key(table: Table, index: int) -> str:
    return normalize_column_name(table.column_names[index])


def _find_named_targets(table: Table, indices: list[int], allows_curve: bool) -> list[int]:
    keys = list(map(normalize_column_name, table.column_names))
    is_y_coordinate = "x" in keys and not (allows_curve and len(indices) == 2)  # x and y alone are a curve
    return [
        index
        for index in indices
        if is_target_name(table.column_names[index]) and not (is_y_coordinate and keys[index] == "y")
    ]


def _narrow_named_targets(table: Table, named_indices: list[int], indices: list[int]) -> list[int]:
    """Return the likeliest of `named_indices`. Of equivalent columns, prefer text; of others, an end of `indices`."""
    candidates = [index for index in named_indices if can_hold_classes(table, index)] or named_indices
    if len(candidates) < 2:
        return candidates
    if all(are_one_to_one(table.get_cells(candidates[0]), table.get_cells(index)) for index in candidates[1:]):
        return [max(candidates, key=table.has_text)]
    return [index for index in candidates if index in (indices[0], indices[-1])] or candidates


def _find_class_ends(table: Table, indices: list[int]) -> list[int]:
    """Return those of the first and last of `indices` that plausibly hold classes."""
    first, last = indices[0], indices[-1]
    ends = [index for index in (first, last) if can_hold_classes(table, index)]
    if len(ends) < 2:
        return ends
    if not table.has_text(first):  # for example, ages in the first column and a few classes in the last
        first_value_count, last_value_count = (len(table.get_cells(index).values) for index in ends)
        if first_value_count > max(20, 3 * last_value_count):
            return [last]
    if len(indices) > 3 and table.has_text(first) != table.has_text(last):
        # An integer column with the same maximum as its neighbour is one more feature on the same scale.
        text_end, numeric_end, neighbor = (
            (first, last, indices[-2]) if table.has_text(first) else (last, first, indices[1])
        )
        end_max, neighbor_max = (np.nan_to_num(table.get_numbers(index)).max() for index in (numeric_end, neighbor))
        if end_max == neighbor_max > 2:
            return [text_end]
    return ends


def _is_leading_target(table: Table, indices: list[int]) -> bool:
    """Return whether the first of `indices` is the target, given that the last cannot hold classes."""
    first, *feature_indices = indices
    if table.is_categorical(indices[-1]):
        return True
    if has_quantity_name(table, indices[-1]):
        return False
    if table.has_text(first):  # among other categorical columns, it is only one more feature
        return not any(table.has_text(index) and can_hold_classes(table, index) for index in feature_indices)
    return table.header is None and are_class_indices(find_distinct_numbers(table, first))


def _is_unusable_text(table: Table, index: int) -> bool:
    return table.has_text(index) and bool(describe_unusable_text(table.text_columns[index]))


def _create_ambiguity_error(table: Table, candidates: list[int], indices: list[int]) -> AmbiguousColumnError:
    """Return the error for several `candidates`, or for none."""
    names = table.column_names
    if candidates:
        quoted_names = " and ".join(f"“{names[index]}”" for index in candidates[:4])
        reason = f"{quoted_names} could each be the labels. Choose one with --label-column."
        return create_column_error(reason, "ambiguous-label-column", table, candidates[::-1])
    searched_indices = indices[:MAX_SUGGESTION_COLUMNS]
    alternatives = [index for index in searched_indices if _is_named_amount(table, index)]
    alternatives += [index for index in searched_indices if can_hold_classes(table, index)]
    example = f", such as “{names[alternatives[0]]}”," if alternatives else ""
    reason = f"no column is clearly the target. Name one{example} with --label-column."
    return create_column_error(reason, "no-label-column", table, alternatives or [indices[-1], indices[0]])


def _encode_ignoring_case(cells: Cells) -> Array:
    """Return a code for each row that is equal for "Cat" and "cat". Single characters keep their case."""
    keys = [value if len(value) == 1 else fold_case(value) for value in cells.values]
    codes: Array = np.unique(keys, return_inverse=True)[1][cells.codes]
    return codes
