"""The preprocessor for tables: it standardises numeric columns and one-hot encodes categorical ones.

A raw input has one value for each column: a number, an index into the column's categories, or NaN if it is missing.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.errors import InputError
from nnstudio.formatting import format_count
from nnstudio.nn.arrays import Array, Shape

MAX_COLUMNS = 10_000
MAX_CATEGORIES = 10_000
MAX_UNFILTERED_CATEGORIES = 20  # in a column with no more categories than this, each gets a feature
MIN_CATEGORY_COUNT = 5  # in a column with more, a category needs this many training rows
MAX_ENCODED_CATEGORIES = 200  # and must be among this many most frequent ones
NO_CATEGORY = NO_COLUMN = -1
REDACTED = ""  # replaces a category that has no feature, so that a run stores no text that its model does not need
# Products of the two columns of 2-D data: setting value -> (display name, column, factor column).
ENGINEERED_FEATURES = {"x1x1": ("x₁²", 0, 0), "x2x2": ("x₂²", 1, 1), "x1x2": ("x₁x₂", 0, 1)}


class Column(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    categories: tuple[str, ...] = Field(default=(), max_length=MAX_CATEGORIES)  # empty for a numeric column
    # Statistics of the training split.
    minimum: float = 0
    maximum: float = 0
    typical: float = 0  # the median, or the index of the most frequent category
    # The number format of the training file, which later files are read with. None is unknown.
    decimal: Literal[".", ","] | None = None
    unit: str | None = None  # such as "g" or "%", or "" for plain numbers

    def format_value(self, value: float) -> str:
        if np.isnan(value):
            return ""
        return (self.categories[int(value)] or "(other)") if self.categories else f"{value:.10g}"

    def is_compatible(self, other: Column) -> bool:
        """Return whether values that were read for `other` mean the same in this column."""
        if self.name != other.name or len(self.categories) != len(other.categories):
            return False
        if self.unit and other.unit and self.unit != other.unit:
            return False
        return all(
            name in (REDACTED, expected) for name, expected in zip(self.categories, other.categories, strict=True)
        )


class Feature(NamedTuple):
    """One input of the model: (value − mean) × scale, or else the indicator of one category."""

    column: int
    category: int = NO_CATEGORY
    mean: float = 0
    scale: float = 1  # 1 / standard deviation, or 0 for a constant column
    factor_column: int = NO_COLUMN  # a column that the value is first multiplied by


class TabularPreprocessor(Preprocessor):
    kind: Literal["features"] = "features"
    columns: tuple[Column, ...] = Field(min_length=1, max_length=MAX_COLUMNS)
    features: tuple[Feature, ...] = ()  # empty until `fit`
    is_scaled: bool = True
    # The layout of the training table, against which later tables are matched.
    header: tuple[str, ...] = ()  # the names of all its columns
    has_header: bool = True  # if False, those names were generated from the columns' positions
    target_name: str = "label"
    # The number format and the unit of a target of amounts.
    target_column: Column | None = Field(default=None, exclude_if=lambda column: column is None)

    @model_validator(mode="after")
    def _validate_features(self) -> Self:
        valid_products = [pair for _, *pair in ENGINEERED_FEATURES.values()] if self.is_plane else []
        for index, category, _, _, factor_index in self.features:
            if not (0 <= index < len(self.columns) and NO_CATEGORY <= category < len(self.columns[index].categories)):
                raise ValueError(f"a feature refers to column {index} and category {category}, which do not exist")
            if factor_index != NO_COLUMN and [index, factor_index] not in valid_products:
                raise ValueError(f"columns {index} and {factor_index} cannot be multiplied: products need 2-D data")
        for column in self.columns:
            if column.categories and not 0 <= column.typical < len(column.categories):
                raise ValueError(f"column “{column.name}” has no category with the index {column.typical:g}")
        return self

    @property
    def example_noun(self) -> str:
        return "rows" if self.is_scaled else "points"

    @property
    def input_shape(self) -> Shape:
        return (len(self.features),)

    @property
    def is_plane(self) -> bool:
        """Whether the data is 2-D: exactly two columns, both numeric."""
        return len(self.columns) == 2 and not any(column.categories for column in self.columns)

    @property
    def is_line(self) -> bool:
        """Whether the data is 1-D: a single numeric column."""
        return len(self.columns) == 1 and not self.columns[0].categories

    @property
    def feature_names(self) -> list[str]:
        product_names = {(index, factor_index): name for name, index, factor_index in ENGINEERED_FEATURES.values()}
        names = []
        for feature in self.features:
            column = self.columns[feature.column]
            suffix = "" if feature.category == NO_CATEGORY else f"={column.format_value(feature.category)}"
            names.append(product_names.get((feature.column, feature.factor_column), column.name + suffix))
        return names

    def describe_input(self) -> str:
        return format_count(len(self.columns), "feature")

    def get_scaling(self) -> dict[str, Array]:
        """Return "means" and "scales", each (feature_count,), for exports: x = (value − mean) × scale."""
        _, _, means, scales, _ = np.array(self.features).T
        return {"means": means, "scales": scales}

    def is_compatible(self, other: object) -> bool:
        return (
            isinstance(other, TabularPreprocessor)
            and len(self.columns) == len(other.columns)
            and all(map(Column.is_compatible, self.columns, other.columns, strict=True))
        )

    def fit(self, training: Examples, engineered_features: Collection[str] = ()) -> Self:
        columns, features = [], []
        for index, column in enumerate(self.columns):
            fit_column = _fit_categorical_column if column.categories else _fit_numeric_column
            fitted_column, column_features = fit_column(column, index, training.inputs[:, index])
            columns.append(fitted_column)
            features += column_features
        for _, index, factor_index in (ENGINEERED_FEATURES[name] for name in engineered_features):
            products = _drop_missing_numbers(training.inputs[:, index] * training.inputs[:, factor_index])
            features.append(_fit_numeric_feature(products, index, factor_index))
        if not self.is_scaled:
            features = [feature._replace(mean=0.0, scale=1.0) for feature in features]
        if not features:
            raise InputError(
                "The training split has nothing to learn from: no category is frequent enough to be a feature.",
                code="no-features",
            )
        fitted = self.model_copy(update={"columns": tuple(columns), "features": tuple(features)})
        return fitted.redact_unused_categories()

    def redact_unused_categories(self) -> Self:
        """Return a copy without the names of the categories that have no feature. Every category keeps its index."""
        used = {(feature.column, feature.category) for feature in self.features}
        columns = []
        for index, column in enumerate(self.columns):
            names = tuple(name if (index, code) in used else REDACTED for code, name in enumerate(column.categories))
            columns.append(column.model_copy(update={"categories": names}))
        return self.model_copy(update={"columns": tuple(columns)})

    def transform(self, inputs: Array) -> Array:
        """Return float32 x, (row_count, feature_count), for `inputs`, (row_count, column_count).

        A missing number becomes 0, the standardised mean. A missing category sets none of its column's features.
        """
        if inputs.shape[1] != len(self.columns):
            raise InputError(
                f"the rows have {inputs.shape[1]:,} columns, but this run takes {len(self.columns):,}.",
                code="input-shape-mismatch",
            )
        indices, categories, means, scales, factor_indices = np.array(self.features).T
        values = inputs.take(indices.astype(int), axis=1)
        is_product = factor_indices != NO_COLUMN
        values[:, is_product] *= inputs[:, factor_indices[is_product].astype(int)]
        standardized = np.where(np.isnan(values), 0, (values - means) * scales)
        x: Array = np.where(categories == NO_CATEGORY, standardized, values == categories).astype(np.float32)
        return x

    def find_blank_inputs(self, inputs: Array) -> Array:
        return np.asarray(np.isnan(inputs).all(axis=1))


def _drop_missing_numbers(values: Array) -> Array:
    """Return `values` without NaN, or [0] if none remain, so that their statistics are defined."""
    numbers: Array = values[~np.isnan(values)]
    return numbers if len(numbers) else np.zeros(1)


def _fit_numeric_feature(numbers: Array, index: int, factor_index: int = NO_COLUMN) -> Feature:
    std = float(numbers.std())
    scale = 1 / std if numbers.min() < numbers.max() and std > 1e-30 else 0.0
    return Feature(index, NO_CATEGORY, float(numbers.mean()), scale, factor_index)


def _fit_numeric_column(column: Column, index: int, values: Array) -> tuple[Column, list[Feature]]:
    numbers = _drop_missing_numbers(values)
    statistics = {
        "minimum": float(numbers.min()),
        "maximum": float(numbers.max()),
        "typical": float(np.median(numbers)),
    }
    return column.model_copy(update=statistics), [_fit_numeric_feature(numbers, index)]


def _fit_categorical_column(column: Column, index: int, values: Array) -> tuple[Column, list[Feature]]:
    counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=1)
    min_count = 1 if np.count_nonzero(counts) <= MAX_UNFILTERED_CATEGORIES else MIN_CATEGORY_COUNT
    most_frequent = np.argsort(-counts, kind="stable")[:MAX_ENCODED_CATEGORIES].tolist()
    features = [Feature(index, category) for category in sorted(most_frequent) if counts[category] >= min_count]
    return column.model_copy(update={"typical": float(most_frequent[0])}), features
