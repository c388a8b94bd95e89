"""Classifying text: columns that are not categorical, and categories that look like missing values."""

import re

import numpy as np

from nnstudio.data.preprocessing.tabular import MAX_UNFILTERED_CATEGORIES, MIN_CATEGORY_COUNT
from nnstudio.data.readers.tables.cells import MISSING_VALUES, Cells
from nnstudio.data.readers.tables.number_formats import QUANTITY

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/](?:\d\d){1,2}|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    rf"|(?:19|20)\d\d[-/][01]\d|[01]?\d/(?:19|20)\d\d|{_DAY}[- /]{_MONTH}(?:[- /,]+\d{{2,4}})?"
    rf"|{_MONTH}[- ](?:{_DAY},? )?\d{{2,4}})"
)
_TIME = r"\d{1,4}:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]\.?m\.?)?(?: ?(?:z|utc|gmt|[-+]\d\d:?\d\d))?"
_DURATION = (
    rf"-?\d+ days?,? \+?{_TIME}|p(?:\d+d)?t(?:[\d.]+[hms]){{1,3}}"
    r"|(?:\d+ ?(?:d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?) ?){2,4}"
)
TEMPORAL_VALUE = re.compile(rf"{_DATE}(?:[t ,]+{_TIME})?|{_TIME}|{_DURATION}", re.IGNORECASE)
SAMPLE_SIZE = 200  # distinct values that are matched against a pattern

BOOLEAN_WORDS = {"yes", "no", "true", "false", "pos", "neg", "ok", "on", "off"}
# Each key is a category only if all the other values in its column match the pattern.
NA_CATEGORY_PATTERNS = {"Na": ".*", "Nan": ".*", "NA": "[A-Z]{2,5}", "na": "[a-z]{1,2}"}


def describe_unusable_text(cells: Cells) -> str:
    """Return why a column of text cannot be one-hot encoded, or "" if it holds categories."""
    is_present = np.array([value.casefold() not in MISSING_VALUES for value in cells.values])
    counts = np.bincount(cells.codes)[is_present]
    sample = [cells.values[code] for code in np.flatnonzero(is_present)[:SAMPLE_SIZE].tolist()]
    if np.mean([bool(TEMPORAL_VALUE.fullmatch(value)) for value in sample]) > 0.5:
        return "it holds dates, times or durations. To use them, convert them to numbers"

    has_many_values = len(counts) > MAX_UNFILTERED_CATEGORIES
    units = sorted({quantity[2] if (quantity := QUANTITY.fullmatch(value)) else "" for value in sample})
    if has_many_values and all(units) and 2 <= len(units) <= 3 and np.median(counts) < MIN_CATEGORY_COUNT:
        return f"it mixes the units “{units[0]}” and “{units[1]}”. To use it, convert it to one unit"
    is_nearly_unique = len(counts) >= 10 and len(counts) > 0.8 * counts.sum()
    rarely_repeats = counts[counts >= MIN_CATEGORY_COUNT].sum() < 0.2 * counts.sum()
    has_sentences = np.median([len(value.split()) for value in sample]) >= 4
    if is_nearly_unique or (has_many_values and (rarely_repeats or has_sentences)):
        return f"it holds free text, not categories ({len(counts):,} different values in {counts.sum():,} rows)"
    return ""


def find_na_categories(cells: Cells) -> set[str]:
    """Return the values in MISSING_VALUES that are categories in this column: Na beside K, or NA beside EU."""
    candidates = set(NA_CATEGORY_PATTERNS).intersection(cells.values)
    others = [value for value in cells.values if value.casefold() not in MISSING_VALUES] if candidates else []
    if not all(value[0].isalpha() for value in others) or BOOLEAN_WORDS.issuperset(map(str.casefold, others)):
        return set()
    counts = dict(zip(cells.values, np.bincount(cells.codes).tolist(), strict=True))
    min_count = np.median([counts[value] for value in others]) / 5
    return {
        candidate
        for candidate in candidates
        if counts[candidate] >= min_count
        and all(re.fullmatch(NA_CATEGORY_PATTERNS[candidate], value) for value in others)
    }
