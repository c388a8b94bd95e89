from math import exp, log, tanh

import pytest

from nnstudio.analysis.backpropagation.state import SMALL_SHAPES
from nnstudio.analysis.backpropagation.step_trace import StepTrace
from nnstudio.lessons.goals.by_hand import is_correct_value, judge_by_hand_goal, parse_typed_number
from nnstudio.lessons.goals.exercises import create_exercise
from nnstudio.lessons.goals.schema import BY_HAND_NAMES
from tests.assignment_files import load_assignment

ALL_VALUES = f"points = 7; by-hand = {list(BY_HAND_NAMES)}"
STUDENT_IDS = [f"s{number}" for number in range(40)]


@pytest.fixture
def lesson(tmp_path):
    return load_assignment(tmp_path, ALL_VALUES)


def compute_by_hand(state, decimals=12, slip=""):
    """Work a 2-2-1 network's step in scalars, rounding every intermediate value. `slip` names a usual mistake."""
    w11, w12, w21, w22, v1, v2, b1, b2, c = state.parameters.tolist()
    (x1, x2), [y], is_tanh = state.x.tolist(), state.y.tolist(), state.settings.activation == "tanh"

    def shorten(value):
        return round(value, decimals)

    def apply_sigmoid(z):
        return shorten(1 / shorten(1 + exp(-z)))

    hidden_z = w11 * x1 + w12 * x2 + b1, w21 * x1 + w22 * x2 + b2
    h1, h2 = (shorten(tanh(z)) if is_tanh else apply_sigmoid(z) for z in hidden_z)
    a = apply_sigmoid(shorten(shorten(v1 * h1) + shorten(v2 * h2) + c * (slip != "no bias")))
    if state.settings.cost == "cross-entropy":
        loss, delta = -log(a if y else 1 - a), a - y
    else:
        loss = (a - y) ** 2 / (1 if slip == "no half" else 2)
        delta = shorten((y - a if slip == "sign" else a - y) * (1 if slip == "no slope" else shorten(a * (1 - a))))
    hidden_delta = shorten(shorten(v1 * delta) * shorten(1 - h1**2 if is_tanh else h1 * (1 - h1)))
    gradient = shorten(hidden_delta * (1 if slip == "no input" else x1))
    new_weight = w11 - {"no rate": 1, "uphill": -0.5}.get(slip, 0.5) * gradient
    values = h1, a, loss, delta, hidden_delta, gradient, new_weight
    return {name: str(shorten(value)) for name, value in zip(BY_HAND_NAMES, values, strict=True)}


def test_the_numbers_of_a_student_never_change(lesson):
    state = create_exercise(lesson.goals[0], lesson, " S1234 ").state
    assert (state.parameters.tolist(), state.x.tolist(), state.y.tolist()) == (
        [1.1, -0.4, -0.7, 0.3, 0.8, 0.4, -0.1, -0.3, -0.5],
        [0.6, -0.6],
        [1.0],
    )


@pytest.mark.parametrize("settings", ["{}", "{ activation = 'tanh', cost = 'cross-entropy' }"])
def test_values_worked_independently_are_correct_even_if_rounded_to_four_decimals(tmp_path, settings):
    lesson = load_assignment(tmp_path, f"{ALL_VALUES}; settings = {settings}")
    [goal] = lesson.goals
    for student_id in STUDENT_IDS:
        exercise = create_exercise(goal, lesson, student_id)
        for name, text in compute_by_hand(exercise.state).items():
            assert exercise.quantities[name].value == pytest.approx(float(text), abs=1e-9)
        for name, text in compute_by_hand(exercise.state, 4).items():
            assert is_correct_value(goal, exercise, name, text), (student_id, name)


def test_the_usual_slips_are_wrong(lesson):
    slips = {
        "no bias": "output",
        "no half": "loss",
        "sign": "output-delta",
        "no slope": "output-delta",
        "no input": "gradient",
        "no rate": "new-weight",
        "uphill": "new-weight",
    }
    [goal] = lesson.goals
    for student_id in STUDENT_IDS:
        exercise = create_exercise(goal, lesson, student_id)
        for slip, name in slips.items():
            assert not is_correct_value(goal, exercise, name, compute_by_hand(exercise.state, 4, slip)[name]), slip


def test_the_numbers_of_another_student_earn_almost_nothing(lesson):
    [goal] = lesson.goals
    values = compute_by_hand(create_exercise(goal, lesson, "author").state, 4)
    assert judge_by_hand_goal(goal, lesson, "AUTHOR", values).state == "met"
    points = [judge_by_hand_goal(goal, lesson, student_id, values).points for student_id in STUDENT_IDS]
    assert sum(points) < 0.02 * goal.points * len(points)


def test_each_value_earns_an_equal_part(lesson):
    [goal] = lesson.goals
    values = compute_by_hand(create_exercise(goal, lesson, "s1").state, 4) | {"loss": "9", "gradient": " "}
    result = judge_by_hand_goal(goal, lesson, "s1", values)
    assert (result.points, result.state) == (5, "partly-met")
    assert result.reason == "5 of 7 values correct. Wrong: loss. Not typed: gradient."
    assert judge_by_hand_goal(goal, lesson, "s1", {"other": "1"}).state == "missing"
    assert "no student ID" in judge_by_hand_goal(goal, lesson, " ", values).reason


def test_a_wider_tolerance_keeps_the_network_and_never_accepts_zero(tmp_path, lesson):
    wide_lesson = load_assignment(tmp_path, f"{ALL_VALUES}; tolerance = 5")
    exercise = create_exercise(goal := wide_lesson.goals[0], wide_lesson, "s1")
    assert (exercise.state.parameters == create_exercise(lesson.goals[0], lesson, "s1").state.parameters).all()
    assert is_correct_value(goal, exercise, "gradient", "1") and not is_correct_value(goal, exercise, "gradient", "0")
    assert not is_correct_value(goal, exercise, "new-weight", str(exercise.initial_weight))


@pytest.mark.parametrize("shape", SMALL_SHAPES)
def test_no_relu_is_dead(tmp_path, shape):
    settings = "{ activation = 'relu' }"
    lesson = load_assignment(tmp_path, f"by-hand = ['gradient']; shape = {list(shape)}; settings = {settings}")
    for student_id in STUDENT_IDS[:3]:
        assert StepTrace(create_exercise(lesson.goals[0], lesson, student_id).state).gradient.all()


def test_numbers_are_parsed_as_users_type_them():
    for text in ("-0.25", "−0,25", " – 0,250 ", "-.25", "-2.5e-1", "－０．２５", "-0,250\u202f0"):
        assert parse_typed_number(text) == -0.25, text
    for text in ("", "-", "nan", "inf", "1e999", "1_0", "0,2,5", "1/4", "1" * 500):
        assert parse_typed_number(text) is None, text
