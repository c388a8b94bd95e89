"""Run files of older format versions, upgraded as they are read. No other code knows how those versions differ."""

from collections.abc import Callable
from math import isfinite
from typing import Any

from nnstudio.nn.arrays import Array

type StoredRun = dict[str, Any]  # the header's "run". The tensors are the same in every version
type TensorReader = Callable[[str], Array]

VERSION_1_METRICS = [f"{split}_{name}" for split in ("train", "validation", "test") for name in ("loss", "accuracy")]


def migrate_run(stored: StoredRun, version: int, read_tensor: TensorReader) -> StoredRun:
    """Return `stored`, which has the format `version`, in the current format."""
    if version <= 1:
        stored = migrate_from_version_1(stored, read_tensor)
    if version <= 2:
        stored = migrate_from_version_2(stored)
    return stored


def migrate_from_version_1(stored: StoredRun, read_tensor: TensorReader) -> StoredRun:
    run = dict(stored)
    del run["id"]
    run["inputs"] = {"kind": "pictures", **run.pop("preparation")}
    if run["source"]["data"] or run["source"]["test_data"]:  # version 1 read every table as images, and rotated none
        run["source"] = run["source"] | {"inputs": "pictures", "as_stored": True}

    # Version 1 showed an epoch's metrics even for weights from the middle of the next epoch. Those weights get none.
    epoch_count = len(read_tensor("history.epoch"))
    if epoch := run["kept_epoch"] or (epoch_count if run["epoch"] == epoch_count else 0):
        metrics = {name: float(read_tensor(f"history.{name}")[epoch - 1]) for name in VERSION_1_METRICS}
        run["scores"] = {name: value for name, value in metrics.items() if isfinite(value)}
    return run


def migrate_from_version_2(stored: StoredRun) -> StoredRun:
    run: StoredRun = stored | {"task": "classification", "source": migrate_source_from_version_2(stored["source"])}
    if run["inputs"]["kind"] == "features":
        run["inputs"] = _redact_unused_categories(run["inputs"])
    else:
        run["inputs"] = migrate_image_inputs_from_version_2(run["inputs"])
    return run


def migrate_source_from_version_2(source: dict[str, Any]) -> dict[str, Any]:
    """Return `source`, from a run file or an exported script, with the options that read its files as version 2 did."""
    if not (source.get("data") or source.get("test_data")) or str(source.get("data")).lower().startswith("points:"):
        return source
    source = source | {"ignores_duplicates": True}  # version 2 split its data row by row
    return source if source.get("drawings") else source | {"reader_version": 2}


def migrate_image_inputs_from_version_2(inputs: dict[str, Any]) -> dict[str, Any]:
    """Version 2 had only square greyscale images, and stored one length."""
    return {key: value for key, value in inputs.items() if key != "side"} | {"shape": [inputs["side"]] * 2}


def _redact_unused_categories(inputs: dict[str, Any]) -> dict[str, Any]:
    """Version 2 stored the name of every category, even of those that feed no input."""
    used = {(feature[0], feature[1]) for feature in inputs["fitted"]}
    columns = []
    for index, column in enumerate(inputs["columns"]):
        names = [name if (index, code) in used else "" for code, name in enumerate(column["categories"])]
        columns.append(column | {"categories": names})
    return inputs | {"columns": columns}
