"""Records the loss of single batches, from the logits that their steps have already computed."""

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.training.history import MAX_BATCH_ROWS, create_batch_history
from nnstudio.training.trainer import Callback, Trainer


class BatchHistoryCallback(Callback):
    """Records every `stride`-th step. At `MAX_BATCH_ROWS`, every second row is dropped and the stride doubles.

    Rows are never averaged, because that would hide the noise by which batch sizes differ.
    """

    def __init__(self, inherited_rows: Array, examples_seen: int) -> None:
        """`inherited_rows` and `examples_seen` are those of the run that this one continues."""
        while len(inherited_rows) > MAX_BATCH_ROWS // 2:
            inherited_rows = inherited_rows[::2]
        self.rows, self._inherited_count = inherited_rows, len(inherited_rows)
        self._examples_seen, self._step_count, self._stride = examples_seen, 0, 1

    def on_chunk_end(self, trainer: Trainer, z: Array, y: Array) -> None:
        batch_count = trainer.step_count - self._step_count
        batch_size = len(z) // batch_count
        indices = np.arange(-self._step_count % self._stride, batch_count, self._stride)
        if len(indices):
            examples = (indices[:, None] * batch_size + np.arange(batch_size)).ravel()
            losses = trainer.loss.compute_value(z[examples], y[examples])
            rows = create_batch_history(len(indices))
            rows["examples"] = self._examples_seen + indices * batch_size
            rows["loss"] = losses.reshape(len(indices), -1).sum(axis=1, dtype=np.float64) / batch_size
            self._append_rows(rows)
        self._step_count, self._examples_seen = trainer.step_count, self._examples_seen + len(z)

    def _append_rows(self, rows: Array) -> None:
        self.rows = np.concatenate([self.rows, rows])
        while len(self.rows) > MAX_BATCH_ROWS:
            self.rows = np.delete(self.rows, np.s_[self._inherited_count + 1 :: 2])
            self._stride *= 2
