"""Every backend's row operations against their formulas in float64."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from gpuclust.backends.arrays import Costs, Groups, Layout, Rows, Shares, code_dtype
from gpuclust.backends.contract import Memo

# rows, numeric columns, levels of each categorical column, k
SHAPES = [
    (1, 1, (2,), 1),
    (37, 3, (3, 2), 2),
    (259, 6, (9, 16, 7, 15, 6, 5, 2, 42), 17),
    (301, 0, (4, 1, 6), 5),
    (263, 5, (), 33),
    (131, 2, (5, 300), 300),
    (67, 1, (70_000, 3), 3),
    (45, 700, (2,) * 40, 21),
]


def random_case(shape, shared):
    n, r, level_counts, k = shape
    rng = np.random.default_rng([n, shared])
    n_levels, awkward = sum(level_counts), n % 4 == 3
    numbers = rng.normal(size=(n, r)).astype(np.float32)
    codes = (rng.random((n, len(level_counts))) * level_counts).astype(int) + np.cumsum([0, *level_counts])[
        :-1
    ]
    if awkward:
        numbers[rng.random(numbers.shape) < 0.2] = np.nan
        codes[rng.random(codes.shape) < 0.2] = n_levels
    weights = rng.integers(0, 9, n) / 3 if awkward else None
    rows = Rows(numbers, codes.astype(code_dtype(n_levels)), weights, complete=not awkward)
    table = np.vstack([rng.random((n_levels, k)), np.zeros(k)]).astype(np.float32)
    costs = Costs(
        rng.normal(size=(k, r)).astype(np.float32),
        rng.uniform(0.5, 2, r).astype(np.float32),
        table,
        Shares(0.4, 0.6) if shared else None,
    )
    return rows, Layout.of(rows, level_counts), costs


def formula_costs(rows, costs):
    gaps = costs.centres.astype(float) - (rows.numbers.astype(float) * costs.scales)[:, None]
    parts = [np.nansum(gaps**2, axis=2), costs.table.astype(float)[rows.codes].sum(axis=1)]
    if costs.shares:
        totals = [part.sum(axis=1, keepdims=True) for part in parts]
        parts = [s * p / np.where(t > 0, t, 1) for s, p, t in zip(costs.shares, parts, totals, strict=True)]
    return sum(parts)


def formula_tally(rows, labels, k, layout):
    tally = np.zeros((k, layout.width))
    for i, label in enumerate(labels):
        weight = 1 if rows.weights is None else rows.weights[i]
        numbers = np.nan_to_num(rows.numbers[i].astype(float))
        one_hot = np.bincount(rows.codes[i], minlength=layout.n_levels + 1)
        tally[label] += weight * np.r_[1, np.isnan(rows.numbers[i]), numbers, numbers**2, one_hot]
    return tally


every_case = pytest.mark.parametrize(
    ("shape", "shared"),
    [pytest.param(s, shared, id=f"{s[0]}rows-k{s[3]}-{shared}") for s in SHAPES for shared in (False, True)],
)


@every_case
def test_costs_and_nearest_match_the_formula(backend, shape, shared):
    rows, _, costs = random_case(shape, shared)
    expected = formula_costs(rows, costs)
    held, prices = backend.hold(rows), backend.upload(costs)
    np.testing.assert_allclose(backend.download(backend.costs(held, prices)), expected, rtol=2e-5, atol=1e-6)
    labels, lowest = backend.download(backend.nearest(held, prices))
    assert labels.dtype == np.int32
    np.testing.assert_allclose(lowest, expected.min(axis=1), rtol=2e-5, atol=1e-6)
    np.testing.assert_allclose(expected[np.arange(len(rows)), labels], expected.min(axis=1), rtol=2e-5)


@every_case
def test_a_pass_tallies_the_nearest_clusters_whatever_it_remembers(backend, shape, shared):
    rows, layout, costs = random_case(shape, shared)
    held, memo = backend.hold(rows), Memo()
    fewer = replace(costs, centres=costs.centres[::2].copy(), table=costs.table[:, ::2].copy())
    returned = []
    for step in (costs, replace(costs, centres=costs.centres + np.float32(0.3)), fewer, costs):
        totals = backend.assign(held, backend.upload(step), layout, memo)
        labels, lowest = backend.nearest(held, backend.upload(step))
        fresh = backend.download(backend.accumulate(held, labels, step.k, layout))
        expected = formula_tally(rows, backend.download(labels), step.k, layout)
        np.testing.assert_allclose(fresh / layout.units, expected, rtol=1e-12, atol=1e-12)
        total_cost = np.sum(
            backend.download(lowest) * np.float64(1 if rows.weights is None else rows.weights)
        )
        assert backend.download(totals.shared_cost) / layout.units[0] == pytest.approx(total_cost * shared)
        returned.append((totals.tally, fresh))
    for tally, fresh in returned:
        np.testing.assert_array_equal(backend.download(tally), fresh)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_lowest_cluster_wins_a_tie(backend, sign):
    rng = np.random.default_rng(0)
    table = np.vstack([sign * rng.integers(0, 3, (40, 70)), np.zeros(70)]).astype(np.float32)
    rows = Rows(np.empty((99, 0), np.float32), (rng.integers(0, 20, (99, 2)) + [0, 20]).astype(np.uint8))  # noqa: RUF005
    costs = Costs(np.empty((70, 0), np.float32), np.empty(0, np.float32), table)
    labels, _ = backend.download(backend.nearest(backend.hold(rows), backend.upload(costs)))
    np.testing.assert_array_equal(labels, table[rows.codes].sum(axis=1).argmin(axis=1))


def test_totals_of_partitions_add_up_exactly(backend):
    rows, layout, costs = random_case(SHAPES[2], shared=True)
    whole, *parts = (
        backend.download(backend.assign(backend.hold(part), backend.upload(costs), layout, Memo()))
        for part in (rows, rows[:1], rows[1:200], rows[200:])
    )
    np.testing.assert_array_equal(whole.tally, sum(part.tally for part in parts))
    assert whole.shared_cost == sum(part.shared_cost for part in parts)


@pytest.mark.parametrize(("r", "spread"), [(1, 1), (2, 30), (6, 3), (13, 10), (70, 0.3)])
def test_kernel_sums_match_the_formula_where_exp_underflows(backend, r, spread):
    rng = np.random.default_rng(r)

    def random_groups(sizes):
        centres = np.repeat(rng.normal(size=(len(sizes), r)) * spread, sizes, axis=0)
        points = centres + rng.normal(size=centres.shape) * spread / 3
        starts = tuple(np.cumsum([0, *sizes]).tolist())
        return Groups(points.astype(np.float32), rng.normal(size=len(points)).astype(np.float32), starts)

    left, right = random_groups([1, 0, 133, 18, 3]), random_groups([17, 290, 0, 1])
    wanted = rng.random((5, 4)) < 0.8
    exponents = left.log_weights[:, None] + right.log_weights.astype(float)
    exponents -= ((left.points[:, None].astype(float) - right.points) ** 2).sum(axis=2)
    expected = np.full((5, 4), -np.inf)
    for a, b in zip(*wanted.nonzero(), strict=True):
        block = exponents[left.starts[a] : left.starts[a + 1], right.starts[b] : right.starts[b + 1]]
        expected[a, b] = logsumexp(block) if block.size else -np.inf
    sums = backend.kernel_sums(backend.upload(left), backend.upload(right), wanted)
    np.testing.assert_allclose(backend.download(sums), expected, rtol=2e-6, atol=2e-5)
