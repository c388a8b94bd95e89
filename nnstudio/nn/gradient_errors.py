"""Describes a wrong gradient, and names the mistake if it is a common one."""

from collections.abc import Iterable
from math import isclose

import numpy as np

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.finite_differences import GradientSample

type Alternatives = Iterable[tuple[Array, str]]  # gradients that a correction would give, each with its explanation


def describe_wrong_shape(name: str, actual: Shape, expected: Shape, batch_size: int) -> str:
    hint = ""
    if len(expected) > 1 and actual == expected[::-1]:
        hint = " It is transposed."
    elif actual == (batch_size, *expected):
        hint = " The sum over the batch is missing: add .sum(axis=0)."
    elif actual == (1, *expected):
        hint = " It has an extra axis: leave out keepdims."
    elif actual == (batch_size,):
        hint = " It was summed over the wrong axis. The batch is axis 0."
    elif expected[:1] == (batch_size,) and actual == expected[1:]:
        hint = " It must not be summed over the batch: each example has its own."
    return f"{name} has shape {actual}; expected {expected}.{hint}"


def describe_wrong_values(name: str, actual: Array, sample: GradientSample, alternatives: Alternatives = ()) -> str:
    """Return "" if `actual` agrees with `sample`. `alternatives` is iterated only if it does not."""
    entries = sample.select_entries(actual)
    if not len(mismatches := sample.find_mismatches(entries)):
        return ""
    first, checked = mismatches[0], "" if len(entries) == actual.size else " checked"
    index = str([int(axis[first]) for axis in sample.indices]) if actual.ndim else ""
    return (
        f"{name}{index} is {entries[first]:.6g}, but finite differences give {sample.expected[first]:.6g}. "
        f"{len(mismatches)} of {len(entries)}{checked} entries differ, by up to "
        f"{np.abs(entries - sample.expected).max():.3g}. {_name_mistake(name, actual, sample, alternatives)}"
    ).strip()


def _name_mistake(name: str, actual: Array, sample: GradientSample, alternatives: Alternatives) -> str:
    entries, expected, batch_size = sample.select_entries(actual), sample.expected, sample.terms.shape[1]
    if not np.isfinite(actual).all():
        return "Some entries are not finite: look for a division by 0, or an overflow."
    if not actual.any():
        return "It is never set: it is still 0 after backward." if name.endswith(".grad") else "It is 0 everywhere."

    factor = float(entries @ expected / (expected @ expected)) if expected.any() else 0
    if factor and not len(sample.find_mismatches(entries / factor)):
        return _describe_factor(factor, batch_size)
    for example_index, terms in enumerate(sample.terms.T):
        if name.endswith(".grad") and (np.abs(entries - terms) <= sample.tolerances).all():
            return f"It is the gradient of example {example_index} alone: the sum over the batch is missing."
    if actual.ndim == 2 and not len(
        sample.find_mismatches(sample.select_entries(actual.reshape(actual.shape[::-1]).T))
    ):
        return "It is transposed."
    for alternative, explanation in alternatives:
        if not len(sample.find_mismatches(sample.select_entries(alternative))):
            return explanation
    return ""


def _describe_factor(factor: float, batch_size: int) -> str:
    if isclose(factor, -1, rel_tol=1e-3):
        return "Its sign is wrong."
    sign = "Its sign is wrong, and it" if factor < 0 else "It"
    text = f"{sign} is off by a constant factor: {factor:.4g} times the right value."
    if isclose(abs(factor), 1 / batch_size, rel_tol=1e-3):
        return f"{text} That is a mean over the batch of {batch_size}, in place of a sum: the trainer divides already."
    if isclose(abs(factor), batch_size, rel_tol=1e-3):
        return f"{text} That is the batch size."
    return text
