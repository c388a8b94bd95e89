"""Synchronizes the window's runs with the run store's directory, in both directions."""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer

from nnstudio.errors import InputError
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.progress import ProgressCallback
from nnstudio.storage.run_file import open_model
from nnstudio.storage.run_index import RunIndex
from nnstudio.training.run import Run

DEBOUNCE_MILLISECONDS = 300  # one save causes several change notifications
RETRY_MILLISECONDS = 3000
SCAN_JOB = "scan store"

StoredRuns = dict[str, Run | InputError]


class StoreWatcher(QObject):
    def __init__(self, parent: QObject, runs: RunsModel, jobs: BackgroundJobs, notifier: Notifier) -> None:
        super().__init__(parent)
        self._runs, self._jobs, self._notifier = runs, jobs, notifier
        self._store, self._index = runs.store, RunIndex(runs.store.directory)
        self._reported_damaged_ids: set[str] = set()
        self.exported_epochs: dict[str, float] = {}  # by id, the epoch at which the user saved a run to a file

        self._scan_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MILLISECONDS)
        self._scan_timer.timeout.connect(self._scan_store)
        self._watcher = QFileSystemWatcher(self)
        self._watcher.directoryChanged.connect(self._schedule_scan)
        self._retry_timer = QTimer(self, interval=RETRY_MILLISECONDS)
        self._retry_timer.timeout.connect(self._retry_saves)
        notifier.error_reported.connect(self._retry_if_failed)

    def start(self) -> None:
        with suppress(OSError):  # the first save reports the error
            self._store.directory.mkdir(parents=True, exist_ok=True)
        self._jobs.start("purge store", lambda _: self._store.purge_expired_files(), lambda _: None)
        self._scan_store()

    def open_run(self, path: Path) -> None:
        """Open a run file. The store is scanned too, because it may already contain the same run."""
        saved_ids = self._runs.get_saved_ids()

        def read_run(progress: ProgressCallback) -> tuple[Run, StoredRuns]:
            return open_model(path), self._index.scan(progress)

        def add_run(result: tuple[Run, StoredRuns]) -> None:
            self._apply_scan(result[1], saved_ids)
            self._runs.add_opened(result[0])

        self._jobs.start(f"open {uuid4()}", read_run, add_run)

    def find_unsaved_runs(self) -> dict[str, str]:
        """Retry any failed saves, then return the error message, by run id, of each run that closing would lose."""
        failures, runs = self._store.flush(), self._runs.by_id
        return {
            run_id: reason
            for run_id, reason in failures.items()
            if run_id in runs and self.exported_epochs.get(run_id) != runs[run_id].epoch
        }

    def _schedule_scan(self) -> None:
        if not self._scan_timer.isActive():
            self._scan_timer.start()

    def _scan_store(self) -> None:
        if self._jobs.get_progress(SCAN_JOB) is not None:  # a scan restarted at every save might never finish
            self._schedule_scan()
            return
        if not self._watcher.directories() and self._store.directory.is_dir():
            self._watcher.addPath(str(self._store.directory))
        saved_ids = self._runs.get_saved_ids()
        self._jobs.start(SCAN_JOB, self._index.scan, lambda stored: self._apply_scan(stored, saved_ids))

    def _apply_scan(self, stored: StoredRuns, saved_ids: set[str]) -> None:
        runs = {run_id: run for run_id, run in stored.items() if isinstance(run, Run)}
        self._runs.sync_with_store(runs, saved_ids)
        self._runs.free_weights(saved_ids & runs.keys())
        damaged = {run_id: error for run_id, error in stored.items() if isinstance(error, InputError)}
        if new_errors := [error for run_id, error in damaged.items() if run_id not in self._reported_damaged_ids]:
            more = f" (And {len(new_errors) - 1} more.)" if len(new_errors) > 1 else ""
            self._notifier.show_error(f"A stored run could not be opened. {new_errors[0]}{more}")
        self._reported_damaged_ids = set(damaged)

    def _retry_if_failed(self) -> None:
        if self._store.failures:
            self._retry_timer.start()
            self._runs.changed.emit()

    def _retry_saves(self) -> None:
        if self._store.failures:
            self._store.retry_pending()
            return
        self._retry_timer.stop()
        self._notifier.show_message("Every run is now saved.")
        self._runs.changed.emit()
        self._scan_store()
