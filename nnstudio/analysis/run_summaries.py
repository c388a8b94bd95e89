"""The runs of a sweep or lesson, grouped by their settings, and their scores: the values of the task's main metric."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nnstudio.tasks.regression import R2, RegressionTask
from nnstudio.training.run import Run
from nnstudio.training.run_names import describe_shared_settings

ScoreGetter = Callable[[Run], float | None]

SUMMARY_COLUMNS: dict[str, ScoreGetter] = {
    "Validation": lambda run: run.get_final_metric(get_score_column(run, "validation")),
    "Best test": lambda run: run.find_peak_metric(get_score_column(run, "test")),
    "Last test": lambda run: run.get_final_metric(get_score_column(run, "test")),
}

R2_HEADING = f"Test {R2.label}"  # follows `SUMMARY_COLUMNS` if any run is a regression

SMALL_SAMPLE_SIZE = 500  # in a smaller sample, one example changes an accuracy by more than 0.2 percentage points


def get_score_column(run: Run, split: str) -> str:
    """Return the history column of the task's main metric on `split`, such as "test_accuracy"."""
    return f"{split}_{run.task.main_metric.name}"


def format_score(run: Run, score: float) -> str:
    return run.task.main_metric.format_value(score)


def has_regression(runs: Iterable[Run]) -> bool:
    return any(isinstance(run.task, RegressionTask) for run in runs)


def get_test_r2(run: Run) -> float | None:
    return run.get_final_metric(f"test_{R2.name}") if isinstance(run.task, RegressionTask) else None


def format_r2(value: float | None) -> str:
    """A run that blew up has a huge negative R², which gets an exponent."""
    return "" if value is None else f"{value:z.3f}" if value > -100 else f"{value:.2g}"


def annotate_score(run: Run, text: str, sample_size: int) -> str:
    """Return a nonempty score `text` with the metric's name or, for a percentage, with any sample size."""
    if not run.task.main_metric.is_fraction:
        return text and f"{run.task.main_metric.label} {text}"
    return text and text + format_sample_size(sample_size)


def format_sample_size(count: int) -> str:
    """Return a suffix such as " of 30" for a score on a small sample, and otherwise ""."""
    return f" of {count}" if 0 < count < SMALL_SAMPLE_SIZE else ""


def get_sample_sizes(run: Run) -> list[int]:
    """Return the number of examples behind each of `SUMMARY_COLUMNS`."""
    return [run.split_sizes.validation, run.split_sizes.test, run.split_sizes.test]


def format_run_scores(run: Run, is_annotated: bool = True) -> list[str]:
    """Return a cell for each of `SUMMARY_COLUMNS`, whatever the run's status. An unmeasured score gives ""."""
    cells = []
    for get_score, count in zip(SUMMARY_COLUMNS.values(), get_sample_sizes(run), strict=True):
        text = "" if (score := get_score(run)) is None else format_score(run, score)
        cells.append(annotate_score(run, text, count) if is_annotated else text)
    return cells


@dataclass(frozen=True, eq=False)
class RunGroup:
    """Runs that differ only in their seed. A run outside a sweep or lesson forms a group by itself."""

    runs: tuple[Run, ...]

    @property
    def finished_runs(self) -> list[Run]:
        return [run for run in self.runs if run.status == "finished"]

    def format_row_header(self, run_names: Mapping[str, str]) -> list[str]:
        return [self.runs[0].variant or run_names[self.runs[0].id], f"{len(self.finished_runs)} of {len(self.runs)}"]

    def format_mean_and_deviation(self, get_score: ScoreGetter) -> list[str]:
        """Return the mean and the sample standard deviation over the finished runs, or "" if there are too few."""
        scores = [score for run in self.finished_runs if (score := get_score(run)) is not None]
        format_value = format_r2 if get_score is get_test_r2 else self.runs[0].task.main_metric.format_value
        return [
            format_value(float(np.mean(scores))) if scores else "",
            format_value(float(np.std(scores, ddof=1))) if len(scores) > 1 else "",
        ]


def group_runs(runs: Iterable[Run]) -> list[RunGroup]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.group or run.id, []).append(run)
    return [RunGroup(tuple(members)) for members in groups.values()]


def build_summary_table(runs: Sequence[Run], run_names: Mapping[str, str]) -> list[list[str]]:
    """Return a header, and for each group a row with its scores as mean ± standard deviation."""
    has_r2 = has_regression(runs)
    rows = [["Setting", "Finished", *SUMMARY_COLUMNS, *[R2_HEADING] * has_r2]]
    for group in group_runs(runs):
        cells = []
        for get_score, count in zip(SUMMARY_COLUMNS.values(), get_sample_sizes(group.runs[0]), strict=True):
            mean, deviation = group.format_mean_and_deviation(get_score)
            text = f"{mean} ± {deviation.removesuffix('%')}" if deviation else mean
            cells.append(annotate_score(group.runs[0], text, count))
        if has_r2:
            cells.append(" ± ".join(filter(None, group.format_mean_and_deviation(get_test_r2))))
        rows.append([*group.format_row_header(run_names), *cells])
    return rows


def build_summary_spreadsheet(runs: Sequence[Run], run_names: Mapping[str, str]) -> list[list[str]]:
    """Return the rows of `build_summary_table` with one number in each cell, and with each group's settings."""
    has_r2 = has_regression(runs)
    names_metric = any(not run.task.main_metric.is_fraction for run in runs)
    columns = SUMMARY_COLUMNS | ({R2_HEADING: get_test_r2} if has_r2 else {})
    names = [f"{name}, {statistic}" for name in columns for statistic in ("mean", "standard deviation")]
    rows = [["Setting", "Seeds finished", *names, *["Metric"] * names_metric, "Settings"]]
    for group in group_runs(runs):
        cells = [cell for get_score in columns.values() for cell in group.format_mean_and_deviation(get_score)]
        cells += [group.runs[0].task.main_metric.label] * names_metric
        rows.append([*group.format_row_header(run_names), *cells, describe_shared_settings(group.runs)])
    return rows
