"""One row of the layers editor: a layer's options, and how many times it is repeated."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QPushButton, QSpinBox, QWidget

from nnstudio.formatting import pluralize
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import (
    CountSpinBox,
    create_button,
    create_check_box,
    create_icon_button,
    describe_widget,
)
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label
from nnstudio.gui.widgets.layout import STRETCH, InsetFrame, create_column, create_row
from nnstudio.nn.layer_spec import LayerSpec
from nnstudio.nn.layer_types import LayerType, Option

ABBREVIATIONS = {"Convolution": "Conv", "Embedding": "Embed", "Residual block": "Residual", "padding": "pad"}
OPTION_UNITS: dict[str, Callable[[int], str]] = {  # the text after the value, by option name
    "out_channels": lambda value: f" {pluralize('map', value)}" if value < 100 else "",  # else the row is too wide
    "kernel_size": lambda value: f"×{value}",
}
SIZE_STEPS = (*range(1, 13), 16, 20, 24, 30, 40, 50, 64, 80, 100, 128, 200, 256, 384, 512, 800, 1024, 2048, 4096)
REPEAT = Option("repeat", "repeat", 1)


class RepeatedLayer(NamedTuple):
    spec: LayerSpec
    repeat_count: int = 1


class _OptionSpinBox(CountSpinBox):
    """A spin box for one option of a layer, exactly as wide as its text."""

    def __init__(self, option: Option, maximum: int) -> None:
        super().__init__(1, min(maximum, option.maximum))
        self.option = option
        self.setMinimum(option.minimum)
        self.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)

    def show_value(self, value: int) -> None:
        """Set `value` without emitting `valueChanged`."""
        unit = OPTION_UNITS[self.option.name](value) if self.option.name in OPTION_UNITS else ""
        with QSignalBlocker(self):
            if value != self.value():
                self.setValue(value)
            if unit != self.suffix():
                self.setSuffix(unit)
        self._fit_width()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._fit_width()

    def _fit_width(self) -> None:
        self.ensurePolished()
        text = self.text().ljust(3 if self.maximum() > 100 else 2, "0")
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(text) + (6 if self.suffix() else 10))


class LayerRow(InsetFrame):
    """The options that have a suffix, and the repeat count, are on a second line that a button opens."""

    edited = Signal()
    removed = Signal()

    def __init__(self, layer_type: LayerType, row_number: int, max_units: int, max_repeats: int) -> None:
        super().__init__()
        self.layer_type = layer_type
        self.boxes: list[_OptionSpinBox] = []
        self.check_boxes: dict[str, QCheckBox] = {}  # by option name
        self.repeat_box = _OptionSpinBox(REPEAT, max_repeats)
        controls: list[QWidget] = []
        details: list[QWidget] = []
        for option in (*layer_type.options, REPEAT):
            name = f"{option.label.capitalize()} in layer {row_number}"
            if (option.minimum, option.maximum) == (0, 1):
                check_box = create_check_box(_abbreviate(option.label), False, lambda _: self.edited.emit())
                self.check_boxes[option.name] = describe_widget(check_box, name, object_name=f"layer_{option.name}")
                continue
            if option is not REPEAT:
                self.boxes.append(_OptionSpinBox(option, max_units))
            box = self.repeat_box if option is REPEAT else self.boxes[-1]
            describe_widget(box, name, object_name=f"layer_{option.name}").valueChanged.connect(self.edited)
            if option.suffix or option is REPEAT:
                details += [Label(option.label, MUTED, 0.9, wrap=False), box]
            else:
                controls.append(box)
        if len(controls) == 1:
            self._size_box = next(box for box in self.boxes if box in controls)
            decrease = _create_quiet_button("−", self._decrease_size, f"Fewer in layer {row_number}", "fewer")
            increase = _create_quiet_button("+", self._increase_size, f"More in layer {row_number}", "larger")
            controls = [decrease, *controls, increase]

        self._details = QWidget()
        create_row(*self.check_boxes.values(), STRETCH, *details, parent=self._details, spacing=3).setContentsMargins(
            0, 0, 4, 0
        )
        self._details.hide()
        self._details_button = create_button("", self._toggle_details, kind="quiet")
        labels = [option.label for option in (*layer_type.options, REPEAT) if option.suffix or option is REPEAT]
        tooltip = ", ".join(labels).capitalize()
        describe_widget(self._details_button, f"{tooltip} of layer {row_number}", tooltip, "layer_options")
        label = ElidedLabel(_abbreviate(layer_type.label))
        remove = create_icon_button("close", f"Remove layer {row_number}", self.removed.emit, "remove_layer")
        header = create_row(label, *controls, self._details_button, remove, spacing=0, expanding=label)
        if layer_type.is_first_only:  # it cannot be repeated
            self._details_button.hide()
        create_column(header, self._details, parent=self, spacing=3).setContentsMargins(theme.SPACING - 1, 3, 1, 3)

    @property
    def layer(self) -> RepeatedLayer:
        """A checked option is dropped if the other options rule it out, as an even kernel size does padding."""
        options = {box.option.name: box.value() for box in self.boxes}
        flags = {name: int(check_box.isChecked()) for name, check_box in self.check_boxes.items()}
        if not self.layer_type.find_option_problem(**options, **flags):
            options |= flags
        return RepeatedLayer(LayerSpec(self.layer_type.name, options), self.repeat_box.value())

    def show_layer(self, layer: RepeatedLayer, max_repeats: int) -> None:
        options = layer.spec.options
        for box in self.boxes:
            box.show_value(options[box.option.name])
        for name, check_box in self.check_boxes.items():
            problem = self.layer_type.find_option_problem(**{**options, name: 1})
            check_box.setChecked(bool(options[name]))
            check_box.setEnabled(not problem)
            check_box.setToolTip(problem or check_box.accessibleName())
        with QSignalBlocker(self.repeat_box):
            self.repeat_box.setMaximum(max_repeats)
        self.repeat_box.show_value(layer.repeat_count)
        changed = [option for option in self.layer_type.options if options[option.name] != option.default]
        words = [
            _abbreviate(option.label) if option.name in self.check_boxes else option.suffix.format(options[option.name])
            for option in changed
            if option.suffix
        ]
        words += [f"×{layer.repeat_count}"] * (layer.repeat_count > 1)
        self._details_button.setText(words[0].lstrip(":") if len(words) == 1 else "…")
        if len(words) > 1:  # the button has room for one
            self._details.show()

    def _toggle_details(self) -> None:
        self._details.setHidden(not self._details.isHidden())

    def _increase_size(self) -> None:
        box = self._size_box
        box.setValue(min((size for size in SIZE_STEPS if size > box.value()), default=2 * box.value()))

    def _decrease_size(self) -> None:
        box = self._size_box
        box.setValue(max((size for size in SIZE_STEPS if size < box.value()), default=1))


def _abbreviate(label: str) -> str:
    return ABBREVIATIONS.get(label, label)


def _create_quiet_button(text: str, callback: Callable[[], None], accessible_name: str, name: str) -> QPushButton:
    return describe_widget(create_button(text, callback, kind="quiet"), accessible_name, object_name=name)
