"""Learning-rate schedules: from the fraction of training completed, the factor that scales the learning rate."""

from collections.abc import Callable
from math import cos, pi

SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda progress: 1,
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + cos(pi * progress)) / 2,
}


def create_schedule(name: str, warmup: float, step_count: int) -> Callable[[float], float]:
    """Return the schedule `name`, after a linear rise from 0 over the fraction `warmup` of `step_count` steps."""
    schedule = SCHEDULES[name]
    if not warmup:
        return schedule

    def compute_factor(progress: float) -> float:
        if progress < warmup:  # the first step is not wasted on a rate of 0
            return min(1, (progress + 1 / step_count) / warmup)
        return schedule((progress - warmup) / (1 - warmup))

    return compute_factor
