"""The "What next?" tiles of the first screen. A new tile is one entry in `create_next_steps`."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from nnstudio.data.synthetic import curves
from nnstudio.data.synthetic.points import generate_points
from nnstudio.gui.dialogs.data_files import ask_for_data_file
from nnstudio.gui.models.app_state import AppState
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.markers import get_run_color
from nnstudio.gui.widgets.tiles import Tile, TileGrid


def create_next_steps(window: QWidget, state: AppState, show_lessons: Callable[[], None]) -> TileGrid:
    tiles = [
        Tile(
            "invitation",
            "Take the course",
            "From one neuron",
            "Short lessons that assume no prior knowledge",
            "1 ›",
            show_lessons,
        ),
        Tile(
            "tile_points",
            "Separate points",
            "Classification",
            "Train a small network on points in a plane, which you can edit",
            _paint_spiral,
            partial(state.points.select_point_set, "spiral"),
        ),
        Tile(
            "tile_curve",
            "Fit a curve",
            "Regression",
            "Train a small network to predict y from x, on points that you can edit",
            _paint_sine,
            partial(state.curve_points.select_point_set, "sine"),
        ),
        Tile(
            "tile_symbols",
            "Draw symbols",
            "Your own classes",
            "Draw a few examples of each symbol, and train a network on them",
            "△○",
            state.symbols.open_current_set,
        ),
        Tile(
            "tile_data",
            "Open your data",
            "Table, image, text",
            "Open a data file. You can also drop a file or a directory on the window",
            "+",
            partial(ask_for_data_file, window, state.data),
        ),
    ]
    return TileGrid("What next? Your learning curves will appear here.", tiles)


def _paint_sine(painter: QPainter, square: QRectF) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(get_run_color(1))
    for x, y, *_ in curves.generate_points("sine", 50, noise=0.1):
        painter.drawEllipse(square.center() + QPointF(x, -2 * y) * square.width() / 6, 1.2, 1.2)


def _paint_spiral(painter: QPainter, square: QRectF) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    for x, y, label, *_ in generate_points("spiral", 120, noise=0):
        painter.setBrush(theme.get_current().get_series_color(int(label)))
        painter.drawEllipse(square.center() + QPointF(x, -y) * square.width() / 6, 1.2, 1.2)
