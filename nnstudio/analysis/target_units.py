"""The conversions between a regression model's standardised values and the target's units, as lines of text."""

import numpy as np

from nnstudio.formatting import format_number
from nnstudio.nn.arrays import Array
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.tasks.regression import RegressionTask


def decode_outputs(task: RegressionTask, z: Array) -> list[float]:
    """Return the prediction and, if there is one, σ. `z` has the shape (output_count,)."""
    predictions = task.decode_logits(z[None], OUTPUTS["linear"], np.array([True]))
    return [float(column[0]) for column in (predictions.values, predictions.sigmas) if column is not None]


def explain_output_units(task: RegressionTask, z: Array, unit_index: int) -> str:
    """Return how the output `unit_index` becomes an amount, or "" if it is one already."""
    a, value = format_amount(z[unit_index]), task.format_value(decode_outputs(task, z)[unit_index]).replace("-", "−")
    mean, std = _format_operand(task.target_mean), format_amount(task.target_std)
    if unit_index:
        return f"σ = exp(a) × std = exp({a}) × {std} = {value}" if _is_standardized(task) else f"σ = exp(a) = {value}"
    return f"{task.target_name} = a × std + mean = {a} × {std} + {mean} = {value}" if _is_standardized(task) else ""


def explain_target_units(task: RegressionTask, y: float) -> str:
    """Return how the target became `y`, or "" if it is not standardised."""
    if not _is_standardized(task):
        return ""
    target = task.format_value(y * task.target_std + task.target_mean).replace("-", "−")
    mean, std = _format_operand(task.target_mean), format_amount(task.target_std)
    return f"y = ({task.target_name} − mean) / std = ({target} − {mean}) / {std} = {format_amount(y)}"


def _is_standardized(task: RegressionTask) -> bool:
    return (task.target_mean, task.target_std) != (0, 1)


def format_amount(value: float, digits: int = 4) -> str:
    return format_number(float(value) + 0.0, digits).replace("-", "−")


def _format_operand(value: float) -> str:
    return f"({format_amount(value)})" if value < 0 else format_amount(value)
