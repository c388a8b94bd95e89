"""File › Hand in, with an assignment open."""

import pytest
from PySide6.QtTest import QTest

from nnstudio.grading.hand_in import parse_hand_in
from nnstudio.lessons.goals.exercises import create_exercise
from tests.assignment_files import CIRCLE_ASSIGNMENT
from tests.gui.test_hand_in import MARKUP_TEXT, ParsedPage
from tests.helpers import raises_input_error


@pytest.fixture
def open_assignment(launch, tmp_path):
    def open_window():
        (tmp_path / "assignment.toml").write_text(CIRCLE_ASSIGNMENT)
        user = launch()
        user.choose_file("open_toml", tmp_path / "assignment.toml")
        user.wait_until_idle()
        return user

    return open_window


def train_network(user, hidden):
    user.state.settings.edit_setting("hidden", hidden)
    user.click_widget("train")
    user.wait_until_idle()
    return user.runs[-1]


def save_hand_in(user, path):
    user.click_widget("accept")
    user.choose_file(None, path)
    user.wait_until_idle()
    return path.read_bytes()


def test_the_best_run_and_the_answers_are_handed_in_after_a_restart(open_assignment, tmp_path):
    user = open_assignment()
    _, best_run, _ = (train_network(user, hidden) for hidden in ("8,8", "7", "1"))
    QTest.keyClicks(user.find_widget("goal_answer_3"), MARKUP_TEXT)
    user.window.close()

    user = open_assignment()
    user.wait_until(lambda: user.state.assignment.results[0].state == "met")
    user.trigger_action("hand_in")
    contents, name = user.find_widget("contents").text(), user.state.runs.get_name(best_run)
    assert f"the weights of 1 run: “{name}”" in contents and "names of 3 runs" in contents
    assert user.find_widget("still_open").text() == "2. Work out one step. (not attempted)"
    user.click_widget("accept")
    assert "needs your student ID" in user.find_widget("student_id").window().error_label.text()
    user.set_fields(student_id="s1234", your_name="Zoe")
    content = save_hand_in(user, tmp_path / "mine.html")

    hand_in, lesson = parse_hand_in(content), user.state.assignment.lesson
    assert (hand_in.student_id, hand_in.student, hand_in.digest) == ("s1234", "Zoe", lesson.goal_digest)
    assert hand_in.answers == {2: MARKUP_TEXT} and user.state.assignment.student_id == "s1234"
    assert [(run.name, run.parameters.tolist()) for run in hand_in.runs] == [(name, best_run.parameters.tolist())]
    assert float(contents.split()[1]) == pytest.approx(len(content) / 1e6, abs=0.1)
    page = ParsedPage(tmp_path / "mine.html")
    assert MARKUP_TEXT in page.text_nodes and "2 → 8 → 8 → 2" in page.text


def test_the_open_goals_follow_the_student_id(open_assignment, tmp_path):
    user = open_assignment()
    assignment = user.state.assignment
    assignment.set_student_id("s1")
    for name, quantity in create_exercise(assignment.goals[1], assignment.lesson, "s1").quantities.items():
        assignment.record_typed_value(1, name, f"{quantity.value:.4f}")
    user.trigger_action("hand_in")
    assert user.find_widget("student_id").text() == "s1" and "weights" not in user.find_widget("contents").text()
    assert [line[0] for line in user.find_widget("still_open").text().splitlines()] == ["1", "3"]
    user.set_fields(student_id="s2")
    assert "2. Work out one step. (not met)" in user.find_widget("still_open").text()
    hand_in = parse_hand_in(save_hand_in(user, tmp_path / "mine.html"))
    assert hand_in.runs == [] and hand_in.typed_values == assignment.typed_values and len(hand_in.typed_values[1]) == 6


def test_a_run_on_other_data_is_a_plain_report_although_an_assignment_is_open(open_assignment, tmp_path):
    user = open_assignment()
    user.open_tab("Settings")
    user.set_fields(data="MNIST")
    user.wait_until_idle()
    user.train_small_run(epochs=1)
    user.trigger_action("hand_in")
    with raises_input_error("no-assignment"):
        parse_hand_in(save_hand_in(user, tmp_path / "mine.html"))
