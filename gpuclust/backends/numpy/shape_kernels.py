"""Kernels that price rows against clusters with a shape, and tally their cross products.

Indices are cast to unsigned types, which spares Numba's test for a negative index.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy import moments, pricing, simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.pricing import Table
from gpuclust.backends.numpy.row_kernels import UNASSIGNED, tally_row
from gpuclust.backends.numpy.simd import LANES, ROWS
from gpuclust.backends.numpy.turned import BLOCK_ROWS, keep, recall, transpose
from gpuclust.backends.shapes import LEAST_SEEN, Sections


class Work(NamedTuple):
    """One thread's working memory for a batch of rows. All but the last have a line of `BLOCK_ROWS` cells."""

    values: Array
    gaps: Array
    by_cluster: Array
    by_row: Array

    @classmethod
    def new(cls, at: Sections, tiles: int) -> "Work":
        gaps = at.n_features + LANES
        by_cluster = gaps + at.n_shaped
        by_row = by_cluster + tiles * LANES
        room = simd.aligned(by_row + tiles * LANES, ROWS).reshape(-1, BLOCK_ROWS)
        return cls(
            room[:gaps], room[gaps:by_cluster], room[by_cluster:by_row], room[by_row:].reshape(BLOCK_ROWS, -1)
        )


@inlined
def _four_rows(first: int, count: int) -> Any:
    """Past the last row come copies of it."""
    return first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)


@kernel
def project(numbers: Array, by_column: Array, by_axis: Array, places: Array, features: Array) -> None:
    """`shape_contract.features`, from the axes in tiles of axes and in tiles of columns.

    `places` is (ROWS, a whole number of tiles, and then one more).
    """
    (n, r), d, own = numbers.shape, by_axis.shape[1], (0, 1, 2, 3)
    zero, least, spare = simd.full(0.0), simd.full(LEAST_SEEN), len(by_column) * LANES
    for first in range(0, n, ROWS):
        rows = _four_rows(first, n)
        for tile in range(len(by_column)):
            total, seen = zero, simd.full(1.0)
            for column in range(r):
                value, axes = simd.down(numbers, rows, column), simd.across(by_column, tile, column)
                total = simd.where_equal(value, value, simd.fma(axes, value, total), total)
                seen = simd.where_equal(value, value, seen, seen - axes * axes)
            found = simd.where_less(seen, least, simd.full(np.nan), simd.divide_or_zero(total, seen))
            simd.store_lanes(places, own, tile * LANES, found)
        for row in range(ROWS):
            for axis in range(d):
                features[np.uint64(rows[row]), axis] = place = places[row, axis]
                places[row, axis] = 0 if math.isnan(place) else place
        for tile in range(len(by_axis)):
            total = zero
            for axis in range(d):
                total = simd.fma(simd.across(by_axis, tile, axis), simd.down(places, own, axis), total)
            simd.store_lanes(places, own, spare, total)
            for row in range(ROWS):
                cells, loose = numbers[rows[row], tile * LANES :], features[rows[row], d + tile * LANES :]
                for lane in range(min(LANES, len(cells))):
                    loose[lane] = cells[lane] - places[row, np.uint64(spare + lane)]


@inlined
def _numeric_costs(own: Array, complete: bool, order: Array, at: Sections, work: Work) -> Any:
    """The constant plus the features, for a batch. `own` is one cluster's lines, from its constant on."""
    parts, line = 1 + at.n_features, 1 + 2 * at.n_features
    total, zero = simd.full(own[0]), simd.full(0.0)
    for i in range(at.n_features):
        value = recall(work.values, np.int64(order[i]))
        gap = value - simd.full(own[np.uint64(1 + i)])
        if not complete:
            gap = simd.where_equal(value, value, gap, zero)
            total = simd.where_equal(value, value, total, total - simd.full(own[np.uint64(parts + i)]))
        earlier = i if i < at.n_shaped else 0
        white = simd.full(own[np.uint64(line + earlier)]) * gap
        if i < at.n_shaped:
            keep(work.gaps, i, gap)
            for j in range(i):
                white = simd.fma(simd.full(own[np.uint64(line + j)]), recall(work.gaps, j), white)
        total = simd.fma(white, white, total)
        line += earlier + 1
    return total


@inlined
def _add_categories(
    codes: Array, first: int, lines: Array, work: Work, ranks: Array, all_costs: Array
) -> None:
    """Finish a batch with clusters in the lanes, where one load prices a level in a whole tile."""
    for tile in range(len(lines)):
        for row in range(0, BLOCK_ROWS, LANES):
            transpose(work.by_cluster, tile * LANES, row, work.by_row, tile * LANES)
    for row in range(0, min(BLOCK_ROWS, len(codes) - first), ROWS):
        rows, leaders = _four_rows(first + row, len(codes)), pricing.no_leaders()
        for tile in range(len(lines)):
            costs = simd.along(work.by_row, (row, row + 1, row + 2, row + 3), tile * LANES)
            for column in range(codes.shape[1]):
                costs = costs + simd.look_up(lines, tile, codes, rows, column)
            if len(all_costs):
                simd.store_lanes(all_costs, rows, tile * LANES, costs)
            leaders = pricing.lead(leaders, costs)
        pricing.record(leaders, ranks, first + row, False)


@kernel
def price(
    codes: Array,
    features: Array,
    complete: bool,
    lines: Array,
    order: Array,
    k: int,
    at: Sections,
    work: Work,
    ranks: Array,
    all_costs: Array,
) -> None:
    """Write each row's cluster and its cost to `ranks`, (2, n + BLOCK_ROWS). And all costs, if there is room.

    Numbers are priced with rows in the lanes, so that no lane idles however few the clusters are.
    """
    lanes = np.uint64(LANES)
    for cluster in range(k, len(lines) * LANES):
        keep(work.by_cluster, cluster, simd.full(np.inf))
    for first in range(0, len(features), BLOCK_ROWS):
        for column in range(0, at.n_features, LANES):
            for row in range(0, BLOCK_ROWS, LANES):
                transpose(features, first + row, column, work.values, row)
        best, labels = simd.full(np.inf), simd.full(0.0)
        for cluster in range(k):
            own = lines[np.uint64(cluster) // lanes, at.n_levels + 1 :, np.uint64(cluster) % lanes]
            costs = _numeric_costs(own, complete, order, at, work)
            keep(work.by_cluster, cluster, costs)
            labels = simd.where_less(costs, best, simd.full(np.float32(cluster)), labels)
            best = simd.minimum(costs, best)
        if codes.shape[1] or len(all_costs):
            _add_categories(codes, first, lines, work, ranks, all_costs)
        else:
            keep(ranks[pricing.LABEL, first:], 0, labels)
            keep(ranks[pricing.LOWEST, first:], 0, best)


@inlined
def _tally_features(
    features: Array, weight: float, complete: bool, at: Sections, units: Array, line: Array
) -> None:
    """Add what `ShapedLayout` adds to a line. Rounding is symmetric, so a negative weight takes it out."""
    d, count, pair = at.n_shaped, np.int64(np.rint(weight * units[0])), 0
    if at.n_features > d:
        moments.add(features, weight, units[at.moments - 1 :], line[at.moments - 1 :], None)
        for i in range(0 if complete else at.n_features):
            line[at.moments + i] += count * math.isnan(features[i])
    for i in range(d):
        factor, cell, terms = weight * features[i], at.products + pair, i
        if not complete and math.isnan(factor):
            factor, cell, terms = weight, at.beside_missing + i * d, d
            for j in range(i):
                line[at.both_missing + pair + j] += count * math.isnan(features[j])
        first = cell - 1 - terms  # where a line would start that had its sums there
        moments.add_sums(features[:terms], factor, units[first:], line[first:], None)
        pair += i


@kernel
def move(
    table: Table, features: Array, at: Sections, wanted: Array, labels: Array, units: Array, changes: Array
) -> None:
    """Set `labels` to the `wanted` ones, float32, and tally the rows that moved in `changes`."""
    for index in range(len(labels)):
        row = np.uint64(index)
        if labels[row] == wanted[row]:
            continue
        weight = table.weights[row] if len(table.weights) else 1.0
        if labels[row] == UNASSIGNED:
            tally_row(table, row, units, changes[np.uint32(wanted[row])], None)
        else:
            tally_row(table, row, units, changes[np.uint32(wanted[row])], changes[np.uint32(labels[row])])
        for sign in range(1 if labels[row] == UNASSIGNED else -1, 2, 2):
            label = np.uint32(wanted[row]) if sign > 0 else np.uint32(labels[row])
            _tally_features(features[row], sign * weight, table.complete, at, units, changes[label])
        labels[row] = wanted[row]
