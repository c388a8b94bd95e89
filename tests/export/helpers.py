"""Data and PyTorch objects for the tests of exports."""

import numpy as np
import pytest

from nnstudio.export.pytorch import encode_pytorch_script
from nnstudio.export.pytorch_layers import LayerWriter


def load_script(run):
    """Return the globals of the script of `run`, without training."""
    pytest.importorskip("torch")
    exec(encode_pytorch_script(run, "data.npz"), namespace := {"__name__": "script"})
    return namespace


def create_pytorch_layer(layer, input_shape):
    """Return the exported equivalent of `layer`, with a copy of its parameters and buffers."""
    torch, writer = pytest.importorskip("torch"), LayerWriter()
    call, namespace = writer.format_layer(layer, input_shape), {"torch": torch, "nn": torch.nn, "DROPOUT": 0}
    exec("\n".join(writer.classes.values()), namespace)
    module = eval(call, namespace)
    module.load_state_dict({name: torch.tensor(array.copy()) for name, array in layer.state_dict().items()})
    return module


def write_images(path, shape=(9, 13, 3), count=90):
    """Write noisy images of `shape` in 3 classes. A class has one bright row, and each channel has its own range."""
    rng, labels = np.random.default_rng(0), np.arange(count) % 3
    images = rng.integers(0, 160, (count, *shape)) // (np.arange(1, 4) if len(shape) == 3 else 1)
    images[np.arange(count), 1 + 3 * labels] += 90
    np.savez(path, x=images.astype(np.uint8), y=labels)
    return path


def write_prose(path):
    """Write lines of running text, and return it."""
    words, rng = (
        ["the", "network", "has", "a", "few", "layers", "and", "each", "of", "them", "learns", "from", "its", "errors"],
        np.random.default_rng(0),
    )
    text = "".join(f"{' '.join(rng.choice(words, rng.integers(5, 16))).capitalize()}.\n" for _ in range(25))
    path.write_text(text, "utf-8", newline="")
    return text
