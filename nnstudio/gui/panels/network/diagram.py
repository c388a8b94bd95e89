"""A diagram of a network's activations for one input. The mouse and the arrow keys select a unit or a feature map."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QPushButton, QWidget

from nnstudio.analysis.contributions import compute_activity
from nnstudio.analysis.trace import LayerActivations
from nnstudio.analysis.units import Unit
from nnstudio.gui.panels.network.folding import group_layers, select_units
from nnstudio.gui.panels.network.geometry import ColumnLayout, LayerColumn
from nnstudio.gui.panels.network.renderer import LABEL_SCALE, SKIP_LANE_HEIGHT, DiagramContent, DiagramRenderer
from nnstudio.gui.panels.network.titles import fit_labels
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.focus import get_arrow_direction

MAX_COLUMN_COUNT = 7  # a deeper network has its middle layers folded
REPLACEMENT_INTERVAL_MS = 700  # the minimum time between two changes of the shown units
BUTTON_PADDING = 12  # pixels, both sides together
HINT = "The arrow keys select a unit or a feature map, Space ablates it, and Escape deselects it."


class NetworkDiagram(QWidget):
    unit_selected = Signal(object)  # a Unit, or None
    ablation_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Network", object_name="network_view")
        self.setAccessibleDescription(HINT)
        self.setMinimumSize(120, 100)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.content = DiagramContent()
        self.hovered_unit: Unit | None = None
        self.fold_buttons: dict[int, QPushButton] = {}  # by the first layer index of the column above the button
        self._all_columns: list[LayerColumn] = []  # including those that stand for folded layers
        self._unfolded_layer_index: int | None = None
        self._shows_all_layers = False
        self._replacement_timer = QTimer(self, singleShot=True, interval=REPLACEMENT_INTERVAL_MS)
        self._replacement_timer.timeout.connect(self._update_layout)

    @property
    def layers(self) -> Sequence[LayerActivations]:
        return self.content.layers

    @property
    def selected_unit(self) -> Unit | None:
        return self.content.selected_unit

    @property
    def columns(self) -> list[LayerColumn]:
        """The columns that show units."""
        return [column for column in self._all_columns if column.unit_count]

    def show_content(self, content: DiagramContent) -> None:
        if [layer.a.shape for layer in content.layers] != [layer.a.shape for layer in self.layers]:
            self._all_columns, self._unfolded_layer_index, self._shows_all_layers = [], None, False
        self.content = content
        self._update_layout()

    def find_unit_at(self, point: QPointF) -> Unit | None:
        return next(filter(None, (column.find_unit_at(point) for column in self.columns)), None)

    def find_unit_rect(self, unit: Unit) -> QRectF | None:
        """Return the cell of `unit`, or None if it is not shown."""
        positions = ((column, column.find_position(unit)) for column in self.columns)
        return next((column.get_cell_rect(position) for column, position in positions if position is not None), None)

    # Layout

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()

    def _update_layout(self) -> None:
        content, metrics = self.content, self.fontMetrics()
        if not content.layers:
            return
        line_height = metrics.height()
        title_height = (1.3 if theme.is_presenting() else 2.1) * line_height
        title_height += SKIP_LANE_HEIGHT * line_height * any(layer.skip for layer in content.layers)
        # The width of a value is that of its digits as zeros, so that the columns do not move with the input.
        values = ["−" + "0" * len(value.lstrip("−")) for value in content.output_values]
        layout = ColumnLayout(
            content.layers,
            QRectF(4, title_height, self.width() - 8, max(20, self.height() - title_height - line_height - 6)),
            line_height,
            feature_label_width=max(map(metrics.horizontalAdvance, content.feature_names[:100]), default=0) + 8,
            output_label_width=1.2 * max(map(metrics.horizontalAdvance, [*content.output_names[:100], *values])) + 10,
            has_plane_images=bool(content.plane_images),
            unfolded_layer_index=self._unfolded_layer_index,
            has_output_values=bool(values),
        )
        max_column_count = len(content.layers) if self._shows_all_layers else MAX_COLUMN_COUNT
        selected_layer_index = self.selected_unit.layer_index if self.selected_unit else None
        columns = layout.create_columns(group_layers(content.layers, max_column_count, selected_layer_index))
        self._assign_units(columns)
        self._all_columns = columns
        self._update_fold_buttons()
        self.update()

    def _assign_units(self, columns: Sequence[LayerColumn]) -> None:
        """Choose the units of each column. A change starts the timer, which defers the next one until it times out."""
        previous_units = {column.layer_indices: column.unit_indices for column in self.columns}
        can_replace = not self._replacement_timer.isActive()
        predicted_unit = Unit(len(self.layers) - 1, int(self.layers[-1].a.argmax()))
        pinned_units = [unit for unit in (self.selected_unit, predicted_unit, *self.content.ablated_units) if unit]
        for column in [column for column in columns if column.unit_count]:
            previous = previous_units.get(column.layer_indices, [])
            pinned = [unit.unit_index for unit in pinned_units if unit.layer_index in column.layer_indices]
            activity = compute_activity(self.layers[column.layer_indices[-1]])
            column.unit_indices = select_units(activity, column.unit_count, previous, pinned, can_replace)
            if column.layer_index == self._unfolded_layer_index:
                column.unit_indices.sort()
            elif can_replace and len(previous) == column.unit_count and column.unit_indices != previous:
                self._replacement_timer.start()

    def _update_fold_buttons(self) -> None:
        """Show a button below each column that can be folded or unfolded."""
        font = theme.create_font(LABEL_SCALE)
        metrics, columns = QFontMetrics(font), self._all_columns
        labels = fit_labels(
            list(zip(*map(self._format_fold_texts, columns), strict=True)),
            [column.center_x - column.left_margin / 2 * bool(column.layer_index) for column in columns],
            lambda text: metrics.horizontalAdvance(text) + BUTTON_PADDING,
            self.width(),
        )
        visible_labels = {column.layer_index: label for column, label in zip(columns, labels, strict=True) if label[0]}
        for layer_index in visible_labels.keys() - self.fold_buttons.keys():
            tooltip = "Show all, or again only the most active"
            button = create_button("", partial(self._toggle_fold, layer_index), tooltip, "unfold", "link")
            button.setAccessibleName(f"Unfold or fold layer {layer_index}")
            button.setParent(self)
            self.fold_buttons[layer_index] = button
        for layer_index, button in self.fold_buttons.items():
            text, center_x = visible_labels.get(layer_index, ("", 0))
            if text:
                button.setText(text)
                if button.font().pointSizeF() != font.pointSizeF():
                    button.setFont(font)
                button.resize(button.sizeHint())
                left = min(max(round(center_x - button.width() / 2), 0), self.width() - button.width())
                button.move(left, self.height() - button.height())
            button.setVisible(bool(text))

    def _format_fold_texts(self, column: LayerColumn) -> tuple[str, str]:
        """Return the long and the short text of the column's button, which are empty if it has none."""
        if column.style == "folded":
            count = sum(self.layers[index].view.has_own_units for index in column.layer_indices)
            return f"+ {count} layers", f"+{count}"
        if self._shows_all_layers:
            return ("Fold layers", "Fold") if column.layer_index == 0 else ("", "")
        if column.layer_index == self._unfolded_layer_index:
            return "Show fewer", "Fewer"
        if column.style == "image":
            return "", ""
        count = len(self.layers[column.layer_indices[-1]].a) - column.unit_count
        return (f"+ {count:,} more", f"+{count}") if count else ("", "")

    def _toggle_fold(self, layer_index: int) -> None:
        if self._shows_all_layers or layer_index not in [column.layer_index for column in self.columns]:
            self._shows_all_layers, self._unfolded_layer_index = not self._shows_all_layers, None
        else:
            self._unfolded_layer_index = None if layer_index == self._unfolded_layer_index else layer_index
        self._update_layout()

    # Selection

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.unit_selected.emit(self.find_unit_at(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._set_hovered_unit(self.find_unit_at(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hovered_unit(None)

    def _set_hovered_unit(self, unit: Unit | None) -> None:
        self.setCursor(Qt.CursorShape.PointingHandCursor if unit else Qt.CursorShape.ArrowCursor)
        if unit != self.hovered_unit and self.content.plane_images:
            self.update()
        self.hovered_unit = unit

    def event(self, event: QEvent) -> bool:
        is_escape = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
        if event.type() == QEvent.Type.ShortcutOverride and is_escape and self.selected_unit:
            event.accept()  # otherwise the window's Escape shortcut takes the key
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key
        move = get_arrow_direction(event)
        if move and self.layers:
            self.unit_selected.emit(self._find_neighbor(*move))
        elif event.key() == key.Key_Space:
            self.ablation_requested.emit()
        elif event.key() == key.Key_Escape:
            self.unit_selected.emit(None)
        else:
            super().keyPressEvent(event)

    def _find_neighbor(self, layer_offset: int, unit_offset: int) -> Unit:
        """Return the adjacent unit in the same layer, or the most active unit of the adjacent layer."""
        selected = self.selected_unit
        if selected and unit_offset:
            unit_count = len(self.layers[selected.layer_index].a)
            return Unit(selected.layer_index, (selected.unit_index + unit_offset) % unit_count)
        layer_index = (selected.layer_index + layer_offset) % len(self.layers) if selected else 1
        activations = self.layers[layer_index].a
        return Unit(layer_index, int(activations.reshape(len(activations), -1).max(axis=1).argmax()))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            DiagramRenderer(painter, self.rect().toRectF(), self.content, self._all_columns).paint(self.hovered_unit)
