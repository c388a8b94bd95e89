"""The names under which a run is stored, in format version 3. docs/formats.md describes the format.

Each table maps a stored key to the attribute that holds its value at run time. An attribute can be renamed freely, if
its entry here follows. A stored key cannot: that takes a new format version, and a migration.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from nnstudio.data.dataset import DataSource
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.nn.arrays import Array
from nnstudio.nn.module import Module
from nnstudio.tasks.registry import TASK_TYPES
from nnstudio.training.history import create_history
from nnstudio.training.run import Run
from nnstudio.training.settings import Settings

FORMAT_VERSION = 3


class Nested(NamedTuple):
    """An attribute that holds an object, or a list of objects, with keys of its own."""

    attribute: str
    keys: Keys


type Keys = Mapping[str, str | Nested]


def _list_unchanged(names: str) -> dict[str, str]:
    """Return the entries of attributes that have the same names as their keys."""
    return {name: name for name in names.split()}


SOURCE_KEYS: Keys = {
    "data": "path",
    "test_data": "test_path",
    "count": "point_count",
    "drawings": "embedded_drawings",
    **_list_unchanged("label_column task inputs columns leave_out handwriting turn flip invert as_stored encoding"),
    **_list_unchanged("image_size color noise points has_text_labels reader_version ignores_duplicates"),
}
RUN_KEYS: Keys = {
    **_list_unchanged("created name family group variant status message first_epoch first_seconds epoch seconds"),
    "source": Nested("source", SOURCE_KEYS),
    "fingerprint": Nested("fingerprint", {"pool": "train_validation", "test": "test"}),
    "backbone": Nested("backbone", _list_unchanged("name checksum")),
    "split": Nested("split_sizes", _list_unchanged("train validation test pen_styles scribbles drawings sequences")),
    "custom": "custom",
    "continues": "is_continuation",
    "kept_epoch": "restored_epoch",
    "scores": "metrics",
}
# Stored beside the run's own keys, as is "task".
TASK_KEYS: Keys = {
    "classes": "classes",
    "chance": "baseline",
    "rare_classes": "rare_class_indices",
    **_list_unchanged("target_name target_mean target_std predicts_sigma vocabulary pair_loss"),
}

FRAMING_KEYS: Keys = {
    "width": "aspect_ratio",
    "width_kept": "aspect_ratio_variation",
    "slant": "slant",
    "slant_kept": "slant_variation",
}
IMAGE_KEYS: Keys = {
    "kind": "kind",
    "shape": "image_shape",
    **_list_unchanged("channels mean std"),
    "handwriting": "is_handwriting",
    "box": "character_fraction",
    "pen": "pen_fraction",
    "paper": "background",
    "framing": Nested("framing", FRAMING_KEYS),
    "soft": "blurs_drawings",
}
COLUMN_KEYS: Keys = {
    **_list_unchanged("name categories decimal unit"),
    "low": "minimum",
    "high": "maximum",
    "usual": "typical",
}
TABULAR_KEYS: Keys = {
    **_list_unchanged("kind is_scaled header"),
    "columns": Nested("columns", COLUMN_KEYS),
    "fitted": "features",
    "is_named": "has_header",
    "label": "target_name",
    "target": Nested("target_column", COLUMN_KEYS),
}
PREPROCESSORS: dict[str, tuple[type[Preprocessor], Keys]] = {  # by the "kind" in "inputs"
    "pictures": (ImagePreprocessor, IMAGE_KEYS),
    "features": (TabularPreprocessor, TABULAR_KEYS),
    "text": (TextPreprocessor, _list_unchanged("kind is_list vocabulary context is_sequential")),
}

# Tensor names are "layers.N.PARAMETER" and "HISTORY.COLUMN". Other parameters and columns keep their run-time names.
STORED_PARAMETER_NAMES = {"weight": "weights", "bias": "biases"}
STORED_COLUMN_NAMES = {"gradient_norm": "speed", "saturated_fraction": "stuck"}
HISTORY_KEYS = {"history": "history", "estimates": "interim_history"}
BATCH_HISTORY_KEY = "batches"  # its tensors are optional


def serialize_run(run: Run) -> dict[str, Any]:
    """Return the header's "run"."""
    _, preprocessor_keys = PREPROCESSORS[run.preprocessor.kind]
    return {
        **_to_stored(run.model_dump(mode="json", exclude={"settings", "task", "preprocessor"}), RUN_KEYS),
        "settings": run.settings.to_flag_values(),
        "task": run.task.name,
        **_to_stored(run.task.model_dump(mode="json"), TASK_KEYS),
        "inputs": _to_stored(run.preprocessor.model_dump(mode="json"), preprocessor_keys),
    }


def deserialize_run(stored: Mapping[str, Any]) -> Run:
    """Return the run that the header's "run" describes, with a new id, an empty history and no parameters."""
    stored = dict(stored)
    task_values = {key: stored.pop(key) for key in TASK_KEYS if key in stored}
    task = TASK_TYPES[stored.pop("task")].model_validate(_from_stored(task_values, TASK_KEYS))
    history = create_history(task, 1)
    return Run(
        settings=Settings.model_validate(stored.pop("settings")),
        preprocessor=deserialize_preprocessor(stored.pop("inputs")),
        task=task,
        history=history,
        interim_history=history,
        **_from_stored(stored, RUN_KEYS),
    )


def deserialize_preprocessor(stored: Mapping[str, Any]) -> Preprocessor:
    preprocessor_type, keys = PREPROCESSORS[stored["kind"]]
    return preprocessor_type.model_validate(_from_stored(stored, keys))


def serialize_source(source: DataSource) -> dict[str, Any]:
    """Return the values of `source` that are not at their defaults."""
    return dict(_to_stored(source.model_dump(mode="json", exclude_defaults=True), SOURCE_KEYS))


def deserialize_source(stored: Mapping[str, Any]) -> DataSource:
    return DataSource.model_validate(_from_stored(stored, SOURCE_KEYS))


def get_model_tensors(model: Module) -> dict[str, Array]:
    """Return views of the parameters and buffers of `model`, by their tensor names."""
    tensors = {}
    for index, arrays in enumerate(filter(None, map(_get_own_arrays, model.iter_modules()))):
        for name, array in arrays.items():
            stored_name = STORED_PARAMETER_NAMES.get(name, name)
            tensors[f"layers.{index}.{name if stored_name in arrays else stored_name}"] = array
    return tensors


def _get_own_arrays(module: Module) -> dict[str, Array]:
    parameters = {name: parameter.data for name, parameter in module.named_parameters(recurse=False)}
    return parameters | dict(module.named_buffers(recurse=False))


def get_history_tensors(key: str, history: Array) -> dict[str, Array]:
    """Return views of the columns of `history`, by their tensor names. `key` is the history's stored name."""
    return {f"{key}.{STORED_COLUMN_NAMES.get(name, name)}": history[name] for name in history.dtype.names or ()}


def _to_stored(values: Any, keys: Keys) -> Any:
    """Raises `KeyError` for an attribute that has no entry in `keys`."""
    if isinstance(values, list):
        return [_to_stored(item, keys) for item in values]
    if values is None:
        return None
    keys_by_attribute = {entry if isinstance(entry, str) else entry.attribute: key for key, entry in keys.items()}
    stored = {}
    for attribute, value in values.items():
        entry = keys[key := keys_by_attribute[attribute]]
        stored[key] = value if isinstance(entry, str) else _to_stored(value, entry.keys)
    return stored


def _from_stored(stored: Any, keys: Keys) -> Any:
    """Raises `KeyError` for a key that the format does not have."""
    if isinstance(stored, list):
        return [_from_stored(item, keys) for item in stored]
    if stored is None:
        return None
    values = {}
    for key, value in stored.items():
        if isinstance(entry := keys[key], str):
            values[entry] = value
        else:
            values[entry.attribute] = _from_stored(value, entry.keys)
    return values
