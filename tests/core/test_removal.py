from itertools import combinations

import numpy as np
import pytest

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.contract import Backend
from gpuclust.core.measure import Measure
from gpuclust.core.removal import merge_gaps
from gpuclust.core.statistics import Columns, Statistics


def test_the_gap_is_the_rise_in_scatter_also_with_missing_cells():
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(80, 3)).astype(np.float32), rng.integers([0, 4], [4, 6], (80, 2))
    numbers[::3, 0], codes[::5, 1] = np.nan, 6
    rows = Rows(numbers, codes.astype(np.uint8), rng.random(80))
    columns = Columns(Layout.of(rows, (4, 2)))
    tally = Backend().accumulate(rows, rng.integers(0, 5, 80), 5, columns.layout)
    clusters = Statistics.of_tally(tally, columns)
    measure = Measure("frequency", columns, np.array([1, 2, 0.5]), np.array([3, 1.0]), gamma=0.7)
    gaps = merge_gaps(clusters, measure)
    for first, second in combinations(range(5), 2):
        rise = measure.scatter(clusters.merged(second, first)).sum() - measure.scatter(clusters).sum()
        assert gaps[first, second] == gaps[second, first] == pytest.approx(rise)
