"""The dialog for a table's read options: the input kind, the label column, the task and the feature columns."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from nnstudio.data.dataset import DataSource
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.readers.base import AmbiguousColumnError
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.widgets.controls import ComboBox

UNCHANGED = "as now"
INPUT_KINDS = {"features": "features", "images": "pictures"}  # label -> `Preprocessor.kind`
TASKS = {"automatic": None, "classification": "classification", "regression": "regression"}  # label -> `--task`


class _ColumnList(QListWidget):
    def __init__(self, names: Sequence[str], checked: Collection[str]) -> None:
        super().__init__()
        self._initially_checked = {name for name in names if name in checked}
        for name in names:
            item = QListWidgetItem(name, self)
            item.setCheckState(Qt.CheckState.Checked if name in checked else Qt.CheckState.Unchecked)

    def hide_label(self, label: str) -> None:
        for item in map(self.item, range(self.count())):
            item.setHidden(item.text() == label)

    def collect_options(self, source: DataSource, label: str) -> dict[str, object]:
        """Return the changed read options. Columns that leak `label` are still detected, unless one was rechecked."""
        items = [item for item in map(self.item, range(self.count())) if item.text() != label]
        checked = [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]
        if source.columns is not None or not set(checked) <= self._initially_checked:
            return {"columns": tuple(checked), "leave_out": None}
        unchecked = {*(source.leave_out or ()), *self._initially_checked} - {*checked, label}
        return {"leave_out": tuple(sorted(unchecked)) or None}


def ask_for_label_column(
    parent: QWidget, data_model: DataModel, source: DataSource, error: AmbiguousColumnError
) -> None:
    """Ask for the label column, without which `source` cannot be read."""
    cause = error.reason.removeprefix(f"{source.resolved_path.absolute()}: ").partition(". ")[0]
    column_list = _ColumnList(error.columns, error.columns) if error.columns else None
    _show_column_form(parent, data_model, source, f"In {source.name}, {cause}.", error.label_choices, column_list)


def ask_for_columns(parent: QWidget, data_model: DataModel) -> None:
    dataset = data_model.require_dataset()
    preprocessor, kind_box = dataset.preprocessor, ComboBox(list(INPUT_KINDS))
    kind_box.setCurrentIndex(list(INPUT_KINDS.values()).index(preprocessor.kind))
    labels, column_list = [UNCHANGED, "first", "last"], None
    if isinstance(preprocessor, TabularPreprocessor):
        labels = list(dict.fromkeys([preprocessor.target_name, *preprocessor.header]))
        column_list = _ColumnList(preprocessor.header, {column.name for column in preprocessor.columns})
    text = f"How {dataset.source.name} is read."
    _show_column_form(parent, data_model, dataset.source, text, labels, column_list, kind_box)


def _show_column_form(
    parent: QWidget,
    data_model: DataModel,
    source: DataSource,
    text: str,
    labels: Sequence[str],
    column_list: _ColumnList | None,
    kind_box: ComboBox | None = None,
) -> None:
    label_box, initial_kind = ComboBox(labels), kind_box and kind_box.currentText()
    fields: dict[str, QWidget] = {"Rows are": kind_box} if kind_box else {}
    fields["Label column"] = label_box
    fields["Task"] = task_box = ComboBox(list(TASKS))
    task_box.setToolTip("Classification predicts a class, and regression an amount. Automatic goes by the values.")
    task_box.setCurrentIndex(list(TASKS.values()).index(source.task))
    if column_list:
        fields["Features"] = column_list
        label_box.currentTextChanged.connect(column_list.hide_label)
        column_list.hide_label(label_box.currentText())

    def reopen_source() -> None:
        label = label_box.currentText()
        base = source
        changes: dict[str, object] = {}
        if kind_box and kind_box.currentText() != initial_kind:  # drop the options of the previous input kind
            base = DataSource(path=source.path, test_path=source.test_path, encoding=source.encoding)
            changes = {"inputs": INPUT_KINDS[kind_box.currentText()]}
        elif column_list:
            changes = column_list.collect_options(source, label)
        label_column = source.label_column if label == UNCHANGED else label
        changes |= {"label_column": label_column, "task": TASKS[task_box.currentText()]}
        data_model.open_source(base.model_copy(update=changes))

    FormDialog(parent, "Choose the columns", text, fields, "Open", reopen_source)
