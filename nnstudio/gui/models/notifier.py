"""Error messages and status messages for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Signal

from nnstudio.errors import InputError
from nnstudio.gui.models.error_log import format_error


class Notifier(QObject):
    error_reported = Signal(str)  # shown until dismissed
    message_posted = Signal(str)  # shown briefly
    action_reported = Signal(str)  # a key of `ACTION_PROMPTS`, which a lesson page may be waiting for

    def show_error(self, error: BaseException | str) -> None:
        self.error_reported.emit(error if isinstance(error, str) else format_error(error))

    def show_message(self, text: str) -> None:
        self.message_posted.emit(text)

    def report_action(self, name: str) -> None:
        """Report that the user has just done the action `name`."""
        self.action_reported.emit(name)

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Catch an InputError in the block, and show its message."""
        try:
            yield
        except InputError as error:
            self.show_error(error)
