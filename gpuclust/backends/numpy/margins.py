"""A pass under Eq. 26 that ranks only the rows whose cluster may have changed.

Hamerly's bounds do not hold there, since a row's two factors depend on all prototypes. But while the modes
stay, its categorical factor and mismatches stay too, and the other clusters' costs have a lower bound::

    cost >= min(wn, wn then) * (sqrt(second lowest cost then / wn then) - farthest move since then) ** 2

"Then" is the pass in which the row was last ranked, its epoch.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numba import types

from gpuclust.backends.arrays import Array, Costs, Rows
from gpuclust.backends.numpy import pricing, simd
from gpuclust.backends.numpy.compiling import LACKS_FMA, inlined, kernel
from gpuclust.backends.numpy.launching import count_steps, plain
from gpuclust.backends.numpy.pricing import BATCH, LABEL, LOWEST, SECOND, Prices, Scratch, Table
from gpuclust.backends.numpy.row_kernels import move_rows

LEAST_STEPS = 400_000
MOST_EPOCHS = 256
NUMERIC, CATEGORICAL, FACTOR, ROOT = range(4)


class Margins(NamedTuple):
    """What is known of each row from the passes so far.

    Attributes
    ----------
    columns : (r, n), the scaled numbers.
    known : (4, n): Dn and wc * Dc in the row's cluster, and of its epoch, wn and the root in the bound.
    history : (epochs, k, r), the centres of each pass. The last is the present one.
    drift, changed : the farthest move since each epoch, and which centres moved in the last.
    """

    columns: Array
    known: Array
    epochs: Array
    history: Array
    drift: Array
    changed: Array

    @classmethod
    def of(cls, rows: Rows, costs: Costs, last_costs: Costs | None, last: Self | None) -> Self | None:
        """The margins for a pass at `costs`, or None where they would not pay."""
        n, r = rows.numbers.shape
        small = costs.k <= simd.LANES or count_steps(rows, costs.k) < LEAST_STEPS
        if costs.shares is None or not r or small or LACKS_FMA:
            return None
        if last_costs is not None and not (
            costs.shares == last_costs.shares
            and np.array_equal(costs.table, last_costs.table)
            and np.array_equal(costs.scales, last_costs.scales)
        ):
            return None
        if last is None or len(last.history) >= min(MOST_EPOCHS, n // costs.k):
            columns = np.multiply(rows.numbers.T, costs.scales[:, None], order="C")
            fields = (
                columns,
                np.zeros((4, n), np.float32),
                np.zeros(n, np.uint8),
                plain(costs.centres)[None],
            )
        else:
            fields = (*last[:3], np.concatenate([last.history, costs.centres[None]]))
        margins = cls(*fields, np.zeros(len(fields[3]), np.float32), np.zeros(costs.k, np.bool_))
        _measure_drift(margins.history, margins.drift, margins.changed)
        return margins

    def assign(
        self, table: Table, prices: Prices, labels: Array, units: Array, changes: Array, start: int, stop: int
    ) -> tuple[int, int]:
        """As `row_kernels.assign`."""
        lines = np.empty((2, BATCH), np.float32)
        return _assign(table, prices, self, labels, units, changes, Scratch.new(), lines, start, stop)


@kernel
def _measure_drift(history: Array, drift: Array, changed: Array) -> None:
    for epoch in range(len(history) - 1):
        farthest = 0.0
        for cluster in range(len(changed)):
            move = 0.0
            for column in range(history.shape[2]):
                gap = np.float64(history[-1, cluster, column]) - history[epoch, cluster, column]
                move += gap * gap
            farthest, changed[cluster] = max(farthest, move), move > 0
        drift[epoch] = math.sqrt(farthest) * (1 + 1e-6)


@simd.operation(types.float32)
def _fma(e: simd.Emitter, a: Any, b: Any, c: Any) -> Any:
    return e.call("llvm.fma.f32", a.type, a, b, c)


@inlined
def _share(share: float, total: Any) -> Any:
    return np.float32(share) / total if total > 0 else np.float32(0)


@inlined
def _numeric_factors(prices: Prices, columns: Array, first: int, factors: Array) -> None:
    """As `pricing.row_weights` rounds them. LLVM puts the rows in lanes."""
    factors[:] = 0
    for column in range(len(columns)):
        values, k = columns[column, first:], np.float32(prices.k)
        middle, spread = prices.middle[0, column, 0], prices.spread[0, column, 0]
        for at in range(len(factors)):
            gap = middle - values[at]
            factors[at] += _fma(k * gap, gap, spread) if gap == gap else np.float32(0)
    for at in range(len(factors)):
        factors[at] = _share(prices.numeric_share, factors[at])


@inlined
def _numeric_cost(margins: Margins, row: Any, label: Any) -> Any:
    total, centre = np.float32(0), margins.history[len(margins.history) - 1, label]
    for column in range(len(centre)):
        gap = centre[column] - margins.columns[column, row]
        total = _fma(gap, gap, total) if gap == gap else total
    return total


@inlined
def _categorical_cost(table: Table, prices: Prices, row: Any, label: Any) -> Any:
    own = total = np.float32(0)
    tile, lane = label // np.uint32(simd.LANES), label % np.uint32(simd.LANES)
    for column in range(table.codes.shape[1]):
        own += prices.table[tile, table.codes[row, column], lane]
        total += prices.level_sums[0, table.codes[row, column], 0]
    return _share(prices.categorical_share, total) * own


@kernel
def _assign(
    table: Table,
    prices: Prices,
    margins: Margins,
    labels: Array,
    units: Array,
    changes: Array,
    scratch: Scratch,
    lines: Array,
    start: int,
    stop: int,
) -> tuple[int, int]:
    (picks, ranks), known, epoch = scratch, margins.known, len(margins.history) - 1
    safe = np.float32(1 - 1e-4 - 4e-7 * (table.numbers.shape[1] + table.codes.shape[1]))
    moved = shared_cost = 0
    for first in range(start, stop, BATCH):
        size = min(BATCH, stop - first)
        factors, lowest, count = lines[0, :size], lines[1, :size], np.uint64(0)
        _numeric_factors(prices, margins.columns, first, factors)
        own_labels, own_epochs = labels[first:], margins.epochs[first:]
        for at in range(size if epoch else 0):
            picks[count] = first + at
            count += np.uint64(margins.changed[np.uint32(own_labels[at])])
        for at in range(np.int64(count)):
            known[NUMERIC, picks[at]] = _numeric_cost(margins, picks[at], np.uint32(labels[picks[at]]))

        numeric, categorical = known[NUMERIC, first:], known[CATEGORICAL, first:]
        factors_then, roots, count = known[FACTOR, first:], known[ROOT, first:], np.uint64(0)
        for at in range(size):
            lowest[at] = _fma(factors[at], numeric[at], categorical[at])
        for at in range(size):
            root = max(roots[at] - margins.drift[own_epochs[at]], np.float32(0))
            picks[count] = first + at
            count += np.uint64(not lowest[at] < min(factors[at], factors_then[at]) * root * root)

        pricing.rank(table, prices, None, scratch, int(np.int64(count)), True)
        for at in range(np.int64(count)):
            row, label = picks[at], np.uint32(ranks[LABEL, at])
            here = row - np.uint64(first)
            lowest[here], own_epochs[here], factors_then[here] = ranks[LOWEST, at], epoch, factors[here]
            roots[here] = math.sqrt(ranks[SECOND, at] / factors[here]) * safe if factors[here] > 0 else 0
            if not epoch or np.int32(label) != labels[row]:
                numeric[here] = _numeric_cost(margins, row, label)
                categorical[here] = _categorical_cost(table, prices, row, label)
        moved += move_rows(table, labels, units, changes, scratch, int(np.int64(count)))

        weights, unit = table.weights[first:], units[0]
        for at in range(size):
            shared_cost += int(np.rint((weights[at] if len(weights) else 1.0) * lowest[at] * unit))
    return moved, shared_cost
