"""NumPy's files: an .npz archive, or .npy files in one directory."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from nnstudio.data.readers.archives import ZIP_SIGNATURES, list_checked_entries, list_zip_names, open_zip
from nnstudio.data.readers.arrays import read_arrays
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.named_arrays import MAX_ARRAY_BYTES, parse_array_name, read_named_arrays
from nnstudio.data.readers.probe import HEADER_SIZE, PathProbe
from nnstudio.data.readers.unsupported import reject_unsupported_format
from nnstudio.errors import InputError, report_file_errors
from nnstudio.nn.arrays import Array


def is_npy(probe: PathProbe) -> bool:
    return probe.header.startswith(b"\x93NUMPY") or probe.has_suffix(".npy")


def is_npz(probe: PathProbe) -> bool:
    """Return whether the file is named .npz, or is a zip archive of .npy files that is not named .zip."""
    if probe.has_suffix(".npz"):
        return True
    if probe.has_suffix(".zip") or not probe.header.startswith(ZIP_SIGNATURES):
        return False
    names = list_zip_names(probe.path)
    return bool(names) and all(name.endswith(".npy") for name in names)


def read_npz(path: Path, context: ReadContext) -> ReadResult:
    with open_zip(path) as archive:

        def load_entry(name: str) -> Array:
            with archive.open(name) as stream:
                return _read_npy(stream, archive.getinfo(name).file_size, name)

        names = [entry.filename for entry in list_checked_entries(archive, path)]
        return read_named_arrays({name.removesuffix(".npy"): partial(load_entry, name) for name in names}, context)


def read_npy_file(path: Path, context: ReadContext) -> ReadResult:
    """Read `path` with the sibling file of its labels and, if `context.includes_test_file`, the other splits."""
    role = parse_array_name(path.stem)
    paths = []
    if role:
        includes_all_splits = role.split == "train" and context.includes_test_file
        for sibling in sorted(path.parent.glob("*.[nN][pP][yY]")):
            sibling_role = parse_array_name(sibling.stem)
            if sibling_role and (includes_all_splits or sibling_role.split == role.split):
                paths.append(sibling)
    if len(paths) < 2:
        return read_arrays(_load_npy_file(path), None, context)
    paths = [sibling for sibling in paths if sibling == path or parse_array_name(sibling.stem) != role]
    return _read_named_files(paths, context)


def read_npy_files(paths: Sequence[Path], context: ReadContext) -> ReadResult:
    """Read files that are named like the arrays of an .npz file, or else each named after the one class it holds."""
    with report_file_errors(paths[0].parent):
        if len(paths) == 1 or any(parse_array_name(path.stem) for path in paths):
            return _read_named_files(paths, context)
        if sum(path.stat().st_size for path in paths) > MAX_ARRAY_BYTES:
            raise InputError("the total size of its arrays exceeds the limit of 4 GB.", code="too-large")
        arrays = list(map(_load_npy_file, paths))
        if len({(array.shape[1:], array.dtype.kind) for array in arrays}) > 1 or not arrays[0].ndim:
            raise InputError(
                "its arrays differ in shape, so they are not one file per class. Name a pair X.npy and y.npy.",
                code="unrecognized-layout",
            )
        context.add_note("Each file was read as one class, named after the file.")
        labels = [path.stem.removeprefix("full_numpy_bitmap_") for path in paths]  # the prefix of Quick, Draw!
        return read_arrays(np.concatenate(arrays), np.repeat(labels, list(map(len, arrays))), context)


def _read_named_files(paths: Sequence[Path], context: ReadContext) -> ReadResult:
    return read_named_arrays({path.stem: partial(_load_npy_file, path) for path in paths}, context)


def _load_npy_file(path: Path) -> Array:
    with path.open("rb") as file:
        reject_unsupported_format(file.read(HEADER_SIZE))
        file.seek(0)
        return _read_npy(file, path.stat().st_size, path.name)


def _read_npy(stream: IO[bytes], stream_size: int, name: str) -> Array:
    """Read one array, after checking the size that its header declares against `stream_size` in bytes."""
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            message = f"{name} holds pickled objects, which are never loaded. Save strings with .astype(str)."
            raise InputError(message, code="unsafe-pickle")
        declared_size = math.prod(shape) * max(1, dtype.itemsize)
        if declared_size > min(stream_size, MAX_ARRAY_BYTES):
            message = f"{name} declares {declared_size:,} bytes, which exceeds its size or the limit of 4 GB."
            raise InputError(message, code="too-large")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
    except (EOFError, ValueError, SyntaxError, TokenError, TypeError) as error:
        raise InputError(f"{name} is truncated, corrupt or not an array ({error}).", code="corrupt-file") from error
