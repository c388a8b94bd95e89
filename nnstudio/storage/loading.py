"""Data loading with the bundled model, which detects the orientation of digits and segments multi-digit images."""

from functools import cache, lru_cache
from pathlib import Path

from nnstudio.analysis.number_recognition import is_digit_classifier
from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.dataset import load_dataset as load_source
from nnstudio.data.preprocessing.image import require_image_preprocessor
from nnstudio.data.read_options import ReadOptions
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.synthetic.texts import load_text
from nnstudio.errors import InputError
from nnstudio.handwriting.segmentation.segmenter import Segmenter
from nnstudio.nn.arrays import Array
from nnstudio.progress import ProgressCallback, ignore_progress
from nnstudio.storage.run_file import open_model
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.data_matching import is_training_path
from nnstudio.training.evaluation import predict_classes
from nnstudio.training.run import Run


def load_dataset(source: DataSource, progress: ProgressCallback = ignore_progress) -> Dataset:
    if source.embedded_drawings and source.is_self_contained:
        return _load_embedded_dataset(source)
    return load_source(source, progress, _predict_digits)


@lru_cache(maxsize=4)
def _load_embedded_dataset(source: DataSource) -> Dataset:
    return load_source(source, ignore_progress, _predict_digits)


def read_for_run(
    run: Run,
    path: Path,
    requested_options: ReadOptions,
    requires_labels: bool,
    progress: ProgressCallback = ignore_progress,
    allows_segmentation: bool = False,
) -> ReadResult:
    """Read `path` as inputs for `run`: its own files with its training options, and others with detected options."""
    from nnstudio.data.readers.registry import read_data  # slow to import
    from nnstudio.data.readers.text_files import convert_text

    source = run.source
    if (text_name := DataSource(path=path).text_name) is not None and run.preprocessor.kind == "text":
        return convert_text(load_text(text_name), ReadContext(preprocessor=run.preprocessor))
    if DataSource(path=path).is_generated:
        dataset = load_source(source if is_training_path(run, path) else DataSource(path=path))
        if not run.preprocessor.is_compatible(dataset.preprocessor):
            noun = "points" if dataset.source.is_points else dataset.preprocessor.example_noun
            raise InputError(f"{path}: this run was not trained on {noun} like these.", code="input-kind-mismatch")
        return ReadResult(dataset.train_validation, dataset.test, notes=dataset.notes)
    is_run_data = is_training_path(run, path) or (source.test_path and path.resolve() == source.test_path.resolve())
    if is_run_data:
        default_options = source.to_read_options()
    else:  # a run that was trained without reorientation expects other images in their stored orientation too
        keeps_orientation = source.turn == 0 and not source.flip
        default_options = ReadOptions(
            as_stored=source.as_stored, image_size=source.image_size, turn=0 if keeps_orientation else None
        )
    read_options = default_options.model_copy(update=requested_options.model_dump(exclude_none=True))
    is_regression = isinstance(run.task, RegressionTask)
    if is_regression:  # whatever this file's targets look like
        read_options = read_options.model_copy(update={"task": RegressionTask.name})
    is_upright = not (read_options.turn or read_options.flip or read_options.invert)
    should_segment = allows_segmentation and is_upright and not is_run_data and is_digit_classifier(run)
    context = ReadContext(
        options=read_options,
        preprocessor=run.preprocessor,
        classes=() if is_regression else run.task.output_names,
        requires_labels=requires_labels,
        read_digits=_predict_digits,
        segmenter=create_segmenter() if should_segment else None,
        report_progress=progress,
    )
    return read_data(path, context)


def create_segmenter() -> Segmenter:
    """Return a segmenter that uses the bundled model, the only one that is sure to reject non-digits."""
    run = _load_bundled_model()
    renderer = require_image_preprocessor(run.preprocessor).renderer
    return Segmenter(lambda pixels: predict_classes(run, pixels).outputs.max(axis=1), renderer.render_characters)


def _predict_digits(pixels: Array) -> Array:
    return predict_classes(_load_bundled_model(), pixels).class_indices


@cache
def _load_bundled_model() -> Run:
    return open_model(None)
