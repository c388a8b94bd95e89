from argparse import Namespace

import pytest

from nnstudio.cli.lesson import run_lesson_command
from nnstudio.lessons.goals.figures import FigureJudge
from nnstudio.storage.loading import load_dataset
from tests.assignment_files import load_assignment
from tests.helpers import make_fruit_rows, raises_input_error, write_rows

FIGURE = 'figure = "test-accuracy"; at-least = 95'
BY_HAND = 'by-hand = ["loss"]'


def test_goals_need_no_text_runs_pages_or_view(tmp_path):
    lesson = load_assignment(tmp_path, f"{FIGURE}; points = 2", f"{BY_HAND}; points = 0.5", "written = true")
    assert [goal.kind for goal in lesson.goals] == ["figure", "by-hand", "written"]
    assert (lesson.is_assignment, lesson.max_score, lesson.preset) == (True, 3.5, "points")


@pytest.mark.parametrize(
    ("goal", "key", "detail"),
    [
        ("points = 1", "goals[2]:", "none"),
        ("written = false", "goals[2]:", "none"),
        (f"{FIGURE}; written = true", "goals[2]:", "figure and written"),
        ('figure = "test-accuracy"', "goals[2].at-least:", "at-most"),
        ('figure = "test-accuracy"; at-least = "high"', "goals[2].at-least:", "high"),
        ('figure = "test-accuracy"; at-least = 0.95', "goals[2].at-least:", "percent"),
        ('figure = "test-accuracy"; at-least = nan', "goals[2].at-least:", "finite"),
        ('figure = "test-acuracy"; at-least = 95', "goals[2].figure:", "Did you mean test-accuracy?"),
        ('figure = "test-rmse"; at-most = 1', "goals[2].figure:", "classification"),
        (f"{FIGURE}; at-most = 90", "goals[2].at-most:", "below at-least"),
        (f"{FIGURE}; max-parameters = 0", "goals[2].max-parameters:", "not 0"),
        (f'{FIGURE}; may-change = ["hidden", "epoch"]', "goals[2].may-change[2]:", "Did you mean epochs?"),
        (f"{FIGURE}; tolerance = 0.1", "goals[2].tolerance:", "by-hand"),
        ("written = true; points = true", "goals[2].points:", "number"),
        ("written = true; max-epochs = 3", "goals[2].max-epochs:", "figure"),
        ('by-hand = ["loss", "delta"]', "goals[2].by-hand[2]:", "delta"),
        ('by-hand = ["loss", "loss"]', "goals[2].by-hand:", "twice"),
        ('by-hand = ["hidden-delta"]; shape = [2, 1]', "goals[2].by-hand:", "hidden layer"),
        (f"{BY_HAND}; shape = [9, 9]", "goals[2].shape:", "[2, 2, 1]"),
        (f"{BY_HAND}; settings = {{ epochs = 3 }}", "goals[2].settings:", "epochs"),
        (f"{BY_HAND}; settings = {{ cost = 'nll' }}", "goals[2].settings:", "softmax"),
        (f"{BY_HAND}; settings = {{ learning-rate = 0.001 }}", "goals[2].settings:", "learning-rate"),
    ],
)
def test_a_mistake_is_named_by_its_key(tmp_path, goal, key, detail):
    with raises_input_error("invalid-value", key, detail):
        load_assignment(tmp_path, "written = true", goal)


def test_a_misspelt_key_is_named(tmp_path):
    with raises_input_error("unknown-key", "goals[1].max-params"):
        load_assignment(tmp_path, f"{FIGURE}; max-params = 4")


def test_a_figure_must_suit_a_file_once_it_has_been_read(tmp_path):
    write_rows(tmp_path / "fruit.csv", make_fruit_rows())
    lesson = load_assignment(tmp_path, 'figure = "test-r2"; at-least = 0.5', header='data = "fruit.csv"')
    with raises_input_error("invalid-value", "goals[1].figure", "test-accuracy"):
        FigureJudge(lesson, load_dataset(lesson.source), "test")


def test_the_digest_follows_the_bounds_and_the_data_but_not_the_points_or_the_directory(tmp_path):
    def get_digest(goal, header='data = "a.csv"', directory=tmp_path):
        return load_assignment(directory, goal, header=header).goal_digest

    (other_directory := tmp_path / "other").mkdir()
    assert get_digest(FIGURE) == get_digest(f"{FIGURE}; points = 5", directory=other_directory)
    others = get_digest(f"{FIGURE}; max-layers = 1"), get_digest(FIGURE, 'data = "b.csv"'), get_digest(f"{FIGURE}.5")
    assert len({get_digest(FIGURE), *others}) == 4


def test_the_lesson_command_prints_the_goals(tmp_path, capsys):
    load_assignment(tmp_path, f"{FIGURE}; points = 2; max-parameters = 40", "written = true")
    assert run_lesson_command(Namespace(name=str(tmp_path / "assignment.toml"), json=False)) == 0
    output = capsys.readouterr().out
    assert "Goal 1 (2 points): A goal\n    test-accuracy at least 95%; at most 40 parameters" in output
    assert "Goal 2 (1 point)" in output
