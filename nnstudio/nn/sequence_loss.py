"""Any loss, applied at each position of a sequence."""

from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.sequences import merge_positions
from nnstudio.nn.losses import Loss


class SequenceLoss(Loss):
    """C = Σ over positions of `position_loss`, divided by `mean_length`, so that its mean is the loss per character.

    z and y are (batch_size, length, output_count). A position whose y is all zeros is padding, and does not count.
    """

    def __init__(self, position_loss: Loss, mean_length: float) -> None:
        self.position_loss, self.mean_length = position_loss, mean_length

    def compute_value(self, z: Array, y: Array) -> Array:
        values = self.position_loss.compute_value(merge_positions(z), merge_positions(y))
        return (values.reshape(z.shape[:-1]) * y.sum(axis=-1)).sum(axis=-1) / self.mean_length

    def compute_delta(self, z: Array, y: Array) -> Array:
        targets = merge_positions(y)
        delta = self.position_loss.compute_delta(merge_positions(z), targets)
        return (delta * (targets.sum(axis=-1, keepdims=True) / self.mean_length)).reshape(z.shape)
