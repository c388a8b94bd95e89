"""A form for one table row: a field and a slider for each numeric column, and a combo box for each categorical one."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QScrollArea, QWidget

from nnstudio.data.preprocessing.tabular import REDACTED, Column
from nnstudio.data.readers.tables.cells import parse_cell_number
from nnstudio.gui.widgets.controls import ComboBox, Slider, describe_widget, set_invalid
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.nn.arrays import Array

MAX_FIELDS = 100
SLIDER_STEPS = 100
MISSING_LABEL = "(unknown)"


class _NumberField(QWidget):
    edited = Signal(float)

    def __init__(self, column: Column) -> None:
        super().__init__()
        self._column, self._value = column, np.inf
        value_range = f"{column.minimum:.6g} to {column.maximum:.6g}"
        tooltip = f"In the training rows, {value_range}. Left empty, it counts as their mean."
        self.field = describe_widget(QLineEdit(), column.name, tooltip, "feature")
        self.field.setPlaceholderText("mean")
        self.field.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.field.setFixedWidth(self.fontMetrics().horizontalAdvance("0000000") + 16)
        self.field.textEdited.connect(self._on_text_edited)
        self.slider = describe_widget(Slider(0, SLIDER_STEPS), f"{column.name} slider", tooltip, "feature_slider")
        self.slider.setEnabled(column.minimum < column.maximum)
        self.slider.valueChanged.connect(self._on_slider_moved)
        label = ElidedLabel(f"{column.name} ({column.unit})" if column.unit else column.name, MUTED, scale=0.9)
        slider_layout = create_column(label, self.slider, spacing=0)
        create_row(slider_layout, self.field, parent=self, expanding=slider_layout)

    def show_value(self, value: float) -> None:
        """Show `value`, where NaN is missing. If it equals the value just typed, the text is not reformatted."""
        if not np.array_equal(value, self._value, equal_nan=True):
            self._value = value
            self.field.setText("" if np.isnan(value) else f"{value:.7g}")
            self.field.setCursorPosition(0)
            set_invalid(self.field, is_invalid=False)
        low, high = self._column.minimum, self._column.maximum
        fraction = ((self._column.typical if np.isnan(value) else value) - low) / ((high - low) or 1)
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(round(SLIDER_STEPS * min(max(fraction, 0), 1)))
            self.slider.blockSignals(False)

    def _on_text_edited(self, text: str) -> None:
        number = text.strip().removesuffix(self._column.unit or "")
        # The field shows its value with a decimal point, so only a comma is read in the column's own format.
        decimal = "," if "," in number and self._column.decimal == "," else "."
        value = parse_cell_number(number, decimal) if text.strip() else np.nan
        set_invalid(self.field, is_invalid=value is None)
        if value is not None:
            self._value = value
            self.edited.emit(value)

    def _on_slider_moved(self, position: int) -> None:
        step = (self._column.maximum - self._column.minimum) / SLIDER_STEPS
        digits = -int(np.floor(np.log10(step)))  # the decimal digits that one step can change
        self.edited.emit(round(self._column.minimum + position * step, digits))


class _CategoryField(QWidget):
    edited = Signal(float)

    def __init__(self, column: Column) -> None:
        super().__init__()
        self._codes = [np.nan, *(code for code, name in enumerate(column.categories) if name != REDACTED)]
        names = [name for name in column.categories if name != REDACTED]
        self.combo_box = describe_widget(
            ComboBox([MISSING_LABEL, *names], min_characters=3), column.name, object_name="feature"
        )
        self.combo_box.activated.connect(lambda index: self.edited.emit(self._codes[index]))
        layout = create_row(ElidedLabel(column.name, MUTED, scale=0.9), self.combo_box, parent=self)
        layout.setStretch(0, 4)
        layout.setStretch(1, 5)

    def show_value(self, value: float) -> None:
        self.combo_box.setCurrentIndex(self._codes.index(value) if value in self._codes else 0)


class RowForm(QScrollArea):
    edited = Signal(int, float)  # (column index, value)

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._columns: tuple[Column, ...] = ()
        self.fields: list[_NumberField | _CategoryField] = []

    def show_row(self, columns: tuple[Column, ...], values: Array) -> None:
        if columns != self._columns:
            self._columns = columns
            self._create_fields()
        for field, value in zip(self.fields, values.tolist(), strict=False):
            field.show_value(value)

    def _create_fields(self) -> None:
        self.fields = [
            (_CategoryField if column.categories else _NumberField)(column) for column in self._columns[:MAX_FIELDS]
        ]
        for index, field in enumerate(self.fields):
            field.edited.connect(lambda value, index=index: self.edited.emit(index, value))
        notes = []
        if hidden_count := len(self._columns) - len(self.fields):
            notes.append(Label(f"And {hidden_count:,} more columns, which keep their values.", MUTED, scale=0.85))
        content = QWidget()
        create_column(*self.fields, *notes, STRETCH, parent=content, spacing=4).setContentsMargins(0, 0, 2, 0)
        self.setWidget(content)  # deletes the previous content
