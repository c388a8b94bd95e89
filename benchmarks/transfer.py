"""The transfer preset, and the backbone's speed against PyTorch's:  python -m benchmarks.transfer [PHOTOS...]

It needs PyTorch and timm, and downloads the weights if they are absent. Each of PHOTOS is a labelled set of photos.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks.common import print_table
from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.transfer.download import download_weights
from nnstudio.training.transfer.features import compute_features
from nnstudio.training.transfer.weights import get_pretrained_id, has_weights

IMAGE_COUNT, REPEAT_COUNT, SIZE = 64, 3, 224


def _measure_milliseconds(compute: Callable[[np.ndarray], object]) -> float:
    """Return the least time for an image. The pixels are new each time, so that no cache holds their features."""
    times = []
    for _ in range(REPEAT_COUNT):
        inputs = np.random.default_rng().integers(0, 256, (IMAGE_COUNT, 3 * SIZE * SIZE), np.uint8)
        start_time = perf_counter()
        compute(inputs)
        times.append(perf_counter() - start_time)
    return 1000 * min(times) / IMAGE_COUNT


def _measure_nnstudio() -> float:
    examples = Examples(np.zeros((4, 3 * SIZE * SIZE), np.uint8), np.arange(4) % 2, ("a", "b"))
    preprocessor = ImagePreprocessor(image_shape=(SIZE, SIZE), channels=3, is_handwriting=False)
    [run] = plan_training(Dataset(DataSource(), examples, examples, preprocessor), load_preset("transfer"), {}).runs
    return _measure_milliseconds(lambda inputs: compute_features(run, inputs))


def _measure_pytorch(batch_size: int) -> float:
    import timm
    import torch

    model = timm.create_model(get_pretrained_id().name.removeprefix("timm/"), num_classes=0).eval()

    def compute(inputs: np.ndarray) -> None:
        with torch.inference_mode():
            for batch in torch.from_numpy(inputs).reshape(-1, 3, SIZE, SIZE).split(batch_size):
                model(batch / 255)

    return _measure_milliseconds(compute)


def _measure_training(path: Path) -> list[str]:
    """Train twice in a new user directory. The second command finds the features on disk."""
    command = [sys.executable, "-m", "nnstudio", "train", "--preset", "transfer", "--json", "--data", str(path)]
    seconds = []
    with TemporaryDirectory() as home:
        for _ in range(2):
            start_time = perf_counter()
            output = subprocess.check_output(command, env=os.environ | {"NNSTUDIO_HOME": home})
            seconds.append(perf_counter() - start_time)
    last_epoch = json.loads(output.splitlines()[-2])
    return [path.name, f"{last_epoch['test_accuracy']:.1%}", *(f"{value:.1f}" for value in seconds)]


if __name__ == "__main__":
    if not has_weights():
        download_weights()
    own_time = _measure_nnstudio()
    pytorch_times = {batch_size: _measure_pytorch(batch_size) for batch_size in (4, 32)}
    print_table(
        ["PyTorch's batch", "NN Studio, ms an image", "PyTorch", "Ratio"],
        (
            [str(size), f"{own_time:.1f}", f"{time:.1f}", f"{own_time / time:.2f}"]
            for size, time in pytorch_times.items()
        ),
    )
    print_table(
        ["Photos", "Test accuracy", "First command, s", "Second"], map(_measure_training, map(Path, sys.argv[1:]))
    )
