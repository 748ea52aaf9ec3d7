"""What rows cost in each cluster, exactly as the contract rounds it, and which cluster is the cheapest."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy import simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.simd import LANES, ROWS

BATCH = 512  # rows ranked at a time, so that they are still in cache when they are tallied
LABEL, LOWEST, SECOND = range(3)  # the lines of `Scratch.ranks`


class Table(NamedTuple):
    """`Rows`, with no weights as an empty array."""

    numbers: Array
    codes: Array
    weights: Array
    complete: bool


class Prices(NamedTuple):
    """`Costs` in tiles of `LANES` clusters. The fields after `k` serve only costs with shares."""

    centres: Array  # (tiles, r + 1, LANES); the last line is 0 for a cluster, infinity for a spare lane
    table: Array  # (tiles, n_levels + 1, LANES)
    scales: Array  # (1, r, LANES), the same in every lane
    plain: bool  # every scale is 1 and no number is missing
    k: int
    shared: bool
    numeric_share: float
    categorical_share: float
    middle: Array  # these three are `Costs.denominators`, laid out like `scales`
    spread: Array
    level_sums: Array


class Scratch(NamedTuple):
    """One thread's working memory."""

    picks: Array
    ranks: Array

    @classmethod
    def new(cls) -> "Scratch":
        room = BATCH + ROWS * LANES
        return cls(np.empty(room, np.uint64), np.empty((3, room), np.float32))


@kernel
def lay_out(
    centres: Array, table: Array, scales: Array, tiled_centres: Array, tiled_table: Array, lanes: Array
) -> bool:
    """Write the first three arrays of `Prices` from those of `Costs`. Gives whether every scale is 1."""
    (k, r), unscaled = centres.shape, True
    for tile in range(len(tiled_centres)):
        for column in range(r):
            for lane in range(LANES):
                tiled_centres[tile, column, lane] = centres[min(tile * LANES + lane, k - 1), column]
        for lane in range(LANES):
            tiled_centres[tile, r, lane] = 0.0 if tile * LANES + lane < k else np.inf
        for level in range(len(table)):
            for lane in range(LANES):
                tiled_table[tile, level, lane] = table[level, min(tile * LANES + lane, k - 1)]
    for column in range(r):
        unscaled &= scales[column] == 1
        for lane in range(LANES):
            lanes[0, column, lane] = scales[column]
    return unscaled


@inlined
def row_weights(table: Table, prices: Prices, rows: Any) -> Any:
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
def add_gap(total: Any, centres: Any, value: Any) -> Any:
    gap = centres - value
    return simd.fma(gap, gap, total)


@inlined
def two_tiles(table: Table, prices: Prices, rows: Any, tile: int, other: int, weights: Any) -> Any:
    """The costs of four rows in two tiles of clusters, which share the reading of each cell.

    If a caller drops the second, LLVM drops its instructions too.
    """
    centres, r = prices.centres, table.numbers.shape[1]
    low, high = simd.across(centres, tile, r), simd.across(centres, other, r)
    if prices.plain:
        for column in range(r):
            value = simd.down(table.numbers, rows, column)
            low = add_gap(low, simd.across(centres, tile, column), value)
            high = add_gap(high, simd.across(centres, other, column), value)
    else:
        for column in range(r):
            value = simd.down(table.numbers, rows, column) * simd.across(prices.scales, 0, column)
            low = simd.where_equal(value, value, add_gap(low, simd.across(centres, tile, column), value), low)
            high = simd.where_equal(
                value, value, add_gap(high, simd.across(centres, other, column), value), high
            )
    numeric = low, high
    if prices.shared:
        low = high = simd.full(0.0)
    for column in range(table.codes.shape[1]):
        low = low + simd.look_up(prices.table, tile, table.codes, rows, column)
        high = high + simd.look_up(prices.table, other, table.codes, rows, column)
    if prices.shared:
        low = simd.fma(weights[0], numeric[0], weights[1] * low)
        high = simd.fma(weights[0], numeric[1], weights[1] * high)
    return low, high


@inlined
def no_leaders() -> Any:
    return simd.full(np.inf), simd.full(np.inf), simd.lane_numbers(0.0), simd.lane_numbers(0.0)


@inlined
def lead(leaders: Any, costs: Any) -> Any:
    """In each lane, after one more tile: the lowest cost, the second lowest, and the lowest one's tile."""
    best, second, labels, candidates = leaders
    return (
        simd.minimum(costs, best),
        simd.minimum(simd.maximum(costs, best), second),
        simd.where_less(costs, best, candidates, labels),
        candidates + simd.full(np.float32(LANES)),
    )


@inlined
def cheapest(best: Any, labels: Any) -> Any:
    """Each row's lowest cost and its cluster, from those of each lane."""
    lowest = simd.row_minimum(best)
    return lowest, simd.row_minimum(simd.where_equal(best, lowest, labels, simd.full(np.inf)))


@inlined
def record(leaders: Any, ranks: Array, at: int, with_second: bool) -> None:
    """Write the ranks of four rows, once all tiles have been seen."""
    best, second, labels, _ = leaders
    lowest, label = cheapest(best, labels)
    simd.store_rows(ranks, LABEL, at, label)
    simd.store_rows(ranks, LOWEST, at, lowest)
    if with_second:
        simd.store_rows(ranks, SECOND, at, simd.row_minimum(simd.where_equal(labels, label, second, best)))


@inlined
def rank(table: Table, prices: Prices, way: None, scratch: Scratch, count: int, with_second: bool) -> None:
    """The cheapest cluster and the lowest costs of the first `count` picked rows. See `ranking` for `way`."""
    picks, ranks = scratch
    tiles = len(prices.centres)
    picks[count : count + ROWS] = picks[0]
    for at in range(0, count, ROWS):
        rows, leaders = simd.four(picks, at), no_leaders()
        weights = row_weights(table, prices, rows)
        for tile in range(0, tiles - 1, 2):
            low, high = two_tiles(table, prices, rows, tile, tile + 1, weights)
            leaders = lead(lead(leaders, low), high)
        if tiles % 2:
            leaders = lead(leaders, two_tiles(table, prices, rows, tiles - 1, tiles - 1, weights)[0])
        record(leaders, ranks, at, with_second)
