"""The input view for coloured digits: a canvas, and the colour that its digit is given."""

from dataclasses import replace

import numpy as np
from PySide6.QtGui import QColor, QIcon, QImage, QPixmap

from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.synthetic import colored_digits
from nnstudio.gui.input_views.base import InputView, ViewContext, format_label_caption
from nnstudio.gui.input_views.image import PLACEHOLDER_DIGIT, ImageInputView
from nnstudio.gui.input_views.prediction_display import PredictionSummary
from nnstudio.gui.models.sketch import Sketch
from nnstudio.gui.widgets.canvas import Canvas
from nnstudio.gui.widgets.controls import ComboBox, describe_widget
from nnstudio.gui.widgets.images import render_input
from nnstudio.gui.widgets.layout import create_column
from nnstudio.nn.arrays import Array
from nnstudio.training.run import Run

GRAY_PREPROCESSOR = ImagePreprocessor()


class ColoredDigitInputView(InputView):
    """The digit's shape is in `SketchModel`, in grey."""

    title = "Draw"

    supports = staticmethod(colored_digits.is_for_colored_digits)
    list_examples = staticmethod(ImageInputView.list_examples)

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._sketch_model = context.sketch_model
        self.canvas = Canvas()
        self.canvas.setObjectName("color_canvas")
        self.canvas.set_placeholder("Draw a digit here")
        self.canvas.pen_down.connect(self._sketch_model.begin_stroke)
        self.canvas.pen_moved.connect(self._sketch_model.extend_stroke)
        create_column(self.canvas, parent=self)

        tooltip = "The digit's colour. Beside each is the digit that has it in training"
        self.color_box = describe_widget(ComboBox(min_characters=5), "Colour of the digit", tooltip, "digit_color")
        for digit, (name, color) in enumerate(colored_digits.COLORS.items()):
            (swatch := QPixmap(12, 12)).fill(QColor(*color))
            self.color_box.addItem(QIcon(swatch), f"{name} ({digit})")
        self.color_box.activated.connect(self._change_color)
        self.leading_widgets = [self.color_box]

    def get_input(self, run: Run) -> Array:
        return self._colorize_sketch(self._sketch_model.sketch)

    def get_displayed_input(self, run: Run) -> Array:
        return self._colorize_sketch(PLACEHOLDER_DIGIT) if self.is_blank(run) else self.get_input(run)

    def get_label(self, run: Run) -> str | None:
        return self._sketch_model.sketch.label

    def is_blank(self, run: Run) -> bool:
        return self._sketch_model.sketch.is_blank

    def set_example(self, preprocessor: Preprocessor, values: Array, label: str) -> None:
        gray, color_index = colored_digits.separate_color(values)
        self.color_box.setCurrentIndex(color_index)
        self._sketch_model.set_sketch(Sketch(sample=gray, label=label, caption=format_label_caption(label)))

    def show_input(self, run: Run) -> None:
        sketch, background = self._sketch_model.sketch, QImage()
        if not sketch.is_blank:  # the image under the strokes, which is black for a drawing
            pixels = self._colorize_sketch(replace(sketch, strokes=()) if sketch.strokes else sketch)
            background = render_input(run.preprocessor, pixels)
        color = QColor(*list(colored_digits.COLORS.values())[self.color_box.currentIndex()])
        self.canvas.show_strokes(sketch.strokes, background, sketch.caption, color)

    def summarize_prediction(self, run: Run) -> PredictionSummary:
        return PredictionSummary() if self.is_blank(run) else super().summarize_prediction(run)

    def focus_input(self) -> None:
        self.canvas.setFocus()

    def clear_input(self) -> None:
        self._sketch_model.clear()

    def can_undo(self) -> bool:
        return bool(self._sketch_model.undo_stack)

    def undo_edit(self) -> None:
        self._sketch_model.undo()

    def _colorize_sketch(self, sketch: Sketch) -> Array:
        gray = sketch.to_input(GRAY_PREPROCESSOR, self._sketch_model.is_normalizing)
        row: Array = colored_digits.colorize_images(gray[None], np.array([self.color_box.currentIndex()]))[0]
        return row

    def _change_color(self) -> None:
        self._context.input_model.changed.emit()
        if not self._sketch_model.sketch.is_blank:
            self._context.notifier.report_action("change-color")
