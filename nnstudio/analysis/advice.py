"""The most likely reason why a run is not better, and the changes of settings that address it."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import groupby
from math import prod

import numpy as np

from nnstudio.analysis.curve_statistics import CurveStatistics
from nnstudio.nn.activation_list import create_activation
from nnstudio.nn.optimizers import OPTIMIZERS
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run
from nnstudio.training.setting_syntax import format_layers
from nnstudio.training.settings import SETTING_SPECS, Settings
from nnstudio.training.target_noise import compute_max_l2

UNDERFIT_LOSS = 0.2  # a rescaled training loss above this counts as underfitting
MIN_STEP_COUNT = 200  # a flat curve over fewer steps says nothing about the model or the data
MIN_WIDTH = 8  # a hidden layer of fewer units, or of fewer than there are outputs, may be a bottleneck
MAX_EPOCHS = 100_000
MIN_DEEP_LAYER_COUNT = 8  # from this many plain hidden layers, depth itself hinders training
MIN_RESIDUAL_REPEATS = 4  # equal dense layers that are worth replacing by residual blocks
ADAPTIVE_OPTIMIZERS = ("adam", "muon")  # their steps do not scale with the gradient


class Cause(StrEnum):
    SYMMETRIC_WEIGHTS = "symmetric-weights"
    UNSUITABLE_COST = "unsuitable-cost"
    LABEL_NOISE = "label-noise"
    LARGE_WEIGHTS = "large-weights"
    RATE_TOO_HIGH = "rate-too-high"
    RATE_TOO_LOW = "rate-too-low"
    VANISHING_GRADIENTS = "vanishing-gradients"
    UNNORMALIZED_DEPTH = "unnormalised-depth"
    TOO_DEEP = "too-deep"
    TOO_REGULARIZED = "too-regularised"
    LINEAR_MODEL = "linear-model"
    TOO_SMALL = "too-small"
    UNINFORMATIVE_INPUTS = "uninformative-inputs"
    OVERFITTING = "overfitting"
    TOO_FEW_EPOCHS = "too-few-epochs"
    CONVERGED = "converged"


# For each cause: the explanation and the remedy.
CAUSE_TEXTS = {
    Cause.SYMMETRIC_WEIGHTS: ("Hidden units that start at zero all stay alike.", "other starting weights"),
    Cause.UNSUITABLE_COST: (
        "This cost function does not favour the correct class over the others.",
        "another cost function",
    ),
    Cause.LABEL_NOISE: ("Many of its training labels are wrong.", "less label noise"),
    Cause.LARGE_WEIGHTS: ("Its starting weights saturate the units.", "smaller starting weights"),
    Cause.RATE_TOO_HIGH: ("Its steps overshoot.", "a lower learning rate"),
    Cause.RATE_TOO_LOW: ("Its steps are too short to get far.", "a higher learning rate"),
    Cause.VANISHING_GRADIENTS: ("The gradient vanishes before it reaches the first layer.", "ReLU"),
    Cause.UNNORMALIZED_DEPTH: ("Signals shrink or grow from layer to layer in so deep a network.", "normalising them"),
    Cause.TOO_DEEP: ("The gradient is scrambled on its way through so many layers.", "residual blocks"),
    Cause.TOO_REGULARIZED: ("Regularisation keeps it from fitting the training data.", "less of it"),
    Cause.LINEAR_MODEL: ("It can only draw straight boundaries.", "a hidden layer with a nonlinear activation"),
    Cause.TOO_SMALL: ("It cannot fit even its training examples.", "a larger network"),
    Cause.UNINFORMATIVE_INPUTS: (
        "Nothing that it learns holds for new examples, so the inputs may say little about the label.",
        "other inputs or more examples, and check the labels",
    ),
    Cause.OVERFITTING: ("It is memorising its training examples.", "more data, or regularisation"),
    Cause.TOO_FEW_EPOCHS: ("It has not finished learning.", "more epochs"),
    Cause.CONVERGED: ("It has learnt what these settings allow.", "a harder task, or compare other settings"),
}
REGRESSION_CAUSE_TEXTS = CAUSE_TEXTS | {
    Cause.LINEAR_MODEL: ("It can only fit a linear function.", "a hidden layer with a nonlinear activation"),
    Cause.UNINFORMATIVE_INPUTS: (
        "Nothing that it learns holds for new examples, so the inputs may say little about the target.",
        "other inputs or more examples, and check the target",
    ),
    Cause.CONVERGED: ("What error remains may be noise in the target.", "other settings, to compare"),
}


@dataclass(frozen=True)
class Advice:
    cause: Cause
    changes: dict[str, str] = field(default_factory=dict)  # by setting name, as typed; empty if no setting can help
    is_regression: bool = False

    def format_text(self) -> str:
        explanation, remedy = (REGRESSION_CAUSE_TEXTS if self.is_regression else CAUSE_TEXTS)[self.cause]
        values = ", ".join(f"{SETTING_SPECS[name].label} {value}" for name, value in self.changes.items())
        return f"{explanation} Try {remedy}" + (f" ({values})." if values else ".")


def choose_advice(run: Run, statistics: CurveStatistics) -> Advice:
    """Check the setup, the optimisation, the generalisation and the capacity, in order: each masks the later ones."""
    settings = run.settings.resolve_at_step(run.step_count)
    is_underfit = statistics.train_loss > UNDERFIT_LOSS or statistics.is_at_baseline
    advice = (
        (_check_setup(run, settings, statistics) if is_underfit else None)
        or _check_overshoot(settings, statistics)
        or _check_generalization(settings, statistics)
        or (_check_underfitting(run, settings, statistics) if is_underfit else None)
    )
    if advice is None:
        can_improve = statistics.held_out_score < statistics.perfect_score
        is_improving = can_improve and statistics.is_falling(statistics.held_out_losses)
        advice = _advise_more_epochs(settings) if is_improving else Advice(Cause.CONVERGED)
    return replace(advice, is_regression=isinstance(run.task, RegressionTask))


def _check_setup(run: Run, settings: Settings, statistics: CurveStatistics) -> Advice | None:
    is_rectifier = create_activation(settings.activation).is_rectifier
    suitable_init = "he" if is_rectifier else "xavier"
    if settings.init == "zeros" and settings.hidden:
        return Advice(Cause.SYMMETRIC_WEIGHTS, {"init": suitable_init})
    is_classifier = not isinstance(run.task, RegressionTask)  # a regression refuses unsuitable costs before training
    if is_classifier and statistics.is_at_baseline and (run.cost_variant.warning or _ignores_wrong_outputs(run)):
        return Advice(Cause.UNSUITABLE_COST, {"cost": "log-likelihood"})
    if settings.label_noise > 0.3:
        return Advice(Cause.LABEL_NOISE, {"label_noise": "0"})
    if advice := _check_depth(run, settings, statistics):
        return advice
    is_sigmoid_stack = settings.activation == "sigmoid" and len(settings.hidden) >= 3 and not settings.batch_norm
    if is_sigmoid_stack and statistics.gradient_ratio < 0.05:
        changes = {"activation": "relu", "init": "he"}
        factor = 10 if settings.optimizer in ADAPTIVE_OPTIMIZERS else 1 / 6  # for deep ReLU layers
        max_rate = factor * _get_default_rate(settings)
        if settings.learning_rate > max_rate:
            changes["learning_rate"] = f"{max_rate:.2g}"
        return Advice(Cause.VANISHING_GRADIENTS, changes)
    if statistics.has_noise and not statistics.is_at_baseline:  # noise may explain the loss
        return None
    is_saturated = statistics.initial_saturation > 0.5 and not is_rectifier
    if settings.init == "large" and (is_saturated or statistics.initial_loss > 20):
        return Advice(Cause.LARGE_WEIGHTS, {"init": suitable_init})
    return None


def _check_depth(run: Run, settings: Settings, statistics: CurveStatistics) -> Advice | None:
    """Advise batch normalisation for a deep network that has not learnt, and residual blocks if it has that already."""
    is_deep = len(run.architecture.weight_shapes) > MIN_DEEP_LAYER_COUNT
    if not is_deep or run.epoch * run.steps_per_epoch < MIN_STEP_COUNT / 2:
        return None
    if not settings.batch_norm:
        is_stalled = statistics.is_at_baseline and not 0.05 < statistics.gradient_ratio < 20
        return Advice(Cause.UNNORMALIZED_DEPTH, {"batch_norm": "yes"}) if is_stalled and run.batch_size > 1 else None
    layers: list[int | str] = []
    for layer, copies in groupby(settings.hidden):
        count = len(list(copies))
        is_replaced = isinstance(layer, int) and count >= MIN_RESIDUAL_REPEATS
        layers += [layer] * (count % 2) + [f"res{layer}"] * (count // 2) if is_replaced else [layer] * count
    is_scrambled = statistics.gradient_ratio > 20 and tuple(layers) != settings.hidden
    return Advice(Cause.TOO_DEEP, {"hidden": format_layers(layers)}) if is_scrambled else None


def _ignores_wrong_outputs(run: Run) -> bool:
    """Return whether δ is 0 for an output whose target is 0, in which case all outputs can rise together."""
    y = np.array([[1, 0]], np.float32)
    return bool(run.loss.compute_delta(np.full_like(y, 0.5), y)[0, 1] == 0)


def _check_overshoot(settings: Settings, statistics: CurveStatistics) -> Advice | None:
    default_rate = _get_default_rate(settings)
    rate_ratio = settings.learning_rate / default_rate
    has_blown_up = statistics.peak_loss > 2 * max(statistics.initial_loss, 1)
    has_saturated = statistics.final_saturation > max(0.8, statistics.initial_saturation + 0.2)
    is_unstable = statistics.oscillation > 0.04 and rate_ratio > 1
    is_above_baseline = statistics.train_loss > 1.1 and statistics.oscillation > 0.01
    if statistics.has_noise:  # the final loss may be high in a run that has recovered, or whose rate has decayed
        is_unstable = is_unstable and settings.schedule == "constant"
        has_blown_up = statistics.peak_loss > 10 * max(statistics.initial_loss, 1)
        has_saturated = has_saturated and statistics.is_at_baseline
    has_symptom = has_blown_up or is_unstable or is_above_baseline or (has_saturated and rate_ratio > 3)
    if not (statistics.find_collapse_epoch() or (has_symptom and statistics.train_loss > UNDERFIT_LOSS / 2)):
        return None
    max_rate = default_rate * (10 if settings.optimizer in ADAPTIVE_OPTIMIZERS else 1)
    return Advice(Cause.RATE_TOO_HIGH, {"learning_rate": f"{min(settings.learning_rate / 10, max_rate):.2g}"})


def _check_generalization(settings: Settings, statistics: CurveStatistics) -> Advice | None:
    has_loss_gap = statistics.has_loss_gap
    if not statistics.has_generalized:
        has_memorized = has_loss_gap and statistics.train_score > statistics.held_out_score
        return Advice(Cause.UNINFORMATIVE_INPUTS) if has_memorized else None
    if statistics.find_overfitting_epoch() and settings.validation_size and not settings.patience:
        return Advice(Cause.OVERFITTING, {"patience": "5"})
    if statistics.find_overfitting_epoch() or (has_loss_gap and not statistics.is_falling(statistics.held_out_losses)):
        return Advice(Cause.OVERFITTING, {"l2": f"{max(1, 3 * settings.l2):g}"})
    return None


def _check_underfitting(run: Run, settings: Settings, statistics: CurveStatistics) -> Advice | None:
    default_rate = _get_default_rate(settings)
    if settings.learning_rate < default_rate / 5 and statistics.oscillation < 0.002:
        learning_rate = default_rate * (3 if settings.optimizer in ADAPTIVE_OPTIMIZERS else 1)
        return Advice(Cause.RATE_TOO_LOW, {"learning_rate": f"{learning_rate:g}"})
    if settings.dropout > 0.6:
        return Advice(Cause.TOO_REGULARIZED, {"dropout": "0.2"})
    max_l2 = 0.03 * run.split_sizes.epoch_size
    if isinstance(run.task, RegressionTask):
        max_l2 = 1.5 * compute_max_l2(run.split_sizes.epoch_size, prod(run.preprocessor.input_shape))
    if settings.l2 > max_l2 and statistics.train_score < statistics.perfect_score:
        return Advice(Cause.TOO_REGULARIZED, {"l2": f"{run.split_sizes.epoch_size / 10_000:.2g}"})

    width, min_width = max(32, 2 * run.task.output_count), max(MIN_WIDTH, run.task.output_count)
    is_narrow = any(isinstance(units, int) and units < min_width for units in settings.hidden)
    is_early = run.is_active or run.epoch * run.steps_per_epoch < MIN_STEP_COUNT
    losses = statistics.held_out_losses if statistics.has_noise else statistics.train_losses
    if is_early or (statistics.is_falling(losses) and not is_narrow):
        return _advise_more_epochs(settings)
    if not settings.hidden:
        return Advice(Cause.LINEAR_MODEL, {"hidden": str(width)})
    if is_narrow:
        layers = tuple(max(units, width) if isinstance(units, int) else units for units in settings.hidden)
        return Advice(Cause.TOO_SMALL, {"hidden": format_layers(layers)})
    if not statistics.has_generalized:
        return Advice(Cause.UNINFORMATIVE_INPUTS)
    if statistics.has_noise:  # no capacity would remove it
        return None
    if statistics.held_out_losses[-1] > statistics.train_losses[-1] + 0.05:  # more capacity would only widen the gap
        return None
    layers = tuple(2 * units if isinstance(units, int) else units for units in settings.hidden)
    return Advice(Cause.TOO_SMALL, {"hidden": format_layers((*layers, width))})


def advise_default_rate(settings: Settings) -> Advice:
    """For a run that has learnt nothing: the optimizer's default rate, or more epochs if it had about that."""
    default_rate = _get_default_rate(settings)
    if default_rate / 5 <= settings.learning_rate <= 10 * default_rate:
        return _advise_more_epochs(settings)
    cause = Cause.RATE_TOO_HIGH if settings.learning_rate > default_rate else Cause.RATE_TOO_LOW
    return Advice(cause, {"learning_rate": f"{default_rate:g}"})


def _advise_more_epochs(settings: Settings) -> Advice:
    return Advice(Cause.TOO_FEW_EPOCHS, {"epochs": str(min(MAX_EPOCHS, max(10, 3 * settings.epochs)))})


def _get_default_rate(settings: Settings) -> float:
    return OPTIMIZERS[settings.optimizer].default_learning_rate
