"""Sums of the Gaussian kernel over blocks of pairs of points, in logs."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Blocks, Groups, Routes
from gpuclust.backends.contract import MOST_CANCELLATION
from gpuclust.backends.numpy import simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.launching import LEAST_STEPS_A_THREAD, STEPS_A_CALL, plain
from gpuclust.backends.numpy.simd import LANES, ROWS, aligned
from gpuclust.threads import map_in_threads

HEADROOM = 4.0  # how far a term may exceed the running peak before the sum is rescaled
NEGLIGIBLE = 17.0  # all skipped terms together are below exp(-17), float32's resolution, of the largest


def kernel_sums(left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
    numbers, log_weights, row_starts = _padded_groups(left, ROWS)
    others, other_weights, lane_starts = _padded_groups(right, LANES)
    tiled = aligned(len(others) // LANES, others.shape[1] + 1)
    tiled[:, :-1] = others.reshape(-1, LANES, others.shape[1]).swapaxes(1, 2)
    tiled[:, -1] = -other_weights.reshape(-1, LANES)
    tile_starts, wanted = lane_starts // LANES, plain(wanted)
    any_wanted = wanted.any(axis=1).tolist()
    # Pieces do not depend on the number of threads, so neither does the rounding.
    step = ROWS * max(1, 4 * STEPS_A_CALL // (ROWS * (tiled.size // LANES + 1)))
    pieces = [
        (group, slice(start, min(start + step, stop)))
        for group, (first, stop) in enumerate(pairwise(row_starts.tolist()))
        if any_wanted[group]
        for start in range(first, stop, step)
    ]

    def sum_piece(piece: tuple[int, slice]) -> Array:
        (group, span), line = piece, np.full(len(right), -np.inf)
        _log_sums(numbers[span], log_weights[span], tiled, tile_starts, wanted[group], line)
        return line

    worth_threads = len(numbers) * tiled.size // LANES > 2 * LEAST_STEPS_A_THREAD
    lines = map_in_threads(sum_piece, pieces) if worth_threads else map(sum_piece, pieces)
    sums = np.full(wanted.shape, -np.inf)
    for (group, span), line in zip(pieces, lines, strict=True):
        sums[group] = line if span.start == row_starts[group] else np.logaddexp(sums[group], line)
    return sums


def _padded_groups(groups: Groups, multiple: int) -> tuple[Array, Array, Array]:
    """Points (n, r), log weights (n, 1) and starts, with groups filled up by points of no weight."""
    sizes, old_starts = np.diff(groups.starts), np.array(groups.starts[:-1])
    padded_sizes = -(-sizes // multiple) * multiple
    starts = np.concatenate([[0], np.cumsum(padded_sizes)])
    sources = np.arange(starts[-1]) + np.repeat(old_starts - starts[:-1], padded_sizes)
    spare = sources >= np.repeat(old_starts + sizes, padded_sizes)
    log_weights = np.where(spare, -np.inf, groups.log_weights.take(sources, mode="clip"))
    return groups.points.take(sources, axis=0, mode="clip"), log_weights.reshape(-1, 1), starts


@inlined
def _penalties(points: Array, rows: Any, tiled: Array, tile: int, r: int) -> Any:
    """``|x - y|^2 - log w(y)`` for four points x and a tile of points y."""
    penalties = simd.across(tiled, tile, r)
    for column in range(r):
        gap = simd.across(tiled, tile, column) - simd.down(points, rows, column)
        penalties = simd.fma(gap, gap, penalties)
    return penalties


@kernel
def _log_sums(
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


def move_pairs(blocks: Blocks, sums: Array, routes: Routes) -> Blocks:
    k = len(routes.kept)
    moved = Blocks(np.full((k, k), -np.inf), np.full((k, k), -np.inf))
    _move_pairs(*blocks, plain(sums), np.stack(routes[:2]), routes.kept, np.zeros((2, k, k)), *moved)
    return moved


@kernel
def _move_pairs(
    old_sums: Array,
    old_turnover: Array,
    terms: Array,
    clusters: Array,
    kept: Array,
    changes: Array,
    sums: Array,
    peaks: Array,
) -> None:
    """`clusters` and `changes` are before and after, lost and gained. `peaks` ends as the turnover."""
    for a in range(len(kept)):
        for b in range(a + 1, len(kept)):
            peaks[a, b] = old_turnover[kept[a], kept[b]]
    for adding in range(2):
        for side in range(2):
            for first in range(len(terms)):
                for second in range(first + 1, terms.shape[1]):
                    one, other, term = clusters[side, first], clusters[side, second], terms[first, second]
                    a, b = min(one, other), max(one, other)
                    if a < 0 or a == b:
                        continue
                    if not adding:
                        peaks[a, b] = max(peaks[a, b], term)
                    elif term - peaks[a, b] > -2 * NEGLIGIBLE:
                        changes[side, a, b] += math.exp(term - peaks[a, b])
    for a in range(len(kept)):
        for b in range(a + 1, len(kept)):
            old_sum, old_total = old_sums[kept[a], kept[b]], old_turnover[kept[a], kept[b]]
            peak, lost, gained = peaks[a, b], changes[0, a, b], changes[1, a, b]
            if lost == gained == 0:
                sums[a, b] = old_sum
                continue
            total, left = math.exp(old_total - peak) + lost + gained, math.exp(old_sum - peak) - lost + gained
            sums[a, b] = peak + math.log(left) if left * MOST_CANCELLATION > total else np.nan
            peaks[a, b] = peak + math.log(total)
