"""The settings, the Costs tab, the network, the hand-set line and Steps, on regression data."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QDialog, QLineEdit, QListWidget

from nnstudio.analysis.line_fit import get_line
from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.gui.widgets.markers import get_run_color
from nnstudio.training.evaluation import measure_metrics, predict_values
from tests.gui.user import LEFT_BUTTON, count_pixels

REGRESSION_COSTS = ["quadratic", "absolute", "huber", "gaussian"]


def open_data(user, path, **settings):
    user.state.data.set_dataset(load_dataset(DataSource(path=Path(path))))
    for name, value in settings.items():
        user.state.settings.edit_setting(name, str(value))
    user.wait_until_idle()


def train_network(user):
    user.click_widget("train")
    user.wait_until_idle()
    return user.runs[-1]


def get_training_points(user):
    examples = user.state.data.current.train_validation[: user.state.active_network.run.split_sizes.train]
    return examples.inputs[:, 0], examples.targets


def list_item_data(combo_box):
    return [combo_box.itemData(index) for index in range(combo_box.count())]


@pytest.fixture
def price_table(tmp_path):
    rng = np.random.default_rng(0)
    years = rng.uniform(1990, 2020, 200)
    prices = 500 + 12 * (years - 2005) + rng.normal(0, 20, 200)
    path = tmp_path / "prices.csv"
    path.write_text("year,price\n" + "".join(f"{x:.2f},{y:.2f}\n" for x, y in zip(years, prices, strict=True)))
    return path


def test_settings_follow_the_task(user):
    user.state.costs.save_formula("focused", "-y*(1-a)^3*ln(a)")
    user.state.costs.save_formula("quartic", "(a-y)^4")
    user.set_fields(cost="Log-likelihood", label_noise=0.2)
    user.click_widget("more")
    open_data(user, "curve:sine")
    assert user.state.settings.error is None
    assert list_item_data(user.find_widget("cost")) == [*REGRESSION_COSTS, "(a-y)^4", ""]
    assert not user.find_widget("label_noise").isVisible()
    for label in ("Absolute", "Quadratic"):
        user.set_fields(cost=label)
        assert list_item_data(user.find_widget("output")) == ["linear"]
    assert "mean" in user.find_widget("cost_card").description.text()
    user.set_fields(cost="Gaussian")
    open_data(user, "points:moons")
    assert user.state.settings.error is None
    assert "gaussian" not in list_item_data(user.find_widget("cost"))
    assert user.find_widget("output").count() == 3 and user.find_widget("label_noise").isVisible()


def test_dialogs_offer_the_regression_costs(user):
    open_data(user, "curve:line", epochs=2)
    user.trigger_action("sweep")
    [dialog] = [dialog for dialog in user.window.findChildren(QDialog) if dialog.isVisible()]
    setting = dialog.findChild(QComboBox)
    assert setting.findText("Output") == setting.findText("Label noise") == -1
    setting.setCurrentText("Cost function (loss)")
    assert " ".join(REGRESSION_COSTS) in [field.text() for field in dialog.findChildren(QLineEdit)]
    dialog.reject()

    user.trigger_action("compare_costs")
    [dialog] = [dialog for dialog in user.window.findChildren(QDialog) if dialog.isVisible()]
    cost_list = dialog.findChild(QListWidget)
    assert [cost_list.item(row).text() for row in range(cost_list.count())] == REGRESSION_COSTS
    cost_list.item(3).setCheckState(Qt.CheckState.Checked)
    user.click_widget("accept")
    user.wait_until_idle()
    colors = {run.settings.cost: user.state.runs.colors.get_color(run) for run in user.runs}
    assert colors == {"quadratic": 0, "absolute": 1, "huber": 2, "gaussian": 3}


def test_costs_are_plotted_against_the_residual(user):
    open_data(user, "curve:outliers", epochs=3)
    run, actions = train_network(user), []
    user.state.notifier.action_reported.connect(actions.append)
    user.open_tab("Costs")
    user.wait_until_idle()
    user.click_widget("tick_gaussian")
    user.wait_until_idle()
    QTest.keyClick(user.find_widget("lab_sigma"), Qt.Key.Key_Home)  # σ = 0.5
    curves = user.find_widget("residual_curves")
    rect = curves.get_plot_rect(0)
    QTest.mouseClick(curves, LEFT_BUTTON, pos=QPointF(rect.left() + rect.width() / 4, rect.center().y()).toPoint())
    assert curves.get_marker_values() == {  # at a − y = −2
        "quadratic": (2, -2),
        "absolute": (2, -1),
        "huber": (1.5, -1),
        "gaussian": pytest.approx((8 + np.log(0.5), -8)),
    }
    assert actions == ["drag-marker"] and not user.find_widget("cost_curves").isVisible()
    x, y = get_training_points(user)
    assert curves.margins == pytest.approx(predict_values(run, x[:, None]).values - y, abs=1e-5)


def test_typed_cost_is_checked_for_regression(user):
    open_data(user, "curve:sine")
    user.set_fields(cost="Type your own")
    user.set_fields(formula="-(a-y)^2")
    user.wait_until_idle()
    assert "not lowest where the prediction equals the target" in user.find_widget("formula_problem").text()
    assert not user.find_widget("use_formula").isEnabled()
    user.set_fields(formula="ln(1+(a-y)^2)")
    user.wait_until_idle()
    user.click_widget("use_formula")
    settings = user.state.settings.next_run.settings
    assert (settings.cost, settings.output) == ("ln(1+(a-y)^2)", "linear")


def test_line_is_set_by_hand_before_any_training(user):
    open_data(user, "curve:line", hidden="none")
    actions, (x, y) = [], get_training_points(user)
    user.state.notifier.action_reported.connect(actions.append)
    contours = user.find_widget("line_landscape")
    QTest.mouseClick(contours, LEFT_BUTTON, pos=contours.to_pixel(-1, 2).toPoint())
    user.wait_until_idle()
    weight, bias = get_line(user.state.active_network.run)
    assert (weight, bias) == pytest.approx((-1, 2), abs=0.06)
    QTest.keyClick(user.find_widget("line_weight"), Qt.Key.Key_PageUp)
    user.wait_until_idle()
    assert contours.start == pytest.approx((weight + 0.1, bias), abs=1e-6)
    assert actions == ["move-slider"] * 2 and not user.runs

    residuals = (weight + 0.1) * x + bias - y
    assert user.find_widget("line_loss").text() == f"Loss {np.mean(residuals**2) / 2:.3g}"
    user.set_fields(cost="Absolute")
    user.wait_until_idle()
    assert user.find_widget("line_loss").text() == f"Loss {np.mean(np.abs(residuals)):.3g}"

    user.click_widget("show_diagram")
    assert user.find_widget("network_view").isVisible() and not contours.isVisible()
    user.click_widget("show_line")
    assert contours.isVisible()


def test_training_path_is_that_of_gradient_descent(user):
    open_data(user, "curve:line", hidden="none", optimizer="sgd", schedule="constant", init="zeros", batch_size=1000)
    user.set_fields(learning_rate=0.1, epochs=10)
    user.wait_until_idle()
    QTest.keyClick(user.find_widget("line_bias"), Qt.Key.Key_End)
    user.wait_until_idle()
    train_network(user)
    (x, y), expected_path = get_training_points(user), [np.zeros(2)]
    design = np.column_stack([x, np.ones(len(x))])
    for _ in range(10):
        expected_path.append(expected_path[-1] - 0.1 * design.T @ (design @ expected_path[-1] - y) / len(x))
    path, hand_set_path = user.find_widget("line_landscape")._paths.values()
    assert path == pytest.approx(np.array(expected_path), abs=1e-5)
    assert hand_set_path.tolist() == [[0, 3]]


def test_line_of_a_table_is_in_its_units(user, price_table):
    open_data(user, price_table, hidden="none", learning_rate=0.05, epochs=60, patience=0)
    run, (x, y) = train_network(user), get_training_points(user)
    expected_line = np.polyfit(x - x.mean(), y, 1)
    contours = user.find_widget("line_landscape")
    assert contours._get_background().minimum == pytest.approx(expected_line, rel=0.005)
    assert contours.start == pytest.approx(expected_line, rel=0.05)

    QTest.keyClick(user.find_widget("line_bias"), Qt.Key.Key_End)
    user.wait_until_idle()
    (weight, bias), edited_run = contours.start, user.state.active_network.run
    assert bias > y.max()
    assert predict_values(edited_run, x[:, None]).values == pytest.approx(weight * (x - x.mean()) + bias, rel=1e-4)
    sums = measure_metrics(edited_run, user.state.data.current.train_validation[: len(x)])
    assert user.find_widget("line_loss").text().startswith(f"Loss {sums.loss_sum / len(x):.3g}\nRMSE")
    assert user.find_widget("line_equation").text().startswith("price = ")
    assert count_pixels(contours, get_run_color(user.state.runs.colors.get_color(run))) > 20  # the trained run stays
    user.click_widget("restore_line")
    assert user.state.active_network.run.id == run.id


def test_outputs_and_steps_are_in_the_units_of_the_target(user, price_table):
    open_data(user, price_table, hidden="3", cost="gaussian", epochs=2)
    run = train_network(user)
    predictions = predict_values(run, user.state.input_model.get_displayed_input(run)[None])
    value, sigma = (run.task.format_value(column[0]) for column in (predictions.values, predictions.sigmas))
    content = user.find_widget("network_view").content
    assert dict(zip(content.output_names, content.output_values, strict=True)) == {"price": value, "σ": sigma}
    user.click_unit(2, 0)
    conversion = user.find_widget("unit_conversion").text()
    assert conversion.startswith("price = a × std + mean") and conversion.endswith(f"= {value}")

    user.open_tab("Steps")
    user.wait_until_idle()
    user.set_fields(target_value=600)
    user.wait_until_idle()
    [delta] = [quantity.value for quantity in user.window.steps.quantities if quantity.kind == "δ"]
    expected_delta = (predictions.values[0] - 600) * run.task.target_std / predictions.sigmas[0] ** 2
    assert delta == pytest.approx(expected_delta, rel=1e-4)
    assert "y = (price − mean) / std = (600" in user.window.steps.format_visible_step()
    user.set_fields(target_value="many")
    user.wait_until_idle()
    assert "must be a number" in user.find_widget("step_problem").text()
    user.set_fields(shape="2 → 2 → 1")
    user.wait_until_idle()
    assert "needs two outputs" in user.find_widget("step_problem").text()
