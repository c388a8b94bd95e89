"""Downloads the pretrained weights. This is the app's only use of the network."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from nnstudio.errors import InputError
from nnstudio.progress import ProgressCallback, ignore_progress
from nnstudio.training.transfer import weights

# Without these, huggingface_hub would make further requests for its telemetry, download in native code that cannot be
# cancelled, and report progress only every 10 MB.
HUB_OPTIONS = {"HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_DISABLE_XET": True, "DOWNLOAD_CHUNK_SIZE": 2**18}


def describe_download() -> str:
    return f"{weights.get_pretrained_id().name} ({weights.FILE_SIZE / 1e6:.0f} MB) from Hugging Face"


def download_weights(progress: ProgressCallback = ignore_progress) -> None:
    """Download the weights into the cache of huggingface_hub, over any damaged copy, and verify them.

    No token of the user's is sent.
    """
    from huggingface_hub import hf_hub_download  # slow to import

    class ProgressAdapter(tqdm):  # type: ignore[type-arg]
        """huggingface_hub reports the received bytes to a subclass of tqdm."""

        def __init__(self, *arguments: Any, initial: int = 0, **options: Any) -> None:
            super().__init__(disable=True)
            self._byte_count = initial

        def update(self, n: float | None = 1) -> None:
            self._byte_count += int(n or 0)
            progress(min(self._byte_count / weights.FILE_SIZE, 1))

    name = weights.get_pretrained_id().name
    try:
        with _configure_hub():
            path = hf_hub_download(
                name,
                weights.WEIGHTS_FILE_NAME,
                revision=weights.REVISION,
                token=False,
                force_download=True,
                tqdm_class=ProgressAdapter,
            )
    except Exception as error:  # its own errors, those of its HTTP client, and those of the file system
        is_system_error = isinstance(error, OSError) and error.strerror
        cause = f"{error}." if is_system_error else "Hugging Face could not be reached, or did not send them."
        raise InputError(
            f"The weights of {name} could not be downloaded. {cause} With no network, "
            f"copy its {weights.WEIGHTS_FILE_NAME} from another computer, and give the directory "
            f"with --backbone.",
            code="download-failed",
        ) from error
    weights.load_weights_file(Path(path))


@contextmanager
def _configure_hub() -> Iterator[None]:
    """Apply `HUB_OPTIONS`, and silence the warnings about each retry. A script may have its own use for the library."""
    from huggingface_hub import constants

    logger = logging.getLogger("huggingface_hub")
    previous_options, previous_level = {name: getattr(constants, name, None) for name in HUB_OPTIONS}, logger.level
    vars(constants).update(HUB_OPTIONS)
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        vars(constants).update(previous_options)
        logger.setLevel(previous_level)
