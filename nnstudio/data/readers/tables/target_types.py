"""Whether a column's values suit classification or regression."""

import re

import numpy as np

from nnstudio.data.examples import MAX_CLASSES
from nnstudio.data.readers.tables.table import Table
from nnstudio.nn.arrays import Array

CLASS_NAME = re.compile(r"\b(labels?|class(es)?|category|digit|letter|species|code|id)\b")
QUANTITY_NAME = re.compile(
    r"\b(\w*price|costs?|charges?|expenses?|fares?|fees?|salary|wages?|income|revenue|profit|sales|rent|amount|total"
    r"|value|count|cnt|score|rating|yield|demand|strength|consumption|mpg|medv|tip|premium|spend|spent)\b"
)
# Quantities that are seldom a feature.
REGRESSION_TARGET_NAME = re.compile(r"((sale|selling|house) ?)?price|median house value|medv|charges|mpg")


def can_hold_classes(table: Table, index: int) -> bool:
    """Return whether the column at `index` has few distinct values for its row count, and at least two."""
    row_count = len(table)
    if table.is_categorical(index):
        return 2 <= len(table.text_columns[index].values) <= min(MAX_CLASSES, 0.7 * row_count)
    values = find_distinct_numbers(table, index)
    max_class_count = min(5, row_count / 10) if (values % 1).any() else min(100, max(2, row_count / 3))
    return 2 <= len(values) <= max_class_count


def is_continuous_target(table: Table, index: int) -> bool:
    """Return whether the column at `index` holds amounts. A few repeated values, such as grades, are classes."""
    values = find_distinct_numbers(table, index)
    value_count, row_count, has_fractions = len(values), len(table), bool((values % 1).any())
    is_named_quantity = has_quantity_name(table, index)
    if table.is_categorical(index):
        has_invalid_cells = table.text_columns[index].is_text.mean() < 0.5 and (has_fractions or is_named_quantity)
        if not has_invalid_cells:
            return False
    if value_count > 10 and is_named_quantity:
        return True
    if value_count == 1:  # a constant, which is an error in either task
        return not has_class_name(table, index) and (is_named_quantity or not are_class_indices(values))
    number_count = int(np.count_nonzero(~np.isnan(table.get_numbers(index))))
    rarely_repeats = value_count > max(2, 0.7 * number_count)
    if has_fractions:
        return rarely_repeats or value_count > min(20, max(5, row_count / 3))
    if value_count > max(100, row_count / 4):
        return True
    if has_class_name(table, index):
        return False
    if are_class_indices(values):  # a truth table may have one row for each class
        return rarely_repeats and (is_named_quantity or table.column_count == 2)
    is_curve = sorted(map(_split_words, table.column_names)) == ["x", "y"]
    return is_curve or rarely_repeats or value_count > min(20, max(5, row_count / 2))


def is_continuous_image_target(table: Table, index: int) -> bool:
    """Like `is_continuous_target`, but images often have many classes, which have arbitrary integer codes."""
    values = find_distinct_numbers(table, index)
    if (values % 1).any() or has_quantity_name(table, index):
        return is_continuous_target(table, index)
    return len(values) > (MAX_CLASSES if are_class_indices(values) else max(100, len(table) / 4))


def has_class_name(table: Table, index: int) -> bool:
    return bool(CLASS_NAME.search(_split_words(table.column_names[index])))


def has_regression_target_name(table: Table, index: int) -> bool:
    return bool(REGRESSION_TARGET_NAME.fullmatch(_split_words(table.column_names[index])))


def has_quantity_name(table: Table, index: int) -> bool:
    return bool(QUANTITY_NAME.search(_split_words(table.column_names[index]))) and not has_class_name(table, index)


def find_distinct_numbers(table: Table, index: int) -> Array:
    """Return the distinct numbers of the column at `index`, sorted and without NaN."""
    values = np.unique(table.get_numbers(index))
    numbers: Array = values[~np.isnan(values)]
    return numbers


def are_class_indices(values: Array) -> bool:
    """Return whether sorted, distinct `values` count up from -1, 0 or 1, with few omissions."""
    return bool(len(values) and values[0] in (-1, 0, 1) and values[-1] <= 1.5 * len(values) and not (values % 1).any())


def _split_words(name: str) -> str:
    """Return "SalePrice" or "sale_price" as "sale price"."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).casefold()
