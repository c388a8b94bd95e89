"""The train command."""

from argparse import Namespace
from contextlib import closing
from copy import replace
from pathlib import Path

from nnstudio.analysis.diagnosis import diagnose_run
from nnstudio.cli.output import print_json, print_message, print_result
from nnstudio.cli.task_formatters import create_formatter, list_json_columns
from nnstudio.cli.training_session import FAILURE_STATUSES, iter_run_updates, plan_from_flags
from nnstudio.data.dataset import Dataset
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array
from nnstudio.storage.run_file import check_replaceable, save_run
from nnstudio.storage.run_store import RunStore
from nnstudio.tasks.base import SPLITS, Task
from nnstudio.training.history import extract_metrics
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.run import Run
from nnstudio.training.run_names import format_architecture


def run_train_command(arguments: Namespace) -> int:
    """Train one run. It is saved to the run store as it trains, so a crash or a closed terminal loses little."""
    if arguments.out:
        check_replaceable(arguments.out)
    plan = plan_from_flags(arguments, vary={})
    with closing(RunStore(print_message)) as store:
        try:
            run = _train_and_print_epochs(plan, store, arguments.json)
        except BrokenPipeError:
            if arguments.out:
                print_message(f"{arguments.out} was not written.")
                return 2
            raise
        saved_path, error_message = _save_ended_run(run, store, arguments.out)
    _print_summary(run, plan.dataset, saved_path, arguments.json)
    if error_message:
        raise InputError(error_message, code="save-failed")
    return int(run.status in FAILURE_STATUSES)


def _train_and_print_epochs(plan: TrainingPlan, store: RunStore, as_json: bool) -> Run:
    [run] = plan.runs
    if not as_json:
        print_result(_format_header(run))
    printed_count = 0
    try:
        for run in iter_run_updates(plan, store):
            for row in run.history[printed_count:]:
                _print_epoch(run.task, row, as_json)
            printed_count = len(run.history)
    except BrokenPipeError:
        if not store.flush():
            print_message(f"The output was closed, so training stopped. The run so far is {store.get_path(run.id)}")
        raise
    return run


def _save_ended_run(run: Run, store: RunStore, output_path: Path | None) -> tuple[Path | None, str]:
    """Move `run` to `output_path`, or else leave it in `store`. Return its path, if any, and an error message or ""."""
    if run.parameters is None:
        return None, ""
    error_message = ""
    if output_path and output_path.exists() and (run.status in FAILURE_STATUSES or not run.epoch):
        reason = run.status if run.epoch else "learnt nothing"
        print_message(f"{output_path} was not replaced, since this run {reason}.")
    elif output_path:
        try:
            check_replaceable(output_path)
            save_run(replace(run, name=store.read_stored_name(run)), output_path)
        except InputError as error:
            error_message = str(error)
        else:
            store.discard_run(run.id)
            return output_path, ""

    if failure := store.flush().get(run.id):
        return None, f"{error_message} The run was not saved. {failure}".strip()
    stored_path = store.get_path(run.id)
    return stored_path, error_message and f"{error_message} The run is in {stored_path} instead."


def _format_header(run: Run) -> str:
    examples = f"{run.split_sizes.train:,} {run.preprocessor.example_noun} of {run.source.name}"
    if (extra_count := run.split_sizes.epoch_size - run.split_sizes.train) > 0:
        examples += f" and {extra_count:,} added"
    return f"{format_architecture(run.architecture)}, {run.settings.cost}, on {examples}"


def _print_epoch(task: Task, history_row: Array, as_json: bool) -> None:
    epoch, seconds, values = int(history_row["epoch"]), float(history_row["seconds"]), extract_metrics(history_row)
    if as_json:
        splits = [split for split in SPLITS if f"{split}_loss" in values]
        print_json({"epoch": epoch, "seconds": seconds, **dict.fromkeys(list_json_columns(task, splits)), **values})
        return
    metric, cells = task.metrics[0], [f"epoch {epoch:3}  {seconds:6.1f} s"]
    for split in SPLITS:
        if f"{split}_loss" in values:
            score = metric.format_value(values[f"{split}_{metric.name}"])
            score = score if metric.is_fraction else f"{metric.label} {score}"
            cells.append(f"{split} {score:>7} (loss {values[f'{split}_loss']:.4f})")
    print_result("   ".join(cells))


def _print_summary(run: Run, dataset: Dataset, saved_path: Path | None, as_json: bool) -> None:
    diagnosis = diagnose_run(run)
    if run.message:
        print_message(run.message)
    if as_json:
        path, kind = str(saved_path) if saved_path else None, diagnosis.kind if diagnosis else None
        print_json({"status": run.status, "message": run.message, "run": path, "verdict": kind})
        return
    if diagnosis:
        print_result(diagnosis.format_text())
    formatter = create_formatter(run)
    if details := formatter.format_test_details(dataset):
        print_result(details)
    summary = f"{run.status.capitalize()} after {run.seconds:.1f} s"
    if score := formatter.format_test_score(names_examples=True):
        summary += f", with {score}"
    print_result(f"{summary}. Saved as {saved_path}" if saved_path else f"{summary}.")
