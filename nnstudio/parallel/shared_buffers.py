"""The arrays of a data-parallel step, in one block of memory, and the computation of shards' gradients in them."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nnstudio.nn.arrays import CACHE_LINE_BYTES, Shape, align_vector
from nnstudio.nn.losses import Loss
from nnstudio.nn.model_size import ModelSize
from nnstudio.nn.module import Module
from nnstudio.nn.parameter_vector import bind_parameters
from nnstudio.nn.train_step import Backpropagation
from nnstudio.parallel.sharding import compute_micro_batch_size, count_shards, split_range


class ShardJob(NamedTuple):
    """The shards of the current batch that one core computes."""

    shard_indices: range
    batch_size: int
    dropout_rate: float | None  # None keeps each layer's own rate
    dropout_seed: int | None  # None if no layer drops anything

    def split(self, job_count: int) -> list[ShardJob]:
        return [self._replace(shard_indices=self.shard_indices[index::job_count]) for index in range(job_count)]


@dataclass(frozen=True)
class BufferLayout:
    size: ModelSize
    batch_size: int
    input_dtype: DTypeLike

    @property
    def shard_count(self) -> int:
        return count_shards(self.size, self.batch_size)

    @property
    def arrays(self) -> list[tuple[Shape, DTypeLike]]:
        """The inputs, the targets and logits (both transposed), the parameters, and each shard's gradient."""
        outputs = (*self.size.output_shape[::-1], self.batch_size), np.float32
        vector = (self.size.parameter_count,), np.float32
        inputs = (self.batch_size, *self.size.input_shape), self.input_dtype
        return [inputs, outputs, outputs, *[vector] * (1 + self.shard_count)]

    @property
    def byte_count(self) -> int:
        return sum(prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE_BYTES for shape, dtype in self.arrays)


class SharedBuffers:
    """Views of `memory`, a buffer of `layout.byte_count` bytes, and a replica of `model` for each shard."""

    def __init__(self, model: Module, loss: Loss, layout: BufferLayout, memory: Any) -> None:
        arrays, remainder = [], np.frombuffer(memory, np.uint8)
        for shape, dtype in layout.arrays:
            array, remainder = np.split(align_vector(remainder), [prod(shape) * np.dtype(dtype).itemsize])
            arrays.append(array.view(dtype).reshape(shape))
        self.x, y, z, self.parameter_vector, *self.gradient_vectors = arrays
        self.y, self.z = y.T, z.T  # the memory order that the layers produce
        # Batch statistics need all examples at once, so a model with buffers has no micro-batches.
        has_buffers = layout.size.buffer_count > 0
        self._micro_batch_size = layout.batch_size if has_buffers else compute_micro_batch_size(layout.size)
        self.replicas: list[Backpropagation] = []
        for gradient_vector in self.gradient_vectors:
            replica = model.create_replica(alias_parameters=False).train()
            bind_parameters(replica, self.parameter_vector)
            self.replicas.append(Backpropagation(replica, loss, gradient_vector))

    def run_job(self, job: ShardJob) -> None:
        """Compute the logits and the gradient vector of each shard in `job`, from `x` and `y`.

        The first shard's replica computes them all, so that one set of activations stays in the core's cache.
        """
        shard_slices = split_range(0, job.batch_size, min(len(self.replicas), job.batch_size))
        replica = self.replicas[job.shard_indices.start]
        for index in reversed(job.shard_indices):
            if index >= len(shard_slices):  # an epoch's last batch may have fewer examples than there are shards
                self.gradient_vectors[index][:] = 0
                continue
            rng = None if job.dropout_seed is None else np.random.default_rng([job.dropout_seed, index])
            replica.set_dropout(job.dropout_rate, rng)
            self._run_shard(replica, shard_slices[index], job.batch_size)
            if index != job.shard_indices.start:
                self.gradient_vectors[index][:] = replica.model.gradient_vector

    def _run_shard(self, shard: Backpropagation, examples: slice, batch_size: int) -> None:
        gradient, example_count = shard.model.gradient_vector, examples.stop - examples.start
        first, *others = split_range(examples.start, examples.stop, -(-example_count // self._micro_batch_size))
        self.z[first] = shard.compute_gradient(self.x[first], self.y[first], batch_size)
        for micro_batch in others:
            accumulated = gradient.copy()
            self.z[micro_batch] = shard.compute_gradient(self.x[micro_batch], self.y[micro_batch], batch_size)
            gradient += accumulated
