"""Paints the network diagram, from its content and its columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from nnstudio.analysis.contributions import Edge, find_strongest_edges
from nnstudio.analysis.trace import LayerActivations
from nnstudio.analysis.units import Unit
from nnstudio.gui.panels.network import painting
from nnstudio.gui.panels.network.geometry import LayerColumn
from nnstudio.gui.panels.network.titles import fit_labels, format_title
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.images import map_to_colors
from nnstudio.gui.widgets.labels import format_signed
from nnstudio.gui.widgets.weight_colors import map_weights_to_colors, pack_rgb
from nnstudio.nn.arrays import Array

MAX_EDGE_COUNT = 64  # between two columns
MAX_MAP_EDGE_COUNT = 20  # from feature maps, which leave less room
MAX_TOTAL_EDGE_COUNT = 320  # in the whole diagram
LABEL_SCALE = 0.9
SKIP_LANE_HEIGHT = 1.2  # line heights, between the titles and the columns
SUBSCRIPTS = "₁₂₃₄₅"


@dataclass(frozen=True)
class DiagramContent:
    layers: Sequence[LayerActivations] = ()
    output_function: str = ""
    feature_names: Sequence[str] = ()
    output_names: Sequence[str] = ()
    output_values: Sequence[str] = ()  # for regression only, in the target's units
    plane_images: Sequence[Array] = ()  # (units, rows, columns) for each layer, if the input is a plane
    ablated_units: Collection[Unit] = ()
    selected_unit: Unit | None = None
    is_single_neuron: bool = False  # whether `layers` is that of `merge_output_pair`


@dataclass
class DiagramRenderer:
    painter: QPainter
    bounds: QRectF
    content: DiagramContent
    columns: Sequence[LayerColumn]

    def paint(self, hovered_unit: Unit | None) -> None:
        painter, columns = self.painter, self.columns
        painter.fillRect(self.bounds, QColor(theme.get_current().card))
        if not columns:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for column in [column for column in columns if column.style == "dots"]:  # edges are painted over these
            painting.paint_dots(painter, column, self._get_intensities(column))
        for source_column, target_column in pairwise(columns):
            self._paint_connections(source_column, target_column)
        self._paint_skips()
        for column in columns:
            self._paint_units(column)
            self._paint_highlights(column)
        self._paint_titles()
        if self.content.output_values:
            self._paint_output_values(columns[-1])
        else:
            self._paint_output_names(columns[-1])
        if columns[0].left_margin and columns[0].style == "circles":
            painting.paint_feature_names(painter, columns[0], self.content.feature_names)
        for column in columns if self.content.plane_images else ():
            if (position := column.find_position(hovered_unit)) is not None:
                colors = self._compute_plane_colors(column)[position]
                painting.paint_enlarged(painter, column.get_cell_rect(position), self.bounds, colors)

    def _get_intensities(self, column: LayerColumn) -> Array:
        return painting.normalize_activations(self.content.layers[column.layer_indices[-1]].a[column.unit_indices])

    def _compute_plane_colors(self, column: LayerColumn) -> Array:
        """Return blue for positive and orange for negative values or, for the output layer, each class's colour."""
        palette, images = theme.get_current(), self.content.plane_images[column.layer_index][column.unit_indices]
        images = np.nan_to_num(images)
        intensities = images / np.maximum(np.abs(images).max(axis=(1, 2), keepdims=True), 1)
        if column is not self.columns[-1] or self.content.output_values:
            return map_to_colors(intensities, palette.series[0], 0.8)
        if self.content.is_single_neuron:
            return map_to_colors(2 * intensities - 1, palette.series[0])
        class_colors = [palette.get_series_color(index).name() for index in column.unit_indices]
        return np.array(list(map(map_to_colors, intensities.clip(0), class_colors, strict=True)))

    def _paint_connections(self, source_column: LayerColumn, target_column: LayerColumn) -> None:
        painter, layers, selected = self.painter, self.content.layers, self.content.selected_unit
        layer = layers[target_column.layer_index]
        if self.content.is_single_neuron:
            self._paint_neuron_parameters(source_column, target_column)
            return
        has_edges = layer.view.has_weights or layer.view.is_global_average
        if source_column.style in ("image", "folded") or target_column.style == "folded" or not has_edges:
            painting.paint_fan(painter, source_column, target_column, is_parallel=not layer.view.mixes_units)
            return
        sources, targets = source_column.unit_indices, target_column.unit_indices
        is_source_selected = source_column.find_position(selected) is not None
        is_target_selected = target_column.find_position(selected) is not None
        if selected and is_source_selected:
            sources = [selected.unit_index]
        if selected and is_target_selected:
            targets = [selected.unit_index]
        elif layer is layers[-1] and not (
            is_source_selected or self.content.plane_images or self.content.output_values
        ):
            targets = [int(layer.a.argmax())]
        max_count = MAX_MAP_EDGE_COUNT if source_column.style == "maps" else MAX_EDGE_COUNT
        count = min(max_count, max(8, MAX_TOTAL_EDGE_COUNT // (len(self.columns) - 1)))
        edges = find_strongest_edges(layers[target_column.layer_index - 1], layer, count, sources, targets)
        is_unrelated = selected and selected.layer_index and not (is_source_selected or is_target_selected)
        painter.setOpacity(0.35 if is_unrelated else 1)
        painting.paint_edges(painter, edges, source_column, target_column)
        painter.setOpacity(1)

    def _paint_skips(self) -> None:
        line_height = QFontMetricsF(theme.create_font()).height()
        y = min(column.top for column in self.columns) - SKIP_LANE_HEIGHT / 2 * line_height
        column_by_index = {index: column for column in self.columns for index in column.layer_indices}
        for column in self.columns:
            if column.unit_count and (skip := self.content.layers[column.layer_index].skip):
                text = "projection" if skip.is_projected else "skip"
                painting.paint_skip(self.painter, column_by_index[skip.source_index], column, y, text)

    def _paint_neuron_parameters(self, source_column: LayerColumn, target_column: LayerColumn) -> None:
        """Paint an edge for each weight, with its value, and the bias."""
        view = self.content.layers[1].view
        assert view.weight_matrix is not None and view.biases is not None
        weights = np.nan_to_num(view.weight_matrix[0])
        end = target_column.get_input_anchor(0)
        spacing = target_column.left - source_column.rect.right()
        shows_values = self.painter.fontMetrics().horizontalAdvance("w₁ = −00.00") <= spacing
        for position, index in enumerate(source_column.unit_indices):
            weight, start = float(weights[index]), source_column.get_output_anchor(position)
            edge = Edge(index, 0, float(np.copysign(0.3 + 0.7 * np.tanh(abs(weight) / 3), weight)))
            painting.paint_edges(self.painter, [edge], source_column, target_column)
            center = QPointF((source_column.rect.right() + target_column.left) / 2, 0.8 * start.y() + 0.2 * end.y())
            text = f"w{SUBSCRIPTS[index]}" + f" = {format_signed(weight)}" * shows_values
            painting.paint_label(self.painter, center, text)
        center = QPointF(end.x(), target_column.get_cell_rect(0).bottom() + 0.6 * self.painter.fontMetrics().height())
        painting.paint_label(self.painter, center, f"b = {format_signed(float(view.biases[0]))}")

    def _paint_units(self, column: LayerColumn) -> None:
        painter, palette, layers = self.painter, theme.get_current(), self.content.layers
        layer, positions = layers[column.layer_indices[-1]], range(column.unit_count)
        if column.style == "folded":
            painting.paint_folded_layers(painter, column.rect)
        elif layer.color_pixels is not None:
            painting.paint_tiles(painter, [column.get_tile_rect(0)], pack_rgb(layer.color_pixels[None]), is_smooth=True)
        elif layer.has_feature_maps:
            maps = layer.a[column.unit_indices] / (np.abs(layer.a).max() or 1)
            colors = map_to_colors(maps, palette.text, 1 if column.layer_index == 0 else 0.8)
            painting.paint_tiles(painter, list(map(column.get_tile_rect, positions)), colors)
        elif column.style == "circles" and self.content.plane_images:
            colors = self._compute_plane_colors(column)
            painting.paint_tiles(painter, list(map(column.get_tile_rect, positions)), colors, is_smooth=True)
        elif column.style == "circles":
            painting.paint_circles(painter, column, self._get_intensities(column))
        if column.left_margin and column.layer_index == 1:
            self._paint_thumbnails(column)

    def _paint_thumbnails(self, column: LayerColumn) -> None:
        """Paint the weights that each unit or kernel of the first layer applies to the image."""
        image, view = self.content.layers[0], self.content.layers[1].view
        weights = view.kernels if view.weight_matrix is None else view.weight_matrix.reshape(-1, *image.a.shape)
        assert weights is not None
        colors = map_weights_to_colors(weights[column.unit_indices], is_color=image.color_pixels is not None)
        ratio = colors.shape[2] / colors.shape[1]
        rects = [column.get_thumbnail_rect(position, ratio) for position in range(column.unit_count)]
        painting.paint_tiles(self.painter, rects, colors)

    def _paint_highlights(self, column: LayerColumn) -> None:
        for unit in self.content.ablated_units:
            if (position := column.find_position(unit)) is not None:
                painting.paint_cross(self.painter, column.get_cell_rect(position))
        if (position := column.find_position(self.content.selected_unit)) is None:
            return
        if column.style in ("image", "maps") or (self.content.plane_images and column.style == "circles"):
            painting.paint_frame(self.painter, column.get_tile_rect(position), 2.5)
        else:
            center, radius = column.get_cell_rect(position).center(), column.radius + 3
            ring = QRectF(center.x() - radius, center.y() - radius, 2 * radius, 2 * radius)
            painting.paint_frame(self.painter, ring, 2.5, is_round=True)

    def _paint_titles(self) -> None:
        """Paint each column's title and, unless presenting, its subtitle. The image has a caption below it instead."""
        content, palette, columns = self.content, theme.get_current(), self.columns
        titles = [
            format_title(column, content.layers, content.output_function, content.is_single_neuron)
            for column in columns
        ]
        texts, short_texts, subtitles = map(list, zip(*titles, strict=True))
        line_height = QFontMetricsF(theme.create_font(LABEL_SCALE)).height()
        if columns[0].style == "image":
            caption, subtitles[0] = subtitles[0], ""
            variants = [[caption], [caption.split()[0]], [""]]
            self._paint_labels(variants, columns[:1], columns[0].rect.bottom() + 4, palette.muted, columns[1].left)
        self._paint_labels([texts, short_texts], columns, 0, palette.text, self.bounds.width(), is_bold=True)
        if not theme.is_presenting():
            counts = [
                subtitle.partition(" ")[0] if column.unit_count else ""
                for subtitle, column in zip(subtitles, columns, strict=True)
            ]
            self._paint_labels([subtitles, counts], columns, line_height, palette.muted, self.bounds.width())

    def _paint_labels(
        self,
        variants: Sequence[Sequence[str]],
        columns: Sequence[LayerColumn],
        top: float,
        color: str,
        width: float,
        is_bold: bool = False,
    ) -> None:
        self.painter.setFont(font := theme.create_font(LABEL_SCALE if is_bold else 0.85, bold=is_bold))
        self.painter.setPen(QColor(color))
        metrics = QFontMetricsF(font)
        centers = [column.center_x - column.left_margin / 2 * bool(column.layer_index) for column in columns]
        for text, x in fit_labels(variants, centers, metrics.horizontalAdvance, width):
            self.painter.drawText(QPointF(x - metrics.horizontalAdvance(text) / 2, top + metrics.ascent()), text)

    def _paint_output_values(self, column: LayerColumn) -> None:
        """Paint each output's name, with its value below it."""
        painter, palette, width = self.painter, theme.get_current(), column.right_margin
        lines = (
            (self.content.output_names, theme.create_font(), palette.muted, -1),
            (self.content.output_values, theme.create_font(1.1, bold=True), palette.text, 0),
        )
        for texts, font, color, line_offset in lines:
            painter.setFont(font)
            painter.setPen(QColor(color))
            metrics = painter.fontMetrics()
            for position, unit_index in enumerate(column.unit_indices):
                top = column.get_cell_rect(position).center().y() + line_offset * metrics.height()
                text = metrics.elidedText(texts[unit_index], Qt.TextElideMode.ElideRight, int(width))
                painter.drawText(QRectF(column.rect.right() + 3, top, width + 3, metrics.height()), 0, text)

    def _paint_output_names(self, column: LayerColumn) -> None:
        painter, palette = self.painter, theme.get_current()
        predicted_index = int(self.content.layers[-1].a.argmax())
        fits_all_labels = (
            column.column_count == 1 and column.row_height >= 0.7 * QFontMetricsF(theme.create_font()).height()
        )
        fonts = theme.create_font(), theme.create_font(1.1, bold=True)
        colors = QColor(palette.muted), QColor(palette.text)
        for position, unit_index in enumerate(column.unit_indices):
            if not ((is_predicted := unit_index == predicted_index) or fits_all_labels):
                continue
            painter.setFont(fonts[is_predicted])
            painter.setPen(colors[is_predicted])
            name = self.content.output_names[unit_index]
            text = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, int(column.right_margin))
            center_y = column.get_cell_rect(position).center().y()
            rect = QRectF(column.rect.right() + 3, center_y - 30, column.right_margin + 3, 60)
            painter.drawText(rect, Qt.AlignmentFlag.AlignVCenter, text)
