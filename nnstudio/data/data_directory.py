"""The location of everything that the app stores for the user."""

import os
from pathlib import Path

from platformdirs import user_data_path


def get_data_directory() -> Path:
    return Path(os.environ.get("NNSTUDIO_HOME") or user_data_path("nnstudio", appauthor=False))
