"""Metrics for imbalanced classes: the majority-class baseline, and the recall of each rare class."""

from nnstudio.data.examples import Examples
from nnstudio.tasks.classification import ClassEvaluation, require_classification
from nnstudio.training.evaluation import evaluate_classes
from nnstudio.training.run import Run


def format_rare_classes(evaluation: ClassEvaluation, max_class_count: int | None = None) -> str:
    """Return the baseline and the recalls, lowest first, or "" if no example is of a rare class."""
    classes, counts = evaluation.predictions.classes, evaluation.examples.count_classes()
    labels = [label for label, count in enumerate(counts) if count and label in evaluation.rare_class_indices]
    if not labels:
        return ""
    correct = evaluation.compute_confusion_matrix().diagonal()
    labels.sort(key=lambda label: correct[label] / counts[label])
    recalls = [
        f"“{classes[label]}” {correct[label] / counts[label]:.0%} ({correct[label]:,} of {counts[label]:,})"
        for label in labels[:max_class_count]
    ]
    if omitted_count := len(labels) - len(recalls):
        recalls.append(f"and {omitted_count:,} more")
    return (
        f"Baseline: always predicting “{classes[counts.argmax()]}” gives {counts.max() / counts.sum():.2%}. "
        f"Recall of rare classes: {', '.join(recalls)}."
    )


def evaluate_rare_classes(run: Run, examples: Examples, max_class_count: int | None = None) -> str:
    """Return the text of `format_rare_classes`. The model runs only if `run` has a rare class."""
    if not require_classification(run.task).rare_class_indices:
        return ""
    return format_rare_classes(evaluate_classes(run, examples), max_class_count)
