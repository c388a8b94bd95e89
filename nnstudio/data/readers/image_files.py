"""Image files, and the labels that their names may contain."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.images.bulk_decoding import PhotoReader, map_files
from nnstudio.data.images.channels import GRAYSCALE_NOTE
from nnstudio.data.images.content import have_color
from nnstudio.data.images.decoding import IMAGE_SIGNATURE, IMAGE_SUFFIXES, read_image, read_thumbnail
from nnstudio.data.images.pixels import check_image_set_size
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.image_conventions import choose_image_conventions
from nnstudio.data.readers.base import AmbiguousColumnError, ReadContext, ReadResult
from nnstudio.data.readers.probe import PathProbe
from nnstudio.errors import report_file_errors

MAX_SAMPLE_SIZE = 24  # images inspected to choose a preprocessor
TEACHABLE_MACHINE_SEPARATOR = "-!-"  # its file names are LABEL-!-INDEX


def is_image(probe: PathProbe) -> bool:
    return is_image_file(probe.path) or bool(IMAGE_SIGNATURE.match(probe.header))


def is_image_file(path: Path) -> bool:
    """Return whether `path` has an image suffix, without opening it."""
    return path.suffix.lower() in IMAGE_SUFFIXES


def read_image_file(path: Path, context: ReadContext) -> ReadResult:
    return read_image_files([path], context)


def read_image_files(paths: Sequence[Path], context: ReadContext, labels: Sequence[str] = ()) -> ReadResult:
    """Read one example from each of `paths`. `labels` is empty, or has one label for each path."""
    with report_file_errors(paths[0]):
        preprocessor = context.image_preprocessor
    preprocessor = preprocessor or _choose_preprocessor(paths, labels, context)
    with report_file_errors(paths[0].parent):
        check_image_set_size(len(paths), preprocessor.input_shape)
    unrotated = _rotate_shape(preprocessor, context)  # `correct_images` rotates the images afterwards
    pixels = np.empty((len(paths), math.prod(preprocessor.input_shape)), np.uint8)
    numbers = []
    if preprocessor.is_color and not preprocessor.is_handwriting:
        rows = map_files(PhotoReader(unrotated.image_shape).read_row, paths)
    else:
        rows = map_files(lambda path: unrotated.render_image(read_image(path)), paths)
    for index, row in enumerate(rows):
        context.report_progress(index / len(paths))
        pixels[index] = row
        if context.segmenter:
            numbers.append(context.segmenter.segment_image(read_image(paths[index])))
    with report_file_errors(paths[0].parent):
        examples = Examples.from_labels(pixels, labels, may_merge=False) if labels else Examples.from_inputs(pixels)
    examples = examples.with_image_shape(unrotated.image_shape)
    return ReadResult(examples, preprocessor=preprocessor, files=tuple(paths), segmented_numbers=tuple(numbers))


def _choose_preprocessor(paths: Sequence[Path], labels: Sequence[str], context: ReadContext) -> ImagePreprocessor:
    step = math.ceil(len(paths) / MAX_SAMPLE_SIZE)
    preprocessor = choose_image_conventions(paths[::step], labels[::step], context)
    if not context.options.image_size:
        preprocessor = _rotate_shape(preprocessor, context)
    treatment = "cropped and resized where needed" if preprocessor.is_color else "only resized"
    treatment = "cleaned up as handwriting" if preprocessor.is_handwriting else treatment
    context.add_note(f"The images were {treatment}, at {preprocessor.describe_input()} pixels.")
    if not preprocessor.is_color and have_color(list(map(read_thumbnail, paths[:: 3 * step]))):
        context.add_note(GRAYSCALE_NOTE)
    return preprocessor


def _rotate_shape(preprocessor: ImagePreprocessor, context: ReadContext) -> ImagePreprocessor:
    """Return `preprocessor` with its height and width swapped if the options rotate by a quarter turn."""
    if context.options.turn not in (90, 270):
        return preprocessor
    return preprocessor.model_copy(update={"image_shape": preprocessor.image_shape[::-1]})


def infer_labels_from_names(paths: Sequence[Path], context: ReadContext) -> list[str]:
    """Return a label for each name such as 320_7.png or cat12.jpg, or an empty list if the names hold none.

    The label is the first or the last token of the name, whichever has a few values that recur.
    """
    if all(TEACHABLE_MACHINE_SEPARATOR in path.name for path in paths):
        return [path.name.partition(TEACHABLE_MACHINE_SEPARATOR)[0] for path in paths]
    names = [re.findall(r"\d+|[^\W\d_]+", path.stem) or [""] for path in paths]
    while all(len(tokens) > 2 and tokens[0] == names[0][0] for tokens in names):  # a common prefix, such as "img"
        names = [tokens[1:] for tokens in names]
    end_tokens = {"first": [tokens[0] for tokens in names], "last": [tokens[-1] for tokens in names]}
    if context.options.label_column in end_tokens:
        return end_tokens[context.options.label_column]
    if min(map(len, names)) < 2:
        return []
    candidates = [labels for labels in end_tokens.values() if 2 <= len(set(labels)) <= len(labels) / 2]
    candidates = [labels for labels in candidates if not all(map(str.isdigit, labels))] or candidates
    if len(candidates) > 1:
        raise AmbiguousColumnError(
            "either end of its image file names could be the label. Choose with --label-column first or last.",
            code="ambiguous-label",
        )
    return candidates[0] if candidates else []
