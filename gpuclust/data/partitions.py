"""Partitions on the host, in memory or on disk, which find a backend in whatever process uses them."""

import math
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import IO, Any

import numpy as np

from gpuclust import progress
from gpuclust.backends.arrays import Array, Layout, Rows, Totals
from gpuclust.backends.contract import Backend
from gpuclust.backends.partitions import Partition, Partitions, add_totals
from gpuclust.backends.selection import (
    ONE_PASS,
    Work,
    cpu_backend,
    place_rows,
    select_backend,
    select_for_prediction,
)
from gpuclust.backends.shapes import AnyCosts
from gpuclust.errors import InputError

# Fixed, because a container sees its host's memory. The system caches what is spilled, if it has room.
DEFAULT_BUDGET_GB = 2.1
MEMO_BYTES = 8  # a row's last label and its bound
RESERVED_SHARE = 0.25  # of a GPU's memory, for work and for the partitions that only visit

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
    work : what lies ahead, by which "auto" chooses.
    weighted : every partition gets weights, because some have them for their blank rows.
    """

    backend: str
    layout: Layout
    n_rows: int
    fitting: bool = False
    result_bytes: int = 0
    work: Work = ONE_PASS
    weighted: bool = False

    def select(self, on_device: bool = False) -> Backend:
        cells = self.n_rows * (self.layout.n_numeric + self.layout.n_categorical)
        return (select_backend if self.fitting else select_for_prediction)(
            self.backend, cells, on_device, self.work
        )


class PortablePartition:
    """Consecutive rows, at least one. What goes in and what comes out is on the host."""

    def __init__(self, rows: Rows, first_row: int, placement: Placement) -> None:
        self.rows, self.first_row, self.placement = rows, first_row, placement
        self._placed: Partitions | None = None
        self._lock = threading.Lock()  # a memo serves one task at a time

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the rows travel. Their memo and their copy on a device are made again."""
        return PortablePartition, (self.rows, self.first_row, self.placement)

    def __sizeof__(self) -> int:
        """Dask moves and spills data by this."""
        return held_bytes(self.rows)

    def map[Result](self, task: Callable[..., Result], *arguments: Any) -> list[Result]:
        """One result, or several if the rows are streamed through a GPU."""
        with self._in_use(arguments) as (table, placed):
            return table.map(_downloaded, task, *placed)

    def assign(self, costs: AnyCosts) -> Totals:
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
        """Whether it may stay on the device. Each decides alone, so all keep clear of a reserve."""
        from gpuclust.backends.cupy.streaming import USABLE_SHARE, WORKING_BYTES, free_bytes

        reserve = int(RESERVED_SHARE * backend.xp.cuda.runtime.memGetInfo()[1])
        return len(self.rows) * WORKING_BYTES / USABLE_SHARE <= reserve <= free_bytes(backend.xp, reserve)


class PortablePartitions(Partitions):
    """Partitions that this process works through in turn. Its GPU, if any, also does the k-sized work.

    `partitions` can be gone through again and again, and may load each partition as its turn comes.
    """

    def __init__(self, placement: Placement, partitions: Iterable[PortablePartition]) -> None:
        # A Dask client may lack the GPU that its workers have.
        backend = replace(placement, fitting=False).select() if placement.fitting else cpu_backend()
        super().__init__(backend, placement.layout, placement.n_rows, ())
        self.placement, self.partitions = placement, partitions

    @property
    def backend_name(self) -> str:
        return self.placement.select().name

    def map[Result](self, task: Callable[..., Result], *arguments: Any) -> list[Result]:
        return [result for part in self._in_turn() for result in part.map(task, *arguments)]

    def assign(self, costs: AnyCosts) -> Totals:
        return self.backend.upload(reduce(add_totals, (part.assign(costs) for part in self._in_turn())))

    def _in_turn(self) -> Iterable[PortablePartition]:
        for partition in self.partitions:
            yield partition
            progress.pulse()


def memory_budget() -> float:
    """The bytes of encoded rows that stay in memory."""
    given = os.environ.get("GPUCLUST_MEMORY_GB") or DEFAULT_BUDGET_GB
    try:
        budget = float(given)
    except ValueError:
        budget = math.nan
    if not budget >= 0:
        raise InputError(f"GPUCLUST_MEMORY_GB must be a number of 0 or more, not {given!r}")
    return budget * 1e9


class PartitionStore:
    """Takes partitions in any order and from any thread, and gives them back in row order.

    The file is private and has no name, so it is gone with the store, and however the process ends.
    """

    def __init__(self) -> None:
        self._room = memory_budget()
        self._getters: dict[int, Callable[[], PortablePartition]] = {}
        self._lock = threading.Lock()

    def add(self, partition: PortablePartition) -> None:
        with self._lock:
            self._room -= held_bytes(partition.rows)
            self._getters[partition.first_row] = (
                (lambda: partition) if self._room >= 0 else self._spill(partition)
            )

    def __iter__(self) -> Iterator[PortablePartition]:
        for first_row in sorted(self._getters):
            with self._lock:
                partition = self._getters[first_row]()
            yield partition

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0, prefix="gpuclust-")  # noqa: SIM115 (lives with the store)
        weakref.finalize(self, file.close)
        return file

    def _spill(self, partition: PortablePartition) -> Callable[[], PortablePartition]:
        file, first_row, placement = self._file, partition.first_row, partition.placement
        start, arrays, complete = (
            file.seek(0, os.SEEK_END),
            arrays_of(partition.rows),
            partition.rows.complete,
        )
        try:
            for array in arrays:
                np.save(file, array)
        except OSError as error:
            raise OSError(
                error.errno, f"no room for the encoded rows ({error})", tempfile.gettempdir()
            ) from None
        weighted = partition.rows.weights is not None

        def load() -> PortablePartition:
            file.seek(start)
            rows = Rows(np.load(file), np.load(file), np.load(file) if weighted else None, complete)
            return PortablePartition(rows, first_row, placement)

        return load


def arrays_of(rows: Rows) -> Sequence[Array]:
    return [array for array in (rows.numbers, rows.codes, rows.weights) if array is not None]


def held_bytes(rows: Rows) -> int:
    """The memory that a partition of these rows takes during a fit."""
    return int(sum(array.nbytes for array in arrays_of(rows))) + MEMO_BYTES * len(rows)


def _downloaded[Result](part: Partition, task: Callable[..., Result], *arguments: Any) -> Result:
    return part.backend.download(task(part, *arguments))
