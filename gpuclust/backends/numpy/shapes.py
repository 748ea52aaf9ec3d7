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
from gpuclust.backends.numpy.shape_kernels import Work
from gpuclust.backends.numpy.simd import LANES, ROWS, aligned
from gpuclust.backends.numpy.turned import BLOCK_ROWS
from gpuclust.backends.shapes import Prior, ShapedCosts, ShapedLayout, tiled

_NO_COSTS = np.empty((0, 0), np.float32)


@dataclass
class LastPass:
    layout: ShapedLayout
    features: Array
    labels: Array
    tallies: ThreadTallies
    costs: ShapedCosts | None = None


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


def label(table: Table, costs: ShapedCosts, memo: Memo) -> Array:
    last: LastPass | None = memo.shaped
    if last and last.costs and last.layout == costs.layout and np.array_equal(last.costs.lines, costs.lines):
        return last.labels.copy()
    return nearest(table, costs)[0]


def assign(table: Table, costs: ShapedCosts, memo: Memo) -> Array:
    price = _Pricer(table, costs)
    tally = _move(table, lambda *span: price(*span)[0], costs.k, costs.layout, price.steps, memo)
    memo.shaped.costs = costs
    return tally


def accumulate(table: Table, labels: Array, k: int, layout: ShapedLayout, memo: Memo) -> Array:
    steps = len(labels) * 4 * _steps_a_row(layout, LANES)
    return _move(table, lambda span, _: labels[span].astype(np.float32), k, layout, steps, memo)


def _move(
    table: Table,
    wanted: Callable[[slice, Array], Array],
    k: int,
    layout: ShapedLayout,
    steps: int,
    memo: Memo,
) -> Array:
    """The tally, once each span has its `wanted` labels. The memo keeps a wide table's features."""
    last, memo.shaped = memo.shaped, None  # an interrupted pass leaves nothing behind
    n, known = len(table.codes), last is not None and last.layout == layout
    if not known or last.tallies.k != k:
        room = np.empty((n, layout.n_features), np.float32) if layout.axes and not known else table.numbers
        labels = np.full(n, UNASSIGNED, np.int32)
        last = LastPass(layout, last.features if known else room, labels, ThreadTallies(k, layout))

    def move_span(span: slice) -> None:
        part, features, tally = _part(table, span), last.features[span], last.tallies.mine()
        if layout.axes and not known:
            features[...] = _features(part.numbers, layout)
        shape_kernels.move(
            part, features, layout.sections, wanted(span, features), last.labels[span], layout.units, tally
        )

    _share(n, steps, move_span)
    memo.shaped, last.costs = last, None
    return last.tallies.total()


def fit(values: Array, level: Array, layout: ShapedLayout, prior: Prior) -> ShapedCosts:
    lines, entropies = aligned(-(-len(values) // LANES), layout.n_lines), np.empty(len(values))
    work = shape_update.Work.new(layout.sections)
    shape_update.fit_shapes(plain(values), plain(level), layout.sections, prior, work, lines, entropies)
    return ShapedCosts(lines, prior.order, entropies, layout)


class _Pricer:
    """Gives each of a span's rows its cluster and its cost there, both float32."""

    def __init__(self, table: Table, costs: ShapedCosts) -> None:
        self.table, self.layout, self.order, self.k = table, costs.layout, plain(costs.order), costs.k
        self.lines = plain(costs.in_tiles_of(np, LANES))
        self.steps = len(table.codes) * _steps_a_row(costs.layout, costs.k)

    def __call__(self, span: slice, features: Array = None, all_costs: Array = _NO_COSTS) -> Array:
        table, at = self.table, self.layout.sections
        features = _features(table.numbers[span], self.layout) if features is None else features
        ranks, work = np.empty((2, len(features) + BLOCK_ROWS), np.float32), Work.new(at, len(self.lines))
        clusters = (self.lines, self.order, self.k, at)
        shape_kernels.price(table.codes[span], features, table.complete, *clusters, work, ranks, all_costs)
        return ranks[:, :-BLOCK_ROWS]


def _share(n_rows: int, steps: int, work: Callable[[slice], object]) -> None:
    share_rows(n_rows, steps, lambda start, stop: work(slice(start, stop)))


def _steps_a_row(layout: ShapedLayout, k: int) -> int:
    numeric = (layout.n_lines - layout.n_levels) * k // LANES
    return STEPS_A_ROW + numeric + layout.n_categorical * -(-k // LANES)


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
