from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.helpers import LESSON

RELEASED_NEURON_LESSON = Path(__file__).parents[2] / "storage" / "version_2" / "neuron-lesson.toml"


def test_custom_lesson_runs_is_checked_and_survives_a_restart(launch, tmp_path):
    (tmp_path / "mine.toml").write_text(LESSON)
    for is_first_launch in (True, False):
        user = launch()
        user.choose_file("open_toml", tmp_path / "mine.toml")
        panel = user.window.lessons
        assert panel.page_view.text.toPlainText() == "Two rates, <b>compared</b>."
        if is_first_launch:
            user.click_widget("start_lesson")
        user.wait_until(lambda panel=panel: panel.outcome.text() == "1 of 1 claims hold")
        user.wait_until_idle()
        assert [line.y[0] for line in user.window.curves.plots["accuracy"].chart.lines if line.is_reference] == [0.8]
        assert user.state.settings.values == user.runs[1].settings
        user.window.close()


def test_the_list_has_a_heading_for_each_week_which_the_keyboard_skips(user):
    user.drop_files(RELEASED_NEURON_LESSON)
    combo_box = user.find_widget("lesson")
    texts = [combo_box.itemText(row) for row in range(combo_box.count())]
    assert texts[:2] == ["Week 1: A line, and a neuron", "R1. A line through points"]
    assert texts[-4:] == ["Week 12: Attention", "21. Attention", "Your files", combo_box.currentText()]
    user.set_fields(lesson="B.")
    QTest.keyClick(combo_box, Qt.Key.Key_Down)
    assert (user.state.lessons.current.name, combo_box.currentText()) == ("xor", "C. The XOR puzzle")


def test_a_neuron_lesson_without_pages_is_checked_at_once(user):
    user.drop_files(RELEASED_NEURON_LESSON)
    user.wait_until_idle()
    assert user.find_widget("start_lesson").text() == "Watch it learn" and user.find_widget("contours").isVisible()
    assert user.find_widget("outcome").text() == "1 of 1 claims hold"


def test_a_neuron_is_shown_only_after_its_page_has_trained_it(user):
    user.open_tab("Lessons")
    user.set_fields(lesson="1.")
    user.go_to_lesson_page("Start it badly wrong")
    user.click_widget("answer_1")
    user.go_to_lesson_page("Saturation")
    assert user.state.lessons.shown_labels == [] and not user.find_widget("prediction_outcome").isVisible()
    user.click_widget("start_lesson")
    user.wait_until_idle()
    assert user.state.lessons.shown_labels == ["quadratic"] and user.find_widget("prediction_outcome").isVisible()
    user.click_widget("reset_lesson")
    user.go_to_lesson_page("Saturation")
    assert user.state.lessons.shown_labels == [] and not user.find_widget("prediction_outcome").isVisible()


def test_a_stopped_lesson_is_not_checked_and_a_comparison_does_not_inherit_its_sizes(user, tmp_path):
    (tmp_path / "mine.toml").write_text(LESSON.replace("epochs = 3", "epochs = 40000").replace("seeds = 2", ""))
    user.drop_files(tmp_path / "mine.toml")
    user.click_widget("start_lesson")
    user.wait_until(lambda: any(run.epoch for run in user.runs))
    user.click_widget("stop")
    user.wait_until(lambda: user.find_widget("outcome").text().startswith("Not checked"))
    assert user.find_widget("epochs").text() == "40000"
    user.compare_costs()
    assert (user.runs[-1].settings.epochs, user.runs[-1].split_sizes.train) == (10, 50_000)


def test_shift_view_plots_accuracy_against_distance(user, tmp_path):
    (tmp_path / "mine.toml").write_text(LESSON.replace("seeds = 2", "view = 'shift'"))
    user.drop_files(tmp_path / "mine.toml")
    user.click_widget("start_lesson")
    user.wait_until(lambda: len(user.window.shift.plot.chart.lines) == 2)
    accuracies = user.window.shift.plot.chart.lines[1].y
    assert accuracies[0] == user.runs[1].get_final_metric("test_accuracy") > 2 * accuracies[-1]
