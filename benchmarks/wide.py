"""Every other feature, through the command line and the window, on shapes that nothing was tuned to."""

import json
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.common import LOADS, format_flags, measure_command, print_table
from benchmarks.driver import WindowDriver
from benchmarks.frameworks import measure_default_scikit_learn
from nnstudio.data.dataset import DataSource, load_mnist
from nnstudio.data.synthetic.pen_styles import load_digit_skeletons
from nnstudio.gui.app.file_opening import open_path
from nnstudio.gui.app.pages import Page
from nnstudio.parallel.worker_process import call_in_process
from nnstudio.storage.run_file import BUNDLED_MODEL

MODERN = {"hidden": "256,128", "activation": "relu", "cost": "log-likelihood", "init": "he", "optimizer": "adam"}
MODERN |= {"learning_rate": "0.002", "batch_size": "256", "epochs": "5"}
SHAPES = {
    "784-256-128-10, Adam, 5 epochs": MODERN,
    "The same with dropout": MODERN | {"dropout": "0.2"},
    "The same with data augmentation": MODERN | {"distortion": "1"},
    "The same with L2": MODERN | {"l2": "5"},
    "Eight layers of 64, 5 epochs": MODERN | {"hidden": ",".join(["64"] * 8)},
    "2,000 units, 2 epochs": MODERN | {"hidden": "2000", "epochs": "2"},
    "Load G, 1 epoch": LOADS["G"] | {"epochs": "1"},
    "`classic`, batch 1, 2 epochs": {"batch_size": "1", "epochs": "2"},
    "`classic`, full batch, 30 epochs": {"batch_size": "50000"},
    "`classic`, 1,000 images, 400 epochs": {"train_size": "1000", "epochs": "400"},
}


def _write_inputs(directory: Path) -> None:
    examples = load_mnist().train_validation
    np.savetxt(directory / "mnist.csv", np.column_stack([examples.targets, examples.inputs]), "%d", ",")
    small_images = examples.images[:4000, 2:26, 2:26].reshape(-1, 8, 3, 8, 3).mean(axis=(2, 4))
    np.savez(directory / "8x8.npz", x_train=small_images.astype(np.uint8), y_train=examples.targets[:4000])
    features = np.random.default_rng(0).normal(size=(1_000_000, 20))
    labels = (features[:, 0] * features[:, 1] > 0) + (features[:, 2] > 0).astype(int)
    np.savetxt(directory / "million.csv", np.column_stack([features, labels]), ["%.4f"] * 20 + ["%d"], ",")
    (directory / "tenfold").mkdir()
    for kind, dimensions, values in (("images-idx3", (28, 28), examples.inputs), ("labels-idx1", (), examples.targets)):
        header = struct.pack(f">{2 + len(dimensions)}I", 0x801 + len(dimensions), 600_000, *dimensions)
        (directory / "tenfold" / f"train-{kind}-ubyte").write_bytes(header + values.astype(np.uint8).tobytes() * 10)
    photo = Image.fromarray(np.random.default_rng(0).integers(190, 210, (3000, 4000, 3), np.uint8))
    for digit, variants in enumerate(load_digit_skeletons()):
        for stroke in variants[0].to_strokes():
            points = 4 * stroke + (700 + 500 * (digit % 5), 900 + 700 * (digit // 5))
            ImageDraw.Draw(photo).line(points.ravel().tolist(), "navy", 25)
    photo.save(directory / "photo.jpg", quality=92)
    photo.resize((200, 150)).save(directory / "small.png")
    ring = [[np.sin(angle), 1.5 * np.cos(angle)] for angle in np.linspace(0, 6.3, 60).tolist()]
    (directory / "pen.jsonl").write_text((json.dumps({"label": 0, "strokes": [ring]}) + "\n") * 3000)
    skeletons = [variants[0] for variants in load_digit_skeletons()[3:8]]
    strokes = [
        stroke + np.array([100 * index, 0]) for index, digit in enumerate(skeletons) for stroke in digit.to_strokes()
    ]
    line = json.dumps({"strokes": [stroke.tolist() for stroke in strokes]})
    (directory / "numbers.jsonl").write_text(f"{line}\n" * 1000)


def _measure_window_training(preset: str, changes: dict[str, str], data_path: Path | None = None) -> list[str]:
    with WindowDriver() as driver:
        driver.state.data.open_source(DataSource(path=data_path))
        driver.wait_until_idle()
        driver.window.navigator.show_page(Page.NETWORK)
        driver.apply_settings(preset, changes)
        return _format_intervals(driver.measure_tick_intervals(driver.state.training.train))


def _measure_window_open(path: Path) -> list[str]:
    with WindowDriver() as driver:
        return _format_intervals(driver.measure_tick_intervals(partial(open_path, driver.state, path)))


def _measure_window_export(path: Path) -> list[str]:
    with WindowDriver() as driver:
        driver.state.store_watcher.open_run(BUNDLED_MODEL)
        driver.wait_until_idle()
        if path.suffix == ".png":
            export = partial(driver.window.saver.save_plot, driver.window.curves.plots["loss"], path)
        else:
            export = partial(driver.window.saver.export_to_path, driver.state.active_network.run, path)
        return _format_intervals(driver.measure_tick_intervals(export))


def _format_intervals(intervals: list[float]) -> list[str]:
    return [f"{sum(intervals) / 1000:.2f} s", f"{max(intervals):.0f} ms"]


def _measure_row(name: str, arguments: list[str | Path], window_cells: list[str]) -> list[str]:
    usage = measure_command(*arguments)
    return [name, f"{usage.seconds:.2f} s", f"{usage.megabytes:.0f} MB", *window_cells]


def _measure_training_row(name: str, preset: str, changes: dict[str, str], data_path: Path | None = None) -> list[str]:
    arguments: list[str | Path] = ["train", *format_flags(changes, preset)]
    if data_path:
        arguments += ["--data", data_path]
    return _measure_row(name, arguments, call_in_process(_measure_window_training, preset, changes, data_path))


def _measure_opening_row(name: str, arguments: list[str], path: Path) -> list[str]:
    return _measure_row(name, [*arguments, path], call_in_process(_measure_window_open, path))


def _measure_rows(directory: Path) -> Iterator[list[str]]:
    seconds, accuracy = call_in_process(measure_default_scikit_learn)
    yield [f"scikit-learn's default `MLPClassifier().fit` ({accuracy:.2%})", f"{seconds:.2f} s", "", "", ""]
    for preset in ("quick", "convolutional"):
        yield _measure_training_row(f"`{preset}`", preset, {})
    for name, changes in SHAPES.items():
        yield _measure_training_row(name, "classic", changes)
    for name, changes, file in [
        ("`quick` on 4,000 images of 8×8", {}, "8x8.npz"),
        ("`quick` on 600,000 images, 1 epoch", {"epochs": "1"}, "tenfold"),
        ("`quick` on a million rows of 20 features, 1 epoch", {"epochs": "1"}, "million.csv"),
    ]:
        yield _measure_training_row(name, "quick", changes, directory / file)
    yield _measure_opening_row("Loading those rows", ["describe"], directory / "million.csv")

    start_time = perf_counter()
    np.loadtxt(directory / "mnist.csv", delimiter=",")
    yield ["A bare `numpy.loadtxt` of a 60,000-row CSV", f"{perf_counter() - start_time:.2f} s", "", "", ""]
    minimal_flags = ["--epochs", "1", "--train-size", "1", "--test-size", "1", "--validation-size", "0"]
    yield _measure_opening_row("Loading that CSV", ["train", *minimal_flags, "--data"], directory / "mnist.csv")

    for name, command, file in [
        ("Scoring 3,000 pen drawings", "evaluate", "pen.jsonl"),
        ("Predicting 1,000 drawn numbers of five digits", "predict", "numbers.jsonl"),
    ]:
        yield _measure_row(name, [command, directory / file], ["", ""])
    for name, file in (("a small picture", "small.png"), ("a 12-megapixel photo of ten digits", "photo.jpg")):
        yield _measure_opening_row(f"Predicting {name}", ["predict"], directory / file)

    yield ["Opening a run", "", "", *call_in_process(_measure_window_open, BUNDLED_MODEL)]
    for suffix in (".onnx", ".npz", ".py", ".html"):
        output_path = directory / f"out{suffix}"
        window_cells = call_in_process(_measure_window_export, output_path)
        yield _measure_row(f"Exporting as {suffix}", ["export", BUNDLED_MODEL, output_path, "--force"], window_cells)
    yield ["Exporting a plot as .png", "", "", *call_in_process(_measure_window_export, directory / "plot.png")]


def main() -> None:
    header = ["Work", "Whole command", "Its memory", "In the window", "Longest gap"]
    with TemporaryDirectory() as directory:
        call_in_process(_write_inputs, Path(directory))
        print_table(header, _measure_rows(Path(directory)))
