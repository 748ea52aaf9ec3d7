"""Placing the rows of the evidence between prototypes, and finding the groups that gaps part them into."""

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.contract import Backend, tiles
from gpuclust.core.choosing.borders import Borders
from gpuclust.core.choosing.evidence import Evidence, Values
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics, ratio
from gpuclust.hashing import derive_seed, uniform

# Nothing lies between "yes" and "no", or between 2 and 3 children, and that is no gap. So positions are
# blurred by this many steps of the column that does most to part the two clusters.
BLUR_STEPS = 1.5
ONE_STEP = 0.85
LEAST_KNOWN = 0.7  # of the distance between two prototypes, in columns where the row has a value


class Surveyor:
    """Measures on the host, by Euclidean distance whatever the dissimilarity."""

    def __init__(self, evidence: Evidence, cpu: Backend, measure: Measure, seed: int) -> None:
        self.evidence, self.cpu = evidence, cpu
        self.rows, self.columns = cpu.hold(evidence.rows), Columns(evidence.layout)
        self.measure = measure.euclidean().on(self.columns)
        self.grains = {j: grain for j, grain in enumerate(map(_grains, evidence.columns)) if grain.any()}
        self.blur = BLUR_STEPS * (uniform(np.arange(len(evidence)), derive_seed(seed, "blur")) - 0.5)

    def labels(self, prototypes: Statistics) -> Array:
        return self.cpu.nearest(self.rows, self.measure.costs(prototypes))[0]

    def gather(self, prototypes: Statistics) -> Statistics:
        """One pass of Lloyd's loop, without the clusters that got no rows."""
        clusters = self._tally(self.labels(prototypes), prototypes.k)
        return clusters[clusters.weights > 0]

    def separate_groups(self, borders: Borders | None) -> Statistics | None:
        """Merge clusters across crowded borders until all are isolated. None if only one is left."""
        while borders is not None and not borders.isolated.all():
            borders = self.borders(self.gather(borders.merge_crowded()))
        return None if borders is None else borders.clusters

    def borders(self, prototypes: Statistics) -> Borders | None:
        """None if fewer than two of the clusters get rows."""
        if prototypes.k < 2:
            return None
        costs = self.cpu.costs(self.rows, self.measure.costs(prototypes))
        own, row = costs.argmin(axis=1), np.arange(len(costs))
        sizes = np.bincount(own, minlength=prototypes.k)
        if not sizes.all():
            return self.borders(prototypes[sizes > 0])
        own_cost = costs[row, own]
        costs[row, own] = np.inf
        second = costs.argmin(axis=1)
        # A prototype is too near its own rows and too far from all others, by its sampling variance.
        # In many columns that alone would make a gap.
        variance = own_cost.sum(dtype=np.float64) / max(1, len(own) - prototypes.k)
        margin = costs[row, second] - own_cost - variance * (1 / sizes[own] + 1 / sizes[second])

        whole, step = self._distances(prototypes, own, own, second)
        known = whole
        if not self.rows.complete:
            gaps = prototypes.means[own] - prototypes.means[second]
            known = whole - (np.isnan(self.rows.numbers) * gaps**2 * self.measure.numeric_weights).sum(axis=1)
        positions = 0.5 + ratio(np, self.blur * step - np.maximum(margin, 0) / 2, known)
        placed = known >= LEAST_KNOWN * whole
        return Borders.of(self._tally(own, prototypes.k), own[placed], second[placed], positions[placed])

    def one_step_apart(self, clusters: Statistics, pair: tuple[int, int]) -> bool:
        """Whether next to nothing but one step of one discrete column tells two clusters apart."""
        own = self.labels(clusters)
        whole, step = self._distances(clusters, own, *np.array(pair)[:, None])[:, 0]
        return bool(step > ONE_STEP * whole)

    def unexplained(self, clusters: Statistics) -> float:
        """The share of the scatter that lies within the clusters."""
        measure = self.measure.on(clusters.columns)
        return float(ratio(np, measure.scatter(clusters).sum(), measure.scatter(clusters.total())[0]))

    def _tally(self, labels: Array, k: int) -> Statistics:
        tally = self.cpu.accumulate(self.rows, labels.astype(np.int32), k, self.columns.layout)
        return Statistics.of_tally(tally, self.columns)

    def _distances(self, prototypes: Statistics, own: Array, left: Array, right: Array) -> Array:
        """(2, pairs): the squared distance between two prototypes, and the largest step in it."""
        measure, k = self.measure, prototypes.k
        grains, sizes = np.zeros_like(prototypes.means), np.bincount(own, minlength=k)
        for column, grain in self.grains.items():
            grains[:, column] = ratio(np, np.bincount(own, grain, k), sizes)
        asked = np.minimum(left, right) * k + np.maximum(left, right)
        pairs, distances = np.flatnonzero(np.bincount(asked)), np.empty((2, k * k))
        for tile in tiles(len(pairs), self.columns.layout.width):
            a, b = np.divmod(pairs[tile], k)
            gaps = np.abs(prototypes.means[a] - prototypes.means[b])
            levels = self.columns.add_levels((prototypes.frequencies[a] - prototypes.frequencies[b]) ** 2)
            categorical = levels * measure.gamma * measure.categorical_weights
            steps = measure.numeric_weights * gaps * np.minimum(np.maximum(grains[a], grains[b]), gaps)
            distances[0, pairs[tile]] = (measure.numeric_weights * gaps**2).sum(axis=1) + categorical.sum(
                axis=1
            )
            distances[1, pairs[tile]] = np.hstack([steps, categorical]).max(axis=1)
        return distances[:, asked]


def _grains(column: Values) -> Array:
    """For each cell, the width that it was rounded to. Spikes and codes are as coarse as categories."""
    widths = np.zeros(len(column.values))
    if len(widths) > 1:
        widths = np.where(column.spikes | column.coded, np.ptp(column.values), column.reach.sum(axis=0))
    return np.append(widths, 0)[column.places]
