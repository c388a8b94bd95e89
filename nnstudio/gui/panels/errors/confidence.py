"""A reliability diagram: accuracy against confidence, for the checked runs or the active network."""

from contextlib import suppress

import numpy as np

from nnstudio.analysis.calibration import BIN_COUNT, Calibration
from nnstudio.analysis.diagnosis import get_held_out_split
from nnstudio.analysis.run_summaries import group_runs
from nnstudio.data.examples import Examples
from nnstudio.errors import InputError
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.plots.chart import DASHED, Chart, LegendKey, Line
from nnstudio.gui.plots.plot import Plot
from nnstudio.gui.widgets.controls import create_menu_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.markers import get_marker_icon
from nnstudio.gui.widgets.table_view import CENTERED, Cell, Role, TableView
from nnstudio.training.evaluation import evaluate_classes
from nnstudio.training.run import Run

CALIBRATION_JOB = "calibration"
MAX_RUNS = 8
MIN_PLOTTED_BIN_COUNT = 10  # bins with fewer examples are not drawn, but count towards the calibration error
CALIBRATED_LINE = Line(
    LegendKey("Perfect calibration", None, DASHED), np.array([0.0, 100]), np.array([0.0, 1]), is_reference=True
)
CAPTION = (
    f"Below the dashes it is overconfident. ECE, the expected calibration error, is the mean gap over {BIN_COUNT} bins."
)


class ConfidenceView(LazyPanel):
    refresh_interval_ms = 700

    def __init__(
        self, active_network: ActiveNetworkModel, runs: RunsModel, data: DataModel, jobs: BudgetedJobs, saver: Saver
    ) -> None:
        super().__init__()
        self._active_network, self._runs, self._data, self._jobs, self._saver = active_network, runs, data, jobs, saver
        self.calibrations: dict[str, tuple[object, Calibration]] = {}  # run id: (cache key, calibration)
        for signal in (active_network.changed, runs.changed, data.changed):
            signal.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self.plot, self.table = describe_widget(Plot(0), "Accuracy against confidence"), TableView("Calibration")
        self.table.verticalHeader().hide()
        self.caption = Label(CAPTION, MUTED, scale=0.88)
        export = create_menu_button(
            "Export", self._saver.create_plot_menu(self, {"confidence": self.plot}), "Copy the plot, or save it"
        )
        content = create_row(self.plot, self.table)
        content.setStretch(0, 1)
        content.setStretch(1, 1)
        create_column(
            content, create_row(self.caption, export, expanding=self.caption), parent=self, spacing=2, expanding=content
        )

    def refresh(self) -> None:
        runs = self._select_runs()
        examples = {run.id: held_out for run in runs if (held_out := self._find_evaluation_examples(run))}
        runs = [run for run in runs if run.id in examples]
        self.calibrations = {run.id: self.calibrations[run.id] for run in runs if run.id in self.calibrations}
        self._show_calibrations([run for run in runs if run.id in self.calibrations])
        self.caption.setText(CAPTION if runs else "Open the data that it was trained on.")
        stale_runs = [run for run in runs if self.calibrations.get(run.id, (None,))[0] != _get_cache_key(run)]
        if not stale_runs or self._jobs.is_running(CALIBRATION_JOB):
            return
        if self.calibrations and not self._jobs.can_start(CALIBRATION_JOB):
            self.schedule_refresh()  # retry when the budget allows
            return
        run = min(stale_runs, key=lambda run: (run.id in self.calibrations, run.is_active))
        with suppress(InputError):  # damaged weights are reported when the run is selected
            self._start_measurement(self._runs.load_weights(run), examples[run.id])

    def _select_runs(self) -> list[Run]:
        """Return the first seed of each checked group that has the active run's task, or else the active run."""
        active_run = self._active_network.run
        first_seed_runs = [group.runs[0] for group in group_runs(self._runs.shown)]
        runs = [run for run in first_seed_runs if run.epoch and run.task.name == active_run.task.name]
        return runs[-MAX_RUNS:] if runs and active_run.id in self._runs.by_id else [active_run]

    def _find_evaluation_examples(self, run: Run) -> Examples | None:
        dataset = self._data.find_run_dataset(run)
        return run.split_sizes.select_examples(dataset)[get_held_out_split(run)] if dataset else None

    def _start_measurement(self, run: Run, examples: Examples) -> None:
        def measure_calibration(_: object) -> Calibration:
            return Calibration.from_evaluation(evaluate_classes(run, examples))

        def store_calibration(calibration: Calibration) -> None:
            self.calibrations[run.id] = _get_cache_key(run), calibration
            if self.isVisible():
                self.refresh()
            else:
                self.schedule_refresh()

        self._jobs.start(CALIBRATION_JOB, measure_calibration, store_calibration)

    def _show_calibrations(self, runs: list[Run]) -> None:
        lines, rows = [], []
        for run in runs:
            _, calibration = self.calibrations[run.id]
            name = run.name or run.variant or self._active_network.get_name(run)
            is_plotted = calibration.counts >= min(MIN_PLOTTED_BIN_COUNT, calibration.counts.max())
            confidences, accuracies = calibration.confidences[is_plotted], calibration.accuracies[is_plotted]
            key = LegendKey(name, self._runs.colors.get_color(run))
            lines.append(Line(key, 100 * confidences, accuracies, end_label=name))
            accuracy = np.average(calibration.accuracies, weights=calibration.counts)
            rows.append(
                [name, f"{accuracy:.1%}", f"{calibration.mean_confidence:.1%}", f"{100 * calibration.error:.1f}"]
            )

        def create_cell(row: int, column: int) -> Cell:
            style: Cell = (
                CENTERED if column else {Role.DecorationRole: get_marker_icon(lines[row].key.color_index or 0)}
            )
            return style | {Role.DisplayRole: rows[row][column]}

        legend = [line.key for line in (*lines, CALIBRATED_LINE)]
        title = "Accuracy, by confidence in %"
        self.plot.show_chart(
            Chart(title, [CALIBRATED_LINE, *lines], legend, x_max=100, x_label="Confidence", is_fraction=True)
        )
        self.table.set_contents([run.id for run in runs], ["Run", "Accuracy", "Conf.", "ECE"], create_cell)
        self.table.fit_columns(["Accuracy", "100.0%", "00.0"])


def _get_cache_key(run: Run) -> object:
    """Return a key that changes once per epoch during training, and when the run ends."""
    return len(run.history), run.status
