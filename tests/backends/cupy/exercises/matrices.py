"""matrices.cu"""

import numpy as np

from gpuclust.backends.cupy.levels import Distinct
from gpuclust.backends.cupy.matrices import copy_cells, standardize, summarize


def exercise(backend):
    xp, rng = backend.xp, np.random.default_rng(0)
    for shape, dtype, order in (((3001, 3), "f4", "C"), ((5, 300), "f2", "C"), ((700, 2), "f8", "F")):
        values = np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape))
        matrix, out = xp.asarray(values.astype(dtype), order=order), xp.empty(shape, np.float32, "F")
        weights, marks = xp.asarray(rng.random(len(matrix))), xp.zeros(-(-len(matrix) // 32), np.uint32)
        yield summarize(xp, matrix, weights, np.ones((2, shape[1])))
        yield standardize(
            xp,
            matrix,
            np.tile([[0], [0], [1], [-1], [1], [-2], [2.0], [1], [order == "F"]], shape[1]),
            out,
            marks,
        )[0]
        copy = xp.empty(shape, np.float32)
        copy_cells(out, copy)
        yield from (copy, marks)
    yield Distinct(xp, matrix[:, 0], shift=48).values
    for n_values in (3, 3000):  # the second overflows shared memory, and the first table
        column, codes = xp.asarray(rng.integers(-1, n_values, 5000)), xp.empty(5000, np.int16)
        distinct = Distinct(xp, column)
        distinct.translate(np.arange(len(distinct.values)), codes)
        yield from (distinct.values, distinct.counts, distinct.weigh(xp.asarray(rng.random(5000))), codes)
