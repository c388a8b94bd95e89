"""A lesson page shows only its views, and presentation mode enlarges the subject."""

import json

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from nnstudio.gui.app.pages import Page
from nnstudio.gui.app.plots_card import CURVE_VIEWS
from nnstudio.gui.app.stage import VIEW_PAGES
from nnstudio.lessons.pages import CENTER_VIEWS, INPUT_VIEWS, VIEWS
from tests.gui.user import LEFT_BUTTON


def open_lesson_page(user, directory, views, data_line=""):
    path = directory / "lesson.toml"
    path.write_text(
        f'title = "Staged"\n{data_line}\n[[pages]]\ntitle = "Page"\ntext = "Text."\nviews = {json.dumps(views)}\n'
    )
    user.drop_files(path)
    user.wait_until_refreshed()
    assert user.message == ""


def measure_card_areas(user):
    cards = user.window.cards.cards
    return {name: card.width() * card.height() for name, card in cards.items() if card.isVisible() and name != "left"}


def test_every_lesson_view_has_a_card():
    assert set(VIEW_PAGES) == set(CENTER_VIEWS)
    assert {*VIEW_PAGES, *CURVE_VIEWS, *INPUT_VIEWS, "runs"} == set(VIEWS)


def test_a_lesson_page_shows_only_its_views_and_the_first_is_largest(user, tmp_path):
    for views, expected_cards in [
        (["input"], ["draw"]),
        (["input", "network", "loss"], ["draw", "centre", "plots"]),
        (["network", "input"], ["centre", "draw"]),
        (["loss", "input"], ["plots", "draw"]),
        (["accuracy", "layers"], ["plots", "centre"]),
        (["steps"], ["centre"]),
    ]:
        open_lesson_page(user, tmp_path, views)
        areas = measure_card_areas(user)
        assert set(areas) == set(expected_cards), views
        assert max(areas, key=areas.get) == expected_cards[0], views
        assert not user.window.views.tabs.isVisible() and not user.window.legend.isVisible()
        assert user.window.cards.cards["left"].width() == 320


def test_the_settings_tab_restores_the_layout_and_a_dragged_splitter(user, tmp_path):
    user.open_tab("Data")
    handle = user.window.cards.cards["draw"].parent().handle(1)
    initial_areas = measure_card_areas(user)
    QTest.mousePress(handle, LEFT_BUTTON, pos=QPoint(2, 20))
    QTest.mouseMove(handle, QPoint(-60, 20))
    QTest.mouseRelease(handle, LEFT_BUTTON)
    dragged_areas = measure_card_areas(user)
    assert dragged_areas["draw"] > initial_areas["draw"]
    open_lesson_page(user, tmp_path, ["input", "pixels"])
    user.open_tab("Settings")
    user.wait_until_refreshed()
    assert measure_card_areas(user) == dragged_areas
    assert user.window.views.current is Page.DATA and not user.window.views.is_tab_visible(Page.PIXELS)


def test_a_shortcut_reaches_a_view_that_the_lesson_page_hides(user, tmp_path):
    open_lesson_page(user, tmp_path, ["input"])
    user.press_shortcut("Ctrl+4")
    assert user.window.data.isVisible() and user.window.views.tabs.isVisible() and user.window.lessons.isVisible()
    user.press_shortcut("Ctrl+3")
    assert set(measure_card_areas(user)) == {"draw"}


@pytest.mark.parametrize("is_lesson", [False, True])
def test_presentation_enlarges_the_boundary_beside_its_network(user, tmp_path, is_lesson):
    user.set_fields(data="Moons")
    user.wait_until_idle()
    user.state.training.queue.set_max_steps_per_second(None)
    user.set_fields(epochs=2)
    user.click_widget("train")
    user.wait_until_idle()
    if is_lesson:
        open_lesson_page(user, tmp_path, ["input", "network"], 'data = "points:moons"')
    default_width = user.find_widget("boundary").square.width()
    user.press_shortcut("F9")
    user.wait_until_refreshed()
    assert user.find_widget("boundary").square.width() >= (1.05 if is_lesson else 1.5) * default_width
    assert user.find_widget("network_view").isVisible()


def test_presentation_hides_the_settings_until_they_are_requested(user):
    default_size = user.find_widget("network_view").size()
    user.press_shortcut("F9")
    user.wait_until_refreshed()
    size = user.find_widget("network_view").size()
    assert size.width() > default_size.width() and size.height() > default_size.height()
    assert user.find_widget("canvas").isVisible() and not user.window.settings.isVisible()
    user.click_widget("show_settings")
    assert user.window.settings.isVisible()
    QTest.keyClick(user.find_widget("show_settings"), Qt.Key.Key_Space)
    assert not user.window.settings.isVisible()
    user.press_shortcut("Ctrl+,")
    assert user.window.settings.isVisible()
