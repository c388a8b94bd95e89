"""The numbers of examples that a run trains, validates and is tested on."""

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array
from nnstudio.training.settings import IMAGE_SETTINGS, MNIST_SETTINGS, Settings, to_flag_name
from nnstudio.training.text_settings import count_sequences

# The user's drawings are repeated until they make up this fraction of an epoch.
DRAWING_FRACTION, MAX_DRAWING_REPEATS = 0.02, 50


class SplitSizes(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    train: NonNegativeInt = 0
    validation: NonNegativeInt = 0
    test: NonNegativeInt = 0
    pen_styles: NonNegativeInt = 0
    scribbles: NonNegativeInt = 0
    drawings: NonNegativeInt = 0  # repeats included
    sequences: NonNegativeInt = 0  # for a transformer, the windows of training characters, which are its examples

    @classmethod
    def from_settings(cls, settings: Settings, dataset: Dataset) -> SplitSizes:
        """Raises `InputError` if `dataset` cannot satisfy `settings`."""
        _check_settings_apply(settings, dataset)
        total, validation = len(dataset.train_validation), settings.validation_size
        train, test = settings.train_size or total - validation, settings.test_size or len(dataset.test)
        noun = dataset.preprocessor.example_noun
        if validation >= total:
            message = f"{validation:,} would leave none of the {total:,} {noun} to train on."
            raise InputError(message, "validation-size", code="too-few-examples")
        if train + validation > total:
            message = (
                f"{train:,} {noun} for training and {validation:,} for validation are more than the {total:,} that "
                "there are, and the two may not overlap. Lower train-size or validation-size."
            )
            raise InputError(message, "train-size", code="too-few-examples")
        if test > len(dataset.test):
            message = f"there are only {len(dataset.test):,} test {noun}, not {test:,}."
            raise InputError(message, "test-size", code="too-few-examples")
        if validation and dataset.is_copy is not None:
            validation = _align_validation_size(validation, dataset.is_copy)
            train = min(settings.train_size or total, total - validation)
        drawing_count = len(dataset.drawings or ()) if settings.my_drawings else 0
        repeats = min(MAX_DRAWING_REPEATS, max(1, round(DRAWING_FRACTION * train / max(drawing_count, 1))))
        return cls(
            train=train,
            validation=validation,
            test=test,
            pen_styles=round(settings.pen_styles * train),
            scribbles=round(settings.scribbles * train),
            drawings=drawing_count * repeats,
            sequences=count_sequences(dataset, settings, train),
        )

    @property
    def epoch_size(self) -> int:
        return self.sequences or self.train + self.pen_styles + self.scribbles + self.drawings

    def select_examples(self, dataset: Dataset) -> dict[str, Examples]:
        """Return the examples of each non-empty split, by its name."""
        splits = {
            "train": dataset.train_validation[: self.train],
            "validation": dataset.train_validation[len(dataset.train_validation) - self.validation :],
            "test": dataset.test[: self.test],
        }
        return {name: examples for name, examples in splits.items() if len(examples)}


def _check_settings_apply(settings: Settings, dataset: Dataset) -> None:
    if dataset.source.points_name and len(set(dataset.train_validation.targets.tolist())) < 2:
        raise InputError("Place points of at least two colours, to have something to learn.", code="too-few-classes")
    if dataset.source.curve_name and len(dataset.train_validation) < 2:
        raise InputError("Place at least two points, to have something to learn.", code="too-few-examples")
    if settings.engineered_features and not dataset.is_plane:
        message = "they are only for data with two features, both numbers."
        raise InputError(message, "made-inputs", code="inapplicable-setting")
    for name in filter(lambda name: getattr(settings, name), IMAGE_SETTINGS):
        if name not in dataset.preprocessor.supported_settings:
            message = f"it is only for images, and this data is {dataset.preprocessor.example_noun}."
            raise InputError(message, to_flag_name(name), code="inapplicable-setting")
        if name in MNIST_SETTINGS and not dataset.is_mnist:
            message = "these images are generated with MNIST's conventions, and go only with the bundled MNIST."
            raise InputError(message, to_flag_name(name), code="inapplicable-setting")


def _align_validation_size(requested_size: int, is_copy: Array) -> int:
    """Return the largest size up to `requested_size` that parts no example from its copies, or else the smallest."""
    if not is_copy[-requested_size:].all():
        return requested_size - int(is_copy[-requested_size:].argmin())
    group_starts = np.flatnonzero(~is_copy)[1:]
    return len(is_copy) - int(group_starts[-1]) if len(group_starts) else requested_size
