import numpy as np

from nnstudio.analysis.shift import shift_images
from nnstudio.data.examples import Examples


def test_successive_images_move_right_down_left_and_up():
    images = np.zeros((4, 7, 9), np.uint8)
    images[:, 3, 3] = 255
    shifted = shift_images(Examples.from_inputs(images.reshape(4, -1)).with_image_shape((7, 9)), 2)
    assert np.argwhere(shifted.images)[:, 1:].tolist() == [[3, 5], [5, 3], [3, 1], [1, 3]]
