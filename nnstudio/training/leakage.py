"""Keeps the examples that a run was trained on out of its scores."""

from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np

from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.duplicates import find_chance_repeats, hash_rows, is_identified_by_target, select_identifying_values
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.data.readers.base import ReadResult
from nnstudio.data.splits import DataSplits, shuffle_if_sorted, split_examples
from nnstudio.data.text_splits import split_text
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array
from nnstudio.training.data_matching import compare_splits, is_training_path
from nnstudio.training.run import Run
from nnstudio.training.text_leakage import drop_seen_lines, hash_lines

MAX_TRANSFORMED_VALUES = 2**18  # at a time


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    examples: Examples
    part: Literal["test", "all"]
    note: str = ""  # must be shown beside the score
    seen_count: int = 0  # examples that were left out because the run was trained on them


def select_evaluation_set(result: ReadResult, path: Path, run: Run, training_hashes: Array | None) -> EvaluationSet:
    """Select the examples to score `run` on, leaving out those whose hash is among `training_hashes`.

    Of the run's own data, that is the held-out split. Of other data, it is the test split, or all if there is none.
    """
    selection = EvaluationSet(result.test, "test") if result.test else EvaluationSet(result.examples, "all")
    is_text = isinstance(run.preprocessor, TextPreprocessor)
    if not run.split_sizes.train or (DataSource(path=path).is_generated and not is_text):  # it has one test split
        return selection

    has_same_path = is_training_path(run, path)
    splits = _split_as_for_training(result, run)
    has_same_training, has_same_test = compare_splits(run, splits.train_validation, splits.test, has_same_path)
    if has_same_training and splits.train_validation is splits.test:
        return EvaluationSet(splits.test, "all", "The run learnt from these examples, so this score is no test.")
    if has_same_training and has_same_test:
        selection = EvaluationSet(splits.test, "test")
    elif has_same_path and not run.source.test_path:
        selection = replace(selection, note=f"{path.name} has changed since the run was trained on it.")

    if training_hashes is None:
        # The file may be the training data itself: split as it was, or whole if the test examples came separately.
        training = splits.train_validation if has_same_training else shuffle_if_sorted(result.examples)
        if not (has_same_training or (run.fingerprint and training.digest == run.fingerprint.train_validation)):
            warning = "The run's training data is not on this machine, so if it is among these, this is no test."
            return replace(selection, note=f"{selection.note} {warning}".strip())
        training_hashes = _hash_copyable_examples(run, training[: run.split_sizes.train])
    unseen = drop_seen_examples(run, selection.examples, training_hashes)
    return replace(selection, examples=unseen, seen_count=len(selection.examples) - len(unseen))


def _split_as_for_training(result: ReadResult, run: Run) -> DataSplits:
    if not isinstance(run.preprocessor, TextPreprocessor):
        return split_examples(result, run.source.ignores_duplicates or run.source.path is None)
    try:
        return split_text(result.examples, run.preprocessor.is_list)
    except InputError:  # it is too short to have been trained on
        return DataSplits(result.examples, result.examples[:0])


def hash_training_examples(run: Run, dataset: Dataset) -> Array:
    """Return the hashes of the inputs that `run` trains on, except those that would recur in new data by chance."""
    hashes = _hash_copyable_examples(run, dataset.train_validation[: run.split_sizes.train])
    if run.split_sizes.drawings and dataset.drawings:
        return np.concatenate([hashes, _hash_inputs(run, dataset.drawings.inputs)])
    return hashes


def drop_seen_examples(run: Run, examples: Examples, training_hashes: Array) -> Examples:
    if isinstance(run.preprocessor, TextPreprocessor):
        return drop_seen_lines(examples, training_hashes)
    is_seen = np.isin(_hash_examples(run, examples), training_hashes)
    return examples[~is_seen] if is_seen.any() else examples


def _hash_copyable_examples(run: Run, examples: Examples) -> Array:
    if isinstance(run.preprocessor, TextPreprocessor):
        return hash_lines(examples, run.preprocessor.is_list)
    hashes = _hash_examples(run, examples)
    copyable: Array = hashes[~find_chance_repeats(select_identifying_values(examples), hashes)]
    return copyable


def _hash_examples(run: Run, examples: Examples) -> Array:
    hashes = _hash_inputs(run, examples.inputs)
    return hashes ^ hash_rows(examples.targets[:, None]) if is_identified_by_target(examples) else hashes


def _hash_inputs(run: Run, inputs: Array) -> Array:
    """Hash bytes as they are, and other inputs as the model receives them, so that what it ignores does not count."""
    if inputs.dtype == np.uint8:
        return hash_rows(inputs)
    chunk_count = 1 + len(inputs) * prod(run.preprocessor.input_shape) // MAX_TRANSFORMED_VALUES
    chunks = np.array_split(inputs, chunk_count)
    return np.concatenate([hash_rows(run.preprocessor.transform(chunk)) for chunk in chunks])
