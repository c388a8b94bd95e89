"""The small network of a by-hand goal. Its numbers follow from the student's ID and the goal.

They are drawn from SHAKE-256, not from a random generator, so every platform and NumPy version gives the same ones.
Any change to the drawing, or to which draws are rejected, changes the expected values of work that is handed in.
"""

import json
from dataclasses import dataclass, replace
from hashlib import shake_256
from unicodedata import normalize

import numpy as np

from nnstudio.analysis.backpropagation.quantities import Quantity, list_quantities
from nnstudio.analysis.backpropagation.state import StepState
from nnstudio.analysis.backpropagation.step_trace import StepTrace
from nnstudio.analysis.units import Unit
from nnstudio.errors import InputError
from nnstudio.lessons.goals.schema import BY_HAND_SETTINGS, Goal
from nnstudio.lessons.schema import Lesson
from nnstudio.nn.arrays import Array

# Magnitudes in tenths. None is 1, which would hide a forgotten factor.
WEIGHT_TENTHS = (3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15)
BIAS_TENTHS = (1, 2, 3, 4, 5)
INPUT_TENTHS = (5, 6, 7, 8, 12, 13, 14, 15)
MIN_ASKED_MAGNITUDE, MIN_GRADIENT_MAGNITUDE = 0.01, 0.001
MIN_Z_MAGNITUDE, MAX_Z_MAGNITUDE = 0.1, 2.5  # away from ReLU's corner, and from saturation
MAX_DRAW_COUNT = 5000


@dataclass(frozen=True, eq=False)
class Exercise:
    state: StepState
    quantities: dict[str, Quantity]  # those that the goal asks for, by their names in `by-hand`
    initial_weight: float  # of the weight that "gradient" and "new-weight" are about


def normalize_student_id(student_id: str) -> str:
    """Return the form in which IDs are compared."""
    return normalize("NFKC", student_id).strip().casefold()


def create_exercise(goal: Goal, lesson: Lesson, student_id: str) -> Exercise:
    """The wording, the points, the tolerance and other goals' bounds do not affect it, so a teacher may amend those."""
    settings = goal.step_settings
    goal_index = next(index for index, other in enumerate(lesson.goals) if other is goal)
    step_values = [settings.to_flag_values()[name] for name in BY_HAND_SETTINGS]
    key = [normalize_student_id(student_id), lesson.data_name, goal_index, goal.shape, goal.quantity_names, step_values]
    template = StepState.from_shape(tuple(goal.shape), settings)
    for draw_index in range(MAX_DRAW_COUNT):
        step = StepTrace(_draw_state(template, json.dumps([*key, draw_index])))
        if _has_live_units(step):
            quantities = _name_quantities(step)
            if _exceeds([quantity.value for quantity in quantities.values()], MIN_ASKED_MAGNITUDE):
                asked = {name: quantities[name] for name in goal.quantity_names}
                return Exercise(step.state, asked, float(step.get_layer(1).w[0, 0]))
    message = "with these, no small network has gradients that suit a step by hand."
    raise InputError(message, f"goals[{goal_index + 1}].settings", code="invalid-value")


def _draw_state(template: StepState, key: str) -> StepState:
    weight_count = template.architecture.size.weight_count
    bias_count = len(template.parameters) - weight_count
    weights = _draw_decimals(f"w{key}", WEIGHT_TENTHS, weight_count)
    biases = _draw_decimals(f"b{key}", BIAS_TENTHS, bias_count)
    x = _draw_decimals(f"x{key}", INPUT_TENTHS, len(template.x))
    target_index = shake_256(f"y{key}".encode()).digest(1)[0] % 2
    y = np.eye(2)[target_index, : len(template.y)]
    return replace(template, parameters=np.r_[weights, biases], x=x, y=y)


def _draw_decimals(key: str, tenths: tuple[int, ...], count: int) -> Array:
    choices = [sign * magnitude / 10 for magnitude in tenths for sign in (1, -1)]
    return np.array([choices[byte % len(choices)] for byte in shake_256(key.encode()).digest(count)])


def _has_live_units(step: StepTrace) -> bool:
    z = np.concatenate([step.get_layer(index).z for index in range(1, step.output_layer_index + 1)])
    is_saturated = np.abs(z).round(9).max() > MAX_Z_MAGNITUDE
    return not is_saturated and _exceeds(z, MIN_Z_MAGNITUDE) and _exceeds(step.gradient, MIN_GRADIENT_MAGNITUDE)


def _exceeds(values: Array | list[float], minimum: float) -> bool:
    """Rounds first, so that a platform's last bit cannot decide a value that is exactly `minimum`."""
    return bool((np.abs(values).round(9) >= minimum).all())


def _name_quantities(step: StepTrace) -> dict[str, Quantity]:
    """Each name stands for the first unit of its layer, or for the weight from the first input to the first unit."""
    quantities = {(quantity.kind, quantity.unit, quantity.source): quantity for quantity in list_quantities(step)}
    first_unit, output_unit = Unit(1, 0), Unit(step.output_layer_index, 0)
    return {
        "hidden-activation": quantities["a", first_unit, None],
        "output": quantities["a", output_unit, None],
        "loss": quantities["C", None, None],
        "output-delta": quantities["δ", output_unit, None],
        "hidden-delta": quantities["δ", first_unit, None],
        "gradient": quantities["gradient", first_unit, 0],
        "new-weight": quantities["update", first_unit, 0],
    }
