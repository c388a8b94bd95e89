"""The File menu's "Save as a lesson": writes a lesson file from the checked runs, and opens it."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from nnstudio.export.lesson_file import check_lesson_runs, encode_lesson
from nnstudio.gui.app.file_opening import open_toml
from nnstudio.gui.dialogs.files import ask_to_save
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.app_state import AppState
from nnstudio.storage.files import write_atomically


def ask_to_save_lesson(window: QWidget, state: AppState, saver: Saver) -> None:
    runs = [state.runs.by_id[run.id] for run in state.runs.shown]  # `shown` may substitute unsaved previews
    names = {run.id: state.runs.get_name(run) for run in runs}

    def write_lesson(path: Path) -> None:
        write_atomically(path, encode_lesson(runs, names, path))

    def save_to_path(path: Path) -> None:
        saver.write_file(path, write_lesson, partial(open_toml, state, path))

    with state.notifier.report_errors():
        check_lesson_runs(runs, names)
        ask_to_save(window, "Save as a lesson", "my lesson", {".toml": "Lesson"}, save_to_path)
