"""Evaluates the model during training, and records its history: a row for each epoch, and interim rows within them."""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.tasks.base import RunningMetrics
from nnstudio.training.clock import TrainingClock
from nnstudio.training.history import HistoryBuffer
from nnstudio.training.monitor import DivergenceError, Monitor, SplitSums
from nnstudio.training.overrides import Override
from nnstudio.training.trainer import Callback, Trainer

# The fractions of the first epoch at which a row is always recorded and kept, because that is where the losses differ
# most. A later row, computed from a sample, would put a kink in the curve.
FIRST_EPOCH_FRACTIONS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.7)
MIN_INTERIM_SECONDS, EPOCH_END_SECONDS = 0.1, 0.25  # between interim rows; and after an epoch's row
INTERIM_TIME_RATIO = 30  # training time for each unit of time spent on interim rows


class HistoryCallback(Callback):
    def __init__(
        self,
        monitor: Monitor,
        clock: TrainingClock,
        epoch_rows: Array,
        interim_rows: Array,
        overrides: Sequence[Override] = (),
        is_row_requested: Callable[[], bool] = bool,
    ) -> None:
        """The rows are those inherited from an earlier run. `overrides` may grow during training."""
        self._monitor, self._clock, self._overrides = monitor, clock, overrides
        self._is_row_requested = is_row_requested
        self.epoch_rows, self.interim_rows = epoch_rows, interim_rows
        self.epoch = float(len(epoch_rows))
        self.metrics: dict[str, float] = {}  # of exactly the current parameters, if they have been evaluated
        self._first_epoch, self._buffer = len(epoch_rows), HistoryBuffer(epoch_rows)
        self._train_sums = RunningMetrics()  # over the batches of the current epoch
        self._required_steps: list[int] = []
        self._next_interim_seconds = 0.0
        self._kept_row_count = 0  # of `interim_rows`, at the end of the previous epoch

    def evaluate_model(self) -> SplitSums:
        sums = self._monitor.measure_held_out()
        self.metrics = self._monitor.compute_metrics(sums)
        return sums

    def on_train_start(self, trainer: Trainer) -> None:
        if not self._first_epoch:
            self._required_steps = _list_first_epoch_steps(trainer)
            self._record_sampled_row()

    def on_chunk_start(self, trainer: Trainer) -> None:
        for step in self._required_steps:
            if step > trainer.step_count:
                trainer.limit_chunk(step - trainer.step_count)
        is_stepping = trainer.max_chunk_steps and not trainer.should_stop
        is_overridden = any(override.step == trainer.step_count for override in self._overrides)
        if is_stepping and is_overridden and self._train_sums.example_count:  # or its effect would seem to precede it
            self._record_sampled_row()

    def on_chunk_end(self, trainer: Trainer, z: Array, y: Array) -> None:
        self._train_sums += self._monitor.task.measure_batch(trainer.loss, z, y)
        parameters = trainer.model.parameter_vector
        if not np.isfinite(self._train_sums.loss_sum + parameters @ parameters):
            raise DivergenceError
        self.metrics, self.epoch = {}, self._convert_step_to_epoch(trainer, trainer.step_count)
        is_due = trainer.step_count in self._required_steps or self._clock.seconds > self._next_interim_seconds
        if not trainer.is_at_epoch_end and (is_due or self._is_row_requested()):
            self._record_sampled_row()

    def on_epoch_end(self, trainer: Trainer) -> None:
        sums = {"train": self._train_sums} | self._monitor.measure_held_out()
        self.metrics = self._monitor.compute_metrics(sums)
        self.epoch_rows = self._buffer.append_row(self._monitor.create_row(self.epoch, self._clock.seconds, sums))
        self._train_sums = RunningMetrics()
        self._next_interim_seconds = max(self._next_interim_seconds, self._clock.seconds + EPOCH_END_SECONDS)
        if len(self.interim_rows) != self._kept_row_count:
            self._drop_interim_rows(trainer)

    def _drop_interim_rows(self, trainer: Trainer) -> None:
        """Keep only the rows of the first epoch's required steps, and those at overrides."""
        epochs = self.interim_rows["epoch"]
        is_early = epochs <= _list_first_epoch_steps(trainer)[-1] / trainer.loader.steps_per_epoch
        override_epochs = [self._convert_step_to_epoch(trainer, override.step) for override in self._overrides]
        self.interim_rows = self.interim_rows[is_early | np.isin(epochs, override_epochs)]
        self._kept_row_count = len(self.interim_rows)

    def on_train_end(self, trainer: Trainer) -> None:
        """Evaluate parameters from the middle of an epoch, and end the curves at their metrics."""
        if not trainer.is_at_epoch_end:
            self._record_interim_row(self.evaluate_model() | {"train": self._train_sums})

    def _convert_step_to_epoch(self, trainer: Trainer, step: int) -> float:
        return self._first_epoch + step / trainer.loader.steps_per_epoch

    def _record_sampled_row(self) -> None:
        start_seconds = self._clock.seconds
        self._record_interim_row(self._monitor.measure_samples(self._train_sums))
        interval = max(MIN_INTERIM_SECONDS, INTERIM_TIME_RATIO * (self._clock.seconds - start_seconds))
        self._next_interim_seconds = self._clock.seconds + interval

    def _record_interim_row(self, sums: SplitSums) -> None:
        earlier_rows = self.interim_rows[self.interim_rows["epoch"] < self.epoch]
        row = self._monitor.create_row(self.epoch, self._clock.seconds, sums)
        self.interim_rows = np.concatenate([earlier_rows, row])


def _list_first_epoch_steps(trainer: Trainer) -> list[int]:
    return [ceil(fraction * trainer.loader.steps_per_epoch) for fraction in FIRST_EPOCH_FRACTIONS]
