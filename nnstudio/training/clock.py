"""A run's training time."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class TrainingClock:
    def __init__(self, elapsed_seconds: float = 0) -> None:
        self._start_time = perf_counter() - elapsed_seconds

    @property
    def seconds(self) -> float:
        return perf_counter() - self._start_time

    @contextmanager
    def exclude_time(self) -> Iterator[None]:
        """Do not count the time spent in the `with` block."""
        pause_time = perf_counter()
        yield
        self._start_time += perf_counter() - pause_time
