"""The head: the layers after the backbone. It trains as an ordinary run whose inputs are the backbone's features.

The backbone has no parameters in the model's vectors, so a run and its head have the same state vector and history.
"""

from collections.abc import Generator
from copy import replace

import numpy as np

from nnstudio.data.dataset import Dataset
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.resnet import FEATURE_COUNT
from nnstudio.training.run import Run
from nnstudio.training.transfer.features import fill_features


class BackboneFeatures(Preprocessor):
    """Passes features to the head unchanged. It is never stored."""

    kind: str = "backbone features"

    @property
    def example_noun(self) -> str:
        return "images"

    @property
    def input_shape(self) -> Shape:
        return (FEATURE_COUNT,)

    def describe_input(self) -> str:
        return f"{FEATURE_COUNT} features"

    def is_compatible(self, other: object) -> bool:
        return isinstance(other, BackboneFeatures)

    def transform(self, inputs: Array) -> Array:
        return inputs

    def find_blank_inputs(self, inputs: Array) -> Array:
        return np.zeros(len(inputs), bool)


def detach_head(run: Run) -> Run:
    """Return `run`, which has a backbone, without it."""
    settings = replace(run.settings, hidden=run.settings.hidden[1:])
    return replace(run, settings=settings, preprocessor=BackboneFeatures(), backbone=None)


def attach_head(run: Run, head: Run) -> Run:
    """Return the snapshot `head` with the backbone of `run` again."""
    settings = replace(head.settings, hidden=run.settings.hidden)
    return replace(head, settings=settings, preprocessor=run.preprocessor, backbone=run.backbone)


class FeatureExtraction:
    """The features of the examples that `run` uses. `dataset` holds them once `iter_progress` is exhausted."""

    def __init__(self, run: Run, dataset: Dataset) -> None:
        self._run, self._images = run, dataset
        self._features = np.zeros((dataset.example_count, FEATURE_COUNT), np.float32)
        train_validation, test = np.split(self._features, [len(dataset.train_validation)])
        self.dataset = self._replace_inputs(train_validation, test)

    def iter_progress(self) -> Generator[float]:
        """Compute the features that are not cached, and yield the completed fraction."""
        images = [*self._images.train_validation.inputs, *self._images.test.inputs]
        # Splitting the examples' indices shows which of them the run uses.
        numbered = self._replace_inputs(*np.split(np.arange(len(images)), [len(self._images.train_validation)]))
        splits = self._run.split_sizes.select_examples(numbered)
        indices = np.concatenate([examples.inputs for examples in splits.values()])
        features = np.empty((len(indices), FEATURE_COUNT), np.float32)
        yield from fill_features(self._run, [images[index] for index in indices], features, persist=True)
        self._features[indices] = features

    def compute_dataset(self) -> Dataset:
        for _ in self.iter_progress():
            pass
        return self.dataset

    def _replace_inputs(self, train_validation: Array, test: Array) -> Dataset:
        return replace(
            self._images,
            train_validation=replace(self._images.train_validation, inputs=train_validation, image_shape=None),
            test=replace(self._images.test, inputs=test, image_shape=None),
            preprocessor=BackboneFeatures(),
        )
