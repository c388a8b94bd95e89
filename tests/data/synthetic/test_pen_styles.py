import numpy as np
import pytest
from scipy import ndimage

from nnstudio.data.examples import Examples
from nnstudio.data.synthetic.pen_styles import generate_pen_style_digits


def test_digits_are_balanced_centered_and_unique():
    examples = Examples.concatenate(list(generate_pen_style_digits(503, np.random.default_rng(0))))
    assert examples.count_classes().tolist() == [51] * 3 + [50] * 7
    assert len(np.unique(examples.inputs, axis=0)) == 503
    assert ndimage.center_of_mass(examples.inputs.mean(axis=0).reshape(28, 28)) == pytest.approx((14, 14), abs=0.2)
