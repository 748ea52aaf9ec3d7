"""How much of the table's variation the clusters explain, by column and on a map."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gpuclust.backends.arrays import Rows
from gpuclust.core.removal import merge_gaps
from gpuclust.core.statistics import Statistics, ratio
from gpuclust.report import text
from gpuclust.report.contrasts import Floats, name_of

if TYPE_CHECKING:
    from gpuclust.model.fitted import Model

DECISIVE = (0.8, 0.9)  # the shares at which one column, or two, decide the clusters


def find_drivers(model: "Model") -> pd.DataFrame:
    """Each column's part of the scatter between the clusters, as the measure weighs it."""
    measure, clusters, schema = model.measure, model.solution.clusters, model.schema
    whole = clusters.total()
    total = np.concatenate([whole.numeric_scatter[0], whole.categorical_scatter[0]])
    within = np.concatenate([clusters.numeric_scatter, clusters.categorical_scatter], axis=1).sum(axis=0)
    between = np.where(total - within > 1e-12 * total, total - within, 0.0)
    weighted = between * np.concatenate(model_weights(model))
    names = [column.name for column in (*schema.numeric, *schema.categorical)]
    drivers = {
        "share": ratio(np, weighted, weighted.sum()),
        "explained": ratio(np, between, total),
        "weight": np.concatenate([measure.numeric_weights, measure.categorical_weights]),
    }
    frame = pd.DataFrame(drivers, pd.Index(names, name="column", tupleize_cols=False))
    return frame.sort_values("share", ascending=False, kind="stable")


def model_weights(model: "Model") -> tuple[Floats, Floats]:
    """What a unit of scatter counts for in each numeric and in each categorical column."""
    measure, whole = model.measure, model.solution.clusters.total()
    numeric, categorical = measure.numeric_weights, measure.gamma * measure.categorical_weights
    if measure.dissimilarity.shared:  # Eq. 26 gives each part a fixed share, whatever its scale
        numeric = ratio(np, numeric * measure.shares.numeric, whole.numeric_scatter[0] @ numeric)
        categorical = ratio(
            np, categorical * measure.shares.categorical, whole.categorical_scatter[0] @ categorical
        )
    return numeric, categorical


def decisive_note(model: "Model", drivers: pd.DataFrame) -> str | None:
    names = {column.name: name_of(column) for column in model.schema.used}
    for count, least in enumerate(DECISIVE, 1):
        if len(drivers) > count and (share := drivers["share"].iloc[:count].sum()) >= least:
            deciding = text.joined([text.shortened(names[name], 40) for name in drivers.index[:count]])
            return (
                f"{('One column decides', 'Two columns decide')[count - 1]} these clusters: {deciding} "
                f"{('makes', 'make')[count - 1]} {text.percent(share)} of the difference between them."
            )
    return None


def explained_share(model: "Model", clusters: Statistics) -> float:
    """The share of the table's scatter that lies between these clusters."""
    numeric, categorical = model_weights(model)
    within, total = (
        (each.numeric_scatter @ numeric).sum() + (each.categorical_scatter @ categorical).sum()
        for each in (clusters, clusters.total())
    )
    return max(0.0, float(1 - within / total)) if total > 0 else 0.0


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
