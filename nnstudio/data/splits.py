"""Split the examples that were read into a training-and-validation set and a test set.

Copies of an example stay in one split, because a score on copies of training examples overstates generalisation.
"""

from dataclasses import dataclass, replace

import numpy as np

from nnstudio.data.duplicates import find_originals, hash_rows, select_identifying_values
from nnstudio.data.examples import Examples
from nnstudio.data.labels import sort_naturally
from nnstudio.data.readers.base import ReadResult, check_same_image_shape
from nnstudio.formatting import format_count
from nnstudio.nn.arrays import Array

MIN_ROWS_TO_SPLIT = 10  # a smaller table, such as a truth table, needs every row for training
MIN_IMAGES_TO_SPLIT = 2
TEST_FRACTION = 0.2  # of data that has no test split
MAX_STRATA, MIN_STRATUM_SIZE = 10, 10  # amounts are stratified by quantile


@dataclass(frozen=True, eq=False)
class DataSplits:
    train_validation: Examples  # training examples are taken from its start, and validation examples from its end
    test: Examples
    validation_count: int = 0  # the size of the data's own validation split, at the end of `train_validation`
    is_copy: Array | None = None  # for each example of `train_validation`, whether it copies the previous one
    notes: tuple[str, ...] = ()


def split_examples(result: ReadResult, ignores_duplicates: bool = False) -> DataSplits:
    """Use the test split of `result` if it has one. Otherwise hold out `TEST_FRACTION`, stratified by target."""
    min_count = MIN_ROWS_TO_SPLIT if result.input_kind == "features" else MIN_IMAGES_TO_SPLIT
    if result.test is None:
        return _hold_out_test(result.examples, min_count, ignores_duplicates)
    check_same_image_shape(result.splits)
    splits = [shuffle_if_sorted(split) for split in _unify_classes(result.splits)]
    is_copy, notes = None, list[str]()
    if not ignores_duplicates:
        splits, is_copy, notes = _remove_cross_split_copies(splits)
    train_validation, test = Examples.concatenate(splits[:-1]), splits[-1]
    if not len(test):
        held_out = _hold_out_test(train_validation, min_count, ignores_duplicates)
        note = "Every test example is a copy of a training example, so the test split is not used."
        return replace(held_out, notes=(note, *held_out.notes))
    return DataSplits(train_validation, test, len(train_validation) - len(splits[0]), is_copy, tuple(notes))


def shuffle_if_sorted(examples: Examples) -> Examples:
    """Return `examples` in a stratified order if they are sorted by class, and otherwise unchanged.

    Amounts are always shuffled, because their rows are often in order of time or of a feature, which no test shows.
    """
    has_amounts = examples.targets.dtype.kind == "f"
    if has_amounts or _is_sorted_by_class(examples):
        return examples[_get_stratified_order(_assign_strata(examples.targets))]
    return examples


def _assign_strata(targets: Array) -> Array:
    """Return class indices as they are, and for amounts the index of each one's quantile."""
    if targets.dtype.kind != "f":
        return targets
    stratum_count = min(MAX_STRATA, max(1, len(targets) // MIN_STRATUM_SIZE))
    strata: Array = np.argsort(np.argsort(targets, kind="stable")) * stratum_count // len(targets)
    return strata


def _hold_out_test(examples: Examples, min_count: int, ignores_duplicates: bool) -> DataSplits:
    """Split off a test set. With fewer than `min_count` distinct examples, both splits hold all of them."""
    indices, values = np.arange(len(examples)), select_identifying_values(examples)
    originals = indices if ignores_duplicates else find_originals(values, hash_rows(values))
    distinct = np.flatnonzero(originals == indices)
    is_all_copies = len(distinct) < min(len(examples), len(examples.classes) + 1)  # of one example for each class
    if is_all_copies or len(distinct) < min_count:
        return DataSplits(examples, examples)

    strata = _assign_strata(examples.targets[distinct])
    ranks = np.empty(len(examples), np.intp)
    ranks[distinct[_get_stratified_order(strata)]] = np.arange(len(distinct))
    order = np.argsort(ranks[originals], kind="stable")  # each copy follows its original
    is_copy = originals[order] != order
    test_start = np.flatnonzero(~is_copy)[-max(1, round(TEST_FRACTION * len(distinct)))]
    notes = [f"It has no test split, so a fifth of {'each class' if examples.classes else 'it'} was set aside as one."]
    if is_copy.any():
        notes.append(_describe_copies(is_copy))
    ordered = examples[order]
    return DataSplits(ordered[:test_start], ordered[test_start:], 0, is_copy[:test_start], tuple(notes))


def _remove_cross_split_copies(splits: list[Examples]) -> tuple[list[Examples], Array, list[str]]:
    """Drop each example that copies one of an earlier split, and move the other copies behind their originals.

    `splits` is (training, test) or (training, validation, test). Return the new splits, `is_copy` for all but the
    test split, and the notes.
    """
    values = list(map(select_identifying_values, splits))
    hashes = np.concatenate(list(map(hash_rows, values)))
    if len(np.unique(hashes)) == len(hashes):
        return splits, np.zeros(len(hashes) - len(splits[-1]), bool), []
    if values[0].dtype == np.uint8:  # the hashes suffice for images, whose concatenation would double the memory
        values = [pixels[:, :1] for pixels in values]
    originals = find_originals(np.concatenate(values), hashes)
    separated, masks, notes, start = [], [], [], 0
    names = ["training", "validation", "test"] if len(splits) == 3 else ["training", "test"]
    for name, split in zip(names, splits, strict=True):
        local_originals = originals[start : start + len(split)] - start
        order = np.flatnonzero(local_originals >= 0)
        if dropped_count := len(split) - len(order):
            notes.append(f"Left out of the {name} split, as copies of examples to train on: {dropped_count:,}.")
        order = order[np.argsort(local_originals[order], kind="stable")]
        separated.append(split if np.array_equal(order, np.arange(len(split))) else split[order])
        masks.append(local_originals[order] != order)
        start += len(split)
    is_copy = np.concatenate(masks[:-1])
    return separated, is_copy, [*notes, _describe_copies(is_copy)] if is_copy.any() else notes


def _describe_copies(is_copy: Array) -> str:
    copies = format_count(int(is_copy.sum()), "example")
    return f"It has {copies} with the same inputs as another. Copies stay in one split, so that none inflates a score."


def _unify_classes(splits: list[Examples]) -> list[Examples]:
    """Give all `splits` the union of their classes. Each must have a class in common with `splits[0]`."""
    classes = training_classes = splits[0].classes
    for split in splits[1:]:
        if not set(split.classes) & set(training_classes):
            split.with_classes(training_classes)  # raises an InputError that names a class
        if not set(split.classes) <= set(classes):
            classes = sort_naturally(classes + split.classes)
    return [split.with_classes(classes) for split in splits]


def _is_sorted_by_class(examples: Examples) -> bool:
    """Return whether adjacent examples have the same class far more often than they would by chance."""
    if not examples.classes or len(examples) < 2:
        return False
    chance = np.square(examples.count_classes() / len(examples)).sum()
    return bool(np.mean(np.diff(examples.targets) == 0) > chance + (1 - chance) / 4)


def _get_stratified_order(class_indices: Array) -> Array:
    """Return a fixed permutation that spreads each class evenly, so that any slice holds every class."""
    rng, counts = np.random.default_rng(0), np.bincount(class_indices)
    positions = np.empty(len(class_indices))
    for index, count in enumerate(counts.tolist()):
        positions[class_indices == index] = (rng.permutation(count) + 0.5) / max(count, 1)
    for index in np.flatnonzero((counts > 1) & (counts < 5)).tolist():  # a rare class gets an example at each end
        positions[np.flatnonzero(class_indices == index)[[0, -1]]] = 0, 1
    return np.argsort(positions, kind="stable")
