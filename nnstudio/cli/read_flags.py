"""The flags that select data and control how it is read, and loading with a progress bar."""

import argparse
import csv
from pathlib import Path

from pydantic import ValidationError

from nnstudio.cli.output import print_message, show_progress_bar
from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.read_options import ReadOptions
from nnstudio.data.readers.base import ReadResult
from nnstudio.data.synthetic import curves, points
from nnstudio.errors import InputError, convert_validation_error
from nnstudio.progress import ProgressCallback
from nnstudio.storage.loading import load_dataset, read_for_run
from nnstudio.training.presets import Preset
from nnstudio.training.run import Run

PROGRESS_DELAY_SECONDS = 0.5  # a faster read shows no progress bar


def add_dataset_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `load_dataset_from_flags` reads, except the argument `data`."""
    add = parser.add_argument
    add("--test-data", type=Path, metavar="PATH", help="default: the data's test split, or a fifth of it")
    noise_defaults = f"{points.DEFAULT_NOISE}, or {curves.DEFAULT_NOISE} on a curve"
    count_defaults = f"{points.DEFAULT_POINT_COUNT}, or {curves.DEFAULT_POINT_COUNT} on a curve"
    add("--noise", metavar="N", help=f"standard deviation of the noise on built-in points (default: {noise_defaults})")
    add("--count", metavar="N", help=f"how many built-in points there are (default: {count_defaults})")
    add_read_flags(parser, for_training=True)


def add_read_flags(parser: argparse.ArgumentParser, for_training: bool) -> None:
    """Unless `for_training`, omit the options that a trained run's preprocessor has already fixed."""
    add = parser.add_argument_group("how data is read (by default, inferred from the data)").add_argument

    def add_switch(flag: str, help_text: str) -> None:
        add(flag, nargs="?", const="yes", type=str.lower, choices=["yes", "no"], help=help_text)

    add("--label-column", metavar="WHICH", help="a table's target: first, last, or the column's name or number")
    add("--encoding", metavar="NAME", help="a text table's encoding, such as cp1252 or gbk (default: UTF-8)")
    if for_training:
        add(
            "--task",
            type=str.lower,
            choices=["classification", "regression"],
            help="whether the target is a class or an amount",
        )
        add(
            "--inputs",
            type=str.lower,
            choices=["pictures", "features", "text"],
            help="whether each row is an image or features, or the file is text",
        )
        add("--columns", type=_parse_column_names, metavar="A,B,...", help="use exactly these columns as the features")
        add("--leave-out", type=_parse_column_names, metavar="A,B,...", help="do not use these columns")
        add_switch("--handwriting", "whether image files are cleaned up as handwriting")
        add("--image-size", metavar="SIZE", help="resize the images to 64, or 48x64 (height by width), for example")
        add_switch("--color", "whether images are read in RGB colour, or in greyscale")
    else:
        parser.set_defaults(task=None, inputs=None, columns=None, leave_out=None)
        parser.set_defaults(handwriting=None, image_size=None, color=None)
    add("--turn", type=int, choices=[0, 90, 180, 270], help="turn the images clockwise, by this many degrees")
    add_switch("--flip", "flip the images left to right, after any turn")
    add_switch("--invert", "swap the images' black and white")
    add_switch("--as-stored", "turn, rename and correct nothing on a guess")


def parse_read_options(arguments: argparse.Namespace) -> ReadOptions:
    try:
        return ReadOptions(
            label_column=arguments.label_column,
            task=arguments.task,
            encoding=arguments.encoding,
            inputs=arguments.inputs,
            columns=arguments.columns,
            leave_out=arguments.leave_out,
            handwriting=arguments.handwriting,
            image_size=arguments.image_size,
            color=arguments.color,
            turn=arguments.turn,
            flip=arguments.flip,
            invert=arguments.invert,
            as_stored=arguments.as_stored,
        )
    except ValidationError as error:
        raise convert_validation_error(error) from error


def load_dataset_from_flags(arguments: argparse.Namespace, preset: Preset | None = None) -> Dataset:
    # The keys are the aliases of `DataSource`, so that an error names the flag.
    values = {
        "data": arguments.data,
        "test_data": arguments.test_data,
        "noise": arguments.noise,
        "count": arguments.count,
    }
    try:
        source = DataSource.model_validate(values | dict(parse_read_options(arguments)))
    except ValidationError as error:
        raise convert_validation_error(error) from error
    with show_progress_bar("Reading", PROGRESS_DELAY_SECONDS) as report_progress:
        return _load_for_preset(source, preset, report_progress) if preset else load_dataset(source, report_progress)


def _load_for_preset(source: DataSource, preset: Preset, progress: ProgressCallback) -> Dataset:
    """Load images at the image size of `preset`, and other data without it, since the user did not give that flag."""
    adapted_source = preset.adapt_source(source)
    try:
        return load_dataset(adapted_source, progress)
    except InputError:
        if adapted_source == source:
            raise
        dataset = load_dataset(source, progress)
        if isinstance(dataset.preprocessor, ImagePreprocessor) and not source.is_generated:
            raise
        return dataset


def read_with_flags(
    run: Run, path: Path, arguments: argparse.Namespace, requires_labels: bool, allows_segmentation: bool = False
) -> ReadResult:
    """Read `path` as inputs for `run`, and print the reader's notes."""
    options = parse_read_options(arguments)
    with show_progress_bar("Reading", PROGRESS_DELAY_SECONDS) as report_progress:
        result = read_for_run(run, path, options, requires_labels, report_progress, allows_segmentation)
    for note in result.notes:
        print_message(f"{path.name}: {note}")
    return result


def _parse_column_names(text: str) -> list[str]:
    """Split `text` as a CSV row, so a name that contains a comma can be quoted."""
    return [name.strip() for name in next(csv.reader([text.replace("\n", " ")], skipinitialspace=True)) if name.strip()]
