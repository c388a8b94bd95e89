from contextlib import closing
from copy import replace

import numpy as np

from nnstudio import nn
from nnstudio.nn.losses import QuadraticLoss
from nnstudio.nn.model_size import measure_model
from nnstudio.parallel.data_parallel import create_train_step
from nnstudio.parallel.sharding import count_shards
from nnstudio.parallel.thread_pool import ThreadPool


def test_each_shard_of_each_step_has_its_own_dropout_mask():
    model = nn.Sequential(linear := nn.Linear(64, 64), nn.Dropout())
    linear.bias.data[:] = 1  # the weights are 0, so the output is the mask
    size = replace(measure_model(model, (64,)), work=10**8)
    x = np.zeros((4, 64), np.float32)
    assert count_shards(size, len(x)) == 4
    with closing(ThreadPool(1)) as pool:
        step = create_train_step(model, QuadraticLoss(), nn.SGD, size, len(x), 2, pool)
        step.backpropagation.set_dropout(0.5, np.random.default_rng(0))
        masks = np.concatenate([step.run(x, x, learning_rate=0) for _ in range(2)])
    assert np.unique(masks).tolist() == [0, 2]
    assert len(np.unique(masks, axis=0)) == 8
