"""The interface of an input view."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import ClassVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.number_recognition import NumberPrediction
from nnstudio.analysis.units import Unit
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.gui.input_views.prediction_display import PredictionSummary, summarize_prediction
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.models.data import DataModel, is_same_source
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.lesson_curve import LessonCurveModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.photo import PhotoModel
from nnstudio.gui.models.points import PointsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.models.sketch_model import SketchModel
from nnstudio.gui.models.symbols import SymbolsModel
from nnstudio.gui.models.text import TextModel
from nnstudio.gui.models.training_queue import TrainingQueue
from nnstudio.gui.widgets.example_list import ExampleList
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.arrays import Array
from nnstudio.training.run import Run


@dataclass(frozen=True)
class ViewContext:
    """The models that every view is constructed with."""

    active_network: ActiveNetworkModel
    input_model: InputModel
    sketch_model: SketchModel
    photo_model: PhotoModel
    data: DataModel
    points: PointsModel
    curve_points: PointsModel
    lesson_curve: LessonCurveModel
    symbols: SymbolsModel
    text: TextModel
    runs: RunsModel
    settings: SettingsModel
    queue: TrainingQueue
    jobs: BudgetedJobs
    notifier: Notifier


class InputView(LazyPanel):
    """The editor for one kind of input. It owns the current input, and emits `input_model.changed` when that changes.

    A subclass implements the methods that raise NotImplementedError. In every method, `run` and `preprocessor` are of a
    kind that it supports.
    """

    title: ClassVar[str]  # of the card
    fills_card: ClassVar[bool] = False  # if True, the card hides its buttons and its prediction display
    has_undo_button: ClassVar[bool] = False
    is_animated: ClassVar[bool] = False  # if True, training is rate-limited
    needs_regression: ClassVar[bool] = False  # if True, runs with classes go to the next view that supports them

    width_changed = Signal()  # `is_double_width` has changed
    prediction_changed = Signal()  # `summarize_prediction` has a new result from a background job

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self._context = context
        self.is_double_width = False
        # The card lays these widgets out, and shows them while this is the current view.
        self.leading_widgets: list[QWidget] = []  # before its buttons
        self.trailing_widgets: list[QWidget] = []  # after its buttons
        self.preview_widgets: list[QWidget] = []  # above the prediction, if the card is wide
        # The Draw menu lists these.
        self.input_actions: list[QAction] = []
        self.prediction_actions: list[QAction] = []

    # For panels, which need no instance

    @staticmethod
    def supports(preprocessor: Preprocessor) -> bool:
        raise NotImplementedError

    @staticmethod
    def list_examples(
        example_list: ExampleList, preprocessor: Preprocessor, inputs: Array, format_caption: Callable[[int], str]
    ) -> None:
        """Show raw `inputs`, which has one row for each example, in `example_list`."""
        raise NotImplementedError

    @staticmethod
    def get_input_names(preprocessor: Preprocessor) -> list[str]:
        """Return a name for each input of the network, or [] if its inputs have no names."""
        return []

    @staticmethod
    def describe_input(preprocessor: Preprocessor, values: Array, index: int, x: float) -> str:
        """Explain how the raw `values` became the network's input `index`, whose value is `x`."""
        return ""

    @staticmethod
    def compute_unit_maps(run: Run, grid_size: int, ablated_units: Collection[Unit]) -> list[Array]:
        """Return each layer's activations over the whole input space, as (units, rows, columns), if it can be drawn."""
        return []

    # The current input. `InputModel` forwards to these

    def get_input(self, run: Run) -> Array:
        """Return the raw input, in the form of one row of `Examples.inputs`."""
        raise NotImplementedError

    def get_label(self, run: Run) -> str | None:
        """Return the input's true label, if it is an example from a dataset."""
        raise NotImplementedError

    def set_example(self, preprocessor: Preprocessor, values: Array, label: str) -> None:
        raise NotImplementedError

    def is_blank(self, run: Run) -> bool:
        return False

    def get_displayed_input(self, run: Run) -> Array:
        """Return the input or, while it is blank, a placeholder for the panels to show."""
        return self.get_input(run)

    def find_placeholder_example(self, run: Run) -> Array | None:
        """Return the first test example of the run's dataset, if that is open and is not MNIST."""
        dataset = self._context.data.current
        if dataset is None or dataset.is_mnist or not is_same_source(dataset.source, run.source):
            return None
        return dataset.test.inputs[0] if run.preprocessor.is_compatible(dataset.preprocessor) else None

    def predict_number(self, run: Run) -> NumberPrediction | None:
        """Return the predictions for the input's characters, if it has been segmented into several."""
        return None

    # For the card

    def get_title(self, run: Run) -> str:
        return self.title

    def show_input(self, run: Run) -> None:
        """Update the widgets. The card calls this whenever the input or the active network has changed."""

    def summarize_prediction(self, run: Run) -> PredictionSummary:
        if self.fills_card:
            return PredictionSummary()
        return summarize_prediction(self._context.active_network.predict(self.get_input(run)))

    def show_views(self, views: tuple[str, ...]) -> None:
        """Show only the parts that a lesson page's `views` name. An empty tuple restores the default."""

    def set_active(self, is_active: bool) -> None:
        self.setVisible(is_active)

    def focus_input(self) -> None:
        raise NotImplementedError

    def clear_input(self) -> None:
        raise NotImplementedError

    def can_undo(self) -> bool:
        return False

    def undo_edit(self) -> None:
        """Called only if `can_undo` returns True."""

    def show_sample(self) -> None:
        """Make a random test example the input."""
        context = self._context
        run = context.active_network.run
        with context.notifier.report_errors():
            context.input_model.set_example(context.data.get_test_examples(run)[0], None, run.preprocessor)


def format_label_caption(label: str) -> str:
    return f"Labelled {label}"
