"""A run as one safetensors file. docs/formats.md describes the format."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import replace
from math import prod
from pathlib import Path

import numpy as np
from nnstudio_data import RESOURCE_DIRECTORY
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from nnstudio.errors import InputError, convert_validation_error, report_file_errors
from nnstudio.nn.arrays import Array, Shape
from nnstudio.storage.consistency import check_consistency
from nnstudio.storage.data_locations import get_file_paths, get_location_key, restore_directories, strip_directories
from nnstudio.storage.files import check_writable, write_atomically
from nnstudio.storage.migrations import TensorReader, migrate_run
from nnstudio.storage.network2 import is_network2_file, read_network2
from nnstudio.storage.schema import (
    BATCH_HISTORY_KEY,
    FORMAT_VERSION,
    HISTORY_KEYS,
    deserialize_run,
    get_history_tensors,
    get_model_tensors,
    serialize_run,
)
from nnstudio.training.history import MAX_BATCH_ROWS, create_batch_history, create_history
from nnstudio.training.resource_estimates import check_inference_memory
from nnstudio.training.run import Run

SUFFIX = ".safetensors"
BUNDLED_MODEL = RESOURCE_DIRECTORY / f"handwriting{SUFFIX}"
MALFORMED_FILE_ERRORS = (
    SafetensorError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def save_run(run: Run, path: Path, create_directory: bool = False) -> None:
    source = strip_directories(run.source, get_location_key(run))  # records the directories for `load_run`
    write_atomically(path, encode_run(replace(run, source=source)), create_directory)


def encode_run(run: Run) -> bytes:
    """Return the bytes of a run file, which names the files of the run's data without their directories."""
    tensors = get_model_tensors(run.build_model(requires_code=False))
    for key, attribute in HISTORY_KEYS.items():
        tensors |= get_history_tensors(key, getattr(run, attribute))
    if len(run.batch_history):
        tensors |= get_history_tensors(BATCH_HISTORY_KEY, run.batch_history)
    tensors = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}  # safetensors ignores strides
    header = {
        "format_version": FORMAT_VERSION,
        "run": serialize_run(_keep_file_names(run)),
        "checksums": {name: zlib.crc32(tensor) for name, tensor in tensors.items()},
    }
    return save(tensors, {"nnstudio": json.dumps(header)})


def load_run(path: Path, with_weights: bool = True) -> Run:
    with report_file_errors(path), _report_damage(), safe_open(path, "numpy") as file:
        shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118
        run, version = _read_run(file.metadata() or {}, shapes, file.get_tensor, with_weights)
        if version < FORMAT_VERSION:  # earlier versions hold whole paths
            return run
        return replace(run, source=restore_directories(run.source, get_location_key(run), path.parent))


def decode_run(content: bytes, max_header_bytes: int) -> Run:
    """Return the run in the bytes of a run file. Its source has file names only, and no file is accessed."""
    header_size = int.from_bytes(content[:8], "little")
    if max_header_bytes < header_size <= len(content):
        message = f"its header has {header_size:,} bytes, and the maximum is {max_header_bytes:,}."
        raise InputError(message, code="size-limit")
    with _report_damage():
        tensors = load(content)
        if any(tensor.dtype not in (np.float32, np.float64) for tensor in tensors.values()):
            raise ValueError("a tensor is neither float32 nor float64")
        metadata = json.loads(content[8 : 8 + header_size]).get("__metadata__") or {}  # `load` omits it
        # JSON can spell unpaired surrogates, which no file or terminal accepts. Encoding them raises `ValueError`.
        json.dumps(json.loads(metadata.get("nnstudio", "{}")), ensure_ascii=False).encode()
        shapes = {name: tensor.shape for name, tensor in tensors.items()}
        run, _ = _read_run(metadata, shapes, tensors.__getitem__, with_weights=True)
        return _keep_file_names(run)


def is_run_file(path: Path) -> bool:
    """Decide by the first bytes (an 8-byte header length, then JSON), or else by the suffix."""
    with suppress(OSError), path.open("rb") as file:
        if file.read(10)[4:] == b'\0\0\0\0{"':
            return True
    return path.suffix.lower() == SUFFIX


def check_replaceable(path: Path) -> None:
    """Raise unless `path` is absent, empty, or a run file."""
    check_writable(path)
    if path.exists() and path.stat().st_size:
        with suppress(OSError, SafetensorError), safe_open(path, "numpy") as file:
            if "nnstudio" in (file.metadata() or {}):
                return
        message = f"{path}: it exists and is not a run file, so it is not replaced. Choose another name."
        raise InputError(message, code="file-exists")


def open_model(path: Path | None) -> Run:
    """Load a run file or a model saved by network2.py. If `path` is None, load the bundled model."""
    if path is None:
        return load_run(BUNDLED_MODEL)
    with report_file_errors(path):
        if is_network2_file(path):
            return read_network2(path)
    return load_run(path)


def _keep_file_names(run: Run) -> Run:
    names = {field: Path(path.name) for field, path in get_file_paths(run.source).items()}
    return replace(run, source=run.source.model_copy(update=names))


@contextmanager
def _report_damage() -> Iterator[None]:
    """Convert the errors that a malformed run file causes to `InputError`."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"the run file is damaged. {convert_validation_error(error)}", code="damaged-run") from error
    except MALFORMED_FILE_ERRORS as error:
        raise InputError(f"it is damaged, or not a run file ({error}).", code="damaged-run") from error


def _read_run(
    metadata: Mapping[str, str], shapes: Mapping[str, Shape], read_tensor: TensorReader, with_weights: bool
) -> tuple[Run, int]:
    """Return the run, with its source as stored, and the file's format version. `shapes` is keyed by tensor name."""
    if "nnstudio" not in metadata:
        raise InputError("it is a safetensors file, but not a run saved by NN Studio.", code="not-a-run")
    header = json.loads(metadata["nnstudio"])
    version = header["format_version"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"its format is version {version}. Open it with a newer NN Studio.", code="newer-format")

    def require_intact(name: str, is_intact: bool) -> None:
        if not is_intact:
            raise InputError(f"the run file is damaged: {name} is not as it was saved.", code="damaged-run")

    def read_tensors(views: dict[str, Array]) -> None:
        for name, view in views.items():
            tensor = read_tensor(name)
            require_intact(name, tensor.shape == view.shape and zlib.crc32(tensor) == header["checksums"][name])
            view[...] = tensor

    # The run gets a new id. Only the run store decides which of its runs a file is.
    run = deserialize_run(migrate_run(header["run"], version, read_tensor))
    check_consistency(run)
    architecture = run.architecture

    # Before allocating, check that the file really holds as many values as its layers and histories claim.
    stored_count = sum(prod(shape) for name, shape in shapes.items() if name.startswith("layers."))
    if stored_count != architecture.size.parameter_count + architecture.size.buffer_count:
        raise InputError("the run file is damaged: its weights do not fit its layers.", code="damaged-run")
    check_inference_memory(architecture.size)
    layer_count = len(architecture.weight_shapes)
    for key, attribute in HISTORY_KEYS.items():
        row_count = shapes[f"{key}.epoch"][0]
        for name, column in get_history_tensors(key, create_history(run.task, layer_count)).items():
            require_intact(name, shapes[name] == (row_count, *column.shape[1:]))
        history = create_history(run.task, layer_count, row_count)
        read_tensors(get_history_tensors(key, history))
        run = run.model_copy(update={attribute: history})
    if (name := f"{BATCH_HISTORY_KEY}.loss") in header["checksums"]:
        run = replace(run, batch_history=create_batch_history(min(shapes[name][0], MAX_BATCH_ROWS)))
        read_tensors(get_history_tensors(BATCH_HISTORY_KEY, run.batch_history))
    if with_weights:
        run = replace(run, parameters=np.empty(stored_count, np.float32))
        read_tensors(get_model_tensors(run.build_model(requires_code=False)))
    return replace(run, status="unfinished") if run.is_active else run, version
