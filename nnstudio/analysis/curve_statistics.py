"""Statistics of a run's history, from which its diagnosis and its advice are derived."""

from dataclasses import dataclass
from math import sqrt
from statistics import median

import numpy as np

from nnstudio.analysis.loss_scale import get_loss_floor
from nnstudio.analysis.task_references import TaskReference
from nnstudio.nn.arrays import Array
from nnstudio.training.run import Run

MIN_GAIN = 0.05  # as a fraction of the distance from the baseline score to the perfect score
MIN_HELD_OUT_COUNT = 30  # a score on fewer examples is unreliable
MAX_FITTED_SCORE_GAP = 0.25  # a training score this close to the perfect one outweighs an unreliable held-out score
MIN_RISE = 0.05  # as a fraction of the held-out loss around its minimum
MIN_FALL = 0.03  # as a fraction of a loss, from one window of epochs to the next
COLLAPSE_RATIO = 2  # of the last loss to the lowest
# For a task with noise, whose held-out loss fluctuates more:
MIN_NOISY_CHANGE = 0.02  # of a rescaled loss, which is about as much of R²
MIN_FITTED_R2 = 0.1  # a training R² above this outweighs an unreliable held-out score
MIN_MEMORIZED_R2 = 0.5  # with a training R² above this, a poor held-out score means overfitting
MIN_NOISY_COUNT = 12  # a rise of the loss on fewer examples says nothing
NOISY_RISE_SCALE = 4  # a relative rise of the loss on n examples counts if it exceeds this divided by √n


@dataclass(frozen=True, eq=False)
class CurveStatistics:
    """Losses are rescaled so that 0 is a perfect prediction and 1 the baseline.

    Scores are values of the task's first metric times `score_sign`, so a higher score is always better.
    """

    initial_loss: float  # of the untrained model
    peak_loss: float  # the highest training loss, including estimates within an epoch
    train_losses: Array  # (epoch_count,)
    held_out_losses: Array  # (epoch_count,)
    score_sign: int
    train_score: float
    held_out_score: float  # of the weights that the run keeps
    held_out_scores: Array  # (epoch_count,)
    baseline_score: float
    perfect_score: float
    standard_error: float  # of the held-out score, for a model that is as good as the baseline
    held_out_count: int
    initial_saturation: float  # the largest fraction of saturated or dead units in any hidden layer
    final_saturation: float
    gradient_ratio: float  # the first layer's gradient norm divided by the output layer's, before training
    train_r2: float  # NaN if the task does not measure it
    has_noise: bool  # see `TaskReference`

    @classmethod
    def from_run(cls, run: Run, held_out_split: str, reference: TaskReference) -> CurveStatistics:
        """`run.history` must hold at least one epoch."""
        history, curve, floor = run.history, run.merge_histories(), get_loss_floor(run)
        metric = run.task.metrics[0]
        scale, sign = max(reference.baseline_loss - floor, 1e-6), 1 if metric.higher_is_better else -1
        held_out_scores = sign * history[f"{held_out_split}_{metric.name}"]
        held_out_count = run.split_sizes.validation or run.split_sizes.test

        def rescale_losses(losses: Array) -> Array:
            if reference.is_loss_logarithmic:  # convert ln σ to σ², which a quadratic loss is proportional to
                return np.asarray(np.exp(np.minimum(2 * (losses - reference.baseline_loss), 50)))
            return np.asarray((losses - floor) / scale)

        curve_losses = rescale_losses(curve["train_loss"])
        return cls(
            initial_loss=curve_losses[0],
            peak_loss=curve_losses.max(),
            train_losses=rescale_losses(history["train_loss"]),
            held_out_losses=rescale_losses(history[f"{held_out_split}_loss"]),
            score_sign=sign,
            train_score=sign * history[f"train_{metric.name}"][-1],
            held_out_score=held_out_scores[: run.restored_epoch or None][-1],
            held_out_scores=held_out_scores,
            baseline_score=sign * reference.baseline_score,
            perfect_score=sign * reference.perfect_score,
            standard_error=reference.baseline_deviation / sqrt(max(held_out_count, 1)),
            held_out_count=held_out_count,
            initial_saturation=np.fmax.reduce(curve[0]["saturated_fraction"], initial=0),
            final_saturation=np.fmax.reduce(history["saturated_fraction"][-1], initial=0),
            gradient_ratio=curve[0]["gradient_norm"][0] / max(curve[0]["gradient_norm"][-1], 1e-30),
            train_r2=history["train_r2"][-1] if "train_r2" in (history.dtype.names or ()) else np.nan,
            has_noise=reference.has_noise,
        )

    @property
    def window_size(self) -> int:
        """A quarter of the epochs."""
        return max(1, len(self.train_losses) // 4)

    @property
    def train_loss(self) -> float:
        """The mean over the last window."""
        return float(self.train_losses[-self.window_size :].mean())

    @property
    def is_at_baseline(self) -> bool:
        """Whether the held-out score is below the baseline's, or above it by a negligible margin."""
        margin = max(MIN_GAIN * (self.perfect_score - self.baseline_score), self.standard_error)
        threshold = self.baseline_score + margin
        if self.train_r2 > MIN_MEMORIZED_R2:  # it has learnt something, or overfitted
            return False
        if self.held_out_count < MIN_HELD_OUT_COUNT:
            if self.has_noise:  # the training R² is a mean over the epoch, so it lags behind a clear held-out gain
                return not (self.train_r2 > MIN_FITTED_R2 or self.held_out_score > 0.6 * self.baseline_score)
            if self.train_score > min(threshold, self.perfect_score - MAX_FITTED_SCORE_GAP):
                return False
        return bool(self.held_out_score <= threshold)

    @property
    def has_stayed_perfect(self) -> bool:
        """Whether the held-out score was perfect throughout the last window."""
        return bool(self.held_out_scores[-self.window_size :].min() == self.perfect_score)

    @property
    def has_generalized(self) -> bool:
        """Whether the held-out score or loss is better than the baseline's by more than sampling noise."""
        has_better_score = self.held_out_score > self.baseline_score + 2.5 * self.standard_error
        if self.has_noise:  # a few held-out targets may lie near the mean, and have a low loss for that alone
            return bool(has_better_score or not self.is_at_baseline)
        return bool(has_better_score or self.held_out_losses.min() < 0.85)

    @property
    def oscillation(self) -> float:
        """The held-out loss's mean rise per epoch, relative to its level, after the first quarter of the epochs."""
        losses = self.held_out_losses[len(self.held_out_losses) // 4 :]
        return float(np.diff(losses).clip(min=0).mean() / max(losses.mean(), 0.1)) if len(losses) > 1 else 0

    @property
    def has_loss_gap(self) -> bool:
        """Whether the last held-out loss is far above the last training loss."""
        train_loss = self.train_losses[-1]
        min_gap = max(0.25, (0.5 + self._min_rise) * train_loss) if self.has_noise else 0.15
        return bool(self.held_out_losses[-1] > train_loss + min_gap and self.train_loss < 0.9)

    @property
    def _min_rise(self) -> float:
        if not self.has_noise:
            return MIN_RISE
        count = self.held_out_count
        return max(MIN_RISE, NOISY_RISE_SCALE / sqrt(count)) if count >= MIN_NOISY_COUNT else np.inf

    @property
    def _min_change(self) -> float:
        return MIN_NOISY_CHANGE if self.has_noise else 0

    def is_falling(self, losses: Array) -> bool:
        """Return whether the mean of the last window of `losses` is `MIN_FALL` below that of the window before."""
        size = self.window_size
        if len(losses) < 2:
            return False
        if self.has_noise and losses is self.held_out_losses and not self.is_falling(self.train_losses):
            return False  # a fluctuation
        previous = losses[-2 * size : -size].mean()
        return bool(losses[-size:].mean() < min((1 - MIN_FALL) * previous, previous - self._min_change))

    def find_overfitting_epoch(self) -> int | None:
        """Return the epoch of the lowest held-out loss, if that has since risen while the training loss fell."""
        held_out, training = self.held_out_losses, self.train_losses
        min_index = int(held_out.argmin())
        last_epochs = slice(-max(2, self.window_size), None)  # a single epoch could be noise
        smoothed_minimum = median(held_out[max(0, min_index - 1) : min_index + 2])  # the minimum itself is biased low
        has_risen = held_out[last_epochs].min() > (1 + self._min_rise) * smoothed_minimum + self._min_change
        has_fallen = training[last_epochs].mean() < (1 - MIN_RISE) * training[min_index]
        return min_index + 1 if has_risen and has_fallen else None

    def find_collapse_epoch(self) -> int | None:
        """Return the epoch of the lowest held-out loss, if both losses have since risen far above their minima."""
        curves = self.held_out_losses, self.train_losses
        has_collapsed = all(losses[-1] > COLLAPSE_RATIO * max(losses.min(), 0.01) for losses in curves)
        return int(self.held_out_losses.argmin()) + 1 if has_collapsed else None
