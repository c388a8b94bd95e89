"""The decimal separator and the unit of a column of numbers, detected from its cells."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

DecimalSeparator = Literal[".", ","]

CURRENCIES = "$€£"
AMBIGUOUS_NUMBER = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,]|[eE][-+]?\d)")  # 1,250 is 1250 or 1.25
QUANTITY = re.compile(r"([-+−]?[\d.,' \xa0]*\d)\s?([^\d\s.,][^\d\s]{0,7})")  # a number, then its unit


def _compile_evidence_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """Match a line whose number is valid only with `decimal` as its decimal separator."""
    fraction = rf"(?:\d*|\d{{1,3}}(?:[{thousands}' \xa0\u202f]\d{{3}})+)[{decimal}]\d+(?:[eE][-+]?\d+)?"
    millions = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}}){{2,3}}"
    number = rf"(?!{AMBIGUOUS_NUMBER.pattern})(?:{fraction}|{millions})"
    return re.compile(rf"^[-+−{CURRENCIES} ]*{number}(?:[ \xa0]?[^\d\s.,][^\d\s]{{0,7}})? *$", re.MULTILINE)


POINT_EVIDENCE, COMMA_EVIDENCE = _compile_evidence_pattern(".", ","), _compile_evidence_pattern(",", ".")


def detect_decimal_separator(cells: Iterable[str]) -> DecimalSeparator | None:
    """Return the separator that most of one column's unambiguous cells use, or None if it has no such cell."""
    text = "\n".join(cells)
    if "." not in text and "," not in text:
        return None
    if "," not in text and POINT_EVIDENCE.search(text):
        return "."
    if "." not in text and COMMA_EVIDENCE.search(text):
        return ","
    point_count, comma_count = len(POINT_EVIDENCE.findall(text)), len(COMMA_EVIDENCE.findall(text))
    if not point_count and not comma_count:
        return None
    return "," if comma_count > point_count else "."


def choose_default_separator(detected: Collection[DecimalSeparator | None]) -> DecimalSeparator | None:
    """Return the separator that a table's columns agree on, a point if they disagree, or None if none shows one."""
    return "." if "." in detected else "," if "," in detected else None


def resolve_ambiguous_column(
    cells: Iterable[str], default: DecimalSeparator | None, delimiter: str
) -> DecimalSeparator | None:
    """Return the decimal separator of a column with no unambiguous cell, from its table's `default` and `delimiter`."""
    text = "\n".join(cells)
    if "." in text and delimiter == ",":
        return "."
    if default is None and delimiter == ";" and re.search(r"\d,\d", text):
        return ","
    return default or ("." if AMBIGUOUS_NUMBER.search(text) else None)


def find_unit(cell: str) -> str:
    """Return the unit of a cell such as "4500 g", "$5" or "12%", or "" if it has none."""
    if quantity := QUANTITY.fullmatch(cell):
        return quantity[2]
    return next((symbol for symbol in f"{CURRENCIES}%" if symbol in cell), "")
