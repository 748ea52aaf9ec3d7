"""The row operations, defined as plain tiled array code that runs on NumPy and CuPy alike.

The tuned backends override them, and are tested and timed against these definitions. `screen.py`,
`seeds.py`, `drawing.py`, `evidence.py`, `fused.py` and `shape_contract.py` hold the rest of the contract.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends import screen, shape_contract
from gpuclust.backends.arrays import (
    Array,
    Blocks,
    Costs,
    Groups,
    Layout,
    Routes,
    Rows,
    Totals,
    map_arrays,
    ratio,
)
from gpuclust.backends.drawing import Drawing
from gpuclust.backends.evidence import Evidence
from gpuclust.backends.fused import Formula, LevelKernels, Outcome, PassKernels, Update
from gpuclust.backends.seeds import Seeds, Spacing
from gpuclust.backends.shapes import AnyCosts, Prior, ShapedCosts, ShapedLayout
from gpuclust.backends.tiling import tiles
from gpuclust.hashing import hash_words

MOST_CANCELLATION = 50.0  # float32 terms keep four digits after losing this factor to subtraction


@dataclass
class Memo:
    """What a backend remembers of its last pass over some rows, to do less in the next.

    It never changes a result, so it may be dropped at any time.
    """

    state: Any = None
    shaped: Any = None  # of the last pass with a `ShapedLayout`: those take turns with the others


class Backend:
    """The contract. Arrays in and out are `xp` arrays, and no operation modifies its arguments."""

    name = "numpy"

    def __init__(self, xp: Any = np) -> None:
        self.xp, self.drawing, self.evidence = xp, Drawing(xp), Evidence(xp)

    def on_host(self) -> "Backend":
        """The backend for rows that have come to the host."""
        return self if self.xp is np else Backend()

    def upload[Nested](self, value: Nested) -> Nested:
        """`value` with every array in it on this backend's device."""
        return value if self.xp is np else map_arrays(self.xp.asarray, value)

    def download[Nested](self, value: Nested) -> Nested:
        """`value` with every array in it on the host."""
        return value if self.xp is np else map_arrays(self.xp.asnumpy, value)

    def hold(self, rows: Rows) -> Rows:
        """The rows on this backend's device, in the memory order that its kernels read best."""
        return self.upload(rows)

    def join(self, parts: Sequence[Rows]) -> Rows:
        """One part after another, held as by `hold`."""
        return self.hold(Rows.join(self.upload(list(parts)), self.xp))

    def take[Nested](self, value: Nested, positions: Array) -> Nested:
        """The lines at the int32 or int64 `positions`, none negative, of each array in `value`."""
        return map_arrays(lambda array: array.take(positions, axis=0), value)

    def seeds(self, rows: Rows, spacing: Spacing, k: int) -> Seeds:
        """An empty choice of up to k of these rows."""
        return Seeds(self.xp, rows, spacing, k)

    def pass_kernels(self, formula: Formula) -> PassKernels | None:
        """Kernels for the k-sized work of a pass, or None to run its definition."""
        return None

    def level_kernels(self, formula: Formula) -> LevelKernels | None:
        """Kernels for the k-sized work of a level of the sweep, or None to run its definition."""
        return None

    def fit_shapes(self, values: Array, level: Array, layout: ShapedLayout, prior: Prior) -> ShapedCosts:
        """The costs of the clusters tallied in `values`, drawn towards what the clusters of `level` share."""
        return shape_contract.fit_shapes(self.xp, values, level, layout, prior)

    def update_shapes(self, tally: Array, layout: ShapedLayout, prior: Prior) -> tuple[Update, Outcome]:
        """All k-sized work between two passes over clusters with a shape."""
        values = tally / self.xp.asarray(layout.units)
        costs = self.fit_shapes(values, values, layout, prior)
        return Update(values, costs), self.outcome(tally, costs.entropies.sum())

    def costs(self, rows: Rows, costs: AnyCosts) -> Array:
        """Float32 (n, k): each row's cost in each cluster. Callers bound n."""
        xp = self.xp
        if isinstance(costs, ShapedCosts):
            return shape_contract.row_costs(xp, rows, costs)
        numeric = xp.zeros((len(rows), costs.k), np.float32)
        categorical = xp.zeros((len(rows), costs.k), np.float32)
        for column in range(rows.numbers.shape[1]):
            gaps = costs.centres[:, column] - (costs.scales[column] * rows.numbers[:, column])[:, None]
            numeric += xp.where(xp.isnan(gaps), np.float32(0), gaps * gaps)
        for column in range(rows.codes.shape[1]):
            categorical += costs.table[rows.codes[:, column]]
        if costs.shares is None:
            return numeric + categorical
        for part, share in zip((numeric, categorical), costs.shares, strict=True):
            total = part.sum(axis=1, keepdims=True)
            part *= np.float32(share) / xp.where(total > 0, total, np.float32(np.inf))
        return numeric + categorical

    def nearest(self, rows: Rows, costs: AnyCosts) -> tuple[Array, Array]:
        """Each row's cheapest cluster, int32 (n,), and its cost there, float32 (n,)."""
        labels, lowest = self.xp.empty(len(rows), np.int32), self.xp.empty(len(rows), np.float32)
        for tile in tiles(len(rows), costs.k, self.xp):
            tile_costs = self.costs(rows[tile], costs)
            labels[tile], lowest[tile] = tile_costs.argmin(axis=1), tile_costs.min(axis=1)
        return labels, lowest

    def label(self, rows: Rows, costs: AnyCosts, memo: Memo) -> Array:
        """The labels of `nearest` alone, which a matrix product finds sooner if the rows are wide."""
        if not screen.is_wide(costs):
            return self.nearest(rows, costs)[0]
        labels = self.xp.empty(len(rows), np.int32)
        for tile in tiles(len(rows), costs.k, self.xp):
            candidates = screen.candidates(self.xp, rows[tile], costs)
            labels[tile], unsure = candidates.argmax(axis=1), candidates.sum(axis=1) > 1
            labels[tile][unsure] = self.nearest(rows[tile][unsure], costs)[0]
        return labels

    def accumulate(self, rows: Rows, labels: Array, k: int, layout: Layout) -> Array:
        """The tally, int64 (k, width), of rows with int32 labels in ``0..k-1``."""
        xp = self.xp
        tally, units = xp.zeros((k, layout.width), np.int64), xp.asarray(layout.units)
        columns = xp.arange(layout.width)
        for tile in tiles(len(rows), layout.width - layout.n_levels + layout.n_categorical, xp):
            part, cluster = rows[tile], labels[tile][:, None]
            weights = (xp.ones(len(part)) if part.weights is None else part.weights)[:, None]
            absent = xp.isnan(part.numbers)
            numbers = xp.where(absent, 0.0, part.numbers.astype(np.float64))
            for where, terms in (
                (columns[:1], weights),
                (columns[layout.missing], weights * absent),
                (columns[layout.sums], weights * numbers),
                (columns[layout.squares], weights * numbers * numbers),
                (columns[layout.counts][part.codes], weights),
                (columns[layout.counts.stop :], shape_contract.tally_terms(xp, part, weights, layout)),
            ):
                xp.add.at(tally, (cluster, where), xp.rint(terms * units[where]).astype(np.int64))
        return tally

    def assign(self, rows: Rows, costs: AnyCosts, layout: Layout, memo: Memo) -> Totals:
        """One pass: give each row to its cheapest cluster, and tally the clusters.

        `ShapedCosts` bring their own layout. With a `ShapedLayout`, only the tally counts.
        """
        xp = self.xp
        labels, lowest = self.nearest(rows, costs)
        shared_cost = xp.zeros((), np.int64)
        if isinstance(costs, ShapedCosts):
            layout = costs.layout
        elif costs.shares is not None:
            weighted = lowest.astype(np.float64) * (1.0 if rows.weights is None else rows.weights)
            shared_cost = xp.rint(weighted * float(layout.units[layout.WEIGHT])).astype(np.int64).sum()
        return Totals(self.accumulate(rows, labels, costs.k, layout), shared_cost)

    def outcome(self, tally: Array, objective: Array) -> Outcome:
        """Read back what the host needs of a pass. `objective` is a float64 scalar on the backend."""
        xp = self.xp
        fingerprint = hash_words(tally.ravel() ^ xp.arange(tally.size), 0).sum().astype(np.int64)
        has_empty = (tally[:, Layout.WEIGHT].min() <= 0).astype(np.int64)
        return Outcome.of(self.download(xp.stack([fingerprint, has_empty, objective.view(np.int64)])))

    def kernel_sums(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Array:
        """Float64 (left groups, right groups): ``log sum w(x) w(y) exp(-|x - y|^2)`` over each block.

        A block that is empty, or not marked in the host array `wanted`, is -inf. Nothing underflows,
        however far apart two groups lie. Backends agree to float32 rounding, not to the bit.
        """
        xp = self.xp
        sums = xp.full(wanted.shape, -np.inf)
        for a, (a_start, a_stop) in enumerate(pairwise(left.starts)):
            for b, (b_start, b_stop) in enumerate(pairwise(right.starts)):
                if not wanted[a, b] or b_start == b_stop:
                    continue
                points, log_weights = left.points[a_start:a_stop], left.log_weights[a_start:a_stop]
                for tile in tiles(len(points), b_stop - b_start, xp):
                    exponents = log_weights[tile][:, None] + right.log_weights[b_start:b_stop]
                    exponents -= self.squared_distances(points[tile], right.points[b_start:b_stop])
                    peak = exponents.max()
                    total = xp.exp(exponents - peak).sum(dtype=np.float64)
                    sums[a, b] = xp.logaddexp(sums[a, b], peak + xp.log(total))
        return sums

    def move_pairs(self, blocks: Blocks, sums: Array, routes: Routes) -> Blocks:
        """Take `sums`, the `kernel_sums` of the first groups with all later ones, to their new blocks.

        A block that loses too many digits to the subtraction becomes NaN.
        """
        xp, k = self.xp, len(routes.kept)
        before, after, kept = self.upload(routes)
        lost, gained = (self._by_block(sums, clusters, k) for clusters in (before, after))
        old_sums, turnover = (array[kept[:, None], kept] for array in blocks)
        turnover = xp.logaddexp(turnover, xp.logaddexp(lost, gained))
        pairs = xp.asarray(~np.tri(k, dtype=bool))
        scale = xp.where(pairs, turnover, 0.0)
        left = xp.exp(old_sums - scale) - xp.exp(lost - scale) + xp.exp(gained - scale)
        precise = xp.where(left > 1 / MOST_CANCELLATION, left, np.nan)
        return Blocks(xp.where(pairs, scale + xp.log(precise), -np.inf), turnover)

    def _by_block(self, log_sums: Array, clusters: Array, k: int) -> Array:
        """Sums between groups, added up above the diagonal by the clusters that the groups are in."""
        xp, first = self.xp, clusters[: len(log_sums), None]
        low, high = xp.minimum(first, clusters), xp.maximum(first, clusters)
        counted = (low >= 0) & (low < high) & (log_sums > -np.inf)
        blocks, terms = (low * k + high)[counted], log_sums[counted]
        peaks, totals = xp.full(k * k, -np.inf), xp.zeros(k * k)
        xp.maximum.at(peaks, blocks, terms)
        xp.add.at(totals, blocks, xp.exp(terms - peaks[blocks]))
        return (peaks + xp.log(xp.where(totals > 0, totals, 1.0))).reshape(k, k)

    def silhouettes(self, rows: Rows, labels: Array, costs: Costs, sizes: Array, scatter: Array) -> Array:
        """Float64 (n,): each row's silhouette times its weight, on Euclidean `costs`. Callers bound n.

        A row's mean distance to a cluster's rows is its distance to their mean plus their own variance.
        """
        xp = self.xp
        weights = 1.0 if rows.weights is None else rows.weights
        variances = xp.where(sizes > 0, ratio(xp, scatter, sizes), np.inf)
        # Clusters run down the first axis: a minimum over a short last axis is slow.
        distances = xp.ascontiguousarray(self.costs(rows, costs).T) + variances[:, None]
        own, size = (labels, xp.arange(len(rows))), sizes[labels]
        others = size - xp.minimum(weights, 1.0)
        inside = ratio(xp, distances[own] * size, others)
        distances[own] = np.inf
        outside = distances.min(axis=0)
        return ratio(xp, outside - inside, xp.maximum(inside, outside)) * weights * (others > 0)

    def add_segments(self, values: Array, starts: Array) -> Array:
        """Float64 (k, len(starts)): the sums of the columns from each start to the next."""
        return self.xp.add.reduceat(values, starts, axis=1)

    def squared_distances(self, left: Array, right: Array) -> Array:
        """(len(left), len(right)), from differences: the dot-product form loses close pairs."""
        distances = self.xp.zeros((len(left), len(right)), left.dtype)
        for column in range(left.shape[1]):
            gaps = left[:, column][:, None] - right[:, column]
            gaps *= gaps
            distances += gaps
        return distances
