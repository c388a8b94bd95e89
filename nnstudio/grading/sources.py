"""The files to grade, in a directory or a zip. Each is read into memory on request; none is extracted.

A zip on disk may hold students' own zips, and those may hold no further ones.
"""

import stat
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from io import BufferedReader, BytesIO, FileIO, RawIOBase
from pathlib import Path
from shutil import copyfileobj
from typing import NamedTuple, NoReturn, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from nnstudio.data.readers.archives import decode_entry_name
from nnstudio.errors import InputError, report_file_errors
from nnstudio.grading.hand_in_format import MAX_HAND_IN_BYTES

MAX_FILE_COUNT = 10_000  # in a directory, or in a zip on disk
MAX_INNER_FILE_COUNT = 200  # in a student's own zip
MAX_INNER_BYTES = 2 * MAX_HAND_IN_BYTES  # of the files in a student's own zip, decompressed
MAX_INDEX_BYTES = 4_000_000  # of a zip's central directory
MAX_NAME_LENGTH = 1000
CHUNK_BYTES = 2**20
SYSTEM_NAMES = ("__macosx", "thumbs.db", "desktop.ini", ".ds_store", ".git", ".ipynb_checkpoints", ".directory")
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)


class SourceFile(NamedTuple):
    name: str  # unique within the source
    read: Callable[[], bytes]  # valid until the iterator advances; raises `InputError`
    fraction: float  # of the source that precedes this file


class _Entry(NamedTuple):
    """A file on disk or in a zip."""

    name: str
    read: Callable[[], bytes]
    path: Path | None = None  # if it is on disk


class _LimitedReader(BufferedReader):
    """`ZipFile` reads its central directory in one call and makes an object of each entry, so that call is limited."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > MAX_INDEX_BYTES:
            raise InputError(f"its index exceeds the maximum of {MAX_INDEX_BYTES / 1e6:g} MB.", code="size-limit")
        return super().read(size)


def iterate_source_files(path: Path, only_name: str | None = None) -> Generator[SourceFile]:
    """Yield the files in `path`, sorted by name. Only a problem with `path` itself raises `InputError` here."""
    with ExitStack() as stack:
        with report_file_errors(path):
            if stat.S_ISDIR(path.stat().st_mode):
                entries = _list_directory(path)
            else:
                entry = _Entry(path.name, partial(_read_file, path.resolve()), path.resolve())
                entries = _open_zip(entry, stack) if _is_zip(entry) else [entry]
            if not entries:
                raise InputError("it has no files to grade.", code="no-hand-ins")
        yield from _expand_entries(entries, "", 0, 1, only_name, allows_zips=True)


def _expand_entries(
    entries: list[_Entry], prefix: str, start: float, width: float, only_name: str | None, allows_zips: bool
) -> Iterator[SourceFile]:
    """Yield `entries`, with each zip replaced by its files. They span the fractions from `start` to `start + width`."""
    step = width / len(entries)
    for index, entry in enumerate(entries):
        name, fraction = prefix + entry.name, start + index * step
        if only_name is not None and not f"{only_name}/".startswith(f"{name}/"):
            continue
        if not _is_zip(entry):
            yield SourceFile(name, entry.read, fraction)
            continue
        with ExitStack() as stack:
            try:
                if not allows_zips:
                    raise InputError("it is a zip inside a student's zip. Extract it first.", code="nested-archive")
                inner_entries = _open_zip(entry, stack)
            except InputError as error:
                yield SourceFile(name, partial(_raise_error, error.reason, error.code), fraction)
            else:
                yield from _expand_entries(inner_entries, f"{name}/", fraction, step, only_name, bool(entry.path))


def _raise_error(message: str, code: str) -> NoReturn:
    raise InputError(message, code=code)


def _is_zip(entry: _Entry) -> bool:
    return entry.name.lower().endswith(".zip")


def _is_system_name(name: str) -> bool:
    return name.lower() in SYSTEM_NAMES or name.startswith(("._", "~$", ".~lock."))


def _list_directory(directory: Path) -> list[_Entry]:
    entries = []

    def add_entry(path: Path, read: Callable[[], bytes]) -> None:
        name = path.relative_to(directory).as_posix().encode(errors="backslashreplace").decode()
        entries.append(_Entry(name, read, path))
        _check_count(len(entries), MAX_FILE_COUNT)

    def add_unreadable_directory(error: OSError) -> None:
        if Path(error.filename) == directory:
            raise error
        add_entry(Path(error.filename), partial(_raise_error, f"{error.strerror}.", "file-access"))

    for parent, directory_names, file_names in directory.walk(on_error=add_unreadable_directory):
        directory_names[:] = [name for name in directory_names if not _is_system_name(name)]
        for name in file_names:
            if not _is_system_name(name):
                add_entry(parent / name, partial(_read_file, parent / name))
    return sorted(entries, key=lambda entry: entry.name.casefold())


def _open_zip(entry: _Entry, stack: ExitStack) -> list[_Entry]:
    """Return the files in the zip `entry`, which stays open until `stack` closes."""
    with _convert_read_errors():
        stream = _open_regular_file(entry.path) if entry.path else cast(RawIOBase, BytesIO(entry.read()))
        archive = stack.enter_context(ZipFile(stack.enter_context(_LimitedReader(stream))))
    members = [(name, info) for info in archive.infolist() if not (name := _read_name(info)).endswith("/")]
    members = [(name, info) for name, info in members if not any(map(_is_system_name, name.split("/")))]
    if not members:
        raise InputError("it is a zip with no files.", code="no-hand-ins")
    _check_count(len(members), MAX_FILE_COUNT if entry.path else MAX_INNER_FILE_COUNT)
    if not entry.path:
        _check_size(sum(info.file_size for _, info in members), MAX_INNER_BYTES)
    entries, name_counts = [], Counter[str]()
    for name, info in sorted(members, key=lambda member: member[0].casefold()):
        name_counts[name] += 1  # a zip can have one name several times
        unique_name = name if name_counts[name] == 1 else f"({name_counts[name]})/{name}"
        entries.append(_Entry(unique_name, partial(_read_member, archive, info)))
    return entries


def _read_name(info: ZipInfo) -> str:
    try:
        name = decode_entry_name(info)
    except InputError:  # the name is only a label here, so one that is not UTF-8 does no harm
        name = info.filename
    return name.replace("\\", "/")[-MAX_NAME_LENGTH:]


def _open_regular_file(path: Path) -> FileIO:
    if not stat.S_ISREG(path.lstat().st_mode):
        raise InputError("it is a link or a special file, which is not opened.", code="not-a-file")
    return FileIO(path)


def _read_file(path: Path) -> bytes:
    with _convert_read_errors(), _open_regular_file(path) as file:
        _check_size(path.stat().st_size, MAX_HAND_IN_BYTES)
        return file.readall()


def _read_member(archive: ZipFile, info: ZipInfo) -> bytes:
    """`zipfile` stops at the declared size, but only for deflate does it also limit the output of each chunk."""
    _check_size(info.file_size, MAX_HAND_IN_BYTES)
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InputError("its compression method is not deflate. Extract it first.", code="unsupported-compression")
    if info.flag_bits & 1:
        raise InputError("it is password-protected.", code="corrupt-file")
    with _convert_read_errors(), archive.open(info) as file:
        copyfileobj(file, content := BytesIO(), CHUNK_BYTES)
    return content.getvalue()


@contextmanager
def _convert_read_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.strerror or error}.", code="file-access") from error
    except ZIP_ERRORS as error:
        raise InputError(f"the zip is truncated or damaged ({str(error)[:200]}).", code="corrupt-file") from error


def _check_count(file_count: int, max_count: int) -> None:
    if file_count > max_count:
        raise InputError(f"it has more than the maximum of {max_count:,} files.", code="size-limit")


def _check_size(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        message = f"it has {byte_count / 1e6:,.0f} MB, and the maximum is {max_bytes / 1e6:.0f} MB."
        raise InputError(message, code="size-limit")
