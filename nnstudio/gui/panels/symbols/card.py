"""The card of one class of a symbol set: its name, its drawing count and its thumbnails."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QLineEdit

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.readers.stroke_files import Drawing
from nnstudio.formatting import format_count
from nnstudio.gui.models.symbols import MAX_NAME_LENGTH
from nnstudio.gui.widgets.controls import create_icon_button, describe_widget
from nnstudio.gui.widgets.images import ImageList, render_pixels
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import InsetFrame, create_column, create_row

THUMBNAIL_SIZE = 32
DELETE_KEYS = (Qt.Key.Key_Delete, Qt.Key.Key_Backspace)  # a Mac's delete key is Backspace


class SymbolCard(InsetFrame):
    activated = Signal(str)
    renamed = Signal(str, str)
    removed = Signal(str)
    selection_changed = Signal()
    delete_pressed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._name = ""
        self._drawings: list[Drawing] = []  # newest first
        self.field = describe_widget(QLineEdit(), "The class's name", object_name="class_name")
        self.field.setMaxLength(MAX_NAME_LENGTH)
        self.field.editingFinished.connect(self._request_rename)
        self.count_label = Label(role=MUTED, scale=0.88, wrap=False)
        self.thumbnails = ImageList("Its drawings", THUMBNAIL_SIZE, has_captions=False)
        self.thumbnails.setSelectionMode(ImageList.SelectionMode.ExtendedSelection)
        self.thumbnails.setFixedHeight(2 * (THUMBNAIL_SIZE + 4) + 4)
        self.thumbnails.selectionModel().selectionChanged.connect(self.selection_changed)
        remove = create_icon_button("close", "Remove this class", lambda: self.removed.emit(self._name), "remove_class")
        header = create_row(self.field, self.count_label, remove, spacing=6, expanding=self.field)
        create_column(header, self.thumbnails, parent=self, margin=6, spacing=4)
        for widget in (self.field, self.thumbnails):
            widget.installEventFilter(self)

    @property
    def selected(self) -> list[Drawing]:
        return [self._drawings[index.row()] for index in self.thumbnails.selectedIndexes()]

    def show_class(self, name: str, drawings: list[Drawing], is_current: bool) -> None:
        if name != self._name or not self.field.hasFocus():
            self.field.setText(name)
        self._name, self._drawings = name, drawings[::-1]
        self.count_label.setText(format_count(len(drawings), "drawing"))
        preprocessor = ImagePreprocessor()
        self.thumbnails.set_images(
            len(drawings), lambda index: render_pixels(self._drawings[index].rasterize(preprocessor)), str
        )
        if self.property("current") != is_current:
            self.setProperty("current", is_current)
            self.style().polish(self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.activated.emit(self._name)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusIn and not self.property("current"):
            self.activated.emit(self._name)
        if watched is self.thumbnails and isinstance(event, QKeyEvent) and event.key() in DELETE_KEYS:
            event.accept()  # otherwise the window's shortcut would delete a run
            if event.type() == QEvent.Type.KeyPress:
                self.delete_pressed.emit()
            return True
        return False

    def _request_rename(self) -> None:
        """Emit `renamed`. The field shows the stored name until the rename is accepted."""
        if (text := self.field.text()) != self._name:
            self.field.setText(self._name)
            self.renamed.emit(self._name, text)
