"""Plots of each regression loss and its δ against the error a − y (minus the residual), above a run's errors."""

import numpy as np
from PySide6.QtCore import QRectF, Qt

from nnstudio.gui.panels.costs.curves import LOSS_PLOT, CostCurves, PlottedCost
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import find_cost

DEFAULT_SIGMA = 1.5  # at 1 the Gaussian cost would hide the quadratic one
TOOLTIP = (
    "The error a − y is minus the residual, here for y = 0. A table's is in standard deviations of its "
    "target. Drag the marker, or use the arrow keys. Below are the selected run's training examples, with any beyond "
    "the ends counted there, and on the right the fraction of each cost's total gradient that comes from them."
)


class ResidualCurves(CostCurves):
    x_limit, bin_count = 4, 64
    symbol, titles = "a − y", ("Loss C", "Gradient δ")
    end_labels = ("too low", "too high")

    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Loss and gradient against the error a − y", TOOLTIP, "residual_curves")
        self.marker_index = 130
        self._sigma = DEFAULT_SIGMA

    def set_sigma(self, sigma: float) -> None:
        self._sigma = sigma
        self._update_curves()

    def _compute_curves(self, plotted: PlottedCost, x: Array) -> tuple[Array, Array]:
        cost = find_cost(plotted.cost)
        z = np.column_stack([x, np.full(len(x), np.log(self._sigma))]) if cost.predicts_sigma else x[:, None]
        loss, y = cost.outputs["linear"].loss, np.zeros_like(z)
        with np.errstate(all="ignore"):
            return np.nan_to_num(loss.compute_value(z, y)), np.nan_to_num(loss.compute_delta(z, y)[:, 0])

    def _get_line_style(self, plotted: PlottedCost) -> Qt.PenStyle:
        """The Huber cost coincides in part with the quadratic and the absolute one, which show through its dashes."""
        return Qt.PenStyle.DashLine if plotted.cost == "huber" else Qt.PenStyle.SolidLine

    def _get_legend_right(self, rect: QRectF, plot_index: int) -> float:
        """No curve passes the top centre of the loss plot, or the top left of the δ plot."""
        return rect.left() + (0.75 if plot_index == LOSS_PLOT else 0.56) * rect.width()
