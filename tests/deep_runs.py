"""Untrained runs on non-square colour images, whose parameters and running statistics are all distinct."""

from copy import replace

import numpy as np

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.nn.layers.batch_norm import find_batch_norm_layers
from nnstudio.nn.parameter_vector import copy_state
from tests.helpers import plan_small_run

HEIGHT, WIDTH = 15, 21


def draw_color_pixels():
    return np.random.default_rng(1).integers(256, size=3 * HEIGHT * WIDTH).astype(np.uint8)


def create_color_run(mnist, hidden, **changes):
    preprocessor = ImagePreprocessor(
        image_shape=(HEIGHT, WIDTH), channels=3, is_handwriting=False, mean=(0.4, 0.5, 0.6), std=(0.2, 0.3, 0.4)
    )
    run = replace(plan_small_run(mnist, hidden=hidden, activation="tanh", **changes), preprocessor=preprocessor)
    model, rng = run.architecture.build_model(), np.random.default_rng(0)
    for parameter in model.parameters():
        parameter.data[...] = rng.normal(0, (parameter.shape[0] / parameter.size) ** 0.5, parameter.shape)
    for layer in find_batch_norm_layers(model):
        layer.running_mean[:], layer.running_var[:] = rng.uniform(0.5, 2, (2, layer.num_features))
    return replace(run, parameters=copy_state(model))
