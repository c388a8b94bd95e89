from copy import replace
from typing import ClassVar

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nnstudio.analysis.run_summaries import RunGroup
from nnstudio.gui.panels.run_legend import COLOR_ROLE, format_group_score
from nnstudio.storage.run_file import open_model
from nnstudio.tasks.base import Metric
from nnstudio.tasks.classification import ClassificationTask


def test_list_shows_every_variant_and_a_cost_keeps_its_color(user):
    def read_legend():
        view = user.find_widget("run_list")
        indices = [view.model().index(row, 0) for row in range(view.model().rowCount())]
        visible_indices = [index for index in indices if view.viewport().rect().contains(view.visualRect(index))]
        return {index.data(): index.data(COLOR_ROLE) for index in visible_indices}

    user.compare_costs()
    user.wait_until(lambda: len(read_legend()) == 3)
    comparison_colors = read_legend()
    user.click_widget("stop")
    user.wait_until_idle()
    user.open_tab("Lessons")
    user.set_fields(lesson="3.")
    lesson = user.state.lessons.current  # as one page, so that all its runs are plotted together
    user.state.lessons.add_lesson(lesson.model_copy(update={"declared_pages": []}))
    user.click_widget("start_lesson")
    names = lesson.labels
    user.wait_until(lambda: names[-1] in read_legend())
    assert list(read_legend())[:7] == names
    assert len({read_legend()[name] for name in names}) == 7
    assert [read_legend()[name] for name in (names[0], names[1], names[-1])] == list(comparison_colors.values())


def test_run_keeps_its_color_across_deletions_and_restarts(launch):
    user = launch()
    first, *others = (user.train_small_run(epochs=1) for _ in range(3))
    colors = [user.state.runs.colors.get_color(run) for run in others]
    user.state.runs.delete_runs([first.id])
    user.window.close()
    user = launch()
    user.wait_until_idle()
    assert [line.key.color_index for line in user.window.curves.plots["loss"].chart.lines[::2]] == colors == [1, 2]


def test_clicking_the_marker_unchecks_the_run(user):
    first, _ = user.train_small_run(), user.train_small_run(seed=1)
    user.click_cell(user.find_widget("run_list"), 0, x=10)
    assert user.state.runs.checked_ids == {first.id}
    QTest.keyClick(user.find_widget("run_list"), Qt.Key.Key_Space)
    assert len(user.state.runs.checked_ids) == 2


class ErrorTask(ClassificationTask):
    metrics: ClassVar = (Metric("error", "Error", higher_is_better=False),)


@pytest.mark.parametrize(
    ("status", "seed_metrics", "expected"),
    [
        ("finished", [{"validation_error": 1}, {"validation_error": 2}], "1.5"),
        ("finished", [{"test_error": 3}], "test 3"),
        ("diverged", [{"test_error": 3}], "diverged"),
        ("stopped", [{}], ""),
    ],
)
def test_score_uses_the_metric_and_format_of_the_task(status, seed_metrics, expected):
    run = open_model(None)
    run = replace(run, task=ErrorTask(classes=run.task.classes), status=status)
    group = RunGroup(tuple(replace(run, metrics=metrics) for metrics in seed_metrics))
    assert format_group_score(group, "validation") == expected
