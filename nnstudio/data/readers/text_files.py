"""The reader of text, for a language model to learn from."""

import re
import unicodedata
from contextlib import suppress
from itertools import islice
from pathlib import Path

from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.data.readers.base import ReadContext, ReadResult, report_encoding_errors
from nnstudio.data.readers.probe import PathProbe
from nnstudio.data.readers.streams import decode_chunks, open_decompressed
from nnstudio.data.readers.table_files import read_table_file
from nnstudio.data.readers.text_detection import is_item_list, is_table_like
from nnstudio.data.text_splits import create_character_examples
from nnstudio.errors import InputError, report_file_errors

MAX_CHARACTERS = 60_000_000
SAMPLE_SIZE = 65_536  # characters
LINE_BLOCK = re.compile(r".{1,100000}[^\n]*", re.DOTALL)  # whole lines, few enough to hold as separate strings
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".data", ".arff", ".xls", ".xlsx", ".ods")


def read_text_or_table(path: Path, context: ReadContext) -> ReadResult:
    """Neither has a signature. A file is a table if its suffix, an option or its first lines say so."""
    with report_file_errors(path):
        if context.input_kind == "text" or (context.input_kind is None and _is_text(path, context)):
            return convert_text(_read_text(path, context), context)
    return read_table_file(path, context)


def convert_text(text: str, context: ReadContext) -> ReadResult:
    """Return an example for each character. A list loses its empty lines, and the spaces around its items."""
    if "\0" in text:
        raise InputError("it is not text: it holds zero bytes, as binary files do.", code="not-text")
    if not text.strip():
        raise InputError("it holds no text.", code="empty-file")
    preprocessor = context.preprocessor
    if not isinstance(preprocessor, TextPreprocessor):
        preprocessor = TextPreprocessor(is_list=is_item_list(text[:SAMPLE_SIZE]))
    if preprocessor.is_list:
        context.add_note("It has one short item on each line, so each line is learnt by itself.")
        text = "".join(_strip_items(block[0]) for block in LINE_BLOCK.finditer(text))
    return ReadResult(create_character_examples(text), preprocessor=preprocessor)


def _strip_items(lines: str) -> str:
    return "\n".join([*filter(None, map(str.strip, lines.split("\n"))), ""])


def _is_text(path: Path, context: ReadContext) -> bool:
    options = context.options
    has_table_option = options.label_column or options.task or options.list_kind_specific_flags()
    if has_table_option or context.uses_version_2_rules or PathProbe.from_path(path).has_suffix(*TABLE_SUFFIXES):
        return False
    with suppress(UnicodeDecodeError), open_decompressed(path) as stream:  # the table reader reports that error
        sample = "".join(islice(decode_chunks(stream, options.encoding), 2))[:SAMPLE_SIZE]
        return "\0" not in sample and not is_table_like(sample)
    return False


def _read_text(path: Path, context: ReadContext) -> str:
    chunks, character_count = [], 0
    encoding = context.options.encoding
    with report_encoding_errors(encoding), open_decompressed(path, context.report_progress) as stream:
        for chunk in decode_chunks(stream, encoding):
            if (character_count := character_count + len(chunk)) > MAX_CHARACTERS:
                message = f"it has more than the limit of {MAX_CHARACTERS:,} characters. Use a part of it."
                raise InputError(message, code="too-large")
            chunks.append(chunk)
    return unicodedata.normalize("NFC", "".join(chunks))  # é is one character, however it was stored
