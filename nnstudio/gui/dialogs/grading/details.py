"""One student's grade in full: the problems, and the reason for each lost point."""

from collections.abc import Callable

from PySide6.QtGui import QColor, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from nnstudio.grading.grade import Grade
from nnstudio.gui.dialogs.grading.table import format_result, format_total
from nnstudio.gui.models.grading import find_run_index, format_student
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.layout import create_column
from nnstudio.lessons.goals.result import GoalResult
from nnstudio.lessons.goals.schema import Goal


class GradeDetails(QWidget):
    def __init__(self, show_network: Callable[[], object]) -> None:
        super().__init__()
        self._text = describe_widget(QPlainTextEdit(), "The selected student's grade", object_name="grade_details")
        self._text.setReadOnly(True)
        self._text.setTabChangesFocus(True)
        self._text.setPlaceholderText("Select a student to see the reason for each lost point.")
        tooltip = "Go to the main window, which shows this student's network on the assignment's data"
        self._network_button = create_button("Show the network", show_network, tooltip, "show_student_network")
        create_column(self._text, self._network_button, parent=self, expanding=self._text)

    def show_grade(self, grade: Grade | None, goals: list[Goal]) -> None:
        self._text.clear()
        self._network_button.setEnabled(grade is not None and find_run_index(grade) is not None)
        if grade is None:
            return
        colors = theme.get_current()
        self._append_line(f"{format_student(grade)}: {format_total(grade)}", colors.text, is_bold=True)
        self._append_line(" · ".join(filter(None, [grade.student_id, grade.file])), colors.muted)
        for problem in grade.problems:
            self._append_line(f"⚠ {problem}", colors.error)
        for number, (goal, result) in enumerate(zip(goals, grade.results, strict=True) if grade.is_graded else (), 1):
            self._append_line("", colors.text)
            self._append_line(f"Goal {number}, {goal.format_points()}: {format_result(result)}", colors.text, True)
            self._append_line(goal.text.strip(), colors.muted)
            if explanation := _explain_result(goal, result):
                self._append_line(explanation, colors.text)
        if grade.notes.strip():
            self._append_line("", colors.text)
            self._append_line("The student's notes", colors.text, is_bold=True)
            self._append_line(grade.notes.strip(), colors.text)
        self._text.moveCursor(QTextCursor.MoveOperation.Start)

    def _append_line(self, text: str, color: str, is_bold: bool = False) -> None:
        """`text` is inserted as plain text, since parts of it are the student's."""
        text_format, cursor = QTextCharFormat(), QTextCursor(self._text.document())
        text_format.setFont(theme.create_font(bold=is_bold))
        text_format.setForeground(QColor(color))
        cursor.movePosition(QTextCursor.MoveOperation.End)
        if not cursor.atStart():
            cursor.insertBlock(QTextBlockFormat())
        cursor.insertText(text, text_format)


def _explain_result(goal: Goal, result: GoalResult) -> str:
    if result.reason or result.value is None or goal.kind != "figure":
        return result.reason
    return f"{goal.metric.label} is {goal.format_figure(result.value)} on the test split."
