"""kernel_sums.cu"""

import numpy as np

from gpuclust.backends.arrays import Groups


def random_groups(sizes, r):
    rng = np.random.default_rng([*sizes, r])
    starts = tuple(np.cumsum([0, *sizes]).tolist())
    points, log_weights = rng.normal(size=(starts[-1], r)), rng.normal(size=starts[-1])
    return Groups(points.astype(np.float32), log_weights.astype(np.float32), starts)


def exercise(backend):
    for r in (1, 6):
        sides = backend.upload((random_groups([2, 0, 131], r), random_groups([150, 1], r)))
        yield backend.kernel_sums(*sides, np.ones((3, 2), bool))
