"""The lesson chooser, which lists the bundled lessons under their weeks, and then the opened files."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QStandardItemModel

from nnstudio.gui.widgets.controls import ComboBox
from nnstudio.lessons.course import COURSE_ORDER, WEEKS_BY_LESSON_NUMBER
from nnstudio.lessons.schema import Lesson

FILES_HEADING = "Your files"


class LessonComboBox(ComboBox):
    lesson_activated = Signal(int)  # an index in the lessons that were last shown

    def __init__(self) -> None:
        super().__init__()
        self._lesson_indices: list[int | None] = []  # for each row; None is a heading
        self.activated.connect(self._emit_lesson_index)

    def show_lessons(self, lessons: Sequence[Lesson], current_index: int) -> None:
        """`lessons` starts with the bundled ones, in `COURSE_ORDER`."""
        texts: list[str] = []
        self._lesson_indices = []
        previous_heading = ""
        for index, lesson in enumerate(lessons):
            heading, text = FILES_HEADING, lesson.title
            if index < len(COURSE_ORDER):
                number = COURSE_ORDER[index]
                heading = WEEKS_BY_LESSON_NUMBER[number].heading
                text = f"{number}. {lesson.title}{' (assignment)' if lesson.is_assignment else ''}"
            if heading != previous_heading:
                texts.append(previous_heading := heading)
                self._lesson_indices.append(None)
            texts.append(text)
            self._lesson_indices.append(index)
        self.set_items(texts, self._lesson_indices.index(current_index))
        self._style_headings()

    def _style_headings(self) -> None:
        model, font = self.model(), self.font()
        assert isinstance(model, QStandardItemModel)
        font.setBold(True)
        for row, index in enumerate(self._lesson_indices):
            if index is None:
                model.item(row).setEnabled(False)
                model.item(row).setFont(font)

    def _emit_lesson_index(self, row: int) -> None:
        if (index := self._lesson_indices[row]) is not None:
            self.lesson_activated.emit(index)
