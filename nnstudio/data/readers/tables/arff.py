"""Reading Weka's ARFF format as records."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.streams import decode_chunks, open_decompressed
from nnstudio.data.readers.tables.records import Record, format_typed_cell, join_cells
from nnstudio.errors import InputError

MAX_ARFF_BYTES = 200_000_000


def read_arff_records(path: Path, context: ReadContext) -> list[Record]:
    """Return a header record of the attribute names, with line number 0, then the data rows."""
    from scipy.io import arff

    text = _escape_non_ascii(_read_text(path, context))
    try:
        rows, attributes = arff.loadarff(io.StringIO(text, newline=None))
    except (OSError, ValueError, LookupError, RuntimeError, StopIteration, TypeError) as error:
        raise InputError(
            f"the ARFF file cannot be parsed ({_unescape_non_ascii(str(error))}). Save it as CSV.", code="corrupt-file"
        ) from error
    if not attributes.names():
        raise InputError("the ARFF file declares no attributes.", code="corrupt-file")
    header = (0, join_cells(name.strip("'\"") for name in attributes.names()))
    row_texts = (join_cells(map(format_typed_cell, row)) for row in rows.tolist())
    records = [header, *zip(_find_data_line_numbers(text), row_texts, strict=False)]
    return [(line_number, _unescape_non_ascii(row_text)) for line_number, row_text in records]


def _read_text(path: Path, context: ReadContext) -> str:
    chunks, size = [], 0
    with open_decompressed(path, context.report_progress) as stream:
        for chunk in decode_chunks(stream, context.options.encoding):
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_ARFF_BYTES:
                raise InputError(
                    f"the ARFF file is larger than the limit of {MAX_ARFF_BYTES / 1e6:,.0f} MB. Save it as CSV.",
                    code="too-large",
                )
    return "".join(chunks)


def _escape_non_ascii(text: str) -> str:
    """Return `text` with XML character references, because SciPy stores nominal values as ASCII."""
    return text.replace("&", "&#38;").encode("ascii", "xmlcharrefreplace").decode()


def _unescape_non_ascii(text: str) -> str:
    return re.sub(r"&#(\d+);", lambda reference: chr(int(reference[1])), text)


def _find_data_line_numbers(text: str) -> Iterator[int]:
    is_data_section = False
    for line_number, line in enumerate(text.splitlines(), 1):
        if is_data_section and line.strip() and not line.startswith("%"):
            yield line_number
        is_data_section = is_data_section or line.strip().lower().startswith("@data")
