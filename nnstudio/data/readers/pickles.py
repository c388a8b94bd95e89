"""Pickles: an (images, labels) pair for each split, like Nielsen's mnist.pkl.gz, or a dictionary, like CIFAR's.

Unpickling calls whatever the file names. Here it may name only the globals that an array needs, and each is replaced
by an inert class, so no NumPy function is called with arguments from the file.
"""

import io
import pickle
import pickletools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.readers.arrays import convert_to_images
from nnstudio.data.readers.base import ReadContext, ReadResult, check_same_image_shape
from nnstudio.data.readers.named_arrays import read_named_arrays
from nnstudio.data.readers.probe import PathProbe
from nnstudio.data.readers.streams import open_decompressed
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array

ALLOWED_GLOBALS = re.compile(
    r"numpy\.(_?core\.(multiarray\._reconstruct|numeric\._frombuffer)|ndarray|dtype)|_codecs\.encode"
)
MAX_BYTES = 1_000_000_000
MAX_INSTRUCTIONS = 400_000  # CIFAR-100 lists two labels and a file name for each of 50,000 images
MAX_KEYS, MAX_TEXT_LENGTH = 12, 60


class _InertObject:
    """Records its constructor arguments and its state, and executes nothing."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def to_array(self) -> Array:
        if len(self.arguments) == 4:  # protocol 5
            content, dtype, shape, order = self.arguments
            is_column_major = order == "F"
        else:
            _, shape, dtype, is_column_major, content = self.state
        if isinstance(content, _InertObject):  # protocol 2 stores bytes as a call of `_codecs.encode` on a string
            content = content.arguments[0]
        content = content.encode("latin1") if isinstance(content, str) else content
        values = np.frombuffer(content, np.dtype(f"{dtype.state[1]}{dtype.arguments[0]}"))
        return values.reshape(shape, order="F" if is_column_major else "C")


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if not ALLOWED_GLOBALS.fullmatch(f"{module}.{name}"):
            message = f"the pickle names {module}.{name}, which is not part of an array. It was not run."
            raise InputError(message, code="unsafe-pickle")
        return type("InertObject", (_InertObject,), {})  # a new subclass, since a pickle can modify the class it gets


def is_pickle(probe: PathProbe) -> bool:
    return probe.header.startswith(pickle.PROTO) or probe.has_suffix(".pkl", ".pickle")


def read_pickle(path: Path, context: ReadContext) -> ReadResult:
    content = _unpickle(path, context)
    if isinstance(content, dict):
        arrays = _extract_arrays(content)
        return read_named_arrays({name: partial(np.asarray, array) for name, array in arrays.items()}, context)
    with _report_corruption():
        pairs = [(x.to_array(), y.to_array()) for x, y in content]
    if len(pairs) not in (2, 3):
        message = f"it holds {len(pairs)} (images, labels) pairs; expected training, optional validation, and test."
        raise InputError(message, code="unrecognized-layout")
    *train_validation, test = (convert_to_images(_restore_bytes(x), y, context) for x, y in pairs)
    check_same_image_shape(train_validation)
    return ReadResult(Examples.concatenate(train_validation), test)


def load_pickled_arrays(path: Path, context: ReadContext) -> dict[str, Array]:
    """Return the arrays of a pickled dictionary, by key."""
    return _extract_arrays(_unpickle(path, context))


def _unpickle(path: Path, context: ReadContext) -> Any:
    with open_decompressed(path, context.report_progress) as stream:
        content = io.BytesIO()
        while chunk := stream.read(2**22):
            content.write(chunk)
            if content.tell() > MAX_BYTES:
                raise InputError("it exceeds the limit for a pickle, 1 GB.", code="too-large")
    with _report_corruption():
        _check_instructions(content.getvalue())
        content.seek(0)
        return _RestrictedUnpickler(content, encoding="latin1").load()


def _extract_arrays(content: Any) -> dict[str, Array]:
    """Return the dictionary's values that are arrays or lists of labels. Of CIFAR-100's, "labels" are the fine ones."""
    arrays = {}
    with _report_corruption():
        if len(content) > MAX_KEYS:
            raise ValueError("too many keys")
        for key, value in content.items():
            name = _decode_text(key).removeprefix("fine_")
            if isinstance(value, list) and name != "filenames":
                arrays[name] = np.array(
                    [item if isinstance(item, int | float) else _decode_text(item) for item in value]
                )
            elif isinstance(value, _InertObject) and len(value.arguments) > 2:  # bytes have two arguments
                arrays[name] = value.to_array()
    return arrays


def _decode_text(value: Any) -> str:
    """Return a string, or bytes in any protocol's form, as text of at most MAX_TEXT_LENGTH characters."""
    text = value.arguments[0] if isinstance(value, _InertObject) else value
    if not isinstance(text, str | bytes):
        raise TypeError("not text")
    return text[:MAX_TEXT_LENGTH] if isinstance(text, str) else text[:MAX_TEXT_LENGTH].decode()


@contextmanager
def _report_corruption() -> Iterator[None]:
    try:
        yield
    except (
        pickle.UnpicklingError,
        AttributeError,
        EOFError,
        LookupError,
        OverflowError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        message = (
            "it is corrupt, or not a pickle of (images, labels) pairs like mnist.pkl.gz or a dictionary of arrays."
        )
        raise InputError(message, code="corrupt-file") from error


def _check_instructions(content: bytes) -> None:
    """Parse the pickle without running it, because a length or a memo index can request any amount of memory."""
    for index, (instruction, argument, _) in enumerate(pickletools.genops(content)):
        if index > MAX_INSTRUCTIONS or (instruction.name.endswith("PUT") and int(argument or 0) > MAX_INSTRUCTIONS):
            raise ValueError("too many objects")


def _restore_bytes(x: Array) -> Array:
    """Return the original uint8 pixels if `x` holds byte/256, as Nielsen's file does. Otherwise return `x`."""
    if x.dtype.kind == "f" and x.size and x.min() >= 0 and x.max() < 1 and not (x[:100] * 256 % 1).any():
        return np.multiply(x, 256, out=np.empty(x.shape, np.uint8), casting="unsafe")
    return x
