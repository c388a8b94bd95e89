"""The thread that trains the runs of one plan."""

from copy import replace

from PySide6.QtCore import QThread

from nnstudio.gui.models.error_log import format_error
from nnstudio.storage.training_records import record_training_examples
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.run import Run
from nnstudio.training.sweep import train_runs


class TrainingThread(QThread):
    """Holds only the latest report of each run, so a busy window skips reports and never falls behind."""

    def __init__(self, plan: TrainingPlan, is_rate_limited: bool) -> None:
        super().__init__()
        self.setStackSize(8 * 2**20)  # macOS gives a thread 512 KB, which OpenBLAS overruns
        self.control = TrainingControl()
        self.latest_reports = {run.id: run for run in plan.runs}
        self.is_rate_limited = is_rate_limited  # to animate training, so the runs also go one at a time
        self._plan = plan
        self._pending_reports: dict[str, Run] = {}

    def run(self) -> None:
        try:
            record_training_examples(self._plan)
            for run in train_runs(self._plan, self.control, 1 if self.is_rate_limited else None):
                self._store_report(run)
        except Exception as error:
            message = format_error(error)
            for run in [run for run in self.latest_reports.values() if run.is_active]:
                self._store_report(replace(run, status="failed", message=message))

    def pop_reports(self) -> list[Run]:
        return [self._pending_reports.pop(run_id) for run_id in list(self._pending_reports)]

    def _store_report(self, run: Run) -> None:
        self.latest_reports[run.id] = self._pending_reports[run.id] = run
