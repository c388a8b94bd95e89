"""Load H and the `photos` preset, beside PyTorch:  python -m benchmarks.photos [CIFAR10_ZIP]

Without a path, only the train step is measured, on random inputs.
"""

import json
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib import import_module
from math import ceil, prod
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks.common import measure_command, print_table
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.initializers import initialize_parameters
from nnstudio.nn.losses import LogLikelihoodLoss
from nnstudio.nn.optimizers import Adam
from nnstudio.parallel.data_parallel import create_train_step
from nnstudio.parallel.thread_pool import ThreadPool, count_cores
from nnstudio.parallel.worker_process import call_in_process

INPUT_SHAPE, CHANNEL_COUNTS, CLASS_COUNT, BATCH_SIZE = (3, 32, 32), (32, 64, 128), 10, 64
HIDDEN = [layer for channels in CHANNEL_COUNTS for layer in (f"conv{channels}:3:same", "pool")]
LOAD_H = Architecture(INPUT_SHAPE, HIDDEN, CLASS_COUNT, "relu", "softmax", batch_norm=True)
TWO_EPOCH_STEP_COUNT = 2 * ceil(50_000 / BATCH_SIZE)
WARMUP_STEP_COUNT, TIMED_STEP_COUNT, ROUND_COUNT = 5, 40, 3


def measure_nnstudio_step() -> float:
    model, rng = LOAD_H.build_model(), np.random.default_rng(0)
    initialize_parameters(model, "he", rng)
    with closing(ThreadPool()) as pool:
        step = create_train_step(model, LogLikelihoodLoss(), Adam, LOAD_H.size, BATCH_SIZE, TWO_EPOCH_STEP_COUNT, pool)
        return _measure_step(lambda x, labels: step.run(x, one_hot(labels, CLASS_COUNT), learning_rate=0.001))


def measure_pytorch_step(thread_count: int, channels_last: bool) -> float:
    """PyTorch gets fused Adam, and pools before the ReLU as NN Studio does."""
    import torch
    from torch import nn

    torch.set_num_threads(thread_count)
    torch.set_flush_denormal(True)
    layers: list[nn.Module] = []
    for in_channels, channels in zip((INPUT_SHAPE[0], *CHANNEL_COUNTS), CHANNEL_COUNTS, strict=False):
        convolution = nn.Conv2d(in_channels, channels, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(channels), nn.MaxPool2d(2), nn.ReLU(inplace=True)]
    layout = torch.channels_last if channels_last else torch.contiguous_format
    output_layer = nn.Linear(LOAD_H.weight_shapes[-1][1], CLASS_COUNT)
    model = nn.Sequential(*layers, nn.Flatten(), output_layer).to(memory_format=layout)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.001, fused=True)

    def run_step(x: np.ndarray, labels: np.ndarray) -> None:
        images = torch.from_numpy(x).view(-1, *INPUT_SHAPE).contiguous(memory_format=layout)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), torch.from_numpy(labels)).backward()
        optimizer.step()

    return _measure_step(run_step)


def _measure_step(run_step: Callable[[np.ndarray, np.ndarray], object]) -> float:
    """Return the median seconds of `run_step(x, labels)`."""
    rng, durations = np.random.default_rng(0), []
    for _ in range(WARMUP_STEP_COUNT + TIMED_STEP_COUNT):
        x = rng.standard_normal((BATCH_SIZE, prod(INPUT_SHAPE)), np.float32)
        labels, start_time = rng.integers(CLASS_COUNT, size=BATCH_SIZE), perf_counter()
        run_step(x, labels)
        durations.append(perf_counter() - start_time)
    return median(durations[WARMUP_STEP_COUNT:])


def compare_steps() -> tuple[float, float]:
    """Return the seconds of a step in NN Studio and in PyTorch's fastest configuration. Each has a new process."""
    configurations = {(count_cores(), True), (count_cores(), False), (max(1, count_cores() // 2), True)}
    calls = [partial(measure_nnstudio_step), *(partial(measure_pytorch_step, *values) for values in configurations)]
    rounds = [[call_in_process(call) for call in calls] for _ in range(ROUND_COUNT)]
    nnstudio_seconds, *pytorch_seconds = map(median, zip(*rounds, strict=True))
    return nnstudio_seconds, min(pytorch_seconds)


def _measure_preset_row(data_path: Path, pytorch_seconds: float) -> list[str]:
    with TemporaryDirectory() as directory:
        output_path = Path(directory, "output.json")
        usage = measure_command("train", "--data", data_path, "--preset", "photos", "--json", stdout_path=output_path)
        *_, last_epoch, _summary = map(json.loads, output_path.read_text("utf-8").splitlines())
    times = [f"{usage.seconds:.1f} s", f"{pytorch_seconds:.1f} s", f"{usage.seconds / pytorch_seconds:.2f}× as long"]
    return [f"{last_epoch['test_accuracy']:.1%}", f"{usage.megabytes:.0f} MB", *times]


def main(data_path: Path | None = None) -> None:
    ours, theirs = compare_steps()
    row = ["H", f"{1000 * ours:.1f} ms", f"{1000 * theirs:.1f} ms", f"{theirs / ours:.2f}×"]
    print_table(["Load", "A step in NN Studio", "In PyTorch", "Ratio"], [row])
    if data_path:
        header = ["Test accuracy", "Peak memory", "Whole command", "PyTorch, the steps of two epochs of H", "Ratio"]
        print_table(header, [_measure_preset_row(data_path, TWO_EPOCH_STEP_COUNT * theirs)])


if __name__ == "__main__":
    # Worker processes find functions by their module's name, and do not import the main module.
    import_module("benchmarks.photos").main(*map(Path, sys.argv[1:2]))
