"""How the sweep goes from k clusters to k - 1."""

from typing import NamedTuple, Protocol

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.partitions import Partitions
from gpuclust.backends.tiling import tiles
from gpuclust.core import entropy, tasks
from gpuclust.core.lloyd import Solution
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Statistics, ratio


class Step(NamedTuple):
    """The start of the next level, the cluster that went, and the one that took most of it."""

    start: Statistics
    removed: int
    into: int


class Removal(Protocol):
    def __call__(self, solution: Solution) -> Step: ...


def merge_gaps(clusters: Statistics, measure: Measure) -> Array:
    """(k, k): the entropy gap of each pair, which is the rise in scatter if the two were one (Ward's rule).

    Column by column it is ``n_i n_j / (n_i + n_j) * |mean_i - mean_j|^2``. The diagonal is infinite.
    """
    clusters = measure.here(clusters)
    if measure.level_kernels:
        return measure.level_kernels.merge_gaps(clusters.values)
    xp, columns, weights = clusters.xp, clusters.columns, clusters.weights
    level_weights = np.repeat(measure.gamma * measure.categorical_weights, columns.layout.level_counts)
    points = xp.hstack([clusters.means, clusters.frequencies])
    points *= xp.asarray(np.sqrt(np.concatenate([measure.numeric_weights, level_weights])))
    present = xp.hstack([clusters.present, columns.to_levels(clusters.votes)])
    complete = (present >= weights[:, None] * (1 - 1e-12)).all(axis=0)

    dense = xp.ascontiguousarray(points[:, complete])
    products = xp.einsum("il,jl->ij", dense, dense)  # not BLAS, whose rounding depends on its threads
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    gaps = ratio(xp, distances * (weights[:, None] * weights), weights[:, None] + weights)
    if not complete.all():
        points, present = points[:, ~complete], present[:, ~complete]
        for tile in tiles(clusters.k, points.size, xp):
            pair_weights = ratio(xp, present[tile, None] * present, present[tile, None] + present)
            gaps[tile] += (pair_weights * (points[tile, None] - points) ** 2).sum(axis=2)
    xp.fill_diagonal(gaps, np.inf)
    return gaps


class MergeClosest:
    """The default: merge the two clusters with the least entropy gap."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure

    def __call__(self, solution: Solution) -> Step:
        gaps = merge_gaps(solution.clusters, self.measure)
        closest = gaps.astype(np.float32).argmin()  # the backends' last bits must not choose between equals
        into, removed = sorted(divmod(int(closest), solution.k))
        return Step(solution.clusters.merged(removed, into), removed, into)


class DissolveWorst:
    """As published: give the rows of the cluster with the largest SBAE to the nearest other prototypes."""

    def __init__(self, table: Partitions, measure: Measure, sigma: float) -> None:
        self.table, self.measure, self.sigma = table, measure, sigma
        self.blocks: entropy.KernelBlocks | None = None

    def __call__(self, solution: Solution) -> Step:
        if solution.k == 2:  # SBAE needs two clusters that stay
            return MergeClosest(self.measure)(solution)
        table, measure, clusters = self.table, self.measure, solution.clusters
        costs, log_sums = measure.costs(solution.prototypes), None
        if table.layout.n_numeric:
            self.blocks = self.blocks or entropy.KernelBlocks(table, measure, clusters.total(), self.sigma)
            first, *others = labels = table.backend.upload(table.map(tasks.labels, costs))
            log_sums = self.blocks.log_sums(
                table.backend.xp.concatenate(labels) if others else first, costs.k
            )
        worst = entropy.worst_cluster(entropy.sbae(log_sums, clusters, measure).mixed)
        if self.blocks is not None:
            self.blocks.remove(worst)
        remaining = measure.costs(solution.prototypes.without(worst))
        tally = table.add_up(tasks.tally_without, costs, worst, remaining, table.layout)
        start = Statistics.of_tally(tally, measure.columns.host)
        heir = int((start.weights - clusters.without(worst).weights).argmax())
        return Step(start, worst, heir + (heir >= worst))
