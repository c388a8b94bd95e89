"""The describe command, which shows how data is read without training on it."""

from argparse import Namespace

import numpy as np

from nnstudio.cli.output import format_table, print_json, print_result
from nnstudio.cli.read_flags import load_dataset_from_flags
from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.images.channels import convert_to_grayscale
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.formatting import format_number
from nnstudio.handwriting.grayscale import resize_image
from nnstudio.nn.arrays import Shape
from nnstudio.tasks.next_token import format_character
from nnstudio.tasks.registry import find_task_type
from nnstudio.tasks.regression import TARGET_STATISTICS
from nnstudio.training.presets import choose_default_preset, load_preset
from nnstudio.training.split_sizes import SplitSizes
from nnstudio.training.text_settings import configure_windows

MAX_TABLE_ROWS = 62  # of classes or of features
MAX_LISTED_CHARACTERS = 200
MAX_SAMPLES, SAMPLES_PER_LINE = 10, 5
THUMBNAIL_HEIGHT, THUMBNAIL_WIDTH = 7, 14  # in characters, which are twice as tall as wide
GRAY_LEVEL_CHARACTERS = " .:+#"


def run_describe_command(arguments: Namespace) -> int:
    dataset = load_dataset_from_flags(arguments)
    settings = load_preset(choose_default_preset(dataset)).resolve_settings(dataset)
    splits = SplitSizes.from_settings(settings, dataset).select_examples(dataset)
    preprocessor = configure_windows(dataset.fit_preprocessor(len(splits["train"])), settings)
    if arguments.json:
        print_json(_convert_to_json(dataset, splits, preprocessor.input_shape))
        return 0
    print_result(dataset.format_summary())
    for note in dataset.notes:
        print_result(f"- {note}")
    if isinstance(preprocessor, TextPreprocessor):
        print_result(_format_text_details(preprocessor, splits))
        return 0
    table = _format_class_counts(dataset.classes, splits) if dataset.classes else _format_target_statistics(splits)
    print_result(f"\n{table}\n")
    print_result(_format_samples(dataset))
    return 0


def _convert_to_json(dataset: Dataset, splits: dict[str, Examples], shape: Shape) -> dict[str, object]:
    tabular = dataset.preprocessor if isinstance(dataset.preprocessor, TabularPreprocessor) else None
    return {
        "kind": dataset.preprocessor.kind,
        "task": find_task_type(dataset).name,
        "shape": shape,
        "count": dataset.example_count,
        "classes": dataset.classes,
        "counts": (dataset.train_validation.count_classes() + dataset.test.count_classes()).tolist(),
        "parts": {name: len(examples) for name, examples in splits.items()},
        "columns": [column.name for column in tabular.columns] if tabular else None,
        "label": tabular.target_name if tabular else None,
        "notes": dataset.notes,
    }


def _format_class_counts(classes: tuple[str, ...], splits: dict[str, Examples]) -> str:
    """Return a table with a row for each class and a column for each split."""
    split_counts = [examples.count_classes() for examples in splits.values()]
    rows = [["class", *splits]]
    for index, name in enumerate(classes[:MAX_TABLE_ROWS]):
        rows.append([name, *(f"{counts[index]:,}" for counts in split_counts)])
    if len(classes) > MAX_TABLE_ROWS:
        rows.append([f"{len(classes) - MAX_TABLE_ROWS:,} more", *[""] * len(splits)])
    return format_table([*rows, ["all", *(f"{len(examples):,}" for examples in splits.values())]])


def _format_text_details(preprocessor: TextPreprocessor, splits: dict[str, Examples]) -> str:
    table = format_table([["", *splits], ["characters", *(f"{len(examples):,}" for examples in splits.values())]])
    characters = preprocessor.vocabulary[1:]
    listed = " ".join(map(format_character, characters[:MAX_LISTED_CHARACTERS]))
    ellipsis = " …" * (len(characters) > MAX_LISTED_CHARACTERS)
    return f"\n{table}\n\nVocabulary of {len(characters):,}, and one token for all others:\n{listed}{ellipsis}"


def _format_target_statistics(splits: dict[str, Examples]) -> str:
    """Return a table with a row for each statistic of the target and a column for each split."""
    rows = [["target", *splits]]
    for name, compute in TARGET_STATISTICS.items():
        rows.append([name.lower(), *(format_number(compute(examples.targets)) for examples in splits.values())])
    return format_table([*rows, ["count", *(f"{len(examples):,}" for examples in splits.values())]])


def _format_samples(dataset: Dataset) -> str:
    """Return a preview of the first examples, one for each class, or "" for a kind of input that has no preview."""
    examples = dataset.train_validation
    indices = np.unique(examples.targets, return_index=True)[1] if dataset.classes else np.arange(len(examples))
    samples = examples[indices[:MAX_SAMPLES]]
    if isinstance(dataset.preprocessor, TabularPreprocessor):
        return _format_feature_rows(samples[:SAMPLES_PER_LINE], dataset.preprocessor)
    starts = range(0, len(samples), SAMPLES_PER_LINE) if samples.image_shape else ()
    return "\n".join(_format_thumbnails(samples[start : start + SAMPLES_PER_LINE]) for start in starts)


def _format_targets(samples: Examples) -> list[str]:
    return [samples.classes[target] if samples.classes else f"{target:.10g}" for target in samples.targets]


def _format_feature_rows(samples: Examples, preprocessor: TabularPreprocessor) -> str:
    """Return a table with a column for each sample, so that any number of features fits the terminal's width."""
    rows = [[preprocessor.target_name, *_format_targets(samples)]]
    for column, values in zip(preprocessor.columns[:MAX_TABLE_ROWS], samples.inputs.T, strict=False):
        rows.append([column.name, *(column.format_value(value)[:20] for value in values)])
    return format_table(rows)


def _format_thumbnails(samples: Examples) -> str:
    """Return the images side by side as characters, each below its target."""
    lines = [" ".join(target[:THUMBNAIL_WIDTH].center(THUMBNAIL_WIDTH) for target in _format_targets(samples))]
    thumbnails = [
        resize_image(convert_to_grayscale(image), THUMBNAIL_HEIGHT, THUMBNAIL_WIDTH) for image in samples.images
    ]
    levels = (np.clip(thumbnails, 0, 255) * len(GRAY_LEVEL_CHARACTERS) / 256).astype(int)
    for rows in levels.swapaxes(0, 1):
        lines.append(" ".join("".join(GRAY_LEVEL_CHARACTERS[level] for level in row) for row in rows))
    return "\n".join(line.rstrip() for line in lines)
