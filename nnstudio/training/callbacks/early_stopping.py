"""Stops when the validation metric no longer improves, and keeps the parameters of the best epoch."""

from typing import NamedTuple

from nnstudio.nn.arrays import Array
from nnstudio.nn.parameter_vector import copy_state
from nnstudio.tasks.base import Metric
from nnstudio.training.callbacks.history import HistoryCallback
from nnstudio.training.trainer import Callback, Trainer


class Checkpoint(NamedTuple):
    epoch: int
    parameters: Array
    metrics: dict[str, float]


class EarlyStopping(Callback):
    """Must follow `history` in the list of callbacks."""

    def __init__(self, patience: int, metric: Metric, history: HistoryCallback, is_pretrained: bool = False) -> None:
        """If `is_pretrained`, the initial parameters compete too."""
        self._patience, self._metric, self._history, self._is_pretrained = patience, metric, history, is_pretrained
        self.best: Checkpoint | None = None

    def on_train_start(self, trainer: Trainer) -> None:
        if self._is_pretrained:
            self._history.evaluate_model()
            self._update_best(trainer)

    def on_epoch_end(self, trainer: Trainer) -> None:
        if len(self._history.epoch_rows) - self._update_best(trainer).epoch >= self._patience:
            trainer.should_stop = True

    def _update_best(self, trainer: Trainer) -> Checkpoint:
        metrics, column = self._history.metrics, f"validation_{self._metric.name}"
        if self.best is None or self._metric.is_better(metrics[column], self.best.metrics[column]):
            self.best = Checkpoint(len(self._history.epoch_rows), copy_state(trainer.model), metrics)
        return self.best
