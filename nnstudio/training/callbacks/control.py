"""Makes the trainer obey a `TrainingControl`: pause, single steps, stop, a limit on the step rate, and overrides."""

from math import ceil

from nnstudio.training.callbacks.overrides import OverrideCallback
from nnstudio.training.clock import TrainingClock
from nnstudio.training.control import TrainingControl
from nnstudio.training.trainer import Callback, Trainer

RATE_LIMITED_CHUNK_SECONDS = 0.02


class ControlCallback(Callback):
    def __init__(self, control: TrainingControl, overrides: OverrideCallback, clock: TrainingClock) -> None:
        self._control, self._overrides, self._clock = control, overrides, clock
        self.was_stopped = False
        self.is_single_step = False  # whether the current chunk is one step that the user requested
        self._previous_step_count, self._previous_seconds = 0, clock.seconds  # at the start of the previous chunk

    def on_chunk_start(self, trainer: Trainer) -> None:
        control = self._control
        elapsed_seconds = self._clock.seconds - self._previous_seconds
        with self._clock.exclude_time():
            control.limit_step_rate(trainer.step_count - self._previous_step_count, elapsed_seconds)
            control.wait_while_paused()
        self._previous_step_count, self._previous_seconds = trainer.step_count, self._clock.seconds
        if control.state == "stop":
            trainer.should_stop = self.was_stopped = True
            return

        for name, value in control.pop_overrides().items():
            self._overrides.add_override(trainer, name, value)
        self.is_single_step = control.pop_step_request()
        if self.is_single_step or control.state != "go":
            trainer.limit_chunk(int(self.is_single_step))
        elif rate := control.max_steps_per_second:
            trainer.limit_chunk(ceil(rate * RATE_LIMITED_CHUNK_SECONDS))
