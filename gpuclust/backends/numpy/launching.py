"""What every launcher of a CPU kernel needs: plain arrays, and the rows shared among threads."""

import threading
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from gpuclust.backends.arrays import Array, Layout, Rows
from gpuclust.backends.numpy.pricing import Table
from gpuclust.backends.numpy.simd import LANES
from gpuclust.threads import map_in_threads, thread_count

# Work is counted in steps: one cell of one row against one tile of clusters, about a third of a nanosecond.
STEPS_A_ROW = 12
LEAST_STEPS_A_THREAD = 400_000  # less is done before another thread wakes
STEPS_A_CALL = 5_000_000  # long beside a call's own cost, yet short enough for threads to finish together

_NO_WEIGHTS = np.empty(0, np.float64)


def plain(array: Array) -> Array:
    """C-contiguous and writable: Numba would compile a kernel again for any other kind of array."""
    return array if array.flags.carray else np.array(array, order="C")


def as_table(rows: Rows) -> Table:
    weights = _NO_WEIGHTS if rows.weights is None else plain(rows.weights)
    return Table(plain(rows.numbers), plain(rows.codes), weights, rows.complete)


def count_steps(rows: Rows, k: int) -> int:
    cells: int = rows.numbers.shape[1] + rows.codes.shape[1]
    return len(rows) * (STEPS_A_ROW + cells * -(-k // LANES))


def share_rows[Result](n_rows: int, steps: int, work: Callable[[int, int], Result]) -> list[Result]:
    """``work(start, stop)`` over spans that cover the rows, which take so many `steps` in all."""
    if steps < 2 * LEAST_STEPS_A_THREAD:
        return [work(0, n_rows)]
    threads = min(steps // LEAST_STEPS_A_THREAD, thread_count())
    count = threads * (1 + steps // (threads * STEPS_A_CALL))
    spans = list(pairwise(n_rows * index // count for index in range(count + 1)))
    return map_in_threads(lambda span: work(*span), spans)


class ThreadTallies:
    """A tally for each thread, so that none waits for another. Only their sum has a meaning."""

    def __init__(self, k: int, layout: Layout) -> None:
        self.k = k
        self._tallies: dict[int, Array] = defaultdict(lambda: np.zeros((k, layout.width), np.int64))

    def mine(self) -> Array:
        return self._tallies[threading.get_ident()]

    def total(self) -> Array:
        first, *others = self._tallies.values()
        total = first + others.pop() if others else first.copy()
        for tally in others:
            total += tally
        return total
