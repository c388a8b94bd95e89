"""The local paths of each run's data. A path can contain the account name, so run files hold only file names."""

import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from nnstudio.data.dataset import DataSource
from nnstudio.errors import InputError
from nnstudio.storage.files import get_data_directory, write_atomically
from nnstudio.training.run import Run

MAX_PATH_COUNT = 20  # stored for one data set


def get_location_key(run: Run) -> str:
    """Return the name under which the paths of `run`'s data are stored. Runs on equal data share it."""
    identity = run.fingerprint.train_validation + run.fingerprint.test if run.fingerprint else run.created.isoformat()
    return sha256(identity.encode()).hexdigest()[:32]


def strip_directories(source: DataSource, key: str) -> DataSource:
    """Return `source` with file names in place of its paths, which are stored under `key` in the user's directory."""
    paths = get_file_paths(source)
    stored = _read_paths(key) if paths else []
    updated = list(dict.fromkeys([*(str(path) for path in paths.values() if path.is_absolute()), *stored]))
    if updated[:MAX_PATH_COUNT] != stored:
        with suppress(InputError):  # not fatal: without this record, the window asks for the data's location
            write_atomically(
                _get_record_path(key), json.dumps(updated[:MAX_PATH_COUNT]).encode(), create_directory=True
            )
    return source.model_copy(update={field: Path(path.name) for field, path in paths.items()})


def restore_directories(source: DataSource, key: str, fallback_directory: Path) -> DataSource:
    """Return `source` with the paths stored under `key`, or else with those in `fallback_directory` that exist."""
    paths = get_file_paths(source)
    stored = list(map(Path, _read_paths(key))) if paths else []
    restored: dict[str, Path] = {}
    for field, name in paths.items():
        candidates = [path for path in stored if path.name == name.name]
        candidates.sort(key=lambda path: path in restored.values())  # a training and a test file may share a name
        existing = (path for path in [*candidates, fallback_directory.absolute() / name.name] if path.exists())
        restored[field] = next(existing, candidates[0] if candidates else Path(name.name))
    return source.model_copy(update=restored)


def get_file_paths(source: DataSource) -> dict[str, Path]:
    """Return the paths in `source` that name files or directories, by attribute name."""
    paths = {"path": source.path, "test_path": source.test_path}
    return {field: path for field, path in paths.items() if path and not source.is_generated}


def _get_record_path(key: str) -> Path:
    return get_data_directory() / "data-locations" / f"{key}.json"


def _read_paths(key: str) -> list[str]:
    """Return the stored paths, the most recent first. A missing or damaged record holds none."""
    try:
        return list(map(str, json.loads(_get_record_path(key).read_bytes())))
    except OSError, TypeError, ValueError:
        return []
