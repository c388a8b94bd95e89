"""Correction of the channels, orientation, polarity, class names and size of images, with a note for each."""

from dataclasses import replace
from math import prod
from pathlib import Path

from nnstudio.data.examples import Examples
from nnstudio.data.images.background import detect_background
from nnstudio.data.images.known_datasets import find_dataset_by_classes, find_known_dataset
from nnstudio.data.images.orientation import COLUMN_MAJOR_LAYOUT, ImageLayout, LayoutEstimate, estimate_layout
from nnstudio.data.images.pixels import format_image_shape
from nnstudio.data.images.resizing import choose_photo_shape
from nnstudio.data.images.stored_images import choose_channels, convert_channels, resize_examples
from nnstudio.data.labels import sort_naturally
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.errors import InputError
from nnstudio.handwriting.segmentation.segmenter import SegmentedNumber

INVERTED_BACKGROUND = {"dark": "light", "light": "dark", "varied": "varied"}


def correct_images(result: ReadResult, path: Path, context: ReadContext) -> ReadResult:
    if result.preprocessor is None:
        result = _convert_channels(result, context)
    options, estimate = context.options, LayoutEstimate()
    if context.read_digits and not options.as_stored and result.examples.channels == 1:
        estimate = estimate_layout(result.examples, context.read_digits)
    layout = _choose_layout(result, path, context, estimate)
    result = replace(
        result.map_splits(layout.transform_examples),
        layout=layout,
        are_digits=estimate.are_digits,
        segmented_numbers=tuple(_orient_number(number, layout, context) for number in result.segmented_numbers),
    )
    if layout.invert and isinstance(result.preprocessor, ImagePreprocessor) and not context.preprocessor:
        background = INVERTED_BACKGROUND[result.preprocessor.background]
        result = replace(result, preprocessor=result.preprocessor.model_copy(update={"background": background}))
    if result.examples.classes and not options.as_stored:
        result = _assign_class_names(result, path, context, estimate)
    return _resize_images(result, context)


def _convert_channels(result: ReadResult, context: ReadContext) -> ReadResult:
    """Give images that were stored as arrays the channels of the run, or those that their content calls for."""
    expected = context.image_preprocessor
    channels = expected.channels if expected else choose_channels(result.examples, context.options)
    if channels < result.examples.channels:
        context.add_note("The images are stored as RGB, and were converted to greyscale.")
    return result.map_splits(lambda split: convert_channels(split, channels))


def _resize_images(result: ReadResult, context: ReadContext) -> ReadResult:
    """Return `result` at the size that is requested or required. Greyscale arrays are resized only on request."""
    examples, expected = result.examples, result.preprocessor or context.preprocessor
    stored_shape = shape = examples.images.shape[1:3]
    if isinstance(expected, ImagePreprocessor):
        is_resizable = result.preprocessor or expected.is_color or context.options.image_size
        if is_resizable:
            shape = expected.image_shape
        elif shape != expected.image_shape and prod(shape) == prod(expected.image_shape):  # `transform` cannot tell
            message = f"its images are {format_image_shape(shape)}, but {expected.describe_input()} is required."
            raise InputError(message, code="input-shape-mismatch")
    elif context.options.image_size or examples.channels == 3:
        shape = context.options.image_size or choose_photo_shape([shape])
    if shape == stored_shape:
        return result
    context.add_note(f"The images were resized from {format_image_shape(stored_shape)} to {format_image_shape(shape)}.")
    return result.map_splits(lambda split: resize_examples(split, shape))


def _orient_number(number: SegmentedNumber | None, layout: ImageLayout, context: ReadContext) -> SegmentedNumber | None:
    """Return `number` as segmented in `layout`, or None if it is then a single character."""
    if number and context.segmenter and (layout.turn or layout.flip):
        number = context.segmenter.segment_reoriented(number, layout.transform_points)
    return number if number and number.needs_segmentation else None


def _choose_layout(result: ReadResult, path: Path, context: ReadContext, estimate: LayoutEstimate) -> ImageLayout:
    """Return the inferred layout, with explicit options overriding its orientation and its polarity separately."""
    options = context.options
    inferred, reason = _infer_layout(result, path, context, estimate)
    layout = inferred
    if options.turn is not None or options.flip is not None:
        layout = layout._replace(turn=options.turn or 0, flip=bool(options.flip))
    if options.invert is not None:
        layout = layout._replace(invert=options.invert)
    if layout != ImageLayout():
        explanation = f": {reason}" if layout == inferred else ", as requested"
        context.add_note(f"The images were {layout.describe_operations()}{explanation}.")
    return layout


def _infer_layout(
    result: ReadResult, path: Path, context: ReadContext, estimate: LayoutEstimate
) -> tuple[ImageLayout, str]:
    """Return the layout that the labels, the file name and the run's background imply, and the reason for it."""
    layout, reason = estimate.layout, ""
    if context.options.as_stored:
        return layout, reason
    if layout != ImageLayout():
        reason = (
            "that raises the pretrained model's agreement with the labels "
            f"from {estimate.stored_agreement:.0%} to {estimate.agreement:.0%}"
        )
    elif result.is_table and "emnist" in path.name.lower() and result.examples.classes and not estimate.are_digits:
        layout, reason = COLUMN_MAJOR_LAYOUT, "EMNIST stores them column by column"

    if isinstance(context.preprocessor, ImagePreprocessor) and not context.preprocessor.is_color:
        background, expected_background = detect_background(result.examples), context.preprocessor.background
        is_opposite = background != expected_background
        if "varied" not in (background, expected_background) and layout.invert != is_opposite:
            layout = layout._replace(invert=is_opposite)
            reason = reason or "the training images have the opposite background"
    return layout, reason


def _assign_class_names(result: ReadResult, path: Path, context: ReadContext, estimate: LayoutEstimate) -> ReadResult:
    if estimate.is_ten_zero and "10" not in context.classes:
        context.add_note("The label 10 was read as the digit 0, which is what its images show.")
        return result.map_splits(lambda split: _sort_classes(split.rename_classes({"10": "0"})))

    examples = result.examples
    dataset = find_known_dataset(examples, path)
    if context.classes and not (dataset and set(context.classes) <= set(dataset.classes) - set(examples.classes)):
        dataset = find_dataset_by_classes(examples, context.classes)
    if dataset is None or (estimate.are_digits and "0" not in dataset.classes):
        return result
    context.add_note(f"The classes were given the names that they have in {dataset.title}.")
    return result.map_splits(lambda split: split.rename_classes(dataset.names_by_label))


def _sort_classes(examples: Examples) -> Examples:
    return examples.with_classes(sort_naturally(examples.classes)) if examples.classes else examples
