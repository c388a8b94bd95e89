"""Reloads the opened lesson files when they change."""

from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from nnstudio.errors import InputError
from nnstudio.gui.models.notifier import Notifier
from nnstudio.lessons.schema import Lesson, load_lesson

DEBOUNCE_MILLISECONDS = 200  # one save causes several change notifications, and the file may be empty between them


class LessonWatcher(QObject):
    loaded = Signal(Path, Lesson)
    error_resolved = Signal()  # a file that was reported as invalid is valid again

    def __init__(self, parent: QObject, notifier: Notifier) -> None:
        super().__init__(parent)
        self._notifier = notifier
        self._signatures: dict[Path, tuple[int, ...] | None] = {}  # of each file when it was last read here
        self._invalid_paths: set[Path] = set()
        self._timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MILLISECONDS)
        self._timer.timeout.connect(self._reload_changed_files)
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self._schedule_reload)
        self._watcher.directoryChanged.connect(self._schedule_reload)

    def watch_file(self, path: Path) -> None:
        self._signatures[path] = None
        self._add_watches(path)

    def _add_watches(self, path: Path) -> None:
        """An editor that replaces the file ends the file's watch, so its directory is watched too."""
        watched_paths = {*self._watcher.files(), *self._watcher.directories()}
        for target in (path, path.parent):
            if str(target) not in watched_paths and target.exists():
                self._watcher.addPath(str(target))

    def _schedule_reload(self) -> None:
        if not self._timer.isActive():  # or a busy directory would postpone the reload indefinitely
            self._timer.start()

    def _reload_changed_files(self) -> None:
        for path, previous_signature in list(self._signatures.items()):
            if (signature := _read_signature(path)) != previous_signature:
                self._signatures[path] = signature
                self._watcher.removePath(str(path))  # the watch may be on a file that was renamed to a backup
                self._add_watches(path)
                self._reload_file(path)

    def _reload_file(self, path: Path) -> None:
        try:
            lesson = load_lesson(str(path))
            if lesson.data and not lesson.source.is_generated and not lesson.data.exists():
                raise InputError(f"{path}: data: there is no file {lesson.data}.", code="file-access")
        except InputError as error:
            self._invalid_paths.add(path)
            self._notifier.show_error(f"{error} The last valid version stays open.")
            return
        if path in self._invalid_paths:
            self._invalid_paths.remove(path)
            self.error_resolved.emit()
        self.loaded.emit(path, lesson)


def _read_signature(path: Path) -> tuple[int, ...]:
    """Return values that change whenever the file does, or () if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns
