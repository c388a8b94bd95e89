from xml.etree import ElementTree

import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.markers import get_run_color
from tests.gui.user import count_pixels


def test_comparison_plots_points_within_the_first_epoch(user):
    user.set_small_run_fields(epochs=1)
    user.compare_costs()
    user.wait_until_idle()
    lines = user.window.curves.plots["accuracy"].chart.lines
    assert [{0, 0.02, 0.1, 0.4, 0.7, 1} <= set(line.x) for line in lines] == [True] * 3
    assert all(line.key.label.endswith("validation") for line in lines)


def test_plots_are_exported_on_white_in_the_dark_theme(user, tmp_path):
    user.trigger_action("dark_theme")
    user.state.runs.rename_run(user.train_small_run().id, "be\all")  # with a control character, which XML cannot hold
    user.wait_until_idle()
    user.choose_file("save_cost", tmp_path / "loss")
    user.choose_file("save_accuracy", tmp_path / "accuracy.svg")
    user.trigger_action("copy_cost")
    for image in (QImage(str(tmp_path / "loss.png")), QApplication.clipboard().image()):
        assert count_pixels(image, "white") > 0.9 * image.width() * image.height()
        assert count_pixels(image, get_run_color(0, theme.LIGHT)) > 2000
    assert {"Accuracy", "by epoch", "Validation", "bell"} <= set(
        map(str.strip, ElementTree.parse(tmp_path / "accuracy.svg").getroot().itertext())
    )


def test_the_loss_plot_switches_to_single_batches(user):
    run, plots = user.train_small_run(epochs=2, batch_size=100), user.window.curves.plots
    user.click_widget("batch_loss")
    user.wait_until_idle()
    assert [name for name, plot in plots.items() if plot.isVisible()] == ["batch-loss", "accuracy"]
    [line] = plots["batch-loss"].chart.lines
    assert line.x.tolist() == list(range(0, 2000, 100))
    assert line.y[10:].mean() == pytest.approx(run.history["train_loss"][1])
