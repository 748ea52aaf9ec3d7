"""Placing a table on a GPU: whole if it fits, else in chunks, some of which go up again for each pass."""

from typing import Any

from gpuclust.backends.arrays import Layout, Rows, code_dtype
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
    resident_bytes = _resident_bytes(layout, rows.weights is not None)
    working_bytes = WORKING_BYTES + result_bytes
    needed = len(rows) * (resident_bytes + working_bytes)
    if needed <= (usable := _usable_bytes(backend.xp, needed)):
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


def fits(cupy: Any, layout: Layout, n_rows: int, weighted: bool, result_bytes: int = 0) -> bool:
    """Whether `place` would keep such a table whole."""
    needed = n_rows * (_resident_bytes(layout, weighted) + WORKING_BYTES + result_bytes)
    return needed <= _usable_bytes(cupy, needed)


def free_bytes(cupy: Any, wanted: int) -> int:
    """What CuPy can still allocate, as far as it takes to tell whether that is as much as `wanted`."""
    allocate, (free, total) = cupy.cuda.get_allocator(), cupy.cuda.runtime.memGetInfo()
    if isinstance(pool := getattr(allocate, "__self__", None), cupy.cuda.MemoryPool):
        free += pool.free_bytes()
        return int(min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free)
    # Another library's pool, such as RMM's, looks used to the driver and does not say what is free. So try.
    size = min(wanted, total)
    while size:
        try:
            allocate(size)
            break
        except (MemoryError, cupy.cuda.runtime.CUDARuntimeError):
            size = size * 3 // 4
    return int(size)


def _usable_bytes(cupy: Any, needed: int) -> int:
    return int(USABLE_SHARE * free_bytes(cupy, int(needed / USABLE_SHARE) + 2))


def _resident_bytes(layout: Layout, weighted: bool) -> int:
    code_bytes = code_dtype(layout.n_levels).itemsize
    return 4 * layout.n_numeric + code_bytes * layout.n_categorical + 8 * weighted + LABEL_BYTES
