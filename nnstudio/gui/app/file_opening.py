"""Opens a file or image that is dropped, pasted or named at launch, according to its type."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData
from PySide6.QtGui import QImage

from nnstudio.data.dataset import DataSource
from nnstudio.data.images import decoding
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.photos import has_photo_inputs
from nnstudio.data.synthetic.colored_digits import is_for_colored_digits
from nnstudio.errors import report_file_errors
from nnstudio.gui.models.app_state import AppState
from nnstudio.lessons.schema import load_lesson
from nnstudio.nn.arrays import Array
from nnstudio.storage import run_file
from nnstudio.training.presets import load_preset, read_toml


def open_path(state: AppState, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in decoding.IMAGE_SUFFIXES:
        open_image(state, path)
    elif suffix == ".toml":
        open_toml(state, path)
    elif (suffix == ".json" and not _contains_drawings(path)) or run_file.is_run_file(path):
        state.store_watcher.open_run(path)
    else:
        state.data.open_source(DataSource(path=path))


def _contains_drawings(path: Path) -> bool:
    """Return whether a JSON file starts like a stroke file. Any other JSON file is opened as a network2.py model."""
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(rb'[^{]*\[|.*"(strokes|drawing)"', file.read(2000), re.DOTALL))
    return False


def open_image(state: AppState, path: Path) -> None:
    _load_image(state, partial(decoding.read_image, path), path.name)


def _load_image(state: AppState, read: Callable[[bool], Array], caption: str) -> None:
    """`read` takes whether to decode in colour."""
    with state.notifier.report_errors():
        preprocessor = state.active_network.image_preprocessor
        if is_for_colored_digits(preprocessor):
            state.sketch_model.open_image(partial(read, False), caption, ImagePreprocessor())
        elif has_photo_inputs(preprocessor):
            state.photo_model.open_image(partial(read, True), caption, preprocessor)
        else:
            state.sketch_model.open_image(partial(read, False), caption, preprocessor)


def open_toml(state: AppState, path: Path) -> None:
    """Open a lesson file or a preset file."""
    with state.notifier.report_errors():
        with report_file_errors(path):
            is_lesson = {"title", "text", "pages", "runs", "claims"} & set(read_toml(path))
        if is_lesson:
            state.lessons.add_lesson(load_lesson(str(path)), path)
        else:
            state.settings.select_preset(load_preset(str(path)))
            state.active_network.show_untrained_run()
            state.notifier.show_message(f"The controls now hold {path.name}.")


def can_open(mime_data: QMimeData) -> bool:
    return mime_data.hasImage() or any(url.isLocalFile() for url in mime_data.urls())


def open_mime_data(state: AppState, mime_data: QMimeData | None) -> None:
    """Open the files or the image of a drop or of the clipboard."""
    if mime_data is None or not can_open(mime_data):
        state.notifier.show_error("The clipboard contains neither an image nor a file.")
    elif paths := [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]:
        are_drawings = all(path.suffix.lower() in (".jsonl", ".ndjson") for path in paths)
        if are_drawings and (len(paths) > 1 or state.symbols.is_collecting):
            with state.notifier.report_errors():
                state.symbols.open_files(paths)
            return
        for path in paths:
            open_path(state, path)
    else:
        image = QImage(mime_data.imageData())
        _load_image(state, lambda color: decoding.decode_image(_encode_png(image), color), "Pasted image")


def _encode_png(image: QImage) -> io.BytesIO:
    """Encode `image`, so that it is decoded exactly like an image file. Quality 100 skips PNG's slow compression."""
    image.save(buffer := QBuffer(), "PNG", 100)  # type: ignore[call-overload]
    return io.BytesIO(buffer.data().data())
