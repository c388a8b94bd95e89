"""A diagram of a small network with all its values. Its inputs, weights, biases and targets are editable."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from nnstudio.analysis.backpropagation.calculations import format_number
from nnstudio.analysis.backpropagation.quantities import Quantity
from nnstudio.analysis.backpropagation.state import StepState
from nnstudio.analysis.units import Unit, get_linear_parameters
from nnstudio.data.readers.tables.cells import parse_cell_number
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget, set_invalid
from nnstudio.gui.widgets.labels import format_signed
from nnstudio.nn.arrays import Array
from nnstudio.nn.module import Module

WEIGHT_POSITION_FRACTION = 0.33  # along an edge. Nearer the middle, the fields of crossing edges would overlap
MAX_MAGNITUDE = 1e6
FONT_SCALE = 0.85


class FieldKey(NamedTuple):
    """Identifies an editable value."""

    symbol: str  # x, w, b or y
    unit: Unit
    source: int | None = None  # for a weight, the index of its input


class StepDiagram(QWidget):
    edited = Signal(object)  # a StepState

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(200, 120)
        self.fields: dict[FieldKey, QLineEdit] = {}
        self._displayed_values: dict[FieldKey, float] = {}
        self._state: StepState | None = None
        self._layer_sizes: list[int] = []  # from the inputs to the outputs
        self._known: Sequence[Quantity] = ()
        self._current: Quantity | None = None

    def show_step(self, state: StepState, known: Sequence[Quantity], current: Quantity | None) -> None:
        self._state, self._known, self._current = state, known, current
        sizes = [len(state.x), *(units for units, _ in state.architecture.weight_shapes)]
        if sizes != self._layer_sizes:
            self._layer_sizes = sizes
            self._create_fields()
        model = state.build_model()
        for key, field in self.fields.items():
            if key.symbol == "y" and key.unit.unit_index:
                field.setHidden(state.predicts_sigma)  # ln σ has no target
            if key.symbol in "xy":
                value = float((state.x if key.symbol == "x" else state.y)[key.unit.unit_index])
            else:
                value = _get_parameter_view(model, key).item()
            if value != self._displayed_values.get(key):  # so a field that is being edited keeps its text
                self._displayed_values[key] = value
                field.setText(format_number(value))
                field.setCursorPosition(0)
                set_invalid(field, is_invalid=False)
        self.update()

    # The editable values

    def _iter_field_keys(self) -> Iterator[FieldKey]:
        for unit in self._list_units():
            if unit.layer_index:
                yield from (FieldKey("w", unit, source) for source in range(self._layer_sizes[unit.layer_index - 1]))
            yield FieldKey("b" if unit.layer_index else "x", unit)
            if unit.layer_index == len(self._layer_sizes) - 1:
                yield FieldKey("y", unit)

    def _create_fields(self) -> None:
        for field in self.fields.values():
            field.hide()
            field.deleteLater()
        self._displayed_values = {}
        self.fields = {key: QLineEdit(self) for key in self._iter_field_keys()}
        for key, field in self.fields.items():
            labels = {"x": "Input", "w": f"Weight {(key.source or 0) + 1} of unit", "b": "Bias of unit", "y": "Target"}
            layer = f" in layer {key.unit.layer_index}" * (key.symbol in "wb")
            describe_widget(field, f"{labels[key.symbol]} {key.unit.unit_index + 1}{layer}", object_name="typed")
            field.setAlignment(Qt.AlignmentFlag.AlignCenter)
            field.textEdited.connect(partial(self._on_text_edited, key))
            field.show()
        self._position_fields()

    def _on_text_edited(self, key: FieldKey, text: str) -> None:
        state, value, unit_index = self._state, parse_cell_number(text), key.unit.unit_index
        set_invalid(self.fields[key], is_invalid=value is None or abs(value) > MAX_MAGNITUDE)
        if state is None or value is None or abs(value) > MAX_MAGNITUDE:
            return
        self._displayed_values[key] = value
        if key.symbol == "y":
            self.edited.emit(state.with_target(unit_index, value))
            return
        x, model = state.x.copy(), state.build_model()
        if key.symbol == "x":
            x[unit_index] = value
        else:
            _get_parameter_view(model, key)[...] = value
        self.edited.emit(replace(state, x=x, parameters=model.parameter_vector))

    # Geometry

    def _list_units(self) -> list[Unit]:
        return [
            Unit(layer_index, unit_index)
            for layer_index, size in enumerate(self._layer_sizes)
            for unit_index in range(size)
        ]

    @property
    def _line_height(self) -> int:
        return self.fontMetrics().height()

    @property
    def _field_box(self) -> QRectF:
        """The rectangle of a field, centred on the origin."""
        width = FONT_SCALE * self.fontMetrics().horizontalAdvance("−0.0000") + 8
        return QRectF(-width / 2, -self._line_height / 2 - 1, width, self._line_height + 2)

    @property
    def _radius(self) -> float:
        max_radius = self.height() / max(self._layer_sizes) / 2 - self._line_height - 6
        return max(8, min(0.62 * self._field_box.width(), max_radius))

    def _get_center(self, unit: Unit) -> QPointF:
        left, right = 0.7 * self._field_box.width(), self.width() - 1.9 * self._field_box.width() - self._line_height
        x = left + (right - left) * unit.layer_index / (len(self._layer_sizes) - 1)
        return QPointF(x, self.height() * (unit.unit_index + 0.5) / self._layer_sizes[unit.layer_index])

    def _is_narrowing(self, layer_index: int) -> bool:
        """Return whether the layer is smaller than its input. If so, the weight fields lie at its end of the edges."""
        return self._layer_sizes[layer_index - 1] > self._layer_sizes[layer_index] > 1

    def _get_field_rect(self, key: FieldKey) -> QRectF:
        center, radius = self._get_center(key.unit), self._radius
        if key.source is not None:
            edge = QLineF(self._get_center(Unit(key.unit.layer_index - 1, key.source)), center)
            is_narrowing = self._is_narrowing(key.unit.layer_index)
            center = edge.pointAt(1 - WEIGHT_POSITION_FRACTION if is_narrowing else WEIGHT_POSITION_FRACTION)
        elif key.symbol == "b":
            center += QPointF(0, radius + self._line_height / 2 + 3)
        elif key.symbol == "y":
            center += QPointF(radius + self._line_height + 6 + self._field_box.width() / 2, 0)
        return self._field_box.translated(center)

    def _position_fields(self) -> None:
        for key, field in self.fields.items():
            field.setFont(theme.create_font(FONT_SCALE))
            field.setGeometry(self._get_field_rect(key).toRect())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._position_fields()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.StyleChange) and "fields" in vars(self):
            self._position_fields()

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for key in [key for key in self.fields if key.source is not None]:
                self._paint_edge(painter, key)
            for unit in self._list_units():
                self._paint_unit(painter, unit)
            for key, field in self.fields.items():
                if not field.isHidden():
                    self._paint_annotations(painter, key)

    def _find_quantity(self, kind: str, unit: Unit, source: int | None = None) -> Quantity | None:
        matches = (quantity for quantity in self._known if quantity.kind == kind and quantity.unit == unit)
        return next((quantity for quantity in matches if quantity.source == source), None)

    def _is_highlighted(self, key: FieldKey) -> bool:
        """Return whether the current quantity uses this weight or bias, or is its gradient or its update."""
        current = self._current
        if current is None or current.unit is None or key.symbol in "xy":
            return False
        if current.kind == "δ":
            return (key.unit.layer_index - 1, key.source) == current.unit
        is_subject = current.kind in ("gradient", "update") and key.source == current.source
        return key.unit == current.unit and (current.kind == "z" or is_subject)

    def _paint_edge(self, painter: QPainter, key: FieldKey) -> None:
        weight = self._displayed_values[key]
        color = theme.get_current().get_sign_color(weight)
        color.setAlphaF(1 if self._is_highlighted(key) else 0.45 if theme.is_presenting() else 0.3)
        style = Qt.PenStyle.SolidLine if weight >= 0 else Qt.PenStyle.DashLine
        painter.setPen(QPen(color, (1.5 if theme.is_presenting() else 1) * (1 + 3 * min(abs(weight), 1.5)), style))
        painter.drawLine(self._get_center(Unit(key.unit.layer_index - 1, key.source or 0)), self._get_center(key.unit))

    def _paint_unit(self, painter: QPainter, unit: Unit) -> None:
        palette, center = theme.get_current(), self._get_center(unit)
        radius, line_height = self._radius, self._line_height
        is_current = self._current is not None and self._current.unit == unit
        painter.setPen(QPen(QColor(palette.link), 2.5) if is_current else QPen(QColor(palette.faint), 1.2))
        painter.setBrush(QColor(palette.selection if is_current else palette.card))
        painter.drawEllipse(center, radius, radius)
        label_rect = QRectF(center.x() - 100, center.y() - radius - line_height - 1, 200, line_height)
        if unit.layer_index == 0:
            self._paint_text(painter, label_rect, f"input {unit.unit_index + 1}", palette.muted)
            return
        z, a, delta = (self._find_quantity(kind, unit) for kind in ("z", "a", "δ"))
        value_rect = label_rect.translated(0, radius + 1 + line_height / 2)
        if radius > 1.2 * line_height:
            z_text = f"z {format_signed(z.value, 3)}" if z else ""
            self._paint_text(painter, value_rect.translated(0, -0.42 * line_height), z_text, palette.muted)
            value_rect.translate(0, 0.42 * line_height)
        self._paint_text(painter, value_rect, f"a {format_signed(a.value, 3)}" if a else "", palette.text, is_bold=True)
        if delta:
            color = palette.get_sign_color(delta.value).name()
            self._paint_text(painter, label_rect, f"δ = {format_number(delta.value)}", color, is_bold=True)

    def _paint_annotations(self, painter: QPainter, key: FieldKey) -> None:
        """Paint a field's symbol, its highlight, and its gradient or its updated value once that is known."""
        palette, rect = theme.get_current(), self._get_field_rect(key)
        if key.symbol in "by":
            symbol_rect = QRectF(rect.left() - self._line_height, rect.top(), self._line_height, rect.height())
            self._paint_text(painter, symbol_rect, key.symbol, palette.muted)
        if self._is_highlighted(key):
            painter.setPen(QPen(QColor(palette.link), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(rect.adjusted(-1, -1, 1, 1), 5, 5)
        update, gradient = (self._find_quantity(kind, key.unit, key.source) for kind in ("update", "gradient"))
        if key.symbol in "wb" and (quantity := update or gradient):
            text = f"{'→' if update else '∂'} {_format_compact(quantity.value)}"
            annotation_rect = QRectF(rect.right() + 2, rect.top() + 2, rect.width() + 2, rect.height() - 4)
            if key.symbol == "w" and self._is_narrowing(key.unit.layer_index):
                annotation_rect.moveRight(rect.left() - 2)
            elif key.symbol == "b" and self._layer_sizes[key.unit.layer_index] < 3:
                # Below the field, because a weight's field may be beside it.
                annotation_rect = rect.adjusted(0, 2, 0, -2).translated(0, rect.height() - 1)
            background = QColor(palette.card)
            background.setAlpha(215)
            painter.fillRect(annotation_rect, background)
            self._paint_text(
                painter, annotation_rect, text, palette.text if quantity is self._current else palette.muted
            )

    def _paint_text(self, painter: QPainter, rect: QRectF, text: str, color: str, is_bold: bool = False) -> None:
        painter.setFont(theme.create_font(FONT_SCALE, bold=is_bold))
        painter.setPen(QColor(color))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)


def _format_compact(value: float) -> str:
    """Format with three decimals, or with one significant digit if those would show a nonzero `value` as 0."""
    return f"{value:.0e}".replace("-", "−") if 0 < abs(value) < 0.0005 else format_signed(value, 3)


def _get_parameter_view(model: Module, key: FieldKey) -> Array:
    """Return a writable 0-d view of the weight or the bias that `key` identifies."""
    weights, biases = get_linear_parameters(model, key.unit.layer_index)
    return biases[key.unit.unit_index, ...] if key.source is None else weights[key.unit.unit_index, key.source, ...]
