"""The views' background jobs, which share one CPU budget during training."""

from collections.abc import Callable
from time import monotonic, thread_time

from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.training_queue import TrainingQueue
from nnstudio.progress import ProgressCallback

MAX_TIME_FRACTION = 0.06  # of wall time


class BudgetedJobs:
    """While training runs at full speed, a job of t CPU seconds delays the next by t / `MAX_TIME_FRACTION`.

    A view asks `can_start` before it updates a result. It starts at once if it has nothing to show.
    """

    def __init__(self, jobs: BackgroundJobs, queue: TrainingQueue) -> None:
        self._jobs, self._queue = jobs, queue
        self._next_start_time = 0.0  # on the `monotonic` clock

    @property
    def is_throttled(self) -> bool:
        """False unless training needs all the CPU time. A paused or rate-limited run does not."""
        return self._queue.is_busy and not self._queue.is_paused and not self._queue.is_rate_limited

    def is_running(self, key: str) -> bool:
        return self._jobs.get_progress(key) is not None

    def can_start(self, key: str) -> bool:
        return not self.is_running(key) and (not self.is_throttled or monotonic() >= self._next_start_time)

    def start[T](
        self,
        key: str,
        function: Callable[[ProgressCallback], T],
        on_success: Callable[[T], None],
        on_error: Callable[[BaseException], None] | None = None,
    ) -> None:
        """Like `BackgroundJobs.start`, and charge the CPU time of `function` to the budget, even if it is cancelled."""
        start_time, is_charged = monotonic(), self.is_throttled

        def run_and_charge(report_progress: ProgressCallback) -> T:
            start_cpu_time = thread_time()
            try:
                return function(report_progress)
            finally:
                if is_charged:
                    delay = (thread_time() - start_cpu_time) / MAX_TIME_FRACTION
                    self._next_start_time = max(self._next_start_time, start_time + delay)

        self._jobs.start(key, run_and_charge, on_success, on_error)

    def cancel(self, key: str) -> None:
        self._jobs.cancel(key)
