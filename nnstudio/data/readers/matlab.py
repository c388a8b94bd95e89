"""MATLAB's .mat files, up to version 7."""

import math
import re
from functools import partial
from pathlib import Path

import numpy as np

from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.named_arrays import MAX_ARRAY_BYTES, parse_array_name, read_named_arrays
from nnstudio.data.readers.probe import PathProbe
from nnstudio.data.readers.streams import check_decompressed_size, get_max_decompressed_size
from nnstudio.errors import InputError
from nnstudio.formatting import format_names
from nnstudio.nn.arrays import Array
from nnstudio.parallel.worker_process import WorkerDiedError, call_in_process

READABLE_CLASS_PATTERN = re.compile("u?int|double|single|logical|char|cell")


def is_mat(probe: PathProbe) -> bool:
    return probe.header.startswith(b"MATLAB 5") or probe.has_suffix(".mat")


def read_mat(path: Path, context: ReadContext) -> ReadResult:
    try:
        arrays, object_names = call_in_process(_load_variables, path)  # a corrupt file can crash SciPy's reader
    except WorkerDiedError as error:
        raise InputError("it is a corrupt MATLAB file.", code="corrupt-file") from error
    if object_names:
        message = (
            f"MATLAB objects, such as a string or a table, cannot be read: {format_names(object_names)}. "
            "Convert them with cellstr or table2array."
        )
        if not arrays or (context.requires_labels and any(map(parse_array_name, object_names))):
            raise InputError(message, code="unsupported-array")
        context.add_note(message)
    return read_named_arrays({name: partial(np.asarray, array) for name, array in arrays.items()}, context)


def _load_variables(path: Path) -> tuple[dict[str, Array], list[str]]:
    """Return the numeric and string arrays by name, and the names of the variables that hold MATLAB objects."""
    from scipy.io import matlab

    try:
        variables = _list_variables(path)
        shapes = {name: shape for name, shape, class_name in variables if READABLE_CLASS_PATTERN.match(class_name)}
        max_value_count = min(MAX_ARRAY_BYTES // 8, get_max_decompressed_size(path))
        check_decompressed_size(sum(map(math.prod, shapes.values())), max_value_count)
        arrays = matlab.loadmat(path, variable_names=list(shapes))
        object_names = [name for name, _, class_name in variables if class_name == "opaque"]
        for name in shapes.keys() & arrays.keys():
            array = arrays[name]
            if array.dtype == object and any(isinstance(cell, matlab.MatlabOpaque) for cell in array.flat):
                object_names.append(name)
                del arrays[name]
        return {name: _unwrap_cells(arrays[name]) for name in shapes if name in arrays}, sorted(object_names)
    except InputError:
        raise
    except Exception as error:  # SciPy raises many different types for a corrupt file
        raise InputError(f"it is truncated, corrupt or not a MATLAB file ({error}).", code="corrupt-file") from error


def _list_variables(path: Path) -> list[tuple[str, tuple[int, ...], str]]:
    """Return each variable's name, shape and class. `whosmat` fails on an object, so it gets one variable at a time."""
    from scipy.io import matlab

    variables: list[tuple[str, tuple[int, ...], str]] = []
    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] != 1:  # only format 5 can be split, and format 4 has no objects
            return list(matlab.whosmat(file))
        for name, stream in matlab.varmats_from_mat(file):
            try:
                variables += matlab.whosmat(stream) if name else []  # the unnamed one is the objects' storage
            except TypeError:  # an object's header has no shape
                variables.append((name, (), "opaque"))
    return variables


def _unwrap_cells(array: Array) -> Array:
    """Convert a cell array, in which MATLAB stores strings, to a 1-D string array. Return others unchanged."""
    return np.array([str(np.squeeze(cell))[:200] for cell in array.ravel()], str) if array.dtype == object else array
