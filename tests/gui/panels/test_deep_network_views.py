"""The Network and Layers tabs, on colour images and on networks with batch normalisation and residual blocks."""

from copy import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtGui import QColor

from nnstudio.analysis.trace import trace_activations
from nnstudio.analysis.units import Unit
from nnstudio.gui.panels.network.diagram import NetworkDiagram
from nnstudio.gui.panels.network.folding import group_layers
from nnstudio.gui.panels.network.renderer import DiagramContent
from nnstudio.gui.panels.network.titles import format_title
from nnstudio.gui.plots.run_charts import create_layer_chart
from nnstudio.gui.widgets.weight_colors import map_weights_to_colors
from nnstudio.nn import Flatten, Linear, Module, Sequential, Tanh, Unflatten
from nnstudio.storage.run_file import save_run
from nnstudio.training.history import create_history
from tests.deep_runs import HEIGHT, WIDTH, create_color_run, draw_color_pixels


def test_residual_blocks_are_folded_whole(small_mnist):
    layers = trace_activations(create_color_run(small_mnist, "4,res4*20"), draw_color_pixels())
    for pinned_index, expected in ((None, [0, 1, 2, 3, 42]), (21, [0, 20, 21, 42])):
        groups = group_layers(layers, 7, pinned_index)
        assert [group.layer_indices[0] for group in groups if not group.is_folded] == expected


def test_the_chart_of_forty_layers_has_evenly_spaced_lines(small_mnist):
    run = create_color_run(small_mnist, "4,res5*20")
    history = create_history(run.task, 43, 1)
    history["gradient_norm"] = np.arange(43)
    chart = create_layer_chart([replace(run, history=history)], "gradient_norm", SimpleNamespace(get_name=str))
    expected = {"Layer 1": 0, "Layer 9": 9, "Layer 17": 17, "Layer 25": 25, "Layer 33": 33, "Layer 41": 41}
    assert {line.key.label: line.y[-1] for line in chart.lines} == expected | {"Output": 42}


def test_a_kernel_that_prefers_red_to_blue_is_orange():
    [[[color]]] = map_weights_to_colors(np.array([2.0, 0, -2]).reshape(1, 3, 1, 1), is_color=True)
    assert QColor(int(color)).getRgb() == (255, 128, 1, 255)


def test_the_inspector_opens_every_layer_of_a_colour_network(user, small_mnist, tmp_path):
    run = create_color_run(small_mnist, "conv3:3:same:s2,res4:s2,gap,res4", batch_norm=True)
    save_run(replace(run, status="stopped"), path := tmp_path / "run.safetensors")
    user.drop_files(path)
    user.wait_until_idle()
    diagram, panel = user.find_widget("network_view"), user.window.network
    image_rect = diagram.columns[0].get_tile_rect(0)
    assert image_rect.width() / image_rect.height() == pytest.approx(WIDTH / HEIGHT, rel=0.05)
    for layer_index in range(len(diagram.layers)):
        panel.select_unit(Unit(layer_index, 1))
        panel.grab()
        assert all(left.rect.right() <= right.left for left, right in pairwise(diagram.columns))

    user.click_unit(3, 1)
    kernel, lines = user.find_widget("kernel"), user.find_widget("working").text().replace("−", "-").splitlines()
    assert "bias" not in lines[0] and lines[1].startswith("batch norm") and "skip" in lines[2]
    _, expression, z = lines[2].replace("×", "*").replace("skip", "").split(" = ")
    assert [eval(expression), float(z)] == pytest.approx([diagram.layers[3].z[1, *kernel.cell]] * 2, abs=0.04)

    panel.select_unit(Unit(6, 1))
    *terms, total, _, normalized, skip, z, _ = (value for _, _, value in user.find_widget("sums").rows)
    assert [sum(terms), normalized + skip, skip] == pytest.approx([total, z, diagram.layers[4].a[1]], abs=1e-5)

    user.open_tab("Layers")
    user.wait_until_idle()
    assert user.window.layers.weights.statistics.text().endswith("no bias")
    assert not user.window.layers.weights.enlarged.image.isGrayscale()


class Doubling(Module):
    def forward(self, x):
        return 2 * x

    def backward(self, grad_output):
        return 2 * grad_output


def test_unknown_modules_are_plain_columns_under_their_class_names(qtbot, small_mnist, monkeypatch):
    run = create_color_run(small_mnist, "none")
    layers = [Unflatten(1, (3, HEIGHT, WIDTH)), Doubling(), Flatten(), Linear(3 * HEIGHT * WIDTH, 10), Tanh()]
    monkeypatch.setattr(type(run), "build_model", lambda _: Sequential(*layers))
    qtbot.addWidget(diagram := NetworkDiagram())
    diagram.resize(600, 400)
    diagram.show_content(DiagramContent(trace_activations(run, draw_color_pixels()), output_names="0123456789"))
    diagram.grab()
    titles = [format_title(column, diagram.layers, "softmax", False).text for column in diagram.columns]
    assert titles == ["", "Doubling", "Dense", "Softmax"]
    assert np.array_equal(diagram.layers[1].a, 2 * diagram.layers[0].a)
