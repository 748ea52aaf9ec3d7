"""A start for clusters that have fewer rows than the table has numeric columns.

Most of such a prototype is the noise of its own rows. So those rows never leave it, and the prototypes that
happen to have least noise take all others, which leaves many clusters a single row.
"""

import numpy as np

from gpuclust.backends.arrays import Rows
from gpuclust.backends.contract import Memo
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.seeding import WIDE_COLUMNS
from gpuclust.core.statistics import Statistics, ratio
from gpuclust.hashing import derive_seed, uniform

ROUNDS = 16


def denoised(seeds: Statistics, sample: Sample, measure: Measure, seed: int) -> Statistics:
    """The seeds after passes over each half of the sample in turn: no row meets a mean that it is in."""
    k, r = seeds.k, sample.layout.n_numeric
    if r < WIDE_COLUMNS or not 2 < 2 * k <= len(sample.rows) < k * r or not seeds.weights.all():
        return seeds
    backend, measure, moved = sample.backend, measure.on(sample.columns), seeds

    def clusters_of(rows: Rows, prototypes: Statistics) -> Statistics:
        tally = backend.assign(rows, measure.costs(prototypes), sample.layout, Memo()).tally
        return Statistics.of_tally(backend.download(tally), sample.columns.host)

    def scatter(prototypes: Statistics) -> float:
        return float(measure.on_host().scatter(clusters_of(sample.rows, prototypes)).sum())

    if scatter(seeds) <= scatter(_on_a_sphere(seeds, measure)):  # their lengths are more than noise
        return seeds
    halves = np.array_split(np.argsort(uniform(np.arange(len(sample.rows)), derive_seed(seed, "halves"))), 2)
    halves = backend.upload([np.sort(half) for half in halves])
    for turn in range(ROUNDS):
        found = clusters_of(backend.take(sample.rows, halves[turn % 2]), _on_a_sphere(moved, measure))
        moved = Statistics(np.where(found.values[:, :1] > 0, found.values, moved.values), found.columns)
    return _on_a_sphere(moved, measure)


def _on_a_sphere(prototypes: Statistics, measure: Measure) -> Statistics:
    """Each mean as far from the table's centre as the middle one is, so that less noise is no advantage."""
    lengths = np.sqrt((np.square(prototypes.means) * measure.numeric_weights).sum(axis=1, keepdims=True))
    values, layout = prototypes.values.copy(), prototypes.columns.layout
    stretch = ratio(np, np.median(lengths), lengths)
    values[:, layout.sums] *= stretch
    values[:, layout.squares] *= stretch**2
    return Statistics(values, prototypes.columns)
