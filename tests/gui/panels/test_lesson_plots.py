"""A lesson page decides which descent paths and which plots are shown."""

import pytest

from nnstudio.lessons.schema import load_lesson

LESSON = """
title = "Plots"
data = "points:moons"
preset = "points"
neuron-data = "six-points"
settings = { hidden = "none", epochs = 2 }
runs = [
    { label = "plain", neuron = [-3, 4], settings = { cost = "cross-entropy", optimizer = "sgd", learning-rate = 1 } },
    { label = "Adam", neuron = [-3, 4], settings = { cost = "cross-entropy", optimizer = "adam", learning-rate = 1 } },
    { label = "baseline", settings = { batch-size = 120 } },
    { label = "small", settings = { batch-size = 10 } },
]
pages = [
    { title = "Paths", views = ["landscape"], train = ["plain", "Adam"], show = ["plain", "Adam"] },
    { title = "Own", views = ["landscape"], show = ["plain"], controls = ["learning-rate"] },
    { title = "Small", views = ["batch-loss"], train = ["small"] },
    { title = "Both", views = ["loss"], sets = ["train"], train = ["baseline"] },
]
"""


@pytest.fixture
def lessons(user, tmp_path):
    (path := tmp_path / "plots.toml").write_text(LESSON, encoding="utf-8")
    user.open_tab("Lessons")
    user.state.lessons.add_lesson(load_lesson(str(path)))
    user.wait_until_idle()
    return user.state.lessons


def click_and_wait(user, object_name):
    user.click_widget(object_name)
    user.wait_until_idle()


def test_paths_appear_when_their_page_is_trained(user, lessons):
    descent = user.window.costs.descent
    assert descent.contour_map.isVisible() and descent.contour_map.start == (-3, 4) and not descent.paths
    click_and_wait(user, "start_lesson")
    paths = {key.label: path for key, path in descent.paths.items()}
    assert list(paths) == ["plain", "Adam"]
    assert paths["Adam"]["weight"][1] == pytest.approx(-2)  # Adam's first step has magnitude η

    click_and_wait(user, "next_lesson")
    user.set_fields(learning_rate=0.5)
    user.wait_until_idle()
    plain_key, own_key = descent.paths
    assert plain_key.label == "plain" and own_key.label.endswith("η = 0.5")


def test_a_page_shows_only_its_plots_and_sets_with_the_baseline_first(user, lessons):
    plots = user.window.curves.plots
    lessons.open_page(2)
    user.wait_until_idle()
    click_and_wait(user, "start_lesson")
    assert [name for name, plot in plots.items() if plot.isVisible()] == ["batch-loss"]
    click_and_wait(user, "next_lesson")
    click_and_wait(user, "start_lesson")
    assert [name for name, plot in plots.items() if plot.isVisible()] == ["loss"]
    assert [line.key.label for line in plots["loss"].chart.lines] == ["baseline, training", "small, training"]
