"""Launchers for kernels/drawing.cu."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.cupy.launch import WARP, AnyRows, launch, vector
from gpuclust.backends.drawing import Drawing, multipliers

FILE = "drawing.cu"
LIKELY_POSITIONS = 2**18  # if there are more, they are sought a second time


class Hashes(NamedTuple):
    fingerprints: Array | None = None
    buckets: Array | None = None
    bucket_weights: Array | None = None
    bits: int = 1
    scale: np.float64 = np.float64(0)


class Test(NamedTuple):
    floats: Array | None
    doubles: Array | None
    limit: np.float64
    above: int


class CupyDrawing(Drawing):
    def fingerprints(self, rows: Rows) -> Array:
        return self._hash(rows, Hashes(fingerprints=self.xp.empty(len(rows), np.uint64))).fingerprints

    def buckets(self, rows: Rows, bits: int) -> Array:
        return self._hash(rows, Hashes(buckets=self.xp.empty(len(rows), np.int32), bits=bits)).buckets

    def bucket_weights(self, rows: Rows, bits: int, scale: float) -> Array:
        out = Hashes(bucket_weights=self.xp.zeros(2**bits, np.int64), bits=bits, scale=np.float64(scale))
        return self._hash(rows, out).bucket_weights

    def run_weights(self, keys: Array, weights: Array | None) -> Array:
        totals, arrays = self.xp.empty(len(keys)), (vector(keys, np.uint64), vector(weights, np.float64))
        launch(FILE, "run_weights", WARP * len(keys), *arrays, len(keys), totals)
        return totals

    def priorities(self, weights: Array, first: int, seed: int) -> Array:
        drawn, word = self.xp.empty(len(weights)), np.uint64(seed).view(np.int64)
        launch(FILE, "priorities", len(drawn), vector(weights, np.float64), len(drawn), first, word, drawn)
        return drawn

    def highest(self, values: Array, count: int) -> Array:
        ordered = self.xp.empty(len(values), values.dtype)
        self.xp.copyto(ordered, values)  # unlike `copy`, it launches no kernel
        ordered.sort()
        return ordered[max(0, len(values) - count) :]

    def above(self, values: Array, limit: float) -> Array:
        return self._positions(values, limit, above=True)

    def up_to(self, values: Array, limit: float) -> Array:
        return self._positions(values, limit, above=False)

    def _hash(self, rows: Rows, out: Hashes) -> Hashes:
        factors = self.xp.asarray(np.concatenate(multipliers(rows)))
        launch(FILE, "hash_rows", len(rows), AnyRows.of(rows), factors, out)
        return out

    def _positions(self, values: Array, limit: float, above: bool, room: int = LIKELY_POSITIONS) -> Array:
        values = vector(values, values.dtype)
        floats, doubles = (values, None) if values.dtype == np.float32 else (None, values)
        positions, found = self.xp.empty(min(room, len(values)), np.int64), self.xp.zeros((), np.uint64)
        test = Test(floats, doubles, np.float64(limit), int(above))
        launch(FILE, "find_positions", len(values), test, len(values), positions, len(positions), found)
        if (count := int(found)) > len(positions):
            return self._positions(values, limit, above, count)
        positions = positions[:count]
        positions.sort()
        return positions
