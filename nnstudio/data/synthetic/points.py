"""Points in the plane: five built-in datasets, and the constants of the one that a user creates by clicking."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Column, TabularPreprocessor
from nnstudio.errors import InputError, suggest_alternatives
from nnstudio.nn.arrays import Array

PATH_PREFIX, CUSTOM_NAME = "points:", "own"
MAX_COORDINATE = 3.0  # both coordinates are in [−3, 3]
CLASSES = ("blue", "orange", "green", "pink", "yellow", "sky")  # named after their colours in the window
DEFAULT_POINT_COUNT, MIN_POINTS, MAX_POINTS, MAX_CUSTOM_POINTS = 400, 8, 100_000, 2000
DEFAULT_NOISE = 0.08  # the standard deviation of the Gaussian noise on each coordinate
TEST_INTERVAL = 4  # every fourth point of each class of a built-in dataset is a test example
HOLD_OUT_INTERVAL = 5  # a fifth of a user's points are test examples; a fifth of all others are for validation

# The coordinates are not standardised, so that the first layer's weights can be interpreted in the plotted plane.
POINT_PREPROCESSOR = TabularPreprocessor(
    columns=(Column(name="x₁"), Column(name="x₂")),
    header=("x₁", "x₂", "class"),
    target_name="class",
    has_header=False,
    is_scaled=False,
)


class Point(NamedTuple):
    x: float
    y: float
    label: int
    is_test: bool = False
    is_validation: bool = False


# Maps each point's label, 0 or 1, and two samples u and v from the uniform distribution on [0, 1) to its x and y.
PointGenerator = Callable[[Array, Array, Array], tuple[Array, Array]]


def _generate_blobs(label: Array, u: Array, v: Array) -> tuple[Array, Array]:
    center, radius = 1.1 * (2 * label - 1), 1.2 * np.sqrt(u)
    return center + radius * np.cos(2 * np.pi * v), center + radius * np.sin(2 * np.pi * v)


def _generate_xor(label: Array, u: Array, v: Array) -> tuple[Array, Array]:
    sign = np.where(u < 0.5, -1, 1)
    return sign * (0.35 + 2.2 * (2 * u % 1)), sign * (1 - 2 * label) * (0.35 + 2.2 * v)


def _generate_circle(label: Array, u: Array, v: Array) -> tuple[Array, Array]:
    radius = np.where(label == 0, 1.1 * np.sqrt(u), 1.8 + 0.8 * u)
    return radius * np.cos(2 * np.pi * v), radius * np.sin(2 * np.pi * v)


def _generate_moons(label: Array, u: Array, v: Array) -> tuple[Array, Array]:
    sign, radius = 1 - 2 * label, 1.5 + 0.4 * v
    return sign * (radius * np.cos(np.pi * u) - 0.85), sign * (radius * np.sin(np.pi * u) - 0.4)


def _generate_spiral(label: Array, u: Array, v: Array) -> tuple[Array, Array]:
    progress = np.sqrt(0.03 + 0.97 * u)  # gives a uniform density along the arm
    angle, radius = 3 * np.pi * progress + np.pi * label, 2.7 * progress
    return radius * np.sin(angle), radius * np.cos(angle)


GENERATORS: dict[str, PointGenerator] = {
    "blobs": _generate_blobs,
    "xor": _generate_xor,
    "circle": _generate_circle,
    "moons": _generate_moons,
    "spiral": _generate_spiral,
}
TITLES = {
    "blobs": "Blobs",
    "xor": "XOR",
    "circle": "Circle",
    "moons": "Moons",
    "spiral": "Spiral",
    CUSTOM_NAME: "Own points",
}


def parse_dataset_name(path: Path | None, prefix: str = PATH_PREFIX) -> str | None:
    """Return "xor" for the pseudo-path "points:xor", and None for any path without `prefix`."""
    return str(path).lower().removeprefix(prefix) if str(path).lower().startswith(prefix) else None


def create_dataset_path(name: str) -> Path:
    return Path(PATH_PREFIX + name)


def generate_points(name: str, count: int, noise: float) -> list[Point]:
    """Return a deterministic dataset. `noise` scales fixed offsets, and a larger `count` only appends points."""
    if name not in GENERATORS:
        suggestion = suggest_alternatives(name, list(GENERATORS))
        raise InputError(f"there is no dataset {PATH_PREFIX}{name}. {suggestion}", "data", code="unknown-dataset")
    position_rng, noise_rng = np.random.default_rng(0).spawn(2)
    indices = np.arange(count)
    label, is_test = indices % 2, indices // 2 % TEST_INTERVAL == TEST_INTERVAL - 1
    other_indices = indices[~is_test]  # the last fifth of these, as pairs of both classes, are for validation
    is_validation = np.isin(indices, other_indices[-2 * max(1, len(other_indices) // (2 * HOLD_OUT_INTERVAL)) :])
    positions = np.column_stack(GENERATORS[name](label, *position_rng.random((count, 2)).T))
    x, y = (
        np.clip(positions + noise * noise_rng.standard_normal((count, 2)), -MAX_COORDINATE, MAX_COORDINATE).round(4).T
    )
    return list(
        map(Point, x.tolist(), y.tolist(), label.tolist(), is_test.tolist(), is_validation.tolist(), strict=True)
    )


def create_point(points: list[Point], x: float, y: float, label: int) -> Point:
    """Return a point to append to `points`. It is held out only if its class lacks test or validation points."""
    same_class = [point for point in points if point.label == label]
    others = [point for point in same_class if not point.is_test]
    if len(same_class) - len(others) < (len(same_class) + 1) // HOLD_OUT_INTERVAL:
        return Point(x, y, label, is_test=True)
    validation_count = sum(point.is_validation for point in others)
    return Point(x, y, label, is_validation=validation_count < (len(others) + 1) // HOLD_OUT_INTERVAL)


def ensure_validation_points(points: list[Point]) -> list[Point]:
    """If `points` has no validation point, make every fifth training point of each class one."""
    if any(point.is_validation for point in points):
        return points
    result, counts = [], Counter[int]()
    for point in points:
        counts[point.label] += not point.is_test
        result.append(point._replace(is_validation=not point.is_test and counts[point.label] % HOLD_OUT_INTERVAL == 0))
    return result


def split_points(points: list[Point]) -> tuple[Examples, Examples, int]:
    """Return the training examples followed by the validation examples, the test examples, and the validation count."""
    table = np.array(sorted(points, key=lambda point: point.is_validation), float).reshape(-1, len(Point._fields))
    labels, is_test = table[:, 2].astype(np.intp), table[:, 3] == 1
    examples = Examples(table[:, :2], labels, CLASSES[: max(2, int(labels.max(initial=0)) + 1)])
    return examples[~is_test], examples[is_test], int(table[~is_test, 4].sum())
