"""Converting a table's target column to classes."""

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.labels import fold_case, strip_trailing_period
from nnstudio.data.readers.base import MissingLabelsError, ReadContext
from nnstudio.data.readers.tables.cells import Cells
from nnstudio.data.readers.tables.table import Table
from nnstudio.data.readers.tables.text_columns import find_na_categories
from nnstudio.errors import InputError
from nnstudio.formatting import format_count
from nnstudio.nn.arrays import Array


def drop_unlabeled_rows(
    table: Table, target_index: int, missing_values: set[str], context: ReadContext, may_be_class: bool = True
) -> Table:
    """Drop the rows whose label is one of `missing_values`, unless that value is a class, such as "Na" or "NA"."""
    cells = table.get_cells(target_index)
    has_na_classes = may_be_class and not context.uses_version_2_rules
    classes = (set(context.classes) or find_na_categories(cells)) if has_na_classes else set()
    is_missing = cells.is_in(missing_values, exclude=classes)
    if not context.classes and classes:
        context.add_note(f"The label “{min(classes)}” was read as a class, not as a missing value.")
    if is_missing.all():
        raise MissingLabelsError(
            f"the table has no labels: column “{table.column_names[target_index]}” is empty.", code="missing-labels"
        )
    if is_missing.any():
        row_count, first_line = format_count(int(is_missing.sum()), "row"), table.line_numbers[is_missing.argmax()]
        noun = "label" if may_be_class else "target"
        context.add_note(f"Left out because the {noun} is missing: {row_count}, the first on line {first_line}.")
    return table.select_rows(~is_missing)


def create_labeled_examples(inputs: Array, table: Table, target_index: int, context: ReadContext) -> Examples:
    """Return `inputs`, one for each row of `table`, with the classes of the column at `target_index`."""
    cells = table.get_cells(target_index)
    _check_class_count(cells, table, target_index, context)
    labels = cells.values
    if not context.options.as_stored:
        _check_stray_labels(cells, table, context)
        labels = _merge_label_variants(cells, context)
    distinct = Examples.from_labels(np.empty((len(labels), 0)), labels)
    return Examples(inputs, distinct.targets[cells.codes], distinct.classes)


def _check_class_count(cells: Cells, table: Table, target_index: int, context: ReadContext) -> None:
    """Raise InputError if a file for a classifier has amounts where the training data has `context.classes`."""
    is_declared = context.options.as_stored or context.options.task == "classification"
    if not context.classes or is_declared or set(cells.values) <= set(context.classes):
        return
    numbers = cells.numeric_values[~np.isnan(cells.numeric_values)]
    if len(numbers) > max(len(context.classes), 20 if (numbers % 1).any() else max(100, len(table) / 4)):
        raise InputError(
            f"the label column “{table.column_names[target_index]}” has {len(numbers):,} distinct numbers, but the "
            f"training data has {len(context.classes):,} classes.",
            code="wrong-task",
        )


def _check_stray_labels(cells: Cells, table: Table, context: ReadContext) -> None:
    """Raise InputError for text among numeric labels if it is far rarer than they are. Otherwise it is a class."""
    is_number = ~np.isnan(cells.numeric_values)
    text_rows = np.flatnonzero(cells.is_text).tolist()
    if np.count_nonzero(is_number) < 2 or not 0 < len(text_rows) <= len(table) / 10:
        return
    label, counts = cells.get_value(text_rows[0]), np.bincount(cells.codes)
    is_rare = counts[cells.codes[text_rows]].max() <= max(1, np.median(counts[is_number]) / 20)
    if is_rare and label not in context.classes:
        raise InputError(
            f"line {table.line_numbers[text_rows[0]]} has the label “{label[:40]}”, but the other labels are numbers. "
            "Correct it.",
            code="invalid-label",
        )


def _merge_label_variants(cells: Cells, context: ReadContext) -> list[str]:
    """Return the class name for each of `cells.values`.

    "Cat", "cat" and "cat." are one class, named as in `context.classes`, or else as in most rows. "A" and "a" are two.
    """
    name_by_key = {fold_case(name): name for name in [*cells.sort_by_frequency(), *context.classes] if len(name) > 1}
    name_by_key |= {fold_case(f"{name}."): name for name in context.classes}
    known_names = set(context.classes or cells.values)

    def find_class_name(value: str) -> str:
        if value not in context.classes and not context.uses_version_2_rules:
            stem = strip_trailing_period(value)
            value = stem if stem in known_names or fold_case(stem) in name_by_key else value
        return value if value in context.classes else name_by_key.get(fold_case(value), value)

    names = list(map(find_class_name, cells.values))
    if renamed := [(value, name) for value, name in zip(cells.values, names, strict=True) if value != name]:
        value, name = renamed[0]
        context.add_note(f"Labels that differ only in case or a full stop are one class: “{value}” is “{name}”.")
    return names
