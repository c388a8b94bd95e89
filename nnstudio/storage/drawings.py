"""The user's labelled drawings, in a stroke file: a symbol set or, if `path` is None, My drawings.

Each change rereads the file and preserves its other lines, even invalid ones. Deletions and merges are recorded in the
file's metadata, so they can be undone after a restart.
"""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nnstudio.data.readers.stroke_files import Drawing
from nnstudio.errors import InputError, report_file_errors
from nnstudio.storage.drawing_metadata import DrawingMetadata, UndoRecord, get_metadata_path
from nnstudio.storage.files import get_data_directory, lock_resource, write_atomically
from nnstudio.storage.state_files import read_state, write_state

_parse_cache: dict[bytes, Drawing | None] = {}  # by line, so that each drawing is parsed and rendered only once


def get_drawings_path() -> Path:
    return get_data_directory() / "my-drawings.jsonl"


def load_drawings(path: Path | None = None) -> list[Drawing]:
    return [drawing for drawing in _parse_lines(_read_lines(path)) if drawing]


def add_drawings(drawings: Collection[Drawing], path: Path | None = None) -> None:
    with lock_resource("drawings"):
        _write_lines([*_read_lines(path), *(drawing.to_json_line().encode() for drawing in drawings)], path)


def read_metadata(path: Path | None = None) -> DrawingMetadata:
    """Return the metadata, with every label in the stroke file included in `class_names`."""
    metadata = read_state(get_metadata_path(path or get_drawings_path()), DrawingMetadata)
    labels = (str(drawing.label) for drawing in load_drawings(path))
    metadata.class_names = list(dict.fromkeys([*metadata.class_names, *labels]))
    return metadata


def delete_drawings(drawings: Collection[Drawing], path: Path | None = None) -> None:
    with _edit_file(path) as (lines, metadata):
        if removed := _remove_lines(lines, drawings):
            metadata.push_record(UndoRecord(lines=[drawing.to_json_line() for drawing in removed]))


def add_empty_class(path: Path) -> str:
    """Append a class with an unused name, and return that name."""
    with _edit_file(path) as (_, metadata):
        metadata.class_names.append(name := metadata.find_unused_name("Class"))
    return name


def delete_class(name: str, path: Path) -> None:
    with _edit_file(path) as (lines, metadata):
        if name in metadata.class_names:
            _remove_lines(lines, _record_class_removal(name, lines, metadata))


def rename_class(old: str, new: str, path: Path) -> None:
    """Relabel class `old`. If a class `new` exists, the two are merged, and the merge can be undone."""
    with _edit_file(path) as (lines, metadata):
        if old not in metadata.class_names:  # another window has removed it
            return
        if new in metadata.class_names:
            _record_class_removal(old, lines, metadata, merged_into=new)
        else:
            metadata.rename_class(old, new)
        for index, drawing in enumerate(_parse_lines(lines)):
            if drawing and drawing.label == old:
                lines[index] = drawing.with_label(new).to_json_line().encode()


def undo_last_change(path: Path | None = None) -> None:
    """Revert the latest deletion or merge. Drawings that were added since then stay."""
    with _edit_file(path) as (lines, metadata):
        if not metadata.undo_records:  # another window has undone it
            return
        record = metadata.undo_records.pop()
        drawings = record.parse_drawings()
        if record.merged_into:
            _remove_lines(lines, [drawing.with_label(record.merged_into) for drawing in drawings])
        lines.extend(drawing.to_json_line().encode() for drawing in drawings)
        if record.removed_class and record.removed_class not in metadata.class_names:
            metadata.class_names.insert(record.class_index, record.removed_class)


@contextmanager
def _edit_file(path: Path | None) -> Iterator[tuple[list[bytes], DrawingMetadata]]:
    """Yield the lines and the metadata under the lock, and write both back.

    The file that gains drawings is written first, so a crash between the two writes loses none.
    """
    path = path or get_drawings_path()
    with lock_resource("drawings"):
        lines, metadata = _read_lines(path), read_metadata(path)
        original_lines, record_count = list(lines), len(metadata.undo_records)
        yield lines, metadata
        is_undo = len(metadata.undo_records) < record_count
        if not is_undo:
            write_state(get_metadata_path(path), metadata)
        if lines != original_lines or not path.exists():
            _write_lines(lines, path)
        if is_undo:
            write_state(get_metadata_path(path), metadata)


def _record_class_removal(
    name: str, lines: list[bytes], metadata: DrawingMetadata, merged_into: str | None = None
) -> list[Drawing]:
    """Move class `name` from the class list to the undo history, and return its drawings."""
    drawings = [drawing for drawing in _parse_lines(lines) if drawing and drawing.label == name]
    class_index, class_lines = metadata.class_names.index(name), [drawing.to_json_line() for drawing in drawings]
    metadata.class_names.remove(name)
    metadata.push_record(
        UndoRecord(lines=class_lines, removed_class=name, class_index=class_index, merged_into=merged_into)
    )
    return drawings


def _remove_lines(lines: list[bytes], drawings: Collection[Drawing]) -> list[Drawing]:
    """Remove one line for each of `drawings`, in place. Return the drawings that were found."""
    normalized_lines, removed = [drawing.to_json_line() if drawing else None for drawing in _parse_lines(lines)], []
    for drawing in drawings:
        with suppress(ValueError):  # another window has deleted it already
            index = normalized_lines.index(drawing.to_json_line())
            del lines[index], normalized_lines[index]
            removed.append(drawing)
    return removed


def _parse_lines(lines: list[bytes]) -> list[Drawing | None]:
    global _parse_cache
    previous_cache = _parse_cache
    _parse_cache = cache = {
        line: previous_cache[line] if line in previous_cache else _parse_line(line) for line in lines
    }
    return [cache[line] for line in lines]


def _parse_line(line: bytes) -> Drawing | None:
    try:
        drawing = Drawing.parse(line.decode())
    except InputError, UnicodeDecodeError:
        return None
    return drawing if drawing.label and drawing.strokes else None


def _read_lines(path: Path | None) -> list[bytes]:
    path = path or get_drawings_path()
    with report_file_errors(path):
        return path.read_bytes().removeprefix(BOM_UTF8).splitlines() if path.exists() else []


def _write_lines(lines: list[bytes], path: Path | None) -> None:
    write_atomically(path or get_drawings_path(), b"".join(line + b"\n" for line in lines), create_directory=True)
