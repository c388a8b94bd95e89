"""The data file of a PyTorch script: the run's splits, reduced to what its model takes, and its initial weights."""

import io
import zipfile
from contextlib import suppress
from copy import replace
from itertools import chain, count
from pathlib import Path

import numpy as np

from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.preprocessing.text import PADDING, SLICE_SIZE, TextPreprocessor, convert_to_tokens
from nnstudio.data.readers.stroke_files import convert_drawings_to_examples
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array
from nnstudio.nn.containers import Sequential
from nnstudio.storage.drawings import load_drawings
from nnstudio.storage.loading import load_dataset
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.training.data_matching import matches_training_data
from nnstudio.training.run import Run
from nnstudio.training.run_training import create_loader

FORMAT_KEY, FORMAT_NAME = "nnstudio_script_data", "NN Studio: data for a PyTorch script"
MAX_TOKEN_COUNT = 250_000_000  # in the windows of one split, at 2 bytes each


def load_training_data(run: Run, dataset: Dataset | None) -> Dataset:
    """Return `dataset`, or else load the source of `run`. Raises `InputError` unless `run` was trained on that."""
    try:
        dataset = dataset or load_dataset(run.source)
    except InputError as error:
        message = f"A PyTorch script needs the run's data, which could not be read. {error}"
        raise InputError(message, code=error.code) from error
    if not matches_training_data(run, dataset):
        message = f"{run.source.name} has changed since this run was trained on it, and a PyTorch script needs that "
        raise InputError(f"{message}data. Restore it, or train again.", code="data-changed")
    if run.split_sizes.drawings and isinstance(dataset.preprocessor, ImagePreprocessor):
        drawings = convert_drawings_to_examples(load_drawings(), dataset.preprocessor, dataset.classes)
        return replace(dataset, drawings=drawings)
    return dataset


def encode_script_data(run: Run, dataset: Dataset, initial_model: Sequential) -> bytes:
    """The training split is as the run saw it: with its label noise, and followed by any generated examples."""
    splits = run.split_sizes.select_examples(dataset)
    splits = {name: run.preprocessor.arrange_examples(examples) for name, examples in splits.items() if name != "train"}
    splits["train"] = Examples.concatenate([part[:] for part in create_loader(run, dataset).parts])
    arrays = {FORMAT_KEY: np.array(FORMAT_NAME)}
    for name, examples in splits.items():
        arrays[f"{name}_inputs"], arrays[f"{name}_targets"] = _convert_examples(run.preprocessor, examples)
    if isinstance(run.preprocessor, TextPreprocessor):
        arrays["vocabulary"] = np.array(list(run.preprocessor.vocabulary))
    if isinstance(run.task, ClassificationTask):
        arrays["classes"] = np.array(run.task.classes)
    if isinstance(run.preprocessor, TabularPreprocessor):
        arrays |= {"input_names": np.array(run.preprocessor.feature_names), **run.preprocessor.get_scaling()}
    for name, array in initial_model.state_dict().items():
        is_counter = name.endswith(".num_batches_tracked")  # an int64 scalar in PyTorch
        arrays[f"layers.{name}"] = np.array(0, np.int64) if is_counter else np.ascontiguousarray(array)
    np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    return buffer.getvalue()


def _convert_examples(preprocessor: Preprocessor, examples: Examples) -> tuple[Array, Array]:
    """Images stay bytes. Of a table only the model's inputs are stored, so that no other column is passed on."""
    if isinstance(preprocessor, TextPreprocessor):
        return _convert_windows(preprocessor, examples)
    targets = examples.targets.astype(np.int64 if examples.classes else np.float64)
    if isinstance(preprocessor, ImagePreprocessor):
        return examples.inputs.reshape(len(examples), *preprocessor.input_shape), targets
    return np.ascontiguousarray(preprocessor.transform(examples.inputs)), targets


def _convert_windows(preprocessor: TextPreprocessor, windows: Examples) -> tuple[Array, Array]:
    """Return int16 tokens. The target of padding is −1."""
    if windows.inputs.size > MAX_TOKEN_COUNT:
        raise InputError(
            f"The script's data would have {windows.inputs.size:,} tokens in one split; the maximum is "
            f"{MAX_TOKEN_COUNT:,}. Train with a lower train-size or context.",
            code="size-limit",
        )
    inputs, targets = np.empty(windows.inputs.shape, np.int16), np.empty(windows.targets.shape, np.int16)
    slice_size = SLICE_SIZE // preprocessor.context  # `transform` gives 8 bytes a token
    for start in range(0, len(windows), slice_size):
        part = windows[rows := slice(start, start + slice_size)]
        inputs[rows] = preprocessor.transform(part.inputs)
        targets[rows] = np.where(part.targets == PADDING, -1, convert_to_tokens(part.targets, preprocessor.vocabulary))
    return inputs, targets


def choose_data_path(script_path: Path) -> Path:
    """Return a free path beside the script, or that of the data file of the script that is being replaced."""
    suffixes = chain([""], (f"-{number}" for number in count(2)))
    paths = (script_path.with_name(f"{script_path.stem}-data{suffix}.npz") for suffix in suffixes)
    return next(path for path in paths if not path.exists(follow_symlinks=False) or _is_data_of(script_path, path))


def _is_data_of(script_path: Path, data_path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile):
        if data_path.is_file() and repr(data_path.name).encode() in script_path.read_bytes():
            with zipfile.ZipFile(data_path) as archive:
                return f"{FORMAT_KEY}.npy" in archive.namelist()
    return False
