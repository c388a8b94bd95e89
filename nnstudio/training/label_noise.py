"""Label noise: training labels that are replaced by another class at random."""

from dataclasses import replace

import numpy as np

from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.nn.arrays import Array
from nnstudio.tasks.classification import ClassEvaluation
from nnstudio.training.evaluation import evaluate_classes
from nnstudio.training.run import Run


def apply_label_noise(run: Run, dataset: Dataset) -> Examples:
    """Return the training examples with the fraction `label_noise` mislabelled. The seed alone decides which."""
    examples = run.split_sizes.select_examples(dataset)["train"]
    if not run.settings.label_noise:
        return examples
    rng, count, class_count = np.random.default_rng(run.settings.seed), len(examples), len(examples.classes)
    is_corrupted = rng.permutation(count) < round(run.settings.label_noise * count)
    offsets = is_corrupted * rng.integers(1, class_count, count)
    return replace(examples, targets=(examples.targets + offsets) % class_count)


def evaluate_mislabeled(run: Run, dataset: Dataset, max_count: int = 2000) -> tuple[ClassEvaluation, Array]:
    """Return the evaluation of the mislabelled examples against their wrong labels, and their true labels."""
    noisy, true_labels = apply_label_noise(run, dataset), run.split_sizes.select_examples(dataset)["train"].targets
    indices = np.flatnonzero(noisy.targets != true_labels)[:max_count]
    return evaluate_classes(run, noisy[indices]), true_labels[indices]
