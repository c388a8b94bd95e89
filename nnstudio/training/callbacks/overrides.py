"""Changes hyperparameters during training."""

from collections import deque
from collections.abc import Sequence

from nnstudio.nn.arrays import Array
from nnstudio.training.overrides import Override
from nnstudio.training.trainer import Callback, Trainer


class OverrideCallback(Callback):
    def __init__(self, scheduled: Sequence[Override]) -> None:
        """`scheduled` is sorted by step."""
        self.overrides = list(scheduled)  # followed by those added during training
        self._pending = deque(scheduled)

    def add_override(self, trainer: Trainer, name: str, value: float) -> None:
        """Set the hyperparameter `name` from the next step on."""
        self.overrides.append(Override(name, value, trainer.step_count))
        setattr(trainer.hyperparameters, name, value)

    def on_train_start(self, trainer: Trainer) -> None:
        self._apply_due_overrides(trainer)

    def on_chunk_start(self, trainer: Trainer) -> None:
        if self._pending:
            trainer.limit_chunk(self._pending[0].step - trainer.step_count)

    def on_chunk_end(self, trainer: Trainer, z: Array, y: Array) -> None:
        self._apply_due_overrides(trainer)

    def _apply_due_overrides(self, trainer: Trainer) -> None:
        while self._pending and self._pending[0].step <= trainer.step_count:
            override = self._pending.popleft()
            setattr(trainer.hyperparameters, override.name, override.value)
