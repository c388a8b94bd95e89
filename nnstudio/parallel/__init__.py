"""Threads and processes. Nothing here changes a result: work is divided by the settings, never by the core count.

A shard is the part of a batch that one core computes at a time. Each core has a replica: a copy of the model that
shares its parameters, but has its own cached inputs and gradients. The shards' gradients add up to that of the batch.

    data_parallel.py    `create_train_step` chooses between the plain `TrainStep` and a sharded one; start here
    sharding.py         the number of shards, and of examples in each forward pass (a micro-batch)
    shared_buffers.py   the arrays that the cores share, and the computation of one shard
    shard_group.py      threads for shards that exchange the sums of batch normalisation
    shard_worker.py     a process that computes shards
    thread_pool.py      the threads of one training run
    worker_process.py   a child process with a pipe to its parent
"""
