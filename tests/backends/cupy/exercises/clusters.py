"""The k-sized kernels, seeding and gathering."""

import numpy as np

from gpuclust.backends.arrays import Blocks, Routes
from gpuclust.core import entropy, seeding, validity
from gpuclust.core.removal import merge_gaps
from gpuclust.core.sampling import Sample
from tests.backends.test_fused import SHAPES, Case


def exercise(backend):
    for name in ("frequency", "liang", "grd", "cao"):
        case = Case(SHAPES[1], name, backend)
        update, outcome = case.update(case.measure, case.tallies[1])
        yield from (update.values, update.costs.centres, update.costs.table, np.array(outcome))
    measure, clusters, k = case.measure, case.clusters, case.k
    sample, labels = Sample.of(backend, case.rows, SHAPES[1][2]), backend.upload(case.labels[0])
    sums = backend.upload(np.where(np.tri(k + 3), -np.inf, -np.arange(k + 3.0)))
    yield np.array(backend.outcome(*backend.upload((case.tallies[0], np.array(0.0)))))
    yield merge_gaps(clusters, measure)
    yield entropy.between_entropies(sums[:k, :k], clusters, measure)
    yield from validity.column_sums(clusters, measure)
    yield np.array(validity.silhouette(backend, sample.rows, labels, clusters, measure))
    routes = Routes(np.r_[-1, 0, 4, :k], np.r_[2, 4, 0, :k], np.arange(k) + 1)
    yield from backend.move_pairs(Blocks(sums, sums), sums[:3], routes)
    for init in ("k-means++", "random"):
        yield seeding.seed_prototypes(sample, measure, 4, init, 0).values
