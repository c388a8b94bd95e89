"""What the window shows beside a lesson and after Stop, and the work that it must not repeat."""

from dataclasses import replace
from threading import current_thread, main_thread

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QWidget

from nnstudio.gui.app.style import apply_style
from nnstudio.gui.models import transfer
from nnstudio.nn.backbone import Backbone
from nnstudio.training.presets import load_preset
from tests.backbone import hub, write_photos  # noqa: F401


def test_assignment_has_curves_in_place_of_tiles_and_a_number_in_grading(user):
    user.open_tab("Lessons")
    user.set_fields(lesson="X1")
    user.wait_until_idle()
    assert user.window.curves.isVisible() and not user.window.tiles.isVisible()
    user.open_tab("Settings")
    assert user.window.tiles.isVisible()
    user.trigger_action("grade")
    assert user.find_widget("graded_assignment").currentText() == "X1. Around a circle"


def test_a_continued_run_of_a_lesson_is_plotted(user):
    user.open_tab("Lessons")
    user.state.training.queue.set_max_steps_per_second(None)
    user.go_to_lesson_page(next(page.title for page in user.state.lessons.current.pages if page.trained_labels))
    user.wait_until_idle()
    user.trigger_action("train")
    user.wait_until_idle()
    user.open_tab("Settings")
    user.state.training.continue_run(user.runs[0], {"epochs": "1"})
    user.wait_until_idle()
    assert user.runs[-1].is_continuation and user.runs[-1].id in user.state.runs.checked_ids


class StyleChangeCounter(QWidget):
    change_count = 0

    def changeEvent(self, event):
        self.change_count += event.type() == QEvent.Type.StyleChange


def test_the_cost_of_restyling_a_widget_does_not_grow_with_its_depth(qtbot, qapp):
    widgets, font = [StyleChangeCounter()], qapp.font()
    for _ in range(10):
        widgets.append(StyleChangeCounter(widgets[-1]))
    qtbot.addWidget(widgets[0])
    widgets[0].show()
    for _ in range(2):
        apply_style("light", font.pointSizeF(), False)
    qapp.setStyleSheet("")
    assert widgets[-1].change_count == widgets[1].change_count > 0


def test_backbone_does_not_run_for_each_report_and_stop_is_acknowledged(hub, user, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(transfer, "load_preset", lambda name: replace(load_preset(name), image_size=(36, 36)))
    user.drop_files(write_photos(tmp_path / "photos"))
    user.wait_until_idle()
    user.click_widget("use_transfer")
    user.set_fields(epochs=100_000)
    user.trigger_action("train")
    user.wait_until_idle()
    user.click_widget("download_backbone")
    network = user.state.active_network
    user.wait_until(lambda: network.run.is_active and network.run.step_count)
    user.open_tab("Network")
    user.click_widget("sample")
    threads, reports, forward = [], [], Backbone.forward
    monkeypatch.setattr(Backbone, "forward", lambda self, x: threads.append(current_thread()) or forward(self, x))
    network.changed.connect(lambda: reports.append(network.run))
    user.wait_until(lambda: len(reports) >= 6)
    assert threads.count(main_thread()) <= 1

    user.state.training.queue.stop()
    assert user.find_widget("stage").text() == "Stopping…"
    user.wait_until_idle()
    assert user.find_widget("stage").text().startswith("Stopped")
