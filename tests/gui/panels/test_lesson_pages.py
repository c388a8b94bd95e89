import json

import pytest
from PySide6.QtTest import QTest

from nnstudio.storage.lesson_progress import get_progress_path
from tests.gui.test_hand_in import MARKUP_TEXT, ParsedPage
from tests.helpers import SEVEN
from tests.paged_lesson import PAGED_LESSON


@pytest.fixture
def open_lesson(launch, tmp_path):
    """Return a function that opens a window on `PAGED_LESSON`, and returns its `User`."""
    (tmp_path / "paged.toml").write_text(PAGED_LESSON)

    def open_window():
        user = launch()
        user.choose_file("open_toml", tmp_path / "paged.toml")
        user.wait_until_idle()
        return user

    return open_window


def train_page(user, title):
    user.go_to_lesson_page(title)
    user.click_widget("start_lesson")
    user.wait_until_idle()


def get_visible_text(user, object_name):
    widget = user.find_widget(object_name)
    return widget.text() if widget.isVisible() else ""


def list_plotted_names(user):
    return sorted({run.variant or user.state.runs.get_name(run) for run in user.state.runs.shown})


def test_a_page_is_ticked_only_by_its_own_action(open_lesson):
    user = open_lesson()
    view = user.window.lessons.page_view
    assert view.text.toPlainText() == "Draw a digit, <b>now</b>."
    assert user.find_widget("page_formulas").accessibleName() == "z = w_1 x_1 + b"
    assert not user.find_widget("previous_page").isEnabled() and not view.start_button.isVisible()
    user.state.notifier.report_action("ablate")
    assert (get_visible_text(user, "page_task"), view.status.icon.is_done) == ("Draw on the canvas", False)
    user.draw_strokes(SEVEN)
    assert (get_visible_text(user, "page_task"), view.status.icon.is_done) == ("You drew one", True)


def test_a_page_replaces_other_data_and_settings(open_lesson):
    user = open_lesson()
    user.open_tab("Settings")
    assert user.state.lessons.views == ()
    user.state.points.select_point_set("xor")
    user.wait_until_idle()
    user.set_fields(epochs=77)
    user.open_tab("Lessons")
    settings = user.state.settings.values
    assert user.state.data.current.is_mnist and (settings.epochs, settings.learning_rate) == (2, 0.001)
    assert user.state.active_network.choice == "untrained"
    user.go_to_lesson_page("Fast")
    assert user.state.settings.values.learning_rate == 0.5


def test_claims_and_the_outcome_appear_once_their_runs_have_ended(open_lesson):
    user = open_lesson()
    claims = user.window.lessons.page_view.claims
    user.go_to_lesson_page("Vote")
    user.click_widget("answer_1")
    train_page(user, "Slow")
    assert [run.variant for run in user.runs] == ["slow", "slow"]
    assert "Slow learns little" in claims.toPlainText() and "Fast" not in claims.toPlainText()
    user.go_to_lesson_page("Vote")
    assert not user.find_widget("answer_2").isEnabled() and not get_visible_text(user, "prediction_outcome")
    user.go_to_lesson_page("Fast")
    assert not claims.isVisible()
    user.click_widget("train")  # the toolbar's button does the same as the page's
    user.wait_until_idle()
    assert list_plotted_names(user) == ["fast", "slow"]
    assert get_visible_text(user, "prediction_outcome") == "Not this time. It came out: The fast one."
    assert get_visible_text(user, "outcome") == "1 of 1 claims hold" and "Fast wins" in claims.toPlainText()


def test_an_own_run_joins_the_baselines_and_is_named_for_its_cost(open_lesson):
    user = open_lesson()
    user.go_to_lesson_page("Your turn")
    assert get_visible_text(user, "start_lesson") == "Train the skipped runs"
    user.click_widget("start_lesson")
    user.wait_until_idle()
    assert list_plotted_names(user) == ["fast"] and not user.window.lessons.page_view.status.icon.is_done
    user.set_fields(page_cost="absolute")
    user.click_widget("start_lesson")
    user.wait_until_idle()
    assert list_plotted_names(user) == ["fast", "yours: absolute"]
    assert user.runs[-1].settings.cost == "absolute" and user.window.lessons.page_view.status.icon.is_done

    user.open_tab("Settings")
    user.set_fields(cost="quadratic")
    user.click_widget("train")
    user.wait_until_idle()
    assert list_plotted_names(user) == ["fast", "yours: absolute", "yours: quadratic"]


def test_progress_survives_a_restart_and_reset_hides_the_rehearsal(open_lesson):
    user = open_lesson()
    user.draw_strokes(SEVEN)
    user.go_to_lesson_page("Vote")
    user.click_widget("answer_2")
    train_page(user, "Fast")  # with the skipped "slow"
    user.go_to_lesson_page("Explain")
    QTest.keyClicks(user.find_widget("written_answer"), "Small steps")
    user.window.close()
    stored = json.loads(get_progress_path().read_text())["lessons"]["Two rates"]
    assert stored == {
        "page": "Explain",
        "done": ["Draw", "Fast"],
        "prediction": "The fast one.",
        "answers": {"Why was <i>slow</i> slow?": "Small steps"},
    }

    user = open_lesson()
    assert user.find_widget("written_answer").toPlainText() == "Small steps"
    user.go_to_lesson_page("Vote")
    assert get_visible_text(user, "prediction_outcome") == "You were right. It came out: The fast one."
    user.click_widget("reset_lesson")
    user.click_widget("accept")
    assert user.state.lessons.page_index == 0
    for _ in range(2):
        lessons = user.state.lessons
        for page in lessons.current.pages:
            user.go_to_lesson_page(page.title)
            assert not lessons.is_page_done(page) and not user.state.runs.shown
            assert not get_visible_text(user, "prediction_outcome") and not get_visible_text(user, "outcome")
            assert len(user.runs) == 4 and ("runs" not in page.views or not user.window.legend.groups)
        assert user.find_widget("written_answer").toPlainText() == ""
        user.window.close()
        user = open_lesson()
    user.go_to_lesson_page("Vote")
    assert user.find_widget("answer_2").isEnabled() and not user.find_widget("answer_2").isChecked()


def test_a_lesson_named_at_launch_plots_its_stored_runs(open_lesson, launch, tmp_path):
    user = open_lesson()
    train_page(user, "Slow")
    user.window.close()
    user = launch(tmp_path / "paged.toml")
    user.wait_until_idle()
    assert list_plotted_names(user) == ["slow"] and user.state.active_network.run.variant == "slow"


def test_reset_stops_the_training(open_lesson):
    user = open_lesson()
    user.go_to_lesson_page("Slow")
    user.click_widget("step")
    user.wait_until(lambda: any(run.step_count for run in user.runs))
    user.click_widget("reset_lesson")
    user.wait_until_idle()
    assert not user.state.runs.shown and not user.state.lessons.runs


def test_two_windows_keep_each_others_progress(open_lesson):
    first, second = open_lesson(), open_lesson()
    first.go_to_lesson_page("Explain")
    QTest.keyClicks(first.find_widget("written_answer"), "Mine")
    first.window.close()
    second.draw_strokes(SEVEN)
    second.window.close()
    progress = open_lesson().state.lessons.progress
    assert (list(progress.answers.values()), progress.done_titles) == (["Mine"], ["Draw"])


def test_a_damaged_progress_file_is_reported_and_kept(user):
    get_progress_path().parent.mkdir(exist_ok=True)
    get_progress_path().write_text('{"lessons": 3}')
    user.open_tab("Lessons")
    assert "damaged" in user.message and user.state.lessons.page_index == 0
    assert [path.read_text() for path in get_progress_path().parent.glob("*.damaged")] == ['{"lessons": 3}']


def test_a_hand_in_has_the_answers_as_text_and_the_runs_of_every_page(open_lesson, tmp_path):
    user = open_lesson()
    train_page(user, "Fast")
    user.go_to_lesson_page("Explain")
    QTest.keyClicks(user.find_widget("written_answer"), MARKUP_TEXT)
    user.go_to_lesson_page("Your turn")  # which plots only "fast"
    user.trigger_action("hand_in")
    user.click_widget("accept")
    user.choose_file(None, tmp_path / "mine.html")
    page = ParsedPage(tmp_path / "mine.html")
    assert {MARKUP_TEXT, "Why was <i>slow</i> slow?", "2 of 2 claims hold", "z = w_1 x_1 + b"} <= set(page.text_nodes)
    assert not {"script", "i"} & set(page.tags)
