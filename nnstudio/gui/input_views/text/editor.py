"""A plain-text editor that holds a prompt and, after it, generated text in another colour."""

from collections import deque
from os.path import commonprefix

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from nnstudio.gui.widgets import theme

GENERATED_COLOR_INDEX = 2
MAX_UNDO_COUNT = 200


class PromptEditor(QPlainTextEdit):
    """An edit makes all that precedes the cursor part of the prompt, and drops the generated text after it."""

    edited = Signal(str)  # the new prompt

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True, undoRedoEnabled=False, placeholderText="Type the start of a text")
        self.prompt = self.generated = ""
        # Qt's own undo stack would also record each sample of generated text.
        self._previous_prompts: deque[str] = deque(maxlen=MAX_UNDO_COUNT)
        self.textChanged.connect(self._read_edit)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Undo):
            self.undo_edit()
        else:
            super().keyPressEvent(event)

    def undo_edit(self) -> None:
        if self._previous_prompts:
            self._replace_text(self._previous_prompts.pop(), "")
            self.edited.emit(self.prompt)

    def show_text(self, prompt: str, generated: str) -> None:
        if prompt != self.prompt and self.prompt:
            self._previous_prompts.append(self.prompt)
        self._replace_text(prompt, generated)

    def _replace_text(self, prompt: str, generated: str) -> None:
        position, scroll_position = self.textCursor().position(), self.verticalScrollBar().value()
        with QSignalBlocker(self):
            if prompt != self.prompt:
                self.setPlainText(prompt)
                position = _count_code_units(prompt)
            cursor = self._select_from(prompt)
            cursor.insertText(generated)
        self.prompt, self.generated = prompt, self._get_text()[len(prompt) :]
        cursor.setPosition(min(position, _count_code_units(prompt)))
        self.setTextCursor(cursor)
        if generated:
            self.verticalScrollBar().setValue(scroll_position)
        self.update_colors()

    def update_colors(self) -> None:
        selection = QTextEdit.ExtraSelection()
        selection.cursor = self._select_from(self.prompt)
        selection.format.setForeground(theme.get_current().get_series_color(GENERATED_COLOR_INDEX))
        self.setExtraSelections([selection])

    def _get_text(self) -> str:
        """Unlike `toPlainText`, this keeps no-break spaces."""
        return self.document().toRawText().replace("\u2029", "\n")

    def _select_from(self, prefix: str) -> QTextCursor:
        """Return a cursor that selects all that follows `prefix`."""
        cursor = QTextCursor(self.document())
        cursor.setPosition(min(_count_code_units(prefix), self.document().characterCount() - 1))
        cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _read_edit(self) -> None:
        if (text := self._get_text()) == self.prompt + self.generated:
            return
        after_cursor = text.encode("utf-16-le")[2 * self.textCursor().position() :].decode("utf-16-le", "ignore")
        generated_count = len(commonprefix([after_cursor[::-1], self.generated[::-1]]))  # noqa: RUF071
        self._previous_prompts.append(self.prompt)
        self.prompt = text[: len(text) - generated_count]
        self.show_text(self.prompt, "")
        self.edited.emit(self.prompt)


def _count_code_units(text: str) -> int:
    """Return the length of `text` in UTF-16, in which Qt counts positions."""
    return len(text.encode("utf-16-le")) // 2
