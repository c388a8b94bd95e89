"""The preferences in window.ini: theme, font size, layout, settings and checked runs."""

import json
from contextlib import suppress

from PySide6.QtCore import QByteArray, QObject, QSettings, Signal
from PySide6.QtWidgets import QApplication

from nnstudio.errors import InputError
from nnstudio.gui.app import style
from nnstudio.gui.models.app_state import AppState
from nnstudio.gui.models.settings import DATASET_SPECIFIC_SETTINGS
from nnstudio.storage.files import get_data_directory
from nnstudio.training.presets import Preset, list_preset_names, load_preset
from nnstudio.training.settings import SETTING_SPECS, Settings

ZOOM_STEP, ZOOM_LEVELS = 1.125, range(-2, 7)
MIN_POINT_SIZE = 10  # the common system default of 9 is too small for diagram labels
PRESENTATION_FONT_SCALE = 1.3


class Preferences(QObject):
    restyled = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.qsettings = QSettings(str(get_data_directory() / "window.ini"), QSettings.Format.IniFormat, self)
        self._default_point_size = max(QApplication.font().pointSizeF(), MIN_POINT_SIZE)
        theme, zoom = str(self.qsettings.value("theme")), str(self.qsettings.value("zoom"))
        self.theme = theme if theme in style.THEME_NAMES else "system"
        self.zoom = int(zoom) if zoom in map(str, ZOOM_LEVELS) else 0
        self.is_presenting = False
        self.has_seen_lessons = str(self.qsettings.value("seen-lessons")).lower() == "true"
        style.apply_palette_and_font(self.theme, self._point_size, self.is_presenting)
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_style)

    @property
    def _point_size(self) -> float:
        return self._default_point_size * ZOOM_STEP**self.zoom * (PRESENTATION_FONT_SCALE if self.is_presenting else 1)

    def set_theme(self, theme: str) -> None:
        self.theme = theme
        self._apply_style()

    def set_zoom(self, level: int) -> None:
        if level in ZOOM_LEVELS and level != self.zoom:
            self.zoom = level
            self._apply_style()

    def set_presenting(self, is_presenting: bool) -> None:
        self.is_presenting = is_presenting
        self._apply_style()

    def read_layout(self, name: str) -> QByteArray:
        stored = self.qsettings.value(name)
        return stored if isinstance(stored, QByteArray) else QByteArray()

    def restore_state(self, state: AppState) -> None:
        """Restore the settings and the checked runs. If the stored value is corrupt, the defaults remain."""
        with suppress(InputError, LookupError, TypeError, ValueError):
            stored = json.loads(str(self.qsettings.value("studio", "")))
            if custom_preset := stored.get("own"):
                preset_settings = Settings().with_changes(custom_preset["settings"])
                preset = Preset(str(stored["preset"]), preset_settings, "", int(custom_preset["min-steps"]))
            else:
                preset = load_preset(str(stored["preset"]))
            settings = preset.settings.with_changes(dict(stored["changes"]))
            changes = {name: settings.format_value(name) for name in SETTING_SPECS if name in stored["changes"]}
            state.settings.select_preset(preset, changes, set(stored.get("typed", ())))
            state.runs.checked_ids = set(stored["ticked"])

    def save_state(self, state: AppState, layouts: dict[str, QByteArray]) -> None:
        settings, dataset = state.settings, state.data.current
        preset, changed = settings.preset, set(settings.changes)
        if dataset and not dataset.is_mnist:  # the next launch starts with MNIST
            changed -= set(DATASET_SPECIFIC_SETTINGS)
        stored: dict[str, object] = {
            "preset": preset.name,
            "changes": {name: settings.values.format_value(name) for name in changed},
            "typed": sorted(settings.edited_names),
            "ticked": sorted(state.runs.checked_ids),
        }
        is_bundled = preset.name in list_preset_names() and preset == load_preset(preset.name)
        if not is_bundled:  # store its content, because its file may be deleted
            stored["own"] = {"settings": preset.settings.model_dump(), "min-steps": preset.min_steps}
        appearance = {"theme": self.theme, "zoom": self.zoom, "seen-lessons": self.has_seen_lessons}
        for name, value in {**layouts, **appearance, "studio": json.dumps(stored)}.items():
            self.qsettings.setValue(name, value)
        self.qsettings.sync()

    def _apply_style(self) -> None:
        style.apply_style(self.theme, self._point_size, self.is_presenting)
        self.restyled.emit()
