"""Counts, numbers and lists of names, formatted for messages."""

from collections.abc import Iterable, Sequence

MAX_NAME_LENGTH = 40


def pluralize(noun: str, count: float, plural: str | None = None) -> str:
    """Return `noun` if `count` is 1, and otherwise `plural`, which defaults to `noun` + "s"."""
    return noun if count == 1 else plural or f"{noun}s"


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return text such as "1 row" or "1,200 rows"."""
    return f"{count:,} {pluralize(noun, count, plural)}"


def format_names(names: Iterable[str], max_count: int = 8) -> str:
    """Return the first `max_count` of `names` in quotes, followed by the number omitted."""
    quoted = [f"“{name[:MAX_NAME_LENGTH]}”" for name in names]
    omitted_count = len(quoted) - max_count
    return ", ".join(quoted[:max_count]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def format_alternatives(names: Sequence[str]) -> str:
    """Return text such as "a, b or c"."""
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def format_number(value: float, digits: int = 4) -> str:
    """Round to `digits` significant digits, but write the whole part of an amount such as 48,213 in full."""
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e12 else f"{value:,.{digits}g}"


def replace_control_characters(text: str) -> str:
    """Replace line breaks and terminal escapes with spaces, so that another person's text cannot alter a display."""
    return "".join(character if character.isprintable() else " " for character in text)
