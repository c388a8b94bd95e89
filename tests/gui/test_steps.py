import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from nnstudio.analysis.units import Unit
from nnstudio.gui.app.pages import Page
from nnstudio.gui.panels.steps.diagram import FieldKey
from tests.helpers import SEVEN


def read_card(user):
    return user.find_widget("quantity").text(), user.find_widget("result").text()


def replace_field_text(user, key, text):
    field = user.window.steps.diagram.fields[key]
    field.selectAll()
    QTest.keyClicks(field, text)


def test_edited_values_give_the_hand_computed_step(user):
    user.set_fields(preset="classic", cost="quadratic", output="linear", learning_rate=0.1)
    user.open_tab("Steps")
    user.set_fields(shape="2 → 1")
    output = Unit(1, 0)
    for key, text in (
        (FieldKey("x", Unit(0, 0)), "2"),
        (FieldKey("w", output, 0), "-1,5"),
        (FieldKey("y", output), "3"),
    ):
        replace_field_text(user, key, text)
    results = []
    for _ in range(10):
        results.append(float(read_card(user)[1][2:].replace("−", "-")))
        user.click_widget("next")
    # z = −1.5 × 2 − 0.4 × 0.5 + 0.1, and δ = z − 3.
    assert results == pytest.approx([-3.1, -3.1, 18.605, -6.1, -12.2, -3.05, -6.1, -0.28, -0.095, 0.71])
    assert read_card(user) == ("z of output 1", "= 0.1025")  # a second step, from the new weights


def test_an_exercise_hides_each_result_until_it_is_revealed(user):
    user.open_tab("Steps")
    user.click_widget("exercise")
    assert read_card(user) == ("z of hidden unit 1", "= ?")
    assert not user.find_widget("numbers").isVisible()
    user.click_widget("copy_step")
    assert "= ?" in QApplication.clipboard().text()
    user.click_widget("next")
    assert read_card(user) == ("z of hidden unit 1", "= 0.4")
    user.click_widget("next")
    assert read_card(user) == ("a of hidden unit 1", "= ?")


def test_single_softmax_output_shows_an_error(user):
    user.open_tab("Steps")
    user.set_fields(shape="2 → 2 → 1")
    assert "softmax of one output" in user.find_widget("step_problem").text()


def test_step_of_the_selected_unit_uses_the_drawing(user):
    user.draw_strokes(SEVEN)
    user.wait_until_idle()
    user.click_unit(len(user.find_widget("network_view").layers) - 1, 7)
    z = {name: value for name, _, value in user.find_widget("sums").rows}["z"]
    user.open_tab("Steps")
    name, result = read_card(user)
    assert name == "z of the output for 7" and float(result[2:]) == pytest.approx(z, abs=1e-3)
    assert user.find_widget("target").currentText() == "7"
    user.set_fields(target="1")
    user.wait_until_idle()
    user.click_cell(user.find_widget("quantities"), 3)
    assert read_card(user)[0] == "δ of the output for 7" and float(read_card(user)[1][2:]) > 0.9
    assert "differs" not in user.find_widget("check").text()


def test_lesson_e_has_one_next_button_and_notices_a_step(user, launch):
    user.click_widget("invitation")
    user.wait_until_idle()
    assert user.find_widget("lesson").currentText().startswith("R1.")
    user.set_fields(lesson="E.")
    user.wait_until_idle()
    assert user.window.steps.isVisible() and user.state.settings.values.optimizer == "sgd"
    buttons = [button for button in user.window.findChildren(QPushButton) if button.isVisible()]
    assert [button.objectName() for button in buttons if button.text().startswith("Next")] == ["next_lesson"]
    user.click_widget("next")
    user.wait_until_idle()
    assert user.find_widget("page_task").text() == user.state.lessons.page.done_text
    user.window.close()
    assert not launch().window.tiles.buttons[0].is_highlighted


def test_equal_weights_keep_the_hidden_units_identical(user):
    user.set_fields(preset="classic", cost="log-likelihood", learning_rate=0.5)
    user.open_tab("Steps")
    user.click_widget("equal_weights")
    for _ in range(3):
        user.click_widget("whole_step")
    fields = user.window.steps.diagram.fields
    keys = [("w", 0), ("w", 1), ("b", None)]
    first, second = (
        [fields[FieldKey(symbol, Unit(1, index), source)].text() for symbol, source in keys] for index in range(2)
    )
    assert first == second != ["0.5", "0.5", "0"]


def test_steps_are_reported_and_name_the_chain_rule(user):
    actions = []
    user.state.notifier.action_reported.connect(actions.append)
    user.open_tab("Steps")
    steps = user.window.steps
    assert steps.next_button.text() == "Continue"
    for _ in range(len(steps.quantities) - 1):
        assert "finish-step" not in actions
        user.click_widget("next")
        if read_card(user)[0].startswith(("δ", "Gradient")):
            assert "chain rule" in steps.card.explanation.text()
    assert actions == ["step"] * (len(steps.quantities) - 1) + ["finish-step"]


def test_pixels_show_the_drawing_and_report_inspection(user):
    actions = []
    user.state.notifier.action_reported.connect(actions.append)
    user.window.navigator.show_page(Page.PIXELS)
    user.draw_strokes(SEVEN)
    user.wait_until_idle()
    panel = user.find_widget("pixels")
    assert (panel.pixels.ravel() == user.state.input_model.get_input(user.state.active_network.run)).all()
    assert "inspect-pixels" not in actions
    QTest.keyClick(panel, Qt.Key.Key_Down)
    assert actions[-1] == "inspect-pixels"
