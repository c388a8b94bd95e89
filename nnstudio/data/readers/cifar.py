"""The directory of CIFAR-10 or CIFAR-100's Python version: a pickled dictionary for each batch, and one of names."""

from functools import partial
from pathlib import Path

import numpy as np

from nnstudio.data.readers.arrays import convert_to_images
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.named_splits import SplitReader, read_splits
from nnstudio.data.readers.pickles import load_pickled_arrays
from nnstudio.errors import InputError, report_file_errors

BATCH_PATTERNS = {"train": ("data_batch_?", "train"), "test": ("test_batch", "test")}
META_FILE_NAMES = ("batches.meta", "meta")


def is_cifar_directory(files: list[Path]) -> bool:
    names = {path.name for path in files}
    return "data_batch_1" in names or {"train", "test", "meta"} <= names


def read_cifar_directory(files: list[Path], context: ReadContext) -> ReadResult:
    readers: dict[str, SplitReader] = {}
    for split, patterns in BATCH_PATTERNS.items():
        if paths := [path for path in files if any(map(path.match, patterns))]:
            readers[split] = partial(_read_batches, paths)
    result = read_splits(readers, context)
    meta_path = next((path for path in files if path.name in META_FILE_NAMES), None)
    if meta_path is None or context.options.as_stored:
        return result
    with report_file_errors(meta_path):
        names = load_pickled_arrays(meta_path, context).get("label_names", ())
    new_names = {str(label): str(name) for label, name in enumerate(names)}
    return result.map_splits(lambda split: split.rename_classes(new_names))


def _read_batches(paths: list[Path], context: ReadContext) -> ReadResult:
    batches = []
    for path in paths:
        with report_file_errors(path):
            batches.append(load_pickled_arrays(path, context))
            if not {"data", "labels"} <= batches[-1].keys() or batches[-1]["data"].shape[1:] != (3 * 32 * 32,):
                message = "it is not a CIFAR batch, which has labels, and data with 3,072 values in each row."
                raise InputError(message, code="unrecognized-layout")
    with report_file_errors(paths[0].parent):
        x, y = (np.concatenate([batch.pop(name) for batch in batches]) for name in ("data", "labels"))
        return ReadResult(convert_to_images(x.reshape(-1, 3, 32, 32), y, context))
