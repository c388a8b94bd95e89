"""A run's predictions as a CSV table, in Kaggle's submission format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nnstudio.analysis.number_recognition import NumberPrediction
from nnstudio.data.preprocessing.image import require_image_preprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.readers.base import ReadResult
from nnstudio.data.readers.tables.cells import Cells
from nnstudio.export.tables import format_csv
from nnstudio.handwriting.segmentation.segmenter import SegmentedNumber
from nnstudio.nn.arrays import Array
from nnstudio.tasks.base import Predictions
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.evaluation import predict, predict_classes
from nnstudio.training.run import Run


@dataclass(frozen=True, eq=False)
class FilePredictions:
    """The predictions for every example in one file or directory."""

    path: Path
    predictions: Predictions
    files: tuple[Path, ...]  # one for each example, if each image is a file
    ids: tuple[str, Cells] | None  # the name and the cells of a table's identifier column
    numbers: dict[int, NumberPrediction]  # by example index, for the images that hold several digits
    row_numbers: Array  # counted from 1, including a table's empty rows

    @classmethod
    def from_read_result(cls, run: Run, path: Path, result: ReadResult) -> FilePredictions:
        splits = [split.inputs for split in result.splits]
        inputs = splits[0] if len(splits) == 1 else np.concatenate(splits)
        numbers = {
            index: _predict_number(run, number) for index, number in enumerate(result.segmented_numbers) if number
        }
        row_numbers = np.arange(1, len(inputs) + 1) if result.row_numbers is None else result.row_numbers
        return cls(path, predict(run, inputs), result.files, result.id_column, numbers, row_numbers)

    def get_cells(self, index: int) -> list[object]:
        return [self.numbers[index].text] if index in self.numbers else self.predictions.to_cells(index)

    def get_file(self, index: int) -> Path:
        return self.files[index] if self.files else self.path


def _predict_number(run: Run, number: SegmentedNumber) -> NumberPrediction:
    inputs = require_image_preprocessor(run.preprocessor).render_characters(number.characters)
    return NumberPrediction(number, predict_classes(run, inputs))


def enumerate_rows(results: Sequence[FilePredictions]) -> Iterator[tuple[str, FilePredictions, int]]:
    """Yield each prediction's row identifier, its file's result, and its index in that result."""
    row_offset = 0  # the rows of the earlier files
    for result in results:
        for index, row_number in enumerate((row_offset + result.row_numbers).tolist()):
            if result.ids:
                yield str(result.ids[1].get_value(index)), result, index
            else:
                yield str(result.files[index] if result.files else row_number), result, index
        row_offset += int(result.row_numbers.max(initial=0))


def encode_prediction_table(run: Run, results: Sequence[FilePredictions]) -> bytes:
    """Return a row for each prediction, identified by its id column, its image file, or else its row number."""
    id_name, label_name = "ImageId", "Label"
    if isinstance(run.preprocessor, TabularPreprocessor):
        id_name, label_name = "Id", run.preprocessor.target_name if run.preprocessor.has_header else label_name
    for result in results:
        id_name = (result.ids[0] if result.ids else "File" if result.files else "") or id_name
    rows = [[identifier, *result.get_cells(index)] for identifier, result, index in enumerate_rows(results)]
    names = [label_name]
    if isinstance(run.task, RegressionTask):
        names = [label_name if label_name != "Label" else "Value", *["sigma"] * run.task.predicts_sigma]
    return format_csv([[id_name, *names], *rows]).encode()
