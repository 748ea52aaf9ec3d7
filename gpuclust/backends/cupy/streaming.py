"""Placing a table on a GPU: whole if it fits, else in chunks, some of which go up again for each pass."""

from typing import Any

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.partitions import Partition, Partitions

USABLE_SHARE = 0.8  # of free memory; the rest is for cluster-sized arrays and fragmentation
LABEL_BYTES = 4  # a row's last label, which a resident partition keeps
WORKING_BYTES = 64  # a row's share of what a task makes and drops: labels, costs, random draws
CHUNK_SHARE = 1 / 8  # of usable memory, for one chunk and the work on it


class StreamedPartition(Partition):
    """Rows that stay where they were given. Between uses nothing of them takes up device memory."""

    def __init__(self, backend: Backend, rows: Rows, first_row: int) -> None:
        self.backend = backend
        self.first_row = first_row
        self._rows = rows

    @property
    def rows(self) -> Rows:
        return self.backend.hold(self._rows)

    @property
    def memo(self) -> Memo:  # type: ignore[override]
        return Memo()


def place(backend: Backend, layout: Layout, rows: Rows, result_bytes: int = 0) -> Partitions:
    """Host or device rows as partitions that fit the free memory of the backend's device.

    `result_bytes` is a row's share of a task's result, where that is more than a label.
    """
    usable, working_bytes = int(USABLE_SHARE * free_bytes(backend.xp)), WORKING_BYTES + result_bytes
    arrays = (rows.numbers, rows.codes, rows.weights)
    resident_bytes = sum(array[:1].nbytes for array in arrays if array is not None) + LABEL_BYTES
    if len(rows) * (resident_bytes + working_bytes) <= usable:
        return Partitions.of(backend, layout, rows)

    # While a chunk is transposed, it is there twice.
    chunk_rows = max(1, int(CHUNK_SHARE * usable) // (2 * resident_bytes + working_bytes))
    resident_rows = int((1 - CHUNK_SHARE) * usable) // resident_bytes
    parts = []
    for start in range(0, len(rows), chunk_rows):
        stop = min(start + chunk_rows, len(rows))
        kind = Partition if stop <= resident_rows else StreamedPartition
        parts.append(kind(backend, rows[start:stop], start))
    return Partitions(backend, layout, len(rows), parts)


def free_bytes(cupy: Any) -> int:
    """What CuPy can still allocate: the device's free memory and its pool's, within the pool's limit."""
    pool = cupy.get_default_memory_pool()
    free = cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
    return int(min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free)
