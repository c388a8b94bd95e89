"""Results go to standard output; progress and messages go to standard error."""

import errno
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import TextIO

from tqdm import tqdm

from nnstudio.errors import InputError
from nnstudio.progress import ProgressCallback
from nnstudio.storage.files import check_writable

CLOSED_STREAM_ERRORS = (errno.EPIPE, errno.EINVAL, errno.EIO)  # a closed pipe, the same on Windows, a closed terminal

tqdm.monitor_interval = 0  # its monitor thread would outlive the bar, which is updated often enough without it
tqdm.set_lock(RLock())  # its default lock, which is shared between processes, starts a resource tracker process


def print_result(text: str) -> None:
    _write_line(text, sys.stdout)


def print_json(record: Mapping[str, object]) -> None:
    print_result(json.dumps(record, allow_nan=False))


def print_message(text: str) -> None:
    """Print `text` to standard error. If that is closed, the command continues."""
    with suppress(BrokenPipeError):
        _write_line(text, sys.stderr)


def _write_line(text: str, stream: TextIO) -> None:
    try:
        tqdm.write(text, stream)
        stream.flush()
    except OSError as error:
        if error.errno in CLOSED_STREAM_ERRORS:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # otherwise the flush at exit fails too
            raise BrokenPipeError from error
        raise


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Return `rows` as text, with the first column left-aligned and the others right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]) for row in rows
    )


@contextmanager
def show_progress_bar(title: str, delay_seconds: float = 0) -> Iterator[ProgressCallback]:
    """Yield a callback that updates a progress bar. The bar appears after `delay_seconds`, and only on a terminal."""
    bar_format = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(
        desc=title, total=1.0, bar_format=bar_format, leave=False, disable=None, delay=delay_seconds, miniters=0
    ) as bar:

        def update_bar(fraction: float) -> None:
            bar.update(min(fraction, 1) - bar.n)

        yield update_bar


def check_output_path(path: Path, force: bool, input_paths: Sequence[Path] = ()) -> None:
    """Raise an InputError if `path` is not writable, is one of `input_paths`, or exists and `force` is False."""
    check_writable(path)
    if path.exists() and any(input_path.exists() and path.samefile(input_path) for input_path in input_paths):
        raise InputError(f"{path}: it is the file that is being read. Choose another name.", code="output-is-input")
    if path.exists() and not force:
        raise InputError(f"{path}: it exists. Choose another name, or replace it with --force.", code="file-exists")
