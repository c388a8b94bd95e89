"""The settings that depend on text: the context, and how the characters are cut into windows for the layers."""

import numpy as np

from nnstudio.data.dataset import Dataset
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor, find_line_boundaries
from nnstudio.errors import InputError
from nnstudio.nn.language_builder import has_transformer
from nnstudio.nn.layer_spec import parse_layer
from nnstudio.training.settings import Settings

DEFAULT_CONTEXT = 8  # for a preset that names none
SAMPLE_SIZE = 1_000_000  # characters in which the longest item is sought


def choose_context(preset_context: int, dataset: Dataset) -> int:
    """Return 0 unless `dataset` is text. A list needs no more than its longest item and the newline before it."""
    if not isinstance(dataset.preprocessor, TextPreprocessor):
        return 0
    context = preset_context or DEFAULT_CONTEXT
    if not dataset.preprocessor.is_list:
        return context
    training = dataset.train_validation[: -dataset.validation_count][:SAMPLE_SIZE]
    return min(context, int(np.diff(find_line_boundaries(training.targets)).max(initial=1)))


def configure_windows(preprocessor: Preprocessor, settings: Settings) -> Preprocessor:
    """Return `preprocessor`, set to cut the windows that the layers of `settings` read."""
    if not isinstance(preprocessor, TextPreprocessor):
        if settings.context:
            message = f"it is only for text, and this data is {preprocessor.example_noun}."
            raise InputError(message, "context", code="inapplicable-setting")
        return preprocessor
    if not settings.context:
        raise InputError("a language model must see at least 1 character.", "context", code="invalid-value")
    is_sequential = has_transformer([*map(parse_layer, settings.hidden)])
    context = settings.context if settings.hidden else 1
    return preprocessor.model_copy(update={"context": context, "is_sequential": is_sequential})


def count_sequences(dataset: Dataset, settings: Settings, character_count: int) -> int:
    """Return the windows that a transformer cuts the first `character_count` characters into, or else 0."""
    preprocessor = configure_windows(dataset.preprocessor, settings)
    if not (isinstance(preprocessor, TextPreprocessor) and preprocessor.is_sequential):
        return 0
    return dataset.compute_once(
        ("sequences", character_count, preprocessor.context),
        lambda: len(preprocessor.find_window_starts(dataset.train_validation[:character_count])),
    )
