"""The Network tab: the active network's activations for the current input, with an inspector for the selected unit."""

from PySide6.QtWidgets import QBoxLayout, QWidget

from nnstudio.analysis.line_fit import is_line_model
from nnstudio.analysis.plane import is_single_neuron, merge_output_pair
from nnstudio.analysis.target_units import decode_outputs
from nnstudio.analysis.trace import LayerActivations, trace_activations
from nnstudio.analysis.units import Unit
from nnstudio.data.dataset import Dataset
from nnstudio.gui.input_views.registry import get_view_type
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.panels.network.diagram import NetworkDiagram
from nnstudio.gui.panels.network.inspector import UnitInspector
from nnstudio.gui.panels.network.line.paths import TrainingPaths
from nnstudio.gui.panels.network.line.view import LineView
from nnstudio.gui.panels.network.neuron_editor import NeuronEditor
from nnstudio.gui.panels.network.renderer import DiagramContent
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.arrays import Array
from nnstudio.tasks.base import Predictions
from nnstudio.tasks.classification import ClassPredictions
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.evaluation import predict
from nnstudio.training.run import Run

PLANE_RESOLUTION = 40  # the rows and columns of each unit's image of the input plane
MIN_PLOT_WIDTH_FRACTION = 0.6  # of the window, from which the line view has its own plot of the points
MIN_STACKED_ASPECT_RATIO = 0.85  # height / width, from which the neuron's sliders are below the diagram


class NetworkPanel(LazyPanel):
    refresh_interval_ms = 15

    def __init__(
        self,
        active_network: ActiveNetworkModel,
        input_model: InputModel,
        data: DataModel,
        settings: SettingsModel,
        runs: RunsModel,
        jobs: BackgroundJobs,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._active_network, self._input_model, self._data, self._jobs = active_network, input_model, data, jobs
        self._settings, self._notifier = settings, notifier
        self._training_paths = TrainingPaths(self, runs, data, jobs)
        self._lesson_views: tuple[str, ...] = ()
        self._prefers_diagram = False  # over the line view, outside lessons
        self.line_view: LineView | None = None
        self.inspector: UnitInspector | None = None  # created on first use, as are the editor and the line view
        self.neuron_editor: NeuronEditor | None = None
        self._shown_architecture: Architecture | None = None
        self._plane_images: list[Array] = []
        self._plane_run: Run | None = None  # the run and the ablated units of `_plane_images`
        self._plane_ablated_units: frozenset[Unit] = frozenset()
        self._layers: list[LayerActivations] = []
        self._frozen_key: object = None  # what `_layers` was traced for, if it is to be reused
        self.diagram = NetworkDiagram()
        self.diagram.unit_selected.connect(self.select_unit)
        self.diagram.ablation_requested.connect(lambda: self.inspector and self.inspector.toggle_ablation())
        self.caption = describe_widget(ElidedLabel(role=MUTED, scale=0.88), "", object_name="network_caption")
        self.restore_button = create_button(
            "Restore all", lambda: active_network.set_ablated_units(frozenset()), object_name="restore_all", kind="link"
        )
        tooltip = "Set the line by hand, beside its loss landscape"
        self._line_button = create_button("Line", lambda: self._choose_view(False), tooltip, "show_line", "link")
        footer = create_row(self.caption, self.restore_button, self._line_button, expanding=self.caption)
        self._diagram_layout = create_column(self.diagram, footer, spacing=0, expanding=self.diagram)
        self._main_layout = create_row(self._diagram_layout, parent=(page := QWidget()), expanding=self._diagram_layout)
        self._diagram_page, self._page_layout = page, create_column(page, parent=self)
        active_network.changed.connect(self._on_network_changed)
        for signal in (input_model.changed, data.changed):
            signal.connect(self.schedule_refresh)
        for signal in (settings.changed, runs.changed, self._training_paths.changed):
            signal.connect(self._schedule_line_refresh)

    def show_views(self, views: tuple[str, ...]) -> None:
        self._lesson_views = views
        self.schedule_refresh()

    def _choose_view(self, prefers_diagram: bool) -> None:
        self._prefers_diagram = prefers_diagram
        self.refresh()

    def _schedule_line_refresh(self) -> None:
        if self.line_view and not self.line_view.isHidden():
            self.schedule_refresh()

    def _on_network_changed(self) -> None:
        """Show a different architecture immediately. Otherwise a click could select a unit that it does not have."""
        if self._active_network.run.architecture != self._shown_architecture and self.isVisible():
            self.refresh()
        else:
            self._schedule_line_refresh()  # without the delay, so that the line follows its sliders
            self.schedule_delayed_refresh()

    def select_unit(self, unit: Unit | None) -> None:
        if unit and self.inspector is None:
            self.inspector = UnitInspector(self._active_network, self._input_model, self._data, self._jobs)
            self.inspector.closed.connect(lambda: self.select_unit(None))
            self.inspector.unit_requested.connect(self.select_unit)
            self.inspector.hide()
            self._main_layout.addWidget(self.inspector)
        if unit is None and self.inspector and self.inspector.isAncestorOf(self.window().focusWidget() or self):
            self.diagram.setFocus()
        self._active_network.selected_unit = unit
        self.refresh()
        if unit:
            self._notifier.report_action("open-unit")

    def refresh(self) -> None:
        run, views = self._active_network.run, self._lesson_views
        dataset = self._find_line_dataset(run)
        shows_line = dataset is not None and ("line" in views if views else not self._prefers_diagram)
        if shows_line and self.line_view is None:
            self.line_view = LineView(self._active_network, self._settings, self._training_paths, self._notifier)
            self.line_view.diagram_requested.connect(lambda: self._choose_view(True))
            self._page_layout.addWidget(self.line_view)
        self._diagram_page.setHidden(shows_line)
        self._line_button.setVisible(dataset is not None and not views)
        if self.line_view:
            self.line_view.setVisible(shows_line)
            self.line_view.diagram_button.setHidden(bool(views))
        if self.line_view and dataset and shows_line:
            self._shown_architecture = run.architecture
            # Unless this panel is wide, the input card has the room and already shows the line over the points.
            is_wide = self.width() > MIN_PLOT_WIDTH_FRACTION * self.window().width()
            self.line_view.plot.setVisible(is_wide or (bool(views) and "input" not in views))
            self.line_view.show_run(run, dataset)
        else:
            self._refresh_diagram()

    def _find_line_dataset(self, run: Run) -> Dataset | None:
        """Return the points for the line view, or None unless `run` is a line that suits the current dataset."""
        dataset = self._data.current
        if dataset is None or not (is_line_model(run) and run.split_sizes.train and len(dataset.train_validation)):
            return None
        return (
            dataset
            if run.task.is_compatible(dataset) and run.preprocessor.is_compatible(dataset.preprocessor)
            else None
        )

    def _refresh_diagram(self) -> None:
        run, ablated_units = self._active_network.run, self._active_network.ablated_units
        example, unit = self._input_model.get_displayed_input(run), self._active_network.selected_unit
        layers = self._trace_layers(run, example, ablated_units)
        self._shown_architecture = run.architecture
        if is_merged := is_single_neuron(run) and run.settings.output == "softmax":
            layers = merge_output_pair(layers)
            unit = Unit(1, 0) if unit and unit.layer_index else unit
        view_type = get_view_type(run.preprocessor)
        if run is not self._plane_run or ablated_units != self._plane_ablated_units:  # not for a mere change of input
            self._plane_run, self._plane_ablated_units = run, ablated_units
            self._plane_images = view_type.compute_unit_maps(run, PLANE_RESOLUTION, ablated_units)
        content = DiagramContent(
            layers,
            output_function="sigmoid" if is_merged else run.settings.output,
            feature_names=view_type.get_input_names(run.preprocessor),
            output_names=["a"] if is_merged else _list_output_names(run),
            output_values=_format_output_values(run, layers[-1].z),
            plane_images=self._plane_images,
            ablated_units=ablated_units,
            selected_unit=unit,
            is_single_neuron=is_merged,
        )
        self.diagram.show_content(content)
        self.caption.setText(self._format_caption(example))
        self.restore_button.setVisible(bool(ablated_units))

        if self.inspector and unit:
            layer = layers[unit.layer_index]
            line_count = 21 if layer.has_windows else 18.5 if layer.batch_norm else 15.5
            self.inspector.setFixedWidth(self._compute_inspector_width(line_count))
            self.inspector.show_unit(layers, unit, example)
        if self.inspector:
            self.inspector.setVisible(unit is not None)
        self._show_neuron_editor(unit is None and is_single_neuron(run) and not content.output_values)

    def _trace_layers(self, run: Run, example: Array, ablated_units: frozenset[Unit]) -> list[LayerActivations]:
        """A backbone is too slow to trace for each report, so its diagram ignores new weights until training ends."""
        key = (run.id, example.tobytes(), ablated_units) if run.backbone and run.is_active else None
        if key is None or key != self._frozen_key:
            self._layers, self._frozen_key = trace_activations(run, example, ablated_units), key
        return self._layers

    def _compute_inspector_width(self, line_count: float) -> int:
        """`line_count` is the preferred width in line heights."""
        metrics = self.fontMetrics()
        preferred_width = line_count * max(metrics.height(), 2 * metrics.horizontalAdvance("0") + 2)
        return round(min(max(preferred_width, line_count / 55 * self.width()), 0.54 * self.width()))

    def _show_neuron_editor(self, is_visible: bool) -> None:
        if is_visible and self.neuron_editor is None:
            self.neuron_editor = NeuronEditor(self._active_network, self._data, self._notifier)
            self._main_layout.addWidget(self.neuron_editor)
        is_below = is_visible and self.height() > MIN_STACKED_ASPECT_RATIO * self.width()
        self._main_layout.setDirection(
            QBoxLayout.Direction.TopToBottom if is_below else QBoxLayout.Direction.LeftToRight
        )
        if self.neuron_editor:
            self.neuron_editor.setVisible(is_visible)
            if is_visible:
                line_height = self.fontMetrics().height()
                width = self.width() if is_below else min(17 * line_height, self.width() * 9 // 20)
                self.neuron_editor.setMaximumWidth(width)
                self.neuron_editor.setMinimumWidth(0 if is_below else width)
                self.neuron_editor.setMinimumHeight(min(11 * line_height, self.height() // 2) if is_below else 0)
                self.neuron_editor.refresh()

    def _format_caption(self, example: Array) -> str:
        active_network = self._active_network
        if active_network.ablated_units:
            before = _format_prediction(predict(active_network.run, example[None]))
            after = _format_prediction(active_network.predict(example))
            return f"{len(active_network.ablated_units)} ablated: {before} → {after}"
        if self.diagram.selected_unit or theme.is_presenting():
            return ""
        if self.diagram.content.is_single_neuron:
            return "Click the neuron to see its sum."
        if self._plane_images:
            return "Point at a unit to enlarge it. Click it to see its sum."
        if self.diagram.layers[1].has_feature_maps:
            return "The most active feature maps. Click one to see its kernel slide."
        return "Blue edges raise z, and orange ones lower it. Click any unit."


def _list_output_names(run: Run) -> tuple[str, ...]:
    """The second output of a regression run is ln σ, but its value is shown as σ."""
    task = run.task
    return (task.target_name, "σ")[: task.output_count] if isinstance(task, RegressionTask) else task.output_names


def _format_output_values(run: Run, z: Array) -> list[str]:
    """Return the prediction and any σ in the target's units, or [] unless `run` is a regression run."""
    if not isinstance(run.task, RegressionTask):
        return []
    return [run.task.format_value(value).replace("-", "−") for value in decode_outputs(run.task, z)]


def _format_prediction(predictions: Predictions) -> str:
    if (label := predictions.get_label()) is None:
        return "no prediction"
    return f"{label} ({predictions.format_confidence()})" if isinstance(predictions, ClassPredictions) else label
