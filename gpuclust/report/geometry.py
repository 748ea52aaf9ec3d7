"""The numbers behind the plots."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Rows
from gpuclust.core.removal import merge_gaps
from gpuclust.report.contrasts import Floats
from gpuclust.report.drivers import model_weights

if TYPE_CHECKING:
    from gpuclust.estimators.model import Model

MOST_AXES = 400  # numbers and levels that a map is worked out from
JITTER = 0.04  # of a map's spread


def project(model: "Model", rows: Rows) -> tuple[Floats, float]:
    """The rows (n, 2) on their first principal components, as the model weighs the columns.

    Also the share of the scatter that those two show. Rows that would hide each other are shaken apart.
    """
    whole = model.solution.clusters.total()
    numeric, categorical = model_weights(model)
    columns, frequencies, r = whole.columns, whole.frequencies[0], len(numeric)
    weights = np.concatenate([numeric, columns.to_levels(categorical)])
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


def find_merges(model: "Model") -> list[Merge]:
    """From the model's clusters down to one, the two most alike at each step."""
    clusters = model.solution.clusters[model.order]
    groups: list[tuple[int, ...]] = [(cluster,) for cluster in range(clusters.k)]
    merges = []
    while clusters.k > 1:
        gaps = merge_gaps(clusters, model.measure)
        into, removed = sorted(divmod(int(gaps.argmin()), clusters.k))
        merges.append(Merge(clusters.k - 1, groups[into], groups[removed]))
        groups[into] += groups.pop(removed)
        clusters = clusters.merged(removed, into)
    return merges
