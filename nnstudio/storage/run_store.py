"""The user's runs, one file each, so that a damaged file or a second window cannot affect the others.

A run's id is its file's stem.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import replace
from pathlib import Path
from threading import Lock
from time import monotonic, time

from nnstudio.errors import InputError, report_file_errors
from nnstudio.storage.files import TEMPORARY_SUFFIX, get_data_directory, lock_resource, move_file
from nnstudio.storage.run_file import SUFFIX, load_run, save_run
from nnstudio.training.run import Run, create_run_id

AUTOSAVE_INTERVAL = 1.5  # seconds between saves during training; with the write itself, a crash loses at most 2
TRASH_RETENTION_DAYS = 30


class RunStore:
    """Applies changes in order on a writer thread, which also calls `on_error` for each one that fails.

    A run whose save failed stays in memory, and `retry_pending` tries it again.
    """

    def __init__(self, on_error: Callable[[str], None]) -> None:
        self.directory, self.trash_directory = get_data_directory() / "runs", get_data_directory() / "deleted-runs"
        self._on_error = on_error
        self._writer = ThreadPoolExecutor(1, "run-store")
        self._lock = Lock()  # guards the next three dictionaries, which both threads modify
        self._pending_runs: dict[str, Run] = {}
        self._pending_names: dict[str, str] = {}
        self._failures: dict[str, str] = {}
        self._last_save_times: dict[str, float] = {}

    def get_path(self, run_id: str) -> Path:
        return self.directory / f"{run_id}{SUFFIX}"

    def load_run(self, run_id: str) -> Run:
        """Return the run with its parameters, from the trash if another window has deleted it."""
        path = self.get_path(run_id)
        trash_path = self.trash_directory / path.name
        return replace(load_run(trash_path if trash_path.exists() and not path.exists() else path), id=run_id)

    def read_stored_name(self, run: Run) -> str:
        """Return the name in the run's file, which another window may have changed."""
        with suppress(InputError):  # there is no file yet
            return load_run(self.get_path(run.id), with_weights=False).name
        return run.name

    @property
    def failures(self) -> dict[str, str]:
        """The error message of each run whose latest save failed, by run id."""
        with self._lock:
            return dict(self._failures)

    def is_saved(self, run_id: str) -> bool:
        """Return whether no save or rename of the run is pending."""
        with self._lock:
            return run_id not in self._pending_runs and run_id not in self._pending_names

    def is_renaming(self, run_id: str) -> bool:
        with self._lock:
            return run_id in self._pending_names

    def schedule_save(self, run: Run) -> None:
        """Queue a save of `run`. An active run is written at most once per `AUTOSAVE_INTERVAL`."""
        if run.parameters is None:
            return
        with self._lock:
            self._pending_runs[run.id] = run
        if not run.is_active or monotonic() > self._last_save_times.get(run.id, -AUTOSAVE_INTERVAL) + AUTOSAVE_INTERVAL:
            self._last_save_times[run.id] = monotonic()
            self._writer.submit(self._save_pending, run.id)

    def rename_run(self, run_id: str, name: str) -> None:
        with self._lock:
            self._pending_names[run_id] = name
        self._writer.submit(self._save_pending, run_id)

    def delete_run(self, run_id: str) -> None:
        self._writer.submit(self._run_operation, "A run could not be deleted", self._move_to_trash, run_id)

    def discard_run(self, run_id: str) -> None:
        """Delete permanently. Use this only for a run that is saved elsewhere or has not trained."""
        self._writer.submit(
            self._run_operation, "A spare copy of a run could not be removed", self._remove_file, run_id
        )

    def restore_run(self, run: Run) -> None:
        self._writer.submit(self._run_operation, "A run could not be restored", self._restore_from_trash, run)

    def retry_pending(self) -> None:
        """Queue a write for each pending save and rename."""
        with self._lock:
            run_ids = {*self._pending_runs, *self._pending_names}
        for run_id in run_ids:
            self._writer.submit(self._save_pending, run_id)

    def flush(self) -> dict[str, str]:
        """Wait for all pending operations, and return the remaining `failures`."""
        self.retry_pending()
        return self._writer.submit(lambda: self.failures).result()

    def close(self) -> None:
        self.retry_pending()
        self._writer.shutdown()

    def purge_expired_files(self) -> None:
        """Remove deleted runs and orphaned temporary files that are older than `TRASH_RETENTION_DAYS`."""
        for path in [*self.trash_directory.glob(f"*{SUFFIX}"), *self.directory.glob(f".*{TEMPORARY_SUFFIX}")]:
            with suppress(OSError):
                if time() - path.stat().st_mtime > TRASH_RETENTION_DAYS * 86_400:
                    path.unlink()

    def _save_pending(self, run_id: str) -> None:
        with self._lock:
            run, name = self._pending_runs.get(run_id), self._pending_names.get(run_id)
        if run is None and (name is None or not self.get_path(run_id).exists()):
            return  # already saved, or renamed before its first save
        try:
            self._write_run(run_id, run, name)
        except Exception as error:
            with self._lock:
                is_first_failure = run_id not in self._failures
                self._failures[run_id] = _format_error(error)
            if is_first_failure:
                self._on_error(f"A run could not be saved. {self._failures[run_id]}")
            return
        with self._lock:
            self._failures.pop(run_id, None)
            if self._pending_runs.get(run_id) is run:
                self._pending_runs.pop(run_id, None)
            if self._pending_names.get(run_id) == name:
                self._pending_names.pop(run_id, None)

    def _write_run(self, run_id: str, run: Run | None, name: str | None) -> None:
        """Merge with the stored file, since one process may train the run while another renames it."""
        path = self.get_path(run_id)
        with lock_resource("runs"):
            run = run or self.load_run(run_id)
            save_run(
                replace(run, name=self.read_stored_name(run) if name is None else name), path, create_directory=True
            )

    def _move_to_trash(self, run_id: str) -> None:
        self._save_pending(run_id)
        self._drop_pending(run_id)
        path = self.get_path(run_id)
        with report_file_errors(path), lock_resource("runs"):
            if path.exists():
                self.trash_directory.mkdir(exist_ok=True)
                target = self.trash_directory / path.name
                if target.exists():  # an earlier run of the same name
                    move_file(target, self.trash_directory / f"{create_run_id()}{SUFFIX}")
                move_file(path, target)
                target.touch()

    def _restore_from_trash(self, run: Run) -> None:
        path = self.get_path(run.id)
        with report_file_errors(path):
            if path.exists():
                return
            if (self.trash_directory / path.name).exists():
                self.directory.mkdir(exist_ok=True)
                move_file(self.trash_directory / path.name, path)
            elif run.parameters is not None:  # it had never been saved
                with self._lock:
                    self._pending_runs[run.id] = run
                self._save_pending(run.id)

    def _remove_file(self, run_id: str) -> None:
        self._drop_pending(run_id)
        with report_file_errors(self.get_path(run_id)):
            if self.get_path(run_id).exists():
                self.get_path(run_id).unlink()

    def _drop_pending(self, run_id: str) -> None:
        with self._lock:
            for table in (self._pending_runs, self._pending_names, self._failures):
                table.pop(run_id, None)

    def _run_operation(self, failure_message: str, operation: Callable[..., None], argument: object) -> None:
        try:
            operation(argument)
        except Exception as error:
            self._on_error(f"{failure_message}. {_format_error(error)}")


def _format_error(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger(__name__).error("A run store operation failed", exc_info=error)
    return f"{type(error).__name__}: {error}"
