"""Finds the parts of a teacher's sheet: its separator, header, ID columns, students and score column."""

import re
from dataclasses import dataclass
from itertools import islice
from unicodedata import normalize

from nnstudio.errors import InputError
from nnstudio.grading.roster_sheet import Row, parse_rows

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50
# These three match a whole heading, after `_simplify_heading`. They include Moodle's most common translations.
ID_HEADING = re.compile(
    r"(student|user|sis|sisuser|sislogin|login|net|candidate|matriculation|registration)?id(number|nummer)?"
    r"|(student|candidate|matriculation|registration|roll)(number|no)|identifier|username|login|sid"
    r"|matrikel(nummer|nr)|numérodidentification|númerodeid"
    r"|(student)?e?mail(address|adresse?)?|adressedecourriel|direccióndecorreo"
)
NAME_HEADING = re.compile(r"student|(student|full|first|last|given|family|sur|vor|nach)?name")
MAXIMUM_HEADING = re.compile(r"maximumgrade")
CANVAS_MAXIMUM_LABEL = "points possible"
# Moodle's "Assignment: Title (Real)" and Canvas's "Title (12345)". Moodle's "(Percentage)" and "(Letter)" stay.
PLATFORM_AFFIXES = re.compile(r"^assignment: | \((real|\d+)\)$")


@dataclass(frozen=True)
class Roster:
    rows: list[Row]  # every row of the file
    header: Row
    id_columns: list[int]  # of IDs and email addresses
    name_columns: list[int]

    @property
    def body_rows(self) -> list[Row]:
        return self.rows[self.header.number :]

    def list_student_rows(self) -> list[Row]:
        return [row for row in self.body_rows if self._list_identity(row) and not _is_maximum_row(row)]

    def describe_student(self, row: Row) -> str:
        return f"Row {row.number}: {', '.join(self._list_identity(row))}"

    def _list_identity(self, row: Row) -> list[str]:
        return [value for index in (*self.name_columns, *self.id_columns) if (value := row.get_value(index))]

    def find_platform_id_column(self) -> int | None:
        """Return the column of the numbers that are in the downloaded files' names: Moodle's or Canvas's own IDs."""
        headings = list(map(_simplify_heading, self.header.values))
        if "identifier" in headings and "maximumgrade" in headings:
            return headings.index("identifier")
        return 1 if headings[:2] == ["student", "id"] and "section" in headings else None

    def find_score_column(self, name: str) -> int | None:
        """Return the index of the column whose heading is `name`, with or without the platform's affixes."""
        name, headings = _normalize_heading(name), list(map(_normalize_heading, self.header.values))
        for candidates in (headings, [PLATFORM_AFFIXES.sub("", heading) for heading in headings]):
            indices = [index for index, heading in enumerate(candidates) if heading == name]
            if len(indices) > 1:
                choices = " and ".join(f"“{self.header.get_value(index)}”" for index in indices)
                message = f"the scores could go in {choices}. Name one column by a heading that no other has."
                raise InputError(message, code="ambiguous-column")
            if indices and indices[0] in (*self.id_columns, *self.name_columns):
                message = f"“{self.header.get_value(indices[0])}” identifies the students. Name another column."
                raise InputError(message, code="invalid-column")
            if indices:
                return indices[0]
        return None

    def find_decimal_separator(self, score_column: int) -> str:
        """Return the separator of the decimals in `score_column`, or else in the other columns, or else "."."""
        other_columns = set(range(len(self.header.raw_cells))) - set(self.id_columns)
        for columns in ({score_column}, other_columns):
            values = (row.get_value(index) for row in self.body_rows for index in columns)
            # Three digits after the separator may be a group of thousands.
            matches = (re.fullmatch(r"-?\d+([.,])(?!\d{3}\b)\d+\s?%?", value) for value in values)
            if separators := [match[1] for match in matches if match]:
                return max(".,", key=separators.count)
        return "."

    def find_max_score(self, score_column: int) -> float | None:
        """Return the maximum in Canvas's "Points Possible" row or Moodle's "Maximum Grade" column, if there is one."""
        values = [row.get_value(score_column) for row in self.body_rows if _is_maximum_row(row)]
        for index in _find_columns(self.header, MAXIMUM_HEADING):
            values += [row.get_value(index) for row in self.body_rows]
        numbers = (value for value in values if re.fullmatch(r"\d+([.,]\d+)?", value))
        return next((float(number.replace(",", ".")) for number in numbers), None)


def parse_roster(text: str) -> Roster:
    """The header is the row, under any separator, that has the most ID and name headings."""
    candidates = [
        row
        for separator in SEPARATORS
        for row in islice(parse_rows(text, separator), MAX_TITLE_ROWS + 1)
        if _find_columns(row, ID_HEADING)
    ]
    if not candidates:
        raise InputError(
            "it has no column of student IDs or email addresses. It must be a CSV file with a heading such as "
            "“ID”, “ID number”, “SIS User ID” or “Email address”.",
            code="no-id-column",
        )
    best = max(candidates, key=_rank_header)
    rows = list(parse_rows(text, best.separator))
    if row := next((row for row in rows[best.number - 1 :] if row.has_unclosed_quote), None):
        raise InputError(f"row {row.number} has a quoted cell with a missing or stray quote.", code="invalid-csv")
    header = rows[best.number - 1]
    return Roster(rows, header, _find_columns(header, ID_HEADING), _find_columns(header, NAME_HEADING))


def _rank_header(row: Row) -> tuple[int, int]:
    known_count = len(_find_columns(row, ID_HEADING)) + len(_find_columns(row, NAME_HEADING))
    return known_count, sum(map(bool, row.values))


def _find_columns(header: Row, pattern: re.Pattern[str]) -> list[int]:
    return [index for index, heading in enumerate(header.values) if pattern.fullmatch(_simplify_heading(heading))]


def _normalize_heading(heading: str) -> str:
    """Ignore case, spacing, and the apostrophe that escapes a formula."""
    return " ".join(normalize("NFKC", heading).casefold().removeprefix("'").split())


def _simplify_heading(heading: str) -> str:
    return re.sub(r"[\W_]+", "", _normalize_heading(heading))


def _is_maximum_row(row: Row) -> bool:
    return CANVAS_MAXIMUM_LABEL in map(str.casefold, row.values)
