"""The standard loads, and helpers for all benchmarks.

Thread limits and memory use belong to a whole process, so the benchmarks measure each case with `call_in_process`.
"""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from time import perf_counter, sleep
from typing import NamedTuple

import psutil

from nnstudio.data.dataset import load_mnist
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run import Run
from nnstudio.training.run_training import train_run
from nnstudio.training.settings import to_flag_name

# Each load is a set of changes to the `classic` preset.
TEXTBOOK = {"validation_size": "0", "train_size": "50000"}
CONVOLUTIONAL = TEXTBOOK | {"activation": "relu", "cost": "log-likelihood", "init": "he", "learning_rate": "0.03"}
LOADS = {
    "A": TEXTBOOK,
    "B": TEXTBOOK | {"hidden": "none", "cost": "log-likelihood", "batch_size": "100", "learning_rate": "0.2"},
    "C": TEXTBOOK | {"hidden": "100"},
    "D": TEXTBOOK
    | {"hidden": "512,256", "activation": "relu", "cost": "log-likelihood", "init": "he"}
    | {"optimizer": "adam", "learning_rate": "0.001", "batch_size": "128"},
    "E": CONVOLUTIONAL | {"hidden": "conv20:5,pool,conv40:5,pool,100", "batch_size": "10"},
    "F": CONVOLUTIONAL | {"hidden": "conv6:5,pool,conv16:5,pool,120,84", "batch_size": "64"},
    "G": CONVOLUTIONAL | {"hidden": "conv32:3,pool,conv64:3,pool", "batch_size": "128"},
}


def train_on_mnist(changes: dict[str, str]) -> Run:
    """Return the finished run of the `classic` preset with `changes`."""
    [run] = plan_training(load_mnist(), load_preset("classic"), changes).runs
    return deque(train_run(run, load_mnist(), TrainingControl()), 1)[0]


def format_flags(changes: dict[str, str], preset: str = "classic") -> list[str]:
    return ["--preset", preset, *(f"--{to_flag_name(name)}={value}" for name, value in changes.items())]


class ResourceUsage(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size, including worker processes


def measure_command(*arguments: str | Path, stdout_path: str | Path = os.devnull) -> ResourceUsage:
    """Measure an `nnstudio` command from launch to exit."""
    start_time, peak_bytes = perf_counter(), 0
    command = [sys.executable, "-m", "nnstudio", *map(str, arguments)]
    with Path(stdout_path).open("wb") as stdout, psutil.Popen(command, stdout=stdout) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # a process has just exited
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in (process, *process.children())))
            sleep(0.03)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return ResourceUsage(perf_counter() - start_time, peak_bytes / 1e6)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table, flushing each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
