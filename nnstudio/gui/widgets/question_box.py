"""A multiple-choice question."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QRadioButton, QWidget

from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import Label, create_heading
from nnstudio.gui.widgets.layout import InsetFrame, create_column, create_row
from nnstudio.gui.widgets.theme import SPACING

MAX_ANSWERS = 6


class _AnswerOption(QWidget):
    """A radio button with a separate label, because QRadioButton does not wrap its text."""

    def __init__(self) -> None:
        super().__init__()
        self.button, self.label = QRadioButton(), Label(scale=0.95)
        self.button.setAutoExclusive(False)
        layout = create_row(self.button, self.label, parent=self, spacing=2, expanding=self.label)
        layout.setAlignment(self.button, Qt.AlignmentFlag.AlignTop)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.button.click()


class QuestionBox(InsetFrame):
    answered = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.text, self.answers = Label(), [_AnswerOption() for _ in range(MAX_ANSWERS)]
        for index, answer in enumerate(self.answers):
            answer.button.clicked.connect(partial(self._emit_answered, index))
        create_column(create_heading("Predict"), self.text, *self.answers, parent=self, margin=SPACING, spacing=4)

    def show_question(self, text: str, answers: Sequence[str], selected_index: int | None, is_open: bool) -> None:
        self.text.setText(text)
        for index, answer in enumerate(self.answers):
            answer.setVisible(index < len(answers))
            if index < len(answers):
                answer.label.setText(answers[index])
                describe_widget(answer.button, answers[index], object_name=f"answer_{index + 1}")
                answer.button.setChecked(index == selected_index)
                answer.button.setEnabled(is_open)

    def _emit_answered(self, index: int, _: bool = False) -> None:
        self.answered.emit(index)
