"""Chooses the map's examples and layer, and projects them in the background whenever the network changes."""

from typing import NamedTuple

import numpy as np

from nnstudio.analysis.projection import (
    MAX_EXAMPLE_COUNT,
    Projection,
    choose_example_count,
    compute_activations,
    list_layer_shapes,
    project_layer,
)
from nnstudio.analysis.units import Unit
from nnstudio.analysis.value_axes import choose_color_interval
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.photos import has_photo_inputs
from nnstudio.errors import InputError
from nnstudio.formatting import format_count
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.error_log import format_error
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.panels.map.preview import ExamplePreview
from nnstudio.gui.panels.map.scatter import ScatterView
from nnstudio.gui.plots.color_bar import ColorBar
from nnstudio.gui.widgets.controls import ComboBox, describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.arrays import Array, Shape, format_shape
from nnstudio.training.run import Run

PROJECTION_JOB = "map"
# The forward passes of one projection, in the unit of `Module.estimate_work`. A costly network shows fewer examples.
MAX_WORK, MAX_WORK_WHILE_TRAINING = 30_000_000_000, 1_500_000_000
KEYBOARD_HELP = "The arrow keys move between examples, and Enter tries one."


class Snapshot(NamedTuple):
    """A projection, and what it was computed from."""

    run: Run
    ablated_units: frozenset[Unit]
    layer_index: int
    projection: Projection


class MapPanel(LazyPanel):
    refresh_interval_ms = 50

    def __init__(
        self,
        active_network: ActiveNetworkModel,
        data: DataModel,
        input_model: InputModel,
        jobs: BudgetedJobs,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._active_network, self._data, self._input_model = active_network, data, input_model
        self._jobs, self._notifier = jobs, notifier
        self.snapshot: Snapshot | None = None
        self._examples: Examples | None = None
        self._split_name = ""
        self._layer_shapes: list[Shape] = []
        self._examples_key: object = None  # (run id, dataset) of `_examples`
        self._layer_key: object = None  # (layer index, ablated units) of the current or pending projection
        self._parameters: object = None  # of that projection
        self._example_count = 0  # of that projection
        self._is_input_stale = False
        for signal in (active_network.changed, data.changed):
            signal.connect(self.schedule_refresh)
        input_model.changed.connect(self._on_input_changed)

    def build_widgets(self) -> None:
        tooltip = "The layer whose activations are projected onto their first two principal components (PCA)"
        self.layer_box = describe_widget(ComboBox(min_characters=16), "Layer to map", tooltip, "map_layer")
        self.layer_box.activated.connect(self.schedule_refresh)
        self.scatter = describe_widget(ScatterView(), "Map of the examples", object_name="map_view")
        self.scatter.setAccessibleDescription(KEYBOARD_HELP)
        self.scatter.pointed.connect(self._show_example)
        self.scatter.activated.connect(self._select_example)
        self.preview, self.variance_label = ExamplePreview(), ElidedLabel(role=MUTED, scale=0.88)
        self.caption = describe_widget(Label(role=MUTED, scale=0.88), "", object_name="map_caption")
        header = create_row(self.layer_box, self.variance_label, expanding=self.variance_label)
        self.color_bar = ColorBar()
        map_column = create_column(self.scatter, self.color_bar, spacing=2, expanding=self.scatter)
        content = create_row(map_column, self.preview, expanding=map_column)
        create_column(header, content, self.caption, parent=self, spacing=6, expanding=content)

    def refresh(self) -> None:
        run, ablated_units = self._active_network.run, self._active_network.ablated_units
        self.preview.fit_to_font()
        if (examples_key := (run.id, self._data.current)) != self._examples_key:
            self._examples_key, self._layer_key = examples_key, None
            self._load_examples(run)
        if self._examples is None:
            return
        if self._is_input_stale and self.snapshot:
            self._show_input(self.snapshot)

        layer_index = self.layer_box.currentIndex()
        max_work = MAX_WORK_WHILE_TRAINING if run.is_active else MAX_WORK
        count = choose_example_count(run, self._layer_shapes[layer_index], max_work)
        is_frozen = layer_index == 0 or bool(run.backbone and run.is_active)  # a backbone is too slow to follow
        is_outdated = count != self._example_count or (not is_frozen and run.parameters is not self._parameters)
        if (layer_index, ablated_units) != self._layer_key or (is_outdated and self._jobs.can_start(PROJECTION_JOB)):
            self._layer_key, self._parameters, self._example_count = (layer_index, ablated_units), run.parameters, count
            self._start_projection(run, ablated_units, layer_index, self._examples[:count])
        elif is_outdated:
            self.schedule_refresh()

    def _load_examples(self, run: Run) -> None:
        """Sample the run's training examples or, if its dataset is not open, the test examples of the current one."""
        self._jobs.cancel(PROJECTION_JOB)
        self._examples = None
        self._show_message(f"Mapping {self._active_network.name}…")
        try:
            if dataset := self._data.find_run_dataset(run):
                examples, self._split_name = run.split_sizes.select_examples(dataset)["train"], "training"
            else:
                examples, self._split_name = self._data.get_test_examples(run)[0], "test"
        except InputError as error:
            self._show_message(f"{format_error(error)} Open the data that this network was trained on.")
            return
        # In random order, so that any prefix is a sample too.
        self._examples = examples[np.random.default_rng(0).permutation(len(examples))[:MAX_EXAMPLE_COUNT]]
        self.scatter.color_interval = None if examples.classes else choose_color_interval(examples.targets)
        shapes = list_layer_shapes(run, self._examples.inputs[0])
        if shapes != self._layer_shapes:
            self._layer_shapes = shapes
            self.layer_box.set_items(_format_layer_names(run, shapes), len(shapes) - 2)

    def _start_projection(self, run: Run, ablated_units: frozenset[Unit], layer_index: int, examples: Examples) -> None:
        name = self._active_network.name

        def show_projection(projection: Projection) -> None:
            is_first = self.snapshot is None
            aligned = projection.align_to(self.snapshot.projection) if self.snapshot else projection
            self.snapshot = snapshot = Snapshot(run, ablated_units, layer_index, aligned)
            self.scatter.set_throttled(self._jobs.is_throttled)
            self.scatter.show_examples(examples, aligned.coordinates, self._project_input(snapshot))
            if is_first:
                self.color_bar.show_scale(run.task.output_names[0], self.scatter.color_interval)
                self._show_input(snapshot)
            if self.scatter.pointed_index is None:
                self.preview.clear()
            ratio = projection.explained_variance_ratio
            self.variance_label.setText(f"PC1 and PC2: {ratio:.0%} of the variance")
            self.caption.setText(f"{name}: {format_count(len(examples), f'{self._split_name} example')}.")

        self._jobs.start(
            PROJECTION_JOB,
            lambda report_progress: project_layer(run, examples.inputs, layer_index, ablated_units, report_progress),
            show_projection,
            lambda error: self._show_message(format_error(error)),
        )

    def _show_message(self, text: str) -> None:
        """Show `text` in place of the map."""
        self.snapshot = None
        self.scatter.clear()
        self.preview.clear()
        self.variance_label.clear()
        self.color_bar.hide()
        self.caption.setText(text)

    def _on_input_changed(self) -> None:
        self._is_input_stale = True
        self.schedule_refresh()

    def _show_input(self, snapshot: Snapshot) -> None:
        self._is_input_stale = False
        preprocessor = snapshot.run.preprocessor
        is_drawable = len(preprocessor.input_shape) > 1 and not has_photo_inputs(preprocessor)
        is_drawing = is_drawable and self._input_model.get_label(snapshot.run) is None
        self.scatter.show_input(self._project_input(snapshot), "Your drawing" if is_drawing else "Current input")

    def _project_input(self, snapshot: Snapshot) -> Array | None:
        """Return the coordinates of the current input, or None if it is blank or the network overflows on it."""
        run, ablated_units, layer_index, projection = snapshot
        if self._input_model.is_blank(run):
            return None
        with np.errstate(all="ignore"):
            activations = compute_activations(run, self._input_model.get_input(run)[None], layer_index, ablated_units)
            coordinates: Array = projection.transform(activations)[0]
        return coordinates if np.isfinite(coordinates).all() else None

    def _show_example(self, index: int) -> None:
        if self.snapshot and (examples := self._examples) is not None:
            label = examples.format_target(index)
            self.preview.show_example(self.snapshot.run.preprocessor, examples.inputs[index], label)
            self._notifier.report_action("point-at-example")

    def _select_example(self, index: int) -> None:
        if self.snapshot and self._examples is not None:
            self._input_model.set_example(self._examples, index, self.snapshot.run.preprocessor)


def _format_layer_names(run: Run, shapes: list[Shape]) -> list[str]:
    """Return names such as "Input (28×28)" and "Layer 2 (128)", for `shapes` from the input to the outputs."""
    names = ["Input", *(f"Layer {index}" for index in range(1, len(shapes) - 1)), "Output"]
    sizes = [run.preprocessor.describe_input(), *map(format_shape, shapes[1:])]
    return [f"{name} ({size})" for name, size in zip(names, sizes, strict=True)]
