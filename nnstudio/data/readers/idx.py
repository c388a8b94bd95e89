"""IDX files, the format of MNIST, Fashion-MNIST and EMNIST: an images file and a labels file for each split."""

import math
import re
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.images.known_datasets import EMNIST_LETTERS
from nnstudio.data.images.orientation import COLUMN_MAJOR_LAYOUT
from nnstudio.data.images.pixels import MAX_PIXELS, check_image_set_size
from nnstudio.data.readers.arrays import convert_to_images
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.probe import PathProbe
from nnstudio.data.readers.streams import check_decompressed_size, get_max_decompressed_size, open_decompressed
from nnstudio.data.readers.unsupported import reject_unsupported_format
from nnstudio.errors import InputError, report_file_errors
from nnstudio.nn.arrays import Array
from nnstudio.progress import ProgressCallback, ignore_progress

FILE_NAME_PATTERN = re.compile(
    r"(?P<prefix>[^.].*?|)[-_.]?(?P<kind>images|labels)[-_.]idx[134][-_.]ubyte(\.gz)?", re.IGNORECASE
)
TEST_NAME_PATTERN = re.compile("t10k|test")
UINT8_SIGNATURE = b"\0\0\x08"  # the next byte is the number of dimensions
DIMENSION_COUNTS = {"images": (3, 4), "labels": (1,)}  # the fourth is a channel axis


def is_idx(probe: PathProbe) -> bool:
    return bool(FILE_NAME_PATTERN.fullmatch(probe.path.name)) or probe.header.startswith(UINT8_SIGNATURE)


def find_idx_files(directory: Path) -> dict[str, dict[str, Path]]:
    """Return paths by file name prefix, such as "t10k", and then by kind: "images" or "labels"."""
    pairs: dict[str, dict[str, Path]] = {}
    for path in sorted(directory.iterdir()):
        if (match := FILE_NAME_PATTERN.fullmatch(path.name)) and path.is_file():
            pairs.setdefault(match["prefix"].lower(), {}).setdefault(match["kind"].lower(), path)
    return pairs


def read_idx_directory(directory: Path, context: ReadContext) -> ReadResult:
    pairs = find_idx_files(directory)
    test_prefixes = [prefix for prefix in pairs if TEST_NAME_PATTERN.search(prefix)]
    train_prefixes = [prefix for prefix in pairs if prefix not in test_prefixes]
    if len(test_prefixes) > 1 or len(train_prefixes) > 1:
        message = f"{directory}: it holds several datasets ({', '.join(pairs)}). Choose the images file of one."
        raise InputError(message, code="multiple-datasets")
    examples, *test = (_read_pair(prefix, pairs[prefix], context) for prefix in train_prefixes + test_prefixes)
    return ReadResult(examples, test[0] if test else None)


def read_idx_file(path: Path, context: ReadContext) -> ReadResult:
    """Read the pair of files that `path` belongs to and, if `context.includes_test_file`, the matching test pair."""
    match = FILE_NAME_PATTERN.fullmatch(path.name)
    if not match:
        return ReadResult(_read_pair("", {"images": path}, context))
    pairs, prefix = find_idx_files(path.parent), match["prefix"].lower()
    test_prefixes = [other for other in pairs if other != prefix and TEST_NAME_PATTERN.sub("train", other) == prefix]
    test = None
    if test_prefixes and context.includes_test_file:
        test = _read_pair(test_prefixes[0], pairs[test_prefixes[0]], context)
    return ReadResult(_read_pair(prefix, pairs[prefix] | {match["kind"].lower(): path}, context), test)


def _read_pair(prefix: str, paths: dict[str, Path], context: ReadContext) -> Examples:
    if "images" not in paths or ("labels" not in paths and context.requires_labels):
        missing_kind = "labels" if "images" in paths else "images"
        message = f"{next(iter(paths.values()))}: the matching {missing_kind} file is not in its directory."
        raise InputError(message, code="missing-file")
    with report_file_errors(paths["images"]):
        images = _read_array(paths["images"], "images", context.report_progress)
        examples = convert_to_images(images, None, context)
    if "emnist" in prefix:
        context.add_note("EMNIST stores its images column by column, so they were transposed.")
        examples = COLUMN_MAJOR_LAYOUT.transform_examples(examples)
    if "labels" not in paths:
        return examples
    with report_file_errors(paths["labels"]):
        labels = _read_array(paths["labels"], "labels", ignore_progress)
        if len(labels) != len(examples):
            message = f"it has {len(labels):,} labels, but {paths['images'].name} has {len(examples):,} images."
            raise InputError(message, code="label-count-mismatch")
    examples = replace(Examples.from_labels(examples.inputs, labels), image_shape=examples.image_shape)
    if "emnist-letters" in prefix and labels.min() >= 1 and labels.max() <= 26:
        return examples.rename_classes(EMNIST_LETTERS.names_by_label)
    return examples


def _read_array(path: Path, kind: str, report_progress: ProgressCallback) -> Array:
    """Return the uint8 array in `path`. `kind` is "images" or "labels"."""
    with open_decompressed(path, report_progress) as stream:
        reject_unsupported_format(stream.peek(200))
        signature = stream.read(4)
        dimension_count = signature[3] if signature[:-1] == UINT8_SIGNATURE else 0
        header = stream.read(4 * dimension_count)
        if dimension_count not in DIMENSION_COUNTS[kind] or len(header) < 4 * dimension_count:
            raise InputError(f"it is not an IDX file of {kind} stored as bytes.", code="unsupported-format")
        shape = struct.unpack(f">{dimension_count}I", header)
        if kind == "images":
            channels, *image_shape = sorted(shape[1:]) if dimension_count == 4 else (1, *shape[1:])
            check_image_set_size(shape[0], (channels, *image_shape))
        size = math.prod(shape)
        check_decompressed_size(size, min(MAX_PIXELS, get_max_decompressed_size(path)))
        values = np.empty(size, np.uint8)
        read_size = stream.readinto(values.data)
        if read_size < size:
            message = f"it is truncated: its header declares {size:,} bytes, and {read_size:,} follow."
            raise InputError(message, code="corrupt-file")
        if stream.read(1):  # reading to the end also verifies gzip's checksum
            message = f"it holds more than the {shape[0]:,} entries that its header declares."
            raise InputError(message, code="corrupt-file")
    return values.reshape(shape)
