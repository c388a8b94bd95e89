"""Marking written answers one after another, from the keyboard."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from nnstudio.errors import InputError
from nnstudio.grading.gradebook import format_score
from nnstudio.gui.models.grading import AnswerIndex, GradingModel, format_student
from nnstudio.gui.widgets.controls import create_action, create_action_button, describe_widget, set_invalid
from nnstudio.gui.widgets.labels import ALERT, MUTED, ElidedLabel, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row, create_scroll_area

MAX_QUESTION_LINES = 6  # a longer question scrolls


def parse_mark(text: str, max_points: float) -> float | None:
    """Return None for blank `text`. The decimal separator is a point or a comma."""
    if not text.strip():
        return None
    with suppress(ValueError):
        if 0 <= (mark := float(f"0{text.strip().replace(',', '.')}")) <= max_points:
            return mark
    raise InputError(f"Not saved: a mark is a number from 0 to {format_score(max_points)}.", code="invalid-value")


class MarkingView(QWidget):
    answer_shown = Signal(object)  # an AnswerIndex

    def __init__(self, model: GradingModel) -> None:
        super().__init__()
        self._model = model
        self._index: AnswerIndex | None = None
        self._initial_mark: float | None = None  # of the current answer, when it was shown
        self._position = describe_widget(Label(role=MUTED), "", object_name="marking_position")
        self._question = describe_widget(Label(bold=True), "", object_name="marking_question")
        self._question_area = create_scroll_area(self._question)
        self._student = describe_widget(ElidedLabel(role=MUTED), "", object_name="marking_student")
        self._answer = describe_widget(QPlainTextEdit(), "The student's answer", object_name="marking_answer")
        self._answer.setReadOnly(True)
        self._answer.setTabChangesFocus(True)
        tooltip = "Saved as you type. Enter goes to the next answer, and an empty field leaves this one unmarked"
        self.field = describe_widget(QLineEdit(), "Mark", tooltip, "mark")
        self.field.setFixedWidth(3 * self.fontMetrics().height())
        self.field.textEdited.connect(self._save_mark)
        self.field.returnPressed.connect(self._accept_mark)
        self._max_points = Label(wrap=False)
        self._error = describe_widget(Label(role=ALERT), "", object_name="mark_error")
        actions = [
            create_action(self, "Previous", partial(self._step, -1), "Up", "The previous answer", "previous_answer"),
            create_action(self, "Next", partial(self._step, 1), "Down", "The next answer", "next_answer"),
        ]
        for action in actions:
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.field.addActions(actions)
        buttons = [create_action_button(action, kind="link") for action in actions]
        mark_row = create_row(Label("Mark", wrap=False), self.field, self._max_points, STRETCH, *buttons)
        widgets = self._position, self._question_area, self._student, self._answer, self._error
        create_column(*widgets, mark_row, parent=self, spacing=6, expanding=self._answer)

    def start_marking(self, index: AnswerIndex | None = None) -> None:
        """Show the answer at `index` or, by default, the first unmarked one."""
        if indices := self._model.list_unmarked_answers() or self._model.answer_indices:
            self._show_answer(index or indices[0])

    def _show_answer(self, index: AnswerIndex) -> None:
        model = self._model
        grade, goal = model.grades[index.row], model.goals[index.goal]
        self._index, self._initial_mark = index, model.get_mark(index)
        self._question.setText(goal.text.strip())
        max_height = MAX_QUESTION_LINES * self.fontMetrics().height()
        self._question_area.setFixedHeight(min(self._question.heightForWidth(self.width() - 12) + 2, max_height))
        self._student.setText(format_student(grade))
        self._answer.setPlainText(grade.answers[index.goal])
        self._max_points.setText(f"of {format_score(goal.points)}")
        self.field.setText("" if self._initial_mark is None else f"{self._initial_mark:g}")
        self.field.selectAll()
        self.field.setFocus()
        self._show_status("")
        self.answer_shown.emit(index)

    def _show_status(self, error_message: str) -> None:
        assert self._index
        indices, unmarked_count = self._model.answer_indices, len(self._model.list_unmarked_answers())
        remainder = f"{unmarked_count} to mark" if unmarked_count else "all are marked"
        position = f"answer {indices.index(self._index) + 1} of {len(indices)}"
        self._position.setText(f"Goal {self._index.goal + 1} · {position} · {remainder}")
        self._error.show_text(error_message)
        set_invalid(self.field, bool(error_message))

    def _save_mark(self) -> bool:
        """Return whether the mark was saved. Invalid text restores the initial mark, or "12" would leave a 1."""
        assert self._index
        mark, error_message = self._initial_mark, ""
        try:
            mark = parse_mark(self.field.text(), self._model.goals[self._index.goal].points)
        except InputError as error:
            error_message = str(error)
        try:
            self._model.set_mark(self._index, mark)
        except InputError as error:
            error_message = f"Not saved: {error}"
        self._show_status(error_message)
        return not error_message

    def _accept_mark(self) -> None:
        if self._error.text() and not self._save_mark():
            self.field.selectAll()
        elif self._index == self._model.answer_indices[-1] and self._model.list_unmarked_answers():
            self.start_marking()
        else:
            self._step(1)

    def _step(self, offset: int) -> None:
        if self._index and self._index in (indices := self._model.answer_indices):
            self._show_answer(indices[min(max(indices.index(self._index) + offset, 0), len(indices) - 1)])
