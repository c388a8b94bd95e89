"""Fills one column of the teacher's own sheet with the scores, and leaves every other byte as it was."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nnstudio.errors import InputError, report_file_errors
from nnstudio.export.tables import escape_formula
from nnstudio.formatting import format_count, replace_control_characters
from nnstudio.grading.grade import Grade
from nnstudio.grading.gradebook import describe_unmarked_answers, format_score
from nnstudio.grading.roster_layout import Roster, parse_roster
from nnstudio.grading.roster_sheet import BYTE_ORDER_MARK, Row
from nnstudio.lessons.goals.exercises import normalize_student_id
from nnstudio.lessons.schema import Lesson

MAX_ROSTER_BYTES = 5_000_000
SPREADSHEET_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls


@dataclass
class RosterResult:
    """Each list holds lines for the teacher to read, which contain students' text."""

    column: str  # the heading of the column that was filled
    content: bytes = b""
    filled_count: int = 0
    unmatched_students: list[str] = field(default_factory=list)
    unmatched_hand_ins: list[str] = field(default_factory=list)
    incomplete_scores: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def format_summary(self) -> str:
        lines = [f"Filled {format_count(self.filled_count, 'score')} in the column “{self.column}”.", *self.warnings]
        for heading, entries in (
            ("Students whose cell was left as it was", self.unmatched_students),
            ("Hand-ins that filled no cell", self.unmatched_hand_ins),
            ("Incomplete scores", self.incomplete_scores),
        ):
            if entries:
                lines += [
                    f"{heading} ({len(entries)}):",
                    *(f"  {replace_control_characters(entry)}" for entry in entries),
                ]
        return "\n".join(lines)


def fill_roster(path: Path, lesson: Lesson, grades: Sequence[Grade], column: str | None = None) -> RosterResult:
    """Return the sheet at `path` with the scores of `grades`. The file itself is not changed.

    `column` is the heading of an existing or a new column. The default is the assignment's title, then "Grade".
    """
    with report_file_errors(path):
        text = _read_sheet(path)
        roster = parse_roster(text.removeprefix(BYTE_ORDER_MARK))
        index = _choose_column(roster, [column] if column and column.strip() else [lesson.title, "Grade"])
    result = RosterResult(roster.header.get_value(index))
    if (max_score := roster.find_max_score(index)) not in (None, round(lesson.max_score, 2)):
        maxima = f"The sheet's maximum is {max_score:g}, but the assignment's is {format_score(lesson.max_score)}."
        result.warnings.append(f"{maxima} The scores are not scaled, so set the same maximum in both.")

    grades_by_row, result.unmatched_hand_ins = _match_grades(roster, grades)
    decimal_separator = roster.find_decimal_separator(index)
    for row in roster.list_student_rows():
        student = roster.describe_student(row)
        if (grade := grades_by_row.get(row.number)) is None:
            result.unmatched_students.append(student)
            continue
        score, previous_score = format_score(grade.score).replace(".", decimal_separator), row.get_value(index)
        if previous_score not in ("", "-") and not re.fullmatch(rf"{re.escape(score)}[.,]?0*", previous_score):
            result.warnings.append(
                replace_control_characters(f"{student}: {previous_score} was replaced with {score}.")
            )
        row.set_value(index, score)
        result.filled_count += 1
        if description := describe_unmarked_answers(grade):
            result.incomplete_scores.append(f"{student}. {description}")

    prefix = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
    result.content = (prefix + "".join(row.format_line() for row in roster.rows)).encode()
    return result


def _read_sheet(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_ROSTER_BYTES + 1)
    if len(content) > MAX_ROSTER_BYTES:
        raise InputError(f"it is larger than the limit for a roster, {MAX_ROSTER_BYTES / 1e6:g} MB.", code="size-limit")
    if content.startswith(SPREADSHEET_SIGNATURES):
        raise InputError("it is a workbook or an archive. Download or save the sheet as CSV UTF-8.", code="invalid-csv")
    return content.decode()


def _choose_column(roster: Roster, names: Sequence[str]) -> int:
    """Return the index of the first of `names` that is a heading, or else append a column headed `names[0]`."""
    for name in names:
        if (index := roster.find_score_column(name)) is not None:
            return index
    header_width = len(roster.header.raw_cells)
    index = max(len(row.raw_cells) for row in (roster.header, *roster.body_rows))
    roster.header.set_value(index, str(escape_formula(names[0].strip())))
    for row in roster.body_rows:
        if len(row.raw_cells) >= header_width and row.raw_cells != [""]:  # blank lines and footnotes stay as they are
            row.set_value(index, "")
    return index


def _match_grades(roster: Roster, grades: Sequence[Grade]) -> tuple[dict[int, Grade], list[str]]:
    """Return the grades by row number, and a line with the reason for each of the other grades."""
    row_index = _RowIndex(roster)
    matches = [row_index.find_rows(grade) for grade in grades]
    id_counts = Counter(normalize_student_id(grade.student_id) for grade in grades)
    # An unreadable file, such as a PDF beside the hand-in, does not compete for its row.
    row_counts = Counter(
        number
        for grade, rows in zip(grades, matches, strict=True)
        if grade.student_id or grade.is_graded
        for number in rows
    )
    grades_by_row, unmatched = {}, []
    for grade, numbers in zip(grades, matches, strict=True):
        student_id = normalize_student_id(grade.student_id)
        if not grade.is_graded:
            reason = " ".join(["it could not be graded.", *grade.problems])
        elif student_id and id_counts[student_id] > 1:
            reason = f"{id_counts[student_id]} hand-ins have this ID."
        elif not numbers:
            reason = "no row has this ID or email address."
        elif len(numbers) > 1:
            reason = f"it matches rows {' and '.join(map(str, numbers))}."
        elif row_counts[numbers[0]] > 1:
            reason = f"{row_counts[numbers[0]]} hand-ins match row {numbers[0]}."
        elif _has_extra_values(roster.rows[numbers[0] - 1], roster.header):
            reason = f"row {numbers[0]} has more cells than the header, so its columns may be shifted."
        else:
            grades_by_row[numbers[0]] = grade
            continue
        unmatched.append(f"{grade.file} (ID {grade.student_id}): {reason}" if student_id else f"{grade.file}: {reason}")
    return grades_by_row, unmatched


def _has_extra_values(row: Row, header: Row) -> bool:
    return any(row.values[len(header.raw_cells) :])


class _RowIndex:
    """The numbers of the students' rows, by each ID and email address in them."""

    def __init__(self, roster: Roster) -> None:
        self._rows_by_id: defaultdict[str, set[int]] = defaultdict(set)
        self._rows_by_integer: defaultdict[str, set[int]] = defaultdict(set)
        self._rows_by_platform_id: defaultdict[str, set[int]] = defaultdict(set)
        platform_column = roster.find_platform_id_column()
        for row in roster.list_student_rows():
            if platform_column is not None and (platform_id := re.sub(r"\D", "", row.get_value(platform_column))):
                self._rows_by_platform_id[platform_id].add(row.number)
            for index in roster.id_columns:
                # '007 and ="007" are how spreadsheets keep leading zeros.
                if student_id := re.sub(r"""^'|^="(.*)"$""", r"\1", normalize_student_id(row.get_value(index))):
                    self._rows_by_id[student_id].add(row.number)
                    if student_id.isdecimal():
                        self._rows_by_integer[student_id.lstrip("0")].add(row.number)

    def find_rows(self, grade: Grade) -> list[int]:
        """Return every row that the ID, the email address or the platform's ID of `grade` matches."""
        numbers = set(self._rows_by_platform_id[grade.platform_id])
        for student_id in map(normalize_student_id, [grade.student_id, grade.email]):
            if student_id in self._rows_by_id:
                numbers |= self._rows_by_id[student_id]
            elif student_id.isdecimal():  # a spreadsheet may have dropped the leading zeros
                numbers |= self._rows_by_integer[student_id.lstrip("0")]
        return sorted(numbers)
