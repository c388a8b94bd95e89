"""An editor for the hidden layers, which offers each type in the layer registry that suits the data."""

import re
from collections.abc import Sequence
from copy import replace
from functools import partial
from itertools import groupby

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from nnstudio.errors import InputError
from nnstudio.gui.widgets.controls import create_action, create_menu_button
from nnstudio.gui.widgets.layer_row import LayerRow, RepeatedLayer
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.layer_spec import MIN_WRITTEN_REPEATS, LayerSpec, parse_layer
from nnstudio.nn.layer_types import GLOBAL_AVERAGE_POOL, LAYER_TYPES, LayerType


class LayersEditor(QWidget):
    edited = Signal(object)  # list[LayerSpec]

    def __init__(self, max_layers: int, max_units: int) -> None:
        super().__init__()
        self._max_layers, self._max_units = max_layers, max_units
        self.architecture: Architecture | None = None  # for the data's inputs and outputs; its `hidden` is ignored
        self.rows: list[LayerRow] = []
        self._layers: list[RepeatedLayer] = []  # one for each row
        self._add_actions = {
            layer_type: create_action(
                self,
                layer_type.label,
                partial(self._add_layer, layer_type),
                object_name="add_" + "_".join(re.findall(r"\w+", layer_type.label.lower())),
            )
            for layer_type in LAYER_TYPES.values()
        }
        menu = QMenu(self)
        menu.addActions(list(self._add_actions.values()))
        menu.aboutToShow.connect(self._update_menu)
        self._add_button = create_menu_button("+ Add a layer", menu, "Of a type that suits the data", "add_layer")
        self._row_layout, self.footer = create_column(spacing=4), create_row(self._add_button, STRETCH, spacing=0)
        create_column(self._row_layout, self.footer, parent=self, spacing=2)

    @property
    def specs(self) -> list[LayerSpec]:
        return _expand_repeats(self._layers)

    def show_layers(self, layers: Sequence[LayerSpec | int | str]) -> None:
        """Show `layers`, given as specs or as entries of the `hidden` setting, without emitting `edited`.

        The layers that are already shown keep their rows, so that an edit never merges or splits a row.
        """
        if (specs := [parse_layer(layer) for layer in layers]) != self.specs:
            self._set_layers(_group_repeats(specs))

    def _set_layers(self, layers: list[RepeatedLayer]) -> None:
        self._layers, layer_types = layers, [layer.spec.layer_type for layer in layers]
        if layer_types != [row.layer_type for row in self.rows]:
            self._create_rows(layer_types)
        spare_count = self._max_layers - len(self.specs)
        for row, layer in zip(self.rows, layers, strict=True):
            row.show_layer(layer, max_repeats=layer.repeat_count + spare_count)
        self._add_button.setEnabled(spare_count > 0)

    def _edit_layers(self, layers: list[RepeatedLayer]) -> None:
        self._set_layers(layers)
        self.edited.emit(self.specs)

    def _create_rows(self, layer_types: Sequence[LayerType]) -> None:
        if (focused := self.focusWidget()) and any(row.isAncestorOf(focused) for row in self.rows):
            self._add_button.setFocus()
        for row in self.rows:
            row.hide()
            row.setParent(None)
            row.deleteLater()
        self.rows = [
            LayerRow(layer_type, number, self._max_units, self._max_layers)
            for number, layer_type in enumerate(layer_types, 1)
        ]
        for index, row in enumerate(self.rows):
            row.edited.connect(lambda: self._edit_layers([row.layer for row in self.rows]))
            row.removed.connect(partial(self._remove_row, index))
            self._row_layout.addWidget(row)
            row.show()

    def _update_menu(self) -> None:
        """Offer the types that the model builder accepts as the first layer, or after one layer of any type."""
        prefixes = [[], *([LayerSpec(name)] for name in LAYER_TYPES)]
        for layer_type, action in self._add_actions.items():
            action.setVisible(any(self._can_build([*prefix, LayerSpec(layer_type.name)]) for prefix in prefixes))

    def _can_build(self, specs: Sequence[LayerSpec]) -> bool:
        try:
            if self.architecture:
                replace(self.architecture, hidden=specs, batch_norm=False).build_unallocated_model()
        except InputError:
            return False
        return True

    def _add_layer(self, layer_type: LayerType) -> None:
        """Insert the layer at its usual row or, if the model cannot be built with it there, at the last that can."""
        layers, spec = self._layers, LayerSpec(layer_type.name)
        if layer_type.input_kind != "maps":  # like the last layer of its type, but without its stride
            like = next((other for other in reversed(self.specs) if other.layer_type is layer_type), spec)
            sizes = {option.name: like.options[option.name] for option in layer_type.options if not option.suffix}
            spec = LayerSpec(layer_type.name, sizes)
        indices = [self._find_usual_index(layer_type), *range(len(layers), -1, -1)]
        candidates = [[*layers[:index], RepeatedLayer(spec), *layers[index:]] for index in indices]
        self._edit_layers(next((rows for rows in candidates if self._can_build(_expand_repeats(rows))), candidates[0]))

    def _find_usual_index(self, layer_type: LayerType) -> int:
        """A layer that takes feature maps goes where they end, as does one that takes either if there are any."""
        layer_types = [layer.spec.layer_type for layer in self._layers]
        has_maps = any(other.input_kind == "maps" for other in layer_types)
        if layer_type.input_kind == "maps" or (layer_type.input_kind == "any" and has_maps):
            for index, other in enumerate(layer_types):
                if other.input_kind == "vector" or other is GLOBAL_AVERAGE_POOL:
                    return index
        return len(layer_types)

    def _remove_row(self, index: int) -> None:
        self._edit_layers(self._layers[:index] + self._layers[index + 1 :])


def _group_repeats(specs: Sequence[LayerSpec]) -> list[RepeatedLayer]:
    layers = []
    for spec, copies in groupby(specs):
        count = len(list(copies))
        layers += [RepeatedLayer(spec, count)] if count >= MIN_WRITTEN_REPEATS else [RepeatedLayer(spec)] * count
    return layers


def _expand_repeats(layers: Sequence[RepeatedLayer]) -> list[LayerSpec]:
    return [layer.spec for layer in layers for _ in range(layer.repeat_count)]
