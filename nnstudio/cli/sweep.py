"""The sweep command."""

import re
from argparse import Namespace
from collections.abc import Sequence
from copy import replace

from nnstudio.analysis.diagnosis import diagnose_run
from nnstudio.analysis.run_summaries import build_summary_table
from nnstudio.cli.output import format_table, print_json, print_message, print_result
from nnstudio.cli.setting_flags import convert_settings_to_json
from nnstudio.cli.task_formatters import list_json_columns
from nnstudio.cli.training_session import FAILURE_STATUSES, iter_ended_runs, plan_from_flags
from nnstudio.errors import InputError
from nnstudio.storage.custom_costs import resolve_cost_name
from nnstudio.tasks.base import SPLITS
from nnstudio.training.run import Run
from nnstudio.training.run_names import generate_run_names
from nnstudio.training.setting_syntax import split_outside_brackets
from nnstudio.training.settings import resolve_setting_name


def run_sweep_command(arguments: Namespace) -> int:
    if arguments.processes is not None and arguments.processes < 1:
        raise InputError(f"should be at least 1, not {arguments.processes}.", "processes", code="invalid-argument")
    plan = plan_from_flags(arguments, _parse_vary_flags(arguments.vary), arguments.seeds)
    runs = []
    for run in iter_ended_runs(plan, arguments.json, arguments.processes):
        runs.append(replace(run, parameters=None))  # frees the weights, which are in the run store
        if arguments.json:
            print_json(_convert_run_to_json(run))
    if not arguments.json:
        rows = build_summary_table(sorted(runs, key=lambda run: run.created), generate_run_names(runs))
        print_result(f"\n{format_table(rows)}")
    return int(any(run.status in FAILURE_STATUSES for run in runs))


def _convert_run_to_json(run: Run) -> dict[str, object]:
    columns = list_json_columns(run.task, SPLITS)
    diagnosis = diagnose_run(run)
    return {
        "settings": convert_settings_to_json(run.settings),
        "status": run.status,
        "seconds": run.seconds,
        **{column: run.get_final_metric(column) for column in columns},
        "verdict": diagnosis.kind if diagnosis else None,
    }


def _parse_vary_flags(flag_values: Sequence[str]) -> dict[str, list[str]]:
    """Return the values to try by setting name. Each of `flag_values` has the form NAME=V1,V2,..."""
    values_by_setting = {}
    for text in flag_values:
        key, separator, value_list = text.partition("=")
        if not separator or (name := resolve_setting_name(key)) in values_by_setting:
            raise InputError(f"--vary {text}: write each setting once, as NAME=V1,V2,...", code="invalid-argument")
        values = split_outside_brackets(value_list)
        if any(re.fullmatch(r"0\d\d", value) for value in values):
            message = f"--vary {text}: commas separate the values, so write numbers without them, as in 1024."
            raise InputError(message, code="invalid-argument")
        if {"pool", "gap"} & set(map(str.lower, values)):
            message = f"--vary {text}: commas separate the values, so join layers with x, as in conv8:5xpoolx100."
            raise InputError(message, code="invalid-argument")
        values_by_setting[name] = values
        if name == "cost":
            values_by_setting[name] = [resolve_cost_name(value, print_message) for value in values]
    return values_by_setting
