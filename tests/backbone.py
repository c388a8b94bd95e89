"""Made-up weights for ResNet-18, in place of the pretrained ones, and a mock of their download."""

from functools import cache
from hashlib import sha256
from math import prod
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save

from nnstudio.nn.resnet import build_resnet18, get_resnet18_tensors
from nnstudio.training.transfer import features, weights
from nnstudio.training.transfer.feature_cache import FeatureCache


@cache
def create_tensors():
    """Return tensors by their PyTorch names. Activations stay near 1, and no batch normalisation is the identity."""
    rng, tensors = np.random.default_rng(0), {}
    for name, array in get_resnet18_tensors(build_resnet18()).items():
        values = rng.random(array.shape, np.float32) - np.float32(0.5)
        if array.ndim == 4:
            values *= np.float32(3.5 / prod(array.shape[1:]) ** 0.5)
        tensors[name] = values + 1 if array.ndim == 1 and name.endswith(("weight", "running_var")) else values
    return tensors


@cache
def create_weights_file():
    content = save(create_tensors())
    return content, weights.BackboneId(name="made-up/resnet18", checksum=sha256(content).hexdigest())


def forget_backbone():
    """Drop what is in memory, as a new process would."""
    weights._states.clear()
    features._load_folded_network.cache_clear()
    features._cache._features.clear()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A computer without the weights. `hub.calls` lists the downloads, and `hub.on_chunk` runs during each."""
    content, backbone = create_weights_file()
    path = tmp_path / "hub-cache.safetensors"
    mock = SimpleNamespace(calls=[], content=content, on_chunk=lambda: None)

    def download(repository, file_name, tqdm_class, **options):
        mock.calls.append((repository, file_name, options))
        with tqdm_class(total=len(content), initial=0, unit="B") as bar:
            for _ in range(2):
                bar.update(len(content) // 2)
                mock.on_chunk()
        path.write_bytes(mock.content)
        return str(path)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: str(path) if path.exists() else None)
    monkeypatch.setattr(weights, "PRETRAINED", backbone)
    monkeypatch.setattr(weights, "FILE_SIZE", len(content))
    monkeypatch.setattr(weights, "_states", {})
    monkeypatch.setattr(features, "_cache", FeatureCache())
    yield mock
    forget_backbone()


@pytest.fixture
def backbone_weights(monkeypatch):
    """Made-up weights that are already loaded."""
    _, backbone = create_weights_file()
    monkeypatch.setattr(weights, "PRETRAINED", backbone)
    monkeypatch.setattr(weights, "_states", {backbone: _create_state()})
    monkeypatch.setattr(features, "_cache", FeatureCache())
    return weights._states[backbone]


@cache
def _create_state():
    return weights.create_resnet18_state(create_tensors())


def write_photos(directory, count=6):
    """Write `count` noisy photos of 40×48 for each of the classes blue and red."""
    rng = np.random.default_rng(0)
    for name, color in {"blue": (20, 40, 150), "red": (150, 40, 20)}.items():
        (directory / name).mkdir(parents=True)
        for index in range(count):
            pixels = rng.integers(0, 100, (40, 48, 3)) + color
            Image.fromarray(pixels.astype(np.uint8)).save(directory / name / f"{index}.png")
    return directory
