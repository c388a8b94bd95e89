"""The controls below the plane: the editing tool, the engineered features, the noise and the step rate."""

from functools import partial

from PySide6.QtCore import QEvent, QSize, Signal
from PySide6.QtWidgets import QPushButton, QWidget

from nnstudio.data.preprocessing.tabular import ENGINEERED_FEATURES
from nnstudio.data.synthetic.points import CLASSES
from nnstudio.gui.input_views.points.sliders import PointSliders
from nnstudio.gui.models.points import PointsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training_queue import TrainingQueue
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.gui.widgets.markers import get_class_icon
from nnstudio.gui.widgets.shortcuts import format_shortcut


class PointsControls(QWidget):
    changed = Signal()

    def __init__(self, points: PointsModel, settings: SettingsModel, queue: TrainingQueue) -> None:
        super().__init__()
        self._points, self._settings = points, settings
        self.label: int | None = 0  # the class index of the points that a click adds; None erases
        self._tools, self._sliders = QWidget(), PointSliders(points, queue)
        self._create_tools()
        self.feature_toggles = {
            feature: self._create_toggle(
                display_name,
                partial(self._toggle_feature, feature),
                f"Give the network {display_name} as an input too",
                feature,
            )
            for feature, (display_name, _, _) in ENGINEERED_FEATURES.items()
        }
        features_row = create_row(
            Label("Engineered features", MUTED, 0.9, wrap=False), STRETCH, *self.feature_toggles.values(), spacing=2
        )
        create_column(self._tools, features_row, self._sliders, parent=self, spacing=1)

    def _create_tools(self) -> None:
        self.class_buttons = [
            self._create_toggle("", partial(self._select_tool, label), f"Place {name} points", f"place_{name}")
            for label, name in enumerate(CLASSES)
        ]
        self._add_class_button = describe_widget(
            create_button("+", self._select_new_class, kind="link"), "Another class", "Another class", "more_classes"
        )
        self._eraser = self._create_toggle(
            "Erase", partial(self._select_tool, None), "Erase points. So does the right button", "erase"
        )
        tooltip = f"Start from an empty plane. {format_shortcut('Ctrl+Z')} undoes it"
        clear = create_button("Clear", self._points.clear, tooltip, "clear_points", "link")
        create_row(
            *self.class_buttons, self._add_class_button, STRETCH, self._eraser, clear, parent=self._tools, spacing=0
        )
        self._update_class_icons()

    def _create_toggle(self, text: str, callback: partial[None], tooltip: str, name: str) -> QPushButton:
        toggle = describe_widget(create_button(text, callback, kind="link"), tooltip, tooltip, name)
        toggle.setCheckable(True)
        return toggle

    def refresh(self, is_editable: bool) -> None:
        self._tools.setVisible(is_editable)
        next_run = self._settings.next_run
        class_count = max(2, (self.label or 0) + 1, next_run.task.output_count if next_run else 0)
        for label, class_button in enumerate(self.class_buttons):
            class_button.setVisible(label < class_count)
            class_button.setChecked(label == self.label)
        self._add_class_button.setVisible(class_count < len(CLASSES))
        self._eraser.setChecked(self.label is None)
        for feature, toggle in self.feature_toggles.items():
            toggle.setChecked(feature in self._settings.values.made_inputs.split())
            toggle.setEnabled("made_inputs" not in self._settings.inapplicable_settings)
        self._sliders.refresh(is_editable)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange) and "_eraser" in vars(self):
            self._update_class_icons()

    def _update_class_icons(self) -> None:
        for label, class_button in enumerate(self.class_buttons):
            size = self.fontMetrics().height()
            class_button.setIcon(get_class_icon(label))
            class_button.setIconSize(QSize(size, size))
            class_button.setFixedSize(size + 4, size + 4)

    def _select_tool(self, label: int | None) -> None:
        self.label = label
        self.changed.emit()

    def _select_new_class(self) -> None:
        self._select_tool(sum(not class_button.isHidden() for class_button in self.class_buttons))

    def _toggle_feature(self, feature: str) -> None:
        features = set(self._settings.values.made_inputs.split()) - {"none"} ^ {feature}
        self._settings.edit_setting("made_inputs", " ".join(sorted(features)) or "none")
