"""The screen for narrow rows and many clusters, where keeping each bound would take longer than finding it.

Rows are in the lanes, and a block of them shares one unit. So ``|c|^2 / 2 - x.c`` ranks a row's clusters as
an integer, whose last bits can name the cluster. Rows whose two lowest lie too close are ranked exactly.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir

from gpuclust.backends.arrays import Array, Costs, Rows
from gpuclust.backends.numpy import pricing, simd, turned
from gpuclust.backends.numpy.compiling import X86, inlined
from gpuclust.backends.numpy.pricing import LABEL, LOWEST, SECOND, Prices, Scratch, Table
from gpuclust.backends.numpy.screening import LEAST_STEPS, SHORTEST, add_products, to_floats
from gpuclust.backends.numpy.simd import FLOATS, INT, INTS, LANES, Emitter, block, operation
from gpuclust.backends.numpy.turned import BLOCK_ROWS, Turned, keep, recall
from gpuclust.backends.screen import UNDERFLOW, rounding

STEPS = 23_000
OFFSET = 2**29 + 2**24  # with it every key is positive, so that its bits compare as a float's do

# Where it is the quickest way. With more clusters, their names would take too many of a key's bits.
COLUMNS, CLUSTERS = range(4, 33), range(8 * LANES, 4097)


class TurnedScreen(NamedTuple):
    """Rounded centres, then one thread's working memory. A float32 of `pairs` holds two int16."""

    pairs: Array  # (k, r / 2), negated
    halves: Array  # (k,): |c|^2 / 2
    longest: float  # of the centres, which is `STEPS` long once rounded
    label_bits: int  # as a mask
    error: float  # of a key
    rounding: float
    columns: Array
    unsure: Scratch

    @classmethod
    def of(cls, rows: Rows, costs: Costs) -> Self | None:
        """None where another way is quicker."""
        (k, r), plain_numbers = costs.centres.shape, not (rows.codes.shape[1] or costs.shares)
        pays = X86 and r in COLUMNS and k in CLUSTERS and len(rows) * k * r >= LEAST_STEPS * LANES
        if not (pays and plain_numbers and rows.complete):
            return None
        squares = np.square(costs.centres, dtype=np.float64).sum(axis=1)
        longest, label_bits = max(math.sqrt(squares.max()), SHORTEST), 2 ** (k - 1).bit_length() - 1
        shorts = np.zeros((k, r + r % 2), np.int16)
        shorts[:, :r] = np.rint(costs.centres * np.float64(-STEPS / longest))
        # Rounding moves a vector by at most half a step in each column (Cauchy-Schwarz does the rest).
        error = 1.03 * STEPS * math.sqrt(r) + 1e-6 * STEPS**2 + label_bits
        rounded = (shorts.view(np.float32), squares / 2, longest, label_bits, error, rounding(rows))
        return cls(*rounded, columns=squares, unsure=Scratch.new())

    def with_scratch(self) -> Self:
        return self._replace(columns=Turned.new(2 * self.pairs.shape[1]).columns, unsure=Scratch.new())


def _integers(e: Emitter, value: Any) -> Any:
    return e.builder.bitcast(e.splat(e.builder.bitcast(e.builder.trunc(value, INT), FLOATS.element)), INTS)


@operation(block)
def _full(e: Emitter, integer: Any) -> Any:
    return [e.builder.bitcast(_integers(e, integer), FLOATS)] * simd.ROWS


@operation(block)
def _with_bits(e: Emitter, values: Any, kept: Any, added: Any) -> Any:
    """``values & kept | added``"""
    build, kept, added = e.builder, _integers(e, kept), _integers(e, added)
    return [
        build.bitcast(build.or_(build.and_(build.bitcast(row, INTS), kept), added), FLOATS) for row in values
    ]


@operation(block)
def _round_to_pairs(e: Emitter, first: Any, second: Any) -> Any:
    build, to_low_bits = e.builder, ir.Constant(FLOATS, [1.5 * 2**23] * LANES)

    def one_row(*both: Any) -> Any:
        low, high = (build.bitcast(build.fadd(values, to_low_bits), INTS) for values in both)
        low, high = build.and_(low, INTS([0xFFFF] * LANES)), build.shl(high, INTS([16] * LANES))
        return build.bitcast(build.or_(low, high), FLOATS)

    return list(map(one_row, first, second))


@inlined
def _round_block(screen: TurnedScreen, r: int) -> Any:
    """Put pairs in the place of the first columns. Gives the rows' |x|^2, and the length of `STEPS` steps."""
    columns, squares = screen.columns, simd.full(0.0)
    for column in range(r):
        squares = simd.multiply_add(recall(columns, column), recall(columns, column), squares)
    reach = max(math.sqrt(simd.highest(squares)), screen.longest)
    stretch = simd.full(STEPS / reach)
    for line in range(screen.pairs.shape[1]):
        keep(
            columns,
            line,
            _round_to_pairs(recall(columns, 2 * line) * stretch, recall(columns, 2 * line + 1) * stretch),
        )
    return squares, reach


@inlined
def _two_lowest_keys(screen: TurnedScreen, unit: float) -> Any:
    (k, lines), columns, per_unit = screen.pairs.shape, screen.columns, 1 / unit
    best = second = simd.full(np.inf)
    for cluster in range(0, k, 2):
        own, other = np.uint64(cluster), np.uint64(min(cluster + 1, k - 1))
        low = _full(np.int64(screen.halves[own] * per_unit) + OFFSET)
        high = _full(np.int64(screen.halves[other] * per_unit) + OFFSET)
        for line in range(lines):
            low = add_products(low, recall(columns, line), simd.full(screen.pairs[own, line]))
            high = add_products(high, recall(columns, line), simd.full(screen.pairs[other, line]))
        low = _with_bits(low, ~screen.label_bits, own)
        best, second = simd.minimum(low, best), simd.minimum(simd.maximum(low, best), second)
        if other != own:
            high = _with_bits(high, ~screen.label_bits, other)
            best, second = simd.minimum(high, best), simd.minimum(simd.maximum(high, best), second)
    return best, second


@inlined
def rank(
    table: Table, prices: Prices, screen: TurnedScreen, scratch: Scratch, count: int, with_second: bool
) -> None:
    """As `screening.rank`."""
    (picks, ranks), unsure, n_unsure = scratch, screen.unsure, 0
    picks[count : count + BLOCK_ROWS] = picks[0]
    for at in range(0, count, BLOCK_ROWS):
        turned.load(table, prices, picks[at:], screen.columns)
        squares, reach = _round_block(screen, table.numbers.shape[1])
        unit = reach * screen.longest / STEPS**2
        best, second = _two_lowest_keys(screen, unit)
        # No cost exceeds 4 reach^2. It is rounded once in the exact kernel, and once here.
        error = simd.full(2 * unit * screen.error + 8 * screen.rounding * reach**2 + UNDERFLOW)
        squares, step = squares - simd.full(2 * unit * OFFSET), simd.full(2 * unit)
        keep(ranks[LABEL, at:], 0, to_floats(_with_bits(best, screen.label_bits, 0)))
        keep(ranks[LOWEST, at:], 0, simd.multiply_add(to_floats(best), step, squares) + error)
        keep(ranks[SECOND, at:], 0, simd.multiply_add(to_floats(second), step, squares) - error)
    for at in range(count):
        unsure.picks[n_unsure] = picks[at]
        n_unsure += not ranks[SECOND, at] > ranks[LOWEST, at]
    pricing.rank(table, prices, None, unsure, n_unsure, with_second)
    for at in range(count - 1, -1, -1):
        if not ranks[SECOND, at] > ranks[LOWEST, at]:
            n_unsure -= 1
            for line in (LABEL, LOWEST, SECOND):
                ranks[line, at] = unsure.ranks[line, n_unsure]
