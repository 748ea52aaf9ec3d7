"""Clustering at a given k: several starts, and the best of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gpuclust import progress
from gpuclust.backends.arrays import Rows
from gpuclust.backends.partitions import Partitions
from gpuclust.core.denoising import denoised
from gpuclust.core.growing import piece_count, refine_shapes, shaped_start
from gpuclust.core.likelihood import Likelihood
from gpuclust.core.lloyd import Solution, refine
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import SAMPLE_ROWS, Sample, draw_sample
from gpuclust.core.seeding import seed_prototypes
from gpuclust.hashing import derive_seed

# On a large table a few rows change sides for hundreds of passes, to no visible gain.
LARGE_TABLE_TOLERANCE = 1e-5
REHEARSAL_RATIO = 4  # a table this many times a sample is clustered on that sample first

# From k-means++, the Euclidean cost stops sooner: at a share this many times a cluster's rows, within limits.
TOLERANCE_A_ROW, LOOSEST_TOLERANCE = 1e-6, 1e-3
START_TOLERANCE = 1e-4  # for the starts themselves: a looser one often leaves them on a plateau
MOST_SAMPLE_CELLS = 50_000_000


class Effort(NamedTuple):
    init: str | Rows
    n_init: int
    max_iter: int
    seed: int


def cluster(table: Partitions, sample: Sample, measure: Measure, k: int, effort: Effort) -> Solution:
    """The best solution among the starts."""
    if not isinstance(measure, Likelihood):
        return _best_start(table, sample, measure, k, effort)
    best = _best_start(table, sample, measure.steady(), k, effort)
    return replace(best, inertia=float(measure.on_host().inertia(best.prototypes, best.clusters)))


def _best_start(table: Partitions, sample: Sample, measure: Measure, k: int, effort: Effort) -> Solution:
    init, n_init, max_iter, seed = effort
    drawn = isinstance(init, str)
    n_init = n_init if drawn and init != "cao" else 1
    rehearse = drawn and not sample.whole and table.n_rows > REHEARSAL_RATIO * len(sample.rows)
    stage, stage_measure = (sample.table, measure.on(sample.columns)) if rehearse else (table, measure)
    tolerance = LARGE_TABLE_TOLERANCE if table.n_rows > SAMPLE_ROWS else 0.0
    # The papers' methods and their baselines run on until next to nothing moves.
    by_default = measure.name == "frequency" and drawn and init == "k-means++"
    quick = by_default and not sample.whole
    if quick:
        tolerance = min(max(tolerance, TOLERANCE_A_ROW * table.n_rows / k), LOOSEST_TOLERANCE)

    def attempt(number: int) -> Solution:
        progress.report(f"Finding {k} clusters", number, n_init)
        own_seed = derive_seed(seed, "attempt", number)
        if not isinstance(stage_measure, Likelihood):
            start = seed_prototypes(sample, measure, k, init, own_seed)
            start = denoised(start, sample, measure, own_seed) if by_default else start
            return refine(stage, stage_measure, start, max_iter, min(tolerance, START_TOLERANCE))
        growing = drawn and max_iter > 0
        count = piece_count(k) if growing and number % 2 == 0 else k
        start = seed_prototypes(sample, measure.euclidean(), count, init, own_seed)
        start = shaped_start(stage, stage_measure, start, k) if growing else start
        return refine_shapes(stage, stage_measure, start, max_iter, tolerance)

    best = min(map(attempt, range(n_init)), key=lambda solution: (-solution.k, solution.inertia))
    if not rehearse:
        return best
    progress.report(f"Refining {k} clusters on all rows")
    for larger in _larger_samples(table, sample, k, seed) if quick else ():
        best = refine(
            larger.table, measure.on(larger.columns), best.prototypes.padded(k), max_iter, tolerance
        )
    return refine(table, measure, best.prototypes.padded(k), max_iter, tolerance)


def _larger_samples(table: Partitions, sample: Sample, k: int, seed: int) -> Iterator[Sample]:
    """Steps from the sample to the table, for as long as a cluster has too few rows to place its mean."""
    size, width = len(sample.rows), table.layout.n_numeric + table.layout.n_categorical
    while size * LOOSEST_TOLERANCE < k:
        size *= REHEARSAL_RATIO
        if 2 * size > table.n_rows or size * width > MOST_SAMPLE_CELLS:
            return
        yield draw_sample(table, size, seed)
