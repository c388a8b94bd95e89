"""The input view for grayscale images: a canvas to draw on."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMenu

from nnstudio.analysis.number_recognition import NO_DIGIT_MESSAGE, NumberPrediction, is_non_digit
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor, require_image_preprocessor
from nnstudio.data.preprocessing.photos import has_photo_inputs
from nnstudio.data.readers.stroke_files import Drawing
from nnstudio.gui.input_views.base import InputView, ViewContext, format_label_caption
from nnstudio.gui.input_views.prediction_display import PredictionSummary, format_true_value, summarize_prediction
from nnstudio.gui.models.sketch import Sketch
from nnstudio.gui.widgets.canvas import Canvas
from nnstudio.gui.widgets.controls import create_action, create_checkable_action, create_menu_button
from nnstudio.gui.widgets.digit_boxes import DigitBox
from nnstudio.gui.widgets.example_list import ExampleList
from nnstudio.gui.widgets.images import ImageView, render_grayscale, render_input, render_pixels
from nnstudio.gui.widgets.layout import create_column
from nnstudio.handwriting.grayscale import to_uint8
from nnstudio.handwriting.segmentation.marks import Box
from nnstudio.nn.arrays import Array
from nnstudio.storage.drawings import add_drawings
from nnstudio.tasks.classification import ClassificationTask, ClassPredictions
from nnstudio.training.run import Run

# A 3 made of strokes, so that the panels have an input before any dataset has loaded.
PLACEHOLDER_DIGIT = Sketch(
    strokes=(
        np.array(
            [(3, 2), (4.2, 1.1), (5.7, 0.9), (6.7, 1.6), (6.7, 2.9), (5.8, 4), (4.4, 4.7), (5.8, 4.8), (6.9, 5.7)]
        ),
        np.array([(6.9, 5.7), (7, 7.1), (6, 8.4), (4.4, 9), (2.9, 8.8), (2.1, 8)]),
    )
)


class ImageInputView(InputView):
    """Its input is in `SketchModel`, which opened files and the symbols page also change."""

    title = "Draw"
    has_undo_button = True

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._sketch_model = sketch_model = context.sketch_model
        self._symbols, self._active_network = context.symbols, context.active_network
        self._background = QImage()
        self._background_source: Array | None = None  # the array that `_background` was rendered from
        self._number: NumberPrediction | None = None  # set by `show_input`, which precedes `summarize_prediction`

        self.canvas = Canvas()
        self.canvas.pen_down.connect(sketch_model.begin_stroke)
        self.canvas.pen_moved.connect(sketch_model.extend_stroke)
        self.canvas.box_clicked.connect(sketch_model.select_character)
        self.canvas.enter_pressed.connect(self._save_symbol)
        create_column(self.canvas, parent=self)

        self._label_menu = QMenu(self)
        self._label_menu.aboutToShow.connect(self._populate_label_menu)
        tooltip = "Say what this drawing was, and keep it to train on"
        self._save_button = create_menu_button("Keep…", self._label_menu, tooltip, "label", "snug")
        self._preview = ImageView("What the network sees", "What the network sees: the image that it is given")
        self.trailing_widgets, self.preview_widgets = [self._save_button], [self._preview]

        normalize = create_checkable_action(
            self, "Size and c&entre the drawing", True, sketch_model.set_normalizing, object_name="prepare"
        )
        segment = create_checkable_action(
            self, "Cu&t numbers into digits", True, sketch_model.set_segmenting, object_name="cutting"
        )
        self._next_digit = create_action(
            self, "&Next digit", self._select_next_digit, "Ctrl+]", object_name="next_digit"
        )
        self.input_actions, self.prediction_actions = [normalize], [self._next_digit, segment]

        sketch_model.changed.connect(self._show_sketch)
        sketch_model.changed.connect(context.input_model.changed)
        for signal in (self._active_network.changed, self._symbols.changed):
            signal.connect(self._update_placeholder_text)
        self._update_placeholder_text()
        self._show_sketch()

    @staticmethod
    def supports(preprocessor: Preprocessor) -> bool:
        return isinstance(preprocessor, ImagePreprocessor) and not has_photo_inputs(preprocessor)

    @staticmethod
    def list_examples(
        example_list: ExampleList, preprocessor: Preprocessor, inputs: Array, format_caption: Callable[[int], str]
    ) -> None:
        example_list.show_images(len(inputs), lambda index: render_input(preprocessor, inputs[index]), format_caption)

    def get_input(self, run: Run) -> Array:
        return self._sketch_model.get_pixels(run)

    def get_label(self, run: Run) -> str | None:
        return self._sketch_model.sketch.label

    def set_example(self, preprocessor: Preprocessor, values: Array, label: str) -> None:
        shape, caption = require_image_preprocessor(preprocessor).image_shape, format_label_caption(label)
        self._sketch_model.set_sketch(Sketch(sample=values, sample_shape=shape, label=label, caption=caption))

    def is_blank(self, run: Run) -> bool:
        return self._sketch_model.sketch.is_blank

    def get_displayed_input(self, run: Run) -> Array:
        """While the canvas is blank, return the first test image of the run's dataset, or `PLACEHOLDER_DIGIT`."""
        if not self.is_blank(run):
            return self.get_input(run)
        if (example := self.find_placeholder_example(run)) is not None:
            return example
        return PLACEHOLDER_DIGIT.to_input(require_image_preprocessor(run.preprocessor))

    def predict_number(self, run: Run) -> NumberPrediction | None:
        return self._sketch_model.predict_number(run)

    def show_input(self, run: Run) -> None:
        if not self._preview.isHidden():
            self._preview.set_image(render_input(run.preprocessor, self.get_input(run)))
        self._number = None
        if self._sketch_model.segment_number(run):
            self._number = self._sketch_model.predict_number(run, self._active_network.build_model())
        number = self._number
        boxes = _create_digit_boxes(number, self._sketch_model.get_selected_index(number.number)) if number else []
        self.canvas.show_boxes(boxes)
        self._next_digit.setEnabled(number is not None)
        self._save_button.setVisible(isinstance(run.task, ClassificationTask))  # a drawing is kept under a class

    def summarize_prediction(self, run: Run) -> PredictionSummary:
        """For a number, the text is the whole number, and the outputs are those of the selected character."""
        if self.is_blank(run) or (self._symbols.is_collecting and not self._symbols.is_source_of(run)):
            return PredictionSummary()
        predictions = self._active_network.predict(self.get_input(run))
        is_for_digits = require_image_preprocessor(run.preprocessor).is_handwriting and _has_digit_outputs(run)
        summary = summarize_prediction(predictions, "no ink", "not sure this is a digit" if is_for_digits else "")
        if number := self._number:
            detail = (number.warning or "click a digit to follow it") if summary.text else summary.detail
            return PredictionSummary(number.text or "", detail, summary.outputs, number.is_low_confidence, is_long=True)
        if summary.text and isinstance(predictions, ClassPredictions) and is_non_digit(run, predictions):
            return summary._replace(detail=NO_DIGIT_MESSAGE)
        return summary._replace(true_text=format_true_value(run, self.get_label(run)))

    def set_active(self, is_active: bool) -> None:
        super().set_active(is_active)
        self._next_digit.setEnabled(False)  # until `show_input` finds a number

    def focus_input(self) -> None:
        self.canvas.setFocus()

    def clear_input(self) -> None:
        self._sketch_model.clear()

    def can_undo(self) -> bool:
        return bool(self._sketch_model.undo_stack)

    def undo_edit(self) -> None:
        self._sketch_model.undo()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and "_save_button" in vars(self):
            self._background_source = None
            self._show_sketch()

    def _show_sketch(self) -> None:
        sketch = self._sketch_model.sketch
        source = sketch.sample if sketch.photo is None else sketch.photo
        if source is None:
            self._background = QImage()
        elif source is not self._background_source and sketch.photo is None:
            self._background = render_pixels(source.reshape(sketch.sample_shape))
        elif source is not self._background_source:
            self._background = render_grayscale(to_uint8(source))
        self._background_source = source
        self.canvas.show_strokes(sketch.strokes, self._background, sketch.caption)
        self._save_button.setEnabled(sketch.is_drawing)

    def _update_placeholder_text(self) -> None:
        symbols, run = self._symbols, self._active_network.run
        if not symbols.is_collecting:
            self.canvas.set_placeholder("Draw a digit here" if _has_digit_outputs(run) else "Draw here")
        elif symbols.is_source_of(run):
            self.canvas.set_placeholder(f"Try one. Enter keeps it as “{symbols.current_class}”")
        else:
            self.canvas.set_placeholder(f"Draw “{symbols.current_class}”, then press Enter")

    def _select_next_digit(self) -> None:
        sketch_model = self._sketch_model
        if number := sketch_model.segment_number(self._active_network.run):
            sketch_model.select_character((sketch_model.get_selected_index(number) + 1) % len(number.characters))

    @property
    def _saves_to_symbol_set(self) -> bool:
        return self._context.data.is_symbols or self._symbols.is_source_of(self._active_network.run)

    def _populate_label_menu(self) -> None:
        self._label_menu.clear()
        symbol_names = self._symbols.class_names if self._saves_to_symbol_set else []
        for name in symbol_names or self._active_network.run.task.output_names:
            self._label_menu.addAction(f"It was {name.replace('&', '&&')}", partial(self._save_drawing, name))

    def _save_symbol(self) -> None:
        if self._symbols.is_collecting and self._sketch_model.sketch.is_drawing:
            self._save_drawing(self._symbols.current_class)

    def _save_drawing(self, label: str) -> None:
        """Save the drawing and clear the canvas. Of a number, save only the selected digit, and clear nothing."""
        sketch_model, symbols, notifier = self._sketch_model, self._symbols, self._context.notifier
        with notifier.report_errors():
            strokes = sketch_model.get_selected_strokes(self._active_network.run)
            if self._saves_to_symbol_set:
                symbols.add_drawing(strokes, label)
                if not symbols.is_collecting:
                    notifier.show_message(f"Kept as “{label}” in {symbols.path.stem}. Train on the set again.")
            else:
                add_drawings([Drawing(label, strokes)])
                notifier.show_message(f"Kept as “{label}” under Draw → My drawings.")
                sketch_model.drawings_changed.emit()
            if not sketch_model.segment_number(self._active_network.run):
                sketch_model.clear()


def _has_digit_outputs(run: Run) -> bool:
    return all(map(str.isdigit, run.task.output_names))


def _create_digit_boxes(prediction: NumberPrediction, selected_index: int) -> list[DigitBox]:
    frame, predictions, boxes = prediction.number.frame, prediction.predictions, []
    for index, character in enumerate(prediction.number.characters):
        box = Box.from_marks(character)
        left, right = ((edge - frame.left) / frame.width for edge in (box.left, box.right))
        top, bottom = ((edge - frame.top) / frame.height for edge in (box.top, box.bottom))
        label, is_low_confidence = predictions.get_label(index) or "", predictions.is_low_confidence(index)
        boxes.append(DigitBox((left, top, right, bottom), label, is_low_confidence, index == selected_index))
    return boxes
