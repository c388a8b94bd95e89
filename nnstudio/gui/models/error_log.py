"""Shows and logs unexpected exceptions, so that they do not end the application."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from nnstudio.errors import InputError
from nnstudio.storage.files import get_data_directory


def get_log_path() -> Path:
    return get_data_directory() / "nnstudio.log"


@contextmanager
def log_unhandled_errors(show_error: Callable[[str], None]) -> Iterator[None]:
    with suppress(OSError):  # without the directory, logging reports its failure on stderr
        get_log_path().parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(get_log_path(), maxBytes=500_000, backupCount=1, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logger, previous_hook = logging.getLogger("nnstudio"), sys.excepthook
    logger.addHandler(handler)
    sys.excepthook = lambda kind, error, traceback: show_error(format_error(error))
    try:
        yield
    finally:
        sys.excepthook = previous_hook
        logger.removeHandler(handler)
        handler.close()


def format_error(error: BaseException) -> str:
    """Return the message to show for `error`. Log it too, unless it is an InputError."""
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger("nnstudio").error("Unexpected error", exc_info=error)
    return f"Something went wrong: {type(error).__name__}: {error}. The details are under Help → Show the log."
