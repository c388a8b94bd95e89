"""The report's tables of results, settings and lesson outcomes."""

from collections.abc import Mapping, Sequence

import numpy as np

from nnstudio.analysis.diagnosis import diagnose_run
from nnstudio.analysis.run_summaries import (
    build_summary_table,
    format_r2,
    format_run_scores,
    get_test_r2,
    group_runs,
    has_regression,
)
from nnstudio.data.dataset import Dataset
from nnstudio.export.report.elements import Emphasis, Table
from nnstudio.lessons.claims import check_claims, summarize_claim_results
from nnstudio.lessons.schema import Lesson
from nnstudio.training.data_options import get_data_options
from nnstudio.training.run import Run
from nnstudio.training.run_names import format_architecture
from nnstudio.training.settings import SETTING_SPECS, Settings

ALWAYS_LISTED = ("activation", "cost", "output", "optimizer", "learning_rate", "batch_size", "epochs", "init", "seed")
CLAIM_STATUSES = {True: "✓ holds", False: "✗ does not hold", None: "not checked"}


def build_lesson_tables(
    lesson: Lesson, prediction: int | None, runs: Sequence[Run], dataset: Dataset | None
) -> list[Table]:
    """Return a table for the student's prediction and one for the claims, if `lesson` has them."""
    claims = [*lesson.claims, *lesson.choices]
    results = check_claims(lesson, lesson.select_latest_runs(runs), dataset, claims) if dataset else []
    claim_results, choice_results = results[: len(lesson.claims)], results[len(lesson.claims) :]
    tables = []
    if lesson.prediction:
        actual = next((result.claim.text for result in choice_results if result.holds), "Not measured")
        predicted = "None was made" if prediction is None else lesson.choices[prediction].text
        tables.append(Table([lesson.prediction.question, ""], [["Prediction", predicted], ["It came out", actual]]))
    if claim_results:
        rows = []
        for result in claim_results:
            measurement = f"{result.claim.metric.replace('-', ' ')}: {result.format_measurement()}"
            rows.append([result.claim.text, CLAIM_STATUSES[result.holds], measurement])
        tables.append(Table([summarize_claim_results(claim_results), "", ""], rows))
    return tables


def build_results_table(runs: Sequence[Run], run_names: Mapping[str, str]) -> Table:
    header, *rows = build_summary_table(runs, run_names)
    for row, group in zip(rows, group_runs(runs), strict=True):
        if len(group.runs) == 1:  # a mean includes only finished runs, but a stopped run has metrics too
            row[2:] = [
                *format_run_scores(group.runs[0]),
                *[format_r2(get_test_r2(group.runs[0]))] * has_regression(runs),
            ]
        epochs, seconds = np.mean([(run.epoch, run.seconds) for run in group.runs], axis=0)
        row += [f"{epochs:.4g}", f"{seconds:.1f} s", "; ".join(dict.fromkeys(map(_describe_outcome, group.runs)))]
    return Table([*header, "Epochs", "Time", "Diagnosis"], rows)


def _describe_outcome(run: Run) -> str:
    diagnosis = diagnose_run(run)
    return diagnosis.summary if diagnosis and run.status == "finished" else run.status


def build_settings_table(runs: Sequence[Run], run_names: Mapping[str, str]) -> Table:
    """Return a column for each group, and a row for each setting that any run changes. Rows that differ are bold."""
    groups, defaults = group_runs(runs), Settings()
    listed_names = {*ALWAYS_LISTED, *(name for run in runs for name in run.settings.find_differences(defaults))}
    listed_names.discard("hidden")  # the row "Layers" shows it
    data_options = [get_data_options(group.runs[0].source) for group in groups]

    rows = [["Data", *(group.runs[0].source.name for group in groups)]]
    for name in dict.fromkeys(name for options in data_options for name in options):
        rows.append([f"Data: {name}", *(options.get(name, "–") for options in data_options)])
    rows.append(["Layers", *(format_architecture(group.runs[0].architecture) for group in groups)])
    if any(run.custom for run in runs):
        rows.append(["Own code", *(_describe_custom_code(group.runs[0]) for group in groups)])
    for name in (name for name in SETTING_SPECS if name in listed_names):
        cells = (", ".join(dict.fromkeys(_format_setting(run, name) for run in group.runs)) for group in groups)
        rows.append([SETTING_SPECS[name].label, *cells])
    return Table(
        ["", *(group.format_row_header(run_names)[0] for group in groups)],
        [[Emphasis("b", cell) for cell in row] if len(set(row[1:])) > 1 else row for row in rows],
    )


def _describe_custom_code(run: Run) -> str:
    return run.custom.describe_requirement() if run.custom.lacks_model else run.custom.describe_parts() or "–"


def _format_setting(run: Run, name: str) -> str:
    """Where the user's code replaces a setting, name that code instead."""
    custom = run.custom
    replacements = {"activation": custom.model and "–", "cost": custom.loss_name, "optimizer": custom.optimizer_name}
    return replacements.get(name) or run.settings.format_value(name)
