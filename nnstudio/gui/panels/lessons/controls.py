"""The controls of the settings that a lesson page names."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from nnstudio.gui.forms.settings_form import SettingsForm, format_setting_error
from nnstudio.gui.models.costs import CostsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.training import TrainingModel
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import ALERT, Label
from nnstudio.gui.widgets.layout import create_column


class PageControls(QWidget):
    def __init__(self, settings: SettingsModel, costs: CostsModel, training: TrainingModel) -> None:
        super().__init__()
        self._settings, self._costs, self._training = settings, costs, training
        self._form: SettingsForm | None = None
        self._error_label = describe_widget(Label(role=ALERT, scale=0.9), "", object_name="page_problem")
        self._layout = create_column(self._error_label, parent=self, spacing=4)
        settings.changed.connect(self._show_error)

    def show_settings(self, names: Sequence[str]) -> None:
        if self._form:
            self._form.hide()
            self._form.deleteLater()
        self._form = SettingsForm(self._settings, self._costs, self._training, names, "page_") if names else None
        if self._form:
            self._layout.insertWidget(0, self._form)
        self.setVisible(bool(names))
        self._show_error()

    def _show_error(self) -> None:
        error = self._settings.error
        self._error_label.show_text(format_setting_error(error) if error else "")
