"""Samples by content: the same whatever the order and the partitions, and true to the rows' weights."""

import numpy as np
import pytest

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.selection import cpu_backend
from gpuclust.core.distinct import POOL_ROWS, Pool, costliest_rows
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics


def table_of(numbers, weights=None, n_parts=1):
    rows = Rows(np.asarray(numbers, np.float32), np.zeros((len(numbers), 0), np.uint8), weights, True)
    parts = [
        Partition(cpu_backend(), rows[part], part[0]) for part in np.array_split(range(len(rows)), n_parts)
    ]
    return Partitions(cpu_backend(), Layout.of(rows, ()), len(rows), parts)


@pytest.mark.parametrize("n", [300, 3 * POOL_ROWS])
def test_order_partitions_and_copies_leave_the_sample_as_it_is(n):
    numbers = np.random.default_rng(0).normal(size=(n, 2))
    first = Pool.of(table_of(numbers), 0).sample(200)
    for other in (table_of(numbers[::-1], n_parts=3), table_of(numbers, np.full(n, 2.0))):
        np.testing.assert_array_equal(Pool.of(other, 0).sample(200).rows.numbers, first.rows.numbers)
    assert not np.array_equal(Pool.of(table_of(numbers), 1).sample(200).rows.numbers, first.rows.numbers)


def test_a_very_common_row_keeps_its_share_of_a_large_table():
    numbers = np.random.default_rng(0).normal(size=(3 * POOL_ROWS, 2))
    numbers[::4] = 7
    sample = Pool.of(table_of(numbers), 0).sample(2000)
    (common,) = np.flatnonzero(sample.rows.numbers[:, 0] == 7)
    assert sample.weights[common] / sample.weights.sum() == pytest.approx(0.25, rel=0.05)


def test_copies_are_one_observation_but_counts_of_few_possible_rows_are_many():
    numbers = np.random.default_rng(0).normal(size=(200, 3))
    assert Pool.of(table_of(np.tile(numbers, (3, 1))), 0).sample(1000).layout.total_weight == 200
    assert Pool.of(table_of(np.tile(numbers, (3, 1)) > 0), 0).sample(1000).layout.total_weight == 600


def test_the_costliest_rows_are_those_of_all_partitions_that_have_weight():
    table = table_of(np.arange(100)[:, None], (np.arange(100) != 98) * 1.0, n_parts=4)
    measure = Measure("frequency", Columns(table.layout), np.ones(1), np.ones(0))
    origin = Statistics.of_rows(table.parts[0].rows[:1], measure.columns)
    rows, limit = costliest_rows(table, measure.costs(origin), 3)
    assert (sorted(rows.numbers[:, 0]), limit) == ([96, 97, 99], 95**2)
