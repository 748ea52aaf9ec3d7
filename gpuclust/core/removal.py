"""How the sweep goes from k clusters to k - 1."""

from functools import reduce
from operator import add
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.contract import tiles
from gpuclust.backends.partitions import Partitions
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


def merge_gaps(clusters: Statistics, measure: Measure) -> NDArray[np.float64]:
    """(k, k): the entropy gap of each pair, which is the rise in scatter if the two were one (Ward's rule).

    Column by column it is ``n_i n_j / (n_i + n_j) * |mean_i - mean_j|^2``. The diagonal is infinite.
    """
    columns, weights = clusters.columns, clusters.weights
    level_weights = columns.to_levels(measure.gamma * measure.categorical_weights)
    points = np.hstack([clusters.means, clusters.frequencies])
    points *= np.sqrt(np.concatenate([measure.numeric_weights, level_weights]))
    present = np.hstack([clusters.present, columns.to_levels(clusters.votes)])
    complete = (present >= weights[:, None] * (1 - 1e-12)).all(axis=0)

    dense = np.ascontiguousarray(points[:, complete])
    products = np.einsum("il,jl->ij", dense, dense)  # not BLAS, whose rounding depends on its threads
    distances = np.add.outer(np.diag(products), np.diag(products)) - 2 * products
    gaps: NDArray[np.float64] = distances * np.outer(weights, weights) / np.add.outer(weights, weights)
    if not complete.all():
        points, present = points[:, ~complete], present[:, ~complete]
        for tile in tiles(clusters.k, points.size):
            pair_weights = ratio(np, present[tile, None] * present, present[tile, None] + present)
            gaps[tile] += (pair_weights * (points[tile, None] - points) ** 2).sum(axis=2)
    np.fill_diagonal(gaps, np.inf)
    return gaps


class MergeClosest:
    """The default: merge the two clusters with the least entropy gap."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure

    def __call__(self, solution: Solution) -> Step:
        gaps = merge_gaps(solution.clusters, self.measure)
        into, removed = sorted(divmod(int(gaps.argmin()), solution.k))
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
        prototypes = solution.prototypes.on(measure.columns)
        costs = measure.costs(prototypes)
        numeric = np.zeros((solution.k, solution.k))
        if table.layout.n_numeric:
            self.blocks = self.blocks or entropy.KernelBlocks(table, measure, clusters.total(), self.sigma)
            labels = table.backend.xp.concatenate(table.map(tasks.labels, costs))
            numeric = self.blocks.entropies(labels, clusters.weights)
        worst = entropy.worst_cluster(
            entropy.sbae(numeric, entropy.categorical_entropies(clusters, measure), measure).mixed
        )
        if self.blocks is not None:
            self.blocks.remove(worst)
        remaining = measure.costs(prototypes.without(worst))
        tally = reduce(add, table.map(tasks.tally_without, costs, worst, remaining, table.layout))
        start = Statistics.of_tally(tally, measure.columns).on_host()
        heir = int((start.weights - clusters.without(worst).weights).argmax())
        return Step(start, worst, heir + (heir >= worst))
