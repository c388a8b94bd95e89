"""The limits of a goal, on runs with residual blocks or a backbone."""

from copy import replace

import pytest

from nnstudio.lessons.goals.eligibility import find_limit_problem
from tests.assignment_files import load_assignment
from tests.helpers import plan_small_run

GOAL = 'figure = "test-accuracy"; at-least = 80; max-layers = 2'


@pytest.mark.parametrize(
    ("hidden", "expected"),
    [
        (("res4:s2", "gap"), ""),
        ((4, "res5"), "The run has 3 hidden layers; the limit is 2."),
        (("resnet18",), "The run is built on a pretrained backbone, and the assignment's network is not."),
    ],
)
def test_a_block_is_two_layers_and_a_backbone_must_be_the_assignments(small_mnist, tmp_path, hidden, expected):
    lesson = load_assignment(tmp_path, GOAL, header="[settings]\nvalidation-size = 100")
    run = plan_small_run(small_mnist)
    run = replace(run, settings=run.settings.with_changes({"hidden": hidden}))
    assert find_limit_problem(run, lesson.goals[0], lesson, small_mnist) == expected
