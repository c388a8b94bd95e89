"""Create the README's animation from the real window:  python -m docs.animation"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageQt

from benchmarks.driver import WindowDriver
from nnstudio.analysis.units import Unit
from nnstudio.data.synthetic.pen_styles import load_digit_skeletons

OUTPUT_PATH = Path(__file__).parent / "images" / "tour.gif"
WIDTH = 1024
FRAME_MILLISECONDS = 110


class GifRecorder:
    def __init__(self, driver: WindowDriver) -> None:
        self._driver = driver
        self._frames: list[Image.Image] = []
        self._durations: list[int] = []

    def capture_frame(self, duration_milliseconds: int = FRAME_MILLISECONDS) -> None:
        self._driver.run_event_loop(0.06)
        self._driver.window.toast.hide()
        frame = ImageQt.fromqpixmap(self._driver.window.grab()).convert("RGB")
        self._frames.append(frame.resize((WIDTH, frame.height * WIDTH // frame.width), Image.Resampling.LANCZOS))
        self._durations.append(duration_milliseconds)

    def save(self) -> None:
        """Write the GIF with one shared palette, so that each frame stores only the pixels that changed."""
        sample = Image.fromarray(np.vstack([np.asarray(frame) for frame in self._frames[::6]]))
        palette = sample.quantize(128, Image.Quantize.FASTOCTREE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self._frames)
        first.save(OUTPUT_PATH, save_all=True, append_images=rest, duration=self._durations, loop=0)


def _draw_digit(driver: WindowDriver, recorder: GifRecorder, digit: int, left: float, size: float) -> None:
    canvas = driver.image_view.canvas
    for stroke in load_digit_skeletons()[digit][0].to_strokes():
        first, *rest = (stroke * size / 100 + (left, 0.5 - size / 2)).tolist()
        canvas.pen_down.emit(*first)
        for index, point in enumerate(rest):
            canvas.pen_moved.emit(*point)
            if index % 7 == 0:
                recorder.capture_frame()


def main() -> None:
    with WindowDriver() as driver:
        window, state, recorder = driver.window, driver.state, GifRecorder(driver)
        window.preferences.set_theme("light")
        driver.wait_until_idle()
        recorder.capture_frame(900)
        _draw_digit(driver, recorder, 2, 0.12, 0.5)
        _draw_digit(driver, recorder, 7, 0.56, 0.5)
        recorder.capture_frame(1500)

        state.sketch_model.clear()
        driver.apply_settings(
            "classic", {"hidden": "12,12", "cost": "log-likelihood", "epochs": "12", "learning_rate": "0.2"}
        )
        state.training.train()
        while not driver.is_idle():
            driver.run_event_loop(0.15)
            recorder.capture_frame(200)
        _draw_digit(driver, recorder, 3, 0.3, 0.7)
        recorder.capture_frame(900)
        window.network.select_unit(Unit(1, int(window.network.diagram.layers[1].a.argmax())))
        driver.wait_until_idle()
        recorder.capture_frame(2500)
        recorder.save()


if __name__ == "__main__":
    main()
