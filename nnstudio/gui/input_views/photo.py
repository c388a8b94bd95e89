"""The input view for photos: the photo as the network sees it, and a heat map of where the network looked."""

from math import prod
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QImage

from nnstudio.analysis.ablation import build_ablated_model
from nnstudio.analysis.heat_maps import HeatMap, compute_heat_map
from nnstudio.analysis.units import Unit
from nnstudio.data.images.decoding import read_image
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import require_image_preprocessor
from nnstudio.data.preprocessing.photos import has_photo_inputs
from nnstudio.gui.dialogs.data_files import ask_for_image
from nnstudio.gui.input_views.base import InputView, ViewContext, format_label_caption
from nnstudio.gui.input_views.image import ImageInputView
from nnstudio.gui.input_views.prediction_display import PredictionSummary, format_true_value, summarize_prediction
from nnstudio.gui.models.error_log import format_error
from nnstudio.gui.models.photo import Photo
from nnstudio.gui.widgets.controls import create_button, create_check_box
from nnstudio.gui.widgets.images import ImageView, render_input
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.photo_frame import PhotoFrame
from nnstudio.nn.arrays import Array
from nnstudio.training.evaluation import predict
from nnstudio.training.run import Run

ANALYSIS_JOB = "heat map"
HEAT_MAP_TOOLTIP = (
    "Yellow counts most towards the prediction, and blue least. It is Grad-CAM on the last feature maps or, "
    "for a network without any, the size of the gradient at each pixel."
)


class AnalysisKey(NamedTuple):
    """All that an analysis depends on, but the run's parameters."""

    run_id: str
    ablated_units: frozenset[Unit]
    photo: Photo | None


class PhotoAnalysis(NamedTuple):
    summary: PredictionSummary
    heat_map: HeatMap | None = None


def analyze_photo(run: Run, values: Array, ablated_units: frozenset[Unit]) -> PhotoAnalysis:
    summary = summarize_prediction(predict(run, values[None], build_ablated_model(run, ablated_units)))
    return PhotoAnalysis(summary, compute_heat_map(run, values, ablated_units) if summary.text else None)


class PhotoInputView(InputView):
    """Its input is in `PhotoModel`. A deep network is too slow for the GUI thread, so it predicts in the background."""

    title = "Try"
    refresh_interval_ms = 100

    supports = staticmethod(has_photo_inputs)
    list_examples = staticmethod(ImageInputView.list_examples)

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._photo_model = context.photo_model
        self.analysis = PhotoAnalysis(PredictionSummary())
        self._key: AnalysisKey | None = None  # of `analysis`
        self._parameters: object = None  # of the current or pending analysis

        self.frame = PhotoFrame()
        self._heat_box = create_check_box(
            "Where it looked", True, lambda _: self.prediction_changed.emit(), HEAT_MAP_TOOLTIP, "heat_map"
        )
        create_column(self.frame, self._heat_box, parent=self, spacing=4, expanding=self.frame)
        self._open_button = create_button("Open…", self._ask_for_photo, "Try an image file", "open_photo", "snug")
        self._preview = ImageView("What the network sees", "What the network sees: the image that it is given")
        self.leading_widgets, self.preview_widgets = [self._open_button], [self._preview]
        self._photo_model.changed.connect(context.input_model.changed)

    def get_input(self, run: Run) -> Array:
        if photo := self._photo_model.photo:
            return photo.to_input(require_image_preprocessor(run.preprocessor))
        return np.zeros(prod(run.preprocessor.input_shape), np.uint8)

    def get_displayed_input(self, run: Run) -> Array:
        example = self.find_placeholder_example(run) if self.is_blank(run) else None
        return self.get_input(run) if example is None else example

    def get_label(self, run: Run) -> str | None:
        return self._photo_model.photo.label if self._photo_model.photo else None

    def is_blank(self, run: Run) -> bool:
        return self._photo_model.photo is None

    def set_example(self, preprocessor: Preprocessor, values: Array, label: str) -> None:
        preprocessor = require_image_preprocessor(preprocessor)
        self._photo_model.set_photo(Photo.from_example(preprocessor, values, format_label_caption(label), label))

    def show_input(self, run: Run) -> None:
        photo = self._photo_model.photo
        if (key := AnalysisKey(run.id, self._context.active_network.ablated_units, photo)) != self._key:
            self._context.jobs.cancel(ANALYSIS_JOB)
            self._key, self._parameters, self.analysis = key, None, PhotoAnalysis(PredictionSummary())
        image = render_input(run.preprocessor, self.get_input(run)) if photo else QImage()
        heat_map = self.analysis.heat_map
        heat = heat_map.values if heat_map and self._heat_box.isChecked() else None
        self.frame.show_photo(image, photo.caption if photo else "", heat)
        self._heat_box.setText(f"Where it looked ({heat_map.method})" if heat_map else "Where it looked")
        self._preview.set_image(image)
        self.schedule_refresh()

    def refresh(self) -> None:
        run, key, jobs = self._context.active_network.run, self._key, self._context.jobs
        if key is None or key.photo is None or run.parameters is self._parameters:
            return
        if self._parameters is not None and not jobs.can_start(ANALYSIS_JOB):
            self.schedule_refresh()  # retry when the running job and the budget allow
            return
        self._parameters, values = run.parameters, self.get_input(run)
        jobs.start(
            ANALYSIS_JOB,
            lambda _: analyze_photo(run, values, key.ablated_units),
            self._set_analysis,
            lambda error: self._set_analysis(PhotoAnalysis(PredictionSummary(detail=format_error(error)))),
        )

    def summarize_prediction(self, run: Run) -> PredictionSummary:
        return self.analysis.summary._replace(true_text=format_true_value(run, self.get_label(run)))

    def focus_input(self) -> None:
        self._open_button.setFocus()

    def clear_input(self) -> None:
        self._photo_model.set_photo(None)

    def _set_analysis(self, analysis: PhotoAnalysis) -> None:
        self.analysis = analysis
        self.prediction_changed.emit()

    def _ask_for_photo(self) -> None:
        preprocessor = self._context.active_network.image_preprocessor
        ask_for_image(
            self, lambda path: self._photo_model.open_image(lambda: read_image(path, True), path.name, preprocessor)
        )
