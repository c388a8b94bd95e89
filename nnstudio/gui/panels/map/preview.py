"""The example that is pointed at on the map: its label, and its image or the values of its columns."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.gui.input_views.base import format_label_caption
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.images import ImageView, render_input
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import create_column
from nnstudio.nn.arrays import Array

MAX_LISTED_COLUMNS = 8
WIDTH_IN_LINES = 7  # the width, as a multiple of the font's height
HINT = "Point at an example to see it. Click to try it."


class ExamplePreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._image_input: tuple[Preprocessor, Array] | None = None
        self.title = describe_widget(Label(bold=True), "", object_name="map_example")
        self.image_view, self.text = ImageView("The example pointed at"), Label(role=MUTED, scale=0.88)
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)  # so the map never moves
        create_column(self.title, self.image_view, self.text, parent=self, spacing=4, expanding=self.text)
        self.clear()

    def fit_to_font(self) -> None:
        width = WIDTH_IN_LINES * self.fontMetrics().height()
        self.setFixedWidth(width)
        self.image_view.setFixedHeight(width)

    def clear(self) -> None:
        self.title.show_text("")
        self.image_view.hide()
        self.text.setText(HINT)

    def show_example(self, preprocessor: Preprocessor, values: Array, label: str) -> None:
        self.title.show_text(format_label_caption(label))
        self.image_view.setVisible(not isinstance(preprocessor, TabularPreprocessor))
        if isinstance(preprocessor, TabularPreprocessor):
            columns = preprocessor.columns[:MAX_LISTED_COLUMNS]
            lines = [f"{column.name}: {column.format_value(values[index])}" for index, column in enumerate(columns)]
            self.text.setText("\n".join(lines + ["…"] * (len(values) > len(columns))))
        else:
            self._image_input = preprocessor, values
            self.image_view.set_image(render_input(preprocessor, values))
            self.text.setText("Click to try it.")

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._image_input:
            self.image_view.set_image(render_input(*self._image_input))
