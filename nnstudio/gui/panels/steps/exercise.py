"""A by-hand goal on the Steps tab: the student's own network, and a field for each value that the goal asks for.

It is given no computed value to show, so nothing here can reveal a result.
"""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QLineEdit, QStackedWidget, QWidget

from nnstudio.analysis.backpropagation.calculations import format_number
from nnstudio.analysis.backpropagation.quantities import strip_typesetting
from nnstudio.errors import InputError
from nnstudio.gui.models.assignment import AssignmentModel
from nnstudio.gui.panels.steps.diagram import StepDiagram
from nnstudio.gui.widgets.controls import create_button, describe_widget, set_invalid
from nnstudio.gui.widgets.labels import ALERT, MUTED, PLAIN, Label
from nnstudio.gui.widgets.layout import STRETCH, InsetFrame, create_column, create_row, create_scroll_area
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.theme import SPACING
from nnstudio.lessons.goals.by_hand import MAX_NUMBER_LENGTH, is_correct_value, parse_typed_number
from nnstudio.lessons.goals.exercises import Exercise
from nnstudio.lessons.goals.schema import BY_HAND_NAMES, Goal


class StepsPage(QStackedWidget):
    """Shows the exercise in place of the `steps` panel while a by-hand goal is open."""

    def __init__(self, steps: QWidget, assignment: AssignmentModel) -> None:
        super().__init__()
        self.addWidget(steps)
        self.addWidget(ExercisePanel(assignment))
        assignment.changed.connect(lambda: self.setCurrentIndex(int(assignment.exercise_index is not None)))


class ExercisePanel(LazyPanel):
    def __init__(self, assignment: AssignmentModel) -> None:
        super().__init__()
        self._assignment = assignment
        assignment.changed.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self._description = describe_widget(Label(role=MUTED, scale=0.9), "", object_name="exercise_description")
        tooltip = "Go back to the usual Steps tab. Your values are saved"
        close_button = create_button("Close", self._assignment.close_exercise, tooltip, "close_exercise", "link")
        self._diagram = describe_widget(StepDiagram(), "Your network", object_name="exercise_diagram")
        self._rows: dict[str, tuple[Label, QLineEdit, Label]] = {}
        grid = QGridLayout()
        grid.setVerticalSpacing(4)
        grid.setColumnStretch(0, 1)
        for row_index, name in enumerate(BY_HAND_NAMES):
            suffix = name.replace("-", "_")
            field = describe_widget(QLineEdit(), name, object_name=f"by_hand_{suffix}")
            field.setMaxLength(MAX_NUMBER_LENGTH)
            field.setPlaceholderText("?")
            field.textEdited.connect(partial(self._record_value, name))
            mark = describe_widget(Label(scale=0.9, wrap=False), "", object_name=f"by_hand_{suffix}_mark")
            self._rows[name] = Label(scale=0.9), field, mark
            for column_index, widget in enumerate(self._rows[name]):
                grid.addWidget(widget, row_index, column_index)
        create_column(grid, STRETCH, parent=(content := QWidget()))
        self._card = InsetFrame()
        create_column(create_scroll_area(content), parent=self._card, margin=SPACING)
        body = create_row(self._diagram, self._card)
        body.setStretch(0, 5)
        body.setStretch(1, 3)
        header = create_row(self._description, close_button, expanding=self._description)
        create_column(header, body, parent=self, spacing=4, expanding=body)

    def refresh(self) -> None:
        if (goal_index := self._assignment.exercise_index) is None:
            return
        try:
            exercise = self._assignment.create_open_exercise()
            description = "Type your student ID above the goals. Your network's numbers follow from it."
        except InputError as error:
            exercise, description = None, str(error)
        goal = self._assignment.goals[goal_index]
        self._description.setText(_describe_step(goal) if exercise else description)
        self._diagram.setVisible(exercise is not None)
        self._card.setVisible(exercise is not None)
        if exercise:
            self._diagram.show_step(exercise.state, known=(), current=None)
            for field in self._diagram.fields.values():
                field.setReadOnly(True)
            for name in BY_HAND_NAMES:
                self._show_row(goal, exercise, name, self._assignment.typed_values[goal_index].get(name, ""))

    def _show_row(self, goal: Goal, exercise: Exercise, name: str, text: str) -> None:
        label, field, mark = self._rows[name]
        for widget in (label, field, mark):
            widget.setVisible(name in exercise.quantities)
        if (quantity := exercise.quantities.get(name)) is None:
            return
        label.setText(quantity.name)
        describe_widget(field, quantity.name, strip_typesetting(quantity.calculation.formula), field.objectName())
        field.setFixedWidth(self.fontMetrics().horizontalAdvance("−0.000000") + 8)
        if field.text() != text:
            field.setText(text)
        is_correct = is_correct_value(goal, exercise, name, text)
        is_number = parse_typed_number(text) is not None
        set_invalid(field, is_invalid=bool(text.strip()) and not is_number)
        verdict = "✓ correct" if is_correct else "✗ not yet" if is_number else "✗ number?"
        mark.setText(verdict if text.strip() else "")
        mark.setForegroundRole(PLAIN if is_correct else ALERT)
        mark.setMinimumWidth(mark.fontMetrics().horizontalAdvance("✗ number?"))

    def _record_value(self, name: str, text: str) -> None:
        if (goal_index := self._assignment.exercise_index) is not None:
            self._assignment.record_typed_value(goal_index, name, text)


def _describe_step(goal: Goal) -> str:
    settings = goal.step_settings
    hidden = f"{settings.activation} hidden units, " if len(goal.shape) > 2 else ""
    return (
        f"One step of SGD at η = {format_number(settings.learning_rate)}, with {hidden}a {settings.output} output and "
        f"the {settings.cost} loss. Units count from the top. Keep four decimals; a field's tooltip has its formula."
    )
