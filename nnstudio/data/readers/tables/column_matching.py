"""Matching the columns of a table to those that a run was trained on."""

from nnstudio.data.labels import fold_case, normalize_class_name
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.tables.cells import MISSING_VALUES
from nnstudio.data.readers.tables.headers import normalize_column_name
from nnstudio.data.readers.tables.identifiers import is_row_counter
from nnstudio.data.readers.tables.table import Table
from nnstudio.data.readers.tables.target_selection import resolve_target_option
from nnstudio.errors import InputError
from nnstudio.formatting import format_count, format_names

ROW_COUNTER_NAME = "row number"


def match_columns(
    table: Table, preprocessor: TabularPreprocessor, context: ReadContext
) -> tuple[list[int], int | None]:
    """Return the index in `table` of each of `preprocessor.columns`, and the target's index or None."""
    has_names = preprocessor.has_header and table.header is not None
    names = table.column_names if has_names else _infer_column_names(table, preprocessor, context)
    index_by_key = {normalize_column_name(name): index for index, name in enumerate(names)}
    feature_names = [column.name for column in preprocessor.columns]
    if missing_names := [name for name in feature_names if normalize_column_name(name) not in index_by_key]:
        raise InputError(
            f"the table lacks columns that the training data has: {format_names(missing_names)}.",
            code="missing-columns",
        )
    feature_indices = [index_by_key[normalize_column_name(name)] for name in feature_names]
    target_index = index_by_key.get(normalize_column_name(preprocessor.target_name))
    if target_index is None and context.options.label_column and context.requires_labels:
        target_index = resolve_target_option(table, context.options.label_column, range(table.column_count))

    if feature_indices != sorted(feature_indices):
        context.add_note("Its columns are in another order than the training data's, and were matched by name.")
    known_keys = set(map(normalize_column_name, preprocessor.header))
    extra_names = [
        name
        for index, name in enumerate(names)
        if normalize_column_name(name) not in known_keys and index != target_index
    ]
    if extra_names:
        context.add_note(f"Not in the training data, and left out: {format_names(extra_names)}.")
    return feature_indices, None if target_index in feature_indices else target_index


def _infer_column_names(table: Table, preprocessor: TabularPreprocessor, context: ReadContext) -> list[str]:
    """Return names for the columns of `table` by position.

    It may have all the training table's columns or only the features, with or without the target and a row counter.
    """
    header, target_name = preprocessor.header, preprocessor.target_name
    feature_names = [column.name for column in preprocessor.columns]
    subsets = ({*header}, {*header} - {target_name}, {*feature_names, target_name}, {*feature_names})
    layouts = [[name for name in header if name in subset] for subset in subsets]
    if is_row_counter(table, 0):
        counted_layouts = [[ROW_COUNTER_NAME, *names] for names in layouts]
        # Amounts do not show which column is the target. The counter may then be a curve's x, or the table's own.
        may_be_known_column = context.requires_labels or len(feature_names) == 1 or header[0] not in feature_names
        is_known_column = context.task == "regression" and may_be_known_column
        layouts = [*layouts, *counted_layouts] if is_known_column else [*counted_layouts, *layouts]
    for names in layouts:
        if len(names) == table.column_count and _matches_target_position(table, names, preprocessor, context):
            if preprocessor.has_header or names[0] == ROW_COUNTER_NAME:
                context.add_note(f"It has no header, so its columns were taken to be {format_names(names)}.")
            return names
    raise InputError(
        f"the rows have {format_count(table.column_count, 'field')}, but this run takes {len(feature_names)}: "
        f"{format_names(feature_names)}.",
        code="input-shape-mismatch",
    )


def _matches_target_position(
    table: Table, names: list[str], preprocessor: TabularPreprocessor, context: ReadContext
) -> bool:
    """Return whether `context.classes` occur in the target column of `names`, and not in a last, numeric feature."""
    class_keys = {fold_case(name) for name in context.classes}

    def has_known_class(index: int) -> bool:
        values = table.get_cells(index).values[:50]
        return any(fold_case(normalize_class_name(value.removesuffix("."))) in class_keys for value in values)

    if preprocessor.target_name not in names:
        last = table.column_count - 1
        return not (table.has_text(last) and has_known_class(last) and not preprocessor.columns[-1].categories)
    index = names.index(preprocessor.target_name)
    return not class_keys or has_known_class(index) or bool(table.get_cells(index).is_in(MISSING_VALUES).all())
