"""One goal of an assignment: its text, its points, its state and, where it has one, its field or button."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QPlainTextEdit

from nnstudio.gui.models.assignment import AssignmentModel
from nnstudio.gui.panels.lessons.indicators import TickIcon
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import ALERT, MUTED, PLAIN, Label
from nnstudio.gui.widgets.layout import STRETCH, InsetFrame, create_column, create_row
from nnstudio.lessons.goals.result import GoalResult

ANSWER_LINE_COUNT = 4


class GoalCard(InsetFrame):
    def __init__(self, assignment: AssignmentModel, index: int) -> None:
        super().__init__()
        self._assignment, self._index, self._goal = assignment, index, assignment.goals[index]
        goal, number = self._goal, index + 1
        self.icon, self._answer = TickIcon(), None
        text = describe_widget(Label(goal.text.strip()), "", goal.format_requirements(), f"goal_text_{number}")
        self._state = describe_widget(Label(scale=0.9), "", object_name=f"goal_state_{number}")
        self._problem = describe_widget(Label(role=ALERT, scale=0.9), "", object_name=f"goal_problem_{number}")
        header = create_row(self.icon, text, spacing=6, expanding=text)
        header.setAlignment(self.icon, Qt.AlignmentFlag.AlignTop)
        layout = create_column(header, self._state, self._problem, parent=self, margin=7, spacing=3)
        if goal.kind == "by-hand":
            tooltip = "Show your own network on the Steps tab, and type its values there"
            open_exercise = partial(assignment.open_exercise, index)
            button = create_button("Work it out on Steps", open_exercise, tooltip, f"goal_steps_{number}")
            layout.addLayout(create_row(button, STRETCH))
        elif goal.kind == "written":
            name, tooltip = f"Your answer to goal {number}", "It is saved as you type"
            answer = self._answer = describe_widget(QPlainTextEdit(), name, tooltip, f"goal_answer_{number}")
            answer.setPlaceholderText("Your answer")
            answer.setTabChangesFocus(True)
            answer.textChanged.connect(lambda: assignment.record_answer(index, answer.toPlainText()))
            layout.insertWidget(1, answer)

    def show_result(self, result: GoalResult) -> None:
        assignment, is_done = self._assignment, result.state in ("met", "unmarked")
        self.icon.is_done = is_done
        self.icon.update()
        self._state.setText(f"{self._goal.format_points()} · {self._format_state(result)}")
        self._state.setForegroundRole(PLAIN if is_done else MUTED)
        problem = assignment.get_last_run_problem(self._index) if self._goal.kind == "figure" and not is_done else ""
        self._problem.show_text(problem)
        if self._answer:
            self._answer.setFixedHeight(ANSWER_LINE_COUNT * self.fontMetrics().lineSpacing() + 8)
            if (text := assignment.answers[self._index]) != self._answer.toPlainText():
                with QSignalBlocker(self._answer):
                    self._answer.setPlainText(text)

    def _format_state(self, result: GoalResult) -> str:
        goal = self._goal
        if goal.kind == "written":
            return "Saved, for your teacher to mark" if result.state == "unmarked" else "Not answered yet"
        if goal.kind == "by-hand":
            correct_count = round(len(goal.quantity_names) * result.points / goal.points)
            counts = f"{correct_count} of {len(goal.quantity_names)} values correct"
            return {"met": f"Met: {counts}", "missing": "Not started"}.get(result.state, f"Not yet: {counts}")
        if result.value is not None:
            figure = f"validation {goal.metric.name} {goal.format_figure(result.value)}"
            return f"Met: {figure}" if result.state == "met" else f"Not yet: the best has {figure}"
        if self._assignment.is_judging:
            return "Checking…"
        return "Not started: press Train" if result.state == "missing" else "Not yet: no run counts"
