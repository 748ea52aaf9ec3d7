"""Whether clusters stand apart: each lowers the cost, and few rows are in doubt between them."""

from typing import NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.tiling import tiles
from gpuclust.core.likelihood import Likelihood
from gpuclust.core.sampling import Sample
from gpuclust.core.statistics import Statistics

FEWEST_ROWS = 5  # of a group
LEAST_SAVING = 0.12  # nats for each of its rows: halving an even spread saves a little too
MOST_CROWDING = 0.22
CLEAR_CROWDING = 0.12
SIZE_POWER = 0.6  # the tail of a large group is easily taken for a small one, so that needs an emptier border


class Borders(NamedTuple):
    """How each cluster meets the others.

    Attributes
    ----------
    neighbour : the cluster that it shares most doubtful rows with.
    crowding : the rows in doubt between it and the others, as a share of its own.
    gain : the nats that it saves by not being part of its neighbour, beyond what chance would save.
    """

    clusters: Statistics
    neighbour: Array
    crowding: Array
    gain: Array

    @property
    def needless(self) -> Array:
        return (self.gain < 0) | (self.clusters.weights < fewest_rows(self.clusters.weights.sum()))

    @property
    def separate(self) -> bool:
        """A mass is joined only until its borders are just thin enough. Groups' are far thinner."""
        return self.clusters.k > 1 and bool(
            np.average(self.crowding, weights=self.clusters.weights) < CLEAR_CROWDING / 2
        )

    @property
    def clear(self) -> Array:
        return ~self.needless & (self.crowding < CLEAR_CROWDING)


def fewest_rows(n_rows: float) -> float:
    return min(FEWEST_ROWS, max(3, n_rows // 6))


def borders(sample: Sample, likelihood: Likelihood, clusters: Statistics) -> Borders:
    backend, k, sizes = sample.backend, clusters.k, clusters.weights
    if k == 1:
        return Borders(clusters, np.zeros(1, int), np.zeros(1), np.full(1, -np.inf))
    costs, doubt = likelihood.costs(clusters), np.zeros((k, k))
    flattery = likelihood.n_parameters / sizes  # a cluster fits its own rows too well, by so much
    for tile in tiles(len(sample.rows), k, backend.xp):
        rows = sample.rows[tile]
        doubt += backend.evidence.doubts(backend.costs(rows, costs), flattery, rows.weights, sample.unit)
    doubt = (doubt + doubt.T).astype(np.float32) - np.eye(k)
    neighbour = doubt.argmax(axis=1)
    joined = Statistics(clusters.values + clusters.values[neighbour], clusters.columns)
    apart, together = backend.download((costs.entropies, likelihood.entropies(joined, clusters)))
    thinness = (apart / sizes)[:, None] - apart / sizes  # the log of a ratio of densities
    crowding = (doubt.clip(0) * np.exp(SIZE_POWER * thinness.clip(0, 50))).sum(axis=1) / sizes
    # Where no row is in doubt in spite of the flattery, the parameters have been paid for already.
    free = likelihood.n_parameters * ((crowding > 1e-4) | (sizes < FEWEST_ROWS**2))
    by_chance = free / 2 + np.sqrt(2 * free) + np.log(sizes.sum())
    by_chance += LEAST_SAVING * np.minimum(sizes, sizes[neighbour])
    return Borders(clusters, neighbour, crowding, together - (apart + apart[neighbour]) - by_chance)
