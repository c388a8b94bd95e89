"""The callback through which a long operation reports its progress."""

from collections.abc import Callable

type ProgressCallback = Callable[[float], None]  # receives the completed fraction, and may raise to cancel


def ignore_progress(fraction: float) -> None:
    """Do nothing: the default `ProgressCallback`."""
