"""The train step on several cores. Each computes the gradient of a shard of the batch, and the gradients are added."""

import multiprocessing
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from nnstudio.nn.arrays import Array
from nnstudio.nn.containers import Sequential
from nnstudio.nn.layers.batch_norm import BatchNorm, find_batch_norm_layers
from nnstudio.nn.layers.dropout import find_dropout_layers
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.losses import Loss
from nnstudio.nn.model_size import ModelSize
from nnstudio.nn.module import Module
from nnstudio.nn.optimizers import SGD, Optimizer
from nnstudio.nn.parameter_vector import bind_parameters, ensure_parameter_vector
from nnstudio.nn.train_step import Backpropagation, TrainStep
from nnstudio.nn.user_code import is_built_in
from nnstudio.parallel.shard_group import ShardGroup
from nnstudio.parallel.shard_worker import ShardWorker
from nnstudio.parallel.sharding import compute_micro_batch_size, split_range
from nnstudio.parallel.shared_buffers import BufferLayout, ShardJob, SharedBuffers
from nnstudio.parallel.thread_pool import ThreadPool, limit_blas_threads

MIN_PARAMETERS_PER_THREAD = 100_000  # fewer are updated in less time than a thread takes to wake
MIN_WORK_FOR_PROCESSES = 2e10  # about one second
# `FusedTrainStep` saves about a sixth of the time, which must outweigh its import of SciPy. Both are in multiply-adds.
MIN_WORK_FOR_FUSION, STEP_OVERHEAD_WORK = 2.6e10, 400_000


def create_train_step(
    model: Module,
    loss: Loss,
    optimizer_type: type[Optimizer],
    size: ModelSize,
    batch_size: int,
    step_count: int,
    thread_pool: ThreadPool,
    input_dtype: DTypeLike = np.float32,
) -> TrainStep:
    """Return the fastest train step for `step_count` batches of up to `batch_size` examples.

    The parameters keep their values but may move to shared memory, so read `model.parameter_vector` after this call.
    """
    layout = BufferLayout(size, batch_size, input_dtype)
    buffered_types = {type(layer) for layer in model.iter_modules() if any(layer.named_buffers(recurse=False))}
    is_one_pass = layout.shard_count == 1 and (buffered_types or batch_size <= compute_micro_batch_size(size))
    if is_one_pass or buffered_types - {BatchNorm}:  # any other layer's buffers would see only one shard
        return _create_unsharded_step(model, loss, optimizer_type, batch_size, step_count)
    if buffered_types:
        sharded: ShardedBackpropagation = SynchronizedBackpropagation(model, loss, layout, thread_pool)
    else:
        # A model of mostly dense layers makes few and long NumPy calls, for which threads are faster than processes.
        is_convolutional = size.work >= 4 * size.parameter_count
        is_long = step_count * batch_size * size.work >= MIN_WORK_FOR_PROCESSES
        # A worker process could not import a class that a user's script or notebook defines.
        is_importable = all(is_built_in(type(part)) for part in (loss, *model.iter_modules()))
        use_processes = is_convolutional and is_long and is_importable
        sharded = ShardedBackpropagation(model, loss, layout, thread_pool, use_processes)
    optimizer = ShardedOptimizer(model, optimizer_type, sharded.other_gradients, thread_pool)
    return TrainStep(sharded, optimizer)


def _create_unsharded_step(
    model: Module, loss: Loss, optimizer_type: type[Optimizer], batch_size: int, step_count: int
) -> TrainStep:
    """The types must match exactly, because `FusedTrainStep` would bypass the methods of a subclass."""
    if optimizer_type is SGD and type(model) is Sequential and type(layer := model.layers[0]) is Linear and layer.bias:
        is_long = step_count * (STEP_OVERHEAD_WORK + batch_size * layer.weight.size) >= MIN_WORK_FOR_FUSION
        if is_long and ensure_parameter_vector(model).dtype == np.float32:
            from nnstudio.nn.fused_train_step import FusedTrainStep  # imported late, to keep SciPy out of short runs

            limit_blas_threads()  # SciPy has loaded its own BLAS
            return FusedTrainStep(model, layer, loss)
    return TrainStep(Backpropagation(model, loss), optimizer_type.from_model(model))


class ShardedBackpropagation(Backpropagation):
    """Shards run in worker processes once those have started, and otherwise on threads, with bit-identical results.

    `model.gradient_vector` receives the first shard's gradient. `ShardedOptimizer` adds `other_gradients` to it.
    """

    def __init__(
        self, model: Module, loss: Loss, layout: BufferLayout, thread_pool: ThreadPool, use_processes: bool
    ) -> None:
        self._thread_pool, self._shard_count = thread_pool, layout.shard_count
        self._core_count = min(self._shard_count, thread_pool.core_count)
        self.workers: list[ShardWorker] = []
        memory: Any = None
        if use_processes and self._core_count > 1 and not multiprocessing.current_process().daemon:
            with suppress(OSError):  # the system is out of shared memory or processes
                memory = multiprocessing.RawArray("B", layout.byte_count)
                for _ in range(self._core_count - 1):
                    worker = ShardWorker(model, loss, layout, memory)
                    self.workers.append(thread_pool.resources.enter_context(closing(worker)))
        self._buffers = SharedBuffers(model, loss, layout, memory or np.zeros(layout.byte_count, np.uint8))
        self._buffers.parameter_vector[:] = ensure_parameter_vector(model)
        bind_parameters(model, self._buffers.parameter_vector)
        first_gradient, *self.other_gradients = self._buffers.gradient_vectors
        super().__init__(model, loss, first_gradient)
        self._dropout_rate: float | None = None
        self._has_own_dropout = any(layer.p for layer in find_dropout_layers(model))
        self._rng = np.random.default_rng()

    def set_dropout(self, rate: float | None, rng: np.random.Generator | None) -> None:
        self._dropout_rate = self._dropout_rate if rate is None else rate
        self._rng = rng or self._rng

    def compute_gradient(self, x: Array, y: Array, batch_size: int) -> Array:
        buffers, rate = self._buffers, self._dropout_rate
        buffers.x[:batch_size] = x
        buffers.y[:batch_size] = y
        has_dropout = self._has_own_dropout if rate is None else rate > 0
        seed = int(self._rng.integers(2**62)) if has_dropout else None
        self._run_shards(ShardJob(range(self._shard_count), batch_size, rate, seed))
        return buffers.z[:batch_size].copy(order="K")

    def _run_shards(self, batch_job: ShardJob) -> None:
        jobs = batch_job.split(self._core_count)
        if len(self.workers) == len(jobs) - 1 and all(worker.is_ready for worker in self.workers):
            self._run_with_workers(*jobs)
        else:
            self._thread_pool.run_tasks(len(jobs), lambda core: self._buffers.run_job(jobs[core]))

    def _run_with_workers(self, local_job: ShardJob, *worker_jobs: ShardJob) -> None:
        for worker, job in zip(self.workers, worker_jobs, strict=True):
            worker.start_job(job)
        self._buffers.run_job(local_job)
        for worker, job in zip(self.workers, worker_jobs, strict=True):
            if not worker.wait_for_job():
                self._buffers.run_job(job)


class SynchronizedBackpropagation(ShardedBackpropagation):
    """For batch normalisation: all shards run at once, and add up their sums at each `BatchNorm` layer."""

    def __init__(self, model: Module, loss: Loss, layout: BufferLayout, thread_pool: ThreadPool) -> None:
        super().__init__(model, loss, layout, thread_pool, use_processes=False)
        self._group = thread_pool.resources.enter_context(closing(ShardGroup(self._shard_count, self._core_count)))
        for index, replica in enumerate(self._buffers.replicas):
            for layer, original in zip(*map(find_batch_norm_layers, (replica.model, model)), strict=True):
                layer.all_reduce = partial(self._group.all_reduce, index)
                if index == 0:  # all replicas compute the same running statistics, and this one updates the model's
                    vars(layer).update(original.named_buffers())

    def _run_shards(self, batch_job: ShardJob) -> None:
        jobs = batch_job.split(self._shard_count)
        self._group.run_shards(min(len(jobs), batch_job.batch_size), lambda index: self._buffers.run_job(jobs[index]))
        for empty_job in jobs[batch_job.batch_size :]:
            self._buffers.run_job(empty_job)


class ShardedOptimizer(Optimizer):
    """Adds the shards' gradients and updates the parameters: a slice on each thread, for elementwise optimizers."""

    def __init__(
        self, model: Module, optimizer_type: type[Optimizer], other_gradients: list[Array], thread_pool: ThreadPool
    ) -> None:
        super().__init__(parameters := model.parameter_vector)
        slice_count = max(1, min(thread_pool.core_count, len(parameters) // MIN_PARAMETERS_PER_THREAD))
        self._slices = split_range(0, len(parameters), slice_count if optimizer_type.is_elementwise else 1)
        if optimizer_type.is_elementwise:
            self._optimizers = [optimizer_type(parameters[indices]) for indices in self._slices]
        else:
            self._optimizers = [optimizer_type.from_model(model)]
            self._optimizers[0].run_tasks = thread_pool.run_tasks
        self._other_gradients, self._thread_pool = other_gradients, thread_pool

    def step(self, gradient: Array, learning_rate: float) -> None:
        def update_slice(index: int) -> None:
            indices = self._slices[index]
            gradient_sum = gradient[indices]
            for other_gradient in self._other_gradients:
                gradient_sum += other_gradient[indices]
            self._optimizers[index].step(gradient_sum, learning_rate)

        self._thread_pool.run_tasks(len(self._slices), update_slice)
