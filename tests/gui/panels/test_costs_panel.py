from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from nnstudio.gui.widgets.cost_equations import list_equations
from nnstudio.gui.widgets.markers import get_run_color
from nnstudio.nn.cost_list import find_cost
from tests.gui.user import LEFT_BUTTON, count_pixels

CUSTOM_FORMULA = "-y*(1-a)^3*ln(a)"


@pytest.fixture
def costs_panel(user):
    user.set_fields(cost="Type your own")
    user.wait_until_idle()
    return user.window.costs


def open_landscape(user):
    tabs = user.find_widget("lab_view")
    QTest.mouseClick(tabs, LEFT_BUTTON, pos=tabs.tabRect(1).center())
    user.wait_until_idle()
    return user.find_widget("contours")


def test_rates_and_optimizers_are_compared_on_labelled_paths(user, costs_panel):
    contours = open_landscape(user)
    for comparison, labels in (
        ("By optimizer", ["sgd", "momentum", "adam"]),
        ("By rate", ["η = 0.03", "η = 0.3", "η = 3"]),
    ):
        user.set_fields(lab_compare=comparison)
        user.wait_until_idle()
        rects = contours.get_label_rects()
        assert [key.label for key in rects] == labels
        assert not any(first.intersects(second) for first, second in combinations(rects.values(), 2))
        assert all(count_pixels(contours, get_run_color(key.color_index)) > 30 for key in rects)
    first_steps = np.array([np.diff(path["bias"])[0] for path in costs_panel.descent.paths.values()])
    assert first_steps / first_steps[1] == pytest.approx([0.1, 1, 10])


def test_dragging_reports_lesson_actions(user, costs_panel):
    actions = []
    user.state.notifier.action_reported.connect(actions.append)
    QTest.mouseClick(costs_panel.curves, LEFT_BUTTON)
    contours = open_landscape(user)
    QTest.mouseClick(contours, LEFT_BUTTON, pos=contours.to_pixel(-1, 3).toPoint())
    assert actions == ["drag-marker", "drag-start"]


def test_marker_shows_the_loss_and_delta_of_each_checked_cost(user, costs_panel):
    user.set_fields(lab_output="sigmoid")
    user.wait_until_idle()
    plot_rect = costs_panel.curves.get_plot_rect(1)
    QTest.mouseClick(
        costs_panel.curves,
        LEFT_BUTTON,
        pos=QPointF(plot_rect.left() + 0.375 * plot_rect.width(), plot_rect.center().y()).toPoint(),
    )
    a = 1 / (1 + np.exp(2))
    assert costs_panel.curves.get_marker_values() == {
        "quadratic": pytest.approx(((1 - a) ** 2 / 2, (1 - a) ** 2 * a), rel=0.06),
        "cross-entropy": pytest.approx((-np.log(a), 1 - a), rel=0.06),
    }
    user.click_widget("tick_quadratic")
    user.wait_until_idle()
    assert list(costs_panel.curves.get_marker_values()) == ["cross-entropy"]


def test_custom_cost_is_parsed_saved_trained_and_compared(user, costs_panel, launch):
    user.set_fields(formula="-y*ln(a")
    user.wait_until_idle()
    assert "never closed" in user.find_widget("formula_problem").text()
    user.set_fields(formula=CUSTOM_FORMULA)
    user.wait_until_idle()
    assert (
        CUSTOM_FORMULA in costs_panel.curves.get_marker_values()
        and "g = " in costs_panel.editor.formula_view.accessibleName()
    )
    user.click_widget("keep_formula")
    user.set_fields(name="Cubic")
    user.click_widget("accept")
    user.set_small_run_fields()
    user.wait_until_idle()
    user.click_widget("use_formula")
    assert user.find_widget("cost").currentText() == "cubic"
    user.click_widget("train")
    user.wait_until_idle()
    assert user.runs[-1].settings.cost == CUSTOM_FORMULA and user.runs[-1].get_final_metric("test_accuracy") > 0.6
    assert len(costs_panel.curves.margins) == 1000 and np.median(costs_panel.curves.margins) > -0.5
    user.window.close()

    user = launch()
    user.set_small_run_fields(epochs=1)
    user.trigger_action("compare_costs")
    cost_list = user.find_widget("costs")
    for index in (0, 1, 8):
        user.click_cell(cost_list, index, x=10)
    user.click_widget("accept")
    user.wait_until_idle()
    assert {run.settings.cost for run in user.runs if run.group} == {"log-likelihood", CUSTOM_FORMULA}


def test_descent_paths_depend_on_start_optimizer_and_learning_rate(user, costs_panel):
    contours = open_landscape(user)
    QTest.mouseClick(contours, LEFT_BUTTON, pos=contours.to_pixel(-3, 1).toPoint())
    user.set_fields(lab_optimizer="adam", lab_rate=0.25)
    user.wait_until_idle()
    for path in costs_panel.descent.paths.values():  # Adam's first step has magnitude η for each parameter
        assert (path["weight"][0], path["bias"][0]) == pytest.approx((-3, 1), abs=0.11)
        assert path["weight"][1] - path["weight"][0] == pytest.approx(0.25)
    QTest.keyClick(contours, Qt.Key.Key_Right)
    assert next(iter(costs_panel.descent.paths.values()))["weight"][0] == pytest.approx(contours.start[0])


def test_equations_include_delta_only_where_the_cost_is_defined():
    assert list_equations(find_cost("quadratic"), "softmax") == [
        "C = {1/2} ‖y − a‖^{2}",
        "δ = a (g − Σ a g)",
        "g = a − y",
    ]
    assert [equation[0] for equation in list_equations(find_cost("cross-entropy"), "linear")] == ["C"]
