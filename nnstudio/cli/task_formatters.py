"""Text output that depends on a run's task. Any task gets the generic form; classification and regression add to it."""

from collections.abc import Sequence
from typing import Any

from nnstudio.analysis.number_recognition import NO_DIGIT_MESSAGE, is_non_digit
from nnstudio.analysis.rare_classes import evaluate_rare_classes, format_rare_classes
from nnstudio.cli.output import format_table
from nnstudio.data.dataset import Dataset
from nnstudio.formatting import format_count
from nnstudio.tasks.base import Evaluation, Predictions, Task
from nnstudio.tasks.classification import ACCURACY, ClassEvaluation, ClassificationTask, ClassPredictions
from nnstudio.tasks.next_token import NextTokenTask, TextEvaluation
from nnstudio.tasks.regression import RegressionTask, ValueEvaluation, ValuePredictions
from nnstudio.training.evaluation import evaluate_values
from nnstudio.training.run import Run

MAX_CONFUSION_MATRIX_CLASSES = 30


class TaskFormatter[P: Predictions, E: Evaluation]:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.metric = run.task.main_metric
        self.test_value = run.get_final_metric(f"test_{self.metric.name}")

    def format_prediction(self, predictions: P, index: int) -> str:
        label = predictions.get_label(index)
        if label is None:
            is_blank_image = self.run.status != "diverged" and self.run.preprocessor.kind == "pictures"
            return "no ink" if is_blank_image else "no prediction"
        details = predictions.format_details(index)
        return f"{label} ({details})" if details else label

    def is_low_confidence(self, predictions: P, index: int) -> bool:
        return False

    def format_evaluation(self, evaluation: E, data_name: str) -> str:
        return f"{evaluation.format_summary()} on {data_name}"

    def format_test_score(self, names_examples: bool = False) -> str:
        """Return the run's first metric on the test split, or "" if it was not measured."""
        return (
            "" if self.test_value is None else f"test {self.metric.label} {self.metric.format_value(self.test_value)}"
        )

    def format_test_details(self, dataset: Dataset) -> str:
        """Return what the test score alone would hide, or ""."""
        return ""


class ClassificationFormatter(TaskFormatter[ClassPredictions, ClassEvaluation]):
    def format_prediction(self, predictions: ClassPredictions, index: int) -> str:
        label = predictions.get_label(index)
        if label is not None and is_non_digit(self.run, predictions, index):
            confidence = predictions.format_confidence(index)
            return f"{NO_DIGIT_MESSAGE} (low confidence; the highest output is {confidence}, for {label})"
        return super().format_prediction(predictions, index)

    def is_low_confidence(self, predictions: ClassPredictions, index: int) -> bool:
        return predictions.is_low_confidence(index)

    def format_evaluation(self, evaluation: ClassEvaluation, data_name: str) -> str:
        """Add the recall of rare classes and the confusion matrix."""
        text = super().format_evaluation(evaluation, data_name)
        if evaluation.unpredicted_count:
            text += f"; {evaluation.unpredicted_count:,} had no prediction and count as wrong"
        if recalls := format_rare_classes(evaluation):
            text += f"\n{recalls}"
        classes = evaluation.predictions.classes
        if len(classes) <= MAX_CONFUSION_MATRIX_CLASSES:
            rows = [["true \\ predicted", *classes]]
            for name, counts in zip(classes, evaluation.compute_confusion_matrix().tolist(), strict=True):
                rows.append([name, *(str(count or ".") for count in counts)])
            text += f"\n\n{format_table(rows)}"
        return text

    def format_test_score(self, names_examples: bool = False) -> str:
        """Return text such as "95 of 100 right" or, if `names_examples`, "95 of 100 test rows right"."""
        if self.test_value is None:
            return ""
        test_size = self.run.split_sizes.test
        noun = f" test {self.run.preprocessor.example_noun}" if names_examples else ""
        return f"{round(self.test_value * test_size):,} of {test_size:,}{noun} right"

    def format_test_details(self, dataset: Dataset) -> str:
        """Return the recall of each rare class, or "" if no class is rare."""
        if self.test_value is None:
            return ""
        recalls = evaluate_rare_classes(self.run, self.run.split_sizes.select_examples(dataset)["test"])
        return recalls and f"On the test {self.run.preprocessor.example_noun}: {self.test_value:.2%}. {recalls}"


class RegressionFormatter(TaskFormatter[ValuePredictions, ValueEvaluation]):
    def format_evaluation(self, evaluation: ValueEvaluation, data_name: str) -> str:
        text = (
            f"{super().format_evaluation(evaluation, data_name)} ({format_count(len(evaluation.examples), 'example')})"
        )
        if evaluation.unpredicted_count:
            text += f"; {evaluation.unpredicted_count:,} had no prediction and are left out"
        coverage = evaluation.compute_coverage()
        return text if coverage is None else f"{text}\nThe 95% band covers {coverage:.1%} of them."

    def format_test_score(self, names_examples: bool = False) -> str:
        r2 = self.run.get_final_metric("test_r2")
        return super().format_test_score() + ("" if r2 is None else f" and R² {r2:.3f}")

    def format_test_details(self, dataset: Dataset) -> str:
        """Return the coverage of the band, or "" if the run predicts no σ."""
        if self.test_value is None:
            return ""
        coverage = evaluate_values(self.run, self.run.split_sizes.select_examples(dataset)["test"]).compute_coverage()
        noun = self.run.preprocessor.example_noun
        return "" if coverage is None else f"The 95% band covers {coverage:.1%} of the test {noun}."


class TextFormatter(TaskFormatter[Predictions, TextEvaluation]):
    def format_test_score(self, names_examples: bool = False) -> str:
        return "" if self.test_value is None else f"test loss {self.test_value:.4f} a character"

    def format_test_details(self, dataset: Dataset) -> str:
        """Return the baseline of the validation loss, if the cost is the one that it is computed with."""
        task, loss = self.run.task, self.run.get_final_metric("validation_loss")
        if loss is None or not isinstance(task, NextTokenTask) or self.run.settings.cost != "log-likelihood":
            return ""
        return f"The validation loss is {loss:.3f}. Counting pairs of characters gives {task.pair_loss:.3f}."


FORMATTERS: dict[str, type[TaskFormatter[Any, Any]]] = {
    ClassificationTask.name: ClassificationFormatter,
    RegressionTask.name: RegressionFormatter,
    NextTokenTask.name: TextFormatter,
}


def create_formatter(run: Run) -> TaskFormatter[Any, Any]:
    return FORMATTERS.get(run.task.name, TaskFormatter)(run)


def list_json_columns(task: Task, splits: Sequence[str]) -> list[str]:
    """Return the JSON keys of the metrics of `splits`. Every task has those of the accuracy, which may be null."""
    names = dict.fromkeys(metric.name for metric in (ACCURACY, *task.metrics))
    return [f"{split}_{name}" for split in splits for name in names]
