"""Holds the progress through the lessons in memory, and saves each change."""

from PySide6.QtCore import QObject, QTimer

from nnstudio.gui.models.notifier import Notifier
from nnstudio.storage.lesson_progress import CourseProgress, ProgressUpdate, load_progress, save_updates

TYPING_DELAY_MILLISECONDS = 300


class ProgressRecorder(QObject):
    def __init__(self, parent: QObject, notifier: Notifier) -> None:
        super().__init__(parent)
        self._notifier = notifier
        self._course: CourseProgress | None = None
        self._unsaved_updates: list[tuple[str, ProgressUpdate]] = []
        self._save_timer = QTimer(self, singleShot=True)
        self._save_timer.timeout.connect(self.save_updates)

    @property
    def course(self) -> CourseProgress:
        """The progress, which is read on first use."""
        if self._course is None:
            self._course = CourseProgress()
            with self._notifier.report_errors():
                self._course = load_progress()
        return self._course

    def apply_update(self, title: str, update: ProgressUpdate, is_typing: bool = False) -> None:
        self._course = self.course.with_update(title, update)
        self._unsaved_updates.append((title, update))
        self._save_timer.start(TYPING_DELAY_MILLISECONDS if is_typing else 0)

    def save_updates(self) -> None:
        """A failed save is reported, and retried after the next change and on closing."""
        self._save_timer.stop()
        if self._unsaved_updates:
            with self._notifier.report_errors():
                save_updates(self._unsaved_updates)
                self._unsaved_updates = []
