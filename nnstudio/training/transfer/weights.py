"""Finds, verifies and loads the pretrained weights on this computer. Nothing here uses the network."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from threading import RLock

from pydantic import BaseModel, ConfigDict, Field
from safetensors.numpy import load

from nnstudio.data.data_directory import get_data_directory
from nnstudio.errors import InputError, report_file_errors
from nnstudio.nn.arrays import Array
from nnstudio.nn.resnet import create_resnet18_state

WEIGHTS_FILE_NAME = "model.safetensors"
REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"  # the commit of the repository
FILE_SIZE = 46_807_446  # in bytes


class BackboneId(BaseModel):
    """What a run stores in place of its backbone's weights."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(max_length=200)  # of the repository on Hugging Face
    checksum: str = Field(pattern="^[0-9a-f]{64}$")  # the SHA-256 of its weights file


PRETRAINED = BackboneId(
    name="timm/resnet18.a1_in1k", checksum="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
)

_states: dict[BackboneId, Array] = {}  # each is loaded once, and shared by all models
_lock = RLock()


def get_pretrained_id() -> BackboneId:
    """Return the backbone that new runs use."""
    return PRETRAINED


def get_installed_path() -> Path:
    """Return the path of the user's copy of weights that came from `--backbone`."""
    return get_data_directory() / "backbones" / f"{PRETRAINED.checksum[:16]}.safetensors"


def has_weights() -> bool:
    """Return whether the weights are on this computer, without verifying them."""
    return PRETRAINED in _states or any(_iter_weights_files())


def load_state(backbone: BackboneId | None) -> Array:
    """Return the state vector of `backbone`. Raises `InputError` if its weights are absent or wrong."""
    if backbone != PRETRAINED:
        description = f"{backbone.name} with the SHA-256 {backbone.checksum[:12]}…" if backbone else "that has no name"
        message = f"This run needs a backbone {description}, which this version of NN Studio does not have."
        raise InputError(message, code="unknown-backbone")
    with _lock:
        if PRETRAINED not in _states:
            _load_first_intact_file()
        return _states[PRETRAINED]


def can_load(backbone: BackboneId | None) -> bool:
    """Return whether a run with `backbone`, or with none, can compute its outputs on this computer."""
    try:
        return backbone is None or load_state(backbone) is not None
    except InputError:
        return False


def load_weights_file(path: Path) -> bytes:
    """Verify the file at `path`, or in the directory `path`, and use it in this process. Return its content."""
    if path.is_dir():
        if not (path / WEIGHTS_FILE_NAME).exists():
            message = f"{path}: it has no {WEIGHTS_FILE_NAME}. Put that file of {PRETRAINED.name} in it."
            raise InputError(message, code="missing-backbone")
        path /= WEIGHTS_FILE_NAME
    with report_file_errors(path):
        size = path.stat().st_size
        content = path.read_bytes() if size == FILE_SIZE else b""
        if (checksum := sha256(content).hexdigest()) != PRETRAINED.checksum:
            reason = f"its SHA-256 starts with {checksum[:12]}, not {PRETRAINED.checksum[:12]}"
            raise InputError(
                f"it is damaged, or is not the weights of {PRETRAINED.name}: "
                f"{reason if content else f'it has {size:,} bytes, not {FILE_SIZE:,}'}. Replace or delete it.",
                code="wrong-backbone",
            )
    with _lock:
        if PRETRAINED not in _states:
            _states[PRETRAINED] = create_resnet18_state(load(content))
    return content


def _load_first_intact_file() -> None:
    error = InputError(
        f"This run needs the pretrained weights of {PRETRAINED.name}, which are not on this computer. "
        "Train with the transfer preset to download them, or give their directory with --backbone.",
        code="missing-backbone",
    )
    for path in _iter_weights_files():
        try:
            load_weights_file(path)
            return
        except InputError as file_error:
            error = file_error
    raise error


def _iter_weights_files() -> Iterator[Path]:
    """Yield those that exist of the user's copy and the file in the local cache of huggingface_hub."""
    if get_installed_path().is_file():
        yield get_installed_path()
    from huggingface_hub import try_to_load_from_cache  # slow to import

    if isinstance(path := try_to_load_from_cache(PRETRAINED.name, WEIGHTS_FILE_NAME, revision=REVISION), str):
        yield Path(path)
