"""Within- and between-cluster entropy, and SBAE (Liang et al. 2012, Eqs. 8 to 19)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Groups
from gpuclust.backends.partitions import Partitions
from gpuclust.core import tasks
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Statistics, ratio
from gpuclust.errors import InputError
from gpuclust.limits import MAX_ENTROPY_ROWS

Matrix = NDArray[np.float64]

MOST_MOVED_SHARE = 0.4  # beyond it, summing all pairs again is quicker than following the rows
MOST_ROUTES = 3000  # there is a sum for each pair of them
MOST_CANCELLATION = math.log(50)  # float32 terms keep four digits after losing this much to subtraction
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
        self.table, self.xp = table, (xp := table.backend.xp)
        numbers, weights = zip(*table.map(tasks.points), strict=True)
        points = xp.concatenate(numbers)
        # The kernel alone needs every cell, so a missing one takes its column's mean.
        points = xp.where(xp.isnan(points), xp.asarray(whole.means[0]), points)
        self.points = (points * xp.asarray(scales)).astype(np.float32)
        weight = xp.ones(len(points)) if weights[0] is None else xp.concatenate(weights)
        self.counted = weight > 0
        self.log_weights = xp.log(xp.where(self.counted, weight, 1.0)).astype(np.float32)
        self.labels: Array = None
        self.sums = self.turnover = np.empty((0, 0))

    def entropies(self, labels: Array, weights: Matrix, pairs: NDArray[np.bool_] | None = None) -> Matrix:
        """(k, k), symmetric: BE_N, or WE_N on the diagonal. `weights` are the clusters'.

        Only `pairs` of the upper triangle are computed, and the rest is 0. Without them it is every pair
        of two clusters, starting from the sums of the last call.
        """
        k = len(weights)
        follows = pairs is None and len(self.sums) == k
        pairs = np.triu(np.ones((k, k), bool), 1) if pairs is None else pairs
        stale = self._follow_moves(labels, pairs) if follows else pairs
        if len(self.sums) != k:
            self.sums, self.turnover = np.full((k, k), -np.inf), np.full((k, k), -np.inf)
        if stale.any():
            everyone = self._groups(labels, k)
            self.sums[stale] = self.turnover[stale] = self._sum(everyone, everyone, stale)[stale]
        self.labels = labels
        log_means = np.where(pairs, self.sums - np.add.outer(np.log(weights), np.log(weights)), 0.0)
        entropies: Matrix = -(log_means + np.triu(log_means, 1).T) / math.log(10)
        return entropies

    def remove(self, cluster: int) -> None:
        """Forget a cluster, and renumber those after it."""
        kept = np.ix_(*[np.arange(len(self.sums)) != cluster] * 2)
        self.sums, self.turnover = self.sums[kept], self.turnover[kept]
        later = (self.labels > cluster).astype(np.int32)
        self.labels = self.xp.where(self.labels == cluster, GONE, self.labels - later)

    def _follow_moves(self, labels: Array, pairs: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Move the pairs of the rows that moved to their new blocks, and mark the blocks that are stale.

        Rows with the same old and new cluster form a route. A sum between two routes, or a route and the
        rows that stayed in a cluster, leaves one block and joins another, so each pair is visited once.
        """
        xp, k = self.xp, len(pairs)
        moved = xp.flatnonzero((labels != self.labels) & self.counted)
        routes, route_of = xp.unique((self.labels[moved] - GONE) * k + labels[moved], return_inverse=True)
        if not len(moved):
            return np.zeros_like(pairs)
        if len(moved) > MOST_MOVED_SHARE * len(labels) or len(routes) > MOST_ROUTES:
            return pairs
        before, after = np.divmod(self.table.backend.download(routes), k)
        before, after = np.append(before + GONE, np.arange(k)), np.append(after, np.arange(k))
        keys = labels + len(routes)
        keys[moved] = route_of.astype(np.int32)
        everyone = self._groups(keys, len(routes) + k)
        starts = everyone.starts[: len(routes) + 1]
        movers = Groups(everyone.points[: starts[-1]], everyone.log_weights[: starts[-1]], starts)
        sums = self._sum(movers, everyone, ~np.tri(len(movers), len(everyone), dtype=bool))
        lost, gained = _by_block(sums, before, k), _by_block(sums, after, k)

        self.turnover = np.logaddexp(self.turnover, np.logaddexp(lost, gained))
        scale = np.where(pairs, self.turnover, 0.0)
        left = np.exp(self.sums - scale) - np.exp(lost - scale) + np.exp(gained - scale)
        precise = pairs & (left > math.exp(-MOST_CANCELLATION))
        self.sums[precise] = scale[precise] + np.log(left[precise])
        stale: NDArray[np.bool_] = pairs & ~precise
        return stale

    def _groups(self, labels: Array, count: int) -> Groups:
        keys = self.xp.where(self.counted, labels, count).astype(np.uint16)
        order = self.xp.argsort(keys, kind="stable")
        ends = self.xp.searchsorted(keys[order], self.xp.arange(count + 1, dtype=np.uint16))
        starts = self.table.backend.download(ends).tolist()
        order = order[: starts[-1]]
        return Groups(self.points.take(order, axis=0), self.log_weights[order], tuple(starts))

    def _sum(self, left: Groups, right: Groups, wanted: NDArray[np.bool_]) -> Matrix:
        sums: Matrix = self.table.backend.download(self.table.kernel_sums(left, right, wanted))
        return sums


def _by_block(log_sums: Matrix, clusters: NDArray[np.int64], k: int) -> Matrix:
    """Sums between groups, added up in the upper triangle by the clusters that the groups are in."""
    first, second = clusters[: len(log_sums), None], clusters
    low, high = np.minimum(first, second), np.maximum(first, second)
    counted = (low != GONE) & (low < high) & (log_sums > -np.inf)
    blocks, terms = (low * k + high)[counted], log_sums[counted]
    peaks = np.full(k * k, -np.inf)
    np.maximum.at(peaks, blocks, terms)
    totals = np.bincount(blocks, np.exp(terms - peaks[blocks]), k * k)
    sums: Matrix = peaks + np.log(np.maximum(totals, 1.0))
    return sums.reshape(k, k)


def categorical_entropies(clusters: Statistics, measure: Measure) -> Matrix:
    """(k, k): BE_C, and WE_C on the diagonal. The mean number of mismatches between two clusters' rows."""
    weighted = clusters.frequencies * clusters.columns.to_levels(measure.categorical_weights)
    entropies: Matrix = measure.categorical_weights.sum() - np.einsum(
        "il,jl->ij", weighted, clusters.frequencies
    )
    return np.maximum(entropies, 0.0)


def sbae(numeric: Matrix, categorical: Matrix, measure: Measure) -> Sbae:
    """Eqs. 10, 17 and 18, from the two matrices of between-cluster entropies."""
    parts = []
    for entropies in (numeric, categorical):
        between = entropies - np.diag(np.diag(entropies))
        parts.append(between.sum() / 2 - between.sum(axis=1))
    mixed = sum(
        share * ratio(np, part, part.sum()) for share, part in zip(measure.shares, parts, strict=True)
    )
    return Sbae(parts[0], parts[1], np.asarray(mixed))


def worst_cluster(mixed: NDArray[np.float64]) -> int:
    """Eq. 19. Scores that differ by rounding alone are a tie, which the first cluster loses."""
    return int(np.argmax(mixed >= mixed.max() * (1 - 1e-12)))
