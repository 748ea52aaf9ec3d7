"""Kernels that price rows against prototypes and tally them. Each takes the rows ``start:stop``."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy import simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.simd import LANES, ROWS

BATCH = 256  # rows ranked at a time, so that they are still in cache when they are tallied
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

    centres: Array  # (tiles, r, LANES)
    table: Array  # (tiles, n_levels + 1, LANES)
    padding: Array  # (tiles, 1, LANES): 0 for a cluster, infinity for a spare lane
    scales: Array
    shared: bool
    k: int
    numeric_share: float
    categorical_share: float
    middle: Array
    spread: Array
    level_sums: Array  # (1, n_levels + 1, LANES), the same in every lane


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
        return cls(np.empty(BATCH + ROWS, np.int64), np.empty((3, BATCH + ROWS), np.float32))


@inlined
def _row_weights(table: Table, prices: Prices, rows: Any) -> Any:
    """Eq. 26's two factors for each row."""
    numeric = categorical = simd.full(0.0)
    if not prices.shared:
        return numeric, categorical
    for column in range(table.numbers.shape[1]):
        value = simd.down(table.numbers, rows, column) * simd.full(prices.scales[column])
        gap = simd.full(prices.middle[column]) - value
        term = simd.fma(simd.full(np.float32(prices.k)) * gap, gap, simd.full(prices.spread[column]))
        numeric = simd.where_equal(value, value, numeric + term, numeric)
    for column in range(table.codes.shape[1]):
        categorical = categorical + simd.look_up(prices.level_sums, 0, table.codes, rows, column)
    return (
        simd.divide_or_zero(simd.full(prices.numeric_share), numeric),
        simd.divide_or_zero(simd.full(prices.categorical_share), categorical),
    )


@inlined
def _tile_costs(table: Table, prices: Prices, rows: Any, tile: int, row_weights: Any) -> Any:
    """The costs of four rows in one tile of clusters."""
    numeric = simd.across(prices.padding, tile, 0)
    for column in range(table.numbers.shape[1]):
        value = simd.down(table.numbers, rows, column) * simd.full(prices.scales[column])
        gap = simd.across(prices.centres, tile, column) - value
        grown = simd.fma(gap, gap, numeric)
        numeric = grown if table.complete else simd.where_equal(value, value, grown, numeric)
    costs = simd.full(0.0) if prices.shared else numeric
    for column in range(table.codes.shape[1]):
        costs = costs + simd.look_up(prices.table, tile, table.codes, rows, column)
    return simd.fma(row_weights[0], numeric, row_weights[1] * costs) if prices.shared else costs


@inlined
def _rank(table: Table, prices: Prices, scratch: Scratch, count: int) -> None:
    """The cheapest cluster and the two lowest costs of the first `count` picked rows."""
    picks, ranks = scratch
    for spare in range(count, count + ROWS):
        picks[spare] = picks[0]
    for at in range(0, count, ROWS):
        rows = (picks[at], picks[at + 1], picks[at + 2], picks[at + 3])
        row_weights = _row_weights(table, prices, rows)
        best = second = simd.full(np.inf)
        labels = candidates = simd.lane_numbers(0.0)
        for tile in range(len(prices.centres)):
            costs = _tile_costs(table, prices, rows, tile, row_weights)
            labels = simd.where_less(costs, best, candidates, labels)
            second = simd.minimum(simd.maximum(costs, best), second)
            best = simd.minimum(costs, best)
            candidates = candidates + simd.full(np.float32(LANES))
        lowest = simd.row_minimum(best)
        label = simd.row_minimum(simd.where_equal(best, lowest, labels, simd.full(np.inf)))
        simd.store_rows(ranks, LABEL, at, label)
        simd.store_rows(ranks, LOWEST, at, lowest)
        simd.store_rows(ranks, SECOND, at, simd.row_minimum(simd.where_equal(labels, label, second, best)))


@inlined
def _weight(table: Table, row: int) -> Any:
    return table.weights[row] if len(table.weights) else 1.0


@inlined
def _tally_row(table: Table, row: int, weight: float, units: Array, line: Array) -> None:
    """Add a row to its cluster's line. Rounding is symmetric, so a negative weight takes it out exactly."""
    r = table.numbers.shape[1]
    count = np.int64(np.rint(weight * units[0]))
    line[0] += count
    numbers = table.numbers[row]
    missing, sums, squares, counts = line[1:], line[1 + r :], line[1 + 2 * r :], line[1 + 3 * r :]
    sum_units, square_units = units[1 + r :], units[1 + 2 * r :]
    for column in range(r):
        value = np.float64(numbers[column])
        if not table.complete:
            missing[column] += count if math.isnan(value) else 0
            value = np.float64(0.0) if math.isnan(value) else value
        sums[column] += np.int64(np.rint(weight * value * sum_units[column]))
        squares[column] += np.int64(np.rint(weight * value * value * square_units[column]))
    codes = table.codes[row]
    for column in range(len(codes)):
        counts[codes[column]] += count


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
) -> int:
    """Update `labels`, add the rows that moved to the tally `changes`, and return the shared cost."""
    picks, ranks = scratch
    slack, drift, safety = bounds
    shared_cost = 0
    for first in range(start, stop, BATCH):
        count = 0
        for row in range(first, min(first + BATCH, stop)):
            picks[count] = row
            count += len(slack) == 0 or not slack[row] > drift[labels[row]]
        _rank(table, prices, scratch, count)
        for at in range(count):
            row, label = picks[at], np.int32(ranks[LABEL, at])
            weight = _weight(table, row)
            if label != labels[row]:
                if labels[row] != UNASSIGNED:
                    _tally_row(table, row, -weight, units, changes[labels[row]])
                _tally_row(table, row, weight, units, changes[label])
                labels[row] = label
            if len(slack):
                near, far = math.sqrt(ranks[LOWEST, at]), math.sqrt(ranks[SECOND, at])
                slack[row] = (drift[label] + far) * (1 - safety) - near
            if prices.shared:
                shared_cost += int(np.rint(weight * ranks[LOWEST, at] * units[0]))
    return shared_cost


@kernel
def nearest(
    table: Table, prices: Prices, labels: Array, lowest: Array, scratch: Scratch, start: int, stop: int
) -> None:
    picks, ranks = scratch
    for first in range(start, stop, BATCH):
        count = min(BATCH, stop - first)
        for at in range(count):
            picks[at] = first + at
        _rank(table, prices, scratch, count)
        for at in range(count):
            labels[first + at], lowest[first + at] = ranks[LABEL, at], ranks[LOWEST, at]


@kernel
def costs(table: Table, prices: Prices, padded_costs: Array, start: int, stop: int) -> None:
    last = stop - 1
    for row in range(start, stop, ROWS):
        rows = (row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
        row_weights = _row_weights(table, prices, rows)
        for tile in range(len(prices.centres)):
            simd.store_lanes(padded_costs, rows, tile * LANES, _tile_costs(table, prices, rows, tile, row_weights))


@kernel
def accumulate(table: Table, labels: Array, units: Array, tally: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        _tally_row(table, row, _weight(table, row), units, tally[labels[row]])
