"""The selectable costs: the built-in ones, and the formulas that the user has saved."""

from PySide6.QtCore import QObject, Signal

from nnstudio.errors import InputError
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.nn.cost_list import COST_NAMES, format_cost, is_built_in_cost, normalize_cost_text
from nnstudio.nn.costs import REGRESSION_COSTS
from nnstudio.storage.custom_costs import delete_custom_cost, describe_shadowing, load_custom_costs, save_custom_cost
from nnstudio.tasks.base import Task
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.task_settings import list_suitable_costs


def list_offered_costs(task_type: type[Task]) -> list[str]:
    """Return the built-in costs that the window lists. The Huber cost can train classes, but is meant for amounts."""
    names = list_suitable_costs(task_type)
    return names if task_type is RegressionTask else [name for name in names if name not in REGRESSION_COSTS]


class CostsModel(QObject):
    changed = Signal()
    editor_requested = Signal()

    def __init__(self, parent: QObject, settings: SettingsModel, notifier: Notifier) -> None:
        super().__init__(parent)
        self._settings, self._notifier = settings, notifier
        self.saved_formulas: dict[str, str] = {}  # formulas by name

    def list_costs(self, *extra_formulas: str) -> dict[str, str]:
        """Return the costs that suit the data, by display name. Each of `extra_formulas` is included regardless."""
        task_type = self._settings.task_type
        names = list_offered_costs(task_type)
        saved = {
            name: formula
            for name, formula in self.saved_formulas.items()
            if formula in extra_formulas or not task_type.find_cost_problem(formula)
        }
        built_in = {f"{name} (built-in)" if name in self.saved_formulas else name: name for name in names}
        named = built_in | saved
        return named | {cost: cost for cost in extra_formulas if cost not in named.values()}

    def get_name(self, cost: str) -> str:
        return next(name for name, candidate in self.list_costs(cost).items() if candidate == cost)

    def get_label(self, cost: str) -> str:
        """Return the text of `cost` in a list. A saved cost that shadows a built-in one is marked."""
        if cost in COST_NAMES:
            return format_cost(cost)
        name = self.get_name(cost)
        return f"{name} (yours)" if is_built_in_cost(name) else name

    def report_typed_cost(self) -> None:
        self._notifier.report_action("type-cost")

    def load_formulas(self) -> None:
        self.saved_formulas = {}
        with self._notifier.report_errors():
            for name, formula in load_custom_costs().items():
                try:
                    self.saved_formulas[name] = normalize_cost_text(formula)
                except InputError as error:
                    self._notifier.show_error(f"Your cost “{name}” cannot be used: {error.reason}")
        if notes := [describe_shadowing(*item) for item in self.saved_formulas.items() if is_built_in_cost(item[0])]:
            self._notifier.show_message(" ".join(notes))
        self.changed.emit()

    def save_formula(self, name: str, formula: str) -> None:
        save_custom_cost(name, formula)
        self.load_formulas()

    def delete_formula(self, name: str) -> None:
        with self._notifier.report_errors():
            delete_custom_cost(name)
            self.load_formulas()
