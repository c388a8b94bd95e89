"""Recognises the bundled pretrained model, and runs that continue it, by their weights."""

from functools import cache

import numpy as np
from nnstudio_data import RESOURCE_DIRECTORY
from safetensors.numpy import load_file

from nnstudio.nn.arrays import Array
from nnstudio.training.run import Run

MIN_COSINE_SIMILARITY = 0.9
LARGEST_WEIGHT_NAME = "layers.3.weights"  # nine tenths of the bundled model's parameters


def is_derived_from_pretrained(run: Run) -> bool:
    """Compare the weights. Long further training moves them away, but keeps the history that it inherited."""
    pretrained_weight, pretrained_losses = _load_pretrained_arrays()
    if pretrained_weight.shape not in run.architecture.weight_shapes:
        return False
    if run.first_epoch and np.array_equal(run.history["train_loss"][:1], pretrained_losses[:1]):
        return True
    weights = (parameter.data for parameter in run.build_model().parameters())
    return any(_is_similar(weight, pretrained_weight) for weight in weights if weight.shape == pretrained_weight.shape)


def _is_similar(first: Array, second: Array) -> bool:
    first = first.astype(np.float64)
    return bool((first * second).sum() > MIN_COSINE_SIMILARITY * np.linalg.norm(first) * np.linalg.norm(second))


@cache
def _load_pretrained_arrays() -> tuple[Array, Array]:
    """Return the bundled model's largest weight matrix, and its training loss in each epoch."""
    tensors = load_file(RESOURCE_DIRECTORY / "handwriting.safetensors")
    return tensors[LARGEST_WEIGHT_NAME], tensors["history.train_loss"]
