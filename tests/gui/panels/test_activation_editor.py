import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nnstudio.gui.forms.settings_form import SettingsForm
from nnstudio.storage.custom_costs import get_costs_path


def test_an_activation_is_plotted_as_it_is_typed_and_then_trains(user):
    assert user.find_widget("activation").currentText() == "ReLU"
    field, plot = user.find_widget("activation_formula"), user.find_widget("activation_plot")
    assert not field.isVisible()
    user.set_small_run_fields(epochs=1, learning_rate=0.01, activation="Type your own")
    assert field.isVisible() and user.state.settings.values.activation == "z*sigmoid(z)"

    user.set_fields(activation_formula="tanh")  # a name, on the way to a formula
    assert field.isVisible()
    QTest.keyClicks(field, "(z)*z")
    np.testing.assert_allclose(plot.values, plot.z * np.tanh(plot.z))
    np.testing.assert_allclose(plot.derivatives, np.tanh(plot.z) + plot.z / np.cosh(plot.z) ** 2)

    QTest.keyClicks(field, "+")
    assert user.find_widget("problem").text().startswith("Activation: Something is missing")
    assert user.state.settings.next_run is None
    np.testing.assert_allclose(plot.values, plot.z * np.tanh(plot.z))
    QTest.keyClick(field, Qt.Key.Key_Backspace)
    user.click_widget("train")
    user.wait_until_idle()
    assert (user.runs[-1].settings.activation, user.runs[-1].status) == ("tanh(z)*z", "finished")

    user.set_fields(activation="GELU")
    assert not field.isVisible() and user.state.settings.values.activation == "gelu"


def test_a_second_form_stays_in_step(user):
    state = user.state
    form = SettingsForm(state.settings, state.costs, state.training, ["learning-rate", "optimizer", "cost"], "page_")
    form.setParent(user.window)
    user.set_fields(page_learning_rate="0.25", optimizer="SGD", cost="Cross-entropy", output="Softmax")
    assert user.find_widget("learning_rate").text() == "0.25"
    assert [form.fields[name].currentText() for name in ("optimizer", "cost")] == ["SGD", "Cross-entropy (BCE)"]
    assert "most courses is our log-likelihood" in user.window.settings.card.description.text()


def test_a_kept_cost_and_the_built_in_that_it_shadows_are_both_offered(launch):
    get_costs_path().parent.mkdir(parents=True, exist_ok=True)
    get_costs_path().write_text('mse = "(y-a)^2"\nfocal = "(y-a)^4"')
    user = launch()
    actions = []
    user.state.notifier.action_reported.connect(actions.append)
    box = user.find_widget("cost")
    labels = {box.itemData(index): box.itemText(index) for index in range(box.count())}
    assert [labels[cost] for cost in ("quadratic", "(y-a)^2", "focal", "(y-a)^4")] == [
        "Quadratic (MSE)",
        "mse (yours)",
        "Focal",
        "focal (yours)",
    ]
    user.set_fields(cost="Type your own")
    user.wait_until_refreshed()
    user.set_fields(formula="mse")
    user.wait_until_refreshed()
    assert "means your kept cost" in user.find_widget("formula_problem").text() and "type-cost" in actions
    user.click_widget("use_formula")
    assert user.state.settings.values.cost == "(y-a)^2"
