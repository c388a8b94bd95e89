"""The base class of the views whose input is one row of a table."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.tabular import NO_COLUMN, TabularPreprocessor
from nnstudio.gui.input_views.base import InputView, ViewContext
from nnstudio.gui.widgets.example_list import ExampleList
from nnstudio.gui.widgets.labels import format_signed
from nnstudio.nn.arrays import Array
from nnstudio.training.run import Run

MAX_LISTED_COLUMNS = 200


class RowInput(NamedTuple):
    preprocessor: Preprocessor  # that `values` was read for
    values: Array
    label: str | None = None


class RowInputView(InputView):
    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._row: RowInput | None = None

    @staticmethod
    def list_examples(
        example_list: ExampleList, preprocessor: Preprocessor, inputs: Array, format_caption: Callable[[int], str]
    ) -> None:
        assert isinstance(preprocessor, TabularPreprocessor)
        columns = preprocessor.columns[:MAX_LISTED_COLUMNS]

        def format_cell(row: int, position: int) -> str:
            return columns[position - 1].format_value(inputs[row, position - 1]) if position else format_caption(row)

        headings = [preprocessor.target_name, *(column.name for column in columns)]
        example_list.show_rows(len(inputs), headings, format_cell)

    @staticmethod
    def get_input_names(preprocessor: Preprocessor) -> list[str]:
        assert isinstance(preprocessor, TabularPreprocessor)
        return preprocessor.feature_names

    @staticmethod
    def describe_input(preprocessor: Preprocessor, values: Array, index: int, x: float) -> str:
        assert isinstance(preprocessor, TabularPreprocessor)
        feature, x_text = preprocessor.features[index], format_signed(x)
        column, value = preprocessor.columns[feature.column], float(values[feature.column])
        if column.categories:
            category = column.format_value(feature.category)
            return f"It is 1 if {column.name} is {category}, and otherwise 0. Here it is {x_text}."
        is_product = feature.factor_column != NO_COLUMN
        if is_product or not preprocessor.is_scaled:
            origin = "The two features that it is named after, multiplied" if is_product else "A coordinate"
            return f"{origin}{', and scaled' * preprocessor.is_scaled}. Here it is {x_text}."
        if np.isnan(value) or not feature.scale:
            return "It is 0, since its value is missing, or was the same in all the training rows."
        return (
            "Its value, less the training rows' mean, over their standard deviation:\n\n"
            f"({value:.4g} − {feature.mean:.4g}) / {1 / feature.scale:.4g} = {x_text}"
        )

    def get_input(self, run: Run) -> Array:
        """Return the current row, or the typical value of each column if no row suits `run`."""
        assert isinstance(run.preprocessor, TabularPreprocessor)
        row = self._find_row(run)
        return row.values if row else np.array([column.typical for column in run.preprocessor.columns])

    def get_label(self, run: Run) -> str | None:
        row = self._find_row(run)
        return row.label if row else None

    def set_example(self, preprocessor: Preprocessor, values: Array, label: str) -> None:
        self._set_row(RowInput(preprocessor, values, label))

    def _find_row(self, run: Run) -> RowInput | None:
        return self._row if self._row and run.preprocessor.is_compatible(self._row.preprocessor) else None

    def _set_row(self, row: RowInput | None) -> None:
        self._row = row
        self._context.input_model.changed.emit()
