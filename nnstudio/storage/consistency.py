"""Checks that the fields of a run from a file agree. Each was validated alone, but the file may have been edited."""

from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.errors import InputError
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.training.run import Run


def check_consistency(run: Run) -> None:
    """Raise `InputError` if `run` would crash on its inputs, or would scale its loss wrongly."""
    if field_names := _find_conflict(run):
        raise InputError(f"the run file is damaged: its {field_names} do not agree.", code="damaged-run")


def _find_conflict(run: Run) -> str:
    """Return the names of two fields that contradict each other, or an empty string."""
    text_preprocessor = run.preprocessor if isinstance(run.preprocessor, TextPreprocessor) else None
    input_vocabulary = text_preprocessor.vocabulary if text_preprocessor else None
    if input_vocabulary != (run.task.vocabulary if isinstance(run.task, NextTokenTask) else None):
        return "task and inputs"
    predicts_each_position = len(run.architecture.size.output_shape) > 1
    if predicts_each_position != bool(text_preprocessor and text_preprocessor.is_sequential):
        return "layers and inputs"
    if predicts_each_position != (run.split_sizes.sequences > 0):  # `Run.loss` is scaled by this count
        return "layers and split sizes"
    if run.architecture.has_backbone != (run.backbone is not None):
        return "layers and backbone"
    return ""
