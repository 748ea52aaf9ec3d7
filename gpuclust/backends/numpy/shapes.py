"""Launchers for the kernels of clusters with a shape."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.contract import Memo
from gpuclust.backends.numpy import shape_kernels, shape_update
from gpuclust.backends.numpy.launching import STEPS_A_ROW, ThreadTallies, plain, share_rows
from gpuclust.backends.numpy.pricing import Table
from gpuclust.backends.numpy.row_kernels import UNASSIGNED
from gpuclust.backends.numpy.simd import LANES, ROWS, aligned
from gpuclust.backends.shapes import Prior, ShapedCosts, ShapedLayout, tiled

_NO_COSTS = np.empty((0, 0), np.float32)


@dataclass
class LastPass:
    layout: ShapedLayout
    features: Array
    labels: Array
    tallies: ThreadTallies


def costs(table: Table, costs: ShapedCosts) -> Array:
    n, price = len(table.codes), _Pricer(table, costs)
    padded = np.empty((n, len(price.lines) * LANES), np.float32)
    _share(n, price.steps, lambda span: price(span, all_costs=padded[span]))
    return padded[:, : costs.k]


def nearest(table: Table, costs: ShapedCosts) -> tuple[Array, Array]:
    n, price = len(table.codes), _Pricer(table, costs)
    labels, lowest = np.empty(n, np.int32), np.empty(n, np.float32)

    def rank(span: slice) -> None:
        labels[span], lowest[span] = price(span)

    _share(n, price.steps, rank)
    return labels, lowest


def accumulate(table: Table, labels: Array, k: int, layout: ShapedLayout) -> Array:
    tallies = ThreadTallies(k, layout)

    def add(span: slice) -> None:
        part, wanted = _part(table, span), labels[span].astype(np.float32)
        nowhere = np.full(len(wanted), UNASSIGNED, np.int32)
        features = _features(part.numbers, layout)
        shape_kernels.move(part, features, layout.sections, wanted, nowhere, layout.units, tallies.mine())

    _share(len(labels), len(labels) * _steps_a_row(layout, 4), add)
    return tallies.total()


def assign(table: Table, costs: ShapedCosts, memo: Memo) -> Array:
    """The tally. A wide table's features are kept from pass to pass, since they cost as much as a pass."""
    last, memo.shaped = memo.shaped, None  # an interrupted pass leaves nothing behind
    n, layout, price = len(table.codes), costs.layout, _Pricer(table, costs)
    known = last is not None and (last.layout is layout or last.layout == layout)
    if not known or last.tallies.k != costs.k:
        room = np.empty((n, layout.n_features), np.float32) if layout.axes and not known else table.numbers
        labels = np.full(n, UNASSIGNED, np.int32)
        last = LastPass(layout, last.features if known else room, labels, ThreadTallies(costs.k, layout))

    def assign_span(span: slice) -> None:
        features = last.features[span]
        if layout.axes and not known:
            features[...] = _features(table.numbers[span], layout)
        part, wanted = _part(table, span), price(span, features)[0]
        tally = last.tallies.mine()
        shape_kernels.move(part, features, layout.sections, wanted, last.labels[span], layout.units, tally)

    _share(n, price.steps, assign_span)
    memo.shaped = last
    return last.tallies.total()


def fit(values: Array, level: Array, layout: ShapedLayout, prior: Prior) -> ShapedCosts:
    lines, entropies = aligned(-(-len(values) // LANES), layout.n_lines), np.empty(len(values))
    work = shape_update.Work.new(layout.sections)
    shape_update.fit_shapes(plain(values), plain(level), layout.sections, prior, work, lines, entropies)
    return ShapedCosts(lines, prior.order, entropies, layout)


class _Pricer:
    """Gives each of a span's rows its cluster and its cost there, both float32."""

    def __init__(self, table: Table, costs: ShapedCosts) -> None:
        self.table, self.layout, self.order = table, costs.layout, plain(costs.order)
        self.lines = plain(costs.in_tiles_of(np, LANES))
        self.steps = len(table.codes) * _steps_a_row(costs.layout, len(self.lines))

    def __call__(self, span: slice, features: Array = None, all_costs: Array = _NO_COSTS) -> Array:
        part, at = _part(self.table, span), self.layout.sections
        features = _features(part.numbers, self.layout) if features is None else features
        ranks, gaps = np.empty((2, len(features) + ROWS), np.float32), aligned(at.n_shaped + 1, ROWS)
        shape_kernels.price(
            part.codes, features, part.complete, self.lines, self.order, at, gaps, ranks, all_costs
        )
        return ranks[:, :-ROWS]


def _share(n_rows: int, steps: int, work: Callable[[slice], object]) -> None:
    share_rows(n_rows, steps, lambda start, stop: work(slice(start, stop)))


def _steps_a_row(layout: ShapedLayout, tiles: int) -> int:
    return STEPS_A_ROW + tiles * (layout.n_lines - layout.n_levels - layout.n_features + layout.n_categorical)


def _part(table: Table, span: slice) -> Table:
    return Table(table.numbers[span], table.codes[span], table.weights[span], table.complete)


def _features(numbers: Array, layout: ShapedLayout) -> Array:
    if not layout.axes:
        return numbers
    by_column, by_axis = tiled(np, layout.axis_matrix, LANES), tiled(np, layout.axis_matrix.T, LANES)
    places = np.empty((ROWS, (len(by_column) + 1) * LANES), np.float32)
    features = np.empty((len(numbers), layout.n_features), np.float32)
    shape_kernels.project(numbers, by_column, by_axis, places, features)
    return features
