"""Presets: TOML files of default settings, which adapt to the size and kind of the dataset."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from math import ceil, inf
from pathlib import Path
from typing import Any

from nnstudio_data import RESOURCE_DIRECTORY
from pydantic import ValidationError

from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.images.pixels import ImageShape
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.data.read_options import ReadOptions
from nnstudio.errors import InputError, convert_validation_error, report_file_errors, suggest_alternatives
from nnstudio.nn.layer_types import RESNET18
from nnstudio.tasks.registry import find_task_type
from nnstudio.training.augmentation_settings import disable_unsafe_defaults
from nnstudio.training.settings import IMAGE_SETTINGS, MNIST_SETTINGS, Settings, resolve_setting_name
from nnstudio.training.target_noise import choose_l2
from nnstudio.training.task_settings import adapt_defaults, apply_changes
from nnstudio.training.text_settings import choose_context, count_sequences

DEFAULT_PRESET, PHOTO_PRESET, TRANSFER_PRESET, TEXT_PRESET = "quick", "photos", "transfer", "transformer"
MIN_PHOTO_SIZE = 8  # in pixels, because that preset halves its images three times
MAX_TOML_BYTES = 1_000_000
MAX_ADDED_EPOCHS = 200
MAX_GROWN_BATCH_SIZE, MIN_REDUCED_EPOCHS = 256, 4  # the limits within which `max_steps` is kept to
MAX_DRAWING_COUNT, MIN_DRAWING_STEPS, MAX_DRAWING_EPOCHS = 2000, 1000, 400
MIN_MANY_IMAGES = 50_000  # training images, from which a preset's table [many-images] applies


@dataclass(frozen=True)
class Preset:
    name: str
    settings: Settings
    description: str = ""
    min_steps: int = 0  # on a small dataset, epochs are added until there are this many steps
    max_epochs: int = MAX_ADDED_EPOCHS  # the limit of those added epochs
    small_drawing_settings: Settings | None = None  # replace `settings` on a small stroke file
    max_steps: int = 0  # on a large dataset, batches grow and then epochs are dropped to keep to this; 0 is no limit
    l2_per_noise: float = 0  # in regression, λ for a target that is all noise; see `choose_l2`
    regression_variant: Preset | None = None  # replaces this preset if the target is an amount
    list_variant: Preset | None = None  # replaces this preset if the data is text with one item on each line
    many_images_variant: Preset | None = None  # replaces this preset as `_uses_many_images_variant` decides
    image_size: ImageShape | None = None  # the size that images are read at, unless the user gives one

    def adapt_source(self, source: DataSource) -> DataSource:
        """Return `source` with this preset's image size, unless it has its own, or is not a user's file."""
        if self.image_size is None or source.image_size or source.path is None or source.is_generated:
            return source
        return source.model_copy(update={"image_size": self.image_size})

    def resolve_settings(self, dataset: Dataset, changes: Mapping[str, Any] | None = None) -> Settings:
        """Return the preset's values, adapted to `dataset`, with `changes`, which are never adapted."""
        is_small_drawing_set = dataset.source.embedded_drawings and len(dataset.train_validation) <= MAX_DRAWING_COUNT
        if is_small_drawing_set and self.small_drawing_settings:
            variant = Preset(
                self.name, self.small_drawing_settings, min_steps=MIN_DRAWING_STEPS, max_epochs=MAX_DRAWING_EPOCHS
            )
        elif self.many_images_variant and _uses_many_images_variant(self.settings, dataset, changes or {}):
            variant = self.many_images_variant
        elif isinstance(dataset.preprocessor, TextPreprocessor):
            variant = (self.list_variant or self) if dataset.preprocessor.is_list else self
        else:
            variant = self if dataset.classes else self.regression_variant or self
        return _fit_settings(variant, dataset, changes or {})


def _uses_many_images_variant(defaults: Settings, dataset: Dataset, changes: Mapping[str, Any]) -> bool:
    """Return whether a classifier will train on MIN_MANY_IMAGES or more images, and `changes` names no optimizer.

    The variant's learning rate and epochs suit its own optimizer only.
    """
    names = {resolve_setting_name(key) for key in changes}
    if "optimizer" in names or not dataset.classes or not isinstance(dataset.preprocessor, ImagePreprocessor):
        return False
    requested = defaults.with_changes(changes)
    validation_size = requested.validation_size
    if "validation_size" not in names:
        validation_size = _choose_validation_size(defaults, dataset, requested.train_size)
    return min(requested.train_size or inf, len(dataset.train_validation) - validation_size) >= MIN_MANY_IMAGES


def _fit_settings(preset: Preset, dataset: Dataset, changes: Mapping[str, Any]) -> Settings:
    defaults, task_type = preset.settings, find_task_type(dataset)
    requested = apply_changes(adapt_defaults(defaults, task_type), changes, task_type)
    requested_names = {resolve_setting_name(key) for key in changes}
    requested_train_size = requested.train_size if "train_size" in requested_names else 0
    validation_size = _choose_validation_size(defaults, dataset, requested_train_size)
    held_out_count = requested.validation_size if "validation_size" in requested_names else validation_size
    available_count = max(1, len(dataset.train_validation) - held_out_count)
    if "context" not in requested_names:
        requested = requested.with_changes({"context": choose_context(defaults.context, dataset)})
    epoch_size = count_sequences(dataset, requested, available_count) or available_count
    batch_size, epochs = _choose_batch_size_and_epochs(preset, epoch_size)

    fitted: dict[str, Any] = {
        "test_size": defaults.test_size and min(defaults.test_size, max(1, len(dataset.test))),
        "validation_size": validation_size,
        "train_size": defaults.train_size and min(defaults.train_size, available_count),
        "batch_size": batch_size,
        "epochs": epochs,
    }
    # A model without hidden layers gets no penalty, so that it finds the least-squares weights.
    if preset.l2_per_noise and not dataset.classes and requested.hidden and "l2" not in requested_names:
        train_size = min(requested.train_size or available_count, available_count)
        fitted["l2"] = choose_l2(dataset, train_size, preset.l2_per_noise)
    fitted |= {name: "0" for name in IMAGE_SETTINGS if name not in dataset.preprocessor.supported_settings}
    if RESNET18.template in requested.hidden:  # its features are computed once for each image
        fitted |= dict.fromkeys(IMAGE_SETTINGS, "0")
    if preset.name in list_preset_names():  # the values in a user's own file are explicit
        fitted |= disable_unsafe_defaults(defaults, dataset, validation_size)
    if not dataset.is_mnist:
        fitted |= dict.fromkeys(MNIST_SETTINGS, 0)
    return requested.with_changes({name: value for name, value in fitted.items() if name not in requested_names})


def _choose_batch_size_and_epochs(preset: Preset, example_count: int) -> tuple[int, int]:
    batch_size, epochs, max_steps = preset.settings.batch_size, preset.settings.epochs, preset.max_steps or inf
    while epochs * ceil(example_count / batch_size) > max_steps and 2 * batch_size <= MAX_GROWN_BATCH_SIZE:
        batch_size *= 2
    steps_per_epoch = ceil(example_count / batch_size)
    if epochs * steps_per_epoch > max_steps:
        return batch_size, max(min(epochs, MIN_REDUCED_EPOCHS), preset.max_steps // steps_per_epoch)
    return batch_size, max(epochs, min(preset.max_epochs, ceil(preset.min_steps / steps_per_epoch)))


def _choose_validation_size(defaults: Settings, dataset: Dataset, requested_train_size: int | None) -> int:
    example_count = len(dataset.train_validation)
    if dataset.source.is_points:
        if not defaults.validation_size or 0 < (defaults.train_size or 0) <= example_count - defaults.validation_size:
            return defaults.validation_size  # the preset's own split
        # Only the points that are marked for it, because the last that a user placed are often all of one class.
        return max(0, min(dataset.validation_count, example_count - (requested_train_size or 0)))
    if dataset.validation_count:  # the dataset has its own validation split
        return dataset.validation_count
    if dataset.train_validation is dataset.test:  # too few examples to hold any out
        return 0
    if defaults.validation_size + (defaults.train_size or 2 * defaults.validation_size) <= example_count:
        return defaults.validation_size
    size = max(example_count // 10, int(example_count > 2))
    if dataset.source.embedded_drawings and example_count >= 4 * len(dataset.classes):
        size = max(size, len(dataset.classes))  # one drawing of each class
    return max(0, min(defaults.validation_size, size, example_count - (requested_train_size or 0)))


def choose_default_preset(dataset: Dataset) -> str:
    """Return the name of the preset that `dataset` is trained with if the user names none."""
    if dataset.is_text:
        return TEXT_PRESET
    preprocessor = dataset.preprocessor
    is_color = isinstance(preprocessor, ImagePreprocessor) and preprocessor.is_color
    return PHOTO_PRESET if is_color and min(preprocessor.input_shape[1:]) >= MIN_PHOTO_SIZE else DEFAULT_PRESET


@cache
def list_preset_names() -> list[str]:
    names = (path.stem for path in (RESOURCE_DIRECTORY / "presets").glob("*.toml"))
    return sorted(names, key=lambda name: (name != DEFAULT_PRESET, name))


def load_preset(name: str) -> Preset:
    """`name` is a bundled preset's name, or the path of a TOML file."""
    if name.lower() in list_preset_names():
        return _load_bundled_preset(name.lower())
    if not Path(name).suffix and not Path(name).exists():
        message = f"there is no “{name}”. {suggest_alternatives(name, list_preset_names())}"
        raise InputError(message, "preset", code="unknown-preset")
    return _read_preset(Path(name))


@cache
def _load_bundled_preset(name: str) -> Preset:
    return _read_preset(RESOURCE_DIRECTORY / "presets" / f"{name}.toml")


def _read_preset(path: Path) -> Preset:
    with report_file_errors(path):
        values = read_toml(path)
        description, rules = values.pop("description", ""), _pop_adaptation_rules(values)
        rules["image_size"] = _parse_image_size(values.pop("image-size", None))
        sections = {name: values.pop(name, {}) for name in ("few-drawings", "many-images", "regression", "list")}
        for name, section in sections.items():
            if not isinstance(section, dict):
                raise InputError(f"{name}: should be a table of settings.", code="invalid-value")
        if "cost" in values and "loss" in values:
            raise InputError("cost and loss are one setting, which is given twice.", code="duplicate-key")
        if not values:
            raise InputError("it holds no settings.", code="empty-file")
        settings, drawing_values = Settings().with_changes(values), sections["few-drawings"]
        drawing_settings = settings.with_changes(drawing_values) if drawing_values else None
        preset = Preset(path.stem, settings, str(description), small_drawing_settings=drawing_settings, **rules)
        return replace(
            preset,
            regression_variant=_create_variant(preset, sections["regression"]),
            many_images_variant=_create_variant(preset, sections["many-images"]),
            list_variant=_create_variant(preset, sections["list"]),
        )


def _create_variant(preset: Preset, values: dict[str, Any]) -> Preset | None:
    """Return `preset` with the settings and adaptation rules of the table `values`, or None if that is empty."""
    if not values:
        return None
    rules = _pop_adaptation_rules(values)
    return replace(preset, settings=preset.settings.with_changes(values), **rules)


def _parse_image_size(value: object) -> ImageShape | None:
    try:
        return ReadOptions.model_validate({"image_size": value}).image_size
    except ValidationError as error:
        raise InputError(convert_validation_error(error).reason, "image-size", code="invalid-value") from error


def _pop_adaptation_rules(values: dict[str, Any]) -> dict[str, Any]:
    """Remove the keys that say how a preset adapts to a dataset, and return them by their fields in `Preset`."""
    rules = {key: values.pop(key) for key in ("min-steps", "max-steps", "max-epochs", "l2-per-noise") if key in values}
    for key, value in rules.items():
        if key.endswith(("steps", "epochs")) and not isinstance(value, int):
            raise InputError(f"{key}: should be a whole number.", code="invalid-value")
        if not (isinstance(value, int | float) and 0 <= value < inf):
            raise InputError(f"{key}: should be a number that is 0 or more.", code="invalid-value")
    return {key.replace("-", "_"): value for key, value in rules.items()}


def read_toml(path: Path) -> dict[str, Any]:
    """Return the file's table, with its keys in lower case and with dashes, as flags are."""
    if path.stat().st_size > MAX_TOML_BYTES:
        raise InputError("it is larger than the limit for a preset or a lesson, 1 MB.", code="size-limit")
    try:
        table: dict[str, Any] = _normalize_keys(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}.", code="invalid-toml") from error
    return table


def _normalize_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_normalize_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        normalized = key.strip().lower().replace("_", "-")
        if normalized in table:
            raise InputError(f"{normalized}: it is given twice.", code="duplicate-key")
        table[normalized] = _normalize_keys(item)
    return table
