"""The queue of training plans, and the polling of the active plan's reports."""

from collections import deque
from time import thread_time

from PySide6.QtCore import QElapsedTimer, QObject, QTimer, Signal

from nnstudio.analysis.curve_fit import is_curve_run
from nnstudio.gui.models.training_thread import TrainingThread
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.run import Run

# Painting holds the GIL, so each report slows training. The poll interval limits painting to this fraction of the time.
MAX_PAINT_TIME_FRACTION = 0.1
MIN_POLL_MILLISECONDS, MAX_POLL_MILLISECONDS = 100, 300
FRAME_MILLISECONDS = 33  # the poll interval for a rate-limited run, which has spare time
STEP_RATES = (1, 3, 10, 30, 100, 300, 1000, 3000, None)  # steps per second; None is unlimited
DEFAULT_STEP_RATE = 300
MAX_CURVE_SECONDS = 3  # the longest that the default rate prolongs the fit of a curve


class TrainingQueue(QObject):
    reported = Signal(object)  # a list of updated runs
    changed = Signal()  # training started, paused, resumed, began to stop or ended

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.is_paused = False
        self.max_steps_per_second: int | None = DEFAULT_STEP_RATE
        self._workers: deque[TrainingThread] = deque()  # only the first is running
        self._timer = QTimer(self, interval=MIN_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll_and_adapt_interval)
        self._last_thread_time = 0.0  # the GUI thread's CPU seconds at the last poll
        self._clock, self._seconds = QElapsedTimer(), 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self._workers)

    @property
    def is_stopping(self) -> bool:
        """Whether the active plan has been told to stop. Its final evaluation can take seconds."""
        return self.is_busy and self._workers[0].control.state == "stop"

    @property
    def current_runs(self) -> list[Run]:
        """The latest reports of the active plan's runs."""
        return list(self._workers[0].latest_reports.values()) if self._workers else []

    @property
    def is_rate_limited(self) -> bool:
        return self.is_busy and self._workers[0].is_rate_limited

    @property
    def waiting_count(self) -> int:
        return max(0, len(self._workers) - 1)

    @property
    def elapsed_seconds(self) -> float:
        """The time spent on the active plan, excluding pauses."""
        return self._seconds + (0 if self.is_paused else self._clock.elapsed() / 1000)

    def add_plan(self, plan: TrainingPlan, is_rate_limited: bool, paused: bool = False) -> None:
        self.add_worker(TrainingThread(plan, is_rate_limited), paused)

    def add_worker(self, worker: TrainingThread, paused: bool) -> None:
        worker.finished.connect(self._finish_worker)
        self._workers.append(worker)
        if len(self._workers) == 1:
            self._start_worker(paused)
        self.changed.emit()

    def step(self) -> None:
        """Train each running run on one batch, then pause."""
        if self._workers:
            self.set_paused(True)
            self._workers[0].control.send_command("step")
            self._schedule_early_poll()

    def request_override(self, name: str, value: float) -> None:
        self._workers[0].control.request_override(name, value)
        self._schedule_early_poll()

    def set_max_steps_per_second(self, rate: int | None) -> None:
        self.max_steps_per_second = rate
        self._apply_step_rate()

    @property
    def effective_step_rate(self) -> int | None:
        """`max_steps_per_second`, raised for a curve that would take too long, unless the user has slowed training."""
        rate, runs = self.max_steps_per_second, self.current_runs
        run = next((run for run in runs if run.is_active), None)
        if rate is None or rate < DEFAULT_STEP_RATE or run is None or not is_curve_run(run):
            return rate
        if any(other.group == run.group for other in runs if not other.is_active):  # another seed was animated
            return None
        return max(rate, run.total_step_count // MAX_CURVE_SECONDS)

    def set_paused(self, paused: bool) -> None:
        if self._workers and paused != self.is_paused and not self.is_stopping:
            self._seconds, self.is_paused = self.elapsed_seconds, paused
            self._clock.start()
            self._workers[0].control.send_command("pause" if paused else "go")
            self.changed.emit()

    def stop(self) -> None:
        """Stop the active plan and all waiting plans."""
        self.set_paused(False)
        for worker in self._workers:
            worker.control.send_command("stop")
        if self.is_busy:
            self.changed.emit()

    def close(self) -> None:
        """Stop, and report the last state of every run."""
        self.stop()
        while self._workers:
            self._workers[0].wait()
            self._finish_worker()

    def _apply_step_rate(self) -> None:
        rate = self.effective_step_rate
        if self.is_rate_limited and rate != self._workers[0].control.max_steps_per_second:
            self._workers[0].control.set_max_steps_per_second(rate)

    def _schedule_early_poll(self) -> None:
        """Poll soon, so that the effect of a user's command appears before the next regular poll."""
        QTimer.singleShot(20, self, self._poll_reports)

    def _start_worker(self, paused: bool) -> None:
        self._seconds, self.is_paused = 0, paused
        self._clock.start()
        if paused:
            self._workers[0].control.send_command("pause")
        self._apply_step_rate()
        self._workers[0].start()
        self._last_thread_time = thread_time()
        self._timer.start(FRAME_MILLISECONDS if self.is_rate_limited else MIN_POLL_MILLISECONDS)

    def _poll_and_adapt_interval(self) -> None:
        previous_time, self._last_thread_time = self._last_thread_time, thread_time()
        budget_interval = round(1000 * (self._last_thread_time - previous_time) / MAX_PAINT_TIME_FRACTION)
        interval = min(max(budget_interval, MIN_POLL_MILLISECONDS), MAX_POLL_MILLISECONDS)
        self._timer.setInterval(FRAME_MILLISECONDS if self.is_rate_limited else interval)
        self._poll_reports()

    def _poll_reports(self) -> None:
        if self._workers and (runs := self._workers[0].pop_reports()):
            self._apply_step_rate()
            self.reported.emit(runs)

    def _finish_worker(self) -> None:
        if not self._workers:  # `close` came before the thread's signal
            return
        worker = self._workers.popleft()
        worker.wait()
        was_paused, self.is_paused = self.is_paused, False
        if self._workers:
            self._start_worker(was_paused)
        else:
            self._timer.stop()
        self.reported.emit(worker.pop_reports())
        worker.deleteLater()
        self.changed.emit()
