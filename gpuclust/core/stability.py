"""How well each cluster survives resampling (Hennig 2007)."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gpuclust import progress
from gpuclust.core.lloyd import Solution
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import ROWS_A_CLUSTER, Sample
from gpuclust.core.seeding import seed_prototypes
from gpuclust.core.statistics import ratio
from gpuclust.core.sweep import Settings, sweep
from gpuclust.hashing import derive_seed, uniform

STABILITY_ROWS = 5_000
SPARE_CLUSTERS = 8  # a refit starts this far above k, so that a poor start is not taken for instability
TOLERANCE = 1e-4


def cluster_stability(
    sample: Sample, measure: Measure, solution: Solution, n_resamples: int, seed: int
) -> NDArray[np.float64]:
    """For each cluster, its mean Jaccard overlap with the most similar cluster of a fresh fit.

    Each fit sees the rows under random weights (Rubin's bootstrap, which loses no small cluster by
    chance), and starts afresh. A cluster that holds none of these rows scores 0.
    """
    k = solution.k
    sample = sample.smaller(max(STABILITY_ROWS, ROWS_A_CLUSTER * k), seed)
    rows, cpu = sample.rows, sample.backend
    labels = cpu.nearest(rows, measure.costs(solution.prototypes))[0]
    total = np.zeros(k)
    for repeat in range(n_resamples):
        progress.report("Resampling", repeat, n_resamples)
        repeat_seed = derive_seed(seed, "resample", repeat)
        weighted = replace(rows, weights=sample.weights * -np.log(uniform(np.arange(len(rows)), repeat_seed)))
        resample = Sample.of(cpu, weighted, sample.layout.level_counts)
        remeasure = measure.on(resample.columns)
        start = seed_prototypes(resample, remeasure, k + SPARE_CLUSTERS, "k-means++", repeat_seed)
        levels = sweep(resample.table, remeasure, start, k, Settings(), TOLERANCE)
        relabels = cpu.nearest(rows, remeasure.costs(levels[min(levels)].solution.prototypes))[0]
        shared = np.bincount(labels.astype(np.intp) * k + relabels, sample.weights, k * k).reshape(k, k)
        total += ratio(np, shared, shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared).max(
            axis=1
        )
    return total / n_resamples
