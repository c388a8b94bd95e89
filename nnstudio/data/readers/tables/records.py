"""Records, the form of a row that all table formats share, and reading them from delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from math import isnan
from pathlib import Path

from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.streams import enumerate_lines, open_decompressed
from nnstudio.errors import InputError

Record = tuple[int, str]  # (line number, cells joined by tabs). The text of an empty row is ""

TAB = "\t"
SPACES = " "  # as a delimiter, any run of whitespace
SAMPLE_LINE_COUNT = 50  # leading lines from which the delimiter and the header are detected
EMPTY_ROW_CHARACTERS = ' \t\r\n,;|"\xa0'
ALIGNED_NUMBERS = re.compile(r" *(?:[-+\d.?]+ +){3,}[-+\d.?]+ *\t")  # spaces between numbers, then a tab


def join_cells(cells: Iterable[str]) -> str:
    """Return the text of a record. Whitespace inside a cell collapses to one space."""
    return TAB.join(" ".join(cell.split()) for cell in cells)


def split_record(record: Record) -> list[str]:
    return [cell.strip() for cell in record[1].split(TAB)]


def format_typed_cell(cell: object) -> str:
    """Return a cell of a spreadsheet or an ARFF file as text. NaN becomes ""."""
    if isinstance(cell, float):
        return "" if isnan(cell) else repr(cell).removesuffix(".0")
    return cell.decode() if isinstance(cell, bytes) else str(cell)


def detect_delimiter(path: Path, context: ReadContext) -> str:
    """Return the delimiter of a text table.

    A comma may be a decimal separator and a space may be padding, so the other candidates take priority.
    """
    with open_decompressed(path) as stream:
        all_lines = (line for _, line in enumerate_lines(stream, context.options.encoding))
        lines = list(islice((line for line in all_lines if line.strip(EMPTY_ROW_CHARACTERS)), SAMPLE_LINE_COUNT))
    if not lines:
        raise InputError("the file is empty.", code="empty-file")
    if "\0" in lines[0]:
        raise InputError(
            "the file is not UTF-8 text, nor in any other supported format. "
            "If it is UTF-16 text, add --encoding utf-16-le.",
            code="unsupported-format",
        )
    if _is_single_feature_header(lines[0], context):
        return TAB  # so that neither "1,250" nor "600 g" is split

    long_sample, sample = lines[2:] or lines, lines[len(lines) // 3 :]  # both skip a possible title
    scores = {delimiter: _score_delimiter(sample, delimiter) for delimiter in (TAB, ";", "|", ",", SPACES)}
    best_score = max(score for delimiter, score in scores.items() if delimiter != SPACES)
    delimiter = next((candidate for candidate, score in scores.items() if score and score >= best_score - 0.15), SPACES)
    is_aligned = delimiter == TAB and _score_delimiter(long_sample, SPACES) == 1 > _score_delimiter(long_sample, TAB)
    if delimiter == TAB and scores[SPACES] == 1 and not context.uses_version_2_rules:
        is_aligned |= all(map(ALIGNED_NUMBERS.match, sample))
    has_decimal_commas = delimiter == "," and all(re.search(r",\d+ +-?\d+,", line) for line in sample)
    return SPACES if is_aligned or has_decimal_commas else delimiter


def read_text_records(path: Path, delimiter: str, context: ReadContext) -> Iterator[Record]:
    with open_decompressed(path, context.report_progress) as stream:
        lines = enumerate_lines(stream, context.options.encoding)
        for line_number, line in lines:
            if "\0" in line:
                raise InputError(f"line {line_number} is not text: it has a NUL character.", code="binary-content")
            if not line.strip(EMPTY_ROW_CHARACTERS):
                yield line_number, ""
            elif '"' in line:  # a quoted cell may contain delimiters and span several lines
                try:
                    yield line_number, join_cells(_split_quoted_line(line, delimiter, (text for _, text in lines)))
                except csv.Error as error:
                    raise InputError(
                        f"line {line_number} opens a quotation that is not closed ({error}).", code="unclosed-quote"
                    ) from error
            elif delimiter == SPACES:
                yield line_number, TAB.join(line.split())
            else:
                text = line if delimiter == TAB else line.replace(TAB, " ")
                yield line_number, text.rstrip("\n").replace(delimiter, TAB)


def _is_single_feature_header(line: str, context: ReadContext) -> bool:
    """Return whether `line` is exactly the name of the only column of `context.preprocessor`."""
    columns = context.preprocessor.columns if isinstance(context.preprocessor, TabularPreprocessor) else ()
    return [column.name.casefold() for column in columns] == [line.strip().casefold()]


def _score_delimiter(lines: list[str], delimiter: str) -> float:
    """Return the fraction of `lines` that split into the most frequent field count, or 0 if that count is 1."""
    unquoted_lines = (re.sub('"[^"]*"', "x", line) for line in lines)
    frequencies = Counter(len(line.split(None if delimiter == SPACES else delimiter)) for line in unquoted_lines)
    field_count, frequency = max(frequencies.items(), key=lambda item: item[::-1])
    return frequency / len(lines) if field_count > 1 else 0


def _split_quoted_line(line: str, delimiter: str, following_lines: Iterable[str]) -> list[str]:
    """Return the cells of `line`, consuming `following_lines` while a quotation is open."""
    if delimiter == SPACES:
        line = " ".join(line.split())
    end_marker = "\0"
    cells = next(csv.reader(chain([line], following_lines, [end_marker]), delimiter=delimiter, skipinitialspace=True))
    if cells and cells[-1].endswith(end_marker):
        raise csv.Error("unexpected end of file")
    return cells
