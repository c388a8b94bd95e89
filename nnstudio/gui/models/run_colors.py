"""The colour of each run. It is assigned once, and stored in the preferences."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from urllib.parse import quote

from PySide6.QtCore import QSettings

from nnstudio.analysis.run_summaries import group_runs
from nnstudio.gui.models.costs import list_offered_costs
from nnstudio.nn.cost_list import find_cost
from nnstudio.tasks.base import Task
from nnstudio.training.run import Run

COLOR_COUNT = 8  # of `get_run_color`


class RunColors:
    def __init__(self, qsettings: QSettings) -> None:
        self._qsettings = qsettings
        self._cache: dict[str, int | None] = {}
        self._next_color = 0
        self._variant_colors: dict[str, dict[str, int]] = {}  # by family, then by variant

    def get_color(self, run: Run) -> int:
        """Return an index for `get_run_color`. The runs of one group share it."""
        return self._find_color(run) or 0

    def assign_colors(self, runs: Sequence[Run], shown_with: Iterable[Run] = ()) -> None:
        """Assign a colour to each of `runs` that has none, avoiding the colours of `shown_with` if possible."""
        first_runs = [group.runs[0] for group in group_runs(runs)]
        new = [run for run in first_runs if self._find_color(run) is None]
        taken = {self.get_color(run) for run in shown_with}
        for run in first_runs:
            if run.group and self._find_color(run) is not None:
                self._variant_colors.setdefault(run.family, {})[run.variant] = self.get_color(run)
        for run in new:
            if run.group:
                compared_runs = [other for other in first_runs if other.group and other.family == run.family]
                self._store_color(run, self._choose_variant_color(run, compared_runs))
            else:
                candidates = [(self._next_color + offset) % COLOR_COUNT for offset in range(COLOR_COUNT)]
                color = next((candidate for candidate in candidates if candidate not in taken), candidates[0])
                self._store_color(run, color)
                self._next_color = color + 1

    def _choose_variant_color(self, run: Run, compared_runs: Sequence[Run]) -> int:
        """Avoid the colours of the family's other variants, since a lesson trains its variants page by page."""
        colors = self._variant_colors.setdefault(run.family, {})
        family_colors = {color for variant, color in colors.items() if variant != run.variant}
        compared_colors = {colors.get(other.variant) for other in compared_runs if other.variant != run.variant}
        preferred = _choose_comparison_color(run, compared_runs)
        colors[run.variant] = min(
            range(COLOR_COUNT), key=lambda color: (color in compared_colors, color in family_colors, color != preferred)
        )
        return colors[run.variant]

    def _find_color(self, run: Run) -> int | None:
        key = run.group or run.id
        if key not in self._cache:
            stored = str(self._qsettings.value(_to_settings_key(key), ""))
            self._cache[key] = int(stored) if stored.isdecimal() else None
        return self._cache[key]

    def _store_color(self, run: Run, color: int) -> None:
        self._cache[run.group or run.id] = color
        self._qsettings.setValue(_to_settings_key(run.group or run.id), color)


def find_cost_color(cost: str, task_type: type[Task]) -> int | None:
    """Return the fixed colour of a built-in cost, which is its index among those offered for `task_type`, or None."""
    names = list_offered_costs(task_type)
    return names.index(cost) if cost in names else None


def _choose_comparison_color(run: Run, compared_runs: Sequence[Run]) -> int:
    """Return the fixed colour of the run's cost if `compared_runs` differ in cost, and otherwise an unused colour.

    Of several variants with one cost, only the one with that cost's default output gets the fixed colour.
    """
    variants = {other.variant: other.settings for other in compared_runs}
    costs = [settings.cost for settings in variants.values()]
    colors: dict[str, int] = {}
    for variant, settings in variants.items():
        if (cost_color := find_cost_color(settings.cost, type(run.task))) is None:
            continue
        represents_cost = costs.count(settings.cost) == 1 or settings.output == find_cost(settings.cost).default_output
        if len(set(costs)) > 1 and represents_cost and cost_color not in colors.values():
            colors[variant] = cost_color
    unused_colors = cycle([color for color in range(COLOR_COUNT) if color not in colors.values()] or [0])
    for variant in variants:
        if variant not in colors:
            colors[variant] = next(unused_colors)
    return colors[run.variant]


def _to_settings_key(key: str) -> str:
    return f"colours/{quote(key, safe='')}"
