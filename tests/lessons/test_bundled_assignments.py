"""The course's assignments can be solved, and their starting settings solve nothing."""

import pytest

from nnstudio.lessons.goals.exercises import create_exercise
from nnstudio.lessons.goals.figures import judge_figure_goals
from nnstudio.lessons.schema import get_lesson_numbers, load_lesson
from nnstudio.storage.loading import load_dataset
from nnstudio.training.planning import plan_run
from nnstudio.training.settings import resolve_setting_name
from tests.helpers import train_to_end

# For each figure goal, in order: changes to the starting settings. They were chosen on validation data.
SOLUTIONS = {
    "circle": [{"made-inputs": "x1x1,x2x2"}, {"hidden": [3]}],
    "find-the-rate": [{"learning-rate": 0.5}],
    "one-step": [],
    "past-the-outliers": [{"hidden": [8]}, {"hidden": [8], "cost": "absolute"}],
    "few-images": [{"distortion": 1}],
    "small-network": [{"hidden": "conv8:5,pool,conv16:5,pool"}],
    "robust-cost": [{"cost": "absolute"}],
    "deep-network": [
        {"activation": "tanh", "init": "xavier"},
        {"batch-norm": True, "learning-rate": 0.5, "schedule": "linear"},
    ],
    "invent-names": [{"hidden": "embed16,64", "context": 3}, {"hidden": "embed8,32", "context": 3}],
}
FAST_ASSIGNMENTS = ("circle", "past-the-outliers")
MIN_ACCURACY_MARGIN = 2.5  # in percentage points
MAX_RMSE_FRACTION = 0.85  # of the bound
MIN_LOSS_MARGIN = 0.1  # in nats a character

for_each_assignment_and_seed = pytest.mark.parametrize(
    ("name", "seed"),
    [
        pytest.param(name, seed, marks=[] if name in FAST_ASSIGNMENTS and seed == 0 else pytest.mark.slow)
        for name, solutions in SOLUTIONS.items()
        if solutions
        for seed in range(3)
    ],
)


def train_and_judge(lesson, changes):
    """Return the figure goals' results by goal index: on the validation split, and on the test split."""
    dataset = load_dataset(lesson.source)
    changes = {resolve_setting_name(key): value for key, value in changes.items()}
    run = train_to_end(plan_run(lesson.resolve_assignment_settings(dataset, changes), dataset), dataset)
    return [judge_figure_goals(lesson, [run], dataset, split) for split in ("validation", "test")]


def test_the_numbers_with_an_x_are_the_assignments_and_each_figure_goal_has_a_solution():
    lessons = {number: load_lesson(number) for number in get_lesson_numbers().values()}
    assert all(lesson.is_assignment == number.startswith("X") for number, lesson in lessons.items())
    goal_counts = {
        lesson.name: sum(goal.kind == "figure" for goal in lesson.goals) for lesson in lessons.values() if lesson.goals
    }
    assert goal_counts == {name: len(solutions) for name, solutions in SOLUTIONS.items()}


@pytest.mark.parametrize("name", SOLUTIONS)
def test_each_goal_states_its_bounds_and_limits(name):
    for goal in load_lesson(name).goals:
        values = [goal.minimum, goal.maximum, goal.max_parameters, goal.max_epochs, goal.max_train_size]
        assert [value for value in values if value is not None and f"{value:,g}" not in goal.text] == []


@for_each_assignment_and_seed
def test_each_solution_meets_its_goal_with_a_margin(name, seed):
    lesson = load_lesson(name)
    goals = {index: goal for index, goal in enumerate(lesson.goals) if goal.kind == "figure"}
    for (index, goal), changes in zip(goals.items(), SOLUTIONS[name], strict=True):
        validation, test = (results[index] for results in train_and_judge(lesson, changes | {"seed": seed}))
        assert (validation.state, test.state) == ("met", "met"), (validation, test)
        if goal.figure == "test-accuracy":
            assert validation.value >= goal.minimum + MIN_ACCURACY_MARGIN
        elif goal.figure == "test-loss":
            assert validation.value <= goal.maximum - MIN_LOSS_MARGIN
        else:
            assert validation.value <= goal.maximum * MAX_RMSE_FRACTION


@for_each_assignment_and_seed
def test_the_starting_settings_are_eligible_but_meet_no_goal(name, seed):
    for results in train_and_judge(load_lesson(name), {"seed": seed}):
        assert {(result.state, result.value is not None) for result in results.values()} == {("not-met", True)}


def test_submit_and_grade_take_a_bundled_name_or_number(nnstudio):
    lesson = load_lesson("one-step")
    quantities = create_exercise(lesson.goals[0], lesson, "s1").quantities
    flags = " ".join(f"--answer 1.{name}={quantity.value:.4f}" for name, quantity in quantities.items())
    for student_id in ("s1", "s2"):  # s2 copies the numbers of s1
        nnstudio(f"submit one-step --student-id {student_id} --out {student_id}.html {flags}")
    assert [nnstudio(f"grade X3 {student_id}.html --json")[0]["score"] for student_id in ("s1", "s2")] == [7, 0]
