"""The user's data directory, atomic writes, and locks between processes."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import sleep
from uuid import uuid4

from nnstudio.data.data_directory import get_data_directory as get_data_directory
from nnstudio.errors import InputError, report_file_errors

TEMPORARY_SUFFIX = ".draft"
RETRY_DELAYS = (0.01, 0.03, 0.1, 0.3, 0.6)  # in seconds
LOCK_TIMEOUT = 30  # in seconds
# What `flock` reports on file systems that lack it, such as some NFS, SMB and FUSE mounts.
LOCK_UNSUPPORTED_ERRNOS = {errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL}


def check_writable(path: Path) -> None:
    """Raise `InputError` if no file can be written at `path`. Call this before computing its content."""
    with report_file_errors(path):
        if path.is_dir():
            raise InputError("it is a directory. Give the name of a file.", code="not-a-file")
        if path.exists() and not path.is_file():
            raise InputError("it is not a regular file.", code="not-a-file")
        if not path.parent.is_dir():
            raise InputError("its directory does not exist.", code="missing-file")
        if not os.access(path.parent, os.W_OK):
            raise InputError("its directory is not writable.", code="permission-denied")


def write_atomically(path: Path, content: bytes, create_directory: bool = False) -> None:
    """Write through a temporary file, so that after any failure `path` is either unchanged or complete."""
    temporary_path = path.with_name(f".{uuid4().hex}{TEMPORARY_SUFFIX}")
    with report_file_errors(path):
        if create_directory:
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary_path.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            move_file(temporary_path, path)
        finally:
            with suppress(OSError):
                temporary_path.unlink(missing_ok=True)


def move_file(path: Path, target: Path) -> None:
    """Rename with retries: on Windows, it fails while a virus scanner or another reader has either file open."""
    for delay in RETRY_DELAYS:
        with suppress(PermissionError):
            path.replace(target)
            return
        sleep(delay)
    path.replace(target)


@contextmanager
def lock_resource(name: str) -> Iterator[None]:
    """Hold the inter-process lock `name`, such as "runs" or "drawings", for a read-modify-write sequence."""
    from filelock import FileLock, SoftFileLock  # slow to import

    with ExitStack() as stack:
        with report_file_errors(get_data_directory()):
            get_data_directory().mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(
                    FileLock(get_data_directory() / f".{name}.lock", LOCK_TIMEOUT, fallback_to_soft=False)
                )
            except OSError as error:
                if error.errno not in LOCK_UNSUPPORTED_ERRNOS:
                    raise
                # This lock is the existence of its file, so it needs a name that the failed attempt has not created.
                stack.enter_context(SoftFileLock(get_data_directory() / f".{name}.soft-lock", LOCK_TIMEOUT))
        yield
