"""Points along a curve, for regression with one feature: five built-in datasets, and those that a user places."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Column, TabularPreprocessor
from nnstudio.data.synthetic import points
from nnstudio.data.synthetic.points import CUSTOM_NAME, HOLD_OUT_INTERVAL, MAX_COORDINATE, TEST_INTERVAL, Point
from nnstudio.errors import InputError, suggest_alternatives
from nnstudio.nn.arrays import Array

PATH_PREFIX = "curve:"
DEFAULT_POINT_COUNT = 100
DEFAULT_NOISE = 0.1  # the standard deviation of the Gaussian noise on y
MAX_Y = 1000.0  # of a stored point; x is within ±MAX_COORDINATE
GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples modulo 1 cover the range evenly, however many are taken
OUTLIER_RANGE, OUTLIER_INTERVAL, OUTLIER_Y = (-1.9, -0.7), 3, 2.2

# Neither x nor y is standardised, so that a model's weights can be read off the plotted curve.
CURVE_PREPROCESSOR = TabularPreprocessor(
    columns=(Column(name="x"),), header=("x", "y"), target_name="y", has_header=False, is_scaled=False
)

FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "line": lambda x: 0.6 * x + 0.5,
    "sine": lambda x: np.sin(1.5 * x),
    "step": lambda x: np.where(x < 0, -1.0, 1.0),
    "outliers": lambda x: np.sin(1.3 * x),
    "uneven": lambda x: np.sin(x),
}
TITLES = {
    "line": "Line",
    "sine": "Sine",
    "step": "Step",
    "outliers": "Curve with outliers",
    "uneven": "Uneven noise",
    CUSTOM_NAME: "Own curve",
}


def parse_dataset_name(path: Path | None) -> str | None:
    """Return "sine" for the pseudo-path "curve:sine", and None for any path without PATH_PREFIX."""
    return points.parse_dataset_name(path, PATH_PREFIX)


def create_dataset_path(name: str) -> Path:
    return Path(PATH_PREFIX + name)


def compute_noise_std(name: str, x: Array, noise: float) -> Array:
    """Return the noise's standard deviation at each x. In "uneven" it grows from 0.4 to 5.4 times `noise`."""
    if name != "uneven":
        return np.full_like(x, noise)
    fraction: Array = (x + MAX_COORDINATE) / (2 * MAX_COORDINATE)
    return np.asarray(noise * (0.4 + 5 * fraction**2))


def generate_points(name: str, count: int, noise: float) -> list[Point]:
    """Return a deterministic dataset. `noise` scales fixed offsets, and a larger `count` only appends points.

    The outliers are errors of measurement among the training points. Held-out points follow the true curve.
    """
    if name not in FUNCTIONS:
        suggestion = suggest_alternatives(name, list(FUNCTIONS))
        raise InputError(f"there is no dataset {PATH_PREFIX}{name}. {suggestion}", "data", code="unknown-dataset")
    indices = np.arange(count)
    is_test = indices % TEST_INTERVAL == TEST_INTERVAL - 1
    is_validation = ~is_test & (np.cumsum(~is_test) % HOLD_OUT_INTERVAL == 0)
    x = (MAX_COORDINATE * (2 * ((indices + 0.5) * GOLDEN_RATIO % 1) - 1)).round(4)
    offsets = compute_noise_std(name, x, noise) * np.random.default_rng(0).standard_normal(count)
    y = FUNCTIONS[name](x) + offsets
    if name == "outliers":
        candidates = np.flatnonzero(~is_test & ~is_validation & (x > OUTLIER_RANGE[0]) & (x < OUTLIER_RANGE[1]))
        y[candidates[1::OUTLIER_INTERVAL]] = OUTLIER_Y + 2 * offsets[candidates[1::OUTLIER_INTERVAL]]
    columns = x.tolist(), y.round(4).tolist(), [0] * count, is_test.tolist(), is_validation.tolist()
    return list(map(Point, *columns, strict=True))


def split_points(points: list[Point]) -> tuple[Examples, Examples, int]:
    """Return the training examples followed by the validation examples, the test examples, and the validation count."""
    table = np.array(sorted(points, key=lambda point: point.is_validation), float).reshape(-1, len(Point._fields))
    examples, is_test = Examples(table[:, :1], table[:, 1]), table[:, 3] == 1
    return examples[~is_test], examples[is_test], int(table[~is_test, 4].sum())
