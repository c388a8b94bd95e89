"""Sliders that move a line over the training points, beside the loss landscape over its w and b."""

from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from nnstudio.analysis.curves import choose_tick_step
from nnstudio.analysis.landscape import Landscape
from nnstudio.analysis.line_fit import LineProblem, get_line, get_sigma_parameters, with_line
from nnstudio.analysis.target_units import format_amount
from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.panels.network.line.paths import TrainingPaths
from nnstudio.gui.panels.network.line.plot import Line, LinePlot
from nnstudio.gui.plots.chart import LegendKey
from nnstudio.gui.plots.landscape_map import LandscapeMap
from nnstudio.gui.widgets.controls import Slider, create_button, describe_widget
from nnstudio.gui.widgets.labels import ElidedLabel, Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.training.run import Run

MAX_SLIDER_STEP_COUNT = 600
HAND_SET_LABEL = "Your line"
MAP_TOOLTIP = (
    "Each point of this map is a line, and each contour joins lines of equal loss. A cross marks the minimum. "
    "Drag the ring, or use the arrow keys."
)
LOSS_TOOLTIP = "Over the training points. A table's loss is that of its standardised target, and RMSE is in its units."
SLIDER_DESCRIPTIONS = {  # the accessible name, the tooltip and the object name
    "w": ("The line's weight w", "Its slope", "line_weight"),
    "b": ("The line's bias b", "Its height at x = 0 or, for a table, at the feature's mean", "line_bias"),
}


class LineView(QWidget):
    diagram_requested = Signal()

    def __init__(
        self, active_network: ActiveNetworkModel, settings: SettingsModel, paths: TrainingPaths, notifier: Notifier
    ) -> None:
        super().__init__()
        self._active_network, self._settings, self._paths, self._notifier = active_network, settings, paths, notifier
        self._problem_key: object = None
        self._paths_key: object = None
        self._hand_set_line: tuple[Examples, Line] | None = None  # the latest one, with its points
        self._slider_scales: list[tuple[float, float]] = []  # for each slider: its value at position 0, and its step
        self.plot = LinePlot()
        self.contour_map = describe_widget(LandscapeMap(), "Loss landscape of the line", MAP_TOOLTIP, "line_landscape")
        self.contour_map.start_moved.connect(lambda: self._set_line(*self.contour_map.start))
        self.equation = describe_widget(ElidedLabel(), "", object_name="line_equation")
        self.loss_label = describe_widget(Label(bold=True, wrap=False), "", LOSS_TOOLTIP, "line_loss")
        self.restore_button = create_button(
            "Restore", self._restore_line, "Go back to the network's own line", "restore_line", "link"
        )
        policy = self.restore_button.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # otherwise the first move of a slider would resize the map
        self.restore_button.setSizePolicy(policy)

        self.sliders = [describe_widget(Slider(0, 1), *texts) for texts in SLIDER_DESCRIPTIONS.values()]
        grid = QGridLayout()
        grid.setVerticalSpacing(2)
        for index, (symbol, slider) in enumerate(zip(SLIDER_DESCRIPTIONS, self.sliders, strict=True)):
            slider.setPageStep(10)
            slider.valueChanged.connect(partial(self._set_parameter, index))
            grid.addWidget(Label(symbol, bold=True, wrap=False), index, 0)
            grid.addWidget(slider, index, 1)
        grid.addWidget(self.loss_label, 0, 2, 2, 1)
        plots = create_row(self.plot, self.contour_map)
        plots.setStretch(0, 4)
        plots.setStretch(1, 5)
        self.diagram_button = create_button(
            "Network", self.diagram_requested.emit, "Show the line as a network", "show_diagram", "link"
        )
        footer = create_row(self.equation, self.restore_button, self.diagram_button, expanding=self.equation)
        create_column(plots, grid, footer, parent=self, spacing=2, expanding=plots)

    def show_run(self, run: Run, dataset: Dataset) -> None:
        """`run` is the active network, for which `is_line_model` holds."""
        assert isinstance(run.preprocessor, TabularPreprocessor)
        # The untrained network is not replaced when only the cost changes.
        cost = (self._settings.values if self._active_network.choice == "untrained" else run.settings).cost
        x_name, train_size = run.preprocessor.columns[0].name, run.split_sizes.train
        key = dataset.train_validation, train_size, run.preprocessor, run.task, cost, get_sigma_parameters(run)
        if key != self._problem_key:
            self._problem_key = key
            self._show_problem(LineProblem.from_run(run, dataset.train_validation[:train_size], cost), x_name)

        problem, paths = self._problem, self._paths.collect_paths(run)
        weight, bias = np.nan_to_num(get_line(run)).clip(-1e30, 1e30).tolist()
        paths = {key: path for key, path in paths.items() if np.isfinite(path).all()}
        is_edited, examples = run is self._active_network.edited_run, dataset.train_validation
        self.contour_map.start_label = HAND_SET_LABEL if is_edited else "Drag"
        if is_edited:
            self._hand_set_line = examples, (weight, bias)
        elif paths and self._hand_set_line and self._hand_set_line[0].digest == examples.digest:
            paths[LegendKey(HAND_SET_LABEL, None)] = np.array([self._hand_set_line[1]])  # to compare with training
        if (paths_key := ([(key, path.tobytes()) for key, path in paths.items()], weight, bias)) != self._paths_key:
            self._paths_key, self.contour_map.start = paths_key, (weight, bias)
            self.contour_map.show_paths(paths)
        self.plot.show_lines((weight, bias), {key: (path[-1, 0], path[-1, 1]) for key, path in paths.items()})
        for slider, value, (origin, step) in zip(self.sliders, (weight, bias), self._slider_scales, strict=True):
            with QSignalBlocker(slider):
                slider.setValue(round(min(max((value - origin) / step, 0), slider.maximum())))
        output_name = problem.task.target_name if run.preprocessor.is_scaled else "a"
        self.equation.setText(_format_equation(problem, output_name, x_name, weight, bias))
        loss, rmse = problem.compute_loss(weight, bias), problem.compute_rmse(weight, bias)
        rmse_text = f"\nRMSE {format_amount(rmse, 3)}" * run.preprocessor.is_scaled
        # A fixed width, since a slider must not be resized while it is being dragged.
        widest_text = f"RMSE {format_amount(-88.8 * problem.task.target_std, 3)}0"
        self.loss_label.setFixedWidth(
            max(map(self.loss_label.fontMetrics().horizontalAdvance, (widest_text, "Loss −0.0000")))
        )
        self.loss_label.setText(f"Loss {format_amount(loss, 3)}{rmse_text}")
        self.restore_button.setVisible(is_edited)

    def _show_problem(self, problem: LineProblem, x_name: str) -> None:
        self._problem, self._slider_scales = problem, []
        labels = f"Loss landscape: {problem.cost}", "Weight w", "Bias b"
        self.contour_map.show_landscape(Landscape(problem.compute_loss_grid, *labels, *problem.parameter_ranges))
        self.plot.show_problem(problem, x_name)
        for slider, (low, high) in zip(self.sliders, problem.parameter_ranges, strict=True):
            step = choose_tick_step(high - low, MAX_SLIDER_STEP_COUNT)
            self._slider_scales.append((round(low / step) * step, step))
            with QSignalBlocker(slider):
                slider.setMaximum(round((high - low) / step))

    def _restore_line(self) -> None:
        self._hand_set_line = None
        self._active_network.discard_edited_run()

    def _set_parameter(self, index: int, position: int) -> None:
        line, (origin, step) = list(self.plot.line), self._slider_scales[index]
        line[index] = round(origin / step + position) * step
        self._set_line(*line)

    def _set_line(self, weight: float, bias: float) -> None:
        self.plot.line = weight, bias  # another slider may move before the next refresh
        self._active_network.set_edited_run(with_line(self._active_network.run, weight, bias))
        self._notifier.report_action("move-slider")


def _format_equation(problem: LineProblem, output_name: str, x_name: str, weight: float, bias: float) -> str:
    """Return a text such as "a = 0.6 x + 0.5" or "price = 2.5 (area − 80) + 210"."""

    def format_term(value: float, digits: int = 4) -> str:
        return f"{'−' if value < 0 else '+'} {format_amount(abs(value), digits)}"

    x_text = f"({x_name} {format_term(-problem.feature.mean, 6)})" if problem.feature.mean else x_name
    return f"{output_name} = {format_amount(weight)} {x_text} {format_term(bias)}"
