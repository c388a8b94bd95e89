"""Compare this checkout with another, such as a release:  python -m benchmarks.release DIRECTORY [LOAD|launch ...]

Both are run only through `nnstudio.__main__`, so the other checkout may have any internal layout.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks.common import LOADS, format_flags, print_table

THIS_CHECKOUT = Path(__file__).parents[1]
EPOCHS = {"A": 12, "B": 30, "C": 8, "D": 5, "E": 2, "F": 3, "G": 2}  # at least 2, since the first is not timed
ROUND_COUNT = 5
# Opens the window as a user does, and exits once it has been painted.
LAUNCH_SCRIPT = """
import os
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from nnstudio.__main__ import main

def paint_and_exit(app):
    [window] = [widget for widget in app.topLevelWidgets() if widget.inherits("QMainWindow")]
    QTest.qWaitForWindowExposed(window)
    window.repaint()
    os._exit(0)

QApplication.exec = paint_and_exit
raise SystemExit(main())
"""


def _run_python(checkout: Path, *arguments: str) -> str:
    """Return the output of Python with the packages of `checkout` and an empty data directory."""
    with TemporaryDirectory() as home:
        environment = os.environ | {
            "NNSTUDIO_HOME": home,
            "PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "resources")]),
        }
        return subprocess.check_output([sys.executable, *arguments], cwd=checkout, env=environment, encoding="utf-8")


def _measure_epoch_seconds(load: str, checkout: Path) -> float:
    flags = format_flags(LOADS[load] | {"epochs": str(EPOCHS[load])})
    *epoch_lines, _ = _run_python(checkout, "-m", "nnstudio", "train", "--json", *flags).splitlines()
    return float(median(np.diff([json.loads(line)["seconds"] for line in epoch_lines])))


def _measure_process_seconds(arguments: list[str], checkout: Path) -> float:
    start_time = perf_counter()
    _run_python(checkout, *arguments)
    return perf_counter() - start_time


def _compare_checkouts(name: str, measure_seconds: Callable[[Path], float], other_checkout: Path) -> list[str]:
    """Return a table row with the median of each checkout. They alternate, so that drift affects both."""
    rounds = [(measure_seconds(THIS_CHECKOUT), measure_seconds(other_checkout)) for _ in range(ROUND_COUNT)]
    this_seconds, other_seconds = map(median, zip(*rounds, strict=True))
    return [name, f"{this_seconds:.3f}", f"{other_seconds:.3f}", f"{this_seconds / other_seconds:.2f}×"]


def main(other_checkout: Path, selection: list[str]) -> None:
    measurements: dict[str, Callable[[Path], float]] = {}
    for name in selection or [*LOADS, "launch"]:
        if name == "launch":
            measurements["Launch, window"] = partial(_measure_process_seconds, ["-c", LAUNCH_SCRIPT])
            measurements["Launch, `--version`"] = partial(_measure_process_seconds, ["-m", "nnstudio", "--version"])
        else:
            measurements[f"{name}, one epoch"] = partial(_measure_epoch_seconds, name)
    rows = (_compare_checkouts(name, measure, other_checkout) for name, measure in measurements.items())
    print_table(["Seconds for", "This checkout", "The other", "Time against the other"], rows)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= {*LOADS, "launch"}:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).absolute(), sys.argv[2:])
