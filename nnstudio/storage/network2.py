"""Models saved by Nielsen's network2.py: JSON with "sizes", "weights", "biases" and "cost". All units are sigmoid."""

import json
from itertools import pairwise
from math import isqrt
from pathlib import Path

import numpy as np

from nnstudio.data.examples import MAX_CLASSES
from nnstudio.data.images.pixels import check_image_set_size
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.errors import InputError
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.training.history import create_history
from nnstudio.training.run import Run
from nnstudio.training.settings import Settings

MAX_BYTES = 500_000_000


def is_network2_file(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(8)
    # A safetensors file starts with a 64-bit length, whose high bytes are 0.
    return b"\0" not in start and start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")


def read_network2(path: Path) -> Run:
    if path.stat().st_size > MAX_BYTES:
        raise InputError("it is larger than the limit for a network2.py model, 500 MB.", code="too-large")
    try:
        model = json.loads(path.read_text("utf-8-sig"))
        sizes = [int(size) for size in model["sizes"]]
        with np.errstate(over="ignore"):
            layers = [
                np.column_stack([np.array(weights, np.float32), np.array(biases, np.float32)])
                for weights, biases in zip(model["weights"], model["biases"], strict=True)
            ]
        cost = "quadratic" if model["cost"] == "QuadraticCost" else "cross-entropy"
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"it is not a complete model saved by network2.py ({type(error).__name__}: {error}).", code="invalid-model"
        ) from error
    expected_shapes = [(out_features, in_features + 1) for in_features, out_features in pairwise(sizes)]
    if not layers or [layer.shape for layer in layers] != expected_shapes:
        raise InputError("the shapes of its weights and biases do not match its sizes.", code="invalid-model")
    if not all(np.isfinite(layer).all() for layer in layers):
        raise InputError("some of its weights are not finite numbers.", code="invalid-model")
    image_size = isqrt(sizes[0])
    if image_size**2 != sizes[0] or sizes[-1] > MAX_CLASSES:
        raise InputError(
            f"{sizes[0]:,} inputs and {sizes[-1]:,} outputs do not fit square images and their classes.",
            code="invalid-model",
        )
    check_image_set_size(1, (1, image_size, image_size))

    layers[0][:, :-1] *= 255 / 256  # it was trained on byte/256, and will be given byte/255
    task = ClassificationTask(classes=tuple(map(str, range(sizes[-1]))))
    empty_history = create_history(task, len(layers))
    return Run(
        name=path.name,
        settings=Settings().with_changes({"hidden": sizes[1:-1], "cost": cost}),
        task=task,
        preprocessor=ImagePreprocessor(image_shape=(image_size, image_size)),
        status="finished",
        is_continuation=True,  # no settings reproduce these weights
        history=empty_history,
        interim_history=empty_history,
        parameters=np.concatenate([layer[:, :-1].ravel() for layer in layers] + [layer[:, -1] for layer in layers]),
    )
