"""Start the real window and control it from a script."""

import os
from collections.abc import Callable
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Self

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer

from nnstudio.data.synthetic.pen_styles import load_digit_skeletons
from nnstudio.gui.app.launch import start_app
from nnstudio.gui.app.pages import Page
from nnstudio.gui.input_views.image import ImageInputView
from nnstudio.gui.models.sketch import Sketch
from nnstudio.training.presets import load_preset

TICK_MILLISECONDS = 5


class WindowDriver:
    def __init__(self) -> None:
        self._home = TemporaryDirectory()  # keeps the runs of earlier windows off the plots
        os.environ["NNSTUDIO_HOME"] = self._home.name
        self.app, self.window = start_app()
        self.state = self.window.state
        self.window.resize(1280, 720)
        self.wait_until_idle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.window.close()
        self._home.cleanup()

    @property
    def image_view(self) -> ImageInputView:
        view = self.window.input_card.view
        assert isinstance(view, ImageInputView), "the active network does not take images"
        return view

    def apply_settings(self, preset: str, changes: dict[str, str]) -> None:
        self.state.settings.select_preset(load_preset(preset), dict(changes))

    def show_lesson(self, name: str) -> None:
        """Open the lesson at its first page that trains, or else at its first page."""
        self.window.navigator.show_page(Page.LESSONS)
        lesson = next(lesson for lesson in self.state.lessons.available if lesson.name == name)
        page_index = next((index for index, page in enumerate(lesson.pages) if page.trained_labels), 0)
        self.state.lessons.select_lesson(lesson, page_index)
        self.wait_until_idle()

    def run_event_loop(self, seconds: float) -> None:
        loop = QEventLoop()
        QTimer.singleShot(round(1000 * seconds), loop.quit)
        loop.exec()

    def is_idle(self) -> bool:
        return self.state.jobs.is_idle and not self.state.training.queue.is_busy

    def wait_until_idle(self) -> None:
        self.run_event_loop(0.2)
        self.measure_seconds(lambda: None, self.is_idle)
        self.run_event_loop(0.5)

    def measure_tick_intervals(
        self, action: Callable[[], object], is_done: Callable[[], object] | None = None
    ) -> list[float]:
        """Return the milliseconds between timer ticks, from calling `action` until `is_done` (default: `is_idle`)."""
        timestamps, loop = [perf_counter()], QEventLoop()

        def record_tick() -> None:
            timestamps.append(perf_counter())
            if (is_done or self.is_idle)():
                loop.quit()

        timer = QTimer(interval=TICK_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(record_tick)
        timer.start()
        action()
        loop.exec()
        timer.stop()
        return [1000 * interval for interval in np.diff(timestamps).tolist()]

    def measure_seconds(self, action: Callable[[], object], is_done: Callable[[], object]) -> float:
        return sum(self.measure_tick_intervals(action, is_done)) / 1000

    def measure_pen_latency(self, digits_before: str = "") -> str:
        """Return the median and maximum time from a pen move until the network diagram has been repainted."""
        canvas, diagram, latencies = self.image_view.canvas, self.window.network.diagram, []
        size = 1 / (len(digits_before) + 1)  # of each digit, as a fraction of the canvas
        earlier_strokes = [
            stroke * size / 110 + (index * size, 0.5 - 0.45 * size)
            for index, digit in enumerate(digits_before)
            for stroke in load_digit_skeletons()[int(digit)][0].to_strokes()
        ]
        self.state.sketch_model.set_sketch(Sketch(strokes=tuple(earlier_strokes)))
        center = 1 - size / 2
        canvas.pen_down.emit(center, 0.5 - 0.4 * size)
        for angle in np.linspace(0, 2 * np.pi, 150):
            self.run_event_loop(0.02)
            start_time, previous_layers = perf_counter(), diagram.layers
            canvas.pen_moved.emit(center + 0.25 * size * np.sin(angle), 0.5 - 0.4 * size * np.cos(angle))
            while diagram.layers is previous_layers:
                self.app.processEvents()
            self.app.sendPostedEvents()  # paints
            latencies.append(1000 * (perf_counter() - start_time))
        return f"{median(latencies):.1f} ms, {max(latencies):.0f} ms"
