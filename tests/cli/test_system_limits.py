"""Systems that are short of memory, processes or file locks."""

import errno
import multiprocessing
import os
import subprocess
import sys
from contextlib import closing
from multiprocessing.context import SpawnProcess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import Timeout
from scipy.io import savemat

from nnstudio.data.dataset import load_mnist
from nnstudio.errors import InputError
from nnstudio.nn.architecture import Architecture
from nnstudio.parallel.shard_worker import ShardWorker
from nnstudio.storage import files
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.sweep import count_concurrent_runs, estimate_worker_bytes, train_runs
from tests.helpers import SMALL_RUN_FLAGS, plan_small_run

BLAS_SCRIPT = """
import os, sys
import nnstudio.__main__, nnstudio.parallel.worker_process
print(os.environ["OPENBLAS_NUM_THREADS"])
sys.argv = ["nnstudio", "lesson"]
nnstudio.__main__.main()
expression = "__import__('scipy.linalg') and __import__('threadpoolctl').threadpool_info()"
for libraries in (eval(expression), nnstudio.parallel.worker_process.call_in_process(eval, expression, {})):
    print(max((library["num_threads"] for library in libraries if library["user_api"] == "blas"), default=1))
"""


def limit_process_starts(monkeypatch, max_count):
    start, attempts = SpawnProcess.start, []

    def start_or_fail(process):
        attempts.append(process)
        if len(attempts) > max_count:
            raise OSError(errno.ENOMEM, "Cannot allocate memory")
        start(process)

    monkeypatch.setattr(SpawnProcess, "start", start_or_fail)
    monkeypatch.setattr("nnstudio.training.sweep.count_cores", lambda: 2)
    return attempts


def test_app_and_workers_load_blas_with_one_thread_but_import_changes_nothing():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    lines = subprocess.check_output([sys.executable, "-c", BLAS_SCRIPT], env=environment).split()
    assert (lines[0], lines[-2:]) == (b"2", [b"1", b"1"])


@pytest.mark.parametrize(("available_bytes", "expected_count"), [(100e6, 1), (600e6, 2), (64e9, 8)])
def test_worker_count_follows_available_memory(monkeypatch, available_bytes, expected_count):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=available_bytes))
    plan = TrainingPlan([plan_small_run(load_mnist(), hidden="30")] * 8, load_mnist())
    assert count_concurrent_runs(plan) == expected_count


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak resident size from /proc")
def test_worker_estimate_covers_measured_peak(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    plan = TrainingPlan(
        [plan_small_run(load_mnist(), hidden="30", train_size=2000, seed=seed) for seed in range(2)], load_mnist()
    )
    peak_bytes = 0
    for _ in train_runs(plan, TrainingControl(), process_count=2):
        for process in multiprocessing.active_children():
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_bytes = max(peak_bytes, 1024 * int(status.partition("VmHWM:")[2].split()[0]))
    assert peak_bytes <= estimate_worker_bytes(plan) <= 1.5 * peak_bytes


@pytest.mark.parametrize("max_count", [0, 1])
def test_sweep_finishes_when_workers_cannot_start(nnstudio, monkeypatch, max_count):
    attempts = limit_process_starts(monkeypatch, max_count)
    events = nnstudio(f"sweep {SMALL_RUN_FLAGS} --vary l2=0,1,2 --seeds 1 --json")
    assert [event["status"] for event in events if "status" in event] == ["finished"] * 3
    assert len(attempts) > max_count
    assert not multiprocessing.active_children()


def test_sweep_finishes_when_replacement_worker_cannot_start(small_mnist, monkeypatch):
    attempts = limit_process_starts(monkeypatch, 2)
    plan = TrainingPlan([plan_small_run(small_mnist, seed=seed, epochs=100) for seed in range(4)], small_mnist)
    statuses, is_killed = {}, False
    for run in train_runs(plan, TrainingControl(), process_count=2):
        statuses[run.id] = run.status
        if not is_killed:
            is_killed = True
            for process in multiprocessing.active_children():
                process.kill()
    assert len(attempts) > 2
    assert len(statuses) == 4 and set(statuses.values()) == {"failed", "finished"}


def test_reader_reports_that_its_worker_cannot_start(nnstudio, tmp_path, monkeypatch):
    limit_process_starts(monkeypatch, 0)
    savemat(tmp_path / "a.mat", {"X": np.eye(3)})
    message = nnstudio("describe a.mat", error_code="worker-start-failed")
    assert "a.mat" in message and "Cannot allocate memory" in message


def test_shard_worker_with_broken_pipe_is_not_ready(monkeypatch):
    def raise_broken_pipe():
        raise BrokenPipeError

    model = Architecture((2,), [], 2, "sigmoid", "softmax").build_model()
    with closing(ShardWorker(model, loss=None, layout=None, memory=None)) as worker:
        monkeypatch.setattr(worker._process.connection, "poll", raise_broken_pipe)
        assert not worker.is_ready


@pytest.mark.parametrize("error_number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_file_system_without_flock_still_saves_and_excludes(nnstudio, home, monkeypatch, error_number):
    def raise_unsupported(*arguments):
        raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", raise_unsupported)
    for _ in range(2):
        nnstudio(f"train {SMALL_RUN_FLAGS}")
    assert len(list((home / "runs").glob("*.safetensors"))) == 2

    monkeypatch.setattr(files, "LOCK_TIMEOUT", 0)
    with files.lock_resource("runs"), pytest.raises(InputError) as raised, files.lock_resource("runs"):
        pytest.fail("the lock was acquired twice")
    assert isinstance(raised.value.__cause__, Timeout)
