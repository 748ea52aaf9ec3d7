"""Skipping settled rows saves work and changes nothing."""

import numpy as np
import pytest

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.contract import Memo
from gpuclust.backends.selection import cpu_backend
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("k", [2, 19])
@pytest.mark.parametrize("m", [0, 2])
def test_every_pass_equals_a_pass_that_remembers_nothing(k, missing, m):
    rng, n, backend = np.random.default_rng(k), 30_000, cpu_backend()
    numbers = rng.normal(size=(n, 3)).round(1).astype(np.float32)
    codes = (rng.integers(0, 3, (n, 2)) + np.array([0, 3])).astype(np.uint8)
    numbers[rng.random(numbers.shape) < missing] = np.nan
    codes[rng.random(codes.shape) < missing] = 6
    rows = Rows(numbers, codes[:, :m], complete=not missing)
    columns = Columns(layout := Layout.of(rows, (3, 3)[:m]))
    prototypes, memo = Statistics.of_rows(rows[:k], columns), Memo()
    for number in range(60):
        # New column weights, and a prototype that jumps, must both void the bounds.
        weight = 0.3 if number < 20 else 2
        measure = Measure("frequency", columns, np.array([1, 0.5, weight]), np.array([1, weight][:m]))
        costs = measure.costs(prototypes[::-1] if number == 10 else prototypes)
        tally = backend.assign(rows, costs, layout, memo).tally
        np.testing.assert_array_equal(tally, backend.assign(rows, costs, layout, Memo()).tally)
        prototypes = Statistics.of_tally(tally, columns)
    slack, drift, _ = memo.state.bounds
    assert np.mean(slack > drift[memo.state.labels] + 0.01) > 0.5
