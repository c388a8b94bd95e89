"""The weights of the first layer that has any, as an image for each unit or kernel, or a table of named inputs."""

from math import prod

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QStackedWidget, QWidget

from nnstudio.analysis.units import list_visible_layers
from nnstudio.gui.input_views.registry import get_view_type
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.images import ImageList, ImageView, render_colors
from nnstudio.gui.widgets.labels import MUTED, Label, format_signed
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.gui.widgets.table_view import CENTERED, Cell, Role, TableView
from nnstudio.gui.widgets.weight_colors import map_weights_to_colors
from nnstudio.training.run import Run

MAX_TILE_SIZE = 150  # pixels
LIST_MARGIN = 32  # pixels, for the spacing, the list's frame and its scroll bar


class WeightsView(LazyPanel):
    refresh_interval_ms = 700

    def __init__(self, active_network: ActiveNetworkModel) -> None:
        super().__init__()
        self._active_network = active_network
        active_network.changed.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self.units, self.enlarged = ImageList("Units"), ImageView("The chosen unit's weights")
        self.caption, self.statistics = Label(role=MUTED, scale=0.88), Label(wrap=False)
        self.statistics.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.units.selectionModel().currentChanged.connect(self._show_selected_unit)
        image_page, details = QWidget(), create_column(self.enlarged, self.statistics, STRETCH)
        create_row(self.units, details, parent=image_page, expanding=self.units)
        self.table, self._pages = TableView("The first layer's weights"), QStackedWidget()
        self._pages.addWidget(image_page)
        self._pages.addWidget(self.table)
        create_column(self._pages, self.caption, parent=self, expanding=self._pages)

    def refresh(self) -> None:
        run = self._active_network.run
        self._read_first_layer(run)
        self._pages.setCurrentIndex(int(is_table := self._weights.ndim == 2))
        if is_table:
            get_names = get_view_type(run.preprocessor).get_input_names
            names = get_names(run.preprocessor) if self._has_known_inputs else []
            self._show_table(names or [f"input {index + 1}" for index in range(self._weights.shape[1])])
        else:
            self._show_images()

    def _read_first_layer(self, run: Run) -> None:
        layers = list_visible_layers(run.build_model())
        index = next((index for index, layer in enumerate(layers) if layer.view.has_weights), 0)
        view, input_shape = layers[index].view, run.preprocessor.input_shape
        self._biases, self._output_names = view.biases, run.task.output_names if index == len(layers) - 1 else ()
        self._unit_noun = "Unit" if view.kernels is None else "Kernel"
        self._has_known_inputs = not any(layer.view.has_own_units for layer in layers[:index])
        if view.weight_matrix is None:
            self._weights = np.zeros((0, 1, 1, 1)) if view.kernels is None else view.kernels
        else:  # a dense unit's weights take the shape of its input, which pooling may have reduced
            for layer in layers[:index] if self._has_known_inputs else ():
                input_shape = layer.module.compute_output_shape(input_shape)
            self._has_known_inputs &= prod(input_shape) == view.weight_matrix.shape[1]
            self._weights = (
                view.weight_matrix.reshape(-1, *input_shape) if self._has_known_inputs else view.weight_matrix
            )
        self._is_color = self._has_known_inputs and self._weights.ndim == 4 and self._weights.shape[1] == 3

    def _show_images(self) -> None:
        size = min(self.height() * 3 // 5, self.width() // 4)
        self.enlarged.setFixedSize(size, size)
        details_width = max(size, self.statistics.sizeHint().width())
        list_area = QSize(self.width() - details_width - LIST_MARGIN, self.height() - 3 * self.fontMetrics().height())
        self.units.fit_images(len(self._weights), list_area, MAX_TILE_SIZE)
        self.units.set_images(len(self._weights), self._render_unit, self._format_unit_name)
        legend = "Grey is a weight of 0." if self._is_color else "Ink on blue excites it, and on orange inhibits it."
        self.caption.setText(
            f"{self._active_network.name}: what each {self._unit_noun.lower()} of the first layer looks for. {legend}"
        )
        self._show_selected_unit()

    def _show_table(self, input_names: list[str]) -> None:
        self.units.set_images(0, lambda _: QImage(), str)
        weights, colors = self._weights, theme.get_current()
        max_magnitude = float(np.abs(weights).max()) or 1

        def create_cell(input_index: int, unit_index: int) -> Cell:
            weight = float(weights[unit_index, input_index])
            color = theme.mix_colors(colors.card, colors.get_sign_color(weight), 0.6 * abs(weight) / max_magnitude)
            return CENTERED | {Role.DisplayRole: format_signed(weight), Role.BackgroundRole: color}

        self.table.horizontalHeader().setDefaultSectionSize(self.fontMetrics().horizontalAdvance("−00.000"))
        self.table.verticalHeader().setMaximumWidth(self.width() // 3)
        unit_names = [self._format_unit_name(index) for index in range(min(len(weights), ImageList.MAX_ITEMS))]
        self.table.set_contents(input_names, unit_names, create_cell)
        self.caption.setText(
            f"{self._active_network.name}: a column for each unit of the first layer. "
            "A large input excites it through a blue weight, and inhibits it through an orange one."
        )

    def _render_unit(self, unit_index: int) -> QImage:
        return render_colors(map_weights_to_colors(self._weights[unit_index][None], self._is_color)[0])

    def _format_unit_name(self, unit_index: int) -> str:
        return self._output_names[unit_index] if self._output_names else str(unit_index + 1)

    def _show_selected_unit(self) -> None:
        if self.table.isVisibleTo(self) or not len(self._weights):
            return
        unit_index = min(max(0, self.units.currentIndex().row()), len(self._weights) - 1)
        weights = self._weights[unit_index]
        self.enlarged.set_image(self._render_unit(unit_index))
        bias = "no bias" if self._biases is None else f"bias {format_signed(self._biases[unit_index], 3)}"
        self.statistics.setText(
            f"{self._unit_noun} {self._format_unit_name(unit_index)[:20]}\n"
            f"weights {format_signed(weights.min())} to {format_signed(weights.max())}\n"
            f"{bias}"
        )
