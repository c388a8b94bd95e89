"""The Lessons tab: the lesson chooser, the open page, and the buttons that turn the pages."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QPushButton

from nnstudio.formatting import format_count
from nnstudio.gui.dialogs.form import FormDialog
from nnstudio.gui.models.assignment import AssignmentModel
from nnstudio.gui.models.assignment_controller import AssignmentController
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.lesson_controller import LessonController
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.panels.lessons.assignment_view import AssignmentView
from nnstudio.gui.panels.lessons.controls import PageControls
from nnstudio.gui.panels.lessons.indicators import PageProgressBar
from nnstudio.gui.panels.lessons.lesson_list import LessonComboBox
from nnstudio.gui.panels.lessons.page_view import PageView
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row, create_scroll_area
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.lessons.schema import Lesson


class LessonsPanel(LazyPanel):
    refresh_interval_ms = 300

    def __init__(
        self,
        lessons: LessonsModel,
        controller: LessonController,
        assignment: AssignmentModel,
        assignment_controller: AssignmentController,
        settings: SettingsModel,
        costs: CostsModel,
        training: TrainingModel,
        runs: RunsModel,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._lessons, self._controller, self._notifier = lessons, controller, notifier
        self._settings, self._costs, self._training = settings, costs, training
        self._assignment, self._assignment_controller = assignment, assignment_controller
        self._has_widgets = False
        for signal in (runs.changed, training.queue.changed, lessons.claims_checked):
            signal.connect(self.schedule_refresh)
        for signal in (assignment.changed, assignment_controller.data_changed):
            signal.connect(self.schedule_refresh)
        lessons.page_changed.connect(self._show_page)

    def build_widgets(self) -> None:
        lessons = self._lessons
        self.lesson_combo_box = describe_widget(LessonComboBox(), "Lesson", "Choose a lesson", "lesson")
        self.lesson_combo_box.lesson_activated.connect(lambda index: lessons.select_lesson(lessons.available[index]))
        tooltip = "Clear this lesson's progress, prediction, answers and plots, for example before a vote"
        reset_button = create_button("Reset", self._confirm_reset, tooltip, "reset_lesson", "quiet")
        self.progress_bar = PageProgressBar()
        controls = PageControls(self._settings, self._costs, self._training)
        self.page_view = PageView(lessons, self._controller, self._notifier, controls)
        self.start_button = self.page_view.start_button
        self.start_button.clicked.connect(self.refresh)
        self.scroll_area = describe_widget(create_scroll_area(self.page_view), "The lesson")
        self.scroll_area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        controls = PageControls(self._settings, self._costs, self._training)
        self.assignment_view = AssignmentView(self._assignment, self._assignment_controller, controls)
        self.outcome = describe_widget(Label(bold=True), "", object_name="outcome")
        self._show_claims_button = create_button(
            "Show", self._scroll_to_claims, "Go to the claims", "show_claims", "link"
        )
        self.back_button = create_button("‹ Back", self._open_previous_page, "The previous page", "previous_page")
        self.position_label = describe_widget(Label(role=MUTED, scale=0.9, wrap=False), "", object_name="page_number")
        tooltip = "The next page or, after the last, the next lesson"
        self.next_button = create_button("Next ›", self._open_next_page, tooltip, "next_lesson", "primary")
        layout = create_column(
            self.lesson_combo_box,
            create_row(self.progress_bar, reset_button, spacing=6, expanding=self.progress_bar),
            self.scroll_area,
            self.assignment_view,
            create_row(self.outcome, self._show_claims_button, expanding=self.outcome),
            create_row(self.back_button, STRETCH, self.position_label, STRETCH, self.next_button, spacing=2),
            parent=self,
            spacing=6,
            expanding=self.scroll_area,
        )
        layout.setStretchFactor(self.assignment_view, 1)
        layout.setContentsMargins(theme.CARD_MARGIN, 4, theme.CARD_MARGIN, 4)
        self.scroll_area.verticalScrollBar().rangeChanged.connect(self._update_show_claims_button)
        lessons.progress_changed.connect(self._show_progress)
        self._has_widgets = True
        self._show_page()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.ShowToParent, QEvent.Type.HideToParent):  # the tab was switched
            self._lessons.set_active(not self.isHidden())
        return super().event(event)

    def refresh(self) -> None:
        self._lessons.check_claims_if_stale()
        self._show_progress()

    def _show_page(self) -> None:
        lessons = self._lessons
        lesson, page = lessons.current, lessons.page
        if lesson is None or page is None or not self._has_widgets:
            return
        self.lesson_combo_box.show_lessons(lessons.available, self._find_lesson_index(lesson))
        page_index, page_count = lessons.page_index, len(lesson.pages)
        is_last_page = page_index + 1 == page_count
        self.progress_bar.show_position(page_index, page_count)
        self.position_label.setText(f"{page_index + 1} of {page_count}")
        self.back_button.setEnabled(page_index > 0)
        self.next_button.setEnabled(not is_last_page or lesson is not lessons.available[-1])
        self.next_button.setAccessibleName("Next lesson" if is_last_page else "Next page")
        self.next_button.setText("Next lesson ›" if is_last_page else "Next ›")
        self.position_label.setVisible(not is_last_page)  # the longer button needs its width
        if self.page_view.isAncestorOf(self.focusWidget()):  # hiding that widget would move the focus to Back
            self.scroll_area.setFocus()
        self.scroll_area.setVisible(not lessons.is_on_goals_page)
        self.assignment_view.setVisible(lessons.is_on_goals_page)
        has_no_other_page = not (self.back_button.isEnabled() or self.next_button.isEnabled())
        for button in (self.back_button, self.next_button):  # the goals need the height
            button.setHidden(lessons.is_on_goals_page and has_no_other_page)
        self.page_view.show_page(page)
        self.scroll_area.verticalScrollBar().setValue(0)
        self.refresh()

    def _show_progress(self) -> None:
        if self._lessons.is_on_goals_page:
            self.assignment_view.refresh()
            _set_primary(self.next_button, False)
            self.outcome.hide()
            self._show_claims_button.hide()
        elif (lesson := self._lessons.current) and (page := self._lessons.page):
            if self.start_button.hasFocus() and self._training.queue.is_busy:  # it is about to be disabled
                self.scroll_area.setFocus()
            self.page_view.show_progress(lesson, page)
            # One button stands out: Train while it is the page's open task, and otherwise Next.
            is_training_due = (
                not self.start_button.isHidden() and page.has_task and not self._lessons.is_page_done(page)
            )
            _set_primary(self.start_button, is_training_due)
            _set_primary(self.next_button, not is_training_due)
            self.outcome.show_text(self.page_view.summary)
            self._update_show_claims_button()

    def _update_show_claims_button(self) -> None:
        can_scroll = self.scroll_area.verticalScrollBar().maximum() > 0
        self._show_claims_button.setVisible(bool(self.page_view.summary) and can_scroll)

    def _scroll_to_claims(self) -> None:
        self.scroll_area.verticalScrollBar().setValue(self.page_view.claims.y())

    def _find_lesson_index(self, lesson: Lesson) -> int:
        return [available is lesson for available in self._lessons.available].index(True)

    def _open_previous_page(self) -> None:
        self._lessons.open_page(self._lessons.page_index - 1)

    def _open_next_page(self) -> None:
        lessons = self._lessons
        if (lesson := lessons.current) and lessons.page_index + 1 == len(lesson.pages):
            lessons.select_lesson(lessons.available[self._find_lesson_index(lesson) + 1], page_index=0)
        else:
            lessons.open_page(lessons.page_index + 1)

    def _confirm_reset(self) -> None:
        """Ask first only if written answers, or work on an assignment, would be lost."""
        answer_count = sum(bool(answer.strip()) for answer in self._lessons.progress.answers.values())
        text = f"This deletes your {format_count(answer_count, 'written answer')} in this lesson." * bool(answer_count)
        if any(result.state != "missing" for result in self._assignment.results):
            text = "This deletes your answers and typed values in this assignment, and its runs no longer count."
        if text:
            FormDialog(self, "Reset the lesson", text, {}, "Reset", self._controller.reset_lesson)
        else:
            self._controller.reset_lesson()


def _set_primary(button: QPushButton, is_primary: bool) -> None:
    if button.property("kind") != (kind := "primary" if is_primary else "plain"):
        button.setProperty("kind", kind)
        button.style().polish(button)
        button.updateGeometry()
