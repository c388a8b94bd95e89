"""Chooses the L2 strength of a regression from the fraction of the target's variance that no model could predict.

With Gaussian noise and a Gaussian prior on the weights, the best L2 strength is proportional to the noise's variance.
It is also proportional to the number of features, since each of many features is expected to have a smaller weight.
"""

from math import prod, sqrt

import numpy as np

from nnstudio.data.dataset import Dataset

MAX_SAMPLE_SIZE = 1000  # the distances between all pairs of so many examples are computed
MAX_FEATURE_COUNT = 200  # with more, the linear fit is slow and the nearest neighbour is not near
BASE_FEATURE_COUNT, MAX_FEATURE_FACTOR = 10, 10  # λ grows from so many features on, by at most this factor
MAX_WEIGHT_DECAY = 0.018  # λ/n for one feature; with much more, all weights decay to 0 and the model predicts the mean


def choose_l2(dataset: Dataset, train_size: int, l2_per_noise: float) -> float:
    """Return λ for training on the first `train_size` examples. No other example is read."""
    feature_count = prod(dataset.fit_preprocessor(train_size).input_shape)
    feature_factor = min(max(1, feature_count / BASE_FEATURE_COUNT), MAX_FEATURE_FACTOR)
    l2 = l2_per_noise * feature_factor * estimate_noise_fraction(dataset, train_size)
    return round(min(l2, compute_max_l2(train_size, feature_count)), 2)


def compute_max_l2(train_size: int, feature_count: int) -> float:
    """The limit grows with √feature_count, as the chance correlation of noise with the features does."""
    return MAX_WEIGHT_DECAY * train_size * sqrt(feature_count)


def estimate_noise_fraction(dataset: Dataset, train_size: int) -> float:
    """Return the noise's variance divided by the target's, from 0 to 1, on the first `train_size` examples.

    The residuals of a linear fit hold the noise and the nonlinear part of the function. The latter is nearly equal at
    two nearest neighbours, so half the mean squared difference of their residuals is left as the noise's variance.
    The result is 1 if there are too few examples, or too many features, to tell.
    """
    preprocessor = dataset.fit_preprocessor(train_size)
    sample = dataset.train_validation[:train_size].take_sample(MAX_SAMPLE_SIZE)
    example_count, feature_count = len(sample), prod(preprocessor.input_shape)
    if feature_count > min(MAX_FEATURE_COUNT, example_count - 2) or not sample.targets.std() > 0:
        return 1
    x = preprocessor.transform(sample.inputs).reshape(example_count, -1)
    y = (sample.targets - sample.targets.mean()) / sample.targets.std()
    design = np.column_stack([x, np.ones(example_count)])
    weights, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-6)
    residuals = y - design @ weights

    distances = x @ (-2 * x.T)
    distances += np.square(x).sum(axis=1)  # ‖xᵢ − xⱼ‖² without ‖xᵢ‖², which is constant in row i
    distances[residuals[:, None] == residuals] = np.inf  # the example itself, and its copies
    differences = residuals - residuals[distances.argmin(axis=1)]
    return min(1, float(differences @ differences / 2 / (example_count - rank)))
