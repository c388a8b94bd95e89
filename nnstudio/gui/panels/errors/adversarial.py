"""The current image, with FGSM noise and with random noise of the same size, and the prediction for each."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QResizeEvent
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.ablation import build_ablated_model
from nnstudio.analysis.adversarial import MAX_PIXEL, compute_gradient_direction, draw_random_signs, perturb_images
from nnstudio.analysis.units import Unit
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.photos import has_photo_inputs
from nnstudio.data.synthetic.colored_digits import is_for_colored_digits
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import Slider, describe_widget
from nnstudio.gui.widgets.images import ImageView, render_input
from nnstudio.gui.widgets.labels import ALERT, MUTED, PLAIN, ElidedLabel, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.arrays import Array
from nnstudio.progress import ProgressCallback, ignore_progress
from nnstudio.tasks.classification import ClassPredictions
from nnstudio.training.evaluation import predict_classes
from nnstudio.training.run import Run

GRADIENT_JOB, PREDICTION_JOB = "adversarial", "adversarial predictions"
MAX_GUI_THREAD_WORK = 100_000_000  # for one image, in the unit of `Module.estimate_work`: a few milliseconds
EPSILON_STEP, STEP_COUNT = 0.01, 30
PHOTO_EPSILON_STEP = 1 / MAX_PIXEL  # a photo's prediction changes within a few of its 255 levels
TITLES = ("Original", "+ FGSM noise", "+ random noise")
CAPTION = "Both move each pixel up or down by ε. FGSM follows the sign of ∂C/∂x, to raise the loss."


class NoiseDirections(NamedTuple):
    run: Run
    ablated_units: frozenset[Unit]
    image: Array  # (1, pixel_count)
    signs: Array  # (3, pixel_count), in the order of `TITLES`


def compute_noise_directions(
    run: Run, ablated_units: frozenset[Unit], image: Array, label: str | None
) -> NoiseDirections:
    """FGSM raises the loss of `label` or, if that is not one of the run's classes, of the predicted class."""
    predictions = predict_classes(run, image, build_ablated_model(run, ablated_units))
    target = predictions.classes.index(label) if label in predictions.classes else predictions.outputs[0].argmax()
    direction = compute_gradient_direction(run, image, np.array([target]), ablated_units)
    signs = np.concatenate([np.zeros(image.shape), np.sign(direction), draw_random_signs(image.shape)])
    return NoiseDirections(run, ablated_units, image, signs)


class PredictionColumn(QWidget):
    """A title, an image and the prediction for it."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.image_view = ImageView(f"Image: {title}")
        self.prediction, self.detail = ElidedLabel(scale=1.7, bold=True), ElidedLabel(role=MUTED)
        heading = ElidedLabel(title, bold=True)
        for label in (heading, self.prediction, self.detail):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        widgets = heading, self.image_view, self.prediction, self.detail
        create_column(STRETCH, *widgets, STRETCH, parent=self, spacing=2).setStretchFactor(self.image_view, 1000)

    def show_prediction(self, image: QImage, label: str, detail: str, is_changed: bool) -> None:
        self.image_view.set_image(image)
        self.prediction.setText(label)
        self.prediction.setForegroundRole(ALERT if is_changed else PLAIN)
        self.detail.setText(f"{detail}, changed" if is_changed else detail)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.image_view.setMaximumHeight(self.width())  # so that the labels stay next to the square image


class AdversarialView(LazyPanel):
    refresh_interval_ms = 150

    def __init__(
        self, active_network: ActiveNetworkModel, input_model: InputModel, jobs: BudgetedJobs, notifier: Notifier
    ) -> None:
        super().__init__()
        self._active_network, self._input_model, self._jobs = active_network, input_model, jobs
        self._notifier = notifier
        self._directions: NoiseDirections | None = None
        self._key: object = None  # of the current or pending directions: all that they depend on, but the parameters
        self._parameters: object = None
        self._appearance: object = None
        for signal in (active_network.changed, input_model.changed):
            signal.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self.columns = [PredictionColumn(title) for title in TITLES]
        tooltip = "How far each pixel is moved, on a scale from 0, no intensity, to 1, full intensity"
        self.slider = describe_widget(Slider(0, STEP_COUNT), "Noise size, epsilon", tooltip, "epsilon")
        self.slider.setPageStep(5)
        self.slider.valueChanged.connect(self._add_noise)
        self.epsilon_label, self.caption = Label(bold=True, wrap=False), Label(role=MUTED, scale=0.88)
        images = create_row(*self.columns, spacing=2 * theme.SPACING)
        for column in self.columns:
            images.setStretchFactor(column, 1)
        controls = create_row(self.epsilon_label, self.slider, expanding=self.slider)
        create_column(images, controls, self.caption, parent=self, spacing=4, expanding=images)

    def refresh(self) -> None:
        run, ablated_units = self._active_network.run, self._active_network.ablated_units
        takes_images = isinstance(run.preprocessor, ImagePreprocessor)
        self.slider.setEnabled(takes_images)
        self.caption.setText(CAPTION if takes_images else "Adversarial noise needs a network that takes images.")
        self.caption.setHidden(takes_images and theme.is_presenting())
        if not takes_images:
            self._jobs.cancel(GRADIENT_JOB)
            self._key = None
            self._show_directions(None)
            return
        if (appearance := theme.get_current()) != self._appearance:
            self._appearance = appearance
            self._show_directions(self._directions)

        image, label = self._input_model.get_displayed_input(run)[None], self._input_model.get_label(run)
        key = run.id, ablated_units, image.tobytes(), label
        if key == self._key and run.parameters is self._parameters:
            return
        if key == self._key and not self._jobs.can_start(GRADIENT_JOB):
            self.schedule_refresh()
            return
        self._key, self._parameters = key, run.parameters
        self._jobs.start(
            GRADIENT_JOB, lambda _: compute_noise_directions(run, ablated_units, image, label), self._show_directions
        )

    def _add_noise(self) -> None:
        self._show_directions(self._directions)
        self._notifier.report_action("add-noise")

    def _show_directions(self, directions: NoiseDirections | None) -> None:
        run, step_count = directions.run if directions else self._active_network.run, self.slider.value()
        is_photo = has_photo_inputs(run.preprocessor) and not is_for_colored_digits(run.preprocessor)
        self._directions, epsilon = directions, step_count * (PHOTO_EPSILON_STEP if is_photo else EPSILON_STEP)
        self.epsilon_label.setText(f"Noise ε = {step_count}/{MAX_PIXEL}" if is_photo else f"Noise ε = {epsilon:.2f}")
        self._jobs.cancel(PREDICTION_JOB)
        if directions is None:
            for column in self.columns:
                column.show_prediction(QImage(), "", "", is_changed=False)
            return
        run, ablated_units, image, signs = directions
        images = perturb_images(image, signs, epsilon)

        def predict_images(report_progress: ProgressCallback = ignore_progress) -> ClassPredictions:
            report_progress(0)  # ends a job that was replaced while it was queued
            return predict_classes(run, images, build_ablated_model(run, ablated_units))

        if run.architecture.size.work <= MAX_GUI_THREAD_WORK:
            self._show_predictions(run, images, predict_images())
        else:
            self._jobs.start(PREDICTION_JOB, predict_images, partial(self._show_predictions, run, images))

    def _show_predictions(self, run: Run, images: Array, predictions: ClassPredictions) -> None:
        for index, column in enumerate(self.columns):
            label = predictions.get_label(index)
            detail = "no prediction" if label is None else predictions.format_confidence(index)
            rendered = render_input(run.preprocessor, images[index])
            column.show_prediction(rendered, label or "–", detail, label != predictions.get_label())
