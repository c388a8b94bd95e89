"""The speed-up of a sweep on all cores, and the slowdown of training beside a CPU-bound process."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.common import LOADS, format_flags, measure_command, print_table, train_on_mnist
from nnstudio.parallel.worker_process import call_in_process

ROUND_COUNT = 3


def _measure_rows() -> Iterator[list[str]]:
    sweep = ["sweep", *format_flags(LOADS["A"] | {"epochs": "15"}), "--vary", "learning-rate=0.1,0.5", "--seeds", "3"]
    rounds = [
        (measure_command(*sweep, "--processes", "1").seconds, measure_command(*sweep).seconds)
        for _ in range(ROUND_COUNT)
    ]
    serial_seconds, parallel_seconds = map(median, zip(*rounds, strict=True))
    yield [
        "Six runs of load A, one by one and on every core",
        f"{serial_seconds:.1f} s, {parallel_seconds:.1f} s",
        f"{serial_seconds / parallel_seconds:.2f}× faster",
    ]

    for name in "ABCDF":
        changes = LOADS[name] | {"epochs": "20" if name == "B" else "4"}
        idle_seconds = median(call_in_process(train_on_mnist, changes).seconds for _ in range(ROUND_COUNT))
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy_process:
            try:
                contended_seconds = median(call_in_process(train_on_mnist, changes).seconds for _ in range(ROUND_COUNT))
            finally:
                busy_process.kill()
        yield [
            f"Load {name}, alone and beside a busy program",
            f"{idle_seconds:.1f} s, {contended_seconds:.1f} s",
            f"{contended_seconds / idle_seconds:.2f}× as long",
        ]


def main() -> None:
    print_table(["Work", "Times", "Ratio"], _measure_rows())
