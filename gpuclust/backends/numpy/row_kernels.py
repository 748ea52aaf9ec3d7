"""Kernels that price rows against prototypes and tally them. Each takes the rows ``start:stop``.

Indices are cast to unsigned types, which spares Numba's test for a negative index.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy import moments, pricing, simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.pricing import BATCH, LABEL, LOWEST, SECOND, Prices, Scratch, Table
from gpuclust.backends.numpy.ranking import Way, rank
from gpuclust.backends.numpy.simd import LANES, ROWS

UNASSIGNED = -1


class Bounds(NamedTuple):
    """Row i keeps its label for as long as ``slack[i] > drift[label]``. Empty arrays turn this off."""

    slack: Array
    drift: Array
    safety: float


@inlined
def _weight(table: Table, row: int) -> Any:
    return table.weights[row] if len(table.weights) else 1.0


@inlined
def _count(line: Array, former: Array | None, cell: Any, count: Any) -> None:
    line[np.uint64(cell)] += count
    if former is not None:
        former[np.uint64(cell)] -= count


@inlined
def tally_row(table: Table, row: Any, units: Array, line: Array, former: Array | None) -> None:
    """Add a row to its cluster's line, and take it out of any former one."""
    r, weight = table.numbers.shape[1], _weight(table, row)
    count = np.int64(np.rint(weight * units[0]))
    _count(line, former, 0, count)
    moments.add(table.numbers[row], weight, units, line, former)
    if not table.complete:
        for column in range(r):
            _count(line, former, 1 + column, count * math.isnan(table.numbers[row, column]))
    for column in range(table.codes.shape[1]):
        _count(line, former, 1 + 3 * r + table.codes[row, column], count)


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
def move_rows(table: Table, labels: Array, units: Array, changes: Array, scratch: Scratch, count: int) -> int:
    """Tally the picked rows whose label changed, and count them."""
    picks, ranks = scratch
    moved = np.uint64(0)
    for at in range(count):  # without a branch, which would be guessed wrong for every row that moves
        row, label = picks[at], ranks[LABEL, at]
        picks[moved], ranks[LABEL, moved] = row, label
        moved += np.uint64(np.int32(label) != labels[row])
    for at in range(np.int64(moved)):
        row, label = picks[at], np.uint32(ranks[LABEL, at])
        if labels[row] == UNASSIGNED:
            tally_row(table, row, units, changes[label], None)
        else:
            tally_row(table, row, units, changes[label], changes[np.uint32(labels[row])])
        labels[row] = label
    return int(np.int64(moved))


@kernel
def assign(
    table: Table,
    prices: Prices,
    way: Way,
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
        rank(table, prices, way, scratch, count, bounded)
        if bounded:
            _renew_slack(bounds, scratch, count)
        if prices.shared:
            for at in range(count):
                shared_cost += int(np.rint(_weight(table, picks[at]) * ranks[LOWEST, at] * units[0]))
        moved += move_rows(table, labels, units, changes, scratch, count)
    return moved, shared_cost


@kernel
def nearest(
    table: Table,
    prices: Prices,
    way: Way,
    labels: Array,
    lowest: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    """With a screen, `lowest` gets only upper bounds."""
    picks, ranks = scratch
    for first in range(start, stop, BATCH):
        count = _pick_all(picks, first, min(BATCH, stop - first))
        rank(table, prices, way, scratch, count, False)
        for at in range(count):
            labels[np.uint64(first + at)], lowest[np.uint64(first + at)] = ranks[LABEL, at], ranks[LOWEST, at]


@kernel
def costs(table: Table, prices: Prices, padded_costs: Array, start: int, stop: int) -> None:
    last = stop - 1
    for row in range(start, stop, ROWS):
        rows = (row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
        weights = pricing.row_weights(table, prices, rows)
        for tile in range(len(prices.centres)):
            tile_costs = pricing.two_tiles(table, prices, rows, tile, tile, weights)[0]
            simd.store_lanes(padded_costs, rows, tile * LANES, tile_costs)


@kernel
def accumulate(table: Table, labels: Array, units: Array, tally: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        tally_row(table, np.uint64(row), units, tally[np.uint32(labels[row])], None)
