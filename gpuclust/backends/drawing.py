"""The contract's part in drawing samples: telling rows apart by what they hold, and choosing some."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.tiling import fill_tiles, tiles
from gpuclust.hashing import GOLDEN, hash_words, uniform


class Drawing:
    """Arrays in and out are `xp` arrays. Positions are int64, in rising order."""

    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def fingerprints(self, rows: Rows) -> Array:
        """Uint64 (n,): a hash of each row's cells."""
        words = self.xp.zeros(len(rows), np.uint64)
        for cells, factors in zip((rows.numbers.view(np.uint32), rows.codes), multipliers(rows), strict=True):
            if len(factors):
                words += (cells * self.xp.asarray(factors)).sum(axis=1)
        return (words ^ (words >> np.uint64(32))) * np.uint64(GOLDEN)

    def buckets(self, rows: Rows, bits: int) -> Array:
        """Int32 (n,): the first so many bits of each fingerprint."""
        xp, buckets = self.xp, self.xp.empty(len(rows), np.int32)

        def fill(tile: slice) -> None:
            buckets[tile] = self.fingerprints(rows[tile]) >> np.uint64(64 - bits)

        fill_tiles(xp, fill, tiles(len(rows), rows.numbers.shape[1] + rows.codes.shape[1], xp))
        return buckets

    def bucket_weights(self, rows: Rows, bits: int, scale: float) -> Array:
        """Int64 (2**bits,): each bucket's rows or, if they have weights, the sum of ``ceil(w * scale)``."""
        xp, buckets, totals = self.xp, self.buckets(rows, bits), self.xp.zeros(2**bits, np.int64)
        for tile in tiles(len(rows), 1, xp):
            counted = None if rows.weights is None else xp.ceil(rows.weights[tile] * scale)
            totals += xp.bincount(buckets[tile], counted, 2**bits).astype(np.int64)
        return totals

    def run_weights(self, keys: Array, weights: Array | None) -> Array:
        """Float64 (n,): at the first of each run of equal uint64 keys the run's weight, and 0 elsewhere."""
        xp, totals = self.xp, self.xp.zeros(len(keys))
        is_first = xp.concatenate([xp.ones(min(1, len(keys)), np.bool_), keys[1:] != keys[:-1]])
        if len(keys):
            totals[is_first] = xp.bincount(xp.cumsum(is_first) - 1, weights)
        return totals

    def priorities(self, weights: Array, first: int, seed: int) -> Array:
        """Float64 (n,), for priority sampling (Duffield, Lund and Thorup 2007). `first` numbers the weights.

        Those above a threshold are drawn. A heavy one keeps its weight, and a light one gets the threshold.
        """
        return weights / uniform(self.xp.arange(first, first + len(weights)), seed)

    def highest(self, values: Array, count: int) -> Array:
        """The `count` highest values, or all, from the lowest up."""
        rest = max(0, len(values) - count)
        return self.xp.sort(self.xp.partition(values, rest)[rest:] if rest else values)

    def above(self, values: Array, limit: float) -> Array:
        """The positions of the floats that exceed the limit, which their type holds exactly."""
        return self.xp.flatnonzero(values > limit)

    def up_to(self, values: Array, limit: float) -> Array:
        """The positions of the others."""
        return self.xp.flatnonzero(values <= limit)


def multipliers(rows: Rows) -> list[NDArray[np.uint64]]:
    """An odd number for each numeric column, and for each categorical one."""
    widths = (rows.numbers.shape[1], rows.codes.shape[1])
    return [hash_words(np.arange(width), seed) | np.uint64(1) for seed, width in enumerate(widths)]
