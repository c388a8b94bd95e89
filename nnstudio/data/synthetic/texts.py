"""The built-in texts, which `--data text:NAME` names."""

from collections.abc import Callable

import numpy as np
from nnstudio_data import RESOURCE_DIRECTORY

from nnstudio.errors import InputError, suggest_alternatives

PATH_PREFIX = "text:"
REVERSAL_COUNT, DIGIT_COUNT = 10_000, 6


def read_names() -> str:
    return (RESOURCE_DIRECTORY / "text" / "names.txt").read_text("utf-8")


def generate_reversals() -> str:
    """Return lines such as "274810>018472": random digits, which cannot be predicted, and then their reverse."""
    numbers = np.random.default_rng(0).choice(10**DIGIT_COUNT, REVERSAL_COUNT, replace=False)
    return "".join(f"{digits}>{digits[::-1]}\n" for digits in (f"{number:0{DIGIT_COUNT}}" for number in numbers))


TEXTS: dict[str, Callable[[], str]] = {"names": read_names, "reverse": generate_reversals}
TITLES = {"names": "Names", "reverse": "Reversed digits"}


def load_text(name: str) -> str:
    if name not in TEXTS:
        suggestion = suggest_alternatives(name, list(TEXTS))
        raise InputError(f"There is no text “{name}”. {suggestion}", code="unknown-dataset")
    return TEXTS[name]()
