"""Shows a run or a training of the Python program that opened the window."""

from collections.abc import Iterator

from nnstudio.data.dataset import Dataset
from nnstudio.gui.models.app_state import AppState
from nnstudio.gui.models.training_thread import TrainingThread
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.run import Run


class RelayThread(TrainingThread):
    """Reports the `snapshots` of a training that runs elsewhere, and that obeys `control`."""

    def __init__(
        self, plan: TrainingPlan, is_rate_limited: bool, control: TrainingControl, snapshots: Iterator[Run]
    ) -> None:
        super().__init__(plan, is_rate_limited)
        self.control, self._snapshots = control, snapshots

    def run(self) -> None:
        for snapshot in self._snapshots:
            self._store_report(snapshot)


def show_run(state: AppState, run: Run, dataset: Dataset | None) -> None:
    if dataset:
        _adopt_dataset(state, run, dataset)
    state.runs.add_opened(run)


def show_training(state: AppState, plan: TrainingPlan, control: TrainingControl, snapshots: Iterator[Run]) -> None:
    """Connect the toolbar to `control`. Only a training that is paused is slowed down for animation."""
    run, is_paused = plan.runs[0], control.state == "pause"
    _adopt_dataset(state, run, plan.dataset)
    state.runs.add_planned([run])
    is_animated = is_paused and state.input_model.is_animated(run)
    state.training.queue.add_worker(RelayThread(plan, is_animated, control, snapshots), is_paused)
    state.training.started.emit(plan)


def _adopt_dataset(state: AppState, run: Run, dataset: Dataset) -> None:
    state.data.set_dataset(dataset)
    state.settings.adopt_settings(run.settings, run.family)
