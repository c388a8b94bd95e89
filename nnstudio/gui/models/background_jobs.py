"""Runs slow functions on a thread pool, so that the window stays responsive."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from nnstudio.progress import ProgressCallback


class _Cancelled(BaseException):
    """Not an Exception, so that a reader does not report it as a corrupt file."""


@dataclass
class _Job:
    on_success: Callable[[Any], None]
    on_error: Callable[[BaseException], None]
    progress: float = 0


class BackgroundJobs(QObject):
    """A job replaces any earlier job with the same key, whose result is discarded."""

    changed = Signal()
    _ended = Signal(object)

    def __init__(self, parent: QObject, on_error: Callable[[BaseException], None]) -> None:
        super().__init__(parent)
        self._on_error = on_error
        self._executor = ThreadPoolExecutor(4, "job")
        self._active: dict[str, _Job] = {}
        self._is_closed = False
        self._ended.connect(self._deliver_result, Qt.ConnectionType.QueuedConnection)

    def start[T](
        self,
        key: str,
        function: Callable[[ProgressCallback], T],
        on_success: Callable[[T], None],
        on_error: Callable[[BaseException], None] | None = None,
    ) -> None:
        """Run `function` on a pool thread, then call `on_success` or `on_error` on the GUI thread."""
        if self._is_closed:
            return
        job = self._active[key] = _Job(on_success, on_error or self._on_error)

        def report_progress(fraction: float) -> None:
            if self._active.get(key) is not job:
                raise _Cancelled
            job.progress = fraction

        future = self._executor.submit(function, report_progress)
        future.add_done_callback(lambda _: self._ended.emit((key, job, future)))
        self.changed.emit()

    def get_progress(self, key: str) -> float | None:
        """Return the fraction completed of the job `key`, or None if there is no such job."""
        return self._active[key].progress if key in self._active else None

    @property
    def is_idle(self) -> bool:
        return not self._active

    def cancel(self, key: str) -> None:
        if self._active.pop(key, None):
            self.changed.emit()

    def close(self) -> None:
        self._is_closed = True
        self._active.clear()
        self._executor.shutdown()

    def _deliver_result(self, ended: tuple[str, _Job, Future[Any]]) -> None:
        key, job, future = ended
        if self._active.get(key) is job:
            self.cancel(key)
            if (error := future.exception()) is None:
                job.on_success(future.result())
            else:
                job.on_error(error)
