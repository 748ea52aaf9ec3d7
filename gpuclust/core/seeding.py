"""Starts: each picks up to k distinct rows of the sample, fewer only if it holds no more."""

import math
from collections.abc import Callable

import numpy as np

from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.seeds import Seeds, Spacing
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import ROWS_A_CLUSTER, Sample
from gpuclust.core.statistics import Statistics
from gpuclust.hashing import derive_seed, uniform

SEEDING_ROWS = 4096  # k-means++ makes k passes, and gains nothing from more rows
WIDE_COLUMNS = 64  # from here on passes use a matrix product, and full seeding would take longer than they do
WIDE_TRIALS = WIDE_ROWS_A_CLUSTER = 4
DENSITY_BINS = 10
PICKS_A_CHECK = 64  # asking whether distinct rows have run out waits for the device


def k_means_plus_plus(sample: Sample, measure: Measure, k: int, seed: int) -> Rows:
    """Arthur and Vassilvitskii 2007, greedy: of a few rows drawn by cost, keep the one that saves most."""
    rows_a_cluster, trials = ROWS_A_CLUSTER // 2, 2 + int(math.log(k))
    if measure.dissimilarity.euclidean and sample.layout.n_numeric >= WIDE_COLUMNS:
        rows_a_cluster, trials = WIDE_ROWS_A_CLUSTER, min(trials, WIDE_TRIALS)
    sample = sample.smaller(max(SEEDING_ROWS, rows_a_cluster * k), seed)
    draws = sample.backend.upload(uniform(np.arange(k * trials), seed).reshape(k, trials))
    return _pick(sample, measure, k, lambda seeds, turn: seeds.draw(draws[turn] if turn else draws[0, :1]))


def random_rows(sample: Sample, measure: Measure, k: int, seed: int) -> Rows:
    """Distinct rows at random, as both papers start."""
    arrivals = sample.backend.upload(-np.log(uniform(np.arange(len(sample.rows)), seed)))
    if sample.rows.weights is not None:
        arrivals = arrivals / sample.rows.weights
    return _pick(sample, measure, k, lambda seeds, turn: seeds.lowest(arrivals))


def huang(sample: Sample, measure: Measure, k: int, seed: int) -> Rows:
    """Huang 1998: draw each column's value by its frequency, then take the nearest row not yet taken."""
    backend, rows, xp = sample.backend, sample.rows, sample.backend.xp
    r, m = rows.numbers.shape[1], rows.codes.shape[1]
    draws = backend.upload(uniform(np.arange(k * (r + m)), seed))
    donors = backend.seeds(rows, spacing_of(measure), k).draw(draws).reshape(k, r + m)
    drawn = Rows(rows.numbers[donors[:, :r], xp.arange(r)], rows.codes[donors[:, r:], xp.arange(m)])
    turns = backend.upload(np.arange(k)[:, None])
    return _pick(sample, measure, k, lambda seeds, turn: seeds.lowest(seeds.costs_at(drawn, turns[turn])[0]))


def cao(sample: Sample, measure: Measure, k: int, seed: int) -> Rows:
    """Cao, Liang and Bai 2009: the densest row, then those with the highest density times distance.

    A row's density is how many rows share its values. Numbers, which the paper lacks, are binned.
    """
    backend, rows, xp = sample.backend, sample.rows, sample.backend.xp
    density = backend.upload(np.append(sample.total.counts[0], 0))[rows.codes].sum(axis=1)
    for column in rows.numbers.T:
        known = xp.flatnonzero(~xp.isnan(column))
        if len(values := column[known]):
            ends = backend.download(xp.stack([values.min(), values.max()]))
            edges = backend.upload(np.histogram_bin_edges(ends, DENSITY_BINS)[1:-1])
            bins = xp.searchsorted(edges, values, side="right")
            density[known] += xp.bincount(bins, sample.weights[known])[bins]
    return _pick(
        sample, measure, k, lambda seeds, turn: seeds.lowest(-density * (seeds.closest if turn else 1))
    )


def _pick(sample: Sample, measure: Measure, k: int, candidates: Callable[[Seeds, int], Array]) -> Rows:
    """Turn by turn, the best of the candidates' positions. The rows stay on the backend until the end."""
    backend = sample.backend
    seeds = backend.seeds(sample.rows, spacing_of(measure), k)
    for turn in range(k):
        seeds.keep_best(candidates(seeds, turn))
        if turn and not turn % PICKS_A_CHECK and backend.download(seeds.picked)[turn] < 0:
            break
    picked = backend.download(seeds.picked)
    return backend.download(backend.take(sample.rows, backend.upload(picked[picked >= 0])))


def spacing_of(measure: Measure) -> Spacing:
    """What `Measure.spacing` charges between two rows."""
    layout, euclidean = measure.columns.layout, measure.dissimilarity.euclidean
    return Spacing(
        np.sqrt(measure.numeric_weights).astype(np.float32),
        (measure.gamma * measure.categorical_weights * (2 if euclidean else 1)).astype(np.float32),
        np.full(layout.n_categorical, layout.n_levels) if euclidean else layout.level_starts[:-1],
        layout.n_levels,
        np.float32(measure.resolution),
    )


STARTS: dict[str, Callable[[Sample, Measure, int, int], Rows]] = {
    "k-means++": k_means_plus_plus,
    "random": random_rows,
    "huang": huang,
    "cao": cao,
}


def seed_prototypes(sample: Sample, measure: Measure, k: int, init: str | Rows, seed: int) -> Statistics:
    """k prototypes on the host, from the name of a start or from given rows.

    If distinct rows run out, the rest are empty: the Lloyd loop then looks for more in the whole table.
    """
    rows = STARTS[init](sample, measure, k, derive_seed(seed, "start")) if isinstance(init, str) else init
    return Statistics.of_rows(rows, sample.columns.host).padded(k)
