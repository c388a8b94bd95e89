"""Digits in the regional styles that MNIST lacks, generated from the skeletons in `pen_styles.toml`."""

import tomllib
from collections.abc import Iterator
from functools import cache

import numpy as np
from nnstudio_data import RESOURCE_DIRECTORY

from nnstudio.data.examples import Examples
from nnstudio.data.synthetic.skeleton import IMAGE_SIZE, Skeleton
from nnstudio.nn.arrays import Array

DIGITS = tuple("0123456789")
MAX_CHUNK_SIZE = 128


@cache
def load_digit_skeletons() -> list[list[Skeleton]]:
    """Return the styles of each digit, the most common first."""
    styles = tomllib.loads((RESOURCE_DIRECTORY / "pen_styles.toml").read_text("utf-8"))
    return [[Skeleton.parse(text) for text in styles[digit].values()] for digit in DIGITS]


def list_reference_digits() -> list[tuple[int, list[Array]]]:
    """Return (digit, strokes) for the three most common styles of each digit."""
    return [(digit, style.to_strokes()) for digit, styles in enumerate(load_digit_skeletons()) for style in styles[:3]]


def generate_pen_style_digits(count: int, rng: np.random.Generator) -> Iterator[Examples]:
    """Yield `count` examples in total, balanced over the digits, in chunks of at most MAX_CHUNK_SIZE."""
    for digit, styles in enumerate(load_digit_skeletons()):
        digit_count = len(range(digit, count, len(DIGITS)))
        style_counts = rng.multinomial(digit_count, np.ones(len(styles)) / len(styles)).tolist()
        for style, style_count in zip(styles, style_counts, strict=True):
            for start in range(0, style_count, MAX_CHUNK_SIZE):
                pixels = style.generate_images(min(MAX_CHUNK_SIZE, style_count - start), rng)
                yield Examples(pixels, np.full(len(pixels), digit), DIGITS, (IMAGE_SIZE, IMAGE_SIZE))
