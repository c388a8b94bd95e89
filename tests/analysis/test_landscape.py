"""The loss landscape, on functions whose contours and minimum are known."""

import numpy as np
import pytest

from nnstudio.analysis.landscape import LEVEL_COUNT, Landscape, Surface
from nnstudio.analysis.single_neuron import SIX_EXAMPLES, train_neuron


def create_surface(compute_losses, x_range=(-4, 4), y_range=(-4, 4)):
    return Surface(Landscape(compute_losses, "", "", "", x_range, y_range), x_range, y_range)


@pytest.mark.parametrize("seed", range(5))
def test_the_minimum_of_a_line_fit_is_the_least_squares_solution(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 4, 20)
    y = rng.uniform(-2, 2) * x + rng.normal(5, 1, 20)

    def compute_losses(slopes, intercepts):
        return ((slopes[:, None] * x + intercepts[:, None, None] - y) ** 2).mean(axis=2)

    assert create_surface(compute_losses, y_range=(0, 12)).find_minimum() == pytest.approx(
        np.polyfit(x, y, 1), abs=0.01
    )


def test_a_slope_has_no_minimum_and_its_highest_level_is_at_the_top():
    surface = create_surface(lambda x, y: y[:, None] + 0 * x)
    levels, _ = surface.rasterize_contours(30, 200)
    assert surface.find_minimum() is None
    assert (levels.shape, levels[0, 0], levels[-1, 0]) == ((200, 30), LEVEL_COUNT - 1, 0)


def test_contours_lie_at_the_losses_of_the_color_scale():
    surface = create_surface(lambda x, y: x**2 + y[:, None] ** 2)
    _, coverage = surface.rasterize_contours(401, 401)
    radii = np.hypot(*(np.argwhere(coverage > 0.5).T - 200)) / 50
    expected_radii = np.sqrt([surface.convert_level_to_loss(level) for level in range(1, LEVEL_COUNT)])
    errors = np.abs(radii[:, None] - expected_radii)
    assert errors.min(axis=1).max() < 0.02 and errors.min(axis=0).max() < 0.02


@pytest.mark.parametrize("value", [np.nan, np.inf, 1.0])
def test_undefined_and_constant_losses_give_one_level(value):
    levels, coverage = create_surface(lambda x, y: np.full((len(y), len(x)), value)).rasterize_contours(20, 20)
    assert not levels.any() and not coverage.any()


def test_a_neuron_with_zero_parameters_has_a_cross_entropy_of_ln_2():
    losses = train_neuron(0, 0, "cross-entropy", 0.1, 5, dataset=SIX_EXAMPLES)["loss"]
    assert losses[0] == pytest.approx(np.log(2)) and (np.diff(losses) < 0).all()
