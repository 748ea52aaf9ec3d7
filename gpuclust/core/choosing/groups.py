"""Finding separate groups: cut the rows into pieces, and join the pieces that do not stand apart."""

from dataclasses import replace

import numpy as np

from gpuclust import progress
from gpuclust.backends.arrays import Array
from gpuclust.backends.partitions import Partitions
from gpuclust.core.choosing.borders import (
    CLEAR_CROWDING,
    FEWEST_ROWS,
    MOST_CROWDING,
    Borders,
    borders,
    fewest_rows,
)
from gpuclust.core.choosing.pieces import (
    FIRST_PIECES,
    MOST_PIECES,
    in_units_of,
    local_variances,
    settle,
    split,
    variances_within,
)
from gpuclust.core.distinct import Pool, costliest_rows
from gpuclust.core.likelihood import Likelihood
from gpuclust.core.sampling import Sample
from gpuclust.core.statistics import Statistics

ZOOM = 16
ROWS_A_PIECE = 80  # a search for many groups takes a larger sample
ODD_ROWS = 2000


def join(sample: Sample, likelihood: Likelihood, pieces: Statistics, n_kept: int = 0) -> Borders:
    """Give needless pieces to their neighbours, then crowded ones. The first `n_kept` stay."""
    while True:
        progress.pulse()
        pieces = settle(sample, likelihood, pieces)
        n_kept = int(np.count_nonzero(pieces.weights[:n_kept]))
        found = borders(sample, likelihood, pieces := pieces[pieces.weights > 0])
        free, sizes = np.arange(pieces.k) >= max(n_kept, pieces.k == 1), pieces.weights
        going, worth = free & found.needless, found.gain / np.minimum(sizes, sizes[found.neighbour])
        if not going.any():
            going, worth = free & (found.crowding > MOST_CROWDING), -found.crowding
        if not going.any():
            return found
        values, kept, grown = pieces.values.copy(), np.ones(pieces.k, bool), np.zeros(pieces.k, bool)
        order = np.flatnonzero(going)[np.argsort(worth[going].astype(np.float32), kind="stable")]
        for piece in order[: None if n_kept else 1 + len(order) // 3]:
            if (
                not grown[piece]
                and kept[heir := found.neighbour[piece]]
                and (heir < n_kept or not grown[heir])
            ):
                values[heir] += values[piece]
                kept[piece], grown[heir] = False, True
        pieces = Statistics(values[kept], pieces.columns)


def find_groups(pool: Pool, sample: Sample, likelihood: Likelihood) -> tuple[Borders, Sample]:
    """What pieces join into, and in which sample. That is cut up and joined again while it gives more."""
    progress.report("Looking for separate groups")
    found = regroup(sample, likelihood, FIRST_PIECES)
    nearby = 0 if found.separate else count_nearby(pool, likelihood)
    start = None if nearby > 2 * found.clusters.k + 2 else found.clusters
    while True:
        k = found.clusters.k
        count = min(max(2 * nearby * (2 * k < nearby or not start), k + min(2 * k + 3, 200)), MOST_PIECES)
        enough = sample.whole or ROWS_A_PIECE * count <= len(sample.rows)
        larger = sample if enough else pool.sample(ROWS_A_PIECE * count)
        if (again := regroup(larger, likelihood, count, start)).clusters.k <= k:
            return found, sample
        found, start, sample = again, again.clusters, larger
        if not (found.separate or 2 * start.k < nearby):
            return found, sample


def regroup(sample: Sample, likelihood: Likelihood, count: int, groups: Statistics | None = None) -> Borders:
    """The groups that `count` pieces join into. The pieces are cut from `groups`, or else from all rows."""
    likelihood = likelihood.on(sample.columns)
    spreads = local_variances(sample, likelihood) if groups is None else variances_within(groups, likelihood)
    ruler, count = (
        in_units_of(spreads, likelihood),
        min(count, int(sample.layout.total_weight // fewest_rows(sample.layout.total_weight))),
    )
    pieces = split(sample, ruler, sample.total if groups is None else groups, count)
    return join(sample, likelihood, likelihood.adopt(sample.table, pieces, ruler))


def count_nearby(pool: Pool, likelihood: Likelihood) -> int:
    """Hundreds of groups look like one mass from afar, so look closely: at the rows nearest to one row."""
    backend, drawing, plain = pool.backend, pool.backend.drawing, likelihood.euclidean()
    count = min(len(pool.rows) // ZOOM, ODD_ROWS)
    if count < ZOOM * FEWEST_ROWS or not plain.numeric_weights.any():
        return 0
    likelihood = replace(likelihood, categorical_weights=0 * plain.categorical_weights)
    first_row = backend.download(backend.take(pool.rows, backend.upload(np.arange(1))))
    centre = Statistics.of_rows(first_row, plain.columns.host)
    distances = backend.nearest(pool.rows, likelihood.euclidean().costs(centre))[1]
    reach = float(drawing.highest(distances, len(distances) - count)[0])
    near = backend.take(pool.rows, drawing.up_to(distances, reach))
    weights: Array = near.weights
    found = regroup(pool.as_sample(near, float(weights.sum()) / len(near)), likelihood, ZOOM)
    return found.clusters.k * len(pool.rows) // len(near) if found.clusters.k >= 3 else 0


def with_rare_groups(
    table: Partitions, pool: Pool, sample: Sample, likelihood: Likelihood, clusters: Statistics
) -> tuple[Statistics, Sample]:
    """Look among the rows of the whole table that `clusters` explain worst for groups that were missed.

    Gives the clusters with any such groups, and a sample that holds their rows.
    """
    progress.report("Looking for rare groups in all rows")
    backend, costs = pool.backend, likelihood.costs(clusters)
    source = Partitions.of(backend, pool.layout, pool.rows) if pool.whole else table
    odd, limit = costliest_rows(source, costs, min(ODD_ROWS, len(pool.rows) // ZOOM))
    if odd is None or len(odd) < FEWEST_ROWS:
        return clusters, sample
    usual = replace(sample.rows, weights=sample.weights * sample.expansion)
    usual = backend.take(usual, backend.drawing.up_to(backend.nearest(usual, costs)[1], limit))
    joined = backend.join([usual, odd])
    odd_ones, both = pool.as_sample(odd, pool.unit), pool.as_sample(joined, pool.unit)
    ruler = in_units_of(variances_within(clusters, likelihood), likelihood.on(odd_ones.columns))
    pieces = split(odd_ones, ruler, odd_ones.total, min(ZOOM, len(odd) // FEWEST_ROWS))
    pieces = likelihood.on(odd_ones.columns).adopt(odd_ones.table, pieces, ruler)
    scale, shapes = sample.expansion / pool.unit, likelihood.on(both.columns)
    start = Statistics(np.concatenate([clusters.values * scale, pieces.values]), shapes.columns.host)
    found = join(both, shapes, start, clusters.k)
    kept = (found.crowding < CLEAR_CROWDING / 4) | (np.arange(found.clusters.k) < clusters.k)
    if kept.sum() <= clusters.k:
        return clusters, sample
    return found.clusters[kept].scaled(1 / scale), pool.as_sample(joined, sample.expansion)
