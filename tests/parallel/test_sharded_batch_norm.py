from contextlib import closing
from copy import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nnstudio import nn
from nnstudio.data.dataset import load_mnist
from nnstudio.errors import InputError
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.initializers import initialize_parameters
from nnstudio.nn.losses import LogLikelihoodLoss
from nnstudio.nn.model_size import measure_model
from nnstudio.nn.parameter_vector import copy_state
from nnstudio.nn.train_step import Backpropagation, TrainStep
from nnstudio.parallel.data_parallel import create_train_step
from nnstudio.parallel.shard_group import ShardGroup
from nnstudio.parallel.sharding import count_shards
from nnstudio.parallel.thread_pool import ThreadPool
from nnstudio.training.planning import plan_run
from nnstudio.training.settings import Settings

LOSS = LogLikelihoodLoss()
ARCHITECTURE = Architecture((2, 6, 5), ("conv3:3:same", "pool", "res4", 5), 3, "tanh", "softmax", batch_norm=True)
SIZE = replace(ARCHITECTURE.size, work=10**9)  # so that this small model is sharded
BATCH_SIZE = 22


def run_steps(step, dropout_rate=0):
    """Return the parameters, the running statistics and the logits after three steps."""
    rng, logits = np.random.default_rng(0), []
    initialize_parameters(step.model, "xavier", rng)
    step.backpropagation.set_dropout(dropout_rate, rng)
    for size in (BATCH_SIZE, 3, 13):
        x = rng.normal(np.arange(size)[:, None] / size, 1, (size, 60)).astype(np.float32)  # shards differ in mean
        logits.append(step.run(x, one_hot(rng.integers(3, size=size), 3), 0.1, 0.01).ravel())
    return np.concatenate([copy_state(step.model), *logits])


def run_sharded_steps(core_count, optimizer_type, dropout_rate=0):
    with closing(ThreadPool(core_count)) as pool:
        step = create_train_step(ARCHITECTURE.build_model(), LOSS, optimizer_type, SIZE, BATCH_SIZE, 3, pool)
        assert len(step.backpropagation.other_gradients) == 3
        return run_steps(step, dropout_rate)


@pytest.mark.parametrize("optimizer_type", [nn.SGD, nn.Muon])
def test_shards_match_the_plain_step(optimizer_type):
    model = ARCHITECTURE.build_model()
    expected = run_steps(TrainStep(Backpropagation(model, LOSS), optimizer_type.from_model(model)))
    assert_allclose(run_sharded_steps(2, optimizer_type), expected, atol=2e-4)


def test_core_count_changes_no_bit():
    assert len({run_sharded_steps(core_count, nn.Muon, 0.3).tobytes() for core_count in (1, 2, 4)}) == 1


@pytest.mark.parametrize("core_count", [1, 3])
@pytest.mark.parametrize("failing_index", [0, 2])
def test_exception_in_one_shard_reaches_the_caller(core_count, failing_index):
    def run_shard(index):
        assert group.all_reduce(index, np.array(index + 1)) == 6
        if index == failing_index:
            raise MemoryError
        group.all_reduce(index, np.array(0))

    with closing(ShardGroup(3, core_count)) as group, pytest.raises(MemoryError):
        group.run_shards(3, run_shard)


class ExampleCounter(nn.ReLU):
    def __init__(self):
        self.register_buffer("count", np.zeros(1, np.float32))

    def forward(self, x):
        self.count += len(x)
        return super().forward(x)


def test_layer_with_other_buffers_gets_whole_batches():
    model = nn.Sequential(ARCHITECTURE.build_unallocated_model(), counter := ExampleCounter())
    size = replace(measure_model(model, (60,)), work=10**9)
    with closing(ThreadPool(2)) as pool:
        run_steps(create_train_step(model, LOSS, nn.SGD, size, BATCH_SIZE, 3, pool))
    assert counter.count == BATCH_SIZE + 3 + 13


@pytest.mark.parametrize(
    ("input_shape", "hidden", "batch_size", "expected"),
    [((784,), [64] * 40, 64, 1), ((3, 64, 64), ["res64"] * 4, 128, 8), ((3, 64, 64), ["res64"] * 4, 256, 16)],
)
def test_shard_count_grows_with_the_work_between_all_reduces(input_shape, hidden, batch_size, expected):
    assert count_shards(Architecture(input_shape, hidden, 10, "relu", "softmax", True).size, batch_size) == expected


@pytest.mark.parametrize("shape", [(50, 2), (5, 2, 3, 4)])
def test_variance_is_accurate_beside_a_large_mean(shape):
    x = np.random.default_rng(0).normal(3000, 1, shape).astype(np.float32)
    (layer := nn.BatchNorm(2)).forward(x)
    assert_allclose(layer.running_var, x.swapaxes(0, 1).reshape(2, -1).var(1, np.float64, ddof=1), rtol=1e-5)


def test_memory_limit_counts_the_activations_of_the_whole_batch():
    changes = {"hidden": "conv64:3,pool", "batch_size": 10_000}
    plan_run(Settings().with_changes(changes), load_mnist())  # micro-batches fit
    with pytest.raises(InputError, match="a smaller batch"):
        plan_run(Settings().with_changes(changes | {"batch_norm": True}), load_mnist())
