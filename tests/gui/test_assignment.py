import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from nnstudio.analysis.backpropagation.calculations import format_number
from nnstudio.gui.app.pages import Page
from nnstudio.lessons.goals.exercises import create_exercise
from nnstudio.training.evaluation import evaluate_classes
from tests.assignment_files import CIRCLE_ASSIGNMENT
from tests.paged_lesson import PAGED_LESSON


@pytest.fixture
def open_assignment(launch, tmp_path):
    def open_window(content=CIRCLE_ASSIGNMENT):
        (tmp_path / "assignment.toml").write_text(content)
        user = launch()
        user.choose_file("open_toml", tmp_path / "assignment.toml")
        user.wait_until_idle()
        return user

    return open_window


def get_text(user, object_name):
    user.wait_until_idle()
    user.wait_until(lambda: not user.window.lessons._is_stale or not user.window.lessons.isVisible())
    widget = user.find_widget(object_name)
    return widget.text() if widget.isVisible() else ""


def train_network(user, hidden):
    user.state.settings.edit_setting("hidden", hidden)
    user.click_widget("train")
    user.wait_until_idle()
    return user.runs[-1]


def type_text(user, object_name, text):
    field = user.find_widget(object_name)
    assert field.isVisible()
    field.selectAll()
    QTest.keyClicks(field, text)
    user.wait_until_idle()


def test_a_figure_goal_shows_the_broken_limit_and_then_the_best_validation_figure(open_assignment):
    user = open_assignment()
    assert user.state.data.current.source.points_name == "circle" and not user.message
    assert get_text(user, "goal_state_1") == "2 points · Not started: press Train"
    train_network(user, "8,8")
    assert get_text(user, "goal_problem_1") == "The run has 114 parameters; the limit is 40."
    weak_run, dataset = train_network(user, "1"), user.state.data.current
    splits = weak_run.split_sizes.select_examples(dataset)
    validation, test = (
        100 * evaluate_classes(weak_run, splits[name]).correct_count / len(splits[name])
        for name in ("validation", "test")
    )
    assert validation != test
    assert get_text(user, "goal_state_1").endswith(
        f"Not yet: the best has validation accuracy {round(validation, 2):g}%"
    )
    assert get_text(user, "goal_problem_1") == "" and get_text(user, "assignment_score") == "0 of 7 points"
    good_run = train_network(user, "7")
    train_network(user, "1")
    assert "Met: validation accuracy" in get_text(user, "goal_state_1")
    assert get_text(user, "assignment_score") == "2 of 7 points"
    assert [run.id for run in user.state.assignment.best_runs] == [good_run.id]
    toolbar_text = " ".join(label.text() for label in user.window.toolbar.findChildren(QLabel))
    assert "Finished" in toolbar_text and "test" not in toolbar_text


def test_the_work_survives_a_restart(open_assignment, launch):
    user = open_assignment()
    run = train_network(user, "7")
    type_text(user, "assignment_student_id", "s1234")
    type_text(user, "goal_answer_3", "It draws one line.")
    user.click_widget("goal_steps_2")
    type_text(user, "by_hand_loss", "0,25")
    user.window.close()

    user = launch()
    user.open_tab("Lessons")
    user.wait_until(lambda: "Met" in get_text(user, "goal_state_1"))
    assert get_text(user, "assignment_student_id") == "s1234" and user.state.runs.selected.id == run.id
    assert user.find_widget("goal_answer_3").toPlainText() == "It draws one line."
    assert get_text(user, "assignment_score") == "2 of 7 points, 2 to be marked"
    user.click_widget("goal_steps_2")
    assert get_text(user, "by_hand_loss") == "0,25"


def test_a_by_hand_goal_is_checked_as_it_is_typed_and_never_revealed(open_assignment):
    user = open_assignment()
    user.click_widget("goal_steps_2")
    assert user.window.views.current is Page.STEPS and "student ID" in get_text(user, "exercise_description")
    type_text(user, "assignment_student_id", "S1234")
    lesson = user.state.assignment.lesson
    exercise = create_exercise(lesson.goals[1], lesson, "s1234")
    widgets = [widget for widget in QApplication.allWidgets() if isinstance(widget, QLabel | QLineEdit)]
    texts = " ".join(f"{widget.text()} {widget.toolTip()}" for widget in widgets if widget.isVisible())
    assert not any(format_number(quantity.value) in texts for quantity in exercise.quantities.values())
    fields = user.find_widget("exercise_diagram").fields.values()
    assert all(field.isReadOnly() for field in fields) and not user.window.steps.isVisible()
    assert {format_number(value) for value in exercise.state.parameters} <= {field.text() for field in fields}

    for text, mark in (("abc", "✗ number?"), ("9", "✗ not yet")):
        type_text(user, "by_hand_output", text)
        assert get_text(user, "by_hand_output_mark") == mark
    for name, quantity in exercise.quantities.items():
        assert "Met" not in get_text(user, "goal_state_2")
        type_text(user, f"by_hand_{name.replace('-', '_')}", f"{quantity.value:.4f}".replace(".", ","))
        assert get_text(user, f"by_hand_{name.replace('-', '_')}_mark") == "✓ correct"
    assert get_text(user, "goal_state_2") == "3 points · Met: 6 of 6 values correct"
    type_text(user, "assignment_student_id", "s9")
    assert "Not yet" in get_text(user, "goal_state_2")
    user.click_widget("close_exercise")
    assert user.window.steps.isVisible()


def test_settings_survive_the_settings_tab_and_edited_points_can_be_restored(open_assignment):
    user = open_assignment()
    user.set_fields(page_epochs=7)
    assert user.find_widget("goal_state_1").isVisible()
    user.open_tab("Settings")
    train_network(user, "7")
    user.open_tab("Lessons")
    assert (user.state.settings.values.epochs, len(user.state.assignment.assessed_runs)) == (7, 1)
    assert get_text(user, "assignment_data_notice") == ""
    user.click_widget("reset_lesson")
    user.click_widget("accept")
    assert "Not started" in get_text(user, "goal_state_1")

    user.drag_in_plane([(2.9, 2.9)])
    assert "no longer the assignment's data" in get_text(user, "assignment_data_notice")
    train_network(user, "7")
    assert "edited points" in get_text(user, "goal_problem_1")
    user.click_widget("restore_assignment")
    assert get_text(user, "assignment_data_notice") == "" and user.state.settings.values.epochs == 20


def test_goals_follow_the_pages_of_a_lesson_and_offer_only_the_allowed_settings(open_assignment):
    goal = '[[goals]]\ntext = "Learn."\nfigure = "test-accuracy"\nat-least = 20\nmay-change = ["learning-rate"]\n'
    user = open_assignment(PAGED_LESSON + goal)
    user.go_to_lesson_page("Goals")
    user.wait_until_idle()
    assert list(user.window.lessons.assignment_view._controls._form.fields) == ["learning_rate", "seed"]
    user.set_fields(page_learning_rate=0.5)
    user.click_widget("train")
    assert "Met" in get_text(user, "goal_state_1")
    user.click_widget("previous_page")
    assert not user.find_widget("hand_in_assignment").isVisible()


def test_the_hand_in_button_opens_the_dialog(open_assignment):
    user = open_assignment()
    user.click_widget("hand_in_assignment")
    assert user.find_widget("accept").window().windowTitle() == "Hand in"
