"""Converts what `Run.predict` and `Run.evaluate` are given to a run's raw inputs, and predictions to labels."""

import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL.Image import Image

from nnstudio.api.memory_readers import read_in_memory
from nnstudio.data.examples import Examples
from nnstudio.data.images.decoding import decode_image
from nnstudio.data.preprocessing.image import ImagePreprocessor, require_image_preprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.read_options import ReadOptions
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.nn.arrays import Array
from nnstudio.storage.loading import read_for_run
from nnstudio.tasks.classification import NO_PREDICTION, ClassPredictions
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run


def read_inputs(run: Run, x: Any) -> Array:
    """Return a row of raw inputs for each example of `x`."""
    if isinstance(x, Examples):
        return x.inputs
    if isinstance(x, str | PathLike):
        result = read_for_run(run, Path(x).expanduser(), ReadOptions(), requires_labels=False)
        return np.concatenate([split.inputs for split in result.splits])
    if isinstance(x, Image):
        preprocessor = require_image_preprocessor(run.preprocessor)
        x.save(file := io.BytesIO(), "TIFF")  # holds every mode, and is then decoded exactly like an image file
        return preprocessor.render_image(decode_image(file, color=preprocessor.is_color))[None]
    if isinstance(x, list | tuple) and x:
        file_types = (str, PathLike, Image) if isinstance(run.preprocessor, ImagePreprocessor) else (PathLike,)
        if all(isinstance(item, file_types) for item in x):
            return np.concatenate([read_inputs(run, item) for item in x])
    return read_examples(run, x, None, requires_labels=False).examples.inputs


def read_examples(run: Run, x: Any, y: Any, requires_labels: bool) -> ReadResult:
    """Read `x` and `y`, which are in memory, in the way that `run` was trained."""
    source, is_regression = run.source, isinstance(run.task, RegressionTask)
    options = source.to_read_options() if source.is_in_memory else ReadOptions(label_column=source.label_column)
    context = ReadContext(
        options=options.model_copy(update={"task": RegressionTask.name} if is_regression else {}),
        preprocessor=run.preprocessor,
        classes=() if is_regression else run.task.output_names,
        requires_labels=requires_labels,
    )
    return read_in_memory(_convert_records(run, x), y, context)


def _convert_records(run: Run, x: Any) -> Any:
    """Return dictionaries, a single row of a table or a single number as rows. Return anything else unchanged."""
    column_count = len(run.preprocessor.columns) if isinstance(run.preprocessor, TabularPreprocessor) else 0
    if isinstance(x, Mapping):
        return pd.DataFrame(dict(x) if any(map(np.ndim, x.values())) else [x])
    if isinstance(x, pd.Series) and column_count != 1:
        return x.to_frame().T.infer_objects()
    if isinstance(x, list | tuple) and x:
        if isinstance(x[0], Mapping):
            return pd.DataFrame(list(x))
        if column_count > 1 and np.ndim(x[0]) == 0:
            return [x]
    return [x] if isinstance(x, int | float | np.number) else x


def decode_labels(run: Run, predictions: ClassPredictions) -> Array:
    """Return each example's label, in the type that the labels had. Without a prediction, it is None."""
    classes = (
        np.array(predictions.classes, object) if run.source.has_text_labels else _parse_classes(predictions.classes)
    )
    labels: Array = classes[predictions.class_indices]
    if (is_missing := predictions.class_indices == NO_PREDICTION).any():
        labels = labels.astype(object)
        labels[is_missing] = None
    return labels


def _parse_classes(classes: tuple[str, ...]) -> Array:
    """Return `classes` as integers, floats or Booleans if that is exactly how all are spelt, or else as strings."""
    parsers: list[Callable[[str], object]] = [int, float, {"True": True, "False": False}.__getitem__]
    for parse in parsers:
        with suppress(ValueError, KeyError):
            values = list(map(parse, classes))
            if all(
                name in (str(value), str(value).removesuffix(".0")) for name, value in zip(classes, values, strict=True)
            ):
                return np.array(values)
    return np.array(classes, object)
