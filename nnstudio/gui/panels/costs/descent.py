"""Gradient descent of one neuron: its paths on the loss landscape, and its loss, output and gradient by step."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QVariantAnimation, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from nnstudio.analysis.landscape import Landscape
from nnstudio.analysis.single_neuron import (
    NEURON_DATASETS,
    NEURON_OPTIMIZERS,
    ONE_EXAMPLE,
    compute_loss_surface,
    train_neuron,
)
from nnstudio.data.readers.tables.cells import parse_cell_number
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.panels.costs.curves import PlottedCost
from nnstudio.gui.panels.costs.scenario import (
    BY_COST,
    BY_OPTIMIZER,
    COMPARISONS,
    DescentConfig,
    LessonScenario,
    create_comparison,
)
from nnstudio.gui.plots.chart import Annotation, Chart, LegendKey, Line
from nnstudio.gui.plots.landscape_map import LandscapeMap
from nnstudio.gui.plots.plot import Plot
from nnstudio.gui.widgets.controls import ComboBox, create_button, create_menu_button, describe_widget, set_invalid
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label, format_signed
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.nn.arrays import Array

DATASET_LABELS = {"six-points": "6 points", "one-point": "1 point"}
TITLES = {"loss": "Loss", "output": "Output", "gradient": "Gradient ∂C/∂w"}
DEFAULT_LEARNING_RATE, DEFAULT_STEP_COUNT = 0.3, 150
WEIGHT_RANGE, BIAS_RANGE = (-4.5, 6.5), (-5.5, 5.5)  # of equal length, so that the gradient is normal to the contours
REPLAY_MS = 3000
MAP_TOOLTIP = (
    "Each contour joins points of equal loss, and a cross marks the minimum. A dot ends each long step. "
    "Drag the start, or use the arrow keys."
)


class DescentView(QWidget):
    changed = Signal()

    def __init__(self, saver: Saver) -> None:
        super().__init__()
        self._costs: Sequence[PlottedCost] = ()
        self._output, self._step_count = "sigmoid", DEFAULT_STEP_COUNT
        self._scenario: LessonScenario | None = None
        self._surface_key: object = None
        self._paths_key: object = None
        self.paths: dict[LegendKey, Array] = {}
        self._published_annotations: list[Annotation] = []

        self.contour_map = describe_widget(LandscapeMap(), "Loss landscape of one neuron", MAP_TOOLTIP, "contours")
        self.contour_map.start_moved.connect(self._update_paths)
        self.caption = describe_widget(ElidedLabel(role=MUTED, scale=0.85), "", object_name="whose")
        self.step_plots = QWidget()
        self.plots = {
            column: describe_widget(Plot(legend_rows=0), f"{title} by step") for column, title in TITLES.items()
        }
        menu = saver.create_plot_menu(self, self.plots)
        self._export_button = create_menu_button("Export", menu, "Copy a plot, or save it")
        create_column(*self.plots.values(), parent=self.step_plots, spacing=2)
        self.step_plots_button = create_button(
            "By step", self.changed.emit, "Plot the neuron's loss, or its output and gradient", "by_step", "link"
        )
        self.step_plots_button.setCheckable(True)
        self.step_plots_button.setChecked(True)
        self.controls = self._create_controls()  # `CostsPanel` lays it out

        views = create_row(self.contour_map, self.step_plots)
        views.setStretch(0, 2)
        views.setStretch(1, 1)
        footer = create_row(self.caption, self._export_button, self.step_plots_button, expanding=self.caption)
        create_column(views, footer, parent=self, spacing=2, expanding=views)
        self._animation = QVariantAnimation(self, duration=REPLAY_MS)
        self._animation.valueChanged.connect(self._draw_paths)

    def _create_controls(self) -> QWidget:
        tooltip = "What the paths differ in. For rates: η, and a tenth and ten times of it"
        self.comparison = describe_widget(ComboBox(COMPARISONS, min_characters=4), "Compare", tooltip, "lab_compare")
        tooltip = (
            "The one point has the input 1 and the target 0. The six are not separable, so their loss has a minimum"
        )
        self.example_set = describe_widget(
            ComboBox(DATASET_LABELS.values(), min_characters=4), "The neuron's examples", tooltip, "lab_task"
        )
        self.optimizer = describe_widget(
            ComboBox(NEURON_OPTIMIZERS, min_characters=4), "The neuron's optimizer", "Its optimizer", "lab_optimizer"
        )
        self.learning_rate = describe_widget(
            QLineEdit(str(DEFAULT_LEARNING_RATE)), "The neuron's learning rate", "Its learning rate", "lab_rate"
        )
        self.learning_rate.setMaximumWidth(4 * self.fontMetrics().height())
        for combo_box in (self.comparison, self.example_set, self.optimizer):
            combo_box.activated.connect(self.clear_lesson)
        self.learning_rate.textEdited.connect(self.clear_lesson)
        row = create_row(
            *(self.comparison, self.example_set, self.optimizer),
            *(Label("η", MUTED, wrap=False), self.learning_rate),
            parent=(controls := QWidget()),
            spacing=4,
        )
        for index, stretch in enumerate((7, 5, 6)):
            row.setStretch(index, stretch)
        return controls

    def apply_lesson(self, scenario: LessonScenario, resets_start: bool) -> None:
        """Show the paths of `scenario`, until the user changes a control."""
        if resets_start or not (self._scenario and self._scenario.configs):
            self.step_plots_button.setChecked(bool(scenario.configs))
        self._scenario, config = scenario, scenario.surface_config
        if resets_start:
            self.contour_map.start, self._step_count = scenario.start, config.step_count
            self.example_set.setCurrentText(DATASET_LABELS[scenario.dataset_name])
            self.optimizer.setCurrentText(config.optimizer)
            self.learning_rate.setText(f"{config.learning_rate:g}")

    def clear_lesson(self) -> None:
        self._scenario = None
        self.changed.emit()

    def show_costs(self, costs: Sequence[PlottedCost], output: str) -> None:
        self._costs, self._output = costs, output
        for widget in (self.step_plots, self._export_button):
            widget.setVisible(self.step_plots_button.isChecked())
        self.optimizer.setEnabled(self.comparison.currentText() != BY_OPTIMIZER)
        self._update_paths()

    def replay_paths(self) -> None:
        self._animation.stop()
        self._animation.setStartValue(0)
        self._animation.setEndValue(self._count_steps())
        self._animation.start()

    def _count_steps(self) -> int:
        return max(map(len, self.paths.values()), default=2) - 1

    def _collect_configs(self) -> Mapping[LegendKey, DescentConfig]:
        """Return the configuration of each path, or none if the learning rate is invalid."""
        learning_rate = parse_cell_number(self.learning_rate.text()) or 0
        set_invalid(self.learning_rate, learning_rate <= 0)
        if self._scenario:
            return self._scenario.configs
        if learning_rate <= 0 or not self._costs:
            return {}
        base = DescentConfig(self._costs[-1].cost, self.optimizer.currentText(), learning_rate, self._step_count)
        return create_comparison(self.comparison.currentText(), self._costs, base)

    def _update_paths(self) -> None:
        examples = NEURON_DATASETS[list(DATASET_LABELS)[self.example_set.currentIndex()]]
        start, configs, output = self.contour_map.start, self._collect_configs(), self._output
        name, cost = self._costs[-1][:2] if self._costs else ("", "")
        if self._scenario:
            name = cost = self._scenario.surface_config.cost
            output = "sigmoid"
        if (surface_key := (name, cost, output, examples)) != self._surface_key:
            self._surface_key, compute_losses = surface_key, partial(compute_loss_surface, cost, output, examples)
            labels = f"Loss landscape: {name}", "Weight w", "Bias b"
            landscape = Landscape(compute_losses, *labels, WEIGHT_RANGE, BIAS_RANGE)
            self.contour_map.show_landscape(landscape if cost else None)
        # The losses of different costs are not on one scale, and that of one example says less than its output.
        shows_loss = examples != ONE_EXAMPLE and bool(self._scenario or self.comparison.currentText() != BY_COST)
        if (paths_key := (surface_key, list(configs.items()), start, shows_loss)) == self._paths_key:
            return
        self._paths_key = paths_key
        for column, plot in self.plots.items():
            for item in (plot, *plot.actions()):
                item.setVisible((column == "loss") == shows_loss)
        self.caption.setText("Check a cost function")
        if cost:
            [[loss]] = compute_loss_surface(cost, output, examples, np.array(start[:1]), np.array(start[1:]))
            weight, bias = (format_signed(value, 1) for value in start)
            self.caption.setText(f"Start: w = {weight}, b = {bias}, loss {loss:.3g}. Drag it")
        self.paths = {
            key: train_neuron(*start, cost, learning_rate, step_count, output, optimizer, examples)
            for key, (cost, optimizer, learning_rate, step_count) in configs.items()
        }
        published = self._scenario.published_outputs if self._scenario else {}
        self._published_annotations = [
            Annotation("published", y=published[start, config], color_index=key.color_index)
            for key, config in configs.items()
            if (start, config) in published
        ]
        self.contour_map.show_paths(
            {key: np.column_stack([steps["weight"], steps["bias"]]) for key, steps in self.paths.items()}
        )
        self._animation.stop()
        self._draw_paths(self._count_steps())

    def _draw_paths(self, step_count: int) -> None:
        """Draw the first `step_count` steps of each path, on axes that fit the whole paths."""
        self.contour_map.set_visible_step_count(step_count)
        for column, plot in self.plots.items():
            if plot.isHidden():
                continue
            series = {key: steps[column] for key, steps in self.paths.items() if np.isfinite(steps[column][0])}
            lines = [
                Line(
                    key,
                    np.arange(len(values), dtype=float)[: step_count + 1],
                    values[: step_count + 1],
                    end_label=key.label,
                )
                for key, values in series.items()
            ]
            values = np.concatenate([[0], *series.values()])
            values = values[np.isfinite(values)]
            chart = Chart(
                TITLES[column],
                lines,
                list(series),
                self._published_annotations if column == "output" else (),
                x_max=self._count_steps(),
                x_label="Step",
                required_values=(values.min(), values.max()),
                subtitle="by step",
            )
            plot.show_chart(chart)
