"""How much of the table's variation the clusters explain, by column and on a map.

A column's variation is its variance or, for a category, the chance that two rows differ in it. Here each
input column counts once, times the user's weight for it, whatever the measure made of it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gpuclust.backends.arrays import Rows
from gpuclust.core.removal import merge_gaps
from gpuclust.core.statistics import Statistics, ratio
from gpuclust.model.fitted import Model
from gpuclust.report.traits import Contrast
from gpuclust.table.schema import Schema
from gpuclust.table.values import Floats

MOST_AXES = 400  # numbers and levels that a map is worked out from
JITTER = 0.04  # of a map's spread


class Variation:
    """The scatter of each encoded column, numbers first, and the weight that puts it on a par with others."""

    def __init__(self, schema: Schema, whole: Statistics) -> None:
        self.columns = [column for column in schema.used if column.features]
        places = {feature.name: at for at, column in enumerate(self.columns) for feature in column.features}
        self.names = [feature.name for feature in (*schema.numeric, *schema.categorical)]
        self.source = np.array([places[name] for name in self.names])
        self.whole, self.total = whole, _scatter(whole)
        self.given = np.array([column.weight for column in self.columns])
        self.weights: Floats = ratio(np, self.given, self.by_column(self.total))[self.source]

    def by_column(self, values: Floats) -> Floats:
        """Sums over the encoded columns of each input column."""
        return np.asarray(np.bincount(self.source, values, len(self.columns)), np.float64)

    def between(self, clusters: Statistics) -> Floats:
        """The part of each encoded column's scatter that lies between these clusters."""
        between = (total := _scatter(clusters.total())) - _scatter(clusters)
        return np.where(between > 1e-12 * total, between, 0.0)

    def explained(self, clusters: Statistics) -> float:
        """The share of a column's variation that lies between these clusters, averaged over the columns."""
        total = self.by_column(_scatter(clusters.total()))  # other levels of a search may be of other rows
        given = self.given * (total > 0)
        return float(ratio(np, ratio(np, self.by_column(self.between(clusters)), total) @ given, given.sum()))

    def ranked(self, contrasts: Iterable[Contrast], clusters: Statistics) -> list[tuple[Contrast, float]]:
        """Each contrast with its part of what these clusters explain, largest first."""
        parts = dict(zip(self.names, (self.between(clusters) * self.weights).tolist(), strict=True))
        found = [(each, sum(parts[feature.name] for feature in each.column.features)) for each in contrasts]
        return sorted(found, key=lambda pair: -pair[1])

    def project(self, rows: Rows) -> tuple[Floats, float]:
        """The rows (n, 2) on their first principal components, and the share of the variation that shows.

        Rows that would hide each other are shaken apart.
        """
        whole, columns = self.whole, self.whole.columns
        frequencies, r = whole.frequencies[0], columns.layout.n_numeric
        weights = np.concatenate([self.weights[:r], columns.to_levels(self.weights[r:])]) * whole.weights[0]
        scatter = weights * np.concatenate([whole.numeric_scatter[0], whole.counts[0] * (1 - frequencies)])
        axes = np.sort(np.argsort(-scatter, kind="stable")[:MOST_AXES])
        numbers, levels = axes[axes < r], axes[axes >= r] - r
        codes = rows.codes[:, columns.of_level[levels]]
        points = np.hstack(
            [
                np.nan_to_num(rows.numbers[:, numbers] - whole.means[0, numbers]),
                ((codes == levels) - frequencies[levels]) * (codes < columns.layout.n_levels),
                np.zeros((len(rows), 2)),  # a table of one column has a map too
            ]
        ) * np.sqrt(np.append(weights[axes], [0, 0]))
        variances, directions = np.linalg.eigh(points.T @ points)
        directions = directions[:, :-3:-1]
        points = points @ (directions * np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]]))
        if len(np.unique(points.round(9), axis=0)) < len(points) / 2 or variances[-2] < 1e-9 * variances[-1]:
            points += np.random.default_rng(0).normal(0, JITTER * (points[:, 0].std() or 1), points.shape)
        if min(variances.sum(), scatter.sum()) <= 0:
            return points, 1.0
        return points, float(variances[-2:].sum() / variances.sum() * scatter[axes].sum() / scatter.sum())


def _scatter(clusters: Statistics) -> Floats:
    return np.asarray(np.hstack([clusters.numeric_scatter, clusters.categorical_scatter]).sum(axis=0))


def spread_out(spots: Floats, gap: float) -> Floats:
    """Each spot in turn, moved along a spiral until it is `gap` from those before it."""
    turns = np.arange(20 * len(spots))
    spiral = (
        0.35 * gap * np.sqrt(turns)[:, None] * np.column_stack([np.cos(2.4 * turns), np.sin(2.4 * turns)])
    )
    placed = spots.copy()
    for at in range(1, len(spots)):
        distances = np.linalg.norm((spots[at] + spiral)[:, None] - placed[:at], axis=2)
        placed[at] += spiral[(distances.min(axis=1) >= gap).argmax()]
    return placed


class Merge(NamedTuple):
    """Two groups of clusters become one, which leaves `k`."""

    k: int
    first: tuple[int, ...]
    second: tuple[int, ...]


def find_merges(model: Model) -> list[Merge]:
    """From the model's clusters down to one, the two most alike at each step."""
    clusters = model.clusters
    groups: list[tuple[int, ...]] = [(cluster,) for cluster in range(clusters.k)]
    merges = []
    while clusters.k > 1:
        gaps = merge_gaps(clusters, model.measure)
        into, removed = sorted(divmod(int(gaps.argmin()), clusters.k))
        merges.append(Merge(clusters.k - 1, groups[into], groups[removed]))
        groups[into] += groups.pop(removed)
        clusters = clusters.merged(removed, into)
    return merges
