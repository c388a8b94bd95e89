"""The sliders for the noise of a built-in set of points, and for the step rate of training."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from nnstudio.gui.models.points import PointsModel
from nnstudio.gui.models.training_queue import STEP_RATES, TrainingQueue
from nnstudio.gui.widgets.controls import Slider, describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label

NOISE_STEP, NOISE_STEPS = 0.02, 40
UNLIMITED_TEXT = "flat out"


class PointSliders(QWidget):
    def __init__(
        self, points: PointsModel, queue: TrainingQueue, name_prefix: str = "", is_single_row: bool = False
    ) -> None:
        """`name_prefix` starts the sliders' object names."""
        super().__init__()
        self._points, self._queue, self._name_prefix, self._is_single_row = points, queue, name_prefix, is_single_row
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(0)
        self.noise, *self._noise_labels = self._create_slider("Noise", NOISE_STEPS, "How far the points are shaken")
        self.noise.valueChanged.connect(lambda steps: points.set_generator_options(noise=round(steps * NOISE_STEP, 2)))
        self.speed, _, self._rate_label = self._create_slider(
            "Speed", len(STEP_RATES) - 1, "Steps a second. It never changes the result"
        )
        self.speed.valueChanged.connect(self._set_step_rate)

    def refresh(self, shows_current_data: bool) -> None:
        source = self._points.source
        for widget in (self.noise, *self._noise_labels):
            widget.setVisible(shows_current_data and source is not None and source.points is None)
        noise = source.resolved_noise if source else 0
        _set_value_silently(self.noise, round(noise / NOISE_STEP))
        self._noise_labels[1].setText(f"{noise:.2f}")
        self._show_step_rate()

    def _create_slider(self, name: str, steps: int, tooltip: str) -> tuple[Slider, Label, Label]:
        slider = describe_widget(Slider(0, steps), name, tooltip, self._name_prefix + name.lower())
        name_label, value_label = Label(name, MUTED, 0.9, wrap=False), Label("", MUTED, 0.82, wrap=False)
        value_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        item_count = self._grid.count()
        row_index, first_column = (0, item_count) if self._is_single_row else (item_count, 0)
        for offset, widget in enumerate((name_label, slider, value_label)):
            self._grid.addWidget(widget, row_index, first_column + offset)
        name_label.setIndent(12 if first_column else 0)
        self._grid.setColumnStretch(first_column + 1, 1)
        return slider, name_label, value_label

    def _set_step_rate(self, index: int) -> None:
        self._queue.set_max_steps_per_second(STEP_RATES[index])
        self._show_step_rate()

    def _show_step_rate(self) -> None:
        _set_value_silently(self.speed, STEP_RATES.index(self._queue.max_steps_per_second))
        rate = self._queue.effective_step_rate
        self._rate_label.setText(f"{rate:g}/s" if rate else UNLIMITED_TEXT)
        self._rate_label.setFixedWidth(self._rate_label.fontMetrics().horizontalAdvance(UNLIMITED_TEXT) + 4)


def _set_value_silently(slider: Slider, value: int) -> None:
    slider.blockSignals(True)
    slider.setValue(value)
    slider.blockSignals(False)
