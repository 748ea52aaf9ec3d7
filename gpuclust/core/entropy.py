"""Within- and between-cluster entropy, and SBAE (Liang et al. 2012, Eqs. 8 to 19)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Blocks, Groups, Routes
from gpuclust.backends.partitions import Partitions
from gpuclust.core import tasks
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Statistics, ratio
from gpuclust.errors import InputError
from gpuclust.limits import MAX_ENTROPY_ROWS

MOST_MOVED_SHARE = 0.4  # beyond it, summing all pairs again is quicker than following the rows
MOST_ROUTES = 3000  # there is a sum for each pair of them
GONE = -1


class Sbae(NamedTuple):
    """For each cluster, the sum of the between-cluster entropies in its absence."""

    numeric: NDArray[np.float64]
    categorical: NDArray[np.float64]
    mixed: NDArray[np.float64]


def check_entropy_rows(n_rows: int, n_numeric: int) -> None:
    if n_numeric and n_rows > MAX_ENTROPY_ROWS:
        raise InputError(
            f"Exact entropy compares every pair of rows, so its cost is quadratic, and {n_rows:,} rows "
            f"are more than the limit of {MAX_ENTROPY_ROWS:,}. Use the default method, which is linear."
        )


class KernelBlocks:
    """The log of the Gaussian kernel's sum over each pair of clusters, kept up to date as rows move.

    Exact: the sums are ruled by the closest pairs, which a sample would miss.
    """

    def __init__(self, table: Partitions, measure: Measure, whole: Statistics, sigma: float) -> None:
        check_entropy_rows(table.n_rows, table.layout.n_numeric)
        scales = np.sqrt(measure.numeric_weights / 2) / sigma
        if not np.all(scales * table.layout.bounds < 1e15):
            raise InputError(f"sigma={sigma} is too small for numbers of this size; scale them, or raise it")
        self.table, self.backend, self.xp = table, (backend := table.backend), (xp := table.backend.xp)
        rows = backend.join(table.map(tasks.points))
        self.counted = None if rows.weights is None else xp.flatnonzero(rows.weights > 0)
        rows = self._counted(rows)
        points = rows.numbers
        if not rows.complete:  # the kernel alone needs every cell, so a missing one takes its column's mean
            points = xp.where(xp.isnan(points), xp.asarray(whole.means[0]), points)
        self.points = (points * xp.asarray(scales)).astype(np.float32)
        self.log_weights = (
            xp.zeros(len(rows), np.float32)
            if rows.weights is None
            else xp.log(rows.weights).astype(np.float32)
        )
        # Of the last call: the labels, their sums, and which of their clusters are left.
        self.labels: Array = None
        self.blocks = Blocks(np.empty((0, 0)), np.empty((0, 0)))
        self.kept = np.arange(0)

    def log_sums(self, labels: Array, k: int, pairs: NDArray[np.bool_] | None = None) -> Array:
        """(k, k) on the table's backend: the sums for `pairs` of the upper triangle, and -inf elsewhere.

        Without `pairs` it is every pair of two clusters, starting from the sums of the last call.
        """
        xp, labels, blocks = self.xp, self._counted(labels), None
        if pairs is None and len(self.kept) == k:
            blocks, sizes = self._follow_moves(labels, k)
        else:
            sizes = self.backend.evidence.routes(xp.zeros(len(labels), np.int32), labels, (1, k))[1]
        if blocks is None:
            sums = self._sum_blocks(labels, sizes, ~np.tri(k, dtype=bool) if pairs is None else pairs)
            blocks = Blocks(sums, sums)
        elif (wanted := np.isnan(self.backend.download(blocks.sums))).any():
            sums, stale = self._sum_blocks(labels, sizes, wanted), xp.asarray(wanted)
            blocks = Blocks(*(xp.where(stale, sums, old) for old in blocks))
        self.labels, self.blocks, self.kept = labels, blocks, np.arange(k)
        return blocks.sums

    def remove(self, cluster: int) -> None:
        """Forget a cluster, and renumber those after it."""
        self.kept = np.delete(self.kept, cluster)

    def _follow_moves(self, labels: Array, k: int) -> tuple[Blocks | None, NDArray[np.int64]]:
        """The last sums with the pairs of the rows that moved in their new blocks, and the clusters' sizes.

        Rows with the same old and new cluster form a route. A sum between two routes, or a route and the
        rows that stayed in a cluster, leaves one block and joins another, so each pair is visited once.
        """
        old_k, clusters = len(self.blocks.sums), np.arange(k)
        keys, counts = self.backend.evidence.routes(self.labels, labels, (old_k, k))
        sizes, renumbered = counts.reshape(old_k, k).sum(axis=0), np.full(old_k, GONE)
        renumbered[self.kept] = clusters
        stays = self.kept * k + clusters
        routes = np.setdiff1d(np.flatnonzero(counts), stays, assume_unique=True)
        n_moved = counts[routes].sum()
        if n_moved > MOST_MOVED_SHARE * len(labels) or len(routes) > MOST_ROUTES:
            return None, sizes
        groups = np.append(routes[np.argsort(renumbered[routes // k], kind="stable")], stays)
        group_of = np.zeros(old_k * k, np.uint16)
        group_of[groups] = np.arange(len(groups))
        everyone = self._groups(group_of, keys, counts[groups])
        movers = Groups(
            everyone.points[:n_moved], everyone.log_weights[:n_moved], everyone.starts[: len(routes) + 1]
        )
        sums = self.table.kernel_sums(movers, everyone, ~np.tri(len(movers), len(everyone), dtype=bool))
        moves = Routes(renumbered[groups // k], groups % k, self.kept)
        return self.backend.move_pairs(self.blocks, sums, moves), sizes

    def _sum_blocks(self, labels: Array, sizes: NDArray[np.int64], wanted: NDArray[np.bool_]) -> Array:
        everyone = self._groups(np.arange(len(sizes), dtype=np.uint16), labels, sizes)
        return self.table.kernel_sums(everyone, everyone, wanted)

    def _groups(self, group_of: NDArray[np.uint16], keys: Array, sizes: NDArray[np.int64]) -> Groups:
        order = self.xp.argsort(self.backend.take(self.xp.asarray(group_of), keys), kind="stable")
        return Groups(
            *self.backend.take((self.points, self.log_weights), order), (0, *sizes.cumsum().tolist())
        )

    def _counted[Nested](self, value: Nested) -> Nested:
        """Without the rows that have no weight."""
        return value if self.counted is None else self.backend.take(value, self.counted)


def numeric_entropies(log_sums: Array | None, clusters: Statistics, measure: Measure) -> Array:
    """(k, k), symmetric: BE_N, or WE_N on the diagonal, and 0 where `KernelBlocks` gave no sum."""
    xp = measure.columns.xp
    if log_sums is None:
        return xp.zeros((clusters.k, clusters.k))
    log_sums, log_weights = xp.maximum(log_sums, log_sums.T), xp.log(measure.here(clusters).weights)
    return xp.where(log_sums > -np.inf, (log_weights[:, None] + log_weights - log_sums) / math.log(10), 0.0)


def categorical_entropies(clusters: Statistics, measure: Measure) -> Array:
    """(k, k): BE_C, and WE_C on the diagonal. The mean number of mismatches between two clusters' rows."""
    xp, clusters, weights = measure.columns.xp, measure.here(clusters), measure.categorical_weights
    weighted = clusters.frequencies * clusters.columns.to_levels(xp.asarray(weights))
    return xp.maximum(float(weights.sum()) - xp.einsum("il,jl->ij", weighted, clusters.frequencies), 0.0)


def between_entropies(log_sums: Array | None, clusters: Statistics, measure: Measure) -> Array:
    """(2, k): the sums of each cluster's BE_N and of its BE_C with all others."""
    if measure.level_kernels:
        values = measure.here(clusters).values
        return measure.level_kernels.between_entropies(log_sums, values, measure.categorical_weights)
    xp = measure.columns.xp
    both = xp.stack(
        [numeric_entropies(log_sums, clusters, measure), categorical_entropies(clusters, measure)]
    )
    return xp.where(xp.eye(clusters.k, dtype=bool), 0.0, both).sum(axis=2)


def sbae(log_sums: Array | None, clusters: Statistics, measure: Measure) -> Sbae:
    """Eqs. 10, 17 and 18, on the host. `log_sums` is None for a table without numbers."""
    between = measure.columns.backend.download(between_entropies(log_sums, clusters, measure))
    parts = between.sum(axis=1, keepdims=True) / 2 - between
    numeric, categorical = ratio(np, parts, parts.sum(axis=1, keepdims=True))
    return Sbae(
        parts[0], parts[1], measure.shares.numeric * numeric + measure.shares.categorical * categorical
    )


def worst_cluster(mixed: NDArray[np.float64]) -> int:
    """Eq. 19. Scores that differ by rounding alone are a tie, which the first cluster loses."""
    return int(np.argmax(mixed >= mixed.max() * (1 - 1e-12)))
