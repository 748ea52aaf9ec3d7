"""Keeping shards in memory while they fit a budget, and on disk after that."""

import math
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import IO

import numpy as np

from gpuclust.backends.arrays import Rows
from gpuclust.backends.shards import Shard, arrays_of, held_bytes
from gpuclust.errors import InputError

# Fixed, because a container sees its host's memory. The system caches what is spilled, if it has room.
DEFAULT_BUDGET_GB = 2.1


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


class ShardStore:
    """Takes shards in any order and from any thread, and gives them back in row order.

    The file is private and has no name, so it is gone with the store, and however the process ends.
    """

    def __init__(self) -> None:
        self._room = memory_budget()
        self._getters: dict[int, Callable[[], Shard]] = {}
        self._lock = threading.Lock()

    def add(self, shard: Shard) -> None:
        with self._lock:
            self._room -= held_bytes(shard.rows)
            self._getters[shard.first_row] = (lambda: shard) if self._room >= 0 else self._spill(shard)

    def __iter__(self) -> Iterator[Shard]:
        for first_row in sorted(self._getters):
            with self._lock:
                shard = self._getters[first_row]()
            yield shard

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0, prefix="gpuclust-")  # noqa: SIM115 (lives with the store)
        weakref.finalize(self, file.close)
        return file

    def _spill(self, shard: Shard) -> Callable[[], Shard]:
        file, first_row, placement = self._file, shard.first_row, shard.placement
        start, arrays, complete = file.seek(0, os.SEEK_END), arrays_of(shard.rows), shard.rows.complete
        try:
            for array in arrays:
                np.save(file, array)
        except OSError as error:
            raise OSError(
                error.errno, f"no room for the encoded rows ({error})", tempfile.gettempdir()
            ) from None
        weighted = shard.rows.weights is not None

        def load() -> Shard:
            file.seek(start)
            rows = Rows(np.load(file), np.load(file), np.load(file) if weighted else None, complete)
            return Shard(rows, first_row, placement)

        return load
