"""The plots and sentences that describe a regression's errors, shared by the window and the report."""

from typing import NamedTuple

import numpy as np

from nnstudio.analysis.value_axes import Interval
from nnstudio.formatting import format_count
from nnstudio.nn.arrays import Array
from nnstudio.tasks.regression import ValueEvaluation


class ErrorPlot(NamedTuple):
    """A scatter plot with a point for each example. A point is NaN if the example has no prediction."""

    title: str
    x: Array
    y: Array
    x_interval: Interval
    y_interval: Interval
    perfect_line: tuple[
        float, float
    ]  # where perfect predictions lie, at the left and right, as fractions of the height
    x_label: str

    def to_fractions(self) -> Array:
        """Return (example_count, 2): each point as fractions of the width and height, from the bottom left."""
        return np.column_stack([self.x_interval.to_fractions(self.x), self.y_interval.to_fractions(self.y)])


def create_error_plots(evaluation: ValueEvaluation) -> tuple[ErrorPlot, ErrorPlot]:
    """Return the predictions against the true values, and the residuals against the predictions.

    Residuals against the true values would slope upwards even for the best possible model.
    """
    targets, values, residuals = evaluation.examples.targets, evaluation.predictions.values, evaluation.residuals
    shared_interval, name = Interval.from_values(np.r_[targets, values]), evaluation.predictions.task.target_name
    residual_interval, value_interval = Interval.from_values(np.r_[residuals, -residuals]), Interval.from_values(values)
    return (
        ErrorPlot("Predicted", targets, values, shared_interval, shared_interval, (0, 1), f"true {name}"),
        ErrorPlot("Residual", values, residuals, value_interval, residual_interval, (0.5, 0.5), f"predicted {name}"),
    )


def format_coverage_notes(evaluation: ValueEvaluation) -> str:
    """Return a sentence on the 95% band and one on the examples without a prediction, where they apply."""
    sentences = []
    if (coverage := evaluation.compute_coverage()) is not None:
        sentences.append(f"The 95% band covers {coverage:.1%} of the true values.")
    if count := evaluation.unpredicted_count:
        sentences.append(f"The metrics leave out {format_count(count, 'example')} with no prediction.")
    return " ".join(sentences)


def format_error_caption(evaluation: ValueEvaluation, index: int) -> str:
    """Return the true value of example `index` and its prediction, as "21.5 → 19.8"."""
    predictions = evaluation.predictions
    return f"{predictions.task.format_value(evaluation.examples.targets[index])} → {predictions.get_label(index)}"
