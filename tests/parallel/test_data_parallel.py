import multiprocessing
from contextlib import closing

import numpy as np
import pytest

from nnstudio import nn
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.initializers import initialize_parameters
from nnstudio.nn.losses import LogLikelihoodLoss
from nnstudio.nn.model_size import measure_model
from nnstudio.nn.train_step import Backpropagation, TrainStep
from nnstudio.parallel.data_parallel import create_train_step
from nnstudio.parallel.shard_worker import ShardWorker
from nnstudio.parallel.sharding import compute_micro_batch_size, count_shards
from nnstudio.parallel.thread_pool import ThreadPool
from tests.helpers import wait_until
from tests.nn.helpers import Scale

LOSS = LogLikelihoodLoss()
WIDE = Architecture((1, 28, 28), ("conv32:3", "pool", "conv64:3", "pool"), 10, "tanh", "softmax")
BATCH_SIZE = 90


def run_steps(step, dropout_rate=0):
    rng = np.random.default_rng(0)
    initialize_parameters(step.model, "xavier", rng)
    step.backpropagation.set_dropout(dropout_rate, rng)
    for size in (BATCH_SIZE, 37, 1):
        x = (rng.random((size, 784)) > 0.8) * rng.random((size, 784), np.float32)
        z = step.run(x, one_hot(rng.integers(10, size=size), 10), 0.1, 0.01)
    return np.concatenate([step.model.parameter_vector, z.ravel()])


def build_model_with_user_layer():
    return nn.Sequential(WIDE.build_unallocated_model(), Scale(10))


@pytest.mark.parametrize("build_model", [WIDE.build_model, build_model_with_user_layer])
def test_shards_and_micro_batches_match_the_plain_step(build_model):
    model = build_model()
    size = measure_model(model, (784,))
    assert count_shards(size, BATCH_SIZE) == 4 and compute_micro_batch_size(size) < BATCH_SIZE // 4
    expected = run_steps(TrainStep(Backpropagation(model, LOSS), nn.SGD(model.parameter_vector)))
    with closing(ThreadPool(2)) as pool:
        actual = run_steps(create_train_step(build_model(), LOSS, nn.SGD, size, BATCH_SIZE, 3, pool))
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("kill_workers", [False, True])
def test_one_core_threads_and_processes_are_bit_identical(monkeypatch, kill_workers):
    results, jobs, start_job = [], [], ShardWorker.start_job
    monkeypatch.setattr(ShardWorker, "start_job", lambda worker, job: jobs.append(job) or start_job(worker, job))
    for core_count, step_count in ((1, 3), (3, 3), (2, 10**6)):
        with closing(ThreadPool(core_count)) as pool:
            step = create_train_step(WIDE.build_model(), LOSS, nn.SGD, WIDE.size, BATCH_SIZE, step_count, pool)
            wait_until(lambda step=step: all(worker.is_ready for worker in step.backpropagation.workers))
            for process in multiprocessing.active_children() if kill_workers else ():
                process.kill()
            results.append(run_steps(step, dropout_rate=0.3).tobytes())
    assert len(set(results)) == 1
    assert len(jobs) == (1 if kill_workers else 3)
    assert not multiprocessing.active_children()
