"""The contract on the CPU: lays the arguments out for the kernels, and runs them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Blocks, Costs, Groups, Layout, Routes, Rows, Totals
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.fused import Formula, Outcome
from gpuclust.backends.numpy import pair_kernel, row_kernels, shapes
from gpuclust.backends.numpy.drawing import NumpyDrawing
from gpuclust.backends.numpy.evidence import NumpyEvidence
from gpuclust.backends.numpy.launching import (
    ThreadTallies,
    as_table,
    count_steps,
    plain,
    share_rows,
)
from gpuclust.backends.numpy.margins import Margins
from gpuclust.backends.numpy.pricing import Prices, Scratch, lay_out
from gpuclust.backends.numpy.ranking import quickest
from gpuclust.backends.numpy.row_kernels import UNASSIGNED, Bounds
from gpuclust.backends.numpy.seeds import NumpySeeds
from gpuclust.backends.numpy.simd import LANES, aligned
from gpuclust.backends.numpy.update import NumpyPassKernels, outcome
from gpuclust.backends.seeds import Spacing
from gpuclust.backends.shapes import AnyCosts, Prior, ShapedCosts, ShapedLayout

LEAST_STEPS_FOR_BOUNDS = 400_000
MOST_MOVED_FOR_BOUNDS = 0.04  # while more of the rows move, bounds settle too few to pay for themselves

_NO_FLOATS = np.empty(0, np.float32)
_NO_BOUNDS = Bounds(_NO_FLOATS, _NO_FLOATS, 0.0)
_NO_SHARES = (False, 0.0, 0.0, *[_NO_FLOATS.reshape(0, 0, LANES)] * 3)


@dataclass
class LastPass:
    labels: Array
    tallies: ThreadTallies
    moved: int
    costs: Costs | None = None
    bounds: Bounds = _NO_BOUNDS
    margins: Margins | None = None
    prices: Prices | None = None


class NumpyBackend(Backend):
    """The contract on all cores of the CPU."""

    def __init__(self) -> None:
        super().__init__()
        self.drawing, self.evidence = NumpyDrawing(np), NumpyEvidence(np)

    def hold(self, rows: Rows) -> Rows:
        weights = None if rows.weights is None else plain(rows.weights)
        return Rows(plain(rows.numbers), plain(rows.codes), weights, rows.complete)

    def seeds(self, rows: Rows, spacing: Spacing, k: int) -> NumpySeeds:
        return NumpySeeds(self.hold(rows), spacing, k)

    def pass_kernels(self, formula: Formula) -> NumpyPassKernels:
        return NumpyPassKernels(formula)

    def fit_shapes(self, values: Array, level: Array, layout: ShapedLayout, prior: Prior) -> ShapedCosts:
        return shapes.fit(values, level, layout, prior)

    def costs(self, rows: Rows, costs: AnyCosts) -> Array:
        if isinstance(costs, ShapedCosts):
            return shapes.costs(as_table(rows), costs)
        table, prices = as_table(rows), _prices(rows, costs)
        padded = np.empty((len(rows), len(prices.centres) * LANES), np.float32)
        share_rows(
            len(rows),
            count_steps(rows, costs.k),
            lambda *span: row_kernels.costs(table, prices, padded, *span),
        )
        return padded[:, : costs.k]

    def nearest(self, rows: Rows, costs: AnyCosts) -> tuple[Array, Array]:
        if isinstance(costs, ShapedCosts):
            return shapes.nearest(as_table(rows), costs)
        return self._nearest(rows, costs, exact=True)

    def accumulate(self, rows: Rows, labels: Array, k: int, layout: Layout) -> Array:
        if isinstance(layout, ShapedLayout):
            return shapes.accumulate(as_table(rows), labels, k, layout, Memo())
        table, labels, tallies = as_table(rows), plain(labels), ThreadTallies(k, layout)
        share_rows(
            len(rows),
            count_steps(rows, 1),
            lambda *span: row_kernels.accumulate(table, labels, layout.units, tallies.mine(), *span),
        )
        return tallies.total()

    def assign(self, rows: Rows, costs: AnyCosts, layout: Layout, memo: Memo) -> Totals:
        if isinstance(costs, ShapedCosts):
            return Totals(shapes.assign(as_table(rows), costs, memo), np.zeros((), np.int64))
        if isinstance(layout, ShapedLayout):
            tally = shapes.accumulate(as_table(rows), self.label(rows, costs, memo), costs.k, layout, memo)
            return Totals(tally, np.zeros((), np.int64))
        last, memo.state = memo.state, None  # an interrupted pass leaves nothing behind
        if last is None or last.tallies.k != costs.k:
            last = LastPass(
                np.full(len(rows), UNASSIGNED, np.int32), ThreadTallies(costs.k, layout), len(rows)
            )
        table, prices, way = (
            as_table(rows),
            _prices(rows, costs, last.prices),
            quickest(rows, costs),
        )
        bounds, labels, tallies = _bounds(rows, costs, last), last.labels, last.tallies
        margins = Margins.of(rows, costs, last.costs, last.margins)

        def assign_span(start: int, stop: int) -> tuple[int, int]:
            if margins:
                return margins.assign(table, prices, labels, layout.units, tallies.mine(), start, stop)
            return row_kernels.assign(
                table,
                prices,
                way(),
                bounds,
                labels,
                layout.units,
                tallies.mine(),
                Scratch.new(),
                start,
                stop,
            )

        moved, shared_cost = map(
            sum, zip(*share_rows(len(rows), count_steps(rows, costs.k), assign_span), strict=True)
        )
        memo.state = LastPass(labels, tallies, moved, costs, bounds, margins, prices)
        return Totals(tallies.total(), np.array(shared_cost, np.int64))

    def label(self, rows: Rows, costs: AnyCosts, memo: Memo) -> Array:
        if isinstance(costs, ShapedCosts):
            return shapes.label(as_table(rows), costs, memo)
        if isinstance(last := memo.state, LastPass) and last.costs and _same(last.costs, costs):
            return last.labels.copy()
        return self._nearest(rows, costs, exact=False)[0]

    def outcome(self, tally: Array, objective: Array) -> Outcome:
        return outcome(tally, float(objective))

    def kernel_sums(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
        return pair_kernel.kernel_sums(left, right, wanted)

    def move_pairs(self, blocks: Blocks, sums: Array, routes: Routes) -> Blocks:
        return pair_kernel.move_pairs(blocks, sums, routes)

    def _nearest(self, rows: Rows, costs: Costs, exact: bool) -> tuple[Array, Array]:
        table, prices, way = as_table(rows), _prices(rows, costs), quickest(rows, costs, exact)
        labels, lowest = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)

        def rank_span(start: int, stop: int) -> None:
            row_kernels.nearest(table, prices, way(), labels, lowest, Scratch.new(), start, stop)

        share_rows(len(rows), count_steps(rows, costs.k), rank_span)
        return labels, lowest


def _same(first: Costs, second: Costs) -> bool:
    arrays = ((costs.centres, costs.scales, costs.table) for costs in (first, second))
    return first.shares == second.shares and all(map(np.array_equal, *arrays))


def _bounds(rows: Rows, costs: Costs, last: LastPass) -> Bounds:
    """Hamerly's test: a row stays while its two nearest prototypes cannot have changed places.

    `drift` adds up, pass after pass, how far a cluster's prototype and the fastest other one have moved.
    """
    now, before = costs.embedding, None if last.costs is None else last.costs.embedding
    restless = last.moved >= MOST_MOVED_FOR_BOUNDS * len(rows)
    if now is None or costs.k == 1 or restless or count_steps(rows, costs.k) < LEAST_STEPS_FOR_BOUNDS:
        return _NO_BOUNDS
    safety = 1e-4 + 4e-7 * (rows.numbers.shape[1] + rows.codes.shape[1])  # well above float32's rounding
    if last.bounds is _NO_BOUNDS or before is None or before.space != now.space:
        slack = np.full(len(rows), 0, np.float32)  # a page of `zeros` would fault twice: to read, to write
        return Bounds(slack, np.zeros(costs.k, np.float32), safety)
    gaps = now.points - before.points
    moves = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
    runner_up, fastest = np.sort(moves)[-2:]
    drift = last.bounds.drift + moves + np.where(moves == fastest, runner_up, fastest)
    return last.bounds._replace(drift=(drift * (1 + 1e-6)).astype(np.float32))


def _prices(rows: Rows, costs: Costs, spent: Prices | None = None) -> Prices:
    """In the arrays of `spent`, the prices of an earlier pass at the same k: aligning new ones takes long."""
    tiles, r = -(-costs.k // LANES), len(costs.scales)
    centres, table, scales = (
        spent[:3] if spent else (aligned(tiles, r + 1), aligned(tiles, len(costs.table)), aligned(1, r))
    )
    unscaled = lay_out(plain(costs.centres), plain(costs.table), plain(costs.scales), centres, table, scales)
    shares: tuple[Any, ...] = _NO_SHARES
    if costs.shares is not None:
        sums = costs.denominators()
        lanes = spent[-3:] if spent and spent.shared else [aligned(1, len(values)) for values in sums]
        for values, lines in zip(sums, lanes, strict=True):
            lines[0] = values[:, None]
        shares = (True, *map(float, costs.shares), *lanes)
    return Prices(centres, table, scales, rows.complete and unscaled, costs.k, *shares)
