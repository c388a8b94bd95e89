"""Trains several runs at once, one on each core. Small models hold the interpreter lock, so these are processes."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from copy import replace
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from threading import Thread
from time import perf_counter

import psutil

from nnstudio.data.dataset import Dataset
from nnstudio.parallel.thread_pool import count_cores
from nnstudio.parallel.worker_process import WorkerDiedError, WorkerProcess
from nnstudio.training.control import Command, TrainingControl
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.resource_estimates import estimate_training_bytes
from nnstudio.training.run import Run
from nnstudio.training.run_training import train_run

POLL_SECONDS = 0.02
MIN_HISTORY_SECONDS, MIN_PARAMETER_SECONDS = 0.1, 0.3  # between a worker's snapshots without, and with, parameters
SEND_TIME_RATIO = 50  # training time for each unit of time spent on sending snapshots
WORKER_BASE_BYTES = 80_000_000  # the interpreter, its libraries and the allocator's overhead
AVAILABLE_MEMORY_FRACTION = 0.8  # the rest is for the parent process and for other programs


def train_runs(plan: TrainingPlan, control: TrainingControl, process_count: int | None = None) -> Iterator[Run]:
    """Like `train_run`, with the snapshots of all runs interleaved. Every run ends with a final status."""
    pending = deque(plan.runs)
    worker_count = min(process_count or count_cores(), count_concurrent_runs(plan)) if pending else 0
    # A head trains on cached features in less time than a worker takes to start.
    if worker_count > 1 and not any(run.backbone for run in pending):
        yield from _train_in_workers(pending, plan.dataset, control, worker_count)
    while pending and control.state != "stop":
        yield from train_run(pending.popleft(), plan.dataset, control)
    yield from (replace(run, status="stopped") for run in pending)


def count_concurrent_runs(plan: TrainingPlan) -> int:
    """Return how many runs fit together in the memory that is available now: at least 1."""
    # The parent holds a pickled copy of the dataset while it sends it.
    available_bytes = AVAILABLE_MEMORY_FRACTION * psutil.virtual_memory().available - _count_dataset_bytes(plan.dataset)
    return min(len(plan.runs), max(1, int(available_bytes // estimate_worker_bytes(plan))))


def estimate_worker_bytes(plan: TrainingPlan) -> int:
    """Return the peak memory of one worker process, which holds the dataset twice while it unpickles it."""
    dataset_bytes = _count_dataset_bytes(plan.dataset)
    return WORKER_BASE_BYTES + dataset_bytes + max(dataset_bytes, _estimate_run_bytes(plan))


def _count_dataset_bytes(dataset: Dataset) -> int:
    return int(dataset.train_validation.inputs.nbytes + dataset.test.inputs.nbytes)


def _estimate_run_bytes(plan: TrainingPlan) -> int:
    """Sending a snapshot between processes takes three more float32 copies of the parameters."""
    return max(estimate_training_bytes(run) + 12 * run.architecture.size.parameter_count for run in plan.runs)


def _start_workers(count: int, core_count: int, state: str) -> dict[WorkerProcess, Run | None]:
    """Start up to `count` idle workers: fewer if the system is out of memory, processes or file descriptors."""
    workers: dict[WorkerProcess, Run | None] = {}
    with suppress(OSError):
        for _ in range(count):
            workers[worker := WorkerProcess(_serve_runs, core_count)] = None
            worker.send(state)
    return workers


def _train_in_workers(
    pending: deque[Run], dataset: Dataset, control: TrainingControl, worker_count: int
) -> Iterator[Run]:
    """Take runs from `pending` until none is left, `control` says stop, or no worker can be started."""
    cores_per_worker, state = max(1, count_cores() // worker_count), "go"
    workers = _start_workers(worker_count, cores_per_worker, state)  # each with the last snapshot of its active run
    try:
        while workers and (any(workers.values()) or (pending and control.state != "stop")):
            commands: list[Command] = [] if state == control.state else [state := control.state]
            while control.pop_step_request():
                commands.append("step")
            for worker in workers:
                worker.send(*commands)

            ready = wait([worker.connection for worker in workers], POLL_SECONDS)
            for worker in [worker for worker in workers if worker.connection in ready]:
                previous = workers[worker]
                try:
                    snapshot: Run | None = worker.receive()  # None means that the worker has started
                except WorkerDiedError:
                    del workers[worker]
                    worker.close()
                    if previous:
                        yield replace(previous, status="failed", message="The process that trained this run died.")
                        workers |= _start_workers(min(1, len(pending)), cores_per_worker, state)
                    continue
                if snapshot is None:
                    worker.send(dataset)
                elif snapshot.parameters is None and previous:  # older parameters, which the metrics do not describe
                    snapshot = replace(snapshot, parameters=previous.parameters, metrics={})
                workers[worker] = snapshot if snapshot and snapshot.is_active else None
                if workers[worker] is None and pending and state != "stop":
                    workers[worker] = pending.popleft()
                    worker.send(workers[worker])
                if snapshot:
                    yield snapshot
    finally:
        for worker in workers:
            worker.close()


def _serve_runs(connection: Connection, core_count: int) -> None:
    """In a worker: receive the dataset and then one run after another, with commands in between."""
    control = TrainingControl()
    messages: SimpleQueue[Dataset | Run] = SimpleQueue()

    def receive_messages() -> None:
        with suppress(EOFError, OSError):
            while True:
                message = connection.recv()
                if isinstance(message, str):
                    control.send_command(message)  # type: ignore[arg-type]
                else:
                    messages.put(message)
        os._exit(0)  # the parent has exited

    Thread(target=receive_messages, daemon=True).start()
    connection.send(None)
    dataset = messages.get()
    while isinstance(dataset, Dataset) and isinstance(run := messages.get(), Run):
        _send_snapshots(train_run(run, dataset, control, core_count), control, connection)


def _send_snapshots(snapshots: Iterator[Run], control: TrainingControl, connection: Connection) -> None:
    """Send a run's history often, and its parameters less often."""
    next_history_time = next_parameter_time = 0.0
    for run in snapshots:
        now = perf_counter()
        if not run.is_active or control.state == "pause" or now > next_parameter_time:
            connection.send(run)
            next_parameter_time = now + max(MIN_PARAMETER_SECONDS, SEND_TIME_RATIO * (perf_counter() - now))
            next_history_time = now + MIN_HISTORY_SECONDS
        elif now > next_history_time:
            connection.send(replace(run, parameters=None))
            next_history_time = now + max(MIN_HISTORY_SECONDS, SEND_TIME_RATIO * (perf_counter() - now))
