"""An assignment's goals page: the goals, the settings that they allow, and the Hand in button."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QWidget

from nnstudio.gui.models.assignment import AssignmentModel
from nnstudio.gui.models.assignment_controller import AssignmentController
from nnstudio.gui.panels.lessons.controls import PageControls
from nnstudio.gui.panels.lessons.goal_card import GoalCard
from nnstudio.gui.panels.lessons.page_view import LINE_HEIGHT_PERCENT
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import ALERT, MUTED, Label, create_heading
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row, create_scroll_area
from nnstudio.gui.widgets.rich_text_view import RichTextView
from nnstudio.lessons.schema import Lesson
from nnstudio.training.settings import SETTING_SPECS

MAX_STUDENT_ID_LENGTH = 100
MAX_SETTINGS_FRACTION = 0.3  # of this view's height; the goals stay in sight above the settings


class AssignmentView(QWidget):
    def __init__(self, assignment: AssignmentModel, controller: AssignmentController, controls: PageControls) -> None:
        super().__init__()
        self._assignment, self._controller, self._controls = assignment, controller, controls
        self._lesson: Lesson | None = None
        self.cards: list[GoalCard] = []
        self._text = RichTextView("The assignment's text")
        self._text.document().setDocumentMargin(0)
        self._text.setMinimumHeight(0)
        self._text.fit_height()
        self._text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        tooltip = "As your teacher has it. It is kept for later assignments, and decides your numbers to work by hand"
        self._student_id = describe_widget(QLineEdit(), "Student ID", tooltip, "assignment_student_id")
        self._student_id.setMaxLength(MAX_STUDENT_ID_LENGTH)
        self._student_id.textEdited.connect(assignment.set_student_id)
        id_row = create_row(Label("Student ID", MUTED, wrap=False), self._student_id, expanding=self._student_id)
        self._card_layout = create_column(spacing=6)
        create_column(self._text, id_row, self._card_layout, STRETCH, parent=(goals := QWidget()))
        self.goal_area = describe_widget(create_scroll_area(goals), "The goals")
        self.goal_area.setFocusPolicy(Qt.FocusPolicy.TabFocus)

        tooltip = "Go back to the assignment's data and its starting settings"
        restore_button = create_button("Restore", controller.restore_start, tooltip, "restore_assignment", "link")
        self._data_notice = describe_widget(Label(role=ALERT, scale=0.9), "", object_name="assignment_data_notice")
        self._settings_area = create_scroll_area(controls)
        self._settings_section = QWidget()
        heading = create_row(create_heading("Settings"), STRETCH, restore_button)
        create_column(heading, self._data_notice, self._settings_area, parent=self._settings_section, spacing=0)

        tooltip = "Figures are judged here on validation data. Your teacher scores the same weights on test data"
        self._score = describe_widget(Label(bold=True), "", tooltip, "assignment_score")
        tooltip = "Save one file with your ID, your answers and your best runs"
        self._hand_in_button = create_button(
            "Hand in…", assignment.hand_in_requested.emit, tooltip, "hand_in_assignment", "primary"
        )
        footer = create_row(self._score, self._hand_in_button, expanding=self._score)
        create_column(self.goal_area, self._settings_section, footer, parent=self, spacing=6, expanding=self.goal_area)

    def refresh(self) -> None:
        assignment, lesson = self._assignment, self._assignment.lesson
        if lesson is None:
            return
        if lesson is not self._lesson:
            self._show_lesson(lesson)
        results = assignment.results
        for card, result in zip(self.cards, results, strict=True):
            card.show_result(result)
        if self._student_id.text() != assignment.student_id:
            self._student_id.setText(assignment.student_id)
        notice = "This is no longer the assignment's data, so a run on it earns nothing. Press Restore."
        self._data_notice.show_text(notice if self._controller.has_other_data else "")
        max_height = round(MAX_SETTINGS_FRACTION * self.height())
        self._settings_area.setFixedHeight(min(self._controls.sizeHint().height() + 2, max_height))
        score = f"{round(sum(result.points for result in results), 2):g} of {lesson.max_score:g} points"
        unmarked_points = sum(result.max_points for result in results if result.state == "unmarked")
        self._score.setText(f"{score}, {unmarked_points:g} to be marked" if unmarked_points else score)
        self._hand_in_button.setEnabled(not assignment.is_judging)

    def _show_lesson(self, lesson: Lesson) -> None:
        self._lesson, text = lesson, lesson.pages[-1].text
        self._text.show_markdown(text)
        self._text.set_line_height(LINE_HEIGHT_PERCENT)
        self._text.setVisible(bool(text.strip()))
        for card in self.cards:
            card.hide()
            card.deleteLater()
        self.cards = [GoalCard(self._assignment, index) for index in range(len(lesson.goals))]
        for card in self.cards:
            self._card_layout.addWidget(card)
        self._controls.show_settings(names := _list_allowed_settings(lesson))
        self._settings_section.setVisible(bool(names))


def _list_allowed_settings(lesson: Lesson) -> list[str]:
    """Return the settings that some figure goal lets the student change, in the order of the Settings tab."""
    unrestricted_names = set(SETTING_SPECS) - {"made_inputs", "my_drawings", "test_size", "validation_size"}
    names: set[str] = set()
    for goal in lesson.goals:
        if goal.kind == "figure":
            names |= unrestricted_names if goal.changeable_settings is None else {*goal.changeable_settings, "seed"}
    return [name for name in SETTING_SPECS if name in names]
