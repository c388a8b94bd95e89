"""Walk the bundled lessons page by page, doing each page's task with the mouse and the keyboard."""

from functools import partial

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QListView, QSlider

from nnstudio.gui.widgets.example_list import ExampleList
from nnstudio.lessons.schema import Lesson, get_lesson_numbers
from tests.gui.user import LEFT_BUTTON
from tests.helpers import SEVEN

SMALL_SIZES = {"train_size": 40, "validation_size": 20, "test_size": 40}


def drag_across(widget):
    start = QPoint(widget.width() // 3, widget.height() // 3)
    QTest.mousePress(widget, LEFT_BUTTON, pos=start)
    QTest.mouseMove(widget, start + QPoint(15, 15))
    QTest.mouseRelease(widget, LEFT_BUTTON, pos=start + QPoint(15, 15))


def drag_widget(object_name, user):
    widget = user.find_widget(object_name)
    assert widget.isVisible(), object_name
    drag_across(widget)


def find_visible_child(parent, widget_type):
    return next(widget for widget in parent.findChildren(widget_type) if widget.isVisible())


def move_slider(user):
    """Move the first slider of the centre card."""
    slider = find_visible_child(user.window.views, QSlider)
    QTest.keyClick(slider, Qt.Key.Key_Left if slider.value() == slider.maximum() else Qt.Key.Key_Right)


def edit_points(user):
    if user.state.data.current.is_curve:
        user.drag_on_curve([(0.5, -0.8)])
    else:
        user.drag_in_plane([(2.9, 2.9)])


def drag_marker(user):
    drag_widget("cost_curves" if user.state.data.current.classes else "residual_curves", user)


def finish_step(user):
    for _ in user.window.steps.quantities:
        if not user.window.lessons.page_view.status.icon.is_done:
            user.click_widget("next")


def select_other_run(user):
    legend = user.window.legend
    assert legend.list.isVisible()
    user.click_cell(legend.list, [user.state.runs.selected in group.runs for group in legend.groups].index(False))


def open_first_error(user):
    examples = find_visible_child(user.window.views, ExampleList)
    user.click_cell(find_visible_child(examples, QListView), 0)


def train_own_run(user):
    if types_cost := "costs" in user.state.lessons.views:
        user.set_fields(formula="y*(1-a)^2")
        user.click_widget("use_formula")
    user.click_widget("start_lesson")
    user.wait_until_idle()
    lessons, shown = user.state.lessons, user.state.runs.shown
    assert user.runs[-1] in shown and user.runs[-1].name.startswith("yours")
    assert not types_cost or user.runs[-1].name == "yours: y*(1-a)^2"
    assert {run.variant for run in shown if run.group} == set(lessons.shown_labels)


def change_digit_color(user):
    user.click_widget("sample")
    user.set_fields(digit_color="Green")


ACTIONS = {
    "draw": lambda user: user.draw_strokes(SEVEN),
    "train": train_own_run,
    "select-run": select_other_run,
    "open-unit": lambda user: user.click_unit(1, 0),
    "edit-points": edit_points,
    "move-slider": move_slider,
    "add-noise": move_slider,
    "shift-image": lambda user: user.click_widget("favourites"),
    "step": lambda user: user.click_widget("next"),
    "finish-step": finish_step,
    "drag-start": partial(drag_widget, "contours"),
    "drag-marker": drag_marker,
    "inspect-pixels": partial(drag_widget, "pixels"),
    "open-error": open_first_error,
    "change-color": change_digit_color,
    "type-prompt": lambda user: QTest.keyClicks(user.find_widget("prompt"), "0"),
    "generate": lambda user: user.click_widget("generate"),
    "change-temperature": lambda user: QTest.keyClick(user.find_widget("temperature"), Qt.Key.Key_Left),
}


def do_task(user, page):
    if page.action:
        ACTIONS[page.action](user)
    elif page.trained_labels:
        user.click_widget("start_lesson")
        assert user.state.active_network.choice != "pretrained" or not user.state.training.queue.is_busy
    elif page.ask:
        assert not user.find_widget("prediction_outcome").isVisible()
        user.click_widget("answer_1")
    else:
        QTest.keyClicks(user.find_widget("written_answer"), "Because.")
        user.state.lessons.save_progress()  # without waiting for the typing delay


def walk_lesson(user):
    """Do every page of the open lesson, and stay on its last page. Return the text of the claims that were shown."""
    lessons, view, claims_text = user.state.lessons, user.window.lessons.page_view, ""
    lesson = lessons.current
    for index, page in enumerate(lesson.pages):
        location = f"{lesson.name}, page {index + 1}"
        if index:
            user.click_widget("next_lesson")
        user.wait_until_idle()
        assert (view.title.text(), lessons.views) == (page.title, page.views), location
        assert user.state.data.current.source == lesson.source, location
        assert user.state.settings.values == lesson.resolve_page_settings(page), location
        if page.has_task:
            assert not view.status.icon.is_done, location
            do_task(user, page)
            user.wait_until_idle()
            assert view.status.icon.is_done and view.status.isVisible(), location
        assert not user.message, location
        claims_text += view.claims.toPlainText() if view.claims.isVisible() else ""
    assert [claim.text for claim in lesson.claims if claim.text not in claims_text] == [], lesson.name
    return claims_text


def shrink_training(resolve_settings):
    def resolve_small_settings(lesson, subject, *task_type):
        settings = resolve_settings(lesson, subject, *task_type)
        if getattr(subject, "neuron", None):
            return settings
        sizes = {name: min(size, getattr(settings, name) or size) for name, size in SMALL_SIZES.items()}
        return settings.with_changes({"epochs": 1} | ({} if lesson.data else sizes))

    return resolve_small_settings


@pytest.mark.parametrize("lesson_count", [6, pytest.param(None, marks=pytest.mark.slow)])
def test_next_leads_through_every_page_of_every_lesson(user, monkeypatch, lesson_count):
    lessons = user.state.lessons
    lessons.available[:] = [lesson.model_copy(update={"seed_count": 1}) for lesson in lessons.available]
    for name in ("resolve_settings", "resolve_page_settings"):
        monkeypatch.setattr(Lesson, name, shrink_training(getattr(Lesson, name)))
    monkeypatch.setattr("nnstudio.training.sweep.count_cores", lambda: 1)  # worker processes are slow to start
    monkeypatch.setattr(user.window.lessons, "refresh_interval_ms", 0)
    user.state.training.queue.set_max_steps_per_second(None)
    user.open_tab("Lessons")
    for lesson in lessons.available[:lesson_count]:
        assert lessons.current is lesson and lesson.has_pages != lesson.is_assignment
        if lesson.has_pages:
            walk_lesson(user)
        else:
            user.wait_until_idle()
            assert user.state.settings.values == lesson.resolve_assignment_settings(user.state.data.current)
        if lesson is lessons.available[-1]:
            assert not user.find_widget("next_lesson").isEnabled()
        else:
            user.click_widget("next_lesson")


@pytest.mark.slow
@pytest.mark.parametrize("number", [number for number in get_lesson_numbers().values() if number[0] != "X"])
def test_every_claim_holds_on_its_page_at_full_length(number, user, monkeypatch):
    monkeypatch.setattr("tests.gui.user.TIMEOUT_SECONDS", 3600)
    user.state.training.queue.set_max_steps_per_second(None)
    user.open_tab("Lessons")
    user.set_fields(lesson=f"{number}.")
    assert walk_lesson(user).count("✓") == len(user.state.lessons.current.claims)
