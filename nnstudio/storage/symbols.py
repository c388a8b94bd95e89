"""The user's symbol sets. Each is a stroke file in the data directory; an imported file is copied, never changed."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from nnstudio.data.labels import fold_case, normalize_class_name
from nnstudio.data.readers.stroke_files import MAX_EMBEDDED_DRAWINGS, Drawing, iter_drawings
from nnstudio.errors import InputError, report_file_errors
from nnstudio.progress import ignore_progress
from nnstudio.storage.drawing_metadata import get_metadata_path
from nnstudio.storage.drawings import add_drawings
from nnstudio.storage.files import get_data_directory, lock_resource, move_file

SUFFIX = ".jsonl"
MAX_CLASSES = 100


def get_sets_directory() -> Path:
    return get_data_directory() / "symbols"


def list_stored_sets() -> list[Path]:
    return sorted(get_sets_directory().glob(f"*{SUFFIX}"))


def get_trash_directory() -> Path:
    return get_data_directory() / "deleted-symbols"


def list_deleted_sets() -> list[Path]:
    return sorted(get_trash_directory().glob(f"*{SUFFIX}"))


def create_set_file(name: str = "My symbols", directory: Path | None = None) -> Path:
    """Create an empty file with a new name, atomically, so that no other window can take the same name."""
    directory = directory or get_sets_directory()
    numbers = count(1)
    with report_file_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        while True:
            number = next(numbers)
            path = directory / f"{name}{f' {number}' * (number > 1)}{SUFFIX}"
            with suppress(FileExistsError):
                if not get_metadata_path(path).exists():
                    path.touch(exist_ok=False)
                    return path


def move_set(path: Path, directory: Path) -> Path:
    """Move a set and its metadata to an unused name in `directory`, and return the new path."""
    with lock_resource("drawings"), report_file_errors(path):
        if not path.exists():
            raise InputError("another window has moved this set.", code="missing-file")
        target = create_set_file(path.stem, directory)
        move_file(path, target)
        if get_metadata_path(path).exists():
            move_file(get_metadata_path(path), get_metadata_path(target))
    return target


def merge_sets(paths: Sequence[Path]) -> Path:
    """Create a set that holds each drawing in `paths` once, and return its path."""
    files = [_read_labeled_drawings(path) for path in paths]
    spellings = _normalize_label_case([[str(drawing.label) for drawing in file] for file in files])
    relabeled = (drawing.with_label(spellings[str(drawing.label)]) for file in files for drawing in file)
    drawings = {drawing.to_json_line(): drawing for drawing in relabeled}
    _check_drawing_count(len(drawings))
    if not drawings:
        raise InputError(f"{paths[0]}: it holds no drawings.", code="no-examples")
    if len({drawing.label for drawing in drawings.values()}) > MAX_CLASSES:
        raise InputError(
            f"A set of symbols holds at most {MAX_CLASSES} classes. Open a file with more as data.",
            code="too-many-classes",
        )
    target = create_set_file(paths[0].stem[:80] if len(paths) == 1 else "Pooled symbols")
    add_drawings(list(drawings.values()), target)
    return target


def _read_labeled_drawings(path: Path) -> list[Drawing]:
    drawings = {}
    with report_file_errors(path):
        for location, drawing in iter_drawings(path, ignore_progress):
            if not (drawing.label or "").strip():
                raise InputError(f'{location} has no "label".', code="missing-labels")
            if drawing.strokes:
                drawing = drawing.with_label(normalize_class_name(str(drawing.label)))
                drawings[drawing.to_json_line()] = drawing
            _check_drawing_count(len(drawings))
    return list(drawings.values())


def _check_drawing_count(drawing_count: int) -> None:
    if drawing_count > MAX_EMBEDDED_DRAWINGS:
        raise InputError(
            f"A set of symbols holds at most {MAX_EMBEDDED_DRAWINGS:,} drawings. Open a larger file as data.",
            code="too-large",
        )


def _normalize_label_case(labels_by_file: list[list[str]]) -> dict[str, str]:
    """Map labels that differ only in case to their first spelling, unless one file uses both, as with a and A."""
    case_sensitive_keys: set[str] = set()
    for labels in labels_by_file:
        key_counts = Counter(map(fold_case, set(labels)))
        case_sensitive_keys |= {key for key, spelling_count in key_counts.items() if spelling_count > 1}
    first_spellings: dict[str, str] = {}
    return {
        label: label if fold_case(label) in case_sensitive_keys else first_spellings.setdefault(fold_case(label), label)
        for labels in labels_by_file
        for label in labels
    }
