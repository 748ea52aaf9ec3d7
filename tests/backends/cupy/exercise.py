"""Takes every kernel down every path on small cases, for a sanitizer to watch.

``python -m tests.backends.cupy.exercise`` runs on the GPU, as compute-sanitizer needs.
``... exercise fibers [RIGHT WRONG]`` runs on the CPU, with a bug planted by replacing that CUDA text.
"""

import sys
from dataclasses import replace

import numpy as np

from gpuclust.backends.arrays import Groups
from gpuclust.backends.contract import Memo
from gpuclust.backends.cupy import launch
from gpuclust.backends.cupy.backend import CupyBackend
from tests.backends.test_contract import random_case

# (rows, numeric columns, levels, k), with shares. 4i + 3 rows get weights and missing cells.
CASES = [
    ((1301, 3, (5, 300), 70), False),  # three stages, and a tally that shared memory holds in part
    ((1303, 9, (4, 6), 5), True),  # all in shared memory
    ((1030, 0, (3,) * 9, 17), False),
    ((263, 2, (1500, 3), 19), True),  # lines in global memory
]


def random_groups(sizes, r):
    rng = np.random.default_rng([*sizes, r])
    starts = tuple(np.cumsum([0, *sizes]).tolist())
    points, log_weights = rng.normal(size=(starts[-1], r)), rng.normal(size=starts[-1])
    return Groups(points.astype(np.float32), log_weights.astype(np.float32), starts)


def row_results(backend):
    """What the row operations give on all cases, as host arrays."""
    results = []
    for shape, shared in CASES:
        rows, layout, costs = random_case(shape, shared)
        held, memo = backend.hold(rows), Memo()
        for step in (costs, replace(costs, table=costs.table**2)):
            results += backend.assign(held, backend.upload(step), layout, memo)
        results += [backend.costs(held, backend.upload(costs)), *backend.nearest(held, backend.upload(costs))]
    return backend.download(results)


def pair_results(backend):
    sides = [(random_groups([2, 0, 131], r), random_groups([150, 1], r)) for r in (1, 6)]
    return [
        backend.download(backend.kernel_sums(*backend.upload(two), np.ones((3, 2), bool))) for two in sides
    ]


def all_results(backend):
    segments = backend.add_segments(*backend.upload((np.eye(300, 9), np.array([0, 1, 5]))))
    return [*row_results(backend), *pair_results(backend), segments.get()]


def main(device="gpu", right="", wrong=""):
    if device == "gpu":
        import cupy

        cupy.cuda.set_allocator(None)  # in a pool, an overrun would land in memory that is ours
        all_results(CupyBackend())
        return
    from tests.simulator.fibers import on_fibers

    source = launch.source
    launch.source = lambda file: source(file).replace(right, wrong)
    with on_fibers():
        all_results(CupyBackend())


if __name__ == "__main__":
    main(*sys.argv[1:])
