"""Every backend's operations on clusters with a shape, against their definitions in array code."""

from dataclasses import replace

import numpy as np
import pytest

from gpuclust.backends.arrays import Rows, code_dtype
from gpuclust.backends.contract import Backend, Memo
from gpuclust.backends.selection import cpu_backend, select_backend
from gpuclust.core.likelihood import Likelihood
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.statistics import Statistics

DEFINITION = Backend()

# rows, numeric columns, levels of each categorical column, k, whether it has missing cells and weights
CASES = [
    (1, 1, (2,), 1, False),
    (259, 6, (9, 16, 7, 42), 17, False),
    (203, 7, (3, 300), 5, True),
    (101, 0, (4, 1, 6), 3, True),
    (163, 32, (), 2, True),
    (150, 37, (3,), 4, False),
    (131, 45, (), 18, True),
    (1200, 2, (), 1100, False),
]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[1]}columns-k{case[3]}")


def shaped_case(n, r, level_counts, k, awkward):
    """Rows, their labels, the measure, and the clusters' tally in float64."""
    rng = np.random.default_rng(n)
    labels = rng.permutation(np.arange(n, dtype=np.int32) % k)
    numbers = (
        rng.normal(size=(n, r)) @ rng.normal(size=(r, r)) / max(r, 1) ** 0.5 + rng.normal(size=(k, r))[labels]
    )
    starts = np.cumsum([0, *level_counts])
    codes = (rng.random((n, len(level_counts))) * level_counts).astype(int) + starts[:-1]
    if awkward:
        numbers[rng.random(numbers.shape) < 0.2] = numbers[0] = np.nan
        codes[rng.random(codes.shape) < 0.2] = starts[-1]
    weights = rng.integers(1, 9, n) / 3 if awkward else None
    rows = Rows(numbers.astype(np.float32), codes.astype(code_dtype(starts[-1])), weights, not awkward)
    sample = Sample.of(cpu_backend(), rows, level_counts)
    column_weights = (
        rng.integers(0, 4, size) / 2 if awkward else np.ones(size) for size in (r, len(level_counts))
    )
    measure = Likelihood.of(Measure("frequency", sample.columns, *column_weights), sample)
    values = DEFINITION.accumulate(rows, labels, k, measure.layout) / measure.layout.units
    return rows, labels, measure, values


@every_case
def test_tallies_match_the_definition(backend, case):
    rows, labels, measure, expected = shaped_case(*case)
    tally = backend.accumulate(backend.hold(rows), backend.upload(labels), case[3], measure.layout)
    tolerance = 1e-3 if measure.layout.axes else 0  # features are float32 sums, in any order
    np.testing.assert_allclose(backend.download(tally) / measure.layout.units, expected, 0, tolerance)


@every_case
def test_fitted_shapes_match_the_definition(backend, case):
    _, _, measure, values = shaped_case(*case)
    measure = measure.steady()
    candidates = np.vstack([values[:20], values[0] + values[-1], 0 * values[0]])
    expected = DEFINITION.fit_shapes(candidates, values, measure.layout, measure.prior)
    arguments = backend.upload((candidates, values, measure.layout, measure.prior))
    found = backend.download(backend.fit_shapes(*arguments))
    np.testing.assert_allclose(found.by_cluster(), expected.by_cluster(), 2e-7, 1e-9)
    np.testing.assert_allclose(found.entropies, expected.entropies, 1e-10)


@every_case
def test_costs_match_the_definition_and_add_up_to_the_entropies(backend, case):
    rows, labels, measure, values = shaped_case(*case)
    costs = DEFINITION.fit_shapes(values, values, measure.layout, measure.prior)
    held, prices = backend.hold(rows), backend.upload(costs)
    found = backend.download(backend.costs(held, prices))
    np.testing.assert_allclose(found, DEFINITION.costs(rows, costs), 1e-4, 1e-4)
    nearest, lowest = backend.download(backend.nearest(held, prices))
    np.testing.assert_array_equal(nearest, found.argmin(axis=1))
    np.testing.assert_array_equal(lowest, found.min(axis=1))
    own = found[np.arange(len(rows)), labels] * (1 if rows.weights is None else rows.weights)
    np.testing.assert_allclose(np.bincount(labels, own), costs.entropies, 1e-4, 1e-3)


@every_case
def test_a_pass_that_moves_rows_gives_the_tally_of_a_fresh_one(backend, case):
    rows, _, measure, values = shaped_case(*case)
    held, memo, layout = backend.hold(rows), Memo(), measure.layout
    for prototypes in (values, np.roll(values, 1, axis=0), values[:1]):
        costs = backend.upload(DEFINITION.fit_shapes(prototypes, values, layout, measure.prior))
        tally = backend.assign(held, costs, layout.plain, memo).tally
        fresh = backend.accumulate(held, backend.nearest(held, costs)[0], costs.k, layout)
        np.testing.assert_array_equal(backend.download(tally), backend.download(fresh))


@every_case
def test_tuned_backends_agree_to_the_bit(backend_name, case):
    rows, labels, measure, values = shaped_case(*case)
    costs = cpu_backend().fit_shapes(values, values, measure.layout, measure.prior)

    def results(backend, rows):
        held = backend.hold(rows)
        tally = backend.accumulate(held, backend.upload(labels), case[3], measure.layout)
        return backend.download((backend.costs(held, backend.upload(costs)), tally))

    found = results(select_backend(backend_name, cells=0), replace(rows, complete=False))
    for ours, expected in zip(found, results(cpu_backend(), rows), strict=True):
        np.testing.assert_array_equal(ours, expected)


def test_plain_and_shaped_passes_can_take_turns_with_one_memo(backend):
    rows, _, measure, values = shaped_case(*CASES[2])
    clusters, layout, held, memo = (
        Statistics(values, measure.columns),
        measure.layout,
        backend.hold(rows),
        Memo(),
    )
    plain, shaped = (backend.upload(each.costs(clusters)) for each in (measure.euclidean(), measure))
    for costs, asked in [(shaped, layout), (plain, layout.plain), (plain, layout), (shaped, layout)] * 2:
        labels = backend.nearest(held, costs)[0]
        expected = backend.download((labels, backend.accumulate(held, labels, costs.k, asked)))
        for _ in ("before", "after"):
            np.testing.assert_array_equal(backend.download(backend.label(held, costs, memo)), expected[0])
            np.testing.assert_array_equal(
                backend.download(backend.assign(held, costs, asked, memo).tally), expected[1]
            )
