import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nnstudio.data.dataset import load_mnist
from nnstudio.data.images.orientation import ImageLayout

DIGITS = load_mnist().test[:150]
IMAGES = DIGITS.images


@given(st.lists(st.sampled_from(["rotate_clockwise", "flip_horizontally", "invert_polarity"])))
def test_operations_compose_on_the_displayed_image(operations):
    layout, expected = ImageLayout(), IMAGES[0]
    for operation in operations:
        layout = getattr(layout, operation)()
        expected = {
            "rotate_clockwise": expected.T[:, ::-1],
            "flip_horizontally": expected[:, ::-1],
            "invert_polarity": 255 - expected,
        }[operation]
    assert np.array_equal(layout.transform_examples(DIGITS[:1]).inputs[0], expected.ravel())
