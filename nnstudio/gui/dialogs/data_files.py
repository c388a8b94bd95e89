"""File dialogs for data: a file, a directory, a test file, an image, or a run's data that has moved."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from nnstudio.data.dataset import DataSource
from nnstudio.data.images.decoding import IMAGE_SUFFIXES
from nnstudio.gui.dialogs.files import ask_for_directory, ask_to_open
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.models.data import DataModel, MissingFileRequest

DATA_FILE_FILTER = (
    "Data (*.csv *.tsv *.tab *.txt *.md *.data *.tra *.tes *.xlsx *.xls *.ods *.arff *.npz *.npy *.mat *.pkl *ubyte "
    "*.gz *.zip *.tar *.tgz *.tm *.json *.jsonl *.ndjson)"
)


def ask_for_data_file(parent: QWidget, data_model: DataModel) -> None:
    ask_to_open(parent, "Open data", DATA_FILE_FILTER, lambda path: data_model.open_source(DataSource(path=path)))


def ask_for_data_directory(parent: QWidget, data_model: DataModel) -> None:
    ask_for_directory(parent, "Open data", lambda path: data_model.open_source(DataSource(path=path)))


def ask_for_test_data(parent: QWidget, data_model: DataModel) -> None:
    ask_to_open(parent, "Open test data", DATA_FILE_FILTER, lambda path: data_model.reopen_source(test_path=path))


def ask_for_image(parent: QWidget, on_chosen: Callable[[Path], None]) -> None:
    ask_to_open(parent, "Open an image", f"Images ({' '.join(f'*{suffix}' for suffix in IMAGE_SUFFIXES)})", on_chosen)


def ask_for_moved_data(parent: QWidget, data_model: DataModel, request: MissingFileRequest) -> None:
    old_path: Path = getattr(request.source, request.field_name)

    def load_from_path(path: Path) -> None:
        data_model.fetch_dataset(request.source.model_copy(update={request.field_name: path}), request.on_loaded)

    def ask_for_path() -> None:
        if old_path.suffix or old_path.name.endswith("ubyte"):
            ask_to_open(parent, f"Find {old_path.name}", DATA_FILE_FILTER, load_from_path)
        else:
            ask_for_directory(parent, f"Find {old_path.name}", load_from_path)

    FormDialog(
        parent,
        "Where is this run's data?",
        f"It learnt from {old_path}, which is no longer there.",
        {},
        "Find it…",
        ask_for_path,
    )
