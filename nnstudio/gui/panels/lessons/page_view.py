"""The content of one lesson page: its text, formulas, controls, task and claims."""

from html import escape

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from nnstudio.gui.models.lesson_controller import LessonController
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.panels.lessons.controls import PageControls
from nnstudio.gui.panels.lessons.indicators import FormulaFrame, TaskStatus
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import LINK, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column
from nnstudio.gui.widgets.question_box import QuestionBox
from nnstudio.gui.widgets.rich_text_view import RichTextView
from nnstudio.lessons.claims import ClaimResult, summarize_claim_results
from nnstudio.lessons.pages import ACTION_PROMPTS, LessonPage
from nnstudio.lessons.schema import Lesson

LINE_HEIGHT_PERCENT = 118


class PageView(QWidget):
    def __init__(self, lessons: LessonsModel, controller: LessonController, notifier: Notifier, controls: PageControls):
        super().__init__()
        self._lessons, self._controller, self._notifier, self._controls = lessons, controller, notifier, controls
        self.title = describe_widget(Label(scale=1.3, bold=True), "", object_name="page_title")
        self.text, self.claims = RichTextView("The lesson's text"), RichTextView("The lesson's claims")
        for text_view in (self.text, self.claims):
            text_view.document().setDocumentMargin(0)
            text_view.setMinimumHeight(0)
            text_view.fit_height()
            text_view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.formulas, self.status, self.question = FormulaFrame(), TaskStatus(), QuestionBox()
        self.question.answered.connect(lessons.record_prediction)
        self.prediction_outcome = describe_widget(Label(role=LINK, bold=True), "", object_name="prediction_outcome")
        self.written_question = Label(bold=True)
        tooltip = "It is saved as you type, and File › Hand in includes it"
        self.answer = describe_widget(QPlainTextEdit(), "Your answer", tooltip, "written_answer")
        self.answer.setPlaceholderText("Your answer")
        self.answer.setTabChangesFocus(True)
        self.answer.textChanged.connect(self._record_answer)
        self.start_button = create_button("Train", self._train_page, "Train this page's runs", "start_lesson")
        self.summary = ""  # of the claims that are shown
        create_column(
            *(self.title, self.text, self.formulas, self.question, self.written_question, self.answer, controls),
            *(self.start_button, self.status, self.prediction_outcome, self.claims, STRETCH),
            parent=self,
            spacing=10,
        ).setContentsMargins(0, 4, 0, 0)

    def show_page(self, page: LessonPage) -> None:
        """Show the parts that depend only on which page is open."""
        self.title.setText(page.title)
        self.text.show_markdown(page.text)
        self.text.set_line_height(LINE_HEIGHT_PERCENT)
        self.text.setVisible(bool(page.text.strip()))
        self.formulas.view.show_equations(page.formulas)
        self.formulas.setVisible(bool(page.formulas))
        self._controls.show_settings(page.controls)
        self.question.setVisible(bool(page.ask))
        self.written_question.show_text(page.question)
        self.answer.setVisible(bool(page.question))
        with QSignalBlocker(self.answer):
            self.answer.setPlainText(self._lessons.progress.answers.get(page.question, ""))

    def show_progress(self, lesson: Lesson, page: LessonPage) -> None:
        self.answer.setFixedHeight(6 * self.fontMetrics().lineSpacing())
        self._show_start_button(lesson, page)
        self._show_status(lesson, page)
        self._show_prediction(lesson, page)
        self._show_claims(lesson, page)

    def _show_start_button(self, lesson: Lesson, page: LessonPage) -> None:
        if not lesson.has_pages:
            text = "Watch it learn" if lesson.neuron_variants else "Start the lesson"
        elif page.trained_labels:
            text = "Train again" if self._lessons.is_page_done(page) else "Train"
        elif self._controller.list_missing_labels():
            text = "Train the skipped runs"
        else:
            text = "Train" if page.trains_own_run else ""
        self.start_button.setText(text)
        self.start_button.setAccessibleName(text)
        self.start_button.setVisible(bool(text))
        is_waiting_for_own_run = page.trains_own_run and self._controller.is_training
        self.start_button.setEnabled(not is_waiting_for_own_run and not any(r.is_active for r in self._lessons.runs))

    def _show_status(self, lesson: Lesson, page: LessonPage) -> None:
        is_done = self._lessons.is_page_done(page)
        if not lesson.has_pages or not page.has_task:
            text = ""
        elif is_done:
            default_text = "Your answer is saved" if page.ask or page.question else "Trained"
            text = page.done_text or ("Done" if page.action else default_text)
        elif page.action:
            text = ACTION_PROMPTS[page.action]
        else:
            text = (
                "Training…" if any(r.is_active and r.variant in page.trained_labels for r in self._lessons.runs) else ""
            )
        self.status.show_status(text, is_done)

    def _show_prediction(self, lesson: Lesson, page: LessonPage) -> None:
        """The choice is locked once a run that decides it has started. The outcome appears once all have ended."""
        lessons, outcome = self._lessons, ""
        labels = lesson.choice_labels
        selected_index = lessons.prediction_index
        correct_indices = [index for index, result in enumerate(lessons.outcomes) if result.holds]
        if correct_indices and lessons.have_ended(labels) and (page.ask or page == lesson.find_result_page(labels)):
            if selected_index is not None:
                outcome = "You were right. " if selected_index in correct_indices else "Not this time. "
            outcome += f"It came out: {lesson.choices[correct_indices[0]].text}"
        self.prediction_outcome.show_text(outcome)
        if page.ask and lesson.prediction:
            deciding_labels = labels - set(lesson.list_earlier_labels(page))  # a baseline may precede the question
            were_stopped = lessons.have_ended(labels) and bool(lessons.outcomes) and not correct_indices
            is_open = not outcome and (were_stopped or not deciding_labels & lessons.started_labels)
            answers = [choice.text for choice in lesson.choices]
            self.question.show_question(lesson.prediction.question, answers, selected_index, is_open)

    def _show_claims(self, lesson: Lesson, page: LessonPage) -> None:
        """A lesson without pages lists its claims before they are checked too, unless they would reveal its outcome."""
        results = self._lessons.findings
        if lesson.has_pages:
            results = [result for result in results if page == lesson.find_result_page(result.claim.labels)]
            results = [result for result in results if self._lessons.have_ended(result.claim.labels)]
        rows = [_format_claim_row(result.claim.text, result) for result in results]
        self.summary = summarize_claim_results(results) if results else ""
        if not results and lesson.claims and not lesson.has_pages and not lesson.prediction:
            rows = [_format_claim_row(claim.text, None) for claim in lesson.claims]
            self.summary = "Claims, checked when the runs end"
        self.claims.setVisible(bool(rows))
        self.claims.show_trusted_html(f"<table cellspacing=0 cellpadding=2>{''.join(rows)}</table>")

    def _record_answer(self) -> None:
        if (page := self._lessons.page) and page.question:
            self._lessons.record_answer(page.question, self.answer.toPlainText())

    def _train_page(self) -> None:
        with self._notifier.report_errors():
            self._controller.train_page()


def _format_claim_row(text: str, result: ClaimResult | None) -> str:
    """Return an HTML table row for a claim. `result` is None until the claim has been checked."""
    colors = theme.get_current()
    symbols = {True: ("✓", colors.series[2]), False: ("✗", colors.error), None: ("○", colors.muted)}
    symbol, color = symbols[result.holds if result else None]
    details = ""
    if result and result.measured is not None:
        details = f"<br><small style='color:{colors.muted}'>{escape(result.format_measurement())}</small>"
    return f"<tr><td style='color:{color}'><b>{symbol}&nbsp;</b></td><td>{escape(text)}{details}</td></tr>"
