"""The Runs tab: a table of all runs, the checked runs' means over their seeds, and the actions on runs."""

from PySide6.QtCore import QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QPushButton, QStackedWidget

from nnstudio.analysis.diagnosis import diagnose_run
from nnstudio.analysis.generation import LanguageModel, apply_temperature
from nnstudio.analysis.run_summaries import (
    R2_HEADING,
    SUMMARY_COLUMNS,
    build_summary_spreadsheet,
    build_summary_table,
    format_r2,
    format_run_scores,
    format_sample_size,
    get_sample_sizes,
    get_test_r2,
    has_regression,
)
from nnstudio.errors import InputError
from nnstudio.formatting import format_count
from nnstudio.gui.dialogs.run_forms import ask_for_name, ask_to_continue
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.widgets.controls import (
    create_action,
    create_action_button,
    create_check_box,
    create_menu_button,
    describe_widget,
)
from nnstudio.gui.widgets.labels import format_tooltip
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.markers import get_marker_icon
from nnstudio.gui.widgets.table_view import CENTERED, Cell, Role, TableView
from nnstudio.nn.arrays import Array
from nnstudio.tasks.classification import ClassPredictions
from nnstudio.tasks.next_token import NextTokenTask, format_character
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.evaluation import predict
from nnstudio.training.run import Run
from nnstudio.training.run_names import describe_shared_settings

RESULT_HEADINGS = ("Status", "Diagnosis", *SUMMARY_COLUMNS, "Time")
HEADINGS = ("Run", *RESULT_HEADINGS, "Prediction", R2_HEADING)  # the last only while any run is a regression
EXPORT_HEADINGS = {"Diagnosis": "Verdict"}  # scripts read a saved table by these column names
NAME_COLUMN, DIAGNOSIS_COLUMN, PREDICTION_COLUMN = map(HEADINGS.index, ("Run", "Diagnosis", "Prediction"))
SCORE_SAMPLE, R2_SAMPLE = "100.00%", "-10.000"  # set the widths of the columns
MAX_MEASURED_RUNS = 20  # the newest regressions, whose scores set the width of the score columns
OPTIONAL_COLUMNS = (6, 4, 1, 2, 3)  # hidden in this order as the table narrows


class RunTable(LazyPanel):
    refresh_interval_ms = 100

    def __init__(
        self, runs: RunsModel, training: TrainingModel, input_model: InputModel, saver: Saver, notifier: Notifier
    ) -> None:
        super().__init__()
        self._runs, self._training, self._input_model, self._notifier = runs, training, input_model, notifier
        self.table = describe_widget(TableView("Runs"), "All runs", object_name="run_table")
        self.means = TableView("Means over seeds")
        self._pages = QStackedWidget()
        for table in (self.table, self.means):
            self._pages.addWidget(table)
            table.verticalHeader().hide()
            table.setSelectionBehavior(TableView.SelectionBehavior.SelectRows)
        self.table.setEditTriggers(TableView.EditTrigger.DoubleClicked)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.table.cells.edited.connect(self._on_cell_edited)
        self.table.selectionModel().currentRowChanged.connect(self._select_row)
        tooltip = "The checked runs: mean ± standard deviation over their seeds"
        self.means_check_box = create_check_box("Means", False, self._show_means, tooltip, "means")

        buttons = self._create_actions()
        self.export_menu = QMenu(self)
        for text, export_rows, object_name in (
            ("Copy the table", lambda: saver.copy_table(self.collect_export_rows()), "copy_table"),
            ("Save the table…", lambda: saver.save_table(self.collect_export_rows()), "save_table"),
        ):
            self.export_menu.addAction(create_action(self, text, export_rows, object_name=object_name))
        tooltip = "Copy or save the checked runs' rows"
        self.export = create_menu_button("Export", self.export_menu, tooltip, "export_table")
        footer = create_row(self.means_check_box, STRETCH, *buttons, self.export, spacing=4)
        create_column(self._pages, footer, parent=self, spacing=2, expanding=self._pages)

        for signal in (runs.changed, input_model.changed, training.queue.changed):
            signal.connect(self.schedule_refresh)
        for signal in (runs.list_changed, runs.selected_changed):
            signal.connect(self.refresh)  # immediately, so that no row refers to a deleted run
        self.refresh()

    def _create_actions(self) -> list[QPushButton]:
        tooltip = "Copy the run's settings to the controls"
        use_settings = create_action(self, "&Use its settings", self._use_settings, "F4", tooltip, "use_settings")
        continue_run = create_action(
            self, "&Continue…", self._continue_run, "Ctrl+G", "Train on from the run's weights", "continue_run"
        )
        delete = create_action(self, "&Delete", self._delete_runs, "Del", "Delete the selected runs", "delete_run")
        rename = create_action(self, "Re&name…", self._rename_run, "F2", object_name="rename_run")
        check_selected = create_action(
            self, "Check &only the selected", self._check_selected_runs, "Ctrl+T", object_name="tick_selected"
        )
        self._undo_action = create_action(
            self, "Undo de&lete", self._runs.undo_delete, "Ctrl+Shift+Z", object_name="undo_delete"
        )
        delete.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._selection_actions = [use_settings, continue_run, rename, check_selected, delete]
        self.run_actions = [*self._selection_actions, self._undo_action]
        self.table.addActions(self.run_actions)
        self._undo_button = create_action_button(self._undo_action, kind="link")
        buttons = [
            create_action_button(use_settings, "Use settings", "link"),
            create_action_button(continue_run, kind="link"),
            create_action_button(delete, kind="link"),
        ]
        return [*buttons, self._undo_button]

    def collect_export_rows(self) -> list[list[str]]:
        """Return the header and the checked runs' rows of the displayed table."""
        runs, names = self._runs.shown, self._runs.names
        if self.means_check_box.isChecked():
            return build_summary_spreadsheet(runs, names)
        header = ["Run", *(EXPORT_HEADINGS.get(heading, heading) for heading in RESULT_HEADINGS), "Settings"]
        rows = [[names[run.id], *self._format_results(run), describe_shared_settings([run])] for run in runs]
        if has_regression(runs):
            header += [R2_HEADING, "Metric"]
            for row, run in zip(rows, runs, strict=True):
                row += [format_r2(get_test_r2(run)), run.task.main_metric.label]
        return [header, *rows]

    def refresh(self) -> None:
        selected = self._runs.selected
        for action in self._selection_actions:
            action.setEnabled(selected is not None)
        self._undo_action.setEnabled(bool(self._runs.deleted))
        self._undo_button.setVisible(bool(self._runs.deleted))
        self.export.setEnabled(bool(self._runs.shown))

        self._update_run_table()
        if self.means_check_box.isChecked():
            self._update_means_table()

    def _update_run_table(self) -> None:
        run_ids, selected = list(reversed(self._runs.by_id)), self._runs.selected
        regressions = [run for run in self._runs.by_id.values() if isinstance(run.task, RegressionTask)]
        has_r2 = bool(regressions)
        headings = list(HEADINGS if has_r2 else HEADINGS[:-1])
        self.table.set_contents(run_ids, headings, lambda row, column: self._create_cell(run_ids[row], column))
        rmse_samples = [f"{cell}0" for run in regressions[-MAX_MEASURED_RUNS:] for cell in format_run_scores(run)]
        score_sample = max([SCORE_SAMPLE + self._find_longest_sample_size(), *rmse_samples], key=len)
        samples = ["epoch 400", "levelled off", *[score_sample] * len(SUMMARY_COLUMNS), "999.9 s", "8 (100%)"]
        self.table.fit_columns([*samples, *[R2_SAMPLE] * has_r2], OPTIONAL_COLUMNS)
        if selected is None:
            self.table.selectionModel().clear()
        elif self.table.currentIndex().row() != (row := run_ids.index(selected.id)):
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
            self.table.selectionModel().setCurrentIndex(self.table.cells.index(row, 0), flags)

    def _update_means_table(self) -> None:
        header, *rows = build_summary_table(self._runs.shown, self._runs.names)

        def create_cell(row: int, column: int) -> Cell:
            return {Role.DisplayRole: rows[row][column]} | (CENTERED if column else {})

        self.means.set_contents([cells[0] for cells in rows], header, create_cell)
        score_samples = [f"{SCORE_SAMPLE} ± 10.00{self._find_longest_sample_size()}"] * len(SUMMARY_COLUMNS)
        if has_regression(self._runs.shown):
            score_samples = [max(cells, key=len) for cells in zip(*rows, strict=True)][2:]
        self.means.fit_columns(["10 of 10", *score_samples], optional_columns=(1, 3, 2))

    def _find_longest_sample_size(self) -> str:
        """Return the longest suffix, such as " of 30", that follows any run's score."""
        sizes = (size for run in self._runs.by_id.values() for size in get_sample_sizes(run))
        return max(map(format_sample_size, sizes), key=len, default="")

    def _show_means(self, is_checked: bool) -> None:
        self._pages.setCurrentIndex(int(is_checked))
        self.refresh()

    def _create_cell(self, run_id: str, column: int) -> Cell:
        run = self._runs.by_id.get(run_id)
        if run is None:
            return {}
        if column == NAME_COLUMN:
            return self._create_name_cell(run)
        if column == PREDICTION_COLUMN:
            text = self._format_prediction(run)
        elif HEADINGS[column] == R2_HEADING:
            text = format_r2(get_test_r2(run))
        else:
            text = self._format_results(run, is_annotated=True)[column - 1]
        diagnosis = diagnose_run(run) if column == DIAGNOSIS_COLUMN else None
        tooltip = diagnosis.format_text() if diagnosis else run.message
        return {Role.DisplayRole: text, Role.ToolTipRole: tooltip and format_tooltip(tooltip)} | CENTERED

    def _create_name_cell(self, run: Run) -> Cell:
        name, created = self._runs.names[run.id], f"{run.created.astimezone():%d %b %Y, %H:%M}"
        tooltip = f"{name}, from {run.family}. {describe_shared_settings([run])}. {created}"
        return {
            Role.DisplayRole: name,
            Role.EditRole: name,
            Role.DecorationRole: get_marker_icon(self._runs.colors.get_color(run)),
            Role.CheckStateRole: Qt.CheckState.Checked if run.id in self._runs.checked_ids else Qt.CheckState.Unchecked,
            Role.ToolTipRole: format_tooltip(tooltip),
        }

    def _format_results(self, run: Run, is_annotated: bool = False) -> list[str]:
        """Return a text for each of `RESULT_HEADINGS`."""
        status: str = run.status
        if status == "running":
            status = "paused" if self._training.queue.is_paused else f"epoch {run.current_epoch}"
        if run.id in self._runs.store.failures:
            status = "not saved"
        diagnosis = diagnose_run(run)
        diagnosis_text = diagnosis.kind.replace("-", " ") if diagnosis else ""
        return [status, diagnosis_text, *format_run_scores(run, is_annotated), f"{run.seconds:.1f} s"]

    def _format_prediction(self, run: Run) -> str:
        """Return the prediction of a checked `run` for the current input, or "" if there is none."""
        if run.id not in self._runs.checked_ids or self._input_model.is_blank(run) or not self.isVisible():
            return ""
        try:
            run = self._runs.load_weights(run)
            if isinstance(run.task, NextTokenTask):
                return _format_next_character(run, self._input_model.get_input(run))
            if number := self._input_model.predict_number(run):
                return (number.text or "").replace("\n", " / ")
            predictions = predict(run, self._input_model.get_input(run)[None])
        except InputError:  # missing weights are reported when the run is selected
            return ""
        label = predictions.get_label()
        if label is not None and isinstance(predictions, ClassPredictions):
            return f"{label} ({predictions.format_confidence()})"
        return label or ""

    def _get_selected_ids(self) -> list[str]:
        """Return the selected runs' ids. While the table is hidden, a row of the run list selects all its seeds."""
        selected = self._runs.selected
        if selected and selected.group and not self.table.isVisible():
            return [run.id for run in self._runs.by_id.values() if run.group == selected.group]
        rows = self.table.selectionModel().selectedRows() if self.table.isVisible() else []
        return [self.table.cells.rows[index.row()] for index in rows] or ([selected.id] if selected else [])

    def _select_row(self, index: QModelIndex) -> None:
        if index.isValid():
            self._runs.select_run(self.table.cells.rows[index.row()])

    def _on_cell_edited(self, row: int, role: int, value: object) -> None:
        run_id = self.table.cells.rows[row]
        if role == Role.CheckStateRole:
            run_ids, checked_ids = set(self._get_selected_ids()), self._runs.checked_ids
            run_ids = run_ids if run_id in run_ids else {run_id}
            self._runs.set_checked(checked_ids - run_ids if run_id in checked_ids else checked_ids | run_ids)
        elif value != self._runs.names[run_id]:
            self._runs.rename_run(run_id, str(value))

    def _rename_run(self) -> None:
        if run := self._runs.selected:
            ask_for_name(self, self._runs, run)

    def _check_selected_runs(self) -> None:
        self._runs.set_checked(self._get_selected_ids())

    def _delete_runs(self) -> None:
        with self._notifier.report_errors():
            self._runs.delete_runs(run_ids := self._get_selected_ids())
            shortcut = self._undo_action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            deleted = format_count(len(run_ids), "run")
            self._notifier.show_message(f"Deleted {deleted}. Run → Undo delete ({shortcut}) takes it back.")

    def _use_settings(self) -> None:
        if run := self._runs.selected:
            self._training.adopt_run_settings(run)

    def _continue_run(self) -> None:
        if run := self._runs.selected:
            ask_to_continue(self, self._training, run, self._runs.get_name(run))


def _format_next_character(run: Run, window: Array) -> str:
    model = LanguageModel(run)
    probabilities = apply_temperature(model.compute_window_logits(window[None]), 1)
    return f"{format_character(model.preprocessor.vocabulary[probabilities.argmax()])} ({probabilities.max():.0%})"
