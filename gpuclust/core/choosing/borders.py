"""Whether clusters are parted by gaps: few rows near their borders, many at their cores.

A row's position is 0 at its own prototype and 1/2 on the border with its second nearest. In a slice
of a continuum the rows are as dense at the border as anywhere. In a distinct group they thin out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array
from gpuclust.core.statistics import Statistics, ratio

BINS = 60  # of positions from -1 to 1/2
BIN_WIDTH = 0.025
BORDER_BINS = np.array([4, 6, 8, 12, 16])  # the windows tried, since gaps and groups come in all widths
CORE_BINS = np.array([2, 4, 8, 16])
USUAL_BORDER, USUAL_CORE = 1, 2

GAP_DENSITY = 0.5  # a border is a gap if it is at most this dense, relative to the core
GAP_EVIDENCE = 4.0  # a log likelihood ratio
VERDICT_EVIDENCE = 10.0  # of all borders together
SMALL_GROUP_EVIDENCE = 15.0  # more, over its rows: among many rows, a few odd ones agree by chance


@dataclass(frozen=True)
class Borders:
    """How each of k clusters, k >= 2, meets the others.

    Attributes
    ----------
    neighbour : the cluster that most of its border rows face.
    histogram : (k, `BINS`), its rows by position.
    """

    clusters: Statistics
    neighbour: NDArray[np.intp]
    histogram: NDArray[np.intp]

    @classmethod
    def of(cls, clusters: Statistics, own: Array, second: Array, positions: Array) -> "Borders":
        """From each row's two nearest clusters and its position. One past the border is mirrored back."""
        k = clusters.k
        nearness = np.exp(8 * positions.clip(-1, 0.5))
        facing = np.bincount(own * k + second, nearness, k * k).reshape(k, k) - np.eye(k)
        bins = np.floor((1.5 - np.abs(0.5 - positions)) / BIN_WIDTH).clip(max=BINS - 1)
        cells = (own * BINS + bins)[bins >= 0].astype(np.intp)
        return cls(clusters, facing.argmax(axis=1), np.bincount(cells, minlength=k * BINS).reshape(k, BINS))

    @cached_property
    def crowding(self) -> Array:
        """The density at each cluster's border over that at its core."""
        border, core = _densities(self.histogram)
        return (border[:, USUAL_BORDER] + 0.01) / (core[:, USUAL_BORDER, USUAL_CORE] + 0.01)

    @cached_property
    def evidence(self) -> Array:
        """For each cluster, the log likelihood ratio of a gap all round it."""
        return _gap_evidence(self.histogram)

    @cached_property
    def isolated(self) -> Array:
        """Which clusters have a gap all round them, beyond chance."""
        return self.evidence > GAP_EVIDENCE + SMALL_GROUP_EVIDENCE / self.clusters.weights

    @property
    def distinct(self) -> bool:
        """Whether the typical row is in a cluster that a gap parts from its neighbour.

        It takes both sides: the core of a skewed mass thins out towards its tail, but not the reverse.
        """
        crowding, sizes = np.minimum(self.crowding, 1), self.clusters.weights
        typical = np.average(np.maximum(crowding, crowding[self.neighbour]), weights=sizes)
        evidence = _gap_evidence(self.histogram.sum(axis=0, keepdims=True))[0]
        return bool(evidence > VERDICT_EVIDENCE and (typical < GAP_DENSITY or self.isolated.all()))

    def merge_crowded(self) -> Statistics:
        """Of the clusters that are not isolated, the most crowded third join their neighbours, in pairs."""
        values, kept = self.clusters.values.copy(), np.ones(self.clusters.k, bool)
        order = np.argsort(-self.crowding, kind="stable")
        order = order[~self.isolated[order]]
        touched: set[int] = set()
        for cluster in order[: 1 + len(order) // 3]:
            pair = {cluster, self.neighbour[cluster]}
            if touched.isdisjoint(pair):
                values[self.neighbour[cluster]] += values[cluster]
                kept[cluster] = False
                touched |= pair
        return Statistics(values[kept], self.clusters.columns)


def _densities(histogram: Array) -> tuple[Array, Array]:
    """Rows a bin in each border window (k, borders) and the fullest core before it (k, borders, cores)."""
    reached = np.cumsum(np.hstack([np.zeros((len(histogram), 1)), histogram]), axis=1)
    border = (reached[:, -1:] - reached[:, BINS - BORDER_BINS]) / BORDER_BINS
    cores = []
    for size in CORE_BINS:
        fullest = np.maximum.accumulate(reached[:, size:] - reached[:, :-size], axis=1)
        cores.append(fullest[:, BINS - BORDER_BINS - size] / size)
    return border, np.stack(cores, axis=2)


def _gap_evidence(histogram: Array) -> Array:
    """The highest log likelihood ratio, over all windows, of a thin border against an even density."""
    border, core = _densities(histogram)
    border, widths = border[:, :, None], BORDER_BINS[:, None]
    even = (border * widths + core * CORE_BINS) / (widths + CORE_BINS)
    evidence = sum(
        density * width * np.log(np.maximum(ratio(np, density, even), 1e-9))
        for density, width in ((border, widths), (core, CORE_BINS))
    )
    return np.where(border < GAP_DENSITY * core, evidence, 0).max(axis=(1, 2))
