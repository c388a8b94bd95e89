"""The controls that choose the assignment and its hand-ins, and the progress of grading."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from nnstudio.gui.dialogs.files import ask_for_directory, ask_to_open
from nnstudio.gui.models.grading import GradingModel
from nnstudio.gui.widgets.controls import ComboBox, create_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label
from nnstudio.gui.widgets.layout import create_row
from nnstudio.lessons.course import COURSE_ORDER
from nnstudio.lessons.schema import Lesson, load_lesson

PROGRESS_INTERVAL_MILLISECONDS = 100


class SourceBar(QWidget):
    def __init__(self, model: GradingModel) -> None:
        super().__init__()
        self._model = model
        self._assignments: list[Lesson] = []
        self._bundled: list[tuple[str, Lesson]] = []  # each with its number
        tooltip = "The assignment that the hand-ins are graded against"
        self._combo_box = describe_widget(ComboBox(min_characters=26), "Assignment", tooltip, "graded_assignment")
        self._combo_box.setPlaceholderText("Choose the assignment")
        self._combo_box.activated.connect(self._select_assignment)
        choose_directory = partial(ask_for_directory, self, "Grade a directory", model.set_path)
        choose_zip = partial(ask_to_open, self, "Grade a zip", "Zip files (*.zip)", model.set_path)
        self._status = describe_widget(ElidedLabel(role=MUTED), "", object_name="grading_status")
        self._cancel_button = create_button("Cancel", model.cancel_grading, "Stop grading", "cancel_grading")
        create_row(
            Label("Assignment", wrap=False),
            self._combo_box,
            Label("  Hand-ins", wrap=False),
            create_button("Directory…", choose_directory, "Grade every file in a directory", "grade_directory"),
            create_button("Zip…", choose_zip, "Grade the zip that Moodle or Canvas gives", "grade_zip"),
            self._status,
            self._cancel_button,
            parent=self,
            expanding=self._status,
        )
        self._progress_timer = QTimer(self, interval=PROGRESS_INTERVAL_MILLISECONDS)
        self._progress_timer.timeout.connect(self._refresh)
        model.changed.connect(self._refresh)

    def set_lessons(self, lessons: list[Lesson]) -> None:
        """Offer the assignments among `lessons`, which starts with the bundled ones, in `COURSE_ORDER`."""
        self._assignments = [lesson for lesson in lessons if lesson.is_assignment]
        self._bundled = list(zip(COURSE_ORDER, lessons, strict=False))
        self._refresh()

    def _format_title(self, assignment: Lesson) -> str:
        prefix = next((f"{number}. " for number, lesson in self._bundled if lesson is assignment), "")
        return prefix + assignment.title

    def _select_assignment(self, index: int) -> None:
        if index == len(self._assignments):
            self._refresh()
            ask_to_open(self, "Choose the assignment", "Assignments (*.toml)", self._open_assignment)
        elif self._assignments[index] is not self._model.lesson:
            self._model.set_lesson(self._assignments[index])

    def _open_assignment(self, path: Path) -> None:
        with self._model.notifier.report_errors():
            self._model.set_lesson(load_lesson(str(path)))

    def _refresh(self) -> None:
        lesson, path, progress = self._model.lesson, self._model.path, self._model.progress
        if lesson and lesson not in self._assignments:
            self._assignments = [lesson, *(other for other in self._assignments if other.title != lesson.title)]
        if not self._combo_box.view().isVisible():
            titles = [self._format_title(assignment) for assignment in self._assignments]
            self._combo_box.set_items([*titles, "From a file…"], self._assignments.index(lesson) if lesson else -1)
        self._cancel_button.setVisible(progress is not None)
        if progress is None:
            self._progress_timer.stop()
            self._status.setText(path.name if path else "")
        else:
            self._progress_timer.start()
            self._status.setText(f"Grading… {progress:.0%} of {path and path.name}")
