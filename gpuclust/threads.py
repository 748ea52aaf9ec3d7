"""One thread pool for work that releases the GIL.

Numba's own ``parallel=True`` is not used: it kills forked children or aborts when called from threads.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any

_alone = ContextVar("alone", default=False)
_blas_turn = Lock()


@contextmanager
def alone() -> Iterator[None]:
    """Use one thread inside this block, because the caller already runs one task on each core."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


@contextmanager
def quiet_blas() -> Iterator[None]:
    """Multiply matrices on one thread. BLAS's others would go on spinning, and take the cores from ours."""
    if not _blas_turn.acquire(blocking=False):  # the limit is the whole process's, and is set already
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _blas_turn.release()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """GPUCLUST_THREADS, else OMP_NUM_THREADS (which joblib and Dask set), else the usable cores."""
    if _alone.get():
        return 1
    for name in ("GPUCLUST_THREADS", "OMP_NUM_THREADS"):
        if os.environ.get(name, "").isdigit():
            return max(1, int(os.environ[name]))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_threads[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``[work(item) for item in items]`` on all cores. Calls may nest."""
    helpers = min(thread_count(), len(items)) - 1 if len(items) > 1 else 0
    if helpers < 1:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    waiting = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in waiting:
                results[index] = work(items[index])
        finally:
            list(waiting)  # after an error or Ctrl-C, leave nothing for the other threads

    pool = _pool(os.getpid(), thread_count() - 1)
    futures = [pool.submit(drain) for _ in range(helpers)]
    try:
        drain()
    finally:
        # A helper that never started is cancelled, so a busy pool cannot deadlock its callers.
        for future in futures:
            if not future.cancel():
                future.result()
    return [results[index] for index in range(len(items))]


@cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(size, thread_name_prefix="gpuclust")
