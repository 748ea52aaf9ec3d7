"""The wide path on a CPU: a matrix product of 16-bit integers rules most clusters out.

A cost is ``|x|^2 + |c|^2 - 2 x.c``. With x and c each stretched to the length `STEPS` and rounded, their
product takes a quarter of the instructions of the exact cost, and is off by at most `Screen.error`. That
bounds each cost from both sides. Only a cluster whose lower bound reaches below the best upper bound can
win, and if there are several, the exact kernel decides. So the labels are the exact kernel's.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types

from gpuclust.backends.arrays import Array, Costs, Rows
from gpuclust.backends.numpy import pricing, simd
from gpuclust.backends.numpy.compiling import LACKS_FMA, X86, inlined, kernel
from gpuclust.backends.numpy.pricing import LABEL, LOWEST, SECOND, Prices, Scratch, Table
from gpuclust.backends.numpy.simd import FLOATS, INTS, LANES, ROWS, Cells, Emitter, aligned, block, operation
from gpuclust.backends.screen import UNDERFLOW, rounding

STEPS = 32_000
SHORTEST = UNDERFLOW**0.5  # a length below this is not stretched, since its square may have underflowed
NORM_ROUNDING = 1e-6  # of |c|^2: float32's share in a bound
SQUARE, UNIT = range(2)  # the lines of `Screen.lengths`: |v|^2, and what one step stands for

# The screen saves about three quarters of the exact kernel's steps, but rounds each row first.
LEAST_COLUMNS = 8
LEAST_STEPS_A_ROW = 100
LEAST_STEPS = 1_000_000
MOST_INCOMPLETE = 1 / 8  # of a batch: a row with a missing number is priced alone, which is slow


class Screen(NamedTuple):
    """Rounded centres, then one thread's working memory. A float32 of `pairs` holds two int16."""

    pairs: Array  # (tiles, r / 2, LANES)
    lengths: Array  # (tiles, 2, LANES); the square is infinite in a spare lane
    scales: Array  # (1, r / LANES, LANES), filled up with 0
    error: float  # of a product of rounded vectors, in steps squared
    rounding: float  # of an exact cost, as a share of it
    slack: float  # the same for what the categories add, which may cancel out
    row_pairs: Array  # (rows, r / 2)
    row_lengths: Array  # (2, rows)
    lower: Array  # (rows, tiles, LANES): each cost's lower bound, less |x|^2

    @classmethod
    def of(cls, rows: Rows, costs: Costs) -> Self | None:
        """None where the exact kernel is quicker."""
        (k, r), m = costs.centres.shape, rows.codes.shape[1]
        tiles, lines = -(-k // LANES), -(-r // LANES)
        pays = X86 and r >= LEAST_COLUMNS and tiles * r >= LEAST_STEPS_A_ROW
        if costs.shares or not (pays or LACKS_FMA) or len(rows) * tiles * r < LEAST_STEPS:
            return None
        scales, pairs, lengths = aligned(1, lines), aligned(tiles, -(-r // 2)), aligned(tiles, 2)
        scales.flat[:r], scales.flat[r:] = costs.scales, 0
        _round_centres(np.array(costs.centres, order="C"), pairs.view(np.int16), lengths)
        # Rounding moves a vector by at most half a step in each column (Cauchy-Schwarz does the rest).
        error = 1.03 * STEPS * math.sqrt(r) + 1e-6 * STEPS**2
        slack = 4 * rounding(rows) * m * float(np.abs(costs.table).max()) + UNDERFLOW
        return cls(pairs, lengths, scales, error, rounding(rows), slack, *[scales] * 3)

    def with_scratch(self) -> Self:
        # The wider the rows, the more of them must share one fetch of the centres.
        tiles, lines = len(self.pairs), self.scales.shape[1]
        n = ROWS * min(max(self.pairs.shape[1] // 8, 4), 16)
        return self._replace(
            row_pairs=np.empty((n, lines * LANES // 2), np.float32),
            row_lengths=np.empty((2, n), np.float32),
            lower=aligned(n, tiles),
        )


@kernel
def _round_centres(centres: Array, shorts: Array, lengths: Array) -> None:
    k, r = centres.shape
    for place in range(len(shorts) * LANES):
        cluster, tile, lane, square = min(place, k - 1), place // LANES, place % LANES, 0.0
        for column in range(r):
            square += np.float64(centres[cluster, column]) ** 2
        unit = np.float32(max(math.sqrt(square), SHORTEST) / STEPS)
        lengths[tile, SQUARE, lane] = square * (1 - NORM_ROUNDING) if place < k else np.inf
        lengths[tile, UNIT, lane], stretch = unit, 1 / np.float64(unit)
        shorts[tile, (r - 1) // 2, 2 * lane + 1] = 0
        for column in range(r):
            steps = centres[cluster, column] * stretch + (STEPS + 1.5)
            shorts[tile, column // 2, 2 * lane + column % 2] = np.int32(steps) - (STEPS + 1)


@operation(block)
def add_products(e: Emitter, totals: Any, left: Any, right: Any) -> Any:
    """Lanes of int32 `totals`, plus the products of the pairs of int16 in the others: x86's pmaddwd."""
    build = e.builder
    shorts, products = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))

    def one_row(total: Any, *factors: Any) -> Any:
        both = build.mul(*(build.sext(build.bitcast(factor, shorts), products) for factor in factors))
        even, odd = (e.shuffle(both, both, list(range(first, 2 * LANES, 2))) for first in (0, 1))
        return build.bitcast(build.add(build.bitcast(total, INTS), build.add(even, odd)), FLOATS)

    return list(map(one_row, totals, left, right))


@operation(block)
def to_floats(e: Emitter, totals: Any) -> Any:
    return [e.builder.sitofp(e.builder.bitcast(row, INTS), FLOATS) for row in totals]


@operation(types.none)
def _store_shorts(e: Emitter, pairs: Cells, rows: Any, first: Any, values: Any) -> None:
    """Round to int16, and store from ``pairs[row, first]`` on."""
    shorts, to_low_bits = ir.VectorType(ir.IntType(16), LANES), ir.Constant(FLOATS, [1.5 * 2**23] * LANES)
    for row, vector in zip(rows, values, strict=True):
        rounded = e.builder.trunc(e.builder.bitcast(e.builder.fadd(vector, to_low_bits), INTS), shorts)
        e.builder.store(rounded, e.builder.bitcast(pairs.pointer(row, first), shorts.as_pointer()), align=4)


@operation(types.none)
def _store_sums(e: Emitter, matrix: Cells, line: Any, first: Any, values: Any) -> None:
    """``matrix[line, first + row]`` gets the sum of the row's lanes."""
    folded = e.fold_rows(e.builder.fadd, values)
    sums = e.builder.shuffle_vector(
        folded, folded, ir.Constant(ir.VectorType(simd.INT, ROWS), list(range(0, LANES, LANES // ROWS)))
    )
    e.builder.store(sums, e.builder.bitcast(matrix.pointer(line, first), sums.type.as_pointer()), align=4)


@operation(block)
def _each_row(e: Emitter, values: Cells, line: Any, rows: Any) -> Any:
    """``values[line, row]`` in every lane."""
    return [e.splat(values.scalar(line, row)) for row in rows]


@operation(block)
def _load_tile(e: Emitter, lower: Cells, rows: Any, tile: Any) -> Any:
    return [lower.line(row, tile) for row in rows]


@operation(types.none)
def _store_tile(e: Emitter, lower: Cells, rows: Any, tile: Any, values: Any) -> None:
    for row, vector in zip(rows, values, strict=True):
        e.builder.store(vector, lower.vector_pointer(row, tile), align=4)


@inlined
def _round_rows(table: Table, screen: Screen, picks: Array, count: int) -> None:
    numbers, lengths = table.numbers, screen.row_lengths
    for at in range(0, count, ROWS):
        rows, squares = simd.four(picks, at), simd.full(0.0)
        for line in range(screen.scales.shape[1]):
            values = simd.along(numbers, rows, line * LANES) * simd.across(screen.scales, 0, line)
            squares = simd.multiply_add(values, values, squares)
        _store_sums(lengths, SQUARE, at, squares)
    for at in range(count):  # for now the stretch, and not yet the unit
        lengths[UNIT, at] = np.float32(STEPS) / np.maximum(np.sqrt(lengths[SQUARE, at]), np.float32(SHORTEST))
    for at in range(0, count, ROWS):
        rows, places = simd.four(picks, at), (at, at + 1, at + 2, at + 3)
        stretch = _each_row(lengths, UNIT, places)
        for line in range(screen.scales.shape[1]):
            values = simd.along(numbers, rows, line * LANES) * simd.across(screen.scales, 0, line)
            _store_shorts(screen.row_pairs, places, line * (LANES // 2), values * stretch)
    for at in range(count):
        lengths[UNIT, at] = np.float32(1) / lengths[UNIT, at]


@inlined
def _store_bounds(
    table: Table, prices: Prices, screen: Screen, rows: Any, places: Any, tile: int, products: Any
) -> None:
    most = (to_floats(products) + simd.full(screen.error)) * _each_row(screen.row_lengths, UNIT, places)
    units = simd.across(screen.lengths, tile, UNIT) * simd.full(-2.0)
    lower = simd.multiply_add(most, units, simd.across(screen.lengths, tile, SQUARE))
    for column in range(table.codes.shape[1]):
        lower = lower + simd.look_up(prices.table, tile, table.codes, rows, column)
    _store_tile(screen.lower, places, tile, lower)


@inlined
def _bound_costs(table: Table, prices: Prices, screen: Screen, picks: Array, count: int) -> None:
    tiles, lines, _ = screen.pairs.shape
    # Memory idles during the products, so they fetch the rows that come next, unless rows are being skipped.
    ahead = (np.int64(picks[count - 1]) + 1) * table.numbers.shape[1]
    in_a_row = np.int64(picks[count - 1] - picks[0]) == count - 1
    pace = 4 * ROWS // (tiles + tiles % 2) * in_a_row
    for tile in range(0, tiles, 2):
        for at in range(0, count, ROWS):
            rows, places = simd.four(picks, at), (at, at + 1, at + 2, at + 3)
            low = high = simd.full(0.0)
            if tile + 1 < tiles:
                for line in range(lines):
                    pair = simd.down(screen.row_pairs, places, line)
                    low = add_products(low, simd.across(screen.pairs, tile, line), pair)
                    high = add_products(high, simd.across(screen.pairs, tile + 1, line), pair)
                    simd.prefetch(table.numbers, ahead := ahead + pace)
                _store_bounds(table, prices, screen, rows, places, tile + 1, high)
            else:
                for line in range(lines):
                    pair = simd.down(screen.row_pairs, places, line)
                    low = add_products(low, simd.across(screen.pairs, tile, line), pair)
                    simd.prefetch(table.numbers, ahead := ahead + pace)
            _store_bounds(table, prices, screen, rows, places, tile, low)


@inlined
def _next_candidate(screen: Screen, place: int, tile: int, limit: float) -> int:
    """The first tile from this one on with a lower bound of at most `limit`. A NaN rules nothing out."""
    while tile < len(screen.pairs):
        lower = _load_tile(screen.lower, (place, place, place, place), tile)
        if simd.any_above(simd.where_less(simd.full(limit), lower, simd.full(0.0), simd.full(1.0)), 0.0):
            break
        tile += 1
    return tile


@inlined
def _settle(table: Table, prices: Prices, screen: Screen, row: Any, place: Any, limit: float) -> Any:
    """One row's cheapest cluster among the candidates, by their exact costs."""
    rows, tiles = (row, row, row, row), len(screen.pairs)
    best, labels, unused = simd.full(np.inf), simd.full(0.0), (simd.full(0.0), simd.full(0.0))
    tile = _next_candidate(screen, place, 0, limit)
    while tile < tiles:
        other = _next_candidate(screen, place, tile + 1, limit)
        second = other if other < tiles else tile
        low, high = pricing.two_tiles(table, prices, rows, tile, second, unused)
        leaders = pricing.lead((best, best, labels, simd.lane_numbers(np.float32(tile * LANES))), low)
        leaders = (leaders[0], best, leaders[2], simd.lane_numbers(np.float32(second * LANES)))
        best, _, labels, _ = pricing.lead(leaders, high)
        tile = _next_candidate(screen, place, other + 1, limit)
    return simd.highest(pricing.cheapest(best, labels)[1])


@inlined
def _decide(table: Table, prices: Prices, screen: Screen, scratch: Scratch, at: Any, place: Any) -> None:
    """Turn a row's two lowest bounds into bounds on whole costs, and settle it if they overlap."""
    (picks, ranks), low, high = scratch, 1 - screen.rounding, 1 + screen.rounding
    label, square = np.uint64(np.uint32(ranks[LABEL, at])), screen.row_lengths[SQUARE, place]
    tile, lane = label // np.uint64(LANES), label % np.uint64(LANES)
    width = 4 * screen.error * screen.row_lengths[UNIT, place] * screen.lengths[tile, UNIT, lane]
    width += 2 * NORM_ROUNDING * screen.lengths[tile, SQUARE, lane]
    upper = (ranks[LOWEST, at] + width + square * high) * high + screen.slack
    lower = (ranks[SECOND, at] + square * low) * low - screen.slack
    if not lower > upper:
        limit = (upper + screen.slack) / low - square * low
        ranks[LABEL, at] = _settle(
            table, prices, screen, picks[at], np.int64(place), limit + 1e-6 * abs(limit)
        )
        upper, lower = 1.0, 0.0  # so that the next pass looks at the row again
    ranks[LOWEST, at], ranks[SECOND, at] = upper, lower


@inlined
def _suits(table: Table, picks: Array, count: int) -> bool:
    """Whether enough of the picked rows have all their numbers."""
    incomplete = 0
    for at in range(0 if table.complete else count):
        missing = False
        for value in table.numbers[picks[at]]:
            missing |= math.isnan(value)
        incomplete += missing
    return incomplete <= MOST_INCOMPLETE * count


@inlined
def rank(
    table: Table, prices: Prices, screen: Screen, scratch: Scratch, count: int, with_second: bool
) -> None:
    """As `pricing.rank`, but the lowest cost is an upper bound, and the second lowest a lower bound."""
    picks, ranks = scratch
    if not _suits(table, picks, count):
        pricing.rank(table, prices, None, scratch, count, with_second)
        return
    picks[count : count + ROWS] = picks[0]
    step = len(screen.row_pairs)
    for first in range(0, count, step):
        size = min(step, count - first)
        padded = (size + ROWS - 1) // ROWS * ROWS
        _round_rows(table, screen, picks[first:], padded)
        _bound_costs(table, prices, screen, picks[first:], padded)
        for at in range(0, size, ROWS):
            leaders = pricing.no_leaders()
            for tile in range(len(screen.pairs)):
                leaders = pricing.lead(leaders, _load_tile(screen.lower, (at, at + 1, at + 2, at + 3), tile))
            pricing.record(leaders, ranks, first + at, True)
        for place in range(size):
            _decide(table, prices, screen, scratch, np.uint64(first + place), np.uint64(place))
