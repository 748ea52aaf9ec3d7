"""Blocks with rows in their lanes. No lane idles however few the clusters are, and none needs folding."""

from typing import Any, NamedTuple, Self

import numpy as np
from numba import types

from gpuclust.backends.arrays import Array, Costs, Rows
from gpuclust.backends.numpy import pricing, simd
from gpuclust.backends.numpy.compiling import LACKS_FMA, inlined
from gpuclust.backends.numpy.pricing import LABEL, LOWEST, SECOND, Prices, Scratch, Table
from gpuclust.backends.numpy.simd import LANES, ROWS, Cells, Emitter, operation

BLOCK_ROWS = ROWS * LANES
LINE_CELLS = 16  # float32 numbers in a cache line
MOST_COLUMNS = 32  # wider rows take longer to turn than that saves
MOST_CLUSTERS = 4 * LANES  # with more, or more `STEPS`, folding the lanes costs little beside the rest
MOST_STEPS = 64 * LANES  # columns times clusters
LEAST_ROWS = 1000  # fewer are not worth loading another kernel for


def _transposed(e: Emitter, vectors: list[Any]) -> list[Any]:
    half = LANES // 2
    zips = [[start + i // 2 + i % 2 * LANES for i in range(LANES)] for start in (0, half)]
    for _ in range(half.bit_length()):
        vectors = [e.shuffle(vectors[i], vectors[i + half], lanes) for i in range(half) for lanes in zips]
    return vectors


def _turn(e: Emitter, source: Cells, rows: list[Any], column: Any, target: Cells, first: Any) -> None:
    for j, vector in enumerate(_transposed(e, e.pieces(source, rows, column))):
        e.builder.store(vector, target.vector_pointer(e.builder.add(column, column.type(j)), first), align=4)


@operation(types.none)
def transpose(e: Emitter, source: Cells, row: Any, column: Any, target: Cells, first: Any) -> None:
    """``target[column + j, first + i] = source[row + i, column + j]`` for i and j below `LANES`.

    Past the source's last row come copies of it, and past its last column zeros.
    """
    build = e.builder
    last = build.sub(build.extract_value(source.array.shape, 0), row.type(1))
    rows = (build.add(row, row.type(i)) for i in range(LANES))
    _turn(
        e,
        source,
        [build.select(build.icmp_signed("<", at, last), at, last) for at in rows],
        column,
        target,
        first,
    )


@operation(types.none)
def _transpose_picks(e: Emitter, source: Cells, picks: Cells, column: Any, target: Cells, first: Any) -> None:
    """The same for the rows ``picks[first + i]``."""
    rows = [picks.scalar(e.builder.add(first, first.type(i))) for i in range(LANES)]
    _turn(e, source, rows, column, target, first)


@operation(types.none)
def keep(e: Emitter, blocks: Cells, index: Any, values: Any) -> None:
    """``blocks[index] = values``, for `blocks` of shape (any, BLOCK_ROWS)."""
    for pointer, vector in zip(_rows_of(e, blocks, index), values, strict=True):
        e.builder.store(vector, pointer, align=4)


@operation(simd.block)
def recall(e: Emitter, blocks: Cells, index: Any) -> Any:
    """``blocks[index]``"""
    return [e.builder.load(pointer, align=4) for pointer in _rows_of(e, blocks, index)]


def _rows_of(e: Emitter, blocks: Cells, index: Any) -> list[Any]:
    first = e.builder.gep(blocks.vector_pointer(), [e.builder.mul(index, index.type(ROWS))])
    return [e.builder.gep(first, [index.type(row)]) for row in range(ROWS)]


class Turned(NamedTuple):
    """One thread's room for a block's columns."""

    columns: Array

    @classmethod
    def of(cls, rows: Rows, costs: Costs) -> Self | None:
        """None where another way is quicker. A level's cost would have to be gathered lane by lane."""
        (n, r), plain_numbers = rows.numbers.shape, not (rows.codes.shape[1] or costs.shares or LACKS_FMA)
        narrow = r <= MOST_COLUMNS and costs.k <= MOST_CLUSTERS and r * costs.k <= MOST_STEPS
        return cls.new(r) if plain_numbers and narrow and n >= LEAST_ROWS else None

    @classmethod
    def new(cls, r: int) -> Self:
        return cls(simd.aligned(r + LANES, ROWS).reshape(-1, BLOCK_ROWS))

    def with_scratch(self) -> Self:
        return self.new(len(self.columns) - LANES)


@inlined
def load(table: Table, prices: Prices, picks: Array, columns: Array) -> None:
    """The scaled numbers of the first `BLOCK_ROWS` picks."""
    r = table.numbers.shape[1]
    for column in range(0, r, LANES):
        for first in range(0, BLOCK_ROWS, LANES):
            _transpose_picks(table.numbers, picks, column, columns, first)
    for column in range(0 if prices.plain else r):
        keep(columns, column, recall(columns, column) * simd.across(prices.scales, 0, column))


@inlined
def _two_clusters(columns: Array, prices: Prices, complete: bool, first: Any, second: Any) -> Any:
    lanes, low, high = np.uint64(LANES), simd.full(0.0), simd.full(0.0)
    own, other = (
        prices.centres[first // lanes, :, first % lanes],
        prices.centres[second // lanes, :, second % lanes],
    )
    if complete:
        for column in range(len(own) - 1):
            values = recall(columns, column)
            low = pricing.add_gap(low, simd.full(own[column]), values)
            high = pricing.add_gap(high, simd.full(other[column]), values)
    else:
        for column in range(len(own) - 1):
            values = recall(columns, column)
            low = simd.where_equal(values, values, pricing.add_gap(low, simd.full(own[column]), values), low)
            high = simd.where_equal(
                values, values, pricing.add_gap(high, simd.full(other[column]), values), high
            )
    return low, high


@inlined
def _lead(leaders: Any, costs: Any, cluster: Any) -> Any:
    best, second, labels = leaders
    labels = simd.where_less(costs, best, simd.full(np.float32(np.int32(cluster))), labels)
    return simd.minimum(costs, best), simd.minimum(simd.maximum(costs, best), second), labels


@inlined
def rank(table: Table, prices: Prices, way: Turned, scratch: Scratch, count: int, with_second: bool) -> None:
    """As `pricing.rank`."""
    (picks, ranks), columns, r = scratch, way.columns, table.numbers.shape[1]
    picks[count : count + BLOCK_ROWS] = picks[0]
    # Memory idles while a block is priced, so that fetches the rows to come, unless rows are being skipped.
    pace = -(-BLOCK_ROWS * r // (LINE_CELLS * ((prices.k + 1) // 2))) * (count == pricing.BATCH)
    for at in range(0, count, BLOCK_ROWS):
        load(table, prices, picks[at:], columns)
        ahead = (np.int64(picks[at]) + 2 * BLOCK_ROWS) * r
        leaders = simd.full(np.inf), simd.full(np.inf), simd.full(0.0)
        for cluster in range(0, prices.k, 2):
            own, other = np.uint64(cluster), np.uint64(min(cluster + 1, prices.k - 1))
            low, high = _two_clusters(columns, prices, table.complete, own, other)
            for _ in range(pace):
                simd.prefetch(table.numbers, ahead := ahead + LINE_CELLS)
            leaders = _lead(leaders, low, own)
            if other != own:
                leaders = _lead(leaders, high, other)
        keep(ranks[LOWEST, at:], 0, leaders[0])
        keep(ranks[SECOND, at:], 0, leaders[1])
        keep(ranks[LABEL, at:], 0, leaders[2])
