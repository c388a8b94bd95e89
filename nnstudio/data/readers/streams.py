"""Byte and text streams from files that may be gzip-compressed, with limits on the decompressed size."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import webencodings

from nnstudio.errors import InputError
from nnstudio.progress import ProgressCallback, ignore_progress

MAX_COMPRESSION_RATIO = 300  # a higher ratio indicates a decompression bomb; tables of images reach about 100
MAX_LINE_LENGTH = 4_000_000  # characters
GZIP_CHUNK_SIZE, TEXT_CHUNK_SIZE = 2**14, 2**16  # bytes
GZIP_SIGNATURE = b"\x1f\x8b"


def get_max_decompressed_size(path: Path) -> int:
    """Return the size in bytes that `path` may declare. MNIST's is always allowed, so a truncated copy says so."""
    return max(64_000_000, MAX_COMPRESSION_RATIO * path.stat().st_size)


def check_decompressed_size(size: int, max_size: int) -> None:
    if size > max_size:
        raise InputError(
            f"its declared or decompressed size exceeds {max_size / 1e6:,.0f} MB, the maximum for a file of its size.",
            code="too-large",
        )


class _CountingReader(io.RawIOBase):
    """Calls `on_read` with the total byte count after each read of at most 1 MiB from `stream`."""

    def __init__(self, stream: io.BufferedIOBase, on_read: Callable[[int], None]) -> None:
        self._stream, self._on_read, self._total_count = stream, on_read, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        byte_count = self._stream.readinto(memoryview(buffer)[: 2**20])
        self._total_count += byte_count
        self._on_read(self._total_count)
        return byte_count


class _ShortReader(io.RawIOBase):
    """Limits gzip's read-ahead, so that `file.tell()` is close to the count of bytes that were decompressed."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(memoryview(buffer)[:GZIP_CHUNK_SIZE])


@contextmanager
def open_decompressed(
    path: Path, report_progress: ProgressCallback = ignore_progress
) -> Iterator[io.BufferedReader[Any]]:
    """Open `path`, and decompress it if it has gzip's signature. Browsers decompress downloads but keep the .gz."""
    with path.open("rb") as file:
        file_size = max(1, path.stat().st_size)

        def on_read(byte_count: int) -> None:
            check_decompressed_size(byte_count, max(10_000_000, MAX_COMPRESSION_RATIO * file.tell()))
            report_progress(file.tell() / file_size)

        is_gzip = file.peek(2).startswith(GZIP_SIGNATURE)
        stream = gzip.GzipFile(fileobj=_ShortReader(file), mode="rb") if is_gzip else file
        try:
            with stream, io.BufferedReader(_CountingReader(stream, on_read), 2**18) as decompressed:
                yield decompressed
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            message = "it is truncated or corrupt. If it was downloaded, download it again."
            raise InputError(message, code="corrupt-file") from error


def decode_chunks(stream: io.BufferedReader, encoding: str | None) -> Iterator[str]:
    """Yield the text of `stream`, with universal newlines. A byte-order mark overrides `encoding`."""
    codec = codecs.lookup(encoding or "utf-8")
    decoder = webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), "strict")
    newline_decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
    while chunk := stream.read(TEXT_CHUNK_SIZE):
        yield newline_decoder.decode(chunk)
    yield newline_decoder.decode(b"", final=True)


def enumerate_lines(stream: io.BufferedReader, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Yield (line number from 1, line with its newline) for each line of `stream`."""
    line_number, partial_line = 0, ""
    for text in decode_chunks(stream, encoding):
        *lines, partial_line = (partial_line + text).split("\n")
        for line in lines:
            line_number += 1
            yield line_number, line + "\n"
        if len(partial_line) >= MAX_LINE_LENGTH:
            message = f"line {line_number + 1} is longer than the limit of {MAX_LINE_LENGTH:,} characters."
            raise InputError(message, code="too-large")
    if partial_line:
        yield line_number + 1, partial_line
