"""What train, sweep and lesson share: planning from flags, and training with every run saved to the run store."""

import signal
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from nnstudio.cli.backbone import prepare_backbone
from nnstudio.cli.output import print_message, print_result, show_progress_bar
from nnstudio.cli.read_flags import load_dataset_from_flags
from nnstudio.cli.setting_flags import parse_setting_changes
from nnstudio.cli.task_formatters import create_formatter
from nnstudio.errors import InputError
from nnstudio.storage.custom_costs import resolve_cost_name
from nnstudio.storage.drawings import load_drawings
from nnstudio.storage.run_store import RunStore
from nnstudio.storage.training_records import record_training_examples
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import TrainingPlan, plan_training
from nnstudio.training.presets import DEFAULT_PRESET, choose_default_preset, load_preset
from nnstudio.training.run import Run
from nnstudio.training.run_names import generate_run_names
from nnstudio.training.sweep import train_runs

FAILURE_STATUSES = ("diverged", "failed")  # these give exit status 1


def plan_from_flags(arguments: Namespace, vary: Mapping[str, Sequence[str]], seed_count: int = 1) -> TrainingPlan:
    """Plan `seed_count` runs for each combination of the setting values in `vary`, and print notes and warnings."""
    preset = load_preset(DEFAULT_PRESET if arguments.preset is None else arguments.preset)
    changes = parse_setting_changes(arguments)
    if "cost" in changes:
        changes["cost"] = resolve_cost_name(changes["cost"], print_message)
    first_values = {name: values[0] for name, values in vary.items() if values}
    preset.settings.with_changes(changes | first_values)  # validates them before the slow loading of the data
    dataset = load_dataset_from_flags(arguments, preset)
    if arguments.preset is None:
        preset = load_preset(choose_default_preset(dataset))
    for note in dataset.notes:
        print_message(note)
    plan = plan_training(dataset, preset, changes, vary, seed_count, load_drawings)
    warnings = {run.settings.cost: warning for run in plan.runs if (warning := run.cost_variant.warning)}
    for cost, warning in warnings.items():
        print_message(f"Warning about the cost {cost}: {warning}")
    prepare_backbone(plan)
    return plan


def iter_run_updates(plan: TrainingPlan, store: RunStore, process_count: int | None = None) -> Iterator[Run]:
    """Train `plan` with a progress bar, and save and yield each update. Ctrl-C stops training and keeps the weights."""
    record_training_examples(plan)
    control, progress_by_id = TrainingControl(), {}
    previous_handler = signal.signal(signal.SIGINT, lambda *_: control.send_command("stop"))
    try:
        with show_progress_bar("Training") as report_progress:
            for run in train_runs(plan, control, process_count):
                store.schedule_save(run)
                progress_by_id[run.id] = run.progress_fraction
                report_progress(sum(progress_by_id.values()) / len(plan.runs))
                yield run
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def iter_ended_runs(plan: TrainingPlan, is_quiet: bool, process_count: int | None = None) -> Iterator[Run]:
    """Yield each started run of `plan` as it ends, after printing its status unless `is_quiet`."""
    names_by_id = generate_run_names(plan.runs)
    with closing(RunStore(print_message)) as store:
        for run in iter_run_updates(plan, store, process_count):
            if run.is_active or (run.status == "stopped" and run.parameters is None):
                continue
            if run.message:
                print_message(f"{names_by_id[run.id]}: {run.message}")
            if not is_quiet:
                score = create_formatter(run).format_test_score()
                print_result(f"{names_by_id[run.id]}: {run.status}" + (f", {score}" if score else ""))
            yield run
        if failures := store.flush():
            message = f"{len(failures)} of the runs could not be saved. {next(iter(failures.values()))}"
            raise InputError(message, code="save-failed")
