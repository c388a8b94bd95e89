"""The form that fills the teacher's own sheet. It lists the unmatched students before anything is saved."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from nnstudio.errors import InputError
from nnstudio.grading.grade import Grade
from nnstudio.grading.roster import fill_roster
from nnstudio.gui.dialogs.files import ask_to_save
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.lessons.schema import Lesson
from nnstudio.storage.files import write_atomically


def ask_to_fill_roster(parent: QWidget, saver: Saver, lesson: Lesson, grades: Sequence[Grade], path: Path) -> None:
    column, summary = QLineEdit(), QPlainTextEdit()
    column.setPlaceholderText("The heading of an existing or a new column")
    summary.setReadOnly(True)
    summary.setTabChangesFocus(True)
    line_height = parent.fontMetrics().height()
    summary.setMinimumHeight(16 * line_height)
    fill_sheet = partial(fill_roster, path, lesson, grades)

    def update_summary() -> None:
        try:
            summary.setPlainText(fill_sheet(column.text()).format_summary())
        except InputError as error:
            summary.setPlainText(str(error))

    def ask_for_path() -> None:
        content = fill_sheet(column.text()).content
        write = partial(saver.write_file, write=lambda output_path: write_atomically(output_path, content))
        ask_to_save(parent, "Save the roster", f"{path.stem} graded", {".csv": "Table"}, write)

    update_summary()
    column.textEdited.connect(update_summary)
    text = f"A copy of {path.name} gets the scores in one column. All its other cells stay as they are."
    dialog = FormDialog(parent, "Fill a roster", text, {"Column": column, "Result": summary}, "Save…", ask_for_path)
    dialog.setMinimumWidth(46 * line_height)
