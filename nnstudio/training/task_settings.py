"""The settings whose valid values depend on the task: the cost, the output function and label noise."""

from collections.abc import Mapping
from typing import Any

from nnstudio.errors import InputError
from nnstudio.formatting import format_alternatives
from nnstudio.nn.cost_list import COST_NAMES, normalize_cost_text
from nnstudio.tasks.base import Task
from nnstudio.training.settings import Settings, resolve_setting_name, to_flag_name


def list_suitable_costs(task_type: type[Task]) -> list[str]:
    return [name for name in COST_NAMES if not task_type.find_cost_problem(name)]


def adapt_defaults(defaults: Settings, task_type: type[Task]) -> Settings:
    """Return a preset's settings, without what makes no sense for `task_type`."""
    cost = task_type.compared_costs[0] if task_type.find_cost_problem(defaults.cost) else defaults.cost
    changes: dict[str, Any] = {} if cost == defaults.cost else {"cost": cost}
    return apply_changes(defaults, changes | dict.fromkeys(task_type.unsupported_settings, 0), task_type)


def apply_changes(settings: Settings, changes: Mapping[str, Any], task_type: type[Task]) -> Settings:
    """Like `Settings.with_changes`, but an output that `changes` does not name is one that suits `task_type`."""
    values = {resolve_setting_name(key): value for key, value in changes.items()}
    if "cost" in values:
        _check_cost(normalize_cost_text(str(values["cost"])), task_type)
    changed = settings.with_changes(changes)
    if "output" in values or changed.output in task_type.suitable_outputs:
        return changed
    return changed.with_changes({"output": task_type.suitable_outputs[0]})


def check_settings(settings: Settings, task_type: type[Task]) -> None:
    _check_cost(settings.cost, task_type)
    if settings.output not in task_type.suitable_outputs:
        message = f"{task_type.name} needs {format_alternatives(task_type.suitable_outputs)}, not {settings.output}."
        raise InputError(message, "output", code="inapplicable-setting")
    for name in task_type.unsupported_settings:
        if getattr(settings, name):
            message = f"it needs classes, and this data's task is {task_type.name}."
            raise InputError(message, to_flag_name(name), code="inapplicable-setting")


def _check_cost(cost: str, task_type: type[Task]) -> None:
    if problem := task_type.find_cost_problem(cost):
        alternatives = format_alternatives(list_suitable_costs(task_type))
        message = f"{cost} does not suit {task_type.name}, because {problem}. Use {alternatives}."
        raise InputError(message, "cost", code="inapplicable-setting")
