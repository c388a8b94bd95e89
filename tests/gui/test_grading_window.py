"""File › Grade: the table, a student's network, the marking of written answers, the gradebook and the roster."""

import csv
import shutil
from copy import replace
from pathlib import Path
from threading import Event

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nnstudio.data.dataset import DataSource
from nnstudio.grading import grader
from nnstudio.grading.hand_in import HandIn, render_hand_in
from nnstudio.lessons.schema import load_lesson
from nnstudio.storage.loading import load_dataset
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_run
from nnstudio.training.run_training import train_run
from tests.assignment_files import CIRCLE_ASSIGNMENT
from tests.helpers import TIMEOUT_SECONDS

MARKUP_NAME = "<b>Bo</b> <img src=x>"
STATED_PATH = Path("/stated-by-a-student/data.csv")


def train_network(lesson, hidden):
    dataset = load_dataset(lesson.source)
    settings = lesson.resolve_assignment_settings(dataset, {"hidden": hidden})
    *_, run = train_run(plan_run(settings, dataset), dataset, TrainingControl())
    return replace(run, name=f"hidden {hidden}")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """Return a directory with assignment.toml and hand-ins/, and the run that meets the first goal."""
    directory = tmp_path_factory.mktemp("course")
    (directory / "assignment.toml").write_text(CIRCLE_ASSIGNMENT)
    (directory / "hand-ins").mkdir()
    lesson = load_lesson(str(directory / "assignment.toml"))
    good_run, weak_run = train_network(lesson, "7"), train_network(lesson, "1")
    foreign_run = replace(weak_run, source=DataSource(path=STATED_PATH), seconds=1.5)
    for student_id, student, run, answer in (
        ("s1", "Ada", good_run, "It draws one line."),
        ("s2", MARKUP_NAME, weak_run, "<h1>Too small</h1>"),
        ("s3", "Cy", foreign_run, ""),
    ):
        hand_in = HandIn(lesson=lesson, student_id=student_id, student=student, answers={2: answer}, runs=[run])
        (directory / "hand-ins" / f"{student_id}.html").write_bytes(render_hand_in(hand_in))
    (directory / "hand-ins" / "s4.html").write_text("damaged")
    return directory, good_run


def read_rows(user):
    model = user.find_widget("grade_table").model()
    columns = range(model.columnCount())
    return [[model.index(row, column).data() for column in columns] for row in range(model.rowCount())]


def test_a_click_shows_the_reasons_and_the_network_on_the_assignments_data(user, course, monkeypatch):
    directory, good_run = course
    user.trigger_action("grade")
    user.set_fields(graded_assignment="From a file")
    user.choose_file(None, directory / "assignment.toml")
    user.click_widget("grade_directory")
    user.choose_file(None, directory / "hand-ins")
    assert [row[:6] for row in read_rows(user)] == [
        ["Ada", "s1", "2 / 7", "✓ 2", "missing", "to mark"],
        [MARKUP_NAME, "s2", "0 / 7", "✗ 0", "missing", "to mark"],
        ["Cy", "s3", "0 / 7", "✗ 0", "missing", "missing"],
        ["s4.html", "", "not graded", None, None, None],
    ]
    table, details, network = (
        user.find_widget("grade_table"),
        user.find_widget("grade_details"),
        user.state.active_network,
    )
    user.click_cell(table, 0)
    user.wait_until_idle()
    assert network.name == "Ada: hidden 7" and network.run.parameters.tolist() == good_run.parameters.tolist()
    assert user.state.data.current.source.points_name == "circle"

    user.click_cell(table, 1, 3)
    user.wait_until_idle()
    assert details.toPlainText().startswith(MARKUP_NAME) and "must be at least 95%" in details.toPlainText()
    assert MARKUP_NAME in user.find_widget("network_notice").text()

    user.click_cell(table, 2)
    user.wait_until_idle()
    assert network.name == "Cy: hidden 1" and network.run.source == user.state.data.current.source
    user.click_cell(table, 3)
    assert "not a hand-in" in details.toPlainText() and not user.find_widget("show_student_network").isEnabled()
    assert user.runs == [] and not user.state.runs.store.get_path(network.run.id).exists() and not user.message

    is_released, parse_hand_in = Event(), grader.parse_hand_in
    monkeypatch.setattr(grader, "parse_hand_in", lambda data: is_released.wait(TIMEOUT_SECONDS) and parse_hand_in(data))
    table.window().model.set_path(directory / "hand-ins")  # `choose_file` would wait for the blocked job
    assert user.find_widget("grading_status").text().startswith("Grading…")
    user.click_widget("cancel_grading")
    is_released.set()
    assert user.state.jobs.is_idle and read_rows(user) == [] and not user.find_widget("save_gradebook").isEnabled()


def test_marks_survive_a_restart_and_reach_the_gradebook_and_the_roster(launch, course, tmp_path):
    archive = shutil.make_archive(tmp_path / "download", "zip", course[0] / "hand-ins")

    def grade_archive():
        user = launch(course[0] / "assignment.toml")
        user.trigger_action("grade")
        user.click_widget("grade_zip")
        user.choose_file(None, archive)
        return user

    user = grade_archive()
    user.click_cell(user.find_widget("grade_table"), 0, 5)
    field, answer = user.find_widget("mark"), user.find_widget("marking_answer")
    assert answer.toPlainText() == "It draws one line." and field.window().focusWidget() is field
    QTest.keyClicks(field, "12")
    QTest.keyClick(field, Qt.Key.Key_Return)
    assert "from 0 to 2" in user.find_widget("mark_error").text() and read_rows(user)[0][5] == "to mark"
    QTest.keyClicks(field, "1,5")
    QTest.keyClick(field, Qt.Key.Key_Return)
    assert answer.toPlainText() == "<h1>Too small</h1>"
    QTest.keyClicks(field, "0")
    user.window.close()

    user = grade_archive()
    assert [(row[2], row[5]) for row in read_rows(user)[:2]] == [("3.5 / 7", "◐ 1.5"), ("0 / 7", "✗ 0")]
    user.click_widget("save_gradebook")
    user.choose_file(None, tmp_path / "grades.csv")
    rows = csv.DictReader((tmp_path / "grades.csv").read_text("utf-8-sig").splitlines())
    assert [row["Score"] for row in rows] == ["3.5", "0", "0", ""]

    (tmp_path / "roster.csv").write_text("Student ID,Name\ns1,Ada\ns9,Absent\n")
    user.click_widget("fill_roster")
    user.choose_file(None, tmp_path / "roster.csv")
    user.set_fields(column="Week 1")
    assert "Absent" in user.find_widget("result").toPlainText()
    user.click_widget("accept")
    user.choose_file(None, tmp_path / "filled.csv")
    assert (tmp_path / "filled.csv").read_text() == "Student ID,Name,Week 1\ns1,Ada,3.5\ns9,Absent,\n"
