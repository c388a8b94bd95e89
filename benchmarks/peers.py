"""NN Studio against the fastest configurations of PyTorch and scikit-learn, on the standard loads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from statistics import median
from time import perf_counter

import numpy as np

from benchmarks.common import LOADS, print_table
from benchmarks.frameworks import EpochAccuracies, train_with_nnstudio, train_with_pytorch, train_with_scikit_learn
from nnstudio.data.dataset import Dataset, load_mnist
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.handwriting.grayscale import resize_image
from nnstudio.parallel.thread_pool import count_cores
from nnstudio.parallel.worker_process import call_in_process
from nnstudio.training.presets import load_preset
from nnstudio.training.settings import Settings

EPOCHS = {"A": 10, "B": 15, "C": 5, "D": 3, "E": 1, "F": 3, "G": 1}
ROUND_COUNT = 3

TrainFunction = Callable[[Settings, Dataset], EpochAccuracies]


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float  # per epoch
    accuracy: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} ({self.accuracy:.1%})"


def compare_frameworks(
    changes: dict[str, str], image_size: int = 28, round_count: int = ROUND_COUNT, epoch_limit: int | None = None
) -> dict[str, Timing]:
    """Return the median timing of each framework's fastest configuration. They alternate, each in a new process.

    Each training is abandoned after `epoch_limit` epochs, if that is given.
    """
    configurations = _list_configurations(load_preset("classic").settings.with_changes(changes))
    rounds = [
        [call_in_process(_measure_epoch, train, changes, image_size, epoch_limit) for _, train in configurations]
        for _ in range(round_count)
    ]
    best: dict[str, Timing] = {}
    for (name, _), timings in zip(configurations, zip(*rounds, strict=True), strict=True):
        median_timing = sorted(timings)[round_count // 2]
        best[name] = min(median_timing, best.get(name, median_timing))
    return best


def _list_configurations(settings: Settings) -> list[tuple[str, TrainFunction]]:
    configurations: list[tuple[str, TrainFunction]] = [("NN Studio", train_with_nnstudio)]
    for thread_count in sorted({1, count_cores()}):
        pytorch = partial(train_with_pytorch, thread_count=thread_count)
        if any(isinstance(layer, str) for layer in settings.hidden):
            configurations.append(("PyTorch", partial(pytorch, channels_last=True)))
            if thread_count == count_cores():
                configurations.append(("PyTorch", pytorch))
            continue
        configurations.append(("PyTorch", pytorch))
        configurations.append(("scikit-learn", partial(train_with_scikit_learn, thread_count=thread_count)))
        if settings.optimizer == "adam":
            configurations.append(("fused", partial(pytorch, fused=True)))
    return configurations


def _measure_epoch(
    train_function: TrainFunction, changes: dict[str, str], image_size: int, epoch_limit: int | None
) -> Timing:
    settings = load_preset("classic").settings.with_changes(changes)
    epochs = train_function(settings, load_mnist() if image_size == 28 else _resize_mnist(settings, image_size))
    epochs = islice(epochs, 1 + (epoch_limit or settings.epochs))  # the first item marks the end of the setup
    timestamps, accuracies = zip(*((perf_counter(), accuracy) for accuracy in epochs), strict=True)
    return Timing(float(median(np.diff(timestamps))), accuracies[-1])


def _resize_mnist(settings: Settings, image_size: int) -> Dataset:
    def resize_examples(examples: Examples) -> Examples:
        images = np.array([resize_image(image, image_size, image_size).ravel() for image in examples.images])
        return replace(examples, inputs=images.clip(0, 255).astype(np.uint8), image_shape=(image_size, image_size))

    dataset = load_mnist()
    train_validation = resize_examples(dataset.train_validation[: settings.train_size])
    test = resize_examples(dataset.test[: settings.test_size])
    return Dataset(dataset.source, train_validation, test, ImagePreprocessor(image_shape=(image_size, image_size)))


def _measure_row(load: str) -> list[str]:
    best = compare_frameworks(LOADS[load] | {"epochs": str(EPOCHS[load])})
    nnstudio_timing, fused = best.pop("NN Studio"), best.pop("fused", None)
    ratio = min(best.values()).seconds / nnstudio_timing.seconds
    with_fused = f"{fused.seconds:.3f} ({fused.seconds / nnstudio_timing.seconds:.2f}×)" if fused else ""
    timings = [nnstudio_timing, best["PyTorch"], best.get("scikit-learn", "")]
    return [load, *map(str, timings), f"{ratio:.2f}×", with_fused]


def main() -> None:
    header = ["Load", "NN Studio", "PyTorch", "scikit-learn", "Against the faster", "PyTorch, fused Adam"]
    print_table(header, map(_measure_row, LOADS))
