"""Changes of a hyperparameter during training. A run stores them as text, such as "learning-rate=0.1@1200"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

OVERRIDABLE_SETTINGS = ("learning_rate", "l2", "dropout")
MAX_OVERRIDES = 2000


@dataclass(frozen=True)
class Override:
    name: str  # of the setting
    value: float
    step: int  # the number of steps taken before it applies

    def __str__(self) -> str:
        return f"{self.name.replace('_', '-')}={str(self.value).removesuffix('.0')}@{self.step}"


def parse_overrides(text: str) -> list[Override]:
    overrides = []
    for word in re.findall(r"[^\s,;]+", "" if text == "none" else text):
        match = re.fullmatch(r"([a-z2_-]+)=(-?\d*\.?\d+(?:e[+-]?\d+)?)@(\d{1,15})", word)
        if not match:
            raise ValueError(
                f"“{word[:40]}” is not a change. Write one as learning-rate=0.1@1200, for after 1,200 steps"
            )
        name = match[1].replace("-", "_")
        if name not in OVERRIDABLE_SETTINGS:
            raise ValueError(f"only learning-rate, l2 and dropout can change during training, not {match[1]}")
        overrides.append(Override(name, float(match[2]), int(match[3])))
    if len(overrides) > MAX_OVERRIDES:
        raise ValueError(f"it has {len(overrides):,} overrides; the maximum is {MAX_OVERRIDES:,}")
    return overrides


def format_overrides(overrides: Iterable[Override]) -> str:
    """Sort by step. Of two overrides of one setting at one step, keep the later."""
    latest = {(override.step, override.name): override for override in overrides}
    return " ".join(str(latest[key]) for key in sorted(latest)) or "none"
