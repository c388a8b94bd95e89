"""The Steps tab: one training step, on a network small enough to check by hand or on the selected unit."""

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QStackedWidget

from nnstudio.analysis.backpropagation.calculations import format_number
from nnstudio.analysis.backpropagation.quantities import PHASES, Quantity, format_step, list_quantities
from nnstudio.analysis.backpropagation.state import EQUAL_WEIGHT, SMALL_SHAPES, StepState
from nnstudio.analysis.backpropagation.step_trace import StepTrace
from nnstudio.analysis.units import Unit
from nnstudio.data.readers.tables.cells import parse_cell_number
from nnstudio.errors import InputError
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.panels.steps.card import QuantityCard
from nnstudio.gui.panels.steps.diagram import MAX_MAGNITUDE, StepDiagram
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import (
    ComboBox,
    create_button,
    create_check_box,
    create_tab_bar,
    describe_widget,
    set_invalid,
)
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.table_view import Cell, Role, TableView
from nnstudio.nn.arrays import Array
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.evaluation import predict, predict_values

CLICKED_UNIT_LABEL = "The clicked unit"


class StepsPanel(LazyPanel):
    refresh_interval_ms = 100

    def __init__(
        self,
        active_network: ActiveNetworkModel,
        input_model: InputModel,
        settings: SettingsModel,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._active_network, self._input_model = active_network, input_model
        self._settings, self._notifier = settings, notifier
        self._small_state = StepState.from_shape(SMALL_SHAPES[0], settings.values)
        self.step: StepTrace | None = None
        self.quantities: list[Quantity] = []
        self._quantity_index, self._is_revealed = 0, False
        self._unit: Unit | None = None  # the selected unit when this panel was last shown
        self._suggestion_key: object = None  # the outputs and the input for which a target was last suggested
        for signal in (active_network.changed, input_model.changed, settings.changed):
            signal.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        shapes = [" → ".join(map(str, shape)) for shape in SMALL_SHAPES]
        self.network_combo_box = describe_widget(
            ComboBox([*shapes, CLICKED_UNIT_LABEL], min_characters=11),
            "Network",
            "Inputs, hidden units and outputs. The settings give the activation, cost, output, optimizer and rate",
            "shape",
        )
        self.network_combo_box.activated.connect(self._select_network)
        self.target_combo_box = describe_widget(ComboBox(), "Label", object_name="target")
        self._target_label = Label("Label", MUTED, wrap=False)
        self.target_combo_box.activated.connect(self.schedule_refresh)
        self.target_field = describe_widget(QLineEdit(), "Target", "The true value, in its own units", "target_value")
        self.target_field.setMaximumWidth(5 * self.fontMetrics().height())
        self.target_field.textEdited.connect(self.schedule_refresh)
        self.hint = describe_widget(ElidedLabel(role=MUTED, scale=0.88), "", object_name="whose")
        self.diagram = StepDiagram()
        self.table = describe_widget(TableView("Quantities"), "Quantities", object_name="quantities")
        self.diagram.edited.connect(self._set_small_state)
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().hide()
        self.table.setSelectionBehavior(TableView.SelectionBehavior.SelectRows)
        self.table.clicked.connect(lambda index: self._visit_quantity(index.row()))
        self._pages = QStackedWidget()
        self._pages.addWidget(self.diagram)
        self._pages.addWidget(self.table)

        self.back_button = create_button("‹", lambda: self._visit_quantity(self._quantity_index - 1))
        describe_widget(self.back_button, "Previous quantity", "The previous quantity", "back")
        self.next_button = create_button("Continue", self._advance_step, object_name="next", kind="primary")
        self.equal_button = create_button(
            "Equal weights",
            lambda: self._set_small_state(self._small_state.with_equal_parameters()),
            f"Set every weight to {EQUAL_WEIGHT} and every bias to 0, so that the hidden units start identical",
            "equal_weights",
            "link",
        )
        self.whole_step_button = create_button(
            "Whole step", self._apply_step, "Update every weight and bias at once", "whole_step", "link"
        )
        self.phase_tabs = create_tab_bar("Part of the step", PHASES, "phases")
        self.phase_tabs.currentChanged.connect(self._go_to_phase)
        self.exercise_check_box = create_check_box(
            "Hide results",
            False,
            lambda _: self._go_to_quantity(self._quantity_index),
            "As an exercise",
            "exercise",
        )
        copy = create_button("Copy", self._copy_step, "Copy the whole step, as text", "copy_step", "link")
        self.card = QuantityCard(create_row(self.exercise_check_box, STRETCH, copy, spacing=0))

        header = create_row(
            self.network_combo_box,
            self._target_label,
            self.target_combo_box,
            self.target_field,
            self.hint,
            self.equal_button,
            self.whole_step_button,
            spacing=4,
            expanding=self.hint,
        )
        footer = create_row(self.back_button, self.next_button, self.phase_tabs, STRETCH)
        left = create_column(header, self._pages, footer, spacing=4, expanding=self._pages)
        layout = create_row(left, self.card, parent=self)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)

    def reset_step(self) -> None:
        self.ensure_built()
        self.network_combo_box.setCurrentIndex(0)
        self._unit = self._active_network.selected_unit
        self._select_network(0)

    def showEvent(self, event: QShowEvent) -> None:
        self.ensure_built()
        if self._active_network.selected_unit and self._active_network.selected_unit != self._unit:
            self.network_combo_box.setCurrentText(CLICKED_UNIT_LABEL)
            self._quantity_index = 0
        self._unit = self._active_network.selected_unit
        self.schedule_refresh()
        super().showEvent(event)

    @property
    def _is_small(self) -> bool:
        return self.network_combo_box.currentText() != CLICKED_UNIT_LABEL

    def refresh(self) -> None:
        self._pages.setCurrentIndex(int(not self._is_small))
        is_regression = isinstance(self._active_network.run.task, RegressionTask)
        self._target_label.show_text("" if self._is_small else "Target" if is_regression else "Label")
        self.target_combo_box.setVisible(not self._is_small and not is_regression)
        self.target_field.setVisible(not self._is_small and is_regression)
        for button in (self.equal_button, self.whole_step_button):
            button.setVisible(self._is_small)
        self._small_state = self._small_state.with_settings(self._settings.values)
        self.hint.setText(self._format_hint())
        error_message = ""
        try:
            self.step = StepTrace(self._small_state if self._is_small else self._create_run_state())
            self.quantities = list_quantities(self.step, None if self._is_small else self._choose_unit(self.step))
        except InputError as error:
            self.step, self.quantities, error_message = None, [], str(error)
        if self.step and not self._is_small and not is_regression and self.step.loss < 1e-4:
            self.hint.setText("It is sure. Try another label.")
        self._quantity_index = max(0, min(self._quantity_index, len(self.quantities) - 1))
        self._update_views(error_message)

    def _format_hint(self) -> str:
        if not self._is_small:
            return self._active_network.name
        return "" if theme.is_presenting() else "Edit any number."

    def _create_run_state(self) -> StepState:
        """For a new input, the target defaults to its label or, if it has none, to the model's prediction."""
        run = self._active_network.run
        example, names = self._input_model.get_displayed_input(run), run.task.output_names
        if isinstance(run.task, RegressionTask):
            return StepState.from_run(run, example, self._read_target_value(run.task, example))
        if (key := (names, example.tobytes())) != self._suggestion_key:
            self._suggestion_key, label = key, self._input_model.get_label(run)
            if label not in names:
                label = predict(run, example[None]).get_label()
            self.target_combo_box.set_items(list(names), names.index(label) if label in names else 0)
        return StepState.from_run(run, example, self.target_combo_box.currentIndex())

    def _read_target_value(self, task: RegressionTask, example: Array) -> float:
        """For a new input, the target defaults to its true value or else to one that leaves a residual to follow."""
        run = self._active_network.run
        label = self._input_model.get_label(run)
        if (key := (task.target_name, example.tobytes(), label)) != self._suggestion_key:
            prediction = float(np.nan_to_num(predict_values(run, example[None]).values[0], nan=task.target_mean))
            self._suggestion_key = key
            self.target_field.setText((label or task.format_value(prediction + task.target_std / 2)).replace(",", ""))
        value = parse_cell_number(self.target_field.text())
        is_valid = value is not None and abs(value - task.target_mean) <= MAX_MAGNITUDE * task.target_std
        set_invalid(self.target_field, not is_valid)
        if value is None or not is_valid:
            message = f"The target must be a number on the scale of {task.target_name}."
            raise InputError(message, code="invalid-targets")
        return value

    def _choose_unit(self, step: StepTrace) -> Unit:
        """Return the selected unit if it is fully connected, and otherwise the output for the target."""
        unit = self._active_network.selected_unit
        if unit and step.is_fully_connected(unit.layer_index):
            return unit
        return Unit(step.output_layer_index, 0 if step.state.regression_task else self.target_combo_box.currentIndex())

    def _update_views(self, error_message: str = "") -> None:
        quantities, is_hidden = self.quantities, self.exercise_check_box.isChecked() and not self._is_revealed
        current = quantities[self._quantity_index] if quantities else None
        known = quantities[: self._quantity_index + (not is_hidden)]
        self.card.show_quantity(current, f"{self._quantity_index + 1} of {len(quantities)}", is_hidden, error_message)
        if self._is_small:
            self.diagram.show_step(self._small_state, known, current)

        def get_cell(index: int, column_index: int) -> Cell:
            value = format_number(quantities[index].value) if index < len(known) else "?"
            return {Role.DisplayRole: value if column_index else quantities[index].name}

        self.table.set_contents([quantity.name for quantity in quantities], ["Quantity", "Value"], get_cell)
        self.table.fit_columns(["−0.000e−00"])
        self.table.selectRow(self._quantity_index)
        is_last = self._quantity_index == len(quantities) - 1
        self.whole_step_button.setEnabled(current is not None)
        self.back_button.setEnabled(self._quantity_index > 0)
        self.next_button.setEnabled(current is not None and (self._is_small or is_hidden or not is_last))
        text = "Reveal" if is_hidden else "Again" if is_last and self._is_small else "Continue"
        self.next_button.setText(text)
        self.next_button.setAccessibleName(text)
        self.next_button.setToolTip("Keep the new weights, and take another step" if text == "Again" else "")
        self.next_button.setMinimumWidth(self.next_button.fontMetrics().horizontalAdvance("Continue") + 30)
        self.phase_tabs.blockSignals(True)
        self.phase_tabs.setCurrentIndex(PHASES.index(current.phase) if current else 0)
        self.phase_tabs.blockSignals(False)

    def _go_to_quantity(self, index: int) -> None:
        self._quantity_index, self._is_revealed = index, False
        self.refresh()

    def _visit_quantity(self, index: int) -> None:
        """Go to the quantity at the user's request, and report that to the lesson."""
        self._go_to_quantity(index)
        self._notifier.report_action("step")
        if self._quantity_index == len(self.quantities) - 1:
            self._notifier.report_action("finish-step")

    def _apply_step(self) -> None:
        """Keep the updated parameters, and stay at the same quantity."""
        if self.step:
            self._small_state = self.step.create_next_state()
            self._go_to_quantity(self._quantity_index)
            self._notifier.report_action("finish-step")

    def _go_to_phase(self, phase_index: int) -> None:
        indices = (index for index, quantity in enumerate(self.quantities) if quantity.phase == PHASES[phase_index])
        self._visit_quantity(next(indices, 0))

    def _advance_step(self) -> None:
        if self.exercise_check_box.isChecked() and not self._is_revealed:
            self._is_revealed = True
            self._update_views()
            self._notifier.report_action("step")
        elif self._quantity_index < len(self.quantities) - 1:
            self._visit_quantity(self._quantity_index + 1)
        elif self.step:
            self._quantity_index = 0
            self._apply_step()

    def _select_network(self, index: int) -> None:
        if index < len(SMALL_SHAPES):
            self._small_state = StepState.from_shape(SMALL_SHAPES[index], self._settings.values)
        self._go_to_quantity(0)

    def _set_small_state(self, state: StepState) -> None:
        self._small_state = state
        self.refresh()

    def format_visible_step(self) -> str:
        """Return the step as text, without the results if they are hidden, or "" if this panel is not visible."""
        if not (self.isVisible() and self.step):
            return ""
        return format_step(self.step, self.quantities, with_results=not self.exercise_check_box.isChecked())

    def _copy_step(self) -> None:
        if self.step:
            with_results = not self.exercise_check_box.isChecked()
            QApplication.clipboard().setText(format_step(self.step, self.quantities, with_results))
            self._notifier.show_message("Copied the step." if with_results else "Copied the step, without its results.")
