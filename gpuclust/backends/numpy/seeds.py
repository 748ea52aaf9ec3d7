"""Picking seeds on the CPU. There are few candidates, so here the lanes are rows."""

import math

import numpy as np

from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.numpy import simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.simd import LANES, ROWS
from gpuclust.backends.seeds import TIE, Seeds, Spacing
from gpuclust.threads import map_in_threads

CELLS_A_CALL = 4_000_000  # a cell of a row against a seed; fewer are done before another thread wakes


class NumpySeeds(Seeds):
    """`rows` are as `NumpyBackend.hold` gives them."""

    def __init__(self, rows: Rows, spacing: Spacing, k: int) -> None:
        super().__init__(np, rows, spacing, k)
        self.width = len(spacing.scales) + len(spacing.mismatches)
        self.tiled = np.zeros((-(-len(rows) // LANES), self.width, LANES), np.float32)
        _tile(rows.numbers, rows.codes, spacing.scales, spacing.no_level, self.tiled)
        self.cumulative = np.empty(len(rows))

    def costs_at(self, seeds: Rows, positions: Array) -> Array:
        seeds = seeds[positions]
        numbers, codes = (np.ascontiguousarray(cells) for cells in (seeds.numbers, seeds.codes))
        return self._costs(numbers, codes, np.arange(len(seeds)))[: len(seeds), : len(self.rows)]

    def draw(self, draws: Array) -> Array:
        positions = np.empty(len(draws), np.int64)
        _draw(self.weights, self.closest, self.turn > 0, draws, self.cumulative, positions)
        return positions

    def keep_best(self, candidates: Array) -> None:
        costs = self._costs(self.rows.numbers, self.rows.codes, candidates)
        self.picked[self.turn] = _keep_best(costs, candidates, self.weights, self.closest)
        self.turn += 1

    def _costs(self, numbers: Array, codes: Array, positions: Array) -> Array:
        """`costs_at`, with spare lines and columns."""
        scales, mismatches, stand_ins, no_level, resolution = self.spacing
        count, tiled = -(-len(positions) // ROWS) * ROWS, self.tiled
        seeds = np.empty((count, self.width + len(mismatches)), np.float32)
        _describe(numbers, codes, positions, scales, mismatches, stand_ins, no_level, seeds)
        costs = np.empty((count, len(tiled) * LANES), np.float32)
        arguments = (tiled, seeds, len(scales), self.rows.complete, float(resolution), costs)
        if count * tiled.size <= CELLS_A_CALL:
            _costs(*arguments, 0, len(tiled))
        else:
            step = 1 + CELLS_A_CALL // (count * tiled[0].size)
            spans = [(start, min(start + step, len(tiled))) for start in range(0, len(tiled), step)]
            map_in_threads(lambda span: _costs(*arguments, *span), spans)
        return costs


@kernel
def _tile(numbers: Array, codes: Array, scales: Array, no_level: int, tiled: Array) -> None:
    """Scaled numbers, then codes. NaN costs nothing in either."""
    for row in range(len(numbers)):
        cells = tiled[row // LANES, :, row % LANES]
        for column in range(len(scales)):
            cells[column] = scales[column] * numbers[row, column]
        for column in range(codes.shape[1]):
            cells[len(scales) + column] = np.nan if codes[row, column] == no_level else codes[row, column]


@kernel
def _describe(
    numbers: Array,
    codes: Array,
    positions: Array,
    scales: Array,
    mismatches: Array,
    stand_ins: Array,
    no_level: int,
    seeds: Array,
) -> None:
    """A line for each seed: its scaled numbers, its codes, and what a mismatch with each costs."""
    r, m = len(scales), len(mismatches)
    for seed in range(len(seeds)):
        row = positions[min(seed, len(positions) - 1)]
        for column in range(r):
            number = numbers[row, column]
            seeds[seed, column] = 0 if math.isnan(number) else scales[column] * number
        for column in range(m):
            code = stand_ins[column] if codes[row, column] == no_level else np.int64(codes[row, column])
            seeds[seed, r + column] = code
            seeds[seed, r + m + column] = mismatches[column] / (2 if code == no_level else 1)


@kernel
def _costs(
    tiled: Array, seeds: Array, r: int, complete: bool, resolution: float, costs: Array, start: int, stop: int
) -> None:
    m = tiled.shape[1] - r
    for tile in range(start, stop):
        for first in range(0, len(seeds), ROWS):
            four, total = (first, first + 1, first + 2, first + 3), simd.full(0.0)
            for column in range(r):
                gap = simd.down(seeds, four, column) - simd.across(tiled, tile, column)
                total = (
                    simd.fma(gap, gap, total)
                    if complete
                    else simd.where_equal(gap, gap, simd.fma(gap, gap, total), total)
                )
            for column in range(r, r + m):
                codes = simd.across(tiled, tile, column)
                other = simd.where_equal(codes, codes, total + simd.down(seeds, four, column + m), total)
                total = simd.where_equal(codes, simd.down(seeds, four, column), total, other)
            total = simd.where_less(simd.full(resolution), total, total, simd.full(0.0))
            simd.store_lanes(costs, four, tile * LANES, total)


@kernel
def _draw(
    weights: Array, closest: Array, by_cost: bool, draws: Array, cumulative: Array, positions: Array
) -> None:
    total = 0.0
    for row in range(len(weights)):
        total += weights[row] * closest[row] if by_cost else weights[row]
        cumulative[row] = total
    for at in range(len(draws)):
        low, high = 0, len(weights) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if cumulative[middle] < draws[at] * total else (low, middle)
        positions[at] = low


@inlined
def _cost_left(costs: Array, first: int, weights: Array, closest: Array) -> tuple[float, ...]:
    """For four candidates side by side, which hides the latency of each running sum."""
    a = b = c = d = 0.0
    for row in range(len(weights)):
        a += min(costs[first, row], closest[row]) * weights[row]
        b += min(costs[first + 1, row], closest[row]) * weights[row]
        c += min(costs[first + 2, row], closest[row]) * weights[row]
        d += min(costs[first + 3, row], closest[row]) * weights[row]
    return a, b, c, d


@kernel
def _keep_best(costs: Array, candidates: Array, weights: Array, closest: Array) -> int:
    best, lowest = 0, np.inf
    for first in range(0, len(costs) if len(candidates) > 1 else 0, ROWS):
        for offset, total in enumerate(_cost_left(costs, first, weights, closest)):
            if total * (1 + TIE) < lowest:
                best, lowest = first + offset, total
    position = candidates[best] if closest[candidates[best]] > 0 else -1
    for row in range(len(closest)):
        closest[row] = simd.least(closest[row], costs[best, row])
    return int(position)
