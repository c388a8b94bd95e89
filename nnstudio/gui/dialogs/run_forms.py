"""The forms that start a sweep or a cost comparison, continue a run, and rename a run."""

import re

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.widgets.controls import ComboBox, CountSpinBox
from nnstudio.nn.costs import BUILT_IN_COSTS
from nnstudio.storage.custom_costs import resolve_cost_name
from nnstudio.tasks.base import Task
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.training.run import Run
from nnstudio.training.setting_syntax import split_outside_brackets
from nnstudio.training.settings import FORMULA_SETTINGS, SETTING_SPECS, Settings
from nnstudio.training.task_settings import list_suitable_costs


def ask_for_sweep(parent: QWidget, training: TrainingModel, settings_model: SettingsModel) -> None:
    settings, task_type = settings_model.values, settings_model.task_type
    fixed_names = ["seed", "steering", *settings_model.inapplicable_settings]
    if len(task_type.suitable_outputs) == 1:
        fixed_names.append("output")
    names = [name for name in SETTING_SPECS if name not in fixed_names]
    setting, values, seeds = ComboBox(SETTING_SPECS[name].label for name in names), QLineEdit(), CountSpinBox(3, 100)
    setting.currentIndexChanged.connect(
        lambda index: values.setText(_suggest_sweep_values(names[index], settings, task_type))
    )
    setting.setCurrentIndex(names.index("learning_rate"))

    def start_sweep() -> None:
        name = names[setting.currentIndex()]
        training.start_sweep({name: _split_sweep_values(name, values.text())}, seeds.value())

    text = (
        "Trains once for each value and each seed, with the controls' other settings. Runs of one seed start from "
        "the same weights. Put spaces between the values, or commas between formulas."
    )
    fields: dict[str, QWidget] = {"Setting": setting, "Values": values, "Seeds": seeds}
    FormDialog(parent, "Sweep a setting", text, fields, "Start", start_sweep)


def ask_for_costs(parent: QWidget, training: TrainingModel, costs: CostsModel, settings: SettingsModel) -> None:
    offered, cost_list = costs.list_costs(settings.values.cost), QListWidget()
    for name, cost in offered.items():
        is_checked = cost in (*settings.task_type.compared_costs, settings.values.cost)
        QListWidgetItem(name, cost_list).setCheckState(Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked)

    def start_comparison() -> None:
        items = map(cost_list.item, range(cost_list.count()))
        training.compare_costs([offered[item.text()] for item in items if item.checkState() == Qt.CheckState.Checked])

    text = (
        "Each trains on its usual output, on three seeds, in the classic network with large weights and plain SGD. "
        "Adam would rescale the gradients, and hide the differences."
        if settings.task_type is ClassificationTask
        else "Each trains on a softmax output, on three seeds. Their losses are on different scales, so compare their "
        "accuracy."
        if settings.task_type is NextTokenTask
        else "Each trains on a linear output, on three seeds, in the default network for this data. Their losses are "
        "on different scales, so compare their RMSE."
    )
    FormDialog(parent, "Compare the costs", text, {"Costs": cost_list}, "Start", start_comparison)


def ask_to_continue(parent: QWidget, training: TrainingModel, run: Run, name: str) -> None:
    epochs = QLineEdit(run.settings.format_value("epochs"))
    rate = QLineEdit(run.settings.resolve_at_step(run.step_count).format_value("learning_rate"))
    FormDialog(
        parent,
        "Continue a run",
        f"Starts a new run from the weights of “{name}”, which stays as it is.",
        {"More epochs": epochs, "Learning rate": rate},
        "Continue",
        lambda: training.continue_run(run, {"epochs": epochs.text(), "learning_rate": rate.text()}),
    )


def ask_for_name(parent: QWidget, runs: RunsModel, run: Run) -> None:
    name = QLineEdit(runs.get_name(run))
    name.selectAll()

    def rename_run() -> None:
        if run.id in runs.by_id and name.text() != runs.get_name(run):
            runs.rename_run(run.id, name.text())

    text = "With no name, it is called by what sets it apart."
    FormDialog(parent, "Rename a run", text, {"Name": name}, "Rename", rename_run)


def _split_sweep_values(name: str, text: str) -> list[str]:
    """Return the values of the setting `name` that `text` lists.

    A comma with no space after it belongs to a value (0,5 or 100,30), unless `text` has no other separator.
    """
    text = text.strip(" ,;")
    if re.search(r"[\s;]", text):
        values = re.split(r"[,;]?\s+|;", text)
    elif (text.startswith("0,") and "." not in text) or re.search(r",0\d\d\b|conv|pool|res|gap|embed", text):
        values = [text]  # such as 0,5 or 1,024 or conv8:5,pool
    else:
        values = text.split(",")
    values = [value for value in values if value]
    if name not in FORMULA_SETTINGS:
        return values
    has_formula = not re.fullmatch(r"[\w\s,;-]*", text) or re.search(r"\b[ayz]\b", text)  # which may contain spaces
    values = split_outside_brackets(text) if has_formula else values
    return list(map(resolve_cost_name, values)) if name == "cost" else values


def _suggest_sweep_values(name: str, settings: Settings, task_type: type[Task]) -> str:
    value = getattr(settings, name)
    if name == "cost":
        return " ".join(BUILT_IN_COSTS if task_type is ClassificationTask else list_suitable_costs(task_type))
    if SETTING_SPECS[name].choices:
        return " ".join(SETTING_SPECS[name].choices)
    if name == "learning_rate":
        return " ".join(f"{value * factor:g}" for factor in (0.1, 1, 10))
    suggestions = {
        "hidden": "30 100,30",
        "batch_norm": "no yes",
        "warmup": "0 0.05 0.2",
        "batch_size": "10 100 1000",
        "l2": "0 1 5",
        "label_noise": "0 0.2 0.4",
        "dropout": "0 0.2 0.5",
        "distortion": "0 0.5 1",
        "pen_styles": "0 0.25 1",
        "scribbles": "0 0.25",
        "my_drawings": "no yes",
        "made_inputs": "none x1x2 x1x1+x2x2",
        "train_size": "100 1000 10000",
    }
    if task_type is NextTokenTask:
        suggestions |= {"hidden": "none embed16,128 embed64,transformer4", "context": "1 4 16"}
        suggestions |= {"train_size": "1000 10000", "batch_size": "24 96"}
    return suggestions.get(name, settings.format_value(name))
