"""The flags that change a preset's settings."""

import argparse

from nnstudio.training.presets import DEFAULT_PRESET, PHOTO_PRESET, list_preset_names
from nnstudio.training.settings import FORMULA_SETTINGS, SETTING_ALIASES, SETTING_SPECS, Settings

# The field of `Settings` that each flag sets. A flag, in snake case, is also the setting's key in JSON output.
SETTING_FLAGS = {
    "--hidden": "hidden",
    "--context": "context",
    "--activation": "activation",
    "--batch-norm": "batch_norm",
    "--cost": "cost",
    "--output": "output",
    "--optimizer": "optimizer",
    "--learning-rate": "learning_rate",
    "--batch-size": "batch_size",
    "--epochs": "epochs",
    "--init": "init",
    "--schedule": "schedule",
    "--warmup": "warmup",
    "--steering": "steering",
    "--seed": "seed",
    "--l2": "l2",
    "--dropout": "dropout",
    "--patience": "patience",
    "--random-flip": "random_flip",
    "--random-shift": "random_shift",
    "--distortion": "distortion",
    "--pen-styles": "pen_styles",
    "--scribbles": "scribbles",
    "--my-drawings": "my_drawings",
    "--label-noise": "label_noise",
    "--made-inputs": "made_inputs",
    "--train-size": "train_size",
    "--validation-size": "validation_size",
    "--test-size": "test_size",
}
METAVARS = {"--hidden": "LAYERS", "--steering": "CHANGES", "--made-inputs": "WORDS"}


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument(
        "--preset",
        metavar="NAME",
        help=f"the starting values: {', '.join(list_preset_names())} or a .toml file "
        f"(default: {DEFAULT_PRESET}, or {PHOTO_PRESET} for colour images)",
    )
    for flag, field in SETTING_FLAGS.items():
        spec = SETTING_SPECS[field]
        if Settings.model_fields[field].annotation is bool:
            group.add_argument(flag, dest=field, nargs="?", const="yes", metavar="yes|no", help=spec.help)
        else:
            choices = [*spec.choices, "FORMULA"] if field in FORMULA_SETTINGS else spec.choices
            aliases = [f"--{alias}" for alias, name in SETTING_ALIASES.items() if name == field]
            metavar = "|".join(choices) or METAVARS.get(flag, "N")
            group.add_argument(flag, *aliases, dest=field, metavar=metavar, help=spec.help)


def parse_setting_changes(arguments: argparse.Namespace) -> dict[str, str]:
    """Return the text of each setting flag that was given, by field name."""
    return {field: text for field in SETTING_FLAGS.values() if (text := getattr(arguments, field)) is not None}


def convert_settings_to_json(settings: Settings) -> dict[str, object]:
    return {
        flag.removeprefix("--").replace("-", "_"): getattr(settings, field) for flag, field in SETTING_FLAGS.items()
    }
