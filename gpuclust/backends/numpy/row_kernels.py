"""Kernels that price rows against prototypes and tally them. Each takes the rows ``start:stop``.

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


@inlined
def _pick_all(picks: Array, first: int, count: int) -> int:
    for at in range(count):
        picks[at] = first + at
    return count


@inlined
def _pick_unsettled(bounds: Bounds, labels: Array, picks: Array, first: int, count: int) -> int:
    picked = np.uint64(0)
    for offset in range(count):
        picks[picked] = row = np.uint64(first + offset)
        picked += np.uint64(bounds.slack[row] <= bounds.drift[np.uint32(labels[row])])
    return int(np.int64(picked))


@inlined
def _renew_slack(bounds: Bounds, scratch: Scratch, count: int) -> None:
    picks, ranks = scratch
    safe = np.float32(1 - bounds.safety)
    for at in range(count):
        ranks[SECOND, at] = math.sqrt(ranks[SECOND, at]) * safe - math.sqrt(ranks[LOWEST, at])
    for at in range(count):
        bounds.slack[picks[at]] = bounds.drift[np.uint32(ranks[LABEL, at])] * safe + ranks[SECOND, at]


@inlined
def _move_rows(
    table: Table, labels: Array, units: Array, changes: Array, scratch: Scratch, count: int
) -> int:
    """Tally the picked rows whose label changed, and count them."""
    moved = 0
    for at in range(count):
        row, label = scratch.picks[at], np.uint32(scratch.ranks[LABEL, at])
        if label != labels[row]:
            if labels[row] != UNASSIGNED:
                _tally_row(table, row, -_weight(table, row), units, changes, np.uint32(labels[row]))
            _tally_row(table, row, _weight(table, row), units, changes, label)
            labels[row] = label
            moved += 1
    return moved


@kernel
def assign(
    table: Table,
    prices: Prices,
    bounds: Bounds,
    labels: Array,
    units: Array,
    changes: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Update `labels`, and tally the rows that moved in `changes`. Gives their number and the shared cost."""
    picks, ranks = scratch
    bounded, moved, shared_cost = len(bounds.slack) > 0, 0, 0
    for first in range(start, stop, BATCH):
        count = min(BATCH, stop - first)
        count = (
            _pick_unsettled(bounds, labels, picks, first, count)
            if bounded
            else _pick_all(picks, first, count)
        )
        _rank(table, prices, scratch, count, bounded)
        if bounded:
            _renew_slack(bounds, scratch, count)
        if prices.shared:
            for at in range(count):
                shared_cost += int(np.rint(_weight(table, picks[at]) * ranks[LOWEST, at] * units[0]))
        moved += _move_rows(table, labels, units, changes, scratch, count)
    return moved, shared_cost


@kernel
def nearest(
    table: Table, prices: Prices, labels: Array, lowest: Array, scratch: Scratch, start: int, stop: int
) -> None:
    picks, ranks = scratch
    for first in range(start, stop, BATCH):
        count = _pick_all(picks, first, min(BATCH, stop - first))
        _rank(table, prices, scratch, count, False)
        for at in range(count):
            labels[np.uint64(first + at)], lowest[np.uint64(first + at)] = ranks[LABEL, at], ranks[LOWEST, at]


@kernel
def costs(table: Table, prices: Prices, padded_costs: Array, start: int, stop: int) -> None:
    last = stop - 1
    for row in range(start, stop, ROWS):
        rows = (row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
        row_weights = _row_weights(table, prices, rows)
        for tile in range(len(prices.centres)):
            tile_costs = _two_tiles(table, prices, rows, tile, row_weights)[0]
            simd.store_lanes(padded_costs, rows, tile * LANES, tile_costs)


@kernel
def accumulate(table: Table, labels: Array, units: Array, tally: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        _tally_row(table, np.uint64(row), _weight(table, row), units, tally, np.uint32(labels[row]))
