"""How kernels read an array: the bytes that threads ask for, and those that their warps have to fetch."""

import ctypes
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pytest

from tests.simulator import fibers

SECTOR_BYTES = 32  # the least that a GPU fetches
MOST_LOADS = 2**20
FLAGS = ("-O1", "-fsanitize=kernel-address", "--param=asan-instrumentation-with-call-threshold=0")


class Traffic(NamedTuple):
    asked: int
    fetched: int


@contextmanager
def watching_loads(array):
    """Yield a dict that gets each launched kernel's `Traffic` on a contiguous array. Use it `on_fibers`."""
    traffic, run = {}, fibers.Kernel.__call__

    def run_and_record(kernel, *arguments):
        hooked = fibers.Kernel(f'#include "loads.h"\n{kernel.source}', kernel.name, FLAGS)
        loads = np.empty((MOST_LOADS, 5), np.uint64)
        watch = (ctypes.c_uint64 * 5).in_dll(hooked.library, "watch")
        watch[:] = array.data.ptr, array.nbytes, 0, len(loads), loads.ctypes.data
        run(hooked, *arguments)
        assert watch[2] <= len(loads)
        traffic[kernel.name.partition("<")[0]] = _traffic(loads[: watch[2]].tolist())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fibers.Kernel, "__call__", run_and_record)
        yield traffic


def _traffic(loads):
    """The lanes of a warp share a fetch when they reach one instruction for the same time in turn."""
    turns, sectors = Counter(), set()
    for block, thread, instruction, offset, _ in loads:
        turns[block, thread, instruction] += 1
        sectors.add(
            (block, thread // 32, instruction, turns[block, thread, instruction], offset // SECTOR_BYTES)
        )
    return Traffic(sum(load[-1] for load in loads), SECTOR_BYTES * len(sectors))
