"""The kernel that sums the Gaussian over blocks of pairs of points, in logs."""

import math
from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy import simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.simd import LANES, ROWS

HEADROOM = 4.0  # how far a term may exceed the running peak before the sum is rescaled
NEGLIGIBLE = 17.0  # all skipped terms together are below exp(-17), float32's resolution, of the largest


@inlined
def _penalties(points: Array, rows: Any, tiled: Array, tile: int, r: int) -> Any:
    """``|x - y|^2 - log w(y)`` for four points x and a tile of points y."""
    penalties = simd.across(tiled, tile, r)
    for column in range(r):
        gap = simd.across(tiled, tile, column) - simd.down(points, rows, column)
        penalties = simd.fma(gap, gap, penalties)
    return penalties


@kernel
def log_sums(
    points: Array, log_weights: Array, tiled: Array, tile_starts: Array, wanted: Array, sums: Array
) -> None:
    """``sums[b] = log sum exp(log w(x) + log w(y) - |x - y|^2)`` over all `points` x and the y of group b.

    `points` is (n, r) and `log_weights` (n, 1). `tiled` is (tiles, r + 1, LANES): the groups' points,
    then minus their log weights. Spare rows (n is a multiple of `ROWS`) and spare lanes have no weight.
    """
    r = points.shape[1]
    for group in range(len(wanted)):
        first, stop = tile_starts[group], tile_starts[group + 1]
        if not wanted[group] or first == stop:
            continue
        # Far blocks weigh most in SBAE, so terms are skipped only beside their own block's peak.
        depth = np.float32(NEGLIGIBLE + math.log(len(points) * (stop - first) * LANES))
        rows = (0, 1, 2, 3)
        peak = simd.highest(simd.down(log_weights, rows, 0) - _penalties(points, rows, tiled, first, r))
        block_sum = 0.0
        for row in range(0, len(points), ROWS):
            rows = (row, row + 1, row + 2, row + 3)
            row_weights, partial = simd.down(log_weights, rows, 0), simd.full(0.0)
            offsets = row_weights - simd.full(peak)
            for tile in range(first, stop):
                penalties = _penalties(points, rows, tiled, tile, r)
                exponents = offsets - penalties
                if not simd.any_above(exponents, -depth):
                    continue
                if simd.any_above(exponents, HEADROOM):
                    higher = simd.highest(row_weights - penalties)
                    block_sum = (block_sum + simd.total(partial)) * math.exp(np.float64(peak) - higher)
                    peak, partial, offsets = higher, simd.full(0.0), row_weights - simd.full(higher)
                    exponents = offsets - penalties
                partial = partial + simd.exp(exponents)
            block_sum += simd.total(partial)
        sums[group] = peak + math.log(block_sum)
