"""Sliders for the single neuron that is equivalent to a network with two outputs and no hidden layer."""

import numpy as np
from PySide6.QtWidgets import QGridLayout, QWidget

from nnstudio.analysis.plane import get_neuron_parameters, with_neuron_parameters
from nnstudio.gui.input_views.registry import get_view_type
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import Slider, create_button, describe_widget
from nnstudio.gui.widgets.formula import FormulaView
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label, format_signed
from nnstudio.gui.widgets.layout import STRETCH, InsetFrame, create_column, create_row, create_scroll_area
from nnstudio.gui.widgets.theme import SPACING
from nnstudio.nn.arrays import Array
from nnstudio.training.evaluation import measure_metrics

SLIDER_STEP_COUNT = 100  # on each side of 0
DEFAULT_SLIDER_LIMIT = 5
MAX_DOUBLED_MAGNITUDE = 500  # larger parameters are not doubled again
MAX_PARAMETER_COUNT = 6  # two raw features, three engineered ones, and the bias
MAX_EVALUATED_EXAMPLES = 2000
MARKUP_BY_CHARACTER = str.maketrans({"²": "^{2}", "₁": "_{1}", "₂": "_{2}"})


class NeuronEditor(InsetFrame):
    def __init__(self, active_network: ActiveNetworkModel, data: DataModel, notifier: Notifier) -> None:
        super().__init__()
        self._active_network, self._data, self._notifier = active_network, data, notifier
        self._slider_limit = float(DEFAULT_SLIDER_LIMIT)
        self.formula, self.description = FormulaView(), Label(role=MUTED, scale=0.85)
        self.metrics_label = describe_widget(Label(scale=0.9, bold=True), "", object_name="neuron_score")
        self.restore_button = create_button(
            "Restore", active_network.discard_edited_run, "Go back to the network's own weights", kind="link"
        )
        self.double_button = create_button(
            "Double",
            lambda: self._set_parameters(2 * get_neuron_parameters(active_network.run)),
            "Double the weights and the bias",
            "double_weights",
            "link",
        )
        self.sliders = [Slider(-SLIDER_STEP_COUNT, SLIDER_STEP_COUNT) for _ in range(MAX_PARAMETER_COUNT)]
        self._name_labels, self._value_labels = ([Label(scale=0.9, wrap=False) for _ in self.sliders] for _ in range(2))
        grid = QGridLayout()
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(1, 1)
        for index, slider in enumerate(self.sliders):
            slider.setPageStep(10)
            slider.valueChanged.connect(lambda position, index=index: self._set_parameter(index, position))
            for column_index, widget in enumerate((self._name_labels[index], slider, self._value_labels[index])):
                grid.addWidget(widget, index, column_index)
        create_column(
            self.formula,
            grid,
            create_row(self.metrics_label, self.double_button, expanding=self.metrics_label),
            self.description,
            STRETCH,
            parent=(content := QWidget()),
            spacing=6,
        )
        title, body = ElidedLabel("One neuron", bold=True), create_scroll_area(content)
        layout = create_column(
            create_row(title, self.restore_button, expanding=title), body, parent=self, spacing=2, expanding=body
        )
        layout.setContentsMargins(SPACING + 2, 5, SPACING, SPACING)

    def refresh(self) -> None:
        run = self._active_network.run
        parameters, is_edited = get_neuron_parameters(run), run is self._active_network.edited_run
        engineered_names = get_view_type(run.preprocessor).get_input_names(run.preprocessor)[2:]
        symbols = [name.translate(MARKUP_BY_CHARACTER) for name in ("x₁", "x₂", *engineered_names)]
        terms = [f"w_{{{index}}} {symbol}" for index, symbol in enumerate(symbols, 1)]
        self.formula.show_equations([f"z = {' + '.join(terms)} + b"])
        first, second = (name[:30] for name in run.task.output_names)
        self.description.setText(f"Where z is above 0 it predicts {first}, and below 0 {second}.")
        self.description.setVisible(not theme.is_presenting())
        self.restore_button.setVisible(is_edited)

        # The sliders reach twice the network's own parameters. Their range stays fixed while one is being moved.
        max_magnitude = float(np.abs(np.nan_to_num(parameters)).max())
        self.double_button.setEnabled(max_magnitude <= MAX_DOUBLED_MAGNITUDE)
        if not is_edited or max_magnitude > 1.001 * self._slider_limit:
            multiple = float(np.ceil(2 * max_magnitude / DEFAULT_SLIDER_LIMIT))
            self._slider_limit = DEFAULT_SLIDER_LIMIT * max(1, multiple)
        names = [*(f"w{'₁₂₃₄₅'[index]}" for index in range(len(symbols))), "b"]
        for index, widgets in enumerate(zip(self._name_labels, self.sliders, self._value_labels, strict=True)):
            for widget in widgets:
                widget.setVisible(index < len(parameters))
        for index, (name, value) in enumerate(zip(names, parameters, strict=True)):
            self._show_parameter(index, name, value)
        self.metrics_label.setText(self._format_metrics())

    def _show_parameter(self, index: int, name: str, value: float) -> None:
        slider, value_label = self.sliders[index], self._value_labels[index]
        self._name_labels[index].setText(name)
        value_label.setText(format_signed(value))
        value_label.setMinimumWidth(value_label.fontMetrics().horizontalAdvance("−00.00"))
        describe_widget(slider, f"The neuron's {name}", object_name="neuron_slider").blockSignals(True)
        slider.setValue(round(SLIDER_STEP_COUNT * float(np.clip(np.nan_to_num(value / self._slider_limit), -1, 1))))
        slider.blockSignals(False)

    def _format_metrics(self) -> str:
        run, dataset = self._active_network.run, self._data.current
        if dataset is None or not (
            run.task.is_compatible(dataset) and run.preprocessor.is_compatible(dataset.preprocessor)
        ):
            return ""
        examples = dataset.train_validation[: min(run.split_sizes.train, MAX_EVALUATED_EXAMPLES)]
        if not (count := len(examples)):
            return ""
        with np.errstate(all="ignore"):
            sums = measure_metrics(run, examples)
        correct_count = round(run.task.compute_metrics(sums)["accuracy"] * count)
        return f"{correct_count:,} of {count:,} correct\nLoss {sums.loss_sum / count:.3f}"

    def _set_parameter(self, index: int, position: int) -> None:
        parameters = get_neuron_parameters(self._active_network.run)
        parameters[index] = position / SLIDER_STEP_COUNT * self._slider_limit
        self._set_parameters(parameters)

    def _set_parameters(self, parameters: Array) -> None:
        self._active_network.set_edited_run(with_neuron_parameters(self._active_network.run, parameters))
        self._notifier.report_action("move-slider")
