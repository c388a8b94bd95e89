"""Parsing, normalising and sorting class and category names."""

import re
from collections.abc import Sequence
from math import isfinite
from unicodedata import normalize

# Matches 8, 08, 8.0, 8,0 and 8.0e+00, but not 0e01 or 1e5, which are as likely to be codes as numbers.
NUMERAL = re.compile(r"[+\-−]?[0-9]+([.,][0-9]*([eE][+-][0-9]+)?)?")


def parse_number(text: str) -> float | None:
    """Return the finite number in `text`, with a decimal point or a decimal comma, or None."""
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if isfinite(number) and "_" not in text else None


def normalize_class_name(label: str) -> str:
    """Return "8" for "8", "8.0" and "8.0e+00". Any label that is not an integer is only stripped."""
    number = _parse_numeral(label.strip())
    return str(int(number)) if number is not None and number.is_integer() and abs(number) < 1e15 else label.strip()


def fold_case(name: str) -> str:
    """Return a key that is equal for "Café" and "CAFÉ", in any Unicode normal form."""
    return normalize("NFKC", name).casefold()


def strip_trailing_period(name: str) -> str:
    """Return "MALE" for "MALE.". The period must follow a letter or a digit, so "." and "..." are unchanged."""
    return name[:-1] if name.endswith(".") and name[-2:-1].isalnum() else name


def are_codes(labels: Sequence[str]) -> bool:
    """Return whether numerically equal `labels` may be distinct classes, such as 01 and 001, or 1 and 1,000."""
    return any(re.fullmatch(r"0[0-9]+|[0-9]+,[0-9]{3}", label.strip()) for label in labels)


def sort_naturally(names: Sequence[str]) -> tuple[str, ...]:
    """Return the distinct `names`: numbers in order of value, then text in alphabetical order."""

    def get_sort_key(name: str) -> tuple[bool, float, str, str]:
        number = _parse_numeral(name)
        return number is None, number or 0, name.casefold(), name

    return tuple(sorted(set(names), key=get_sort_key))


def _parse_numeral(name: str) -> float | None:
    return parse_number(name) if NUMERAL.fullmatch(name) else None
