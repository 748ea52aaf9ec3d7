"""The kernel that sums the Gaussian over blocks of pairs of points, in logs."""

import math

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy import simd
from gpuclust.backends.numpy.compiling import kernel
from gpuclust.backends.numpy.simd import LANES, ROWS

HEADROOM = 4.0  # how far a term may exceed the running peak before the sum is rescaled
NEGLIGIBLE = 17.0  # all skipped terms together are below exp(-17), float32's resolution, of the largest


@kernel
def log_sums(
    points: Array, log_weights: Array, tiled: Array, tile_starts: Array, wanted: Array, sums: Array
) -> None:
    """``sums[b] = log sum exp(log w(x) + log w(y) - |x - y|^2)`` over all `points` x and the y of group b.

    `points` is (n, r) and `log_weights` (n, 1). `tiled` is (tiles, r + 1, LANES): the groups' points,
    then their log weights. Spare rows (n is a multiple of `ROWS`) and spare lanes weigh -infinity.
    """
    r = points.shape[1]
    for group in range(len(wanted)):
        first, stop = tile_starts[group], tile_starts[group + 1]
        if not wanted[group] or first == stop:
            continue
        # Far blocks weigh most in SBAE, so terms are skipped only beside their own block's peak.
        depth = np.float32(NEGLIGIBLE + math.log(len(points) * (stop - first) * LANES))
        peak, block_sum = np.float32(-np.inf), 0.0
        for row in range(0, len(points), ROWS):
            rows = (row, row + 1, row + 2, row + 3)
            row_weights, partial = simd.down(log_weights, rows, 0), simd.full(0.0)
            for tile in range(first, stop):
                distances = simd.full(0.0)
                for column in range(r):
                    gap = simd.across(tiled, tile, column) - simd.down(points, rows, column)
                    distances = simd.fma(gap, gap, distances)
                exponents = row_weights + simd.across(tiled, tile, r) - distances
                if not simd.any_above(exponents, peak - depth):
                    continue
                if simd.any_above(exponents, peak + HEADROOM):
                    higher = simd.highest(exponents)
                    block_sum = (block_sum + simd.total(partial)) * math.exp(np.float64(peak) - higher)
                    peak, partial = higher, simd.full(0.0)
                partial = partial + simd.exp(exponents - simd.full(peak))
            block_sum += simd.total(partial)
        sums[group] = peak + math.log(block_sum)
