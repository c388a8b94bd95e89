"""Tells text from a table, and a list of items from running text, by the first lines of a file."""

import re
from collections import Counter

from nnstudio.data.text_splits import MIN_CHARACTERS, MIN_ITEMS

NUMBER = re.compile(r"""["']?[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?["']?""", re.IGNORECASE)
DELIMITERS = (",", ";", "\t", "|", None)  # None is any run of spaces
LAST_WORD_OF_SENTENCE = re.compile(r"""[^\W\d][.!?]["'”’]?$""")
MAX_LABEL_COUNT = 30
MAX_ITEM_LENGTH, MAX_MEAN_WORD_COUNT, MAX_LONG_FRACTION, MAX_SENTENCE_FRACTION = 64, 3.5, 0.02, 0.2
SENTENCE_ENDS = tuple(",.;:!?，。、；：！？")


def is_table_like(sample: str) -> bool:
    """Return whether `sample` is mostly numbers, or has columns. Half of its lines suffice, as in a damaged table."""
    lines = _list_lines(sample)
    words = re.findall(r"[^\s,;|]+", sample)
    number_count = sum(map(_is_number, words))
    if 2 * number_count > len(words) or (number_count and len(sample) < MIN_CHARACTERS):  # too short to be text
        return True
    # Sentences with equal word counts line up like columns that spaces separate.
    are_sentences = 2 * sum(bool(LAST_WORD_OF_SENTENCE.search(line)) for line in lines) > len(lines)
    return any(_has_columns(lines, delimiter) for delimiter in DELIMITERS if delimiter or not are_sentences)


def _has_columns(lines: list[str], delimiter: str | None) -> bool:
    """Verse may have a comma in every line, so some column must also look like numbers or labels."""
    rows = [re.sub(r'"[^"]*"', '""', line).split(delimiter) for line in lines]
    [(column_count, row_count)] = Counter(map(len, rows)).most_common(1) or [(0, 0)]
    if column_count < 2 or row_count < 2 or 2 * row_count < len(rows):
        return False
    if delimiter and column_count > 2 and row_count >= 0.8 * len(rows):
        return True
    for column in zip(*(row for row in rows if len(row) == column_count), strict=True):
        cells = [cell.strip() for cell in column if cell.strip()]
        is_label = 2 <= len(set(cells)) <= min(MAX_LABEL_COUNT, max(2, len(cells) // 2))
        if 2 * len(cells) > row_count > 2 and (is_label or 2 * sum(map(_is_number, cells)) > row_count):
            return True
    return False


def is_item_list(sample: str) -> bool:
    """Return whether `sample` has one short item on each line. Verse and dialogue have more words, or punctuation."""
    items = _list_lines(sample)
    return (
        len(items) >= MIN_ITEMS
        and sum(len(item.split()) for item in items) <= MAX_MEAN_WORD_COUNT * len(items)
        and sum(item.endswith(SENTENCE_ENDS) for item in items) <= MAX_SENTENCE_FRACTION * len(items)
        and sum(len(item) > MAX_ITEM_LENGTH for item in items) <= MAX_LONG_FRACTION * len(items)
    )


def _list_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _is_number(text: str) -> bool:
    return NUMBER.fullmatch(text) is not None
