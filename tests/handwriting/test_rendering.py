import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.storage.run_file import open_model
from nnstudio.training.evaluation import predict_classes
from tests.helpers import ONE, SEVEN, ZERO, to_arrays

MODEL = open_model(None)
RENDERER = ImagePreprocessor().renderer
LOOP = [(0.5 + 0.16 * np.cos(t), 0.3 - 0.16 * np.sin(t)) for t in np.linspace(0, 2 * np.pi, 16)]


def predict_label(pixels):
    return predict_classes(MODEL, pixels[None]).get_label()


@given(st.floats(0.01, 1000), st.floats(-500, 500), st.floats(-500, 500))
def test_rendering_is_invariant_to_scale_and_translation(scale, x, y):
    expected, actual = (
        RENDERER.render_strokes(strokes) for strokes in (to_arrays(SEVEN), [to_arrays(SEVEN)[0] * scale + (x, y)])
    )
    assert np.abs(expected.astype(int) - actual).max() <= 2
    assert predict_label(actual) == "7"


@pytest.mark.parametrize("strokes", [SEVEN, ZERO, ONE])
def test_rendering_follows_mnist_conventions(strokes):
    image = RENDERER.render_strokes(to_arrays(strokes)).reshape(28, 28)
    assert ndimage.center_of_mass(image) == pytest.approx((14, 14), abs=0.3)
    assert 19 <= np.count_nonzero(image.max(axis=1) > 100) <= 21


@pytest.mark.parametrize(
    ("strokes", "label"),
    [
        (ONE, "1"),
        ([[(0.25, 0.55), (0.55, 0.15), (0.55, 0.85)]], "1"),
        ([[(0.37, 0.3), (0.5, 0.15), (0.5, 0.85)], [(0.33, 0.85), (0.67, 0.85)]], "1"),
        ([*SEVEN, [(0.42, 0.52), (0.76, 0.52)]], "7"),
        ([[*LOOP, (0.66, 0.65), (0.6, 0.8), (0.48, 0.85), (0.35, 0.77)]], "9"),
        ([*SEVEN, [(0.02, 0.98)]], "7"),
        ([], None),
    ],
)
def test_regional_styles_and_stray_dots_are_recognized(strokes, label):
    assert predict_label(RENDERER.render_strokes(to_arrays(strokes))) == label


@pytest.mark.parametrize("strokes", [[[(0.5, 0.5)]], [[(0.1, 0.5), (0.9, 0.5)]], [[(0.5, 0.5)] * 3]])
def test_dot_or_dash_is_visible(strokes):
    assert RENDERER.render_strokes(to_arrays(strokes)).max() > 100


def test_blur_matches_a_three_tap_convolution():
    sharp, blurred = (
        ImagePreprocessor(blurs_drawings=is_blurred).renderer.render_strokes(to_arrays(SEVEN)).reshape(28, 28)
        for is_blurred in (False, True)
    )
    kernel = np.outer([0.107, 0.786, 0.107], [0.107, 0.786, 0.107])
    np.testing.assert_allclose(blurred, ndimage.convolve(sharp * 1.0, kernel, mode="constant"), atol=0.51)
