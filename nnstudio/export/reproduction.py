"""The settings that reproduce a run, as a preset file and as a command line."""

import csv
import io
import os
import re
import shlex
import subprocess

import tomli_w

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.errors import InputError
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.presets import DEFAULT_PRESET, MIN_MANY_IMAGES, Preset, list_preset_names, load_preset
from nnstudio.training.run import Run
from nnstudio.training.settings import MNIST_SETTINGS, SETTING_SPECS, Settings, to_flag_name
from nnstudio.training.task_settings import adapt_defaults

FIELDS_WITHOUT_FLAGS = {
    "embedded_drawings",
    "has_text_labels",
    "ignores_duplicates",
    "reader_version",
}  # of `DataSource`
DATA_DEPENDENT_SETTINGS = ("random_flip", "random_shift", "context")  # a preset adapts these to the data


def encode_preset(run: Run) -> bytes:
    settings = require_reproducible_settings(run).with_changes({"train_size": run.split_sizes.train})
    values = settings.model_dump(by_alias=True, exclude_none=True)
    if run.source.image_size:
        values = {"image-size": format_image_size(run.source.image_size)} | values
    if run.source.path:
        values = {"description": f"For training on {run.source.name}."} | values
    return tomli_w.dumps(values).encode()


def format_train_command(run: Run) -> str:
    """Return the `nnstudio train` command that reproduces `run`, quoted for this platform's shell."""
    settings = require_reproducible_settings(run)
    if run.source.is_in_memory:
        raise InputError("This run's data was passed in from Python, so no command repeats it.", code="data-in-memory")
    if run.source.points is not None:
        raise InputError(
            "This run's points were placed by hand, so no command repeats it. Save the run itself.",
            code="not-reproducible",
        )
    preset = run.family if run.family in list_preset_names() else "classic"
    explicit_names = _find_changed_settings(run, settings, load_preset(preset))
    if "cost" in explicit_names:
        explicit_names.add("output")
    if run.source.path or "validation_size" in explicit_names:  # a preset would fit these to the data
        explicit_names |= {"epochs", "train_size", "validation_size"}
    if run.source.embedded_drawings and (drawing_settings := load_preset(preset).small_drawing_settings):
        explicit_names |= set(settings.find_differences(drawing_settings))
    is_list = isinstance(run.preprocessor, TextPreprocessor) and run.preprocessor.is_list
    if is_list and (list_variant := load_preset(preset).list_variant):
        explicit_names |= set(settings.find_differences(list_variant.settings))
    if isinstance(run.task, RegressionTask):
        defaults = (load_preset(preset).regression_variant or load_preset(preset)).settings
        explicit_names = set(settings.find_differences(adapt_defaults(defaults, RegressionTask))) - set(MNIST_SETTINGS)
        explicit_names |= {"batch_size", "epochs", "l2", "train_size", "validation_size"}
    explicit_names |= {name for name in DATA_DEPENDENT_SETTINGS if getattr(settings, name)}

    is_color = isinstance(run.preprocessor, ImagePreprocessor) and run.preprocessor.is_color
    is_default = preset == DEFAULT_PRESET and not is_color  # colour images have another default
    arguments = ["nnstudio", "train", *([] if is_default else ["--preset", preset])]
    for name in SETTING_SPECS:
        arguments += [f"--{to_flag_name(name)}", settings.format_value(name)] if name in explicit_names else []
    for name, value in run.source.model_dump(by_alias=True, exclude_none=True, exclude=FIELDS_WITHOUT_FLAGS).items():
        text = format_image_size(value) if name == "image_size" else _format_argument(value)
        arguments += [f"--{to_flag_name(name)}", text]
    return " ".join(map(quote_for_windows, arguments)) if os.name == "nt" else shlex.join(arguments)


def _find_changed_settings(run: Run, settings: Settings, preset: Preset) -> set[str]:
    """Return the names of the `settings` that differ from `preset`, or from its table for many images."""
    names, variant = set(settings.find_differences(preset.settings)), preset.many_images_variant
    if not (variant and isinstance(run.preprocessor, ImagePreprocessor) and run.split_sizes.train >= MIN_MANY_IMAGES):
        return names
    if settings.optimizer == variant.settings.optimizer:
        return set(settings.find_differences(variant.settings))
    return names | {"optimizer"}  # that flag turns the table off


def quote_for_windows(argument: str) -> str:
    """Quote `argument` for both cmd and PowerShell, to which &, ^, parentheses and commas are special."""
    if re.fullmatch(r"[\w.:/\\-]+", argument):
        return argument
    return subprocess.list2cmdline([f" {argument}"]).replace(" ", "", 1)  # it quotes only if there is a space


def format_image_size(image_size: tuple[int, int]) -> str:
    return "x".join(map(str, image_size))


def _format_argument(value: object) -> str:
    if isinstance(value, tuple):
        csv.writer(names := io.StringIO()).writerow(value)
        return names.getvalue().strip()
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def require_reproducible_settings(run: Run) -> Settings:
    run.custom.require_absent("This export")
    if run.is_continuation:
        raise InputError(
            "This run's weights came from elsewhere, so no settings repeat it. Save the run itself.",
            code="not-reproducible",
        )
    return run.settings
