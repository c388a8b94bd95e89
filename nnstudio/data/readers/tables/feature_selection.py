"""Choosing the feature columns of a training table."""

import numpy as np

from nnstudio.data.preprocessing.tabular import MAX_COLUMNS
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.tables.cells import MISSING_VALUES
from nnstudio.data.readers.tables.table import Table
from nnstudio.data.readers.tables.target_leaks import is_rescaled_copy
from nnstudio.data.readers.tables.target_selection import are_one_to_one, is_target_name
from nnstudio.data.readers.tables.target_types import find_distinct_numbers
from nnstudio.data.readers.tables.text_columns import describe_unusable_text
from nnstudio.errors import InputError
from nnstudio.formatting import format_names
from nnstudio.nn.arrays import Array


def select_feature_columns(
    table: Table, target_index: int, identifiers: dict[int, str], is_regression: bool, context: ReadContext
) -> list[int]:
    """Return the indices of the feature columns. `identifiers` is the result of `find_identifier_columns`."""
    # Amounts that hardly repeat match any column of distinct values one to one, so that shows no leak.
    has_repeats = not is_regression or len(find_distinct_numbers(table, target_index)) <= len(table) / 2
    copied_index = target_index if has_repeats else None
    indices, text_notes = [], []
    for index in _apply_column_options(table, target_index, context):
        if context.options.columns:  # an explicit list overrides every heuristic
            reason = ""
        else:
            reason = identifiers.get(index) or _describe_unusable_column(table, index, copied_index, context)
        if not reason:
            indices.append(index)
            continue
        note = f"“{table.column_names[index]}” was left out: {reason}."
        context.add_note(note)
        if table.is_categorical(index):
            text_notes.append(note)
    if not indices:
        reason = "the table has nothing to learn from: apart from the labels, no column is a feature."
        raise InputError(" ".join([reason, *text_notes[:3]]), code="no-features")
    if len(indices) > MAX_COLUMNS:
        raise InputError(
            f"the table has {len(indices):,} feature columns; the limit is {MAX_COLUMNS:,}.", code="too-large"
        )
    return indices


def drop_target_copies(table: Table, indices: list[int], amounts: Array, context: ReadContext) -> list[int]:
    """Return `indices` without the copies of `amounts`, unless nothing else is left, as on a straight line."""
    copies = [index for index in indices if is_rescaled_copy(table.get_numbers(index), amounts)]
    if context.options.columns or copies == indices:
        return indices
    for index in copies:
        context.add_note(f"“{table.column_names[index]}” was left out: it copies the target, and would leak it.")
    return [index for index in indices if index not in copies]


def _apply_column_options(table: Table, target_index: int, context: ReadContext) -> list[int]:
    """Return the indices, other than the target's, that the options `columns` and `leave_out` allow."""
    options, names = context.options, table.column_names
    candidates = set(range(table.column_count)) - {target_index}
    excluded = {table.find_column(name) for name in options.leave_out or ()}
    if options.columns is not None:
        requested = {table.find_column(name) for name in options.columns}
        if target_index in requested:
            raise InputError(
                f"column “{names[target_index]}” holds the labels, so it cannot also be a feature.",
                code="label-as-feature",
            )
        excluded |= candidates - requested
    if excluded:
        context.add_note(f"Left out, as asked: {format_names(names[index] for index in sorted(excluded))}.")
    return sorted(candidates - excluded)


def _describe_unusable_column(table: Table, index: int, target_index: int | None, context: ReadContext) -> str:
    """Return why the column at `index` is not a feature, or "". A measurement is kept however predictive it is."""
    if not table.has_text(index) and np.isnan(table.get_numbers(index)).all():
        return "it is empty" if table.get_cells(index).is_in(MISSING_VALUES).all() else ""
    may_copy_target = table.has_text(index) or is_target_name(table.column_names[index])
    if (
        may_copy_target
        and target_index is not None
        and are_one_to_one(table.get_cells(index), table.get_cells(target_index))
    ):
        return "it matches the labels one to one, and would leak them"
    if table.is_categorical(index) and not context.uses_version_2_rules:
        return describe_unusable_text(table.text_columns[index])
    return ""
