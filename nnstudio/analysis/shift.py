"""A model's accuracy on images that are translated by a few pixels."""

from dataclasses import replace

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.training.evaluation import evaluate_classes
from nnstudio.training.run import Run

MAX_SHIFT = 6  # pixels
DIRECTIONS = ((0, 1), (1, 0), (0, -1), (-1, 0))  # (row step, column step)


def shift_images(examples: Examples, distance: int) -> Examples:
    """Translate successive images right, down, left and up by `distance` pixels, repeating the edge pixels."""
    height, width = examples.images.shape[1:3]
    images = examples.inputs.reshape(len(examples), -1, height, width)
    padded = np.pad(images, ((0, 0), (0, 0), (distance, distance), (distance, distance)), "edge")
    shifted = np.empty(images.shape, np.uint8)
    for index, (row_step, column_step) in enumerate(DIRECTIONS):
        top, left = distance * (1 - row_step), distance * (1 - column_step)
        selection = slice(index, None, len(DIRECTIONS))
        shifted[selection] = padded[selection, :, top : top + height, left : left + width]
    return replace(examples, inputs=shifted.reshape(len(examples), -1))


def compute_shifted_accuracy(run: Run, examples: Examples, distance: int) -> float:
    return evaluate_classes(run, shift_images(examples, distance)).correct_count / len(examples)
