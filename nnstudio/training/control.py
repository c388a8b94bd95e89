"""Commands and overrides that one thread sends to a training on another thread."""

from threading import Condition
from typing import Literal

Command = Literal["go", "pause", "step", "stop"]


class TrainingControl:
    def __init__(self) -> None:
        self.state: Literal["go", "pause", "stop"] = "go"
        self.max_steps_per_second: float | None = None
        self._pending_step_count = 0  # single steps that have not yet been taken
        self._pending_overrides: dict[str, float] = {}
        self._condition = Condition()

    def send_command(self, command: Command) -> None:
        """`step` also pauses. `stop` is final."""
        with self._condition:
            if self.state != "stop":
                self.state = "pause" if command == "step" else command
                self._pending_step_count = self._pending_step_count + 1 if command == "step" else 0
            self._condition.notify_all()

    def request_override(self, name: str, value: float) -> None:
        """Change the hyperparameter `name` of the run in training, from its next step on."""
        with self._condition:
            self._pending_overrides[name] = value
            self._condition.notify_all()

    def wait_while_paused(self) -> None:
        """Block until training resumes or stops, or a single step or an override is pending."""
        with self._condition:
            self._condition.wait_for(
                lambda: self.state != "pause" or self._pending_step_count or self._pending_overrides
            )

    def set_max_steps_per_second(self, rate: float | None) -> None:
        with self._condition:
            self.max_steps_per_second = rate
            self._condition.notify_all()

    def limit_step_rate(self, step_count: int, elapsed_seconds: float) -> None:
        """Wait until `step_count` steps, which took `elapsed_seconds`, meet the rate limit, or a command arrives."""
        with self._condition:
            if self.max_steps_per_second and self.state == "go":
                self._condition.wait(step_count / self.max_steps_per_second - elapsed_seconds)

    def pop_step_request(self) -> bool:
        """Return whether a single step is pending, and count it as taken."""
        with self._condition:
            was_requested = self._pending_step_count > 0
            self._pending_step_count -= was_requested
            return was_requested

    def pop_overrides(self) -> dict[str, float]:
        with self._condition:
            overrides, self._pending_overrides = self._pending_overrides, {}
            return overrides
