"""A worker process that computes shards of each batch.

Threads would be simpler, but a convolutional step makes about eighty NumPy calls, and between calls two threads
contend for the interpreter lock. On LeNet, two threads were hardly faster than one.
"""

from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from nnstudio.nn.losses import Loss
from nnstudio.nn.module import Module
from nnstudio.parallel.shared_buffers import BufferLayout, ShardJob, SharedBuffers
from nnstudio.parallel.thread_pool import configure_numpy
from nnstudio.parallel.worker_process import WorkerDiedError, WorkerProcess, receive_message

SPIN_SECONDS = 0.0003  # being woken takes as long as a small layer, so each side polls for this long first


class ShardWorker:
    """The arguments are those of `SharedBuffers`, with `memory` shared between the processes."""

    def __init__(self, model: Module, loss: Loss, layout: BufferLayout, memory: Any) -> None:
        self._process = WorkerProcess(_serve_jobs, model.create_replica(alias_parameters=False), loss, layout, memory)
        self._has_started = self._has_died = False

    @property
    def is_ready(self) -> bool:
        """Whether the process has started and is alive. This never waits."""
        if not self._has_started and not self._has_died and self._process.can_receive():
            self._has_started = self.wait_for_job()
        return self._has_started and not self._has_died

    def start_job(self, job: ShardJob) -> None:
        self._process.send(job)

    def wait_for_job(self) -> bool:
        """Return whether the job was completed. If not, the process has died."""
        try:
            self._process.receive(SPIN_SECONDS)
        except WorkerDiedError:
            self._has_died = True
        return not self._has_died

    def close(self) -> None:
        self._process.close()


def _serve_jobs(connection: Connection, model: Module, loss: Loss, layout: BufferLayout, memory: Any) -> None:
    configure_numpy()
    np.seterr(all="ignore")
    buffers = SharedBuffers(model, loss, layout, memory)
    while True:
        connection.send(None)  # ready for the next job
        buffers.run_job(receive_message(connection, SPIN_SECONDS))
