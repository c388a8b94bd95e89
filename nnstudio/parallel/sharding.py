"""How a batch is divided: into shards for the cores, and each shard into micro-batches that fit a core's cache.

A gradient is a sum over the examples, so the partial gradients can be added. The division depends on the model and
the batch size alone, never on the machine, because sums in another order would round differently.
"""

from itertools import pairwise
from math import log2

from nnstudio.nn.model_size import ModelSize

MICRO_BATCH_MEMORY = 3_600_000  # in the units of `ModelSize.memory`
MIN_WORK_PER_ALL_REDUCE = 2e7  # about a millisecond, for each batch normalisation layer of a shard
MIN_SYNCHRONIZED_SHARD_SIZE = 16  # examples; with fewer, the kernels' inner loops are too short
MAX_GRADIENT_VALUES = 64_000_000  # in all shards, where there are more than 4


def count_shards(size: ModelSize, batch_size: int) -> int:
    """A shard's work must outweigh its dispatch to another core, its waits, and the addition of its gradient.

    There are more than 4 shards only where each is a whole micro-batch, so that a machine with few cores loses nothing.
    """
    min_large_size = max(compute_micro_batch_size(size), MIN_SYNCHRONIZED_SHARD_SIZE if size.buffer_count else 1)
    for shard_count, min_work, min_work_per_parameter in ((16, 5e7, 128), (8, 5e7, 128), (4, 5e7, 128), (2, 4e6, 16)):
        shard_size, gradient_values = batch_size // shard_count, shard_count * size.parameter_count
        if shard_count > 4 and (shard_size < min_large_size or gradient_values > MAX_GRADIENT_VALUES):
            continue
        waiting_work = MIN_WORK_PER_ALL_REDUCE * size.buffered_layer_count
        if shard_size * size.work >= max(min_work, waiting_work, min_work_per_parameter * size.parameter_count):
            return shard_count
    return 1


def compute_micro_batch_size(size: ModelSize) -> int:
    """Return as many examples as fit the cache, but enough to outweigh the addition of their gradient."""
    cached_count = max(MICRO_BATCH_MEMORY // size.memory, 1)
    min_count = 512 * size.parameter_count // size.work
    return max(1 << int(log2(cached_count) + 0.5), min_count)  # a power of 2 fills the vector registers


def split_range(start: int, stop: int, slice_count: int) -> list[slice]:
    """Return `slice_count` consecutive slices from `start` to `stop`, whose lengths differ by at most 1."""
    edges = [start + (stop - start) * index // slice_count for index in range(slice_count + 1)]
    return [slice(*pair) for pair in pairwise(edges)]
