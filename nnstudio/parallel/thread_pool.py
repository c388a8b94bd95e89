"""The threads that train one model.

BLAS is limited to one thread, and `data_parallel` divides the work instead, for two reasons. BLAS threads spin while
they wait, so they are several times slower than one thread as soon as another program needs a core. And BLAS results
change in the last bit with the thread count, whereas our shards depend on the settings alone.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

MAX_CORES = 16


def count_cores() -> int:
    """Return the number of cores that this process may use."""
    return os.process_cpu_count() or 1


def limit_blas_threads() -> None:
    """Limit each BLAS library that is loaded so far to one thread."""
    threadpool_limits(1, "blas")


@cache
def configure_numpy() -> None:
    """Limit BLAS to one thread, once in each process. `__main__` also limits it before it loads, to save memory."""
    limit_blas_threads()
    # Layers allocate arrays in every step. glibc uses a slow `mmap` for any block that is larger than all those it has
    # freed, up to 32 MB. Freeing a large block now raises that threshold.
    np.empty(32_000_000, np.uint8)


class ThreadPool:
    def __init__(self, core_count: int | None = None) -> None:
        configure_numpy()
        self.core_count = min(core_count or count_cores(), MAX_CORES)
        self.resources = ExitStack()  # closed with the pool
        # Overflow is detected in the results. Warnings would add nothing, and some BLAS builds emit false ones.
        self._executor = ThreadPoolExecutor(MAX_CORES, "nnstudio", np.seterr, ("ignore",))

    def run_tasks(self, task_count: int, run_task: Callable[[int], None]) -> None:
        """Call `run_task(index)` for each index below `task_count`, on up to `core_count` threads, and wait."""
        thread_count = min(task_count, self.core_count)

        def run_thread(first_index: int) -> None:
            for index in range(first_index, task_count, thread_count):
                run_task(index)

        futures = [self._executor.submit(run_thread, index) for index in range(1, thread_count)]
        run_thread(0)
        for future in futures:
            future.result()

    def submit[T](self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        return self._executor.submit(function, *arguments)

    def close(self) -> None:
        self._executor.shutdown()
        self.resources.close()
