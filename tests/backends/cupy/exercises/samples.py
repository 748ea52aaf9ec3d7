"""drawing.cu and evidence.cu"""

import numpy as np

from gpuclust.backends.arrays import Rows
from gpuclust.backends.evidence import Bins
from gpuclust.core.distinct import distinct


def exercise(backend):
    rng, drawing, evidence, unit = np.random.default_rng(0), backend.drawing, backend.evidence, 2.0**40
    numbers = np.where(rng.random((300, 2)) < 0.1, np.nan, rng.normal(size=(300, 2)).round()).astype(
        np.float32
    )
    bins = Bins(np.zeros(2), np.ones(2), 3, np.arange(3))
    for weights in (None, rng.random(300)):
        rows = backend.hold(Rows(numbers, rng.integers(2, size=(300, 1), dtype=np.uint16), weights))
        yield from (
            distinct(backend, rows).weights,
            drawing.buckets(rows, 18),
            drawing.bucket_weights(rows, 4, unit),
        )
        yield from (evidence.histograms(rows, bins, unit), evidence.cross_tables(rows, bins, unit))
        yield evidence.graininess(rows)
        nats = backend.upload(rng.random((300, 4), np.float32))
        yield evidence.doubts(nats, np.zeros(4), rows.weights, unit)
    yield drawing.priorities(rows.weights, 5, 1)
    labels = backend.upload(np.arange(300, dtype=np.int32) % 7)
    yield evidence.farthest(labels, backend.upload(rng.random(300, np.float32)), 7)
    yield from evidence.routes(labels, labels, (7, 7))
