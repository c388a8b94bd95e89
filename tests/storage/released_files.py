"""Access to the files in version_2, which release 2.0.0 saved. Never regenerate them with later code.

The release ran in /data/course, with `home` as its data directory. Between them, the runs and lessons give every
stored key a value other than its default. expected.json holds what the release computed from each run.
"""

import json
import shutil
from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import load_file, save_file

FIXTURE_DIRECTORY = Path(__file__).parent / "version_2"
ORIGINAL_DIRECTORY = "/data/course/"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text("utf-8"))


def read_header(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["nnstudio"])


def install_fixtures(directory, home, run_names=()):
    """Copy the data to `directory` and the user's files to `home`, with only the runs in `run_names`.

    The absolute paths in each run's header are rewritten to point at the copies. Return the paths of the runs.
    """
    shutil.copytree(FIXTURE_DIRECTORY, directory, ignore=shutil.ignore_patterns("home"), dirs_exist_ok=True)
    shutil.copytree(FIXTURE_DIRECTORY / "home", home, ignore=shutil.ignore_patterns("*.safetensors"))
    paths = [home / "runs" / f"{name}.safetensors" for name in run_names]
    for path in paths:
        original = FIXTURE_DIRECTORY / "home" / "runs" / path.name
        header = read_header(original)
        source = header["run"]["source"]
        for key in ("data", "test_data"):
            if source[key] and source[key].startswith(ORIGINAL_DIRECTORY):
                source[key] = resolve_path(source[key].removeprefix(ORIGINAL_DIRECTORY), directory, home)
        save_file(load_file(original), path, {"nnstudio": json.dumps(header)})
    return paths


def resolve_path(relative_path, directory, home):
    """Return the installed location of a path that is relative to the fixture directory."""
    if relative_path.startswith("points:"):
        return relative_path
    is_in_home = relative_path.startswith("home/")
    return str(home / relative_path.removeprefix("home/") if is_in_home else directory / relative_path)
