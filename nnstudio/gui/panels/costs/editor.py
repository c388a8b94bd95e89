"""The editor for a custom cost: shows its formula and δ as it is typed, or the parser's error message."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QLineEdit, QWidget

from nnstudio.errors import InputError
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.widgets.controls import create_button, describe_widget, set_invalid
from nnstudio.gui.widgets.cost_equations import list_equations, list_regression_equations
from nnstudio.gui.widgets.formula import FormulaView
from nnstudio.gui.widgets.labels import ALERT, MUTED, Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.markers import get_marker_icon
from nnstudio.nn.cost_list import find_cost, is_built_in_cost, normalize_cost_text
from nnstudio.nn.expressions.parser import FUNCTIONS, MAX_LENGTH
from nnstudio.storage.custom_costs import describe_shadowing
from nnstudio.tasks.regression import RegressionTask

HELP_TEXT = (
    "One output's loss, from its output a, its target y, its z, and the number of classes k. "
    f"Use + - * / ^, {', '.join(FUNCTIONS)}."
)
REGRESSION_HELP_TEXT = f"The loss, from the prediction a and the target y. Use + - * / ^, {', '.join(FUNCTIONS)}."
EXAMPLE_FORMULA, REGRESSION_EXAMPLE_FORMULA = "-y*(1-a)^2*ln(a)", "ln(1+(a-y)^2)"


class FormulaEditor(QWidget):
    changed = Signal()

    def __init__(self, costs: CostsModel, settings: SettingsModel) -> None:
        super().__init__()
        self._costs, self._settings = costs, settings
        self.cost: str | None = None  # the last valid formula; it stays plotted while the text is invalid
        self._error_message, self._output = "", "softmax"
        self.field = describe_widget(QLineEdit(), "Your own cost", HELP_TEXT, "formula")
        self._marker_label = QLabel()
        self.field.setMaxLength(MAX_LENGTH + 1)
        self.field.textChanged.connect(self._parse_formula)
        self.field.returnPressed.connect(self._apply_cost)
        self.use_button = create_button("Use it", self._apply_cost, "Make it the cost in the settings", "use_formula")
        self.save_button = create_button(
            "Keep…", self._save_or_delete_formula, "Give it a name, for other days", "keep_formula"
        )
        self.formula_view, self.help_label = FormulaView(), Label(HELP_TEXT, MUTED, scale=0.85)
        self.message = describe_widget(Label(role=ALERT, scale=0.9), "", object_name="formula_problem")
        field_row = create_row(
            self._marker_label, self.field, self.use_button, self.save_button, spacing=4, expanding=self.field
        )
        create_column(field_row, self.formula_view, self.message, self.help_label, parent=self, spacing=2)

    def show_cost(self, output: str, color_index: int | None) -> None:
        """Show the typed cost on `output`. `color_index` is that of its curves, or None if it is not plotted."""
        icon_size = self.fontMetrics().height()
        self._marker_label.setFixedWidth(icon_size)
        self._marker_label.setPixmap(
            QPixmap() if color_index is None else get_marker_icon(color_index).pixmap(icon_size)
        )
        self._output = output
        is_regression = self._settings.task_type is RegressionTask
        example = REGRESSION_EXAMPLE_FORMULA if is_regression else EXAMPLE_FORMULA
        self.field.setPlaceholderText(f"Type a cost of your own, such as  {example}")
        self.help_label.setText(REGRESSION_HELP_TEXT if is_regression else HELP_TEXT)
        describe_widget(self.field, "Your own cost", self.help_label.text(), "formula")
        message, task_problem = self._error_message, self._find_task_problem()
        cost = find_cost(self.cost) if self.cost and not message else None
        if self.cost and cost:
            equations = list_regression_equations(self.cost) if is_regression else list_equations(cost, output)
            self.formula_view.show_equations(equations)
            if task_problem:
                message = f"It does not suit {self._settings.task_type.name}, because {task_problem}."
            elif variant := cost.outputs.get(output):
                message = "" if is_regression else variant.warning  # the warnings are about classes
            else:
                message = f"It cannot be used on a {output} output, because {cost.restriction}."
            name = self.field.text().strip().lower()
            if is_built_in_cost(name) and name in self._costs.saved_formulas:
                message = f"{describe_shadowing(name, self._costs.saved_formulas[name])} {message}".strip()
        self.formula_view.setVisible(cost is not None)
        self.message.show_text(message)
        self.help_label.setVisible(not (cost or message))
        self.use_button.setEnabled(cost is not None and not task_problem)
        self.save_button.setEnabled(cost is not None)
        self.save_button.setText("Forget" if self.cost in self._costs.saved_formulas.values() else "Keep…")

    def _find_task_problem(self) -> str:
        return self._settings.task_type.find_cost_problem(self.cost) if self.cost else ""

    def _parse_formula(self, text: str) -> None:
        self._error_message = ""
        formula = self._costs.saved_formulas.get(text.strip().lower(), text)
        try:
            self.cost = normalize_cost_text(formula) if text.strip() else None
        except InputError as error:
            self._error_message = error.reason[0].upper() + error.reason[1:]
        set_invalid(self.field, bool(self._error_message))
        self.changed.emit()
        if self.cost and not self._error_message:
            self._costs.report_typed_cost()

    def _apply_cost(self) -> None:
        """Copy the cost to the settings, and the displayed output too if the cost has no warning on it."""
        if self.cost and not self._error_message and not self._find_task_problem():
            output = self._output
            variant = find_cost(self.cost).outputs.get(output)
            self._settings.edit_setting("cost", self.cost)
            if variant and not variant.warning and output != self._settings.get_display_value("output"):
                self._settings.edit_setting("output", output)

    def _save_or_delete_formula(self) -> None:
        formula = self.cost or ""
        if formula in self._costs.saved_formulas.values():
            self.field.setText(formula)  # the field may hold only its name; this lets the user save it again
            self._costs.delete_formula(self._costs.get_name(formula))
            return
        name_field = QLineEdit()

        def save_formula() -> None:
            self._costs.save_formula(name_field.text(), formula)

        text = f"{formula} will be offered under this name, here and to --cost."
        FormDialog(self, "Keep a cost", text, {"Name": name_field}, "Keep", save_formula)
