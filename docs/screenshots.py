"""Create the images in docs/images from the real window:  python -m docs.screenshots [NAME...]"""

import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from nnstudio_data import RESOURCE_DIRECTORY
from PIL import Image, ImageDraw

from benchmarks.driver import WindowDriver
from nnstudio.analysis.units import Unit
from nnstudio.data.dataset import DataSource
from nnstudio.data.synthetic.skeleton import Skeleton
from nnstudio.gui.app.pages import Page
from nnstudio.gui.models.sketch import Sketch
from nnstudio.gui.models.symbols import SymbolsModel
from nnstudio.training.presets import load_preset

OUTPUT_DIRECTORY = Path(__file__).parent / "images"
DIGIT_SIX_POINTS = [(0.62, 0.12), (0.48, 0.2), (0.37, 0.35), (0.31, 0.55), (0.32, 0.72), (0.4, 0.84), (0.53, 0.87)]
DIGIT_SIX_POINTS += [(0.65, 0.8), (0.69, 0.67), (0.63, 0.55), (0.5, 0.52), (0.38, 0.58), (0.32, 0.68)]
PHOTO_SETTINGS = {"hidden": "conv12:3:same,pool,conv24:3:same,pool,conv32:3:same,gap", "epochs": "12"}
SHAPE_SIDE_COUNTS = {"triangle": 3, "square": 4, "disc": 32}


def _open_data(driver: WindowDriver, path: Path) -> None:
    driver.state.data.open_source(DataSource(path=path))
    driver.wait_until_idle()


def _train_preset(driver: WindowDriver, preset: str, **changes: str) -> None:
    driver.apply_settings(preset, changes)
    driver.state.training.train()
    driver.wait_until_idle()


def _draw_digit_six(driver: WindowDriver) -> None:
    driver.state.sketch_model.set_sketch(Sketch(strokes=(np.array(DIGIT_SIX_POINTS),)))


def show_window(driver: WindowDriver) -> None:
    _draw_digit_six(driver)
    for cost in ("quadratic", "log-likelihood"):
        _train_preset(driver, "classic", hidden="12,12", cost=cost, epochs="6", learning_rate="0.3")


def show_kernel(driver: WindowDriver) -> None:
    network = driver.window.network
    driver.window.preferences.set_theme("dark")
    _draw_digit_six(driver)
    _train_preset(driver, "convolutional")
    feature_maps = network.diagram.layers[3].a
    network.select_unit(Unit(3, int(feature_maps.sum(axis=(1, 2)).argmax())))
    if network.inspector:
        network.inspector.kernel_view.set_sliding(False)


def show_lesson(driver: WindowDriver) -> None:
    driver.show_lesson("costs-and-outputs")
    driver.window.lessons.start_button.click()


def show_curve(driver: WindowDriver) -> None:
    driver.show_lesson("outliers")
    lesson = driver.state.lessons.current
    assert lesson is not None
    for page_index, page in enumerate(lesson.pages):
        driver.state.lessons.select_lesson(lesson, page_index)
        driver.wait_until_idle()
        if page.action == "edit-points":
            break
        if page.trained_labels:
            driver.window.lessons.start_button.click()
            driver.wait_until_idle()


def show_costs(driver: WindowDriver) -> None:
    _draw_digit_six(driver)
    _train_preset(driver, "classic", cost="log-likelihood", epochs="3")
    driver.window.navigator.show_page(Page.COSTS)
    driver.window.costs.editor.field.setText("y*(1-a^0.7)/0.7")


def show_table(driver: WindowDriver) -> None:
    with TemporaryDirectory() as directory:
        _open_data(driver, _write_fruit_table(Path(directory, "fruit.csv")))
        _train_preset(driver, "quick", hidden="6", batch_size="16", epochs="60")


def show_points(driver: WindowDriver) -> None:
    driver.state.settings.select_preset(load_preset("points"))
    driver.state.points.select_point_set("spiral")
    driver.wait_until_idle()
    driver.state.training.queue.set_max_steps_per_second(None)
    _train_preset(driver, "points")


def show_symbols(driver: WindowDriver) -> None:
    driver.state.symbols.open_current_set()
    driver.wait_until_idle()
    _draw_symbols(driver.state.symbols)


def show_steps(driver: WindowDriver) -> None:
    driver.show_lesson("by-hand")
    for _ in range(11):
        driver.window.steps.next_button.click()


def show_photos(driver: WindowDriver) -> None:
    state = driver.state
    with TemporaryDirectory() as directory:
        _open_data(driver, _write_shape_images(Path(directory, "shapes")))
        _train_preset(driver, "photos", **PHOTO_SETTINGS)
    run = state.active_network.run
    state.input_model.set_example(state.data.get_test_examples(run)[0], 0, run.preprocessor)
    driver.wait_until_idle()  # the heat map's job starts after a delay


def show_text(driver: WindowDriver) -> None:
    _open_data(driver, Path("text:names"))
    driver.state.text.set_prompt("marian")  # before training, since a new prompt clears the generated sample
    _train_preset(driver, "transformer", epochs="4")


SCENES = {
    "window": show_window,
    "kernel": show_kernel,
    "lesson": show_lesson,
    "curve": show_curve,
    "costs": show_costs,
    "table": show_table,
    "points": show_points,
    "symbols": show_symbols,
    "steps": show_steps,
    "photos": show_photos,
    "text": show_text,
}


def save_screenshot(name: str) -> None:
    with WindowDriver() as driver:
        driver.window.resize(1366, 768)
        driver.window.preferences.set_theme("light")
        SCENES[name](driver)
        driver.wait_until_idle()
        driver.window.toast.hide()
        driver.window.grab().save(str(OUTPUT_DIRECTORY / f"{name}.png"))


def main(names: list[str]) -> None:
    """Give each of `names` a process of its own, so that no image depends on the state that another left."""
    if not set(names) <= set(SCENES):
        sys.exit(f"Each NAME must be one of: {', '.join(SCENES)}.")
    if len(names) == 1:
        save_screenshot(names[0])
        return
    if failed_names := [name for name in names if subprocess.call([sys.executable, "-m", "docs.screenshots", name])]:
        sys.exit(f"These images were not created: {', '.join(failed_names)}.")


def _draw_symbols(symbols: SymbolsModel) -> None:
    rng, doodles = (
        np.random.default_rng(0),
        tomllib.loads((RESOURCE_DIRECTORY / "marks.toml").read_text("utf-8"))["doodles"],
    )
    symbols.add_class()
    for number, (name, count) in enumerate((("star", 10), ("heart", 10), ("house", 6)), 1):
        symbols.rename_class(f"Class {number}", name)
        for _ in range(count):
            skeleton = Skeleton.parse(doodles[name])
            jittered = replace(skeleton, knots=skeleton.knots + rng.normal(0, 4, skeleton.knots.shape))
            symbols.add_drawing(tuple(jittered.to_strokes()), name)


def _write_fruit_table(path: Path) -> Path:
    """Write a table of synthetic measurements to `path`, and return `path`."""
    rng, lines = np.random.default_rng(0), ["weight,width,height,colour,kind"]
    kinds = {"plum": (70, 4.5, 5, "red"), "apple": (160, 7.5, 7, "red"), "pear": (170, 6.5, 9, "green")}
    for kind in list(kinds) * 100:
        *sizes, color = kinds[kind]
        measured = (np.array(sizes, float) * rng.normal(1, 0.12, 3)).round(1)
        lines.append(",".join([*map(str, measured), rng.choice([color, color, "green", "yellow"]), kind]))
    path.write_text("\n".join(lines))
    return path


def _write_shape_images(directory: Path) -> Path:
    """Write 48×48 images of a bright shape on a mottled background to a subdirectory for each class."""
    rng = np.random.default_rng(0)
    for name, side_count in SHAPE_SIDE_COUNTS.items():
        (directory / name).mkdir(parents=True)
        for index in range(200):
            background = Image.fromarray(rng.integers(20, 130, (4, 4, 3), np.uint8))
            image = background.resize((192, 192), Image.Resampling.BICUBIC)
            x, y = rng.uniform(50, 142, 2).tolist()
            color = tuple(rng.permutation([255, 210, 130]).tolist())
            ImageDraw.Draw(image).regular_polygon((x, y, 42), side_count, int(rng.integers(-15, 16)), color)
            image.reduce(4).save(directory / name / f"{index}.png")
    return directory


if __name__ == "__main__":
    main(sys.argv[1:] or list(SCENES))
