"""The registry of export formats, by file suffix."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from nnstudio.data.dataset import Dataset
from nnstudio.errors import InputError
from nnstudio.export.numpy import encode_npz
from nnstudio.export.reproduction import encode_preset
from nnstudio.export.tables import encode_history
from nnstudio.storage.files import write_atomically
from nnstudio.training.run import Run

RunWriter = Callable[[Run, Path, Dataset | None], list[Path]]  # returns the paths of the files that it wrote


class ExportFormat(NamedTuple):
    description: str  # as shown in menus and file dialogs
    write_run: RunWriter


def _create_writer(encode_run: Callable[[Run], bytes]) -> RunWriter:
    def write_run(run: Run, path: Path, dataset: Dataset | None) -> list[Path]:
        write_atomically(path, encode_run(run))
        return [path]

    return write_run


def _encode_onnx(run: Run) -> bytes:
    from nnstudio.export.onnx import encode_onnx  # slow to import

    return encode_onnx(run)


def _write_pytorch_script(run: Run, path: Path, dataset: Dataset | None) -> list[Path]:
    from nnstudio.export.pytorch import write_pytorch_script  # imports the training code, which launch does without

    return write_pytorch_script(run, path, dataset)


def _write_report(run: Run, path: Path, dataset: Dataset | None) -> list[Path]:
    from nnstudio.export.report.document import render_report  # slow to import

    write_atomically(path, render_report([run], loaded_dataset=dataset))
    return [path]


EXPORT_FORMATS = {
    ".onnx": ExportFormat("ONNX model", _create_writer(_encode_onnx)),
    ".npz": ExportFormat("Weights for NumPy", _create_writer(encode_npz)),
    ".toml": ExportFormat("Settings as a preset", _create_writer(encode_preset)),
    ".csv": ExportFormat("History as a table", _create_writer(encode_history)),
    ".py": ExportFormat("PyTorch script", _write_pytorch_script),
    ".html": ExportFormat("Report", _write_report),
}


def export_run(run: Run, path: Path, dataset: Dataset | None = None) -> list[Path]:
    """Write `run` to `path`, in the format that its suffix names. Return `path`, and any file written beside it.

    `dataset` is the run's data, if it is at hand. Otherwise the formats that need it read the run's source.
    """
    if (export_format := EXPORT_FORMATS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(EXPORT_FORMATS)}.", code="unsupported-format")
    return export_format.write_run(run, path, dataset)
