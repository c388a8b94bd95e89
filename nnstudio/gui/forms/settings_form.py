"""A form of setting controls that stays in step with the models. Labels and tooltips come from `SETTING_SPECS`."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLayout, QWidget

from nnstudio.errors import InputError
from nnstudio.gui.forms.activation_editor import ActivationEditor
from nnstudio.gui.forms.fields import ActivationComboBox, Field, LearningRateSlider, create_field, set_field_value
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layers_editor import LayersEditor
from nnstudio.gui.widgets.layout import FormLayout
from nnstudio.gui.widgets.theme import SPACING
from nnstudio.nn.layer_spec import LayerSpec
from nnstudio.nn.layer_types import MAX_UNITS
from nnstudio.training.setting_syntax import MAX_LAYERS, format_layers
from nnstudio.training.settings import (
    SETTING_SPECS,
    Settings,
    SettingSpec,
    resolve_setting_name,
    to_flag_name,
)

FULL_WIDTH_SETTINGS = ("hidden", "cost")  # their label stands above them
MAX_LABEL_LENGTH = 15  # characters in one line


class SettingsForm(QWidget):
    """`names` are flags or fields. A control's object name is `prefix` followed by its field's name."""

    def __init__(
        self,
        settings: SettingsModel,
        costs: CostsModel,
        training: TrainingModel,
        names: Iterable[str] = (),
        prefix: str = "",
    ) -> None:
        super().__init__()
        self._settings, self._costs, self._training, self._prefix = settings, costs, training, prefix
        self.fields: dict[str, Field] = {}
        self.layers: LayersEditor | None = None
        self._rate_slider: LearningRateSlider | None = None
        self._activation_editor: ActivationEditor | None = None
        # Each row that may be hidden, with its settings' names. It is visible if any of them applies.
        self._optional_rows: list[tuple[QWidget, list[str]]] = []
        self._form = FormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setVerticalSpacing(4)
        self._form.setHorizontalSpacing(SPACING)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name in map(resolve_setting_name, names):
            if name in FULL_WIDTH_SETTINGS:
                self.add_row(Label(SETTING_SPECS[name].label, MUTED))
            self.add_setting(name)
        for signal in (settings.changed, training.queue.changed, training.overrides_sent):
            signal.connect(self.refresh)
        self.refresh()

    def add_row(self, item: QWidget | QLayout) -> None:
        self._form.addRow(item)

    def add_optional_row(self, widget: QWidget, names: list[str]) -> None:
        """Add a row that is hidden while none of the settings `names` applies to the dataset."""
        self._form.addRow(widget)
        self._optional_rows.append((widget, names))

    def add_setting(self, name: str) -> None:
        spec, set_value = SETTING_SPECS[name], partial(self._settings.edit_setting, name)
        if name == "hidden":
            self.layers = describe_widget(LayersEditor(MAX_LAYERS, MAX_UNITS), spec.label, spec.help)
            self.layers.edited.connect(self._edit_layers)
            self.add_row(self.layers)
            return
        field = self.fields[name] = create_field(name, self._settings, self._costs, self._training)
        describe_widget(field, spec.label, spec.help, self._prefix + name)
        if name in FULL_WIDTH_SETTINGS:
            self.add_row(field)
        elif name == "batch_norm" and self.layers and isinstance(field, QCheckBox):
            field.setText("Batch norm")
            self.layers.footer.addWidget(field)
        else:
            label = Label("\n".join(list_label_lines(spec)), MUTED, wrap=False)
            label.setToolTip(field.toolTip())
            label.setBuddy(field)
            self._form.addRow(label, field)
            self._optional_rows.append((field, [name]))
        if name == "learning_rate":
            self._rate_slider = LearningRateSlider(set_value, self._prefix)
            self._rate_slider.sliderReleased.connect(self._training.send_overrides)
            self.add_row(self._rate_slider)
        elif isinstance(field, ActivationComboBox):
            self._activation_editor = ActivationEditor(set_value, self._prefix)
            field.editor_requested.connect(self._activation_editor.start_editing)
            field.name_chosen.connect(self._activation_editor.clear_text)
            self.add_row(self._activation_editor)

    def refresh(self) -> None:
        get_value, is_editable = self._training.get_display_value, self._training.displayed_run is None
        error = self._settings.error if is_editable else None
        for name, field in self.fields.items():
            set_field_value(field, get_value(name), is_invalid=bool(error and error.setting == to_flag_name(name)))
        if self._rate_slider:
            self._rate_slider.show_rate(get_value("learning_rate"))
        if self.layers:
            with suppress(InputError):  # the settings model reports it
                self.layers.show_layers(Settings().with_changes({"hidden": get_value("hidden")}).hidden)
            if run := self._settings.next_run:
                self.layers.architecture = run.architecture
        if editor := self._activation_editor:
            self._set_row_visible(editor, editor.show_activation(get_value("activation")))
        for control in (*self.fields.values(), self._rate_slider, self.layers, self._activation_editor):
            if control:
                control.setEnabled(is_editable)
        inapplicable_names = set(self._settings.inapplicable_settings)
        for widget, names in self._optional_rows:
            self._set_row_visible(widget, not inapplicable_names.issuperset(names))

    def _set_row_visible(self, widget: QWidget, is_visible: bool) -> None:
        if is_visible != self._form.isRowVisible(widget):
            self._form.setRowVisible(widget, is_visible)

    def _edit_layers(self, specs: list[LayerSpec]) -> None:
        self._settings.edit_setting("hidden", format_layers(list(map(str, specs))))


def list_label_lines(spec: SettingSpec) -> list[str]:
    """Return the label as one line or, if it would widen the form, as one line for each word."""
    return spec.label.split() if len(spec.label) > MAX_LABEL_LENGTH else [spec.label]


def format_setting_error(error: InputError) -> str:
    """Return the message of `error`, with the label of its setting in place of the flag."""
    labels = {to_flag_name(name): spec.label for name, spec in SETTING_SPECS.items()}
    return f"{labels[error.setting]}: {error.reason}" if error.setting in labels else str(error)
