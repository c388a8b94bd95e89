"""The examples of the user's data that a report shows, and the sentences that disclose them before it is saved."""

from collections.abc import Sequence

import numpy as np

from nnstudio.analysis.plane import get_plane_preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import NO_CATEGORY, TabularPreprocessor
from nnstudio.export.report.elements import EmbeddedImage, Table
from nnstudio.nn.arrays import Array
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run

SAMPLES_PER_CLASS = 8
MAX_ERRORS = 24
MAX_COLUMNS = 12  # of a table of rows
MAX_POINTS = 1000  # of each split, in one plot


def describe_examples(runs: Sequence[Run]) -> str:
    """Return a sentence for each kind of example that a report on `runs` shows."""
    regressions = [run for run in runs if isinstance(run.task, RegressionTask)]
    classifiers = [run for run in runs if not isinstance(run.task, RegressionTask)]
    tables = [run for run in runs if isinstance(run.preprocessor, TabularPreprocessor) and not run.source.is_points]
    plotted = [run for run in classifiers if get_plane_preprocessor(run)]
    plotted += [
        run for run in regressions if isinstance(run.preprocessor, TabularPreprocessor) and run.preprocessor.is_line
    ]
    images, value_images = (
        [run for run in members if isinstance(run.preprocessor, ImagePreprocessor)]
        for members in (classifiers, regressions)
    )
    templates = {
        f"up to {MAX_ERRORS} table rows of {{}} for each run: the label, and the values that the network reads": tables,
        f"up to {3 * MAX_POINTS:,} examples of {{}}, plotted as points": plotted,
        f"up to {MAX_POINTS:,} true values of {{}} for each run, plotted with their predictions": regressions,
        f"{SAMPLES_PER_CLASS} images of each class of {{}}, and up to {MAX_ERRORS} that each run gets wrong": images,
        f"the {MAX_ERRORS} images of {{}} that each run predicts worst": value_images,
    }
    return " ".join(
        f"It shows {template.format(', '.join(dict.fromkeys(run.source.name for run in members)))}."
        for template, members in templates.items()
        if members
    )


def embed_images(preprocessor: ImagePreprocessor, inputs: Array, captions: list[str]) -> list[EmbeddedImage]:
    pairs = zip(inputs, captions, strict=True)
    return [EmbeddedImage.from_pixels(preprocessor.to_image(pixels), caption) for pixels, caption in pairs]


def build_row_table(preprocessor: TabularPreprocessor, inputs: Array, captions: list[str]) -> Table:
    """Show only the values that reach the model: a column or category that feeds no input may be private text."""
    features = [feature for feature in preprocessor.features if feature.category != NO_CATEGORY or feature.scale]
    used = {(feature.column, feature.category) for feature in features}
    indices = sorted({feature.column for feature in features})[:MAX_COLUMNS]

    def format_cell(index: int, value: float) -> str:
        column = preprocessor.columns[index]
        is_unused_category = column.categories and not np.isnan(value) and (index, int(value)) not in used
        return "(other)" if is_unused_category else column.format_value(value)

    rows = [
        [caption, *(format_cell(index, row[index]) for index in indices)]
        for caption, row in zip(captions, inputs, strict=True)
    ]
    return Table(["", *(preprocessor.columns[index].name for index in indices)], rows)
