"""The report's sections that apply only to classification: class counts, errors and decision boundaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import ImageColor

from nnstudio.analysis.confusion import find_max_error_count
from nnstudio.analysis.plane import Extent, compute_plane_images, get_plane_preprocessor
from nnstudio.analysis.rare_classes import format_rare_classes
from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.export.report.elements import COLORS, Cell, EmbeddedImage, Emphasis, Table, get_color
from nnstudio.export.report.examples import MAX_ERRORS, MAX_POINTS, SAMPLES_PER_CLASS, build_row_table, embed_images
from nnstudio.nn.arrays import Array
from nnstudio.tasks.classification import ClassEvaluation
from nnstudio.training.evaluation import evaluate_classes, predict_classes
from nnstudio.training.run import Run

MAX_CLASSES = 30  # that get sample images or a confusion matrix
MAX_UNITS = 24  # of each hidden layer
BOUNDARY_RESOLUTION, UNIT_RESOLUTION = 240, 56
RGB_COLORS = np.array([ImageColor.getrgb(color) for color in COLORS])


class ClassSection(NamedTuple):
    classes: tuple[str, ...]
    count_table: Table | None  # None if the data is unavailable


class PlottedPoint(NamedTuple):
    x: float
    y: float
    stroke: str
    fill: str


class BoundaryPlot(NamedTuple):
    size: int
    background: EmbeddedImage
    points: list[PlottedPoint]
    unit_images: list[list[EmbeddedImage]]  # for each hidden layer


@dataclass
class ErrorSection:
    summary: str
    boundary: BoundaryPlot | None = None
    confusion_table: Table | None = None
    error_table: Table | None = None  # the most confident errors, for tabular data
    error_images: Sequence[EmbeddedImage] = ()  # the same for image data


def build_class_section(run: Run, dataset: Dataset | None) -> ClassSection:
    """Count the examples of each class in each split, and for images add samples."""
    if dataset is None:
        return ClassSection(run.task.output_names, None)
    splits, preprocessor, examples = (
        run.split_sizes.select_examples(dataset),
        run.preprocessor,
        dataset.train_validation,
    )
    split_counts = [split.count_classes() for split in splits.values()]
    header = ["Class", *(name.capitalize() for name in splits)]
    rows: list[list[Cell]] = [
        [name, *(f"{counts[index]:,}" for counts in split_counts)] for index, name in enumerate(dataset.classes)
    ]
    if isinstance(preprocessor, ImagePreprocessor):
        header.append("Examples")
        for index, name in enumerate(dataset.classes[:MAX_CLASSES]):
            samples = examples.inputs[np.flatnonzero(examples.targets == index)[:SAMPLES_PER_CLASS]]
            rows[index].append(embed_images(preprocessor, samples, [name] * len(samples)))
    return ClassSection(dataset.classes, Table(header, rows))


def build_error_section(run: Run, dataset: Dataset) -> ErrorSection:
    splits = run.split_sizes.select_examples(dataset)
    evaluation = evaluate_classes(run, splits["test"])
    examples, predictions = evaluation.examples, evaluation.predictions
    section = ErrorSection(
        f"{evaluation.format_summary()} on the test split. {format_rare_classes(evaluation)}".strip()
    )
    if plane_preprocessor := get_plane_preprocessor(run):
        extent = Extent.from_preprocessor(plane_preprocessor)
        section.boundary = _build_boundary_plot(run, extent, splits)
    if len(predictions.classes) <= MAX_CLASSES:
        section.confusion_table = _build_confusion_table(evaluation)

    indices = evaluation.rank_by_confidence(None)[:MAX_ERRORS]
    captions = [f"{predictions.classes[examples.targets[index]]} → {predictions.get_label(index)}" for index in indices]
    if captions and isinstance(run.preprocessor, TabularPreprocessor):
        section.error_table = build_row_table(run.preprocessor, examples.inputs[indices], captions)
    elif isinstance(run.preprocessor, ImagePreprocessor):
        section.error_images = embed_images(run.preprocessor, examples.inputs[indices], captions)
    return section


def _build_confusion_table(evaluation: ClassEvaluation) -> Table:
    """The diagonal is bold, and errors that are at least half as frequent as the most frequent one are marked."""
    classes, counts = evaluation.predictions.classes, evaluation.compute_confusion_matrix()
    mark_threshold = find_max_error_count(counts) / 2

    def format_cell(true_index: int, predicted_index: int) -> Cell:
        count = counts[true_index, predicted_index]
        if not count:
            return ""
        if true_index == predicted_index:
            return Emphasis("b", str(count))
        return Emphasis("mark", str(count)) if count >= mark_threshold else str(count)

    rows = [[name, *(format_cell(row, column) for column in range(len(classes)))] for row, name in enumerate(classes)]
    return Table(["True ↓, predicted →", *classes], rows)


def _build_boundary_plot(run: Run, extent: Extent, splits: dict[str, Examples]) -> BoundaryPlot:
    """The background is tinted by the predicted class. Training points are filled, and held-out points are hollow."""
    size = BOUNDARY_RESOLUTION
    class_indices = predict_classes(run, extent.create_grid(size)).class_indices.reshape(size, size)
    tints = (RGB_COLORS * 0.25 + 191).astype(np.uint8)
    points = []
    for split, examples in splits.items():
        sample = examples.take_sample(MAX_POINTS)
        for (x, y), target in zip(sample.inputs.tolist(), sample.targets.tolist(), strict=True):
            if np.isfinite(x + y):
                plot_x = round((x - extent.left) / (extent.right - extent.left) * size, 1)
                plot_y = round((extent.top - y) / (extent.top - extent.bottom) * size, 1)
                color = get_color(target)
                points.append(PlottedPoint(plot_x, plot_y, color, color if split == "train" else "white"))
    background = EmbeddedImage.from_pixels(tints[class_indices % len(COLORS)], "Boundary")
    hidden_activations = compute_plane_images(run, UNIT_RESOLUTION)[1:-1]
    return BoundaryPlot(size, background, points, [_render_units(activations) for activations in hidden_activations])


def _render_units(activations: Array) -> list[EmbeddedImage]:
    """Render `activations`, of shape (unit_count, height, width): blue where positive, and orange where negative."""
    blue, orange = RGB_COLORS[:2]
    intensities = np.nan_to_num(activations[:MAX_UNITS] / max(1, np.abs(activations).max()))[..., None]
    images = (255 + np.abs(intensities) * (np.where(intensities > 0, blue, orange) - 255)).astype(np.uint8)
    return [EmbeddedImage.from_pixels(image, f"Unit {number}") for number, image in enumerate(images, 1)]
