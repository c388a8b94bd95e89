"""A child process with a pipe to its parent. Data-parallel steps, sweeps and single calls all use this class."""

import multiprocessing
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.machinery import ModuleSpec
from multiprocessing.connection import Connection
from threading import Lock
from time import perf_counter
from typing import Any

from nnstudio.errors import InputError

_MAIN_MODULE_LOCK = Lock()


class WorkerDiedError(RuntimeError):
    """The worker process exited before it sent the message that its parent was waiting for."""


class WorkerProcess:
    """Runs `target(connection, *arguments)` in a new process, without waiting for it to start.

    Raises `OSError` if the system is out of memory, processes or file descriptors. A daemon is killed when its parent
    exits, and cannot start processes of its own. The process never imports the main module, so a user's script
    needs no `__main__` guard, and `target` and `arguments` must be defined in other modules.
    """

    def __init__(self, target: Callable[..., None], *arguments: Any, daemon: bool = True) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, child_connection = context.Pipe()
        self._process = context.Process(target=_run_target, args=(target, child_connection, arguments), daemon=daemon)
        with child_connection, _skip_main_import():
            try:
                self._process.start()
            except BaseException:
                self.connection.close()
                raise

    def send(self, *messages: object) -> None:
        """Never raises for a dead worker: the next `receive` does."""
        with suppress(OSError):
            for message in messages:
                self.connection.send(message)

    def can_receive(self) -> bool:
        """Return whether `receive` would return or raise without waiting."""
        try:
            return self.connection.poll()
        except OSError:  # on Windows, `poll` raises if the process has exited
            return True

    def receive(self, spin_seconds: float = 0) -> Any:
        try:
            return receive_message(self.connection, spin_seconds)
        except (EOFError, OSError) as error:
            raise WorkerDiedError("The worker process exited unexpectedly.") from error

    def close(self) -> None:
        self.connection.close()
        self._process.kill()
        self._process.join()
        self._process.close()


@contextmanager
def _skip_main_import() -> Iterator[None]:
    """A spawned process runs its parent's main module again, unless that module's spec is named "__main__"."""
    with _MAIN_MODULE_LOCK:
        main_module = sys.modules["__main__"]
        spec, main_module.__spec__ = getattr(main_module, "__spec__", None), ModuleSpec("__main__", None)
        try:
            yield
        finally:
            main_module.__spec__ = spec


def receive_message(connection: Connection, spin_seconds: float = 0) -> Any:
    """Wait for a message. Polling for `spin_seconds` first avoids the latency of being woken by the system."""
    deadline = perf_counter() + spin_seconds
    while not connection.poll() and perf_counter() < deadline:
        pass
    return connection.recv()


def call_in_process[T](function: Callable[..., T], *arguments: Any) -> T:
    """Return `function(*arguments)`, or raise what it raises, for work that holds the interpreter lock or may crash."""
    try:
        worker = WorkerProcess(_serve_call, daemon=False)
    except OSError as error:
        cause = error.strerror or error
        message = f"a worker process could not be started ({cause}). Close other programs and try again."
        raise InputError(message, code="worker-start-failed") from error
    with closing(worker):
        worker.send((function, arguments))
        outcome: tuple[T, Exception | None] = worker.receive()
    result, exception = outcome
    if exception is not None:
        raise exception
    return result


def _serve_call(connection: Connection) -> None:
    function, arguments = connection.recv()
    try:
        result = function(*arguments)
    except Exception as error:
        error.add_note(f"In the worker process:\n{traceback.format_exc()}")
        connection.send((None, error))
    else:
        connection.send((result, None))


def _run_target(target: Callable[..., None], connection: Connection, arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group, and the parent handles it
    with suppress(EOFError, OSError):  # the parent has exited or closed the pipe
        target(connection, *arguments)
