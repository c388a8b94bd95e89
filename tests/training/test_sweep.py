import multiprocessing
from types import SimpleNamespace

import numpy as np
import pytest

from nnstudio.analysis.run_summaries import build_summary_table
from nnstudio.data.dataset import load_mnist
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import TrainingPlan, plan_cost_comparison, plan_training
from nnstudio.training.presets import Preset
from nnstudio.training.run_training import train_run
from nnstudio.training.sweep import count_concurrent_runs, train_runs
from tests.helpers import plan_small_run, raises_input_error, train_to_end


def plan_sweep(dataset, vary, seeds=1, **changes):
    return plan_training(
        dataset, Preset("mine", plan_small_run(dataset, **changes).settings), {"validation_size": 100}, vary, seeds
    ).runs


def collect_ended_runs(reports):
    return {run.id: run for run in reports if not run.is_active}


def test_runs_of_one_seed_start_alike(small_mnist):
    runs = plan_sweep(small_mnist, {"cost": ["quadratic", "log-likelihood"]}, 2)
    starts = [next(train_run(run, small_mnist, TrainingControl())).parameters for run in runs]
    assert [run.settings.output for run in runs] == ["sigmoid", "softmax"] * 2
    assert np.array_equal(starts[0], starts[1])
    assert not np.array_equal(starts[0], starts[2])


def test_processes_give_the_same_bits_and_divergence_stops_only_its_run(small_mnist):
    runs = plan_sweep(small_mnist, {"learning-rate": [1e30, 0.01]}, 2, cost="quadratic", output="linear")
    results = collect_ended_runs(train_runs(TrainingPlan(runs, small_mnist), TrainingControl(), process_count=2))
    assert [results[run.id].status for run in runs] == ["diverged", "finished"] * 2
    for run in runs:
        assert np.array_equal(results[run.id].parameters, train_to_end(run, small_mnist).parameters)
    assert not multiprocessing.active_children()

    accuracies = [100 * results[run.id].get_final_metric("test_accuracy") for run in runs[1::2]]
    rows = build_summary_table([results[run.id] for run in runs], {})
    assert rows[1][:2] == ["rate 1e+30", "0 of 2"]
    assert rows[2][-1] == f"{sum(accuracies) / 2:.2f}% ± {abs(accuracies[0] - accuracies[1]) / 2**0.5:.2f} of 200"


def test_a_process_that_dies_fails_only_its_run(small_mnist):
    runs, statuses, killed = plan_sweep(small_mnist, {"seed": range(4)}, epochs=100), [], False
    running = set()
    for run in train_runs(TrainingPlan(runs, small_mnist), TrainingControl(), process_count=2):
        running = running | {run.id} if run.is_active else running - {run.id}
        if len(running) == 2 and not killed:
            killed = multiprocessing.active_children()[0].kill() is None
        statuses += [] if run.is_active else [run.status]
    assert sorted(statuses) == ["failed", "finished", "finished", "finished"]


def test_stopping_ends_every_run(small_mnist):
    runs, control, reports = plan_sweep(small_mnist, {"seed": range(5)}, epochs=100_000), TrainingControl(), []
    for run in train_runs(TrainingPlan(runs, small_mnist), control, process_count=2):
        control.send_command("stop")
        reports.append(run)
    assert [run.status for run in collect_ended_runs(reports).values()] == ["stopped"] * 5


@pytest.mark.parametrize(
    ("vary", "seeds", "code", "message"),
    [
        ({"batch-size": [10, 0]}, 1, "invalid-value", "batch-size"),
        ({"l2": []}, 1, "invalid-sweep", "vary"),
        ({"l2": range(600)}, 2, "size-limit", "1,200"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_training(small_mnist, vary, seeds, code, message):
    with raises_input_error(code, message):
        plan_sweep(small_mnist, vary, seeds)


def test_comparing_the_costs_shows_the_slow_start():
    accuracies = {}
    for run in plan_cost_comparison(load_mnist(), {"optimizer": "adam"}).runs:
        first_epoch = next(report for report in train_run(run, load_mnist(), TrainingControl()) if len(report.history))
        accuracies.setdefault(run.settings.cost, []).append(first_epoch.get_final_metric("validation_accuracy"))
    assert np.mean(accuracies["quadratic"]) + 0.1 < min(accuracies["cross-entropy"] + accuracies["log-likelihood"])


def test_the_memory_limit_counts_every_run_that_trains_at_once(small_mnist, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=6e9))

    def count_for_layers(hidden):
        return count_concurrent_runs(
            TrainingPlan(plan_sweep(small_mnist, {"seed": range(8)}, hidden=hidden), small_mnist)
        )

    assert (count_for_layers("30"), count_for_layers("4000,4000"), count_for_layers("7000,7000")) == (8, 4, 1)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=64e9))
    assert count_for_layers("7000,7000") == 8


def test_a_paused_sweep_takes_one_step_in_each_of_its_running_runs(small_mnist):
    runs, control, steps = plan_sweep(small_mnist, {"seed": range(2)}), TrainingControl(), {}
    control.send_command("pause")
    for run in train_runs(TrainingPlan(runs, small_mnist), control, process_count=2):
        is_news, steps[run.id] = run.id not in steps, run.step_count
        if is_news and len(steps) == 2:
            control.send_command("step")
        if list(steps.values()) == [1, 1]:
            control.send_command("stop")
    assert list(steps.values()) == [1, 1]
