"""Out-of-distribution samples: marks that are not digits. A model that is trained without any is confident on them."""

import tomllib
from collections.abc import Iterator
from functools import cache

import numpy as np
from nnstudio_data import RESOURCE_DIRECTORY

from nnstudio.data.examples import Examples
from nnstudio.data.synthetic.pen_styles import DIGITS, load_digit_skeletons
from nnstudio.data.synthetic.skeleton import IMAGE_SIZE, Skeleton
from nnstudio.nn.arrays import Array

NO_CLASS = -1  # the target of a non-digit
IMAGES_PER_SKELETON = 16
ROTATION_AMBIGUOUS_DIGITS = ("0", "6", "9")  # these still resemble digits after a rotation by 90°


def generate_non_digits(count: int, digits: Examples, rng: np.random.Generator) -> Iterator[Array]:
    """Yield `count` rows of pixels in total, in small chunks. Some are rotations of the examples in `digits`."""
    rotatable_indices = np.flatnonzero(~np.isin(digits.targets, list(map(DIGITS.index, ROTATION_AMBIGUOUS_DIGITS))))
    for start in range(0, count, IMAGES_PER_SKELETON):
        chunk_size = min(IMAGES_PER_SKELETON, count - start)
        kind = rng.choice(["symbol", "pair", "random", "rotated"], p=[0.5, 0.2, 0.15, 0.15])
        if kind == "rotated" and len(rotatable_indices):
            images = digits.inputs[rng.choice(rotatable_indices, chunk_size)].reshape(-1, IMAGE_SIZE, IMAGE_SIZE)
            yield np.rot90(images, rng.choice([1, 3]), axes=(1, 2)).reshape(chunk_size, -1)
        elif kind == "pair":
            yield _sample_digit_pair(rng).generate_images(chunk_size, rng)
        elif kind == "random":
            yield _sample_random_strokes(rng).generate_images(chunk_size, rng)
        else:
            yield _sample_symbol(rng).generate_images(chunk_size, rng)


def generate_reference_non_digits(count: int) -> Array:
    """Return `count` fixed rows of pixels, which no training uses: random strokes and symbols alternately."""
    rng = np.random.default_rng(1)
    skeletons = (_sample_symbol(rng) if index % 2 else _sample_random_strokes(rng) for index in range(count))
    return np.vstack([skeleton.generate_images(1, rng) for skeleton in skeletons])


@cache
def load_symbol_skeletons() -> list[Skeleton]:
    """Return the letters, signs and shapes of `marks.toml`."""
    categories = tomllib.loads((RESOURCE_DIRECTORY / "marks.toml").read_text("utf-8"))
    return [Skeleton.parse(text) for category in categories.values() for text in category.values()]


def _sample_symbol(rng: np.random.Generator) -> Skeleton:
    symbols = load_symbol_skeletons()
    return symbols[int(rng.integers(len(symbols)))]


def _sample_digit_pair(rng: np.random.Generator) -> Skeleton:
    """Return two adjacent digits, which the segmenter must not accept as one."""
    digit_styles = [load_digit_skeletons()[int(digit)] for digit in rng.integers(10, size=2).tolist()]
    left, right = (styles[int(rng.integers(len(styles)))] for styles in digit_styles)
    are_wide = min(np.ptp(left.knots[:, 0]), np.ptp(right.knots[:, 0])) > 20
    return left.concatenate_right(right, rng.uniform(0, 40) if are_wide else rng.uniform(18, 50))


def _sample_random_strokes(rng: np.random.Generator) -> Skeleton:
    """Return strokes through 9 to 16 random knots, which are too many to form a digit by chance."""
    strokes = np.array_split(rng.integers(0, 100, (rng.integers(9, 17), 2)), rng.integers(1, 4))
    corner_suffix = "!" if rng.random() < 0.4 else ""
    return Skeleton.parse("|".join(" ".join(f"{x},{y}{corner_suffix}" for x, y in stroke) for stroke in strokes))
