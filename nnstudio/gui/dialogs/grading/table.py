"""The table of grades: a row for each hand-in, and a column for each goal."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView

from nnstudio.grading.grade import Grade
from nnstudio.grading.gradebook import format_score
from nnstudio.gui.models.grading import GradingModel, format_student
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.labels import format_tooltip
from nnstudio.gui.widgets.table_view import CENTERED, Cell, Role, TableView
from nnstudio.lessons.goals.result import GoalResult

STUDENT_COLUMN, ID_COLUMN, SCORE_COLUMN, FIRST_GOAL_COLUMN = range(4)
STATE_SYMBOLS = {"met": "✓", "partly-met": "◐", "not-met": "✗"}
STUDENT_WIDTH, ID_WIDTH, MIN_PROBLEMS_WIDTH = 8, 5, 6  # in line heights


def format_result(result: GoalResult) -> str:
    """Return text such as "✓ 2", which tells the state without colour."""
    if result.state in STATE_SYMBOLS:
        return f"{STATE_SYMBOLS[result.state]} {format_score(result.points)}"
    return "to mark" if result.state == "unmarked" else "missing"


class GradeTable(TableView):
    def __init__(self, model: GradingModel) -> None:
        super().__init__("Grades")
        self._model = model
        self.setObjectName("grade_table")
        self.setSelectionBehavior(TableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(TableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.horizontalHeader().setStretchLastSection(True)
        self.cells.modelReset.connect(self._size_columns)
        for signal in (model.changed, model.mark_changed):
            signal.connect(self.refresh)

    def find_goal_index(self, column: int) -> int | None:
        return column - FIRST_GOAL_COLUMN if FIRST_GOAL_COLUMN <= column < len(self.cells.columns) - 1 else None

    def refresh(self) -> None:
        grades = self._model.grades
        goal_headings = [f"Goal {number}" for number, _ in enumerate(self._model.goals, 1)]
        headings = ["Student", "ID", "Score", *goal_headings, "Problems"]
        rows = [grade.file for grade in grades]
        self.set_contents(rows, headings, lambda row, column: self._create_cell(grades[row], column))

    def _size_columns(self) -> None:
        metrics, last_column = self.fontMetrics(), len(self.cells.columns) - 1
        widths = {STUDENT_COLUMN: STUDENT_WIDTH, ID_COLUMN: ID_WIDTH, last_column: MIN_PROBLEMS_WIDTH}
        number_width = metrics.horizontalAdvance("not graded") + theme.SPACING
        for column in range(last_column + 1):
            self.setColumnWidth(column, widths[column] * metrics.height() if column in widths else number_width)

    def _create_cell(self, grade: Grade, column: int) -> Cell:
        colors = theme.get_current()
        if column == STUDENT_COLUMN:
            return _create_text_cell(format_student(grade), grade.file)
        if column == ID_COLUMN:
            return _create_text_cell(grade.student_id, grade.student_id)
        if column == SCORE_COLUMN:
            return _create_text_cell(format_total(grade), "") | CENTERED
        if (goal_index := self.find_goal_index(column)) is None:
            text = f"⚠ {' '.join(grade.problems)}" if grade.problems else ""
            return _create_text_cell(text, "\n".join(grade.problems)) | {Role.ForegroundRole: QColor(colors.error)}
        if not grade.is_graded:
            return {}
        result = grade.results[goal_index]
        color = {"not-met": colors.error, "unmarked": colors.link, "missing": colors.muted}.get(result.state)
        cell = _create_text_cell(format_result(result), result.reason) | CENTERED
        return cell | {Role.ForegroundRole: QColor(color or colors.text)}


def format_total(grade: Grade) -> str:
    return f"{format_score(grade.score)} / {format_score(grade.max_score)}" if grade.is_graded else "not graded"


def _create_text_cell(text: str, tooltip: str) -> Cell:
    return {Role.DisplayRole: text, Role.ToolTipRole: tooltip and format_tooltip(tooltip)}
