"""Saving runs as a lesson, and reloading an open lesson while its file is edited."""

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

from tests.assignment_files import CIRCLE_ASSIGNMENT


def edit_file(path, old, new, replaces_file=False):
    text = path.read_text("utf-8")
    assert old in text
    target = path.with_suffix(".swap") if replaces_file else path
    target.write_text(text.replace(old, new), "utf-8")
    target.replace(path)


def test_a_saved_lesson_opens_and_follows_its_file(user, tmp_path):
    path, lessons = tmp_path / "first-steps.toml", user.state.lessons
    user.trigger_action("save_lesson")
    assert "No run is checked" in user.message
    run = user.train_small_run(train_size=100, test_size=100, epochs=1)
    user.choose_file("save_lesson", path)
    user.wait_until_idle()
    assert user.find_widget("lesson").currentText() == "First steps" and not user.message
    assert lessons.current.resolve_settings(lessons.current.variants[0]) == run.settings
    user.go_to_lesson_page("Explain")
    QTest.keyClicks(user.window.lessons.page_view.answer, "They fall.")
    user.state.settings.edit_setting("hidden", "7")

    edit_file(path, 'title = "Explain"', 'title = "Intro"\n[[pages]]\ntitle = "Explain"', replaces_file=True)
    user.wait_until(lambda: lessons.page_index == 3)
    edit_file(path, 'title = "Explain"', 'titel = "Discuss"')
    user.wait_until(lambda: "pages[4].titel: there is no such key" in user.message)
    assert user.find_widget("page_title").text() == "Explain"
    edit_file(path, "titel", "title", replaces_file=True)
    edit_file(path, "curves show?", "curves say?")
    user.wait_until(lambda: user.find_widget("page_title").text() == "Discuss")
    assert user.window.lessons.page_view.answer.toPlainText() == "They fall." and not user.message
    assert user.state.settings.values.hidden == (7,)

    edit_file(path, "epochs = 1", "epochs = 2")
    user.wait_until(lambda: user.state.settings.values.epochs == 2)
    assert [lesson.title for lesson in lessons.available].count("First steps") == 1


def test_an_edited_assignment_keeps_the_students_work(launch, tmp_path):
    (path := tmp_path / "assignment.toml").write_text(CIRCLE_ASSIGNMENT)
    user = launch(path)
    assignment, view = user.state.assignment, user.window.lessons.assignment_view
    assignment.record_answer(2, "One line.")
    assignment.record_typed_value(1, "loss", "0.25")
    user.state.settings.edit_setting("hidden", "7")
    for old, new in (("Why does", "Why must"), ("one step", "a step"), ("A circle", "A ring"), ("= 95", "= 90")):
        edit_file(path, old, new)
    user.wait_until(lambda: assignment.goals[0].minimum == 90)
    user.wait_until_idle()
    assert view.cards[2].findChild(QPlainTextEdit).toPlainText() == "One line."
    assert assignment.typed_values == {1: {"loss": "0.25"}} and user.state.settings.values.hidden == (7,)

    edit_file(path, "points:circle", "absent.csv")
    user.wait_until(lambda: "data: there is no file" in user.message)
    path.unlink()
    user.wait_until(lambda: "No such file" in user.message)
    assert assignment.lesson.title == "A ring with few parameters"
    path.write_text(CIRCLE_ASSIGNMENT)
    user.wait_until(lambda: assignment.goals[0].minimum == 95)
    assert assignment.answers == {2: "One line."}
