"""Shuffled batches of training examples, in chunks that take a few milliseconds to train on.

Images stay bytes until their chunk is due, and each chunk is prepared while the previous one is trained on.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nnstudio.data.examples import Examples, ExampleSequence
from nnstudio.nn.arrays import Array
from nnstudio.parallel.thread_pool import ThreadPool

MIN_PREFETCH_VALUES = 20_000  # a smaller chunk is prepared in less time than a thread takes to wake
MAX_SHUFFLE_SIZE, GROUP_COUNT = 5_000_000, 251  # a prime, so that lines of one length do not align with the groups


@dataclass(frozen=True)
class Chunk:
    """Consecutive batches of equal size."""

    x: Array  # (batch_count, batch_size, features)
    y: Array  # (batch_count, batch_size, output_count)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, batches: slice) -> Chunk:
        return Chunk(self.x[batches], self.y[batches])


@dataclass(frozen=True, eq=False)
class DataLoader:
    parts: Iterable[ExampleSequence]  # concatenated when the first chunk is requested, so they can be generated lazily
    example_count: int  # in all the parts
    batch_size: int
    epoch_count: int
    transform_inputs: Callable[[Array], Array]
    encode_targets: Callable[[Array], Array]
    rng: np.random.Generator
    augment_inputs: Callable[[Array, np.random.Generator], Array] | None = None
    batches_per_chunk: int = 1
    fills_last_batch: bool = False  # with the epoch's first examples, since a few would give poor batch statistics

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.example_count // self.batch_size)

    @property
    def step_count(self) -> int:
        return self.epoch_count * self.steps_per_epoch

    def __iter__(self) -> Iterator[Chunk]:
        """Yield the chunks of all epochs. An epoch's last batch may be smaller, and is then a chunk by itself."""
        examples = _concatenate_parts(list(self.parts))
        shuffle_rng, augmentation_rng = self.rng.spawn(2)
        count = len(examples) + (-len(examples) % self.batch_size if self.fills_last_batch else 0)
        chunk_size = self.batch_size * self.batches_per_chunk
        boundaries = sorted({*range(0, count, chunk_size), count - count % self.batch_size, count})

        for _ in range(self.epoch_count):
            order = shuffle_indices(len(examples), shuffle_rng)
            for start, stop in pairwise(boundaries):
                indices = order.take(np.arange(start, stop), mode="wrap")
                selection = examples[indices]
                inputs = selection.inputs
                if self.augment_inputs:
                    inputs = self.augment_inputs(inputs, augmentation_rng)
                batch_count = max(1, len(indices) // self.batch_size)
                x, targets = self.transform_inputs(inputs), selection.targets
                yield Chunk(
                    x.reshape(batch_count, -1, *x.shape[1:]),
                    self.encode_targets(targets.reshape(batch_count, -1, *targets.shape[1:])),
                )


def shuffle_indices(count: int, rng: np.random.Generator) -> Array:
    """Return the indices below `count` in a random order.

    A text can have many millions, and shuffling those misses the cache at each swap. They are therefore shuffled in
    groups of every `GROUP_COUNT`th index, each of which covers the whole text.
    """
    order = np.arange(count, dtype=np.min_scalar_type(count))
    if count <= MAX_SHUFFLE_SIZE:
        rng.shuffle(order)
        return order
    start = 0
    for first_index in rng.permutation(GROUP_COUNT):
        group = rng.permutation(np.arange(first_index, count, GROUP_COUNT))
        order[start : start + len(group)] = group
        start += len(group)
    return order


def _concatenate_parts(parts: list[ExampleSequence]) -> ExampleSequence:
    return parts[0] if len(parts) == 1 else Examples.concatenate([part[:] for part in parts])


def prefetch_chunks(chunks: Iterator[Chunk], thread_pool: ThreadPool) -> Iterator[Chunk]:
    """Yield `chunks`, preparing each one on another thread while the caller uses the previous one."""
    chunk = next(chunks, None)
    if chunk is not None and chunk.x.size < MIN_PREFETCH_VALUES:  # no later chunk is larger than the first
        yield chunk
        yield from chunks
        return
    while chunk is not None:
        future = thread_pool.submit(next, chunks, None)
        yield chunk
        chunk = future.result()
