"""The user's copy of pretrained weights that came from a directory, which later commands and the window then find."""

from pathlib import Path

from nnstudio.storage.files import write_atomically
from nnstudio.training.transfer.weights import get_installed_path, load_weights_file


def install_weights(directory: Path) -> None:
    """Verify and load the weights in `directory`, and copy them to the user's data directory."""
    content, path = load_weights_file(directory), get_installed_path()
    if not (path.is_file() and path.read_bytes() == content):
        write_atomically(path, content, create_directory=True)
