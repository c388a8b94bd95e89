import pytest
from PySide6.QtTest import QTest

from nnstudio.gui.widgets.images import render_signed_values
from nnstudio.nn.builder import find_trainable_layers
from tests.gui.user import LEFT_BUTTON


def test_weights_and_layers_are_built_lazily_and_show_the_selected_run(user):
    run, window = user.train_small_run(), user.window
    assert not hasattr(window.layers.weights, "units")
    user.open_tab("Layers")
    user.click_cell(window.layers.weights.units, 4)
    biases = find_trainable_layers(run.build_model())[0].bias.data
    assert f"bias {biases[4]:.3f}".replace("-", "−") in window.layers.weights.statistics.text()
    QTest.mouseClick(window.layers.tabs, LEFT_BUTTON, pos=window.layers.tabs.tabRect(1).center())
    assert window.layers.gradients.plots["gradient_norm"].chart.lines[0].y[-1] == run.history["gradient_norm"][-1, 0]


@pytest.mark.parametrize(
    ("hidden", "noun", "size"), [("5", "Unit", 28), ("conv3:4", "Kernel", 4), ("pool,5", "Unit", 14)]
)
def test_unit_weights_are_shown_in_the_shape_of_their_input(user, monkeypatch, hidden, noun, size):
    panel, images = user.window.layers.weights, []
    user.set_small_run_fields(epochs=1)
    user.state.settings.edit_setting("hidden", hidden)
    user.click_widget("train")
    user.wait_until_idle()
    [run] = user.runs
    user.open_tab("Layers")
    monkeypatch.setattr(panel.enlarged, "set_image", images.append)
    user.click_cell(panel.units, 2)
    weights = find_trainable_layers(run.build_model())[0].weight.data[2]
    assert images[-1] == render_signed_values(weights.reshape(size, size))
    assert panel.statistics.text().startswith(f"{noun} 3\n")


def test_a_lesson_view_selects_its_page_and_hides_the_tab_bar(user):
    panel = user.window.layers
    user.open_tab("Layers")
    panel.show_views(("loss", "layers"))
    assert (panel.gradients.isVisible(), panel.weights.isVisible(), panel.tabs.isVisible()) == (True, False, False)
    panel.show_views(())
    assert panel.tabs.isVisible()
