"""Runs as one self-contained HTML file, which embeds its images, runs no script and makes no request."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from nnstudio.analysis.run_summaries import group_runs
from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.errors import InputError
from nnstudio.export.report.charts import build_chart_section
from nnstudio.export.report.classification import build_class_section, build_error_section
from nnstudio.export.report.costs import build_cost_sections
from nnstudio.export.report.goals import GoalSection
from nnstudio.export.report.regression import build_regression_section
from nnstudio.export.report.tables import build_lesson_tables, build_results_table, build_settings_table
from nnstudio.export.templates import render_template
from nnstudio.lessons.schema import Lesson
from nnstudio.storage.loading import load_dataset
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.training.data_matching import matches_training_data
from nnstudio.training.run import Run
from nnstudio.training.run_names import generate_run_names
from nnstudio.version import __version__

MAX_ERROR_SECTIONS = 12


@dataclass(frozen=True)
class StudentWork:
    """What the student adds to the runs."""

    student: str = ""
    notes: str = ""
    lesson: Lesson | None = None
    prediction: int | None = None  # an index into `lesson.choices`
    step: str = ""  # the content of the Steps tab, as text
    page_answers: Sequence[tuple[str, str]] = ()  # each written question of the lesson, and the student's answer
    student_id: str = ""


def render_report(
    runs: Sequence[Run],
    run_names: Mapping[str, str] | None = None,
    work: StudentWork | None = None,
    goal_sections: Sequence[GoalSection] = (),
    loaded_dataset: Dataset | None = None,
) -> bytes:
    """Return the report. `run_names` is keyed by run id. A run's errors are shown only if it has its parameters."""
    run_names, work = _deduplicate_names(run_names or generate_run_names(runs)), work or StudentWork()
    runs = [replace(run, parameters=None) if run.custom.lacks_model else run for run in runs]
    load_cached = cache(_load_if_available)

    def load_training_data(run: Run) -> Dataset | None:
        dataset = loaded_dataset or load_cached(run.source)
        return dataset if dataset and run.split_sizes.train and matches_training_data(run, dataset) else None

    data_sections = []
    for run in {(run.source, run.split_sizes.train, run.split_sizes.test): run for run in runs}.values():
        dataset = load_training_data(run)
        class_section = build_class_section(run, dataset) if isinstance(run.task, ClassificationTask) else None
        data_sections.append((run, dataset, class_section))

    error_sections = []
    classifiers = [group.runs[0] for group in group_runs(runs) if isinstance(group.runs[0].task, ClassificationTask)]
    for run in classifiers[:MAX_ERROR_SECTIONS]:
        dataset = None if run.parameters is None else load_training_data(run)
        error_sections.append((run_names[run.id], build_error_section(run, dataset) if dataset else None))

    lesson, student_id = work.lesson, work.student_id.strip()
    html = render_template(
        "report/document.html",
        title=lesson.title if lesson else _choose_title(runs),
        byline=[
            work.student.strip(),
            student_id and f"ID {student_id}",
            f"{datetime.now():%Y-%m-%d %H:%M}",
            f"NN Studio {__version__}",
        ],
        work=work,
        goal_sections=goal_sections,
        cost_sections=build_cost_sections([run for run in runs if not run.custom.loss_name]),
        lesson_tables=lesson and build_lesson_tables(lesson, work.prediction, runs, load_cached(lesson.source)),
        results_table=build_results_table(runs, run_names) if runs else None,
        has_means=any(len(group.runs) > 1 for group in group_runs(runs)),
        chart_section=build_chart_section(runs, run_names),
        settings_table=build_settings_table(runs, run_names),
        data_sections=data_sections,
        error_sections=error_sections,
        regression_section=build_regression_section(runs, run_names, load_training_data),
    )
    return f"{html}\n".encode(errors="replace")


def _deduplicate_names(run_names: Mapping[str, str]) -> dict[str, str]:
    """Append "(2)" and so on to repeated names, such as those of runs on two files with one name."""
    counts: Counter[str] = Counter()
    numbered = {}
    for run_id, name in run_names.items():
        counts[name] += 1
        numbered[run_id] = name if counts[name] == 1 else f"{name} ({counts[name]})"
    return numbered


def _choose_title(runs: Sequence[Run]) -> str:
    if not runs:
        return "One step of training"
    first = runs[0]
    if len(runs) == 1:
        return first.name or f"A network for {first.source.name}"
    if first.group and all(run.family == first.family for run in runs):
        return first.family
    return f"Networks for {', '.join(dict.fromkeys(run.source.name for run in runs))}"


def _load_if_available(source: DataSource) -> Dataset | None:
    try:
        return load_dataset(source)
    except InputError:
        return None
