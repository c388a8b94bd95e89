"""Check a lesson's claims against the metrics of its runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from nnstudio.analysis.single_neuron import NEURON_DATASETS, train_neuron
from nnstudio.data.dataset import Dataset
from nnstudio.formatting import format_number
from nnstudio.lessons.metrics import NETWORK_METRICS, PERCENTAGE_POINTS, MetricContext
from nnstudio.lessons.schema import Claim, Lesson
from nnstudio.nn.arrays import Array
from nnstudio.training.run import Run

SEED_REDUCTIONS: dict[str, Callable[[Array], float]] = {
    "mean": np.mean,
    "median": np.median,
    "lowest": np.min,
    "highest": np.max,
    "spread": np.ptp,
}


@dataclass(frozen=True)
class ClaimResult:
    claim: Claim
    measured: float | None  # None if a run did not finish, or did not measure the metric
    reason: str = ""  # why `measured` is None

    @property
    def holds(self) -> bool | None:
        """None if the claim could not be checked."""
        minimum, maximum, value = self.claim.minimum, self.claim.maximum, self.measured
        if value is None:
            return None
        return (minimum is None or value >= minimum) and (maximum is None or value <= maximum)

    @property
    def _unit(self) -> str:
        claim, metric = self.claim, NETWORK_METRICS.get(self.claim.metric)
        if claim.epoch == "epoch-of-lowest" or metric is None or not metric.unit:
            return ""
        return PERCENTAGE_POINTS if claim.subtracted_label or claim.seed_reduction == "spread" else metric.unit

    def format_measurement(self) -> str:
        """Return a text such as "measured 95.31%, published 95.49; expected 94.9 to 95.9"."""
        minimum, maximum, value = self.claim.minimum, self.claim.maximum, self.measured
        if minimum is None:
            expected = f"at most {maximum:,.10g}"
        else:
            expected = f"at least {minimum:,.10g}" if maximum is None else f"{minimum:,.10g} to {maximum:,.10g}"
        measured = f"not measured: {self.reason}" if value is None else f"measured {format_number(value)}{self._unit}"
        published = "" if self.claim.published is None else f", published {self.claim.published:,.10g}"
        return f"{measured}{published}; expected {expected}"


def summarize_claim_results(results: Sequence[ClaimResult]) -> str:
    """Return a text such as "5 of 6 claims hold"."""
    checked_count = sum(result.holds is not None for result in results)
    holding_count = sum(bool(result.holds) for result in results)
    reasons = "; ".join(dict.fromkeys(result.reason for result in results if result.holds is None))
    if not checked_count:
        return f"Not checked: {reasons}"
    if checked_count < len(results):
        return (
            f"{len(results) - checked_count} of {len(results)} claims not checked. "
            f"Of the rest, {holding_count} of {checked_count} held. Not checked: {reasons}"
        )
    return f"{holding_count} of {checked_count} claims hold"


def check_claims(
    lesson: Lesson, runs: Sequence[Run], dataset: Dataset, claims: Sequence[Claim] | None = None
) -> list[ClaimResult]:
    """Return a result for each of `claims`, which are `lesson.claims` by default."""
    results = []
    for claim in lesson.claims if claims is None else claims:
        with np.errstate(all="ignore"):
            value = _measure_variant(lesson, runs, dataset, claim, claim.variant_label)
            if claim.subtracted_label:
                value -= _measure_variant(lesson, runs, dataset, claim, claim.subtracted_label)
        if np.isfinite(value):
            results.append(ClaimResult(claim, value))
        else:
            results.append(ClaimResult(claim, None, _explain_unmeasured(claim, lesson, runs)))
    return results


def _measure_variant(lesson: Lesson, runs: Sequence[Run], dataset: Dataset, claim: Claim, label: str) -> float:
    """Return the claim's metric for the variant `label`, reduced over epochs and seeds, or NaN if it is unknown."""
    variant = lesson.get_variant(label)
    if variant.neuron:
        settings, examples = lesson.resolve_settings(variant), NEURON_DATASETS[lesson.neuron_data]
        optimizer = settings.optimizer if lesson.has_pages else "sgd"  # a file without pages has always meant SGD
        steps = train_neuron(
            *variant.neuron,
            settings.cost,
            settings.learning_rate,
            settings.epochs,
            optimizer=optimizer,
            dataset=examples,
        )
        return _reduce_series(steps[claim.metric], claim)
    if not _has_finished(lesson, runs, label):
        return nan
    variant_runs = [run for run in runs if run.variant == label]
    options = claim.shift, variant.published, claim.epsilon, claim.temperature
    contexts = [MetricContext(run, dataset, *options) for run in variant_runs]
    values = [_reduce_series(NETWORK_METRICS[claim.metric].compute_series(context), claim) for context in contexts]
    return float(SEED_REDUCTIONS[claim.seed_reduction](np.array(values)))


def _has_finished(lesson: Lesson, runs: Sequence[Run], label: str) -> bool:
    statuses = [run.status for run in runs if run.variant == label]
    return len(statuses) >= lesson.seed_count and all(status == "finished" for status in statuses)


def _explain_unmeasured(claim: Claim, lesson: Lesson, runs: Sequence[Run]) -> str:
    network_labels = [label for label in claim.labels if not lesson.get_variant(label).neuron]
    lacks_validation = any(not run.split_sizes.validation for run in runs if run.variant in network_labels)
    if claim.metric.startswith("validation") and lacks_validation:
        return f"{claim.metric} needs a validation part, and validation-size is 0"
    if not all(_has_finished(lesson, runs, label) for label in network_labels):
        return "the runs did not finish"
    return f"the runs have no {claim.metric} at the epoch that the claim names"


def _reduce_series(series: Array, claim: Claim) -> float:
    """Return the value that `claim.epoch` selects from `series`, which has a value for each epoch from 0."""
    if isinstance(claim.epoch, int):
        return float(series[claim.epoch]) if claim.epoch < len(series) else nan
    series = series[claim.first_epoch :]
    if not len(series) or np.isnan(series[-1]):
        return nan
    if claim.epoch == "epoch-of-lowest":
        return float(claim.first_epoch + series.argmin())
    return float({"last": series[-1], "highest": series.max(), "lowest": series.min()}[claim.epoch])
