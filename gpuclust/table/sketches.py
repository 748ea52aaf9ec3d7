"""A histogram of all of a column's numbers that is the same for any order and any split of the rows.

Numbers are rounded to as many binary digits as leave at most `BINS` different ones. So a column with few
values is kept exactly, and neither an outlier nor a large common offset takes resolution from the rest.
"""

__lazy_modules__ = ["gpuclust.backends.cupy.levels"]

from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array
from gpuclust.backends.cupy.levels import NOT_FINITE, Distinct
from gpuclust.table.frames import array_module
from gpuclust.table.values import Floats, to_host

BINS = 8192
PROBE_ROWS = 4 * BINS
TILE_ROWS = 2**18


class Sketch(NamedTuple):
    """The sorted bit patterns of float64 numbers without their last `shift` bits, and their weights."""

    keys: NDArray[np.uint64]
    weights: Floats
    shift: int = 0

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> "Sketch":
        """Of the finite values."""
        xp, empty = array_module(values), cls(np.empty(0, np.uint64), np.empty(0))
        # Some of the rows need no more rounding than all, and tell nearly how much that is.
        probe = _bits(to_host(values[:: max(1, len(values) // PROBE_ROWS)]), None)[0]
        shift = _excess_bits(probe)
        if xp is not np:
            while not (found := Distinct(xp, values, shift)).complete:
                shift += 8  # of millions of different keys, far more than `BINS` remain
            amounts = found.counts if weights is None else found.weigh(weights)
            finite = found.values != NOT_FINITE
            return empty.join(cls(found.values[finite], amounts[finite].astype(np.float64), shift))

        def of_tile(start: int) -> Sketch:
            rows = slice(start, start + TILE_ROWS)
            keys, shares = _bits(values[rows], None if weights is None else weights[rows])
            keys >>= np.uint64(shift)
            if not len(keys):
                return empty
            bins, keys = pd.factorize(keys, size_hint=2 * BINS)
            return cls(keys, np.bincount(bins, shares).astype(np.float64), shift)

        return reduce(cls.join, map(of_tile, range(0, len(values), TILE_ROWS)), empty)

    def join(self, other: "Sketch") -> "Sketch":
        shift = max(self.shift, other.shift)
        keys = np.concatenate([each.keys >> np.uint64(shift - each.shift) for each in (self, other)])
        excess = _excess_bits(keys)
        keys, bins = np.unique(keys >> np.uint64(excess), return_inverse=True)
        weights = np.bincount(bins, np.concatenate([self.weights, other.weights]))
        return Sketch(keys, weights.astype(np.float64), shift + excess)

    def values(self, share: float = 0.5) -> Floats:
        """A number this far through each bin, counted from 0."""
        within = np.uint64(share * (2**self.shift - 1)) * (self.keys > 0)
        values: Floats = (self.keys << np.uint64(self.shift) | within).view(np.float64)
        return values


def _bits(values: Array, weights: Array | None) -> tuple[Array, Array | None]:
    if not (present := np.isfinite(values)).all():
        values, weights = values[present], None if weights is None else weights[present]
    return np.add(values, 0.0, dtype=np.float64).view(np.uint64), weights  # -0.0 becomes 0.0


def _excess_bits(keys: Array) -> int:
    """How many last bits must go for at most `BINS` of these keys to differ."""
    if len(keys) <= BINS:
        return 0
    keys = np.sort(keys)
    return int(np.partition(keys[1:] ^ keys[:-1], -BINS)[-BINS]).bit_length()
