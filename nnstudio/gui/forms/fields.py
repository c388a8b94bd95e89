"""The widget for each type of setting."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from math import log

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit

from nnstudio.errors import InputError
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.widgets.controls import ComboBox, Slider, create_check_box, describe_widget, set_invalid
from nnstudio.nn.activation_list import format_activation
from nnstudio.nn.cost_list import COST_NAMES
from nnstudio.nn.layers.activations import ACTIVATIONS
from nnstudio.training.settings import SETTING_SPECS, Settings

type Field = ChoiceComboBox | QCheckBox | QLineEdit

LEARNING_RATES = [float(f"{digits}e{power}") for power in range(-4, 2) for digits in (1, 1.5, 2, 3, 5, 7)][:-2]
CUSTOM_ITEM = "Type your own…"


class ChoiceComboBox(ComboBox):
    """Shows a label for each value of a setting. An item's data is its value."""

    def __init__(self, labels: Mapping[str, str]) -> None:
        super().__init__(min_characters=3)
        self._set_choices(labels)

    def show_value(self, value: str) -> None:
        self.setCurrentIndex(self.findData(value))

    def _set_choices(self, labels: Mapping[str, str]) -> None:
        """`labels` is by value."""
        self.set_items(list(labels.values()), self.currentIndex() if self.count() else 0)
        for index, value in enumerate(labels):
            self.setItemData(index, value)


class ActivationComboBox(ChoiceComboBox):
    """Lists the built-in activations, and one item that stands for any formula."""

    editor_requested = Signal()
    name_chosen = Signal()

    def __init__(self, set_value: Callable[[str], None]) -> None:
        super().__init__({name: format_activation(name) for name in ACTIVATIONS} | {"": CUSTOM_ITEM})
        self._set_value = set_value
        self.currentIndexChanged.connect(self._on_index_changed)

    def show_value(self, value: str) -> None:
        is_name = value in ACTIVATIONS
        self.setItemText(self.count() - 1, CUSTOM_ITEM if is_name else "Formula")
        super().show_value(value if is_name else "")

    def _on_index_changed(self) -> None:
        if name := self.currentData():
            self.name_chosen.emit()
            self._set_value(name)
        else:
            self.editor_requested.emit()


class CostComboBox(ChoiceComboBox):
    """Lists the built-in costs, and the saved formulas by their names."""

    def __init__(self, costs: CostsModel, set_value: Callable[[str], None]) -> None:
        super().__init__({})
        self._costs, self._set_value, self._cost = costs, set_value, COST_NAMES[0]
        self.activated.connect(self._on_activated)
        costs.changed.connect(self._show_current_cost)

    def show_value(self, value: str) -> None:
        self._cost = value
        self._show_current_cost()

    def _show_current_cost(self) -> None:
        costs = self._costs.list_costs(self._cost).values()
        self._set_choices({cost: self._costs.get_label(cost) for cost in costs} | {"": CUSTOM_ITEM})
        super().show_value(self._cost)

    def _on_activated(self) -> None:
        if not (cost := self.currentData()):
            self._show_current_cost()
            self._costs.editor_requested.emit()
        elif cost != self._cost:
            self._set_value(cost)


class OutputComboBox(ChoiceComboBox):
    """Lists the output functions that suit the data."""

    def __init__(self, settings: SettingsModel, set_value: Callable[[str], None]) -> None:
        super().__init__({})
        self._settings = settings
        # Reselecting the cost's default output makes it explicit, so that a sweep keeps it.
        for signal in (self.currentIndexChanged, self.activated):
            signal.connect(lambda: set_value(self.currentData()))

    def show_value(self, value: str) -> None:
        spec, offered = SETTING_SPECS["output"], (value, *self._settings.task_type.suitable_outputs)
        self._set_choices({output: spec.format_choice(output) for output in spec.choices if output in offered})
        super().show_value(value)


def create_field(name: str, settings: SettingsModel, costs: CostsModel, training: TrainingModel) -> Field:
    def set_value(text: str) -> None:
        settings.edit_setting(name, text)

    def train_unless_busy() -> None:
        if not training.queue.is_busy:
            training.train()

    spec = SETTING_SPECS[name]
    field: Field
    if name == "cost":
        field = CostComboBox(costs, set_value)
    elif name == "activation":
        field = ActivationComboBox(set_value)
    elif name == "output":
        field = OutputComboBox(settings, set_value)
    elif spec.choices:
        field = box = ChoiceComboBox({choice: spec.format_choice(choice) for choice in spec.choices})
        field.currentIndexChanged.connect(lambda: set_value(box.currentData()))
    elif Settings.model_fields[name].annotation is bool:
        field = create_check_box("", False, lambda is_checked: set_value("yes" if is_checked else "no"))
    else:
        field = QLineEdit()
        field.setMinimumWidth(40)
        field.textChanged.connect(set_value)
        field.editingFinished.connect(training.send_overrides)
        field.returnPressed.connect(train_unless_busy)
    return field


def set_field_value(field: Field, text: str, is_invalid: bool) -> None:
    with QSignalBlocker(field):
        if isinstance(field, ChoiceComboBox):
            field.show_value(text)
        elif isinstance(field, QCheckBox):
            field.setChecked(text == "yes")
        elif field.text() != text:
            field.setText(text)
    set_invalid(field, is_invalid)


class LearningRateSlider(Slider):
    """Selects one of `LEARNING_RATES`, which are round values on a roughly logarithmic scale."""

    def __init__(self, set_value: Callable[[str], None], prefix: str) -> None:
        super().__init__(0, len(LEARNING_RATES) - 1)
        describe_widget(self, "Learning rate slider", SETTING_SPECS["learning_rate"].help, f"{prefix}rate_slider")
        self.setPageStep(3)
        self.valueChanged.connect(lambda index: set_value(f"{LEARNING_RATES[index]:g}"))

    def show_rate(self, text: str) -> None:
        """Move to the value nearest to `text` on the logarithmic scale, unless `text` is invalid."""
        with suppress(InputError), QSignalBlocker(self):
            learning_rate = Settings().with_changes({"learning_rate": text}).learning_rate
            distances = [abs(log(value) - log(learning_rate)) for value in LEARNING_RATES]
            self.setValue(distances.index(min(distances)))
