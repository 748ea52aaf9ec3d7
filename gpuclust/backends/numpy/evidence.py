"""The parts of `Evidence` that array code would need many passes for."""

import math

import numpy as np

from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.evidence import FAINT, MOST_MARGIN, Evidence, Floats
from gpuclust.backends.numpy.compiling import kernel
from gpuclust.backends.numpy.launching import plain


class NumpyEvidence(Evidence):
    def doubts(self, nats: Array, flattery: Floats, weights: Array | None, unit: float) -> Floats:
        sums = np.zeros((len(flattery), len(flattery)))
        _add_doubts(
            plain(nats), plain(flattery), np.ones(len(nats)) if weights is None else plain(weights), sums
        )
        return sums

    def graininess(self, rows: Rows) -> Floats:
        columns, sums = np.array(rows.numbers.T, order="C"), np.zeros((rows.numbers.shape[1], 2))
        weights = np.ones((1, len(rows))) if rows.weights is None else rows.weights[columns.argsort(axis=1)]
        columns.sort(axis=1)
        _add_runs(columns, plain(weights), sums)
        return sums.T


@kernel
def _add_doubts(nats: Array, flattery: Array, weights: Array, sums: Array) -> None:
    for row in range(len(nats)):
        costs = nats[row]
        own, second = (1, 0) if costs[1] < costs[0] else (0, 1)
        for cluster in range(2, len(costs)):
            if costs[cluster] < costs[second]:
                own, second = (cluster, own) if costs[cluster] < costs[own] else (own, cluster)
        margin = max(np.float64(costs[second] - costs[own]) - flattery[own], 0.0)
        sums[own, second] += (1 / (1 + math.exp(min(margin, MOST_MARGIN))) + FAINT / (1 + margin)) * weights[
            row
        ]


@kernel
def _add_runs(columns: Array, weights: Array, sums: Array) -> None:
    """Each column is sorted. `weights` has as many lines, or one for all."""
    for column in range(len(columns)):
        values, own = columns[column], weights[column % len(weights)]
        weight, below, steps, cubes = 0.0, np.inf, 0.0, 0.0
        for at in range(len(values)):
            if math.isnan(values[at]):
                break
            weight += own[at]
            above = np.float64(values[at + 1]) - values[at] if at + 1 < len(values) else np.inf
            if above != 0:
                step = above if above < below else below
                steps, cubes = steps + (weight * step**2 if step < np.inf else 0.0), cubes + weight**3
                weight, below = 0.0, above
        sums[column, 0], sums[column, 1] = steps, cubes
