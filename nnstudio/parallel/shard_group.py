"""Threads for shards that must exchange sums during a pass, as those of a model with batch normalisation do."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import reduce
from threading import Barrier, BrokenBarrierError, Semaphore

import numpy as np

from nnstudio.nn.arrays import Array


class ShardGroup:
    """Each shard has a thread of its own, since it waits for the others. At most `core_count` compute at a time."""

    def __init__(self, shard_count: int, core_count: int) -> None:
        self._core_count = core_count
        self._executors = [ThreadPoolExecutor(1, "nnstudio", np.seterr, ("ignore",)) for _ in range(shard_count - 1)]

    def run_shards(self, shard_count: int, run_shard: Callable[[int], None]) -> None:
        """Call `run_shard(index)` for each index below `shard_count`, and wait. An exception in one call ends all."""
        self._terms: dict[int, Array] = {}
        self._barrier, self._free_cores = Barrier(shard_count, self._add_terms), Semaphore(self._core_count)

        def run_thread(index: int) -> None:
            try:
                with self._free_cores:
                    run_shard(index)
            except BrokenBarrierError:
                pass  # another shard has failed, and its exception is the one to raise
            except BaseException:
                self._barrier.abort()
                raise

        futures = []
        try:
            for index in range(1, shard_count):
                futures.append(self._executors[index - 1].submit(run_thread, index))
            run_thread(0)
        except BaseException:
            self._barrier.abort()
            wait(futures)
            raise
        for future in futures:
            future.result()

    def all_reduce(self, shard_index: int, term: Array) -> Array:
        """Wait until every shard has given its `term`, and return their sum, which the caller must not modify."""
        self._terms[shard_index] = term
        self._free_cores.release()
        self._barrier.wait()
        self._free_cores.acquire()
        return self._total

    def _add_terms(self) -> None:
        """Add in shard order, since the order of arrival would change the rounding from run to run."""
        self._total: Array = reduce(np.add, (self._terms[index] for index in range(len(self._terms))))

    def close(self) -> None:
        for executor in self._executors:
            executor.shutdown()
