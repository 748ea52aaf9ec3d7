"""A table as shards: encoded rows on the host, which find a backend in whatever process they are used."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust import progress
from gpuclust.backends.arrays import Array, Costs, Groups, Layout, Rows, Totals
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partition, Partitions, Result, add_totals
from gpuclust.backends.selection import cpu_backend, place_rows, select_backend, select_for_prediction

MEMO_BYTES = 8  # a row's last label and its bound
RESERVED_SHARE = 0.25  # of a GPU's memory, for work and for the shards that only visit

# Placing rows goes by the device's free memory, which only means something to one thread at a time.
_device_lock = threading.Lock()


@dataclass(frozen=True)
class Placement:
    """What a process needs to know of the whole table to pick a backend for its part.

    Attributes
    ----------
    backend : as the user asked for it.
    fitting : False lets a machine without a GPU predict with a model that asks for one.
    result_bytes : as in `place_rows`.
    """

    backend: str
    layout: Layout
    n_rows: int
    fitting: bool = False
    result_bytes: int = 0

    def select(self) -> Backend:
        cells = self.n_rows * (self.layout.n_numeric + self.layout.n_categorical)
        return (select_backend if self.fitting else select_for_prediction)(self.backend, cells)


class Shard:
    """Consecutive rows, at least one. What goes into and comes out of a shard is on the host."""

    def __init__(self, rows: Rows, first_row: int, placement: Placement) -> None:
        self.rows, self.first_row, self.placement = rows, first_row, placement
        self._placed: Partitions | None = None
        self._lock = threading.Lock()  # a memo serves one task at a time

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the rows travel. Their memo and their copy on a device are made again."""
        return Shard, (self.rows, self.first_row, self.placement)

    def __sizeof__(self) -> int:
        """Dask moves and spills data by this."""
        return held_bytes(self.rows)

    def map(self, task: Callable[..., Result], *arguments: Any) -> list[Result]:
        """One result for each chunk: several only if the rows are streamed through a GPU."""
        with self._in_use(arguments) as (table, placed):
            return table.map(_downloaded, task, *placed)

    def assign(self, costs: Costs) -> Totals:
        with self._in_use(costs) as (table, placed):
            return table.backend.download(table.assign(placed))

    @contextmanager
    def _in_use(self, arguments: Any) -> Iterator[tuple[Partitions, Any]]:
        """The rows and the arguments, on this process's backend."""
        backend = placed.backend if (placed := self._placed) else self.placement.select()
        with self._lock if backend.xp is np else _device_lock:
            arguments = backend.upload(arguments)  # first, so that the rows leave them room
            table = self._placed or self._place(backend)
            yield table, arguments
            # Asked after each use, because the work leaves a memo on the device.
            stays = backend.xp is np or (len(table.parts) == 1 and self._leaves_room(backend))
            self._placed = table if stays else None

    def _place(self, backend: Backend) -> Partitions:
        if backend.xp is np:
            self.rows = backend.hold(self.rows)  # rows that were received are read-only, and get copied
        table = place_rows(backend, self.placement.layout, self.rows, self.placement.result_bytes)
        for part in table.parts:
            part.first_row += self.first_row
        return table

    def _leaves_room(self, backend: Backend) -> bool:
        """Whether it may stay on the device. Each shard decides alone, so all keep clear of a reserve."""
        from gpuclust.backends.cupy.streaming import USABLE_SHARE, WORKING_BYTES, free_bytes

        reserve: float = RESERVED_SHARE * backend.xp.cuda.runtime.memGetInfo()[1]
        return len(self.rows) * WORKING_BYTES / USABLE_SHARE <= reserve <= free_bytes(backend.xp)


class Shards(Partitions):
    """Shards that this process works through in turn. The k-sized arrays stay on the host.

    `shards` can be gone through again and again, and may load each shard as its turn comes.
    """

    def __init__(self, placement: Placement, shards: Iterable[Shard]) -> None:
        super().__init__(cpu_backend(), placement.layout, placement.n_rows, ())
        self.placement, self.shards = placement, shards

    @property
    def backend_name(self) -> str:
        return self.placement.select().name

    def map(self, task: Callable[..., Result], *arguments: Any) -> list[Result]:
        return [result for shard in self._in_turn() for result in shard.map(task, *arguments)]

    def assign(self, costs: Costs) -> Totals:
        return reduce(add_totals, (shard.assign(costs) for shard in self._in_turn()))

    def kernel_sums(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
        return kernel_sums_here(self.placement, left, right, wanted)

    def _in_turn(self) -> Iterable[Shard]:
        for shard in self.shards:
            yield shard
            progress.pulse()


def kernel_sums_here(placement: Placement, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
    """From the host to the host, on this process's backend."""
    backend = placement.select()
    return backend.download(backend.kernel_sums(backend.upload(left), backend.upload(right), wanted))


def arrays_of(rows: Rows) -> Sequence[Array]:
    return [array for array in (rows.numbers, rows.codes, rows.weights) if array is not None]


def held_bytes(rows: Rows) -> int:
    """The memory that a shard of these rows takes during a fit."""
    return int(sum(array.nbytes for array in arrays_of(rows))) + MEMO_BYTES * len(rows)


def _downloaded(part: Partition, task: Callable[..., Result], *arguments: Any) -> Result:
    return part.backend.download(task(part, *arguments))
