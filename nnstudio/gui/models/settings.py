"""The values of the settings controls: a preset, and changes to it as text, like the command line's flags."""

from collections.abc import Collection
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from nnstudio.data.dataset import Dataset
from nnstudio.errors import InputError
from nnstudio.gui.models.data import is_same_point_kind
from nnstudio.nn.cost_list import find_cost, normalize_cost_text
from nnstudio.tasks.base import Task
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.tasks.registry import find_task_type
from nnstudio.training.planning import plan_run
from nnstudio.training.presets import (
    DEFAULT_PRESET,
    TRANSFER_PRESET,
    Preset,
    choose_default_preset,
    list_preset_names,
    load_preset,
)
from nnstudio.training.run import Run
from nnstudio.training.settings import IMAGE_SETTINGS, Settings

POINTS_PRESET, CURVE_PRESET = "points", "curve"
DATASET_SPECIFIC_SETTINGS = ("train_size", "validation_size", "test_size", "pen_styles", "scribbles", "label_noise")


class SettingsModel(QObject):
    changed = Signal()
    edited = Signal(str)  # the name of the setting that the user has just edited

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.preset = load_preset(DEFAULT_PRESET)
        self.changes: dict[str, str] = {}
        self.edited_names: set[str] = set()  # keys of `changes` that the user set, not a run or a lesson
        self.values = self.preset.settings  # the latest valid settings
        self.next_run: Run | None = None  # the run that Train would start
        self.error: InputError | None = None
        self._dataset: Dataset | None = None
        self._is_from_lesson = False

    def select_preset(
        self, preset: Preset, changes: dict[str, str] | None = None, edited_names: set[str] | None = None
    ) -> None:
        self.preset, self.changes, self.edited_names = preset, changes or {}, edited_names or set()
        self._is_from_lesson = False
        self._recompute_settings()

    def edit_setting(self, name: str, value: str) -> None:
        if name == "cost":
            self.changes.pop("output", None)  # each cost has a default output
        self.changes[name] = value
        self.edited_names.add(name)
        self.edited.emit(name)
        self._recompute_settings()

    def adopt_settings(self, settings: Settings, family: str, is_from_lesson: bool = False) -> None:
        """Set the preset and the changes so that they resolve to exactly `settings`."""
        self._is_from_lesson = is_from_lesson
        self.preset, self.edited_names = load_preset(family if family in list_preset_names() else "classic"), set()
        self.changes = settings.find_differences(self._resolve_settings({}))
        # A change can alter other defaults: a cost its output, or one split size the other sizes.
        self.changes |= settings.find_differences(self._resolve_settings(self.changes))
        if "cost" in self.changes and settings.output == find_cost(settings.cost).default_output:
            self.changes.pop("output", None)  # it was not chosen, so a sweep over costs must not keep it
        self._recompute_settings()

    def adapt_to_dataset(self, dataset: Dataset) -> None:
        """Drop the changes that do not apply to `dataset`, and switch to or from a preset for one kind of data."""
        previous, self._dataset = self._dataset, dataset
        is_same_kind = previous is not None and is_same_point_kind(previous.source, dataset.source)
        previous_drawings = previous.source.embedded_drawings if previous else None
        is_edited_set = bool(previous and previous_drawings and previous.source.path == dataset.source.path)
        is_other_data = (
            previous is not None and previous.source != dataset.source and not (is_same_kind or is_edited_set)
        )
        if is_other_data and self._is_from_lesson and (dataset.source.embedded_drawings or not self.edited_names):
            self.select_preset(load_preset(choose_default_preset(dataset)))  # the settings were specific to the lesson
        if previous is not None and previous.is_text != dataset.is_text:  # they share neither layers nor presets
            self.preset, self.changes, self.edited_names = load_preset(choose_default_preset(dataset)), {}, set()
        is_suitable = {POINTS_PRESET: dataset.is_plane and bool(dataset.classes), CURVE_PRESET: dataset.is_curve}
        if not is_same_kind and not is_suitable.get(self.preset.name, True):
            self.preset, self.changes, self.edited_names = load_preset(choose_default_preset(dataset)), {}, set()
        self._follow_default_preset(choose_default_preset(previous) if previous else DEFAULT_PRESET, dataset)
        self._drop_changes(self._list_unsuitable_changes())
        if dataset.source.is_points and not is_same_kind and self.preset.name == DEFAULT_PRESET and not self.changes:
            self.preset = load_preset(CURVE_PRESET if dataset.is_curve else POINTS_PRESET)
        self._drop_changes({*self.inapplicable_settings, *(DATASET_SPECIFIC_SETTINGS if is_other_data else ())})
        self._recompute_settings()

    def _follow_default_preset(self, previous_default: str, dataset: Dataset) -> None:
        """If `dataset` has another default preset, switch to it, unless a preset for any data was chosen."""
        default = choose_default_preset(dataset)
        if default != previous_default and self.preset.name in (previous_default, TRANSFER_PRESET):
            self.preset, self.changes = load_preset(default), self.edited_changes

    def _drop_changes(self, names: Collection[str]) -> None:
        self.changes = {name: value for name, value in self.changes.items() if name not in names}

    def _list_unsuitable_changes(self) -> list[str]:
        task_type = self.task_type
        names = list(task_type.unsupported_settings)
        with suppress(InputError):  # the cost is not a valid formula, which the controls report
            if "cost" in self.changes and task_type.find_cost_problem(normalize_cost_text(self.changes["cost"])):
                names += ["cost", "output"]
        if self.changes.get("output") not in task_type.suitable_outputs:
            names.append("output")
        return names

    @property
    def task_type(self) -> type[Task]:
        """The task of the current dataset."""
        return find_task_type(self._dataset) if self._dataset else ClassificationTask

    @property
    def inapplicable_settings(self) -> tuple[str, ...]:
        """The names of the settings that do not apply to the current dataset."""
        if (dataset := self._dataset) is None:
            return ("made_inputs", "context")
        unsupported = tuple(name for name in IMAGE_SETTINGS if name not in dataset.preprocessor.supported_settings)
        unsupported += self.task_type.unsupported_settings + (() if dataset.is_text else ("context",))
        return unsupported if dataset.is_plane else (*unsupported, "made_inputs")

    @property
    def edited_changes(self) -> dict[str, str]:
        return {name: value for name, value in self.changes.items() if name in self.edited_names}

    def get_display_value(self, name: str) -> str:
        """Return the text of the setting `name` as it was entered, even if the settings are invalid."""
        if name == "output" and name not in self.changes and "cost" in self.changes:
            output, suitable_outputs = find_cost(self.changes["cost"]).default_output, self.task_type.suitable_outputs
            return output if output in suitable_outputs else suitable_outputs[0]
        return self.changes.get(name, self.values.format_value(name))

    def _resolve_settings(self, changes: dict[str, str]) -> Settings:
        if self._dataset is None:
            return self.preset.settings.with_changes(changes)
        return self.preset.resolve_settings(self._dataset, changes)

    def _recompute_settings(self) -> None:
        self.next_run, self.error = None, None
        try:
            self.values = self._resolve_settings(self.changes)
            self.next_run = plan_run(self.values, self._dataset) if self._dataset else None
        except InputError as error:
            self.error = error.with_traceback(None)
        self.changed.emit()
