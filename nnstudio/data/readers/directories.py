"""Directories: with a subdirectory for each split or each class, with a table of images, or flat."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from nnstudio.data.readers import cifar, idx
from nnstudio.data.readers.array_files import read_npy_files
from nnstudio.data.readers.base import MissingLabelsError, PathReader, ReadContext, ReadResult, ignore_note
from nnstudio.data.readers.image_files import infer_labels_from_names, is_image_file, read_image_files
from nnstudio.data.readers.image_lists import find_file_column, find_stem_column, read_listed_images
from nnstudio.data.readers.named_splits import SplitReader, match_split_name, read_splits, search_split_name
from nnstudio.data.readers.probe import PathProbe
from nnstudio.data.readers.stroke_files import STROKE_SUFFIXES, read_stroke_files
from nnstudio.data.readers.tables.reader import load_table
from nnstudio.errors import InputError, report_file_errors
from nnstudio.formatting import format_count, format_names

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
DATA_FILE_SUFFIXES = (*TABLE_SUFFIXES, ".data", ".arff", ".npz", ".mat", ".pkl", ".gz")  # each holds a whole split
SYSTEM_FILE_NAMES = ("thumbs.db", "desktop.ini")


def is_directory(probe: PathProbe) -> bool:
    return probe.is_directory


def read_directory(read_path: PathReader, directory: Path, context: ReadContext) -> ReadResult:
    """Detect the layout of `directory` and read it. `read_path` reads the data files that it holds."""
    with report_file_errors(directory):
        entries = sorted(path for path in directory.iterdir() if not _is_hidden(path.name))
        subdirectories = [path for path in entries if path.is_dir()]
        files = [path for path in entries if path.is_file()]
    if idx.find_idx_files(directory):
        return idx.read_idx_directory(directory, context)
    if cifar.is_cifar_directory(files):
        return cifar.read_cifar_directory(files, context)

    split_directories = _find_split_directories(subdirectories, context)
    nested_files = {subdirectory: list_files_recursively(subdirectory) for subdirectory in subdirectories}
    class_directories = [path for path in subdirectories if any(map(is_image_file, nested_files[path]))]
    all_files = files + [path for paths in nested_files.values() for path in paths]

    has_classes = len(class_directories) > 1 and not split_directories
    if not (has_classes or context.options.as_stored) and (result := _read_image_lists(files, all_files, context)):
        return result
    if "train" in split_directories and len(split_directories) > 1:
        if unused_names := [path.name for path in subdirectories if path not in split_directories.values()]:
            context.add_note(f"These directories were left out: {format_names(unused_names)}.")
        readers = {split: partial(read_directory, read_path, path) for split, path in split_directories.items()}
        return read_splits(readers, context)
    if len(subdirectories) == 1 and not any(map(_is_data_file, files)) and _is_wrapper(subdirectories[0], context):
        return read_directory(read_path, subdirectories[0], context)
    if class_directories:
        return _read_class_directories({path: nested_files[path] for path in class_directories}, all_files, context)
    return _read_flat_directory(read_path, directory, files, all_files, context)


def list_files_recursively(directory: Path) -> list[Path]:
    """Return the sorted paths of the files in and below `directory`, except hidden ones."""
    with report_file_errors(directory):
        paths = [path for path in directory.rglob("*") if path.is_file()]
    depth = len(directory.parts)
    return sorted(path for path in paths if not any(map(_is_hidden, path.parts[depth:])))


def _find_split_directories(subdirectories: list[Path], context: ReadContext) -> dict[str, Path]:
    """Return subdirectories by split name. Partial matches count only if they give "train" and another split."""
    exact_matches = {split: path for path in subdirectories if (split := match_split_name(path.name))}
    if context.options.as_stored:
        return exact_matches if "test" in exact_matches else {}
    matches = {split: path for path in subdirectories if (split := search_split_name(path.name))} | exact_matches
    unmatched = [path for path in subdirectories if path not in matches.values()]
    is_common_prefix = len(unmatched) == 1 and all(path.name.startswith(unmatched[0].name) for path in subdirectories)
    if matches and is_common_prefix:
        matches.setdefault("train", unmatched[0])  # such as rps beside rps-test-set
    return matches if "train" in matches and len(matches) > 1 else exact_matches


def _read_class_directories(
    files_by_directory: dict[Path, list[Path]], all_files: list[Path], context: ReadContext
) -> ReadResult:
    """Read the images below each directory, labelled with that directory's name."""
    paths, labels = [], []
    for directory, files in files_by_directory.items():
        image_paths = list(filter(is_image_file, files))
        paths += image_paths
        labels += [directory.name] * len(image_paths)
    _report_skipped_files(all_files, paths, context)
    if not any(path.parent in files_by_directory for path in paths):
        names = format_names(directory.name for directory in files_by_directory)
        context.add_note(f"The classes are its top-level directories ({names}), not those within them.")
    return read_image_files(paths, context, labels)


def _read_flat_directory(
    read_path: PathReader, directory: Path, files: list[Path], all_files: list[Path], context: ReadContext
) -> ReadResult:
    """Read the most numerous kind among `files`: images, .npy files, stroke files or data files."""
    data_paths = _filter_by_suffix(files, DATA_FILE_SUFFIXES)
    npy_paths = _filter_by_suffix(files, (".npy",))
    stroke_paths = _filter_by_suffix(files, STROKE_SUFFIXES)
    image_paths = list(filter(is_image_file, files))
    paths = max(image_paths, npy_paths, stroke_paths, key=len)
    if data_paths and paths is image_paths and len(paths) <= 2 * len(data_paths):  # so few images are illustrations
        paths_by_split = _assign_data_files(directory, data_paths)
        _report_skipped_files(all_files, list(paths_by_split.values()), context)
        return read_splits({split: partial(read_path, path) for split, path in paths_by_split.items()}, context)
    if not paths:
        raise InputError(f"{directory}: it holds no images, tables, arrays or IDX files.", code="no-examples")

    _report_skipped_files(all_files, paths, context)
    if paths is npy_paths:
        return read_npy_files(paths, context)
    if paths is stroke_paths:
        return read_stroke_files(paths, context)
    labels = _infer_labels(directory, paths, context)
    if labels:
        context.add_note(f"The labels were taken from the file names: {paths[0].name} is “{labels[0]}”.")
    elif context.requires_labels:
        message = f"{directory}: its images have no labels. Put them in a subdirectory for each class."
        raise MissingLabelsError(message, code="missing-labels")
    return read_image_files(paths, context, labels)


def _assign_data_files(directory: Path, paths: list[Path]) -> dict[str, Path]:
    """Return `paths` by split name. A single file is the training split."""
    if len(paths) == 1:
        return {"train": paths[0]}
    paths_by_split = {search_split_name(path.stem): path for path in paths}
    if "train" not in paths_by_split or len(paths) > len(paths_by_split):
        names = format_names(path.name for path in paths)
        message = f"{directory}: it holds several data files ({names}). Open one of them by itself."
        raise InputError(message, code="multiple-datasets")
    return {split: path for split, path in paths_by_split.items() if split}


def _infer_labels(directory: Path, image_paths: list[Path], context: ReadContext) -> list[str]:
    """Return the labels in the file names. Ambiguous names are an error only if `context.requires_labels`."""
    try:
        with report_file_errors(directory):
            return infer_labels_from_names(image_paths, context)
    except InputError:
        if context.requires_labels:
            raise
        return []


def _read_image_lists(files: list[Path], all_files: list[Path], context: ReadContext) -> ReadResult | None:
    """Read the images that tables among `files` list, one table for each split. Return None if no table lists any."""
    image_paths = list(filter(is_image_file, all_files))
    if not image_paths:
        return None
    readers: dict[str, SplitReader] = {}
    for table_path in _filter_by_suffix(files, TABLE_SUFFIXES):
        with suppress(InputError):  # an unreadable table is not a list of images
            table = load_table(table_path, replace(context, add_note=ignore_note))
            column = find_file_column(table)
            if column is None:
                column = find_stem_column(table, image_paths)
            if column is not None and "submission" not in table_path.stem.lower():
                split = search_split_name(table_path.stem)
                split_paths = [path for path in image_paths if split and search_split_name(path.parent.name) == split]
                reader = partial(read_listed_images, table, column, table_path, split_paths or image_paths)
                readers.setdefault(split or "train", reader)
    return read_splits(readers, context) if readers else None


def _is_wrapper(subdirectory: Path, context: ReadContext) -> bool:
    """Return whether a sole `subdirectory` contains the whole dataset, rather than being its only class."""
    entries = list(subdirectory.iterdir())
    image_paths = list(filter(is_image_file, entries))
    return bool(
        not image_paths
        or _infer_labels(subdirectory, image_paths, context)
        or _filter_by_suffix(entries, TABLE_SUFFIXES)
    )


def _report_skipped_files(all_files: list[Path], used_files: list[Path], context: ReadContext) -> None:
    if len(used_files) < len(all_files):
        skipped = sorted(set(all_files) - set(used_files))
        names = format_names((path.name for path in skipped), max_count=3)
        context.add_note(f"Skipped {format_count(len(skipped), 'file')}: {names}.")


def _filter_by_suffix(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in suffixes]


def _is_data_file(path: Path) -> bool:
    return path.suffix.lower() in (*DATA_FILE_SUFFIXES, *STROKE_SUFFIXES, ".npy")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__")) or name.lower() in SYSTEM_FILE_NAMES
