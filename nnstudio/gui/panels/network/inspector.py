"""The inspector: how the selected unit, feature map or input gets its value."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.contributions import UnitSum, decompose_unit
from nnstudio.analysis.saliency import compute_saliency, find_top_activating_examples
from nnstudio.analysis.target_units import explain_output_units
from nnstudio.analysis.trace import LayerActivations
from nnstudio.analysis.units import Unit
from nnstudio.data.examples import Examples
from nnstudio.errors import InputError
from nnstudio.gui.input_views.registry import get_view_type
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.panels.network.arithmetic import build_adjustment_rows, format_cell_sum
from nnstudio.gui.panels.network.kernel_view import KernelView
from nnstudio.gui.panels.network.sum_table import SumRow, SumTable, build_term_rows
from nnstudio.gui.widgets.controls import create_button, create_icon_button, describe_widget
from nnstudio.gui.widgets.image_strip import ImageStrip
from nnstudio.gui.widgets.images import ImageView, create_mosaic, render_colors, render_pixels, render_signed_values
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label, format_signed
from nnstudio.gui.widgets.layout import STRETCH, InsetFrame, create_column, create_row, create_scroll_area
from nnstudio.gui.widgets.theme import SPACING
from nnstudio.gui.widgets.weight_colors import map_weights_to_colors
from nnstudio.nn.arrays import Array
from nnstudio.nn.layers.activations import ACTIVATIONS
from nnstudio.tasks.regression import RegressionTask, require_regression

TERM_COUNT = 5
TOP_EXAMPLE_COUNT = 8
MAX_SEARCHED_EXAMPLES = 2000
MAX_SEARCH_WORK = 50_000_000_000  # in the unit of `Module.estimate_work`: a few seconds
SEARCH_JOB = "top-examples"


class UnitInspector(InsetFrame):
    closed = Signal()
    unit_requested = Signal(object)  # a Unit

    def __init__(
        self, active_network: ActiveNetworkModel, input_model: InputModel, data: DataModel, jobs: BackgroundJobs
    ) -> None:
        super().__init__()
        self._active_network, self._input_model, self._data, self._jobs = active_network, input_model, data, jobs
        self._layers: Sequence[LayerActivations] = ()
        self._unit = Unit(0, 0)
        self._shown_key: object = None  # the run and the unit that are shown
        self._search_key: object = None  # the run, the unit and the epoch of the last search
        self._top_examples: Examples | None = None

        self.title = describe_widget(ElidedLabel(bold=True), "", object_name="unit_title")
        self.image_view, self.description = ImageView("Its weights"), Label(role=MUTED, scale=0.85)
        self.sum_table, self.kernel_view = SumTable(), KernelView()
        self.conversion = describe_widget(Label(scale=0.88, bold=True), "", object_name="unit_conversion")
        self.calculation = describe_widget(Label(scale=0.88), "", object_name="working")
        self.calculation.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
        self.kernel_view.moved.connect(self._update_calculation)
        self.slide_button = create_button(
            "Slide",
            lambda: self.kernel_view.set_sliding(not self.kernel_view.is_sliding),
            object_name="slide",
            kind="link",
        )
        self.kernel_view.sliding_changed.connect(
            lambda: self.slide_button.setText("Hold" if self.kernel_view.is_sliding else "Slide")
        )
        self.top_example_strip = ImageStrip("The images that activate it most", TOP_EXAMPLE_COUNT)
        self.top_example_strip.selected.connect(self._load_top_example)
        hint = "Hold it at 0, and see the prediction change. The stored run stays as it is."
        self.ablate_button = create_button("Ablate", self.toggle_ablation, hint, "silence", "link")
        hint = "Show the pooling that follows this convolution, or the convolution again"
        self.pooling_button = create_button("Pooling", self._toggle_pooling, hint, "pooling", "link")

        self._sum_page, self._map_page, self._top_example_page = QWidget(), QWidget(), QWidget()
        self._image_row = create_row(self.image_view, self.description, expanding=self.description)
        create_column(self._image_row, self.sum_table, self.conversion, STRETCH, parent=self._sum_page, spacing=4)
        buttons = create_row(self.slide_button, STRETCH, self.pooling_button, spacing=0)
        create_column(
            self.kernel_view, self.calculation, buttons, parent=self._map_page, spacing=2, expanding=self.kernel_view
        )
        create_column(
            Label("Most activated by", MUTED, 0.85), self.top_example_strip, parent=self._top_example_page, spacing=2
        )
        create_column(self._sum_page, self._map_page, self._top_example_page, parent=(content := QWidget()), spacing=4)
        close = create_icon_button("close", "Close the unit", self.closed.emit, "close_unit")
        header = create_row(self.title, self.ablate_button, close, spacing=0, expanding=self.title)
        body = create_scroll_area(content)
        layout = create_column(header, body, parent=self, spacing=2, expanding=body)
        layout.setContentsMargins(SPACING + 2, 5, SPACING, SPACING)

    def show_unit(self, layers: Sequence[LayerActivations], unit: Unit, example: Array) -> None:
        key = self._active_network.run.id, unit
        is_new_unit, self._shown_key = key != self._shown_key or self.isHidden(), key
        self._layers, self._unit = layers, unit
        layer, is_output = layers[unit.layer_index], unit.layer_index == len(layers) - 1
        is_map = layer.has_windows
        self._sum_page.setVisible(not is_map)
        self._map_page.setVisible(is_map)
        self.pooling_button.setVisible(is_map and self._find_paired_layer() is not None)
        self.pooling_button.setText("Pooling ›" if layer.view.has_own_units else "‹ Convolution")
        self._top_example_page.setVisible(unit.layer_index > 0 and not is_map and layers[0].has_feature_maps)
        self.ablate_button.setVisible(layer.owner_index > 0 and not (is_output or layer.view.is_opaque))
        self.ablate_button.setText("Restore" if self._is_ablated else "Ablate")
        task = self._active_network.run.task
        is_amount = is_output and isinstance(task, RegressionTask)
        self.conversion.show_text(
            explain_output_units(require_regression(task), layer.z, unit.unit_index) if is_amount else ""
        )

        if unit.layer_index == 0 and not layer.has_feature_maps:
            self._show_input(example)
        elif unit.layer_index == 0:
            self._show_saliency(example)
        elif is_map:
            self.title.setText(f"Map {unit.unit_index + 1} of layer {unit.layer_index}")
            self.kernel_view.show_map(layers, unit, is_new_unit)
            self._update_calculation()
        else:
            self._show_sum(is_output)
            if layers[0].has_feature_maps:
                self._find_top_examples(is_new_unit)

    def toggle_ablation(self) -> None:
        if self.ablate_button.isVisible():
            self._active_network.set_ablated_units(self._active_network.ablated_units ^ {self._ablation_target})

    def _find_paired_layer(self) -> int | None:
        """Return the index of the next layer in the selected layer's column, cyclically, or None if it is alone."""
        index, owner_index = self._unit.layer_index, self._layers[self._unit.layer_index].owner_index
        if index + 1 < len(self._layers) and self._layers[index + 1].owner_index == owner_index:
            return index + 1
        return owner_index if 0 < owner_index < index else None

    def _toggle_pooling(self) -> None:
        if layer_index := self._find_paired_layer():
            self.unit_requested.emit(Unit(layer_index, self._unit.unit_index))

    @property
    def _ablation_target(self) -> Unit:
        """The selected unit or, for a pooled feature map, the feature map that is pooled."""
        return Unit(self._layers[self._unit.layer_index].owner_index, self._unit.unit_index)

    @property
    def _activation_name(self) -> str:
        """The name of a built-in activation function, or "f" for a typed formula."""
        activation = self._layers[self._unit.layer_index].activation
        return next((name for name, known_type in ACTIVATIONS.items() if type(activation) is known_type), "f")

    @property
    def _is_ablated(self) -> bool:
        return self._ablation_target in self._active_network.ablated_units

    def _show_input(self, example: Array) -> None:
        preprocessor, index = self._active_network.run.preprocessor, self._unit.unit_index
        view_type, x = get_view_type(preprocessor), float(self._layers[0].a[index])
        self.title.setText(view_type.get_input_names(preprocessor)[index])
        self.description.setText(view_type.describe_input(preprocessor, example, index, x))
        self.image_view.hide()
        self.sum_table.hide()

    def _show_saliency(self, example: Array) -> None:
        active_network = self._active_network
        label = active_network.predict(example).get_label()
        self.title.setText("Saliency")
        saliency = compute_saliency(active_network.run, example, active_network.ablated_units)
        self._show_image(render_signed_values(saliency.sum(axis=0)), 8)
        text = f"Blue pixels count for {label}, and orange ones against." if label else "The image is blank."
        if label and isinstance(active_network.run.task, RegressionTask):
            text = "Blue pixels raise the prediction, and orange ones lower it."
        self.description.setText(text)
        self.sum_table.hide()

    def _show_sum(self, is_output: bool) -> None:
        run, (layer_index, unit_index) = self._active_network.run, self._unit
        layer, previous = self._layers[layer_index], self._layers[layer_index - 1]
        if is_output and len(layer.a) < run.task.output_count:  # see `merge_output_pair`
            title, function = "The neuron", "sigmoid"
        elif is_output:
            title, function = f"Output for {run.task.output_names[unit_index]}", run.settings.output
        else:
            noun = "Map" if layer.has_feature_maps else "Unit"
            title, function = f"{noun} {unit_index + 1} of layer {layer_index}", self._activation_name
        self.title.setText(title)
        if unit_sum := decompose_unit(previous, layer, unit_index, TERM_COUNT):
            term_rows = self._describe_weighted_sum(unit_sum)
        elif layer.view.is_global_average:
            cells = previous.a[unit_index]
            self._show_image(render_signed_values(cells), 4.2)
            self.description.setText(f"The mean of map {unit_index + 1} of layer {layer_index - 1}.")
            term_rows = [("mean", f"{format_signed(float(cells.sum()))} / {cells.size:,}", float(cells.mean()))]
        else:
            self._show_image(render_signed_values(create_mosaic(layer.a[unit_index : unit_index + 1])), 8)
            self.image_view.setVisible(layer.has_feature_maps)
            self.description.setText(f"An output of {layer.view.label}.")
            term_rows = []
        a_label = f"a = {function}(z)" if is_output or layer.activation else "a = z"
        a_label = "a, ablated" if self._is_ablated else a_label
        z, a = float(layer.z[unit_index].max()), float(layer.a[unit_index].max())
        self.sum_table.show_rows([*term_rows, ("z", "", z), (a_label, "", a)])
        self.sum_table.setVisible(not layer.has_feature_maps)

    def _describe_weighted_sum(self, unit_sum: UnitSum) -> list[SumRow]:
        """Show the unit's weights, and return the rows above z."""
        preprocessor, (layer_index, unit_index) = self._active_network.run.preprocessor, self._unit
        layer, previous = self._layers[layer_index], self._layers[layer_index - 1]
        names = get_view_type(preprocessor).get_input_names(preprocessor) if layer_index == 1 else []
        if layer_index == 1:
            source_noun = "pixel" if previous.has_feature_maps else "input"
        else:
            source_noun = "input cell" if previous.has_feature_maps else "input unit"
        if is_color := previous.color_pixels is not None:
            self._show_image(render_colors(map_weights_to_colors(unit_sum.weights[None], is_color)[0]), 4.2)
            text = "one for each colour of each pixel. Grey is 0."
        else:
            self._show_image(render_signed_values(create_mosaic(unit_sum.weights)), 4.2)
            text = f"one for each {source_noun}. Blue is positive, and orange negative."
        self.description.setText(f"Its {unit_sum.weights.size:,} weights, {text}")
        return [*build_term_rows(unit_sum, names, is_color), *build_adjustment_rows(layer, unit_index, unit_sum)]

    def _show_image(self, image: QImage, line_count: float) -> None:
        """Show `image` in a square of `line_count` line heights."""
        size = round(line_count * self.fontMetrics().height())
        self.image_view.setFixedSize(size, size)
        self.image_view.set_image(image)
        self.image_view.show()

    def _update_calculation(self) -> None:
        cell, cell_sum, (layer_index, channel) = self.kernel_view.cell, self.kernel_view.cell_sum, self._unit
        layer, previous = self._layers[layer_index], self._layers[layer_index - 1]
        a = format_signed(float(layer.a[channel, *cell]))
        if cell_sum.kernel is None:
            self.calculation.setText(f"{layer.view.window_result_label} is {a}\n")
            return
        other_channels = "other maps" if previous.color_pixels is None else "other colours"
        z_lines = format_cell_sum(layer, channel, cell, cell_sum, other_channels * (len(previous.a) > 1))
        function = "ablated" if self._is_ablated else f"{self._activation_name}(z)" if layer.activation else "z"
        self.calculation.setText(f"{z_lines}\na = {function} = {a}")

    def _find_top_examples(self, is_new_unit: bool) -> None:
        """Search in the background. During training, the search is repeated once for each epoch."""
        run, unit = self._active_network.run, self._unit
        key = run.id, unit, len(run.history), run.status
        if key == self._search_key or (not is_new_unit and self._jobs.get_progress(SEARCH_JOB) is not None):
            return
        self._search_key = key
        if is_new_unit:
            self._show_top_examples(None)
        affordable_count = max(4 * TOP_EXAMPLE_COUNT, MAX_SEARCH_WORK // run.architecture.size.work)
        try:
            examples = self._data.get_test_examples(run)[0][: min(MAX_SEARCHED_EXAMPLES, affordable_count)]
        except InputError:
            return
        self._jobs.start(
            SEARCH_JOB,
            lambda _: examples[find_top_activating_examples(run, unit, examples.inputs, TOP_EXAMPLE_COUNT)],
            self._show_top_examples,
            lambda _: self._show_top_examples(None),  # the loaded data has a different image size
        )

    def _show_top_examples(self, examples: Examples | None) -> None:
        self._top_examples = examples
        self.top_example_strip.show_images(list(map(render_pixels, examples.images)) if examples else [])

    def _load_top_example(self, index: int) -> None:
        if self._top_examples:
            self._input_model.set_example(self._top_examples, index, self._active_network.run.preprocessor)
