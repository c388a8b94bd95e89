import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

from nnstudio.data.dataset import load_mnist
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.markers import get_run_color
from nnstudio.nn.train_step import TrainStep
from nnstudio.training.planning import plan_run
from tests.gui.user import count_pixels
from tests.helpers import SEVEN, ZERO, train_to_end


def test_train_watch_the_curves_and_draw_a_digit(user):
    plots = map(user.window.curves.plots.get, ["loss", "accuracy"])
    user.click_widget("train")
    user.wait_until(lambda: user.runs[0].epoch > 0.1)
    user.draw_strokes(ZERO)
    assert user.find_widget("model").currentText() == "quick"
    user.wait_until_idle()
    [run] = user.runs
    assert run.get_final_metric("test_accuracy") >= 0.98
    assert f"{round(run.get_final_metric('test_accuracy') * 10_000):,} of 10,000" in user.find_widget("figures").text()
    assert all(count_pixels(plot, get_run_color(0)) > 150 for plot in plots)
    assert [line.y[-1] for line in user.window.curves.plots["loss"].chart.lines] == [
        run.get_final_metric("train_loss"),
        run.get_final_metric("validation_loss"),
    ]
    assert user.prediction == "0"
    user.click_widget("clear")
    assert user.prediction == ""
    user.draw_strokes(SEVEN)
    assert user.prediction == "7"


def test_pausing_holds_and_gives_the_command_lines_weights(user):
    user.set_fields(preset="classic", epochs=2)
    user.click_widget("train")
    user.wait_until(lambda: user.runs[0].epoch > 0)
    user.click_widget("pause")
    user.wait_until_paused()
    paused_step = user.runs[0].step_count
    user.click_widget("step")
    user.wait_until_paused()
    assert user.runs[0].step_count == paused_step + 1 and user.runs[0].epoch < 2
    assert user.find_widget("stage").text().startswith("Paused")
    user.click_widget("pause")
    user.wait_until_idle()
    assert np.array_equal(
        user.runs[0].parameters, train_to_end(plan_run(user.runs[0].settings, load_mnist()), load_mnist()).parameters
    )


@pytest.mark.parametrize("paused", [False, True])
def test_stopping_or_closing_keeps_the_run(launch, paused):
    user = launch()
    user.set_fields(preset="classic", epochs=1000)
    for end in (lambda: user.click_widget("stop"), user.window.close):
        user.click_widget("train")
        user.wait_until(lambda: user.runs[-1].epoch > 0)
        if paused:
            user.click_widget("pause")
        end()
        user.wait_until_idle()
    assert [run.status for run in launch().runs] == ["stopped", "stopped"]


def test_the_layer_editor_and_the_cost_card(user):
    def get_hidden_layers():
        return user.state.settings.values.hidden

    user.trigger_action("add_dense")
    user.click_widget("fewer")
    assert get_hidden_layers() == (256, 128, 100)
    user.trigger_action("add_convolution")
    user.trigger_action("add_pooling")
    channels = user.window.settings.layers.rows[0].boxes[0]
    channels.selectAll()
    QTest.keyClicks(channels, "20")
    assert get_hidden_layers() == ("conv20:5", "pool", 256, 128, 100)
    for _ in range(4):
        user.trigger_action("add_pooling")
    assert "pool needs at least 2×2, and would get 1×1. The input is 28×28" in user.find_widget("problem").text()
    for _ in range(9):
        user.click_widget("remove_layer")
    assert (get_hidden_layers(), user.find_widget("weights").text()) == ((), "7,850 parameters")

    user.set_fields(cost="quadratic")
    assert user.find_widget("output").currentText() == "Sigmoid"
    assert "δ = (a − y) σ′(z)" in user.window.settings.card.formula.accessibleName()
    user.set_fields(cost="cross-entropy", output="softmax")
    assert "BCEWithLogitsLoss()(z - logsumexp(" in user.find_widget("cost_card").toolTip()
    user.set_fields(preset="classic")
    assert (get_hidden_layers(), user.find_widget("learning_rate").text()) == ((30,), "0.5")


def test_chance_level_run_is_diagnosed_as_guessing_on_a_full_axis(user):
    user.set_fields(learning_rate=0.5, epochs=2, train_size=10_000, validation_size=2000, test_size=2000)
    user.click_widget("train")
    user.wait_until_idle()
    plot = user.window.curves.plots["accuracy"]
    assert user.find_widget("stage").text().endswith("guessing")
    assert "lower learning rate" in user.find_widget("advice").text()
    assert plot.viewRange()[1] == pytest.approx([0, 1], abs=0.03)
    assert [(mark.text, mark.y) for mark in plot.chart.annotations] == [("chance", user.runs[0].task.baseline)]


def test_the_best_epoch_is_marked(user):
    run = user.train_small_run(epochs=12, learning_rate=3)
    [mark] = [mark for mark in user.window.curves.plots["accuracy"].chart.annotations if mark.text == "best"]
    assert (mark.x, mark.y) == (
        run.history["validation_accuracy"].argmax() + 1,
        run.find_peak_metric("validation_accuracy"),
    )


@pytest.mark.parametrize(
    ("values", "expected_text"),
    [
        ({"batch_size": 0}, "Batch size"),
        ({"learning_rate": "nan"}, "Learning rate"),
        ({"output": "sigmoid"}, "not defined"),
    ],
)
def test_invalid_setting_is_rejected_immediately(user, values, expected_text):
    user.set_fields(**values)
    assert expected_text in user.find_widget("problem").text()
    user.click_widget("train")
    assert user.message
    assert not user.runs


def test_divergence_and_errors_are_reported_without_a_crash(user, monkeypatch):
    assert user.train_small_run(cost="quadratic", output="linear", learning_rate="1e30").status == "diverged"
    assert "learning rate" in user.message
    for plot in map(user.window.curves.plots.get, ["loss", "accuracy"]):
        assert plot.viewRange()[0] == pytest.approx([0, 1], abs=0.02)
        assert plot.getAxis("bottom").autoSIPrefixScale == 1 and plot.viewRange()[1][1] < 100
    with monkeypatch.context() as patch:
        patch.setattr(TrainStep, "run", lambda *_: 1 / 0)
        user.train_small_run()
    assert "ZeroDivisionError" in user.message
    assert user.train_small_run().status == "finished"
    assert not user.message


def test_hovering_reads_out_and_the_log_scale_redraws(user):
    run, plot = user.train_small_run(), user.window.curves.plots["loss"]
    view = plot.plotItem.getViewBox()
    user.click_widget("show_test")
    user.wait_until_idle()
    QTest.mouseMove(plot.viewport(), plot.mapFromScene(view.mapViewToScene(QPointF(2, run.history["test_loss"][1]))))
    assert f"{run.history['test_loss'][1]:.4g}" in plot.readout.toPlainText()
    user.click_widget("log_scale")
    low, high = view.viewRange()[1]
    assert low < np.log10(run.history["test_loss"][1]) < high < run.history["test_loss"][1]


def test_theme_text_size_and_settings_persist(launch):
    user = launch()
    default_size = user.find_widget("epochs").font().pointSizeF()
    user.set_fields(preset="classic", cost="quadratic", output="linear", learning_rate="1e-4")
    user.trigger_action("dark_theme")
    user.trigger_action("zoom_in")
    user.wait_until_idle()
    assert (
        user.window.input_card.model.font().pointSizeF()
        == user.find_widget("epochs").font().pointSizeF()
        > default_size
    )
    settings = user.state.settings.values
    user.window.close()
    user = launch()
    assert user.state.settings.values == settings
    assert user.find_widget("epochs").font().pointSizeF() > default_size
    user.train_small_run()  # the plots replace the first screen's tiles
    assert count_pixels(user.window.curves.plots["loss"], theme.DARK.card) > 30_000
