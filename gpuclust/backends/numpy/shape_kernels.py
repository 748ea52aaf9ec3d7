"""Kernels that price rows against clusters with a shape, and tally their cross products.

Indices are cast to unsigned types, which spares Numba's test for a negative index.
"""

import math
from typing import Any

import numpy as np
from numba import types

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy import moments, pricing, simd
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.pricing import Table
from gpuclust.backends.numpy.row_kernels import UNASSIGNED, tally_row
from gpuclust.backends.numpy.simd import LANES, ROWS, Cells, Emitter, operation
from gpuclust.backends.shapes import LEAST_SEEN, Sections


@operation(types.none)
def _keep(e: Emitter, blocks: Cells, index: Any, values: Any) -> None:
    """``blocks[index] = values``, for `blocks` of shape (any, ROWS, LANES)."""
    for pointer, vector in zip(_rows_of(e, blocks, index), values, strict=True):
        e.builder.store(vector, pointer, align=4)


@operation(simd.block)
def _recall(e: Emitter, blocks: Cells, index: Any) -> Any:
    """``blocks[index]``"""
    return [e.builder.load(pointer, align=4) for pointer in _rows_of(e, blocks, index)]


def _rows_of(e: Emitter, blocks: Cells, index: Any) -> list[Any]:
    first = e.builder.gep(blocks.vector_pointer(), [e.builder.mul(index, index.type(ROWS))])
    return [e.builder.gep(first, [index.type(row)]) for row in range(ROWS)]


@inlined
def _four_rows(first: int, count: int) -> Any:
    """Past the last row come copies of it."""
    return first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)


@kernel
def project(numbers: Array, by_column: Array, by_axis: Array, places: Array, features: Array) -> None:
    """`shapes.features`, from the axes in tiles of axes and in tiles of columns.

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
def _tile_costs(
    codes: Array,
    features: Array,
    complete: bool,
    rows: Any,
    lines: Array,
    tile: int,
    order: Array,
    at: Sections,
    gaps: Array,
) -> Any:
    """The costs of four rows in a tile of clusters."""
    centres = at.n_levels + 2
    parts, line = centres + at.n_features, centres + 2 * at.n_features
    total, zero = simd.across(lines, tile, centres - 1), simd.full(0.0)
    for i in range(at.n_shaped):
        value = simd.down(features, rows, np.uint64(order[i]))
        gap = value - simd.across(lines, tile, centres + i)
        if not complete:
            gap = simd.where_equal(value, value, gap, zero)
            total = simd.where_equal(value, value, total, total - simd.across(lines, tile, parts + i))
        _keep(gaps, i, gap)
        white = simd.across(lines, tile, line + i) * gap
        for j in range(i):
            white = simd.fma(simd.across(lines, tile, line + j), _recall(gaps, j), white)
        total = simd.fma(white, white, total)
        line += i + 1
    for i in range(at.n_shaped, at.n_features):
        value = simd.down(features, rows, i)
        white = simd.across(lines, tile, line) * (value - simd.across(lines, tile, centres + i))
        if complete:
            total = simd.fma(white, white, total)
        else:
            without = total - simd.across(lines, tile, parts + i)
            total = simd.where_equal(value, value, simd.fma(white, white, total), without)
        line += 1
    for column in range(codes.shape[1]):
        total = total + simd.look_up(lines, tile, codes, rows, column)
    return total


@kernel
def price(
    codes: Array,
    features: Array,
    complete: bool,
    lines: Array,
    order: Array,
    at: Sections,
    gaps: Array,
    ranks: Array,
    all_costs: Array,
) -> None:
    """Write each row's cluster and its cost to `ranks`, (2, n + ROWS). Or all costs, if there is room."""
    n = len(features)
    for first in range(0, n, ROWS):
        rows, leaders = _four_rows(first, n), pricing.no_leaders()
        for tile in range(len(lines)):
            costs = _tile_costs(codes, features, complete, rows, lines, tile, order, at, gaps)
            if len(all_costs):
                simd.store_lanes(all_costs, rows, tile * LANES, costs)
            leaders = pricing.lead(leaders, costs)
        pricing.record(leaders, ranks, first, False)


@inlined
def _tally_features(
    features: Array, weight: float, complete: bool, at: Sections, units: Array, line: Array
) -> None:
    """Add what `ShapedLayout` adds to a line. Rounding is symmetric, so a negative weight takes it out."""
    d, count, pair = at.n_shaped, np.int64(np.rint(weight * units[0])), 0
    if at.n_features > d:
        moments.add(features, weight, units[at.moments - 1 :], line[at.moments - 1 :])
        for i in range(0 if complete else at.n_features):
            line[at.moments + i] += count * math.isnan(features[i])
    for i in range(d):
        factor, cell, terms = weight * features[i], at.products + pair, i
        if not complete and math.isnan(factor):
            factor, cell, terms = weight, at.beside_missing + i * d, d
            for j in range(i):
                line[at.both_missing + pair + j] += count * math.isnan(features[j])
        first = cell - 1 - terms  # where a line would start that had its sums there
        moments.add_sums(features[:terms], factor, units[first:], line[first:])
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
        for sign in range(1 if labels[row] == UNASSIGNED else -1, 2, 2):
            label = np.uint32(wanted[row]) if sign > 0 else np.uint32(labels[row])
            tally_row(table, row, sign * weight, units, changes, label)
            _tally_features(features[row], sign * weight, table.complete, at, units, changes[label])
        labels[row] = wanted[row]
