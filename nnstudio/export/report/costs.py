"""The report's plots of each typed cost: the loss and δ of one output, against z or, for regression, the residual."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.single_neuron import compute_loss_and_delta
from nnstudio.analysis.value_axes import Interval
from nnstudio.export.report.elements import get_color
from nnstudio.export.report.regression import ScatterPlot
from nnstudio.nn.cost_list import is_built_in_cost
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run

MAX_COSTS = 12
POINT_COUNT = 161
Z_INTERVAL, RESIDUAL_INTERVAL = Interval(-8, 8), Interval(-4, 4)


class CostSection(NamedTuple):
    cost: str
    note: str
    plots: list[ScatterPlot]


def build_cost_sections(runs: Sequence[Run]) -> list[CostSection]:
    """Return a section for each combination of a typed cost, an output function and a task among `runs`."""
    typed_runs = {
        (run.settings.cost, run.settings.output, run.task.name, run.task.output_count): run
        for run in runs
        if not is_built_in_cost(run.settings.cost)
    }
    return [_build_cost_section(run) for run in list(typed_runs.values())[:MAX_COSTS]]


def _build_cost_section(run: Run) -> CostSection:
    cost, output = run.settings.cost, run.settings.output
    if isinstance(run.task, RegressionTask):
        interval, target, x_label, note = RESIDUAL_INTERVAL, 0, "a − y", "For a target y of 0."
    else:
        interval, target, x_label, note = Z_INTERVAL, 1, "z", f"For a {output} output whose target is 1."
        note += " z is its logit less the log-sum-exp of the others." * (output == "softmax")
    x = np.linspace(*interval, POINT_COUNT)
    curves = compute_loss_and_delta(cost, output, x, target, max(2, run.task.output_count))
    plots = []
    for title, values in zip(("Loss C", "Gradient δ = ∂C/∂z"), curves, strict=True):
        plots.append(plot := ScatterPlot(title, x_label, interval, Interval.from_values(np.append(values, 0))))
        plot.add_line(x, values, get_color(0))
    return CostSection(cost, note, plots)
