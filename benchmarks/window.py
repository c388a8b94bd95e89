"""The real window: its overhead on training, its latency, and its launch time. Needs a display."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from copy import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QWidget

from benchmarks.common import LOADS, print_table, train_on_mnist
from benchmarks.driver import WindowDriver
from nnstudio.data.dataset import DataSource
from nnstudio.gui.app.pages import Page
from nnstudio.gui.plots.plot import Plot
from nnstudio.parallel.worker_process import call_in_process
from nnstudio.storage.run_store import RunStore
from nnstudio.training.history import create_history
from nnstudio.training.run import create_run_id

ROUND_COUNT = 3
LATENCY_LOADS = {
    "A": LOADS["A"] | {"epochs": "30"},
    "A, batch 1": LOADS["A"] | {"batch_size": "1", "epochs": "3"},
    "A, full batch": LOADS["A"] | {"batch_size": "50000", "epochs": "40"},
    "D": LOADS["D"] | {"epochs": "6"},
    "D, batch 1": LOADS["D"] | {"batch_size": "1", "train_size": "2000", "epochs": "2"},
    "D, full batch": LOADS["D"] | {"batch_size": "50000", "epochs": "5"},
    "G": LOADS["G"] | {"epochs": "2"},
}
# Each script exits as soon as its window has been painted.
PYQTGRAPH_SCRIPT = "import PySide6.QtWidgets, pyqtgraph as pg; plot = pg.plot([1, 2]); paint_and_exit(plot)"
NNSTUDIO_SCRIPT = "from nnstudio.gui.app.launch import start_app; app, window = start_app(); paint_and_exit(window)"
EXIT_SCRIPT = """import os
def paint_and_exit(window):
    from PySide6.QtTest import QTest
    QTest.qWaitForWindowExposed(window)
    window.repaint()
    os._exit(0)
"""


def _train_in_window(changes: dict[str, str], page: Page) -> tuple[float, list[float]]:
    with WindowDriver() as driver:
        driver.apply_settings("classic", changes)
        driver.window.navigator.show_page(page)
        driver.wait_until_idle()
        intervals = driver.measure_tick_intervals(driver.state.training.train)
        return driver.state.active_network.run.seconds, intervals


def _measure_training_row(name: str) -> list[str]:
    changes = LATENCY_LOADS[name]
    headless_times, window_times, intervals = [], [], []
    for _ in range(ROUND_COUNT):
        headless_times.append(call_in_process(train_on_mnist, changes).seconds)
        seconds, round_intervals = call_in_process(_train_in_window, changes, Page.NETWORK)
        window_times.append(seconds)
        intervals += round_intervals
    headless_seconds, worst = median(headless_times), ""
    if name in LOADS:
        pages = (Page.LAYERS, Page.MAP, Page.ERRORS)
        worst_seconds = max(call_in_process(_train_in_window, changes, page)[0] for page in pages)
        worst = f"{worst_seconds / headless_seconds:.2f}×"
    ratio = median(window_times) / headless_seconds
    return [name, f"{ratio:.2f}×", worst, f"{np.percentile(intervals, 99):.0f} ms", f"{max(intervals):.0f} ms"]


def _measure_script(script: str) -> float:
    start_time = perf_counter()
    subprocess.run([sys.executable, "-c", EXIT_SCRIPT + script], check=True)
    return perf_counter() - start_time


def _measure_window_rows() -> Iterator[list[str]]:
    run, homes = train_on_mnist({"train_size": "100", "epochs": "30"}), []
    for count in (0, 500):
        homes.append(home := TemporaryDirectory())
        os.environ["NNSTUDIO_HOME"] = home.name
        store = RunStore(print)
        for _ in range(count):
            store.schedule_save(replace(run, id=create_run_id()))
        store.close()
    rounds = []
    for _ in range(7):
        rounds.append([_measure_script(PYQTGRAPH_SCRIPT)])
        for home in homes:
            os.environ["NNSTUDIO_HOME"] = home.name
            rounds[-1].append(_measure_script(NNSTUDIO_SCRIPT))
    bare, empty, full = np.median(rounds, axis=0)
    yield ["Launch, against a bare pyqtgraph plot", f"{empty:.2f} s against {bare:.2f} s: {empty / bare:.2f}×"]
    yield ["Launch with 500 stored runs", f"{full:.2f} s"]
    yield from call_in_process(_measure_interactions)
    yield ["A curve's fit while it trains", call_in_process(_measure_curve_frame_rate)]
    yield from call_in_process(_measure_memory_growth)


def _measure_interactions() -> list[list[str]]:
    rows = []
    with WindowDriver() as driver:
        state, process, curves = driver.state, psutil.Process(), driver.window.curves.plots["accuracy"]
        start_time = process_time()
        driver.run_event_loop(5)
        rows.append(["Idle", f"{(process_time() - start_time) / 5:.2%} of a core"])

        def measure_action(name: str, action: Callable[[], object], is_done: Callable[[], object]) -> None:
            rows.append([name, f"{1000 * driver.measure_seconds(action, is_done):.0f} ms"])

        measure_action(
            "Train, until the curves have moved", state.training.train, partial(_has_new_curve, curves, driver)
        )
        sizes = []
        while state.training.queue.is_busy:
            sizes.append(process.memory_info().rss)
            driver.run_event_loop(0.02)
        rows.append(["Most memory while training `quick`", f"{max(sizes) / 1e6:.0f} MB"])

        for load in ("A", "D"):
            driver.apply_settings("classic", LOADS[load])
            stops = []
            for tenths in range(5, 15):
                state.training.train()
                driver.run_event_loop(tenths / 10)
                stops.append(
                    driver.measure_seconds(state.training.queue.stop, lambda: not state.training.queue.is_busy)
                )
            rows.append([f"Stop, load {load}, longest of 10", f"{1000 * max(stops):.0f} ms"])

        state.active_network.set_choice("pretrained")
        rows.append(["Pen to redrawn network, median and longest", driver.measure_pen_latency()])
        rows.append(["The same for the fifth digit of a number", driver.measure_pen_latency("4174")])
        state.training.train()
        driver.run_event_loop(0.5)
        rows.append(["The same while load D trains", driver.measure_pen_latency()])
        state.training.queue.stop()
        driver.wait_until_idle()
        driver.apply_settings("classic", LOADS["G"] | {"train_size": "1000", "epochs": "1"})
        driver.measure_tick_intervals(state.training.train)
        rows.append(["The same with load G's network", driver.measure_pen_latency()])

        rows.append(["Panning 20 runs of 400 epochs, a frame", _measure_panning(driver)])
        for lesson in ("one-factor-apart", "vanishing-gradients"):
            driver.show_lesson(lesson)
            start = driver.window.lessons.start_button.click
            measure_action(f"Lesson {lesson}, until it shows a curve", start, partial(_has_new_curve, curves, driver))
            state.training.queue.stop()
            driver.wait_until_idle()
    return rows


class PaintCounter(QObject):
    count = 0

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self.count += event.type() == QEvent.Type.Paint
        return False


def _measure_curve_frame_rate() -> str:
    with WindowDriver() as driver:
        driver.state.data.open_source(DataSource(path=Path("curve:sine")))
        driver.wait_until_idle()
        plot, counter = driver.window.findChild(QWidget, "curve"), PaintCounter()
        assert plot is not None
        plot.installEventFilter(counter)
        seconds = driver.measure_seconds(driver.state.training.train, driver.is_idle)
    return f"{counter.count / seconds:.0f} frames a second"


def _has_new_curve(plot: Plot, driver: WindowDriver) -> bool:
    """Return whether `plot` shows a line of the runs that have just started."""
    epochs = [run.epoch for run in driver.state.runs.shown]
    ends = [line.x[-1] for line in plot.chart.lines if len(line.x) > 1 and not line.is_reference]
    return any(epochs) and any(end <= max(epochs) or plot.chart.x_label == "Step" for end in ends)


def _measure_panning(driver: WindowDriver) -> str:
    rng, runs, base = np.random.default_rng(0), driver.state.runs, train_on_mnist({"train_size": "100", "epochs": "1"})
    synthetic_runs = []
    for _ in range(20):
        history = create_history(base.task, 2, 400)
        for name in history.dtype.names or ():
            history[name] = rng.normal(0.9, 0.01, history[name].shape)
        history["epoch"] = np.arange(1, 401)
        synthetic_runs.append(replace(base, id=create_run_id(), history=history, epoch=400))
    runs.add_planned(synthetic_runs)
    runs.set_checked(run.id for run in synthetic_runs)
    driver.wait_until_idle()
    plot, frames = driver.window.curves.plots["accuracy"], []
    for step in range(60):
        start_time = perf_counter()
        plot.plotItem.getViewBox().setXRange(step, 400 - step)
        plot.viewport().repaint()
        frames.append(perf_counter() - start_time)
    return f"{1000 * median(frames):.0f} ms"


def _measure_memory_growth() -> list[list[str]]:
    with WindowDriver() as driver:
        driver.apply_settings("quick", {"epochs": "1", "train_size": "5000"})
        sizes = []
        for _ in range(120):
            driver.measure_tick_intervals(driver.state.training.train)
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    growth = (median(sizes[-10:]) - median(sizes[10:20])) / 100
    return [["Growth for each run, over 100 runs with 0.94 MB of weights each", f"{growth:.2f} MB"]]


def main() -> None:
    header = ["Load", "Time against no window", "With the worst other view", "Gap, 99th percentile", "Longest gap"]
    print_table(header, map(_measure_training_row, LATENCY_LOADS))
    print_table(["In the window", "Measured"], _measure_window_rows())
