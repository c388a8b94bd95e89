"""Calibration: how closely a classifier's confidence matches its accuracy (Guo and others, 2017)."""

from dataclasses import dataclass

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.tasks.classification import ClassEvaluation

BIN_COUNT = 15


@dataclass(frozen=True, eq=False)
class Calibration:
    """Examples binned by confidence, which is the largest output. Each array has a value for each nonempty bin."""

    counts: Array
    confidences: Array  # the mean within each bin
    accuracies: Array

    @classmethod
    def from_evaluation(cls, evaluation: ClassEvaluation) -> Calibration:
        confidence = np.nan_to_num(evaluation.predictions.outputs.max(axis=1)).clip(0, 1).astype(float)
        bins = np.ceil(confidence * BIN_COUNT).clip(1, BIN_COUNT).astype(int)
        counts, is_correct = np.bincount(bins), evaluation.predictions.class_indices == evaluation.examples.targets
        is_nonempty = counts > 0
        means = (np.bincount(bins, values)[is_nonempty] / counts[is_nonempty] for values in (confidence, is_correct))
        return cls(counts[is_nonempty], *means)

    @property
    def mean_confidence(self) -> float:
        return float(np.average(self.confidences, weights=self.counts))

    @property
    def error(self) -> float:
        """The expected calibration error: the mean of |confidence − accuracy| over the bins, weighted by `counts`."""
        return float(np.average(np.abs(self.confidences - self.accuracies), weights=self.counts))
