"""python -m benchmarks.text BOOK [LIST...]

Language models against PyTorch: a step of loads I and J, and the whole `train` command against nanoGPT's CPU recipe.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import import_module
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.common import measure_command, print_table
from nnstudio.data.dataset import Dataset, DataSource, load_dataset
from nnstudio.data.preprocessing.text import convert_to_tokens
from nnstudio.parallel.thread_pool import count_cores
from nnstudio.parallel.worker_process import call_in_process
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run import Run
from nnstudio.training.run_training import train_run

BLOCK_COUNT, HEAD_COUNT, LEARNING_RATE = 4, 4, 0.001
LOADS = {"I": (64, 16, 32), "J": (128, 64, 12)}  # the width, the context and the batch size
WARMUP_SECONDS, MEASURED_SECONDS = 1.5, 3  # worker processes start during the warm-up
RECIPE_LOAD, RECIPE_STEP_COUNT = "J", 2000


def _plan_load(load: str, path: Path) -> tuple[Run, Dataset]:
    width, context, batch_size = LOADS[load]
    changes = {"hidden": f"embed{width}" + f",transformer{HEAD_COUNT}" * BLOCK_COUNT, "context": context}
    changes |= {"batch_size": batch_size, "optimizer": "adam", "learning_rate": LEARNING_RATE, "epochs": 10}
    dataset = load_dataset(DataSource(path=path))
    return plan_training(dataset, load_preset("transformer"), changes).runs[0], dataset


def train_with_nnstudio(load: str, path: Path) -> Iterator[int]:
    """Yield the number of steps taken so far."""
    run, dataset = _plan_load(load, path)
    for snapshot in train_run(run, dataset, TrainingControl(), raises_errors=True):
        yield snapshot.step_count


def train_with_pytorch(load: str, path: Path, thread_count: int) -> Iterator[int]:
    """Like `train_with_nnstudio`, with fused attention and fused Adam."""
    import torch

    torch.set_num_threads(thread_count)
    torch.set_flush_denormal(True)
    (run, dataset), (width, context, batch_size) = _plan_load(load, path), LOADS[load]
    assert isinstance(run.task, NextTokenTask)
    tokens = torch.from_numpy(convert_to_tokens(dataset.train_validation.targets, run.task.vocabulary))
    windows = tokens.unfold(0, context + 1, context)
    model, compute_logits = _build_pytorch_model(run.task.output_count, width, context)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    for step_count in range(1, sys.maxsize):
        batch = windows[torch.randint(len(windows), (batch_size,))]
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(compute_logits(batch[:, :-1]).flatten(0, 1), batch[:, 1:].ravel()).backward()
        optimizer.step()
        yield step_count


def _build_pytorch_model(vocabulary_size: int, width: int, context: int) -> tuple[Any, Callable[[Any], Any]]:
    """Return a module that holds the parameters, and the function from tokens to logits."""
    from torch import nn

    embedding, positions = nn.Embedding(vocabulary_size, width), nn.Embedding(context, width)
    head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary_size))
    blocks = [
        (
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width)),
            nn.Linear(width, width),
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)),
        )
        for _ in range(BLOCK_COUNT)
    ]

    def compute_logits(tokens: Any) -> Any:
        x = embedding(tokens) + positions.weight
        for project_input, project_output, feed_forward in blocks:
            parts = project_input(x).split(width, dim=-1)
            q, k, v = (part.unflatten(-1, (HEAD_COUNT, -1)).transpose(1, 2) for part in parts)
            heads = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + project_output(heads.transpose(1, 2).flatten(2))
            x = x + feed_forward(x)
        return head(x)

    return nn.ModuleList([embedding, positions, head, *map(nn.ModuleList, blocks)]), compute_logits


def _measure_step_seconds(train: Callable[..., Any], *arguments: Any) -> float:
    """Return the median, over groups of 5 updates, of the seconds for a step."""
    with closing(train(*arguments)) as step_counts:
        step_count, start_time, samples = next(step_counts), perf_counter(), []
        while perf_counter() < start_time + WARMUP_SECONDS:
            step_count = next(step_counts)
        samples.append((perf_counter(), step_count))
        while perf_counter() < samples[0][0] + MEASURED_SECONDS:
            *_, step_count = islice(step_counts, 5)
            samples.append((perf_counter(), step_count))
    return float(median(seconds / steps for seconds, steps in np.diff(samples, axis=0)))


def compare_steps(load: str, path: Path) -> tuple[float, float]:
    """Return the seconds for a step in NN Studio, and in PyTorch with its best number of threads."""
    pytorch_seconds = min(
        call_in_process(_measure_step_seconds, train_with_pytorch, load, path, thread_count)
        for thread_count in {1, count_cores()}
    )
    return call_in_process(_measure_step_seconds, train_with_nnstudio, load, path), pytorch_seconds


def measure_training(path: Path, preset: str) -> tuple[float, list[str]]:
    """Return the seconds of the `train` command from launch to exit, and its row of the table."""
    with TemporaryDirectory() as home:
        os.environ["NNSTUDIO_HOME"], output_path = home, Path(home) / "output.json"
        usage = measure_command("train", "--data", path, "--preset", preset, "--json", stdout_path=output_path)
        last_epoch = json.loads(output_path.read_text().splitlines()[-2])
    losses = [last_epoch["validation_loss"], last_epoch["test_loss"]]
    cells = [f"{loss:.3f}" for loss in (*losses, sum(losses) / 2)]
    return usage.seconds, [path.name, preset, *cells, f"{usage.seconds:.1f}", f"{usage.megabytes:.0f}"]


def main(book_path: Path, *list_paths: Path) -> None:
    timings = {load: compare_steps(load, book_path) for load in LOADS}
    print_table(
        ["Load", "NN Studio, ms a step", "PyTorch", "Ratio"],
        (
            [load, f"{1000 * own:.1f}", f"{1000 * peer:.1f}", f"{peer / own:.2f}×"]
            for load, (own, peer) in timings.items()
        ),
    )
    seconds, book_row = measure_training(book_path, "transformer")
    list_rows = [measure_training(path, preset)[1] for path in list_paths for preset in ("bigram", "transformer")]
    print_table(["Text", "Preset", "Validation loss", "Test loss", "Mean", "Seconds", "MB"], [book_row, *list_rows])
    recipe_seconds = RECIPE_STEP_COUNT * timings[RECIPE_LOAD][1]
    print(f"\nnanoGPT's recipe, extrapolated from PyTorch's step of load {RECIPE_LOAD}: {recipe_seconds:.0f} s.")
    print(f"{book_path.name} took {seconds / recipe_seconds:.2f} of that.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    import_module("benchmarks.text").main(*map(Path, sys.argv[1:]))  # a worker cannot import functions of `__main__`
