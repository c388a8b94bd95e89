"""Zip and tar archives, within size limits. A zip of images is read in place, and others from a temporary directory."""

import lzma
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nnstudio.data.images.decoding import IMAGE_SUFFIXES
from nnstudio.data.readers.base import PathReader, ReadContext, ReadResult
from nnstudio.data.readers.probe import PathProbe
from nnstudio.data.readers.streams import check_decompressed_size, get_max_decompressed_size, open_decompressed
from nnstudio.data.readers.zip_paths import ZipPath
from nnstudio.errors import InputError

MAX_ENTRIES, MAX_BYTES = 1_000_000, 8_000_000_000
ZIP_SIGNATURES = (b"PK\3\4", b"PK\5\6")  # the second starts an empty archive
UTF8_FLAG = 0x800
UNIX_SYSTEMS = (3, 19)  # values of `ZipInfo.create_system`: Unix and macOS
UNREAD_SUFFIXES = (".txt", ".md", ".json", ".db", ".ini", ".ds_store")  # no reader of directories opens these


def is_tar(probe: PathProbe) -> bool:
    """Return whether the file starts with a POSIX or GNU tar header."""
    return probe.header[257:263] in (b"ustar\0", b"ustar ")


def is_zip(probe: PathProbe) -> bool:
    return probe.header.startswith(ZIP_SIGNATURES) or probe.has_suffix(".zip")


def read_tar(read_path: PathReader, path: Path, context: ReadContext) -> ReadResult:
    _reject_nested_archive(context)
    return _read_extracted(partial(_extract_tar, path, context), read_path, path, context)


def read_zip(read_path: PathReader, path: Path, context: ReadContext) -> ReadResult:
    _reject_nested_archive(context)
    with open_zip(path) as archive:
        entries = {
            decode_entry_name(entry).replace("\\", "/"): entry  # some Windows programs write backslashes
            for entry in list_checked_entries(archive, path)
            if "__MACOSX" not in entry.filename
        }
        if not all(name.lower().endswith(IMAGE_SUFFIXES + UNREAD_SUFFIXES) for name in entries):
            return _read_extracted(partial(_extract_zip, archive, entries, context), read_path, path, context)
        result = _read_contents(read_path, ZipPath.from_entries(path, archive, entries), context)
    return replace(result, files=tuple(map(Path, result.files)))


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"it is truncated, corrupt or password-protected ({error}).", code="corrupt-file") from error


def list_zip_names(path: Path) -> list[str]:
    with open_zip(path) as archive:
        return archive.namelist()


def list_checked_entries(archive: zipfile.ZipFile, path: Path) -> list[zipfile.ZipInfo]:
    """Return the file entries after checking their declared sizes, which `zipfile` never reads beyond."""
    entries = [entry for entry in archive.infolist() if entry.filename and not entry.is_dir()]
    _check_limits(path, len(entries), sum(entry.file_size for entry in entries))
    return entries


def _check_limits(path: Path, entry_count: int, byte_count: int) -> None:
    check_decompressed_size(byte_count, get_max_decompressed_size(path))
    if entry_count > MAX_ENTRIES or byte_count > MAX_BYTES:
        message = f"it exceeds the limit for an archive: {MAX_ENTRIES:,} files, or {MAX_BYTES / 1e9:g} GB."
        raise InputError(message, code="too-large")


def _reject_nested_archive(context: ReadContext) -> None:
    if context.is_inside_archive:
        raise InputError("it is an archive within an archive. Extract the outer one first.", code="nested-archive")


def _read_extracted(
    extract: Callable[[Path], None], read_path: PathReader, path: Path, context: ReadContext
) -> ReadResult:
    """`extract` takes the output directory. `ReadResult.files` names paths inside the archive."""
    with TemporaryDirectory(prefix="nnstudio-") as directory:
        extract(Path(directory))
        result = _read_contents(read_path, Path(directory), context)
    return replace(result, files=tuple(path / file.relative_to(directory) for file in result.files))


def _read_contents(read_path: PathReader, root: Path, context: ReadContext) -> ReadResult:
    """Read the directory `root`. Errors name paths relative to it."""
    try:
        return read_path(root, replace(context, is_inside_archive=True))
    except InputError as error:
        error.reason = error.reason.replace(str(root), "").lstrip("/\\: ")
        raise


def _extract_zip(
    archive: zipfile.ZipFile, entries: dict[str, zipfile.ZipInfo], context: ReadContext, output_directory: Path
) -> None:
    for index, (name, entry) in enumerate(entries.items()):
        context.report_progress(index / len(entries))
        entry.filename = name
        archive.extract(entry, output_directory)  # drops any drive, root and ".." from the name; creates no links


def decode_entry_name(entry: zipfile.ZipInfo) -> str:
    """Return the entry's name. Without `UTF8_FLAG` `zipfile` assumes code page 437, but Unix archivers write UTF-8."""
    has_unicode_name = entry.flag_bits & UTF8_FLAG or entry.filename != entry.orig_filename  # by an extra field
    if has_unicode_name or entry.create_system not in UNIX_SYSTEMS:
        return entry.filename
    try:
        return unicodedata.normalize("NFC", entry.filename.encode("cp437").decode())  # macOS decomposes accents
    except UnicodeDecodeError as error:
        message = f"the file name “{entry.filename[:60]}” is not UTF-8. Extract the archive first."
        raise InputError(message, code="invalid-file-name") from error


def _extract_tar(path: Path, context: ReadContext, output_directory: Path) -> None:
    """Extract the regular files. A tar archive has no index, so the limits are checked before each entry."""
    byte_count = skipped_count = 0
    try:
        with (
            open_decompressed(path, context.report_progress) as stream,
            tarfile.open(fileobj=stream, mode="r|", encoding="utf-8", errors="strict") as archive,
        ):
            for entry_count, entry in enumerate(archive, 1):
                byte_count += max(0, entry.size)
                _check_limits(path, entry_count, byte_count)
                if entry.isfile():
                    archive.extract(entry, output_directory, set_attrs=False, filter="data")
                elif not entry.isdir():
                    skipped_count += 1
            # `tarfile` stops silently at a bad header. A complete archive ends with a second block of zeros.
            if not archive.fileobj or archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("no end-of-archive marker")
            while stream.read(2**20):  # gzip verifies its checksum at the end
                pass
    except tarfile.FilterError as error:
        message = f"its entry “{error.tarinfo.name[:60]}” has a path outside the archive."
        raise InputError(message, code="path-outside-archive") from error
    except UnicodeDecodeError as error:
        message = "one of its file names is not UTF-8. Extract the archive first."
        raise InputError(message, code="invalid-file-name") from error
    except (tarfile.TarError, ValueError) as error:
        raise InputError(f"it is truncated or corrupt ({error}).", code="corrupt-file") from error
    if skipped_count:
        context.add_note(f"Skipped links and special files in the archive: {skipped_count:,}.")
