"""Kernels that price rows against prototypes and tally them.

Several threads call a kernel with one `span`, [next row, stop], and each claims batches until none is left.
Indices are cast to unsigned types, which spares Numba's test for a negative index.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy import moments, simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.simd import LANES, ROWS

BATCH = 512  # rows ranked at a time, so that they are still in cache when they are tallied
LABEL, LOWEST, SECOND = range(3)  # the lines of `Scratch.ranks`
UNASSIGNED = -1


class Table(NamedTuple):
    """`Rows`, with no weights as an empty array."""

    numbers: Array
    codes: Array
    weights: Array
    complete: bool


class Prices(NamedTuple):
    """`Costs` in tiles of 16 clusters. The fields after `shared` serve only costs with shares."""

    centres: Array  # (tiles, r + 1, LANES); the last line is 0 for a cluster, infinity for a spare lane
    table: Array  # (tiles, n_levels + 1, LANES)
    scales: Array  # (1, r, LANES), the same in every lane
    plain: bool  # every scale is 1 and no number is missing
    shared: bool
    k: int
    numeric_share: float
    categorical_share: float
    middle: Array  # these three are `Costs.denominators`, laid out like `scales`
    spread: Array
    level_sums: Array


class Bounds(NamedTuple):
    """Row i keeps its label for as long as ``slack[i] > drift[label]``. Empty arrays turn this off."""

    slack: Array
    drift: Array
    safety: float


class Scratch(NamedTuple):
    """One thread's working memory."""

    picks: Array
    ranks: Array

    @classmethod
    def new(cls) -> "Scratch":
        return cls(np.empty(BATCH + ROWS, np.uint64), np.empty((3, BATCH + ROWS), np.float32))


@inlined
def _row_weights(table: Table, prices: Prices, rows: Any) -> Any:
    """Eq. 26's two factors for each row."""
    numeric = categorical = simd.full(0.0)
    if not prices.shared:
        return numeric, categorical
    for column in range(table.numbers.shape[1]):
        value = simd.down(table.numbers, rows, column) * simd.across(prices.scales, 0, column)
        gap = simd.across(prices.middle, 0, column) - value
        term = simd.fma(simd.full(np.float32(prices.k)) * gap, gap, simd.across(prices.spread, 0, column))
        numeric = simd.where_equal(value, value, numeric + term, numeric)
    for column in range(table.codes.shape[1]):
        categorical = categorical + simd.look_up(prices.level_sums, 0, table.codes, rows, column)
    return (
        simd.divide_or_zero(simd.full(prices.numeric_share), numeric),
        simd.divide_or_zero(simd.full(prices.categorical_share), categorical),
    )


@inlined
def _add_gap(total: Any, centres: Any, value: Any) -> Any:
    gap = centres - value
    return simd.fma(gap, gap, total)


@inlined
def _two_tiles(table: Table, prices: Prices, rows: Any, tile: int, row_weights: Any) -> Any:
    """The costs of four rows in a tile of clusters and in the next, which share the reading of each cell.

    If a caller drops the second, LLVM drops its instructions too.
    """
    centres, r, other = prices.centres, table.numbers.shape[1], min(tile + 1, len(prices.centres) - 1)
    low, high = simd.across(centres, tile, r), simd.across(centres, other, r)
    if prices.plain:
        for column in range(r):
            value = simd.down(table.numbers, rows, column)
            low = _add_gap(low, simd.across(centres, tile, column), value)
            high = _add_gap(high, simd.across(centres, other, column), value)
    else:
        for column in range(r):
            value = simd.down(table.numbers, rows, column) * simd.across(prices.scales, 0, column)
            low = simd.where_equal(
                value, value, _add_gap(low, simd.across(centres, tile, column), value), low
            )
            high = simd.where_equal(
                value, value, _add_gap(high, simd.across(centres, other, column), value), high
            )
    numeric = low, high
    if prices.shared:
        low = high = simd.full(0.0)
    for column in range(table.codes.shape[1]):
        low = low + simd.look_up(prices.table, tile, table.codes, rows, column)
        high = high + simd.look_up(prices.table, other, table.codes, rows, column)
    if prices.shared:
        low = simd.fma(row_weights[0], numeric[0], row_weights[1] * low)
        high = simd.fma(row_weights[0], numeric[1], row_weights[1] * high)
    return low, high


@inlined
def _lead(leaders: Any, costs: Any) -> Any:
    """In each lane, after one more tile: the lowest cost, the second lowest, and the lowest one's tile."""
    best, second, labels, candidates = leaders
    return (
        simd.minimum(costs, best),
        simd.minimum(simd.maximum(costs, best), second),
        simd.where_less(costs, best, candidates, labels),
        candidates + simd.full(np.float32(LANES)),
    )


@inlined
def _rank(table: Table, prices: Prices, scratch: Scratch, count: int, with_second: bool) -> None:
    """The cheapest cluster and the lowest costs of the first `count` picked rows."""
    picks, ranks = scratch
    tiles = len(prices.centres)
    picks[count : count + ROWS] = picks[0]
    for at in range(0, count, ROWS):
        rows = simd.four(picks, at)
        row_weights = _row_weights(table, prices, rows)
        leaders = simd.full(np.inf), simd.full(np.inf), simd.lane_numbers(0.0), simd.lane_numbers(0.0)
        for tile in range(0, tiles - 1, 2):
            low, high = _two_tiles(table, prices, rows, tile, row_weights)
            leaders = _lead(_lead(leaders, low), high)
        if tiles % 2:
            leaders = _lead(leaders, _two_tiles(table, prices, rows, tiles - 1, row_weights)[0])
        best, second, labels, _ = leaders
        lowest = simd.row_minimum(best)
        label = simd.row_minimum(simd.where_equal(best, lowest, labels, simd.full(np.inf)))
        simd.store_rows(ranks, LABEL, at, label)
        simd.store_rows(ranks, LOWEST, at, lowest)
        if with_second:
            simd.store_rows(
                ranks, SECOND, at, simd.row_minimum(simd.where_equal(labels, label, second, best))
            )


@inlined
def _weight(table: Table, row: int) -> Any:
    return table.weights[row] if len(table.weights) else 1.0


@inlined
def _tally_row(table: Table, row: Any, weight: float, units: Array, tally: Array, label: Any) -> None:
    """Add a row to its cluster's line. Rounding is symmetric, so a negative weight takes it out exactly."""
    r = table.numbers.shape[1]
    count = np.int64(np.rint(weight * units[0]))
    tally[label, 0] += count
    for first in range(0, r, moments.WIDTH):
        moments.add(table.numbers[row], first, weight, units, tally[label])
    if not table.complete:
        for column in range(r):
            tally[label, 1 + column] += count * math.isnan(table.numbers[row, column])
    for column in range(table.codes.shape[1]):
        tally[label, np.uint64(1 + 3 * r + table.codes[row, column])] += count


@kernel
def assign(
    table: Table,
    prices: Prices,
    bounds: Bounds,
    labels: Array,
    units: Array,
    changes: Array,
    scratch: Scratch,
    span: Array,
) -> int:
    """Update `labels`, add the rows that moved to the tally `changes`, and return the shared cost."""
    picks, ranks = scratch
    slack, drift, safety = bounds
    bounded, shared_cost = len(slack) > 0, 0
    while True:
        first = simd.claim(span, BATCH)
        if first >= span[1]:
            break
        count = 0
        for offset in range(min(BATCH, span[1] - first)):
            picks[np.uint64(count)] = row = np.uint64(first + offset)
            count += not (bounded and slack[row] > drift[np.uint32(max(labels[row], 0))])
        _rank(table, prices, scratch, count, bounded)
        if bounded:
            for at in range(count):
                near, far = math.sqrt(ranks[LOWEST, at]), math.sqrt(ranks[SECOND, at])
                ranks[SECOND, at] = far * np.float32(1 - safety) - near
        for at in range(count):
            row, label = picks[at], np.uint32(ranks[LABEL, at])
            if label != labels[row]:
                if labels[row] != UNASSIGNED:
                    _tally_row(table, row, -_weight(table, row), units, changes, np.uint32(labels[row]))
                _tally_row(table, row, _weight(table, row), units, changes, label)
                labels[row] = label
            if bounded:
                slack[row] = drift[label] * np.float32(1 - safety) + ranks[SECOND, at]
            if prices.shared:
                shared_cost += int(np.rint(_weight(table, row) * ranks[LOWEST, at] * units[0]))
    return shared_cost


@kernel
def nearest(
    table: Table, prices: Prices, labels: Array, lowest: Array, scratch: Scratch, span: Array
) -> None:
    picks, ranks = scratch
    while True:
        first = simd.claim(span, BATCH)
        if first >= span[1]:
            break
        count = min(BATCH, span[1] - first)
        for at in range(count):
            picks[at] = first + at
        _rank(table, prices, scratch, count, False)
        for at in range(count):
            labels[np.uint64(first + at)], lowest[np.uint64(first + at)] = ranks[LABEL, at], ranks[LOWEST, at]


@kernel
def costs(table: Table, prices: Prices, padded_costs: Array, span: Array) -> None:
    last = span[1] - 1
    while True:
        first = simd.claim(span, BATCH)
        if first >= span[1]:
            break
        for row in range(first, min(first + BATCH, span[1]), ROWS):
            rows = (row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
            row_weights = _row_weights(table, prices, rows)
            for tile in range(len(prices.centres)):
                tile_costs = _two_tiles(table, prices, rows, tile, row_weights)[0]
                simd.store_lanes(padded_costs, rows, tile * LANES, tile_costs)


@kernel
def accumulate(table: Table, labels: Array, units: Array, tally: Array, span: Array) -> None:
    while True:
        first = simd.claim(span, BATCH)
        if first >= span[1]:
            break
        for row in range(first, min(first + BATCH, span[1])):
            _tally_row(table, np.uint64(row), _weight(table, row), units, tally, np.uint32(labels[row]))
