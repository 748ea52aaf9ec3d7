import numpy as np
import pytest

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.partitions import Partitions
from gpuclust.backends.selection import cpu_backend
from gpuclust.core.entropy import KernelBlocks
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics


@pytest.mark.parametrize("sigma", [0.01, 0.05, 1.0])
def test_following_moved_rows_equals_summing_again(sigma):
    rng, k = np.random.default_rng(0), 12
    rows = Rows(rng.random((900, 2), np.float32), np.empty((900, 0), np.uint8), rng.integers(0, 4, 900) / 2)
    columns = Columns(Layout.of(rows, ()))
    table = Partitions.of(cpu_backend(), columns.layout, rows)
    arguments = (
        table,
        Measure("liang", columns, np.ones(2), np.ones(0)),
        Statistics.of_rows(rows, columns).total(),
    )
    blocks, centres = KernelBlocks(*arguments, sigma), rng.random((k, 2))
    while k > 2:
        # Rows at the borders move, and those are the closest pairs that rule each sum.
        centres += rng.normal(0, 0.01, centres.shape)
        labels = ((rows.numbers[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1).astype(np.int32)
        weights = np.bincount(labels, rows.weights)
        fresh = KernelBlocks(*arguments, sigma).log_sums(labels, k)
        np.testing.assert_allclose(blocks.log_sums(labels, k), fresh, rtol=1e-5, atol=2e-4)
        blocks.remove(smallest := int(weights.argmin()))
        centres, k = np.delete(centres, smallest, axis=0), k - 1
