"""The range of a run's loss, so that no diagnosis or axis depends on a constant added to the loss function."""

from collections.abc import Sequence

import numpy as np

from nnstudio.analysis.task_references import get_task_reference
from nnstudio.tasks.base import SPLITS
from nnstudio.training.run import Run

BLOW_UP_RATIO = 2  # of the highest training loss to that of the untrained model
SOLO_CEILING_RATIO = 5  # of the axis limit to the untrained loss, when every run has blown up
CEILING_RATIO = 1.5  # of the axis limit to the highest loss of the stable runs


def get_loss_floor(run: Run) -> float:
    """Return the loss of a perfect prediction, or the lowest recorded loss if that is lower."""
    recorded_losses = np.concatenate([run.history[f"{split}_loss"] for split in SPLITS])
    reference = get_task_reference(run)
    return float(np.fmin.reduce(recorded_losses, initial=reference.perfect_loss if reference else 0))


def compute_loss_ceiling(runs: Sequence[Run]) -> float:
    """Return the upper limit of a loss axis, which keeps a run that blew up from flattening the others."""
    solo_limits, stable_limits, recovered_limits = [], [], []
    for run in runs:
        curve = run.merge_histories()
        if not len(curve) or not np.isfinite(curve["train_loss"][0]):
            continue
        floor = get_loss_floor(run)
        train_losses = curve["train_loss"] - floor
        if run.status != "diverged" and np.nanmax(train_losses) <= BLOW_UP_RATIO * train_losses[0]:
            rows = run.history if len(run.history) > 1 else curve  # the steep first epoch would dominate
            max_loss = np.nanmax([rows[f"{split}_loss"] for split in SPLITS])
            stable_limits.append(floor + CEILING_RATIO * (max_loss - floor))
        elif (reference := get_task_reference(run)) and train_losses[-1] < (reference.baseline_loss - floor) / 2:
            recovered_limits.append(floor + CEILING_RATIO * train_losses[-1])
        solo_limits.append(floor + SOLO_CEILING_RATIO * train_losses[0])
    solo_limit = max(solo_limits, default=np.inf)
    if not stable_limits or len(stable_limits) == len(solo_limits):
        return float(solo_limit)
    return float(min(solo_limit, max(stable_limits + recovered_limits)))
