import pytest
from PySide6.QtCore import QSettings

from nnstudio.data.dataset import load_dataset
from nnstudio.gui.models.run_colors import RunColors
from nnstudio.lessons.schema import load_lesson


@pytest.mark.parametrize("name", ["xor", "softmax-regression", "costs-and-outputs", "overfitting", "wrong-labels"])
def test_runs_from_different_pages_have_different_colors(name, tmp_path):
    lesson, colors = load_lesson(name), RunColors(QSettings(str(tmp_path / "window.ini"), QSettings.Format.IniFormat))
    dataset, color_indices = load_dataset(lesson.source), set()
    for page in lesson.pages:
        runs = lesson.plan_training(dataset, page.trained_labels).runs
        colors.assign_colors(runs)
        color_indices |= {colors.get_color(run) for run in runs}
    assert len(color_indices) == len(lesson.variants)
