"""An index of the run store's directory, which other processes and the user can change at any time."""

from contextlib import suppress
from copy import replace
from pathlib import Path
from threading import Lock

from nnstudio.errors import InputError
from nnstudio.progress import ProgressCallback, ignore_progress
from nnstudio.storage.run_file import SUFFIX, load_run
from nnstudio.training.run import Run


class RunIndex:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._cache: dict[str, tuple[object, Run | InputError]] = {}  # by run id: (file signature, entry)
        self._lock = Lock()

    def scan(self, progress: ProgressCallback = ignore_progress) -> dict[str, Run | InputError]:
        """Return, by run id, each run without its parameters, or its file's error. Unchanged files are not reread."""
        with self._lock:
            entries = {}
            for path in sorted(self._directory.glob(f"*{SUFFIX}")):
                progress(0)
                with suppress(FileNotFoundError):  # deleted since the directory was listed
                    status = path.stat()
                    signature = status.st_mtime_ns, status.st_size, status.st_ino
                    cached = self._cache.get(path.stem)
                    entries[path.stem] = cached if cached and cached[0] == signature else (signature, _read_entry(path))
            self._cache = entries
            return {run_id: entry for run_id, (_, entry) in entries.items()}


def is_same_snapshot(first: Run, second: Run) -> bool:
    """Compare by creation time and training time, which have microsecond resolution and so never match by chance."""
    return (first.created, first.seconds, first.epoch) == (second.created, second.seconds, second.epoch)


def _read_entry(path: Path) -> Run | InputError:
    try:
        return replace(load_run(path, with_weights=False), id=path.stem)
    except InputError as error:
        path.stat()  # raises FileNotFoundError for a deleted file, which is not a damaged one
        return error
