"""Reading a table whose columns are numeric and categorical features."""

from dataclasses import replace

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Column, TabularPreprocessor
from nnstudio.data.readers.base import MissingLabelsError, ReadContext, ReadResult
from nnstudio.data.readers.tables.amounts import (
    drop_rows_without_amount,
    is_regression_target,
    read_amounts,
    reject_constant_target,
)
from nnstudio.data.readers.tables.categorical_columns import (
    fit_categorical_column,
    read_categorical_column,
    restore_redacted_categories,
)
from nnstudio.data.readers.tables.cells import MISSING_VALUES
from nnstudio.data.readers.tables.class_labels import create_labeled_examples, drop_unlabeled_rows
from nnstudio.data.readers.tables.cleanup import drop_totals_row, merge_one_hot_target, reject_packed_numbers
from nnstudio.data.readers.tables.column_matching import match_columns
from nnstudio.data.readers.tables.feature_selection import drop_target_copies, select_feature_columns
from nnstudio.data.readers.tables.identifiers import find_identifier_columns
from nnstudio.data.readers.tables.numeric_columns import (
    fit_numeric_column,
    has_other_number_format,
    read_numeric_column,
)
from nnstudio.data.readers.tables.table import Table
from nnstudio.data.readers.tables.target_leaks import describe_target_sum
from nnstudio.data.readers.tables.target_selection import find_target_column
from nnstudio.errors import InputError
from nnstudio.formatting import format_count, format_names
from nnstudio.nn.arrays import Array

MAX_CELLS = 200_000_000


def read_feature_table(table: Table, context: ReadContext) -> ReadResult:
    """Return the rows of `table` in the columns of `context.preprocessor`, or choose columns if there is none."""
    if len(table) * table.column_count > MAX_CELLS:
        raise InputError(
            f"the table has {len(table):,} rows of {table.column_count:,} columns; the limit is {MAX_CELLS:,} cells.",
            code="too-large",
        )
    table = drop_totals_row(table, context)
    table = merge_one_hot_target(table, context)
    reject_packed_numbers(table)
    if not isinstance(context.preprocessor, TabularPreprocessor):
        return _read_for_training(table, context)
    if context.requires_labels:
        return _read_for_evaluation(table, context.preprocessor, context)
    return _read_for_prediction(table, context.preprocessor, context)


def _read_for_training(table: Table, context: ReadContext) -> ReadResult:
    identifiers = find_identifier_columns(table)
    target_index = find_target_column(table, identifiers, context)
    target_column = None
    if is_regression_target(table, target_index, context):
        table = drop_rows_without_amount(table, target_index, context)
        target_column = fit_numeric_column(table, target_index, context)
        examples = Examples(np.empty((len(table), 0)), read_amounts(table, target_index, target_column, True, context))
        reject_constant_target(examples.targets, table, target_index)
    else:
        table = drop_unlabeled_rows(table, target_index, MISSING_VALUES, context)
        examples = create_labeled_examples(np.empty((len(table), 0)), table, target_index, context)

    indices = select_feature_columns(table, target_index, identifiers, target_column is not None, context)
    if target_column:
        indices = drop_target_copies(table, indices, examples.targets, context)
    columns = tuple(
        fit_categorical_column(table, index, target_index, context)
        if table.is_categorical(index)
        else fit_numeric_column(table, index, context)
        for index in indices
    )
    if categorical_names := [column.name for column in columns if column.categories]:
        context.add_note(f"Read as categories: {format_names(categorical_names)}.")
    preprocessor = TabularPreprocessor(
        columns=columns,
        header=tuple(table.column_names),
        has_header=table.header is not None,
        target_name=table.column_names[target_index],
        target_column=target_column,
    )
    examples = replace(examples, inputs=_read_inputs(table, indices, columns, True, context))
    if target_column:
        _report_target_sum(examples, preprocessor, context)
    return ReadResult(examples, preprocessor=preprocessor, is_table=True)


def _report_target_sum(examples: Examples, preprocessor: TabularPreprocessor, context: ReadContext) -> None:
    names = {position: column.name for position, column in enumerate(preprocessor.columns) if not column.categories}
    if terms := describe_target_sum(examples.inputs[:, list(names)], list(names.values()), examples.targets):
        context.add_note(
            f"{terms} add up to the target “{preprocessor.target_name}”, so a network only has to add them. Unless "
            "they are known before the target is, exclude them with --leave-out."
        )


def _read_for_evaluation(table: Table, preprocessor: TabularPreprocessor, context: ReadContext) -> ReadResult:
    indices, target_index = match_columns(table, preprocessor, context)
    if target_index is None:
        raise MissingLabelsError(
            f"the table has no labels: the training data has them in column “{preprocessor.target_name}”.",
            code="missing-labels",
        )
    is_regression = context.task == "regression"
    if is_regression:
        table = drop_rows_without_amount(table, target_index, context)
    else:
        table = drop_unlabeled_rows(table, target_index, MISSING_VALUES, context)
    columns = tuple(
        restore_redacted_categories(table, index, column, context)
        for index, column in zip(indices, preprocessor.columns, strict=True)
    )
    target_column = preprocessor.target_column or Column(name=preprocessor.target_name)
    uses_stored_format = not has_other_number_format(table, [*indices, target_index], (*columns, target_column))
    inputs = _read_inputs(table, indices, columns, uses_stored_format, context)
    if is_regression:
        examples = Examples(inputs, read_amounts(table, target_index, target_column, uses_stored_format, context))
    else:
        examples = create_labeled_examples(inputs, table, target_index, context)
    return ReadResult(examples, preprocessor=preprocessor.model_copy(update={"columns": columns}), is_table=True)


def _read_for_prediction(table: Table, preprocessor: TabularPreprocessor, context: ReadContext) -> ReadResult:
    indices, target_index = match_columns(table, preprocessor, context)
    uses_stored_format = not has_other_number_format(table, indices, preprocessor.columns)
    inputs = _read_inputs(table, indices, preprocessor.columns, uses_stored_format, context)
    id_index = next((index for index in find_identifier_columns(table) if index not in (*indices, target_index)), None)
    return ReadResult(
        Examples.from_inputs(inputs),
        preprocessor=preprocessor,
        id_column=None if id_index is None else (table.column_names[id_index], table.get_cells(id_index)),
        row_numbers=table.compute_row_numbers(),
        is_table=True,
    )


def _read_inputs(
    table: Table, indices: list[int], columns: tuple[Column, ...], uses_stored_format: bool, context: ReadContext
) -> Array:
    """Return the columns at `indices` as (row_count, column_count) numbers and category indices; NaN is missing."""
    inputs = np.empty((len(table), len(columns)))
    for position, (index, column) in enumerate(zip(indices, columns, strict=True)):
        context.report_progress(position / len(columns))
        if column.categories:
            inputs[:, position] = read_categorical_column(table, index, column, context)
        else:
            inputs[:, position] = read_numeric_column(table, index, column, uses_stored_format, context)
    if incomplete_count := np.count_nonzero(np.isnan(inputs).any(axis=1)):
        context.add_note(
            f"There are missing values in {incomplete_count:,} of the {format_count(len(table), 'row')}. A missing "
            "number counts as the training rows' mean, and a missing category as none of them."
        )
    return inputs
