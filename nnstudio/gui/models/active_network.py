"""The network that the panels inspect and try, and its ablated units.

It is the selected run or else a fallback: the bundled model if that takes the dataset's kind of input, and otherwise
the next run, untrained. Editing a setting switches to the untrained run.
The grading window can substitute a student's run.
"""

from typing import Literal

from PySide6.QtCore import QObject, Signal

from nnstudio.analysis.ablation import build_ablated_model
from nnstudio.analysis.units import Unit
from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor, require_image_preprocessor
from nnstudio.data.preprocessing.photos import has_photo_inputs
from nnstudio.data.synthetic import curves, points
from nnstudio.gui.models.data import DataModel, is_same_point_kind, is_same_source
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import CURVE_PRESET, POINTS_PRESET, SettingsModel
from nnstudio.nn.arrays import Array
from nnstudio.nn.module import Module
from nnstudio.storage.run_file import open_model
from nnstudio.tasks.base import Predictions
from nnstudio.tasks.classification import ClassPredictions
from nnstudio.training.evaluation import predict, predict_classes
from nnstudio.training.planning import plan_run
from nnstudio.training.presets import load_preset
from nnstudio.training.run import Run
from nnstudio.training.run_training import initialize_run
from nnstudio.training.transfer.weights import can_load

UNTRAINED_NAME = "Untrained network"
MAX_UNTRAINED_PARAMETERS = 3_000_000  # initializing more would delay typing

type NetworkChoice = Literal["pretrained", "untrained", "selected", "handed-in"]


class ActiveNetworkModel(QObject):
    changed = Signal()  # the run, its parameters or its ablated units have changed

    def __init__(self, parent: QObject, runs: RunsModel, settings: SettingsModel, data: DataModel) -> None:
        super().__init__(parent)
        self._runs, self._settings, self._data = runs, settings, data
        self.bundled_run = open_model(None)
        self.run = self.bundled_run
        self.untrained_run: Run | None = None  # initialized only when it is needed
        self.handed_in_run: Run | None = None  # neither listed nor stored, and dropped at the next choice
        self.ablated_units: frozenset[Unit] = frozenset()
        self.selected_unit: Unit | None = None
        self.edited_run: Run | None = None  # replaces `_base_run` until that changes
        self._base_run = self.run
        self._choice: NetworkChoice = "selected"
        runs.changed.connect(self._update_active_run)
        runs.selected_changed.connect(self.reset_choice)
        settings.edited.connect(self._choose_untrained_run)
        settings.changed.connect(self._update_untrained_run)
        data.opened.connect(self.deselect_unrelated_run)

    @property
    def name(self) -> str:
        return self.get_name(self.run)

    def get_name(self, run: Run) -> str:
        if run is self.edited_run or run is self.handed_in_run:
            return run.name
        return UNTRAINED_NAME if run is self.untrained_run else self._runs.get_name(run)

    @property
    def image_preprocessor(self) -> ImagePreprocessor:
        return require_image_preprocessor(self.run.preprocessor)

    @property
    def selected_run(self) -> Run | None:
        """The selected run, if its parameters are loaded, and neither its code nor its backbone is absent."""
        run = self._runs.selected
        is_usable = run and run.parameters is not None and not run.custom.lacks_model and can_load(run.backbone)
        return run if is_usable else None

    @property
    def fallback_run(self) -> Run:
        """The active network while no run is selected, or the selected one has yet to report its parameters."""
        is_starting = self._runs.selected is not None and self._runs.selected.is_active
        is_pretrained = self._suits_bundled_run and self._choice != "untrained" and not is_starting
        return self.bundled_run if is_pretrained else self.untrained_run or self.bundled_run

    @property
    def run_to_save(self) -> Run:
        """The active network, except that a selected run takes precedence over the untrained one."""
        return self.selected_run or self.run if self.run is self.untrained_run else self.run

    @property
    def is_untrained_run_current(self) -> bool:
        """False if the settings are invalid, or their network exceeds `MAX_UNTRAINED_PARAMETERS`."""
        next_run, untrained = self._settings.next_run, self.untrained_run
        return bool(next_run and untrained and _get_initialization_key(next_run) == _get_initialization_key(untrained))

    def list_choices(self) -> dict[NetworkChoice, Run]:
        """Return the networks that `set_choice` can make active."""
        choices: dict[NetworkChoice, Run | None] = {
            "pretrained": self.bundled_run if self._suits_bundled_run else None,
            "untrained": self.untrained_run if self._choice == "untrained" or not self._suits_bundled_run else None,
            "selected": self.selected_run,
            "handed-in": self.handed_in_run,
        }
        return {choice: run for choice, run in choices.items() if run}

    @property
    def choice(self) -> NetworkChoice:
        """The origin of the active network, or of the one that it was edited from."""
        if self._base_run is self.bundled_run:
            return "pretrained"
        if self._base_run is self.handed_in_run:
            return "handed-in"
        return "untrained" if self._base_run is self.untrained_run else "selected"

    def predict(self, values: Array) -> Predictions:
        return predict(self.run, values[None], self.build_model())

    def predict_classes(self, values: Array) -> ClassPredictions:
        return predict_classes(self.run, values[None], self.build_model())

    def build_model(self) -> Module:
        return build_ablated_model(self.run, self.ablated_units)

    def set_choice(self, choice: NetworkChoice) -> None:
        self._choice = choice
        self._update_active_run()

    def reset_choice(self) -> None:
        self.set_choice("selected")

    def show_untrained_run(self) -> None:
        """Show the network that the settings describe, unless a plotted run is training."""
        self._choose_untrained_run()
        self._update_untrained_run()

    def show_handed_in_run(self, run: Run) -> None:
        """`run.source` is loaded by the views, so it must not be the one that a hand-in states."""
        self.handed_in_run = run
        self.set_choice("handed-in")

    def set_edited_run(self, run: Run) -> None:
        self.run = self.edited_run = run
        self.changed.emit()

    def discard_edited_run(self) -> None:
        self.run, self.edited_run = self._base_run, None
        self.changed.emit()

    def set_ablated_units(self, units: frozenset[Unit]) -> None:
        self.ablated_units = units
        self.changed.emit()

    def _choose_untrained_run(self) -> None:
        if not any(run.is_active for run in (*self._runs.shown, self._runs.selected) if run):
            self._choice = "untrained"

    def _update_untrained_run(self) -> None:
        dataset, next_run, previous = self._data.current, self._settings.next_run, self.untrained_run
        if dataset is None or (self._suits_bundled_run and self._choice != "untrained"):
            self.untrained_run = None
        elif next_run and next_run.architecture.size.parameter_count <= MAX_UNTRAINED_PARAMETERS:
            if not self.is_untrained_run_current and can_load(next_run.backbone):
                self.untrained_run = initialize_run(next_run)
        elif dataset.source.is_points and not (previous and is_same_point_kind(previous.source, dataset.source)):
            self.untrained_run = _create_points_placeholder(dataset.source)
        elif previous and previous.preprocessor.kind != dataset.preprocessor.kind:
            self.untrained_run = None
        self._update_active_run()

    def deselect_unrelated_run(self) -> None:
        """Deselect a run of another dataset, unless both are of the bundled model's kind, which suits any dataset."""
        dataset, run = self._data.require_dataset(), self._runs.selected or self.run
        suits_dataset = (
            self._suits_bundled_run and self._is_bundled_kind(run.preprocessor) and run.task.supports(dataset)
        )
        if not suits_dataset and not is_same_source(dataset.source, run.source):
            self._runs.select_run("")
        if self._runs.selected is None:
            self._runs.uncheck_other_data()
        self.reset_choice()

    @property
    def _suits_bundled_run(self) -> bool:
        dataset = self._data.current
        return dataset is None or (bool(dataset.classes) and self._is_bundled_kind(dataset.preprocessor))

    def _is_bundled_kind(self, preprocessor: Preprocessor) -> bool:
        return preprocessor.kind == self.bundled_run.preprocessor.kind and not has_photo_inputs(preprocessor)

    def _update_active_run(self) -> None:
        if self._choice != "handed-in":
            self.handed_in_run = None
        run = self.list_choices().get(self._choice) or self.selected_run or self.fallback_run
        if run is not self._base_run:
            if run.id != self._base_run.id:
                self.ablated_units, self.selected_unit = frozenset(), None
            self._base_run = run
            self.discard_edited_run()


def _create_points_placeholder(source: DataSource) -> Run:
    """Return an untrained run of the right kind, while the points of `source` are too few to plan a run on."""
    path = curves.create_dataset_path("line") if source.curve_name else points.create_dataset_path("blobs")
    dataset, preset_name = load_dataset(DataSource(path=path)), CURVE_PRESET if source.curve_name else POINTS_PRESET
    return initialize_run(plan_run(load_preset(preset_name).resolve_settings(dataset), dataset))


def _get_initialization_key(run: Run) -> object:
    settings = run.settings
    return run.architecture, run.preprocessor, run.task.output_names, run.source, settings.init, settings.seed
