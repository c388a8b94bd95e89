"""Finding the numeric columns that give a real-valued target away: copies of it, and terms that add up to it."""

from collections.abc import Sequence

import numpy as np

from nnstudio.nn.arrays import Array

TOLERANCE = 0.005  # of the target's standard deviation, which allows for rounded cells
MIN_ROW_COUNT = 5  # fewer rows can match by chance
MAX_SAMPLE_ROWS = 300
MAX_SELECTED_COLUMNS = 40


def is_rescaled_copy(values: Array, targets: Array) -> bool:
    """Return whether `values` is a × `targets` + b in the rows where it is not NaN, which must be most of them."""
    is_present = ~np.isnan(values)
    values, targets = values[is_present], targets[is_present]
    if len(values) < MIN_ROW_COUNT or is_present.mean() <= 0.5 or not np.ptp(values) or not np.ptp(targets):
        return False
    return bool(1 - np.corrcoef(values, targets)[0, 1] ** 2 <= TOLERANCE**2)


def describe_target_sum(inputs: Array, names: Sequence[str], targets: Array) -> str:
    """Return a sum such as "“a” + “b” − “c”" of the columns of `inputs` that equals `targets`, or ""."""
    if len(targets) < MIN_ROW_COUNT or inputs.shape[1] < 2:
        return ""
    rows = np.random.default_rng(0).permutation(len(targets))[:MAX_SAMPLE_ROWS]
    sample = np.nan_to_num(inputs[rows])  # a spreadsheet's sum also counts an empty cell as 0
    selected = _select_columns(sample, targets[rows])
    signs = np.linalg.lstsq(sample[:, selected], targets[rows])[0].round().clip(-1, 1)
    terms = sorted((-sign, index) for sign, index in zip(signs.tolist(), selected, strict=True) if sign)
    errors = np.abs(np.nan_to_num(inputs[:, selected]) @ signs - targets)
    if len(terms) < 2 or np.quantile(errors, 0.9) > 2 * TOLERANCE * targets.std():  # a few rows may be mistyped
        return ""
    return " ".join(f"{'+' if key < 0 else '−'} “{names[index]}”" for key, index in terms).removeprefix("+ ")


def _select_columns(inputs: Array, targets: Array) -> list[int]:
    """Return column indices by forward selection: each is the one that most reduces the least-squares residual.

    Each step takes time linear in the column count, where trying every subset would take exponential time.
    """
    columns = inputs / np.maximum(np.linalg.norm(inputs, axis=0), np.finfo(float).tiny)
    residuals, selected = targets.copy(), list[int]()
    while len(selected) < min(MAX_SELECTED_COLUMNS, len(targets) - 2):
        norms = np.linalg.norm(columns, axis=0)
        norms[norms < 1e-9] = np.inf  # the selected columns already span these
        gains = np.abs(residuals @ columns) / norms
        best = int(gains.argmax())
        if gains[best] <= 1e-6 * targets.std():
            break
        direction = columns[:, best] / norms[best]
        residuals -= (residuals @ direction) * direction
        columns -= np.outer(direction, direction @ columns)
        selected.append(best)
    return selected
