"""Launchers for the categories in kernels/matrices.cu."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import FIXED_POINT_BITS, Array
from gpuclust.backends.cupy.launch import launch, vector
from gpuclust.backends.cupy.matrices import ROWS_A_THREAD, AnyMatrix

NOT_FINITE = np.uint64(2**64 - 1)
BLOCK_SLOTS = 1024  # as in matrices.cu
SIZES = (
    2**8,
    2**12,
    2**15,
    2**19,
    2**23,
)  # of the hash table, tried in turn; the last holds `MAX_LEVELS` with ease


class Slots(NamedTuple):
    cells: Array
    size: int


class Distinct:
    """The different cells of a column on the device. Its memory goes by their number, not by the rows'.

    With a `shift`, a value is a number's float64 bits without that many last ones, or `NOT_FINITE`.

    Attributes
    ----------
    values, counts : on the host, in order of first appearance. All NaNs are one value.
    complete : False if there are many more than any table may have, and these are only some.
    """

    def __init__(self, xp: Any, column: Array, shift: int | None = None) -> None:
        self._xp, self._column = xp, AnyMatrix.of(column)
        self._shift = np.int32(-1 if shift is None else shift)
        for size in SIZES:
            self._slots, self.complete = self._collect(size)
            if self.complete:
                break
        self._used, keys, self.counts = _in_order(self._slots)
        bits = keys - np.uint64(1)
        self.values = bits.astype(f"u{column.itemsize}").view(column.dtype) if shift is None else bits

    def weigh(self, weights: Array) -> NDArray[np.float64]:
        """Each value's total weight. The sums are in fixed point, so the order of threads changes nothing."""
        unit = math.ldexp(1.0, FIXED_POINT_BITS - math.frexp(float(weights.sum()))[1])
        slots = self._collect(self._slots.size, weights, unit)[0]
        return np.maximum(_in_order(slots)[2], 1) / unit

    def translate(self, by_value: NDArray[Any], out: Array) -> None:
        """Give each row its value's entry."""
        by_slot = np.zeros(self._slots.size + 1, out.dtype)
        by_slot[self._used] = by_value
        arguments = self._column, self._slots, AnyMatrix.of(self._xp.asarray(by_slot)), AnyMatrix.of(out)
        launch("matrices.cu", "translate_levels", len(out), *arguments)

    def _collect(self, size: int, weights: Array | None = None, unit: float = 1.0) -> tuple[Slots, bool]:
        slots, overflowed = Slots(self._xp.zeros((3, size + 1), np.uint64), size), self._xp.zeros(1, np.int32)
        arguments = (
            self._column,
            self._shift,
            slots,
            vector(weights, np.float64),
            np.float64(unit),
            overflowed,
        )
        n_threads = -(-self._column.n_rows // ROWS_A_THREAD)
        launch("matrices.cu", "collect_levels", n_threads, *arguments, shared_bytes=24 * (BLOCK_SLOTS + 1))
        return slots, not overflowed.item()


def _in_order(slots: Slots) -> tuple[NDArray[np.intp], NDArray[np.uint64], NDArray[np.int64]]:
    """The slots in use by first appearance, their keys and their amounts."""
    keys, amounts, from_end = slots.cells.get()
    used = np.flatnonzero(from_end)
    used = used[np.argsort(~from_end[used])]
    return used, keys[used], amounts[used].astype(np.int64)
