"""With rows in the lanes, a narrow table gets the labels and costs that it would get otherwise."""

from dataclasses import replace

import numpy as np
import pytest

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.contract import Memo
from gpuclust.backends.numpy import turned, turned_screen
from gpuclust.backends.numpy.backend import NumpyBackend
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics
from tests.backends.test_screen import TROUBLES, troubled_case


def numbers_alone(*case):
    rows, costs = troubled_case(*case)
    return replace(rows, codes=rows.codes[:, :0]), replace(costs, table=costs.table[-1:])


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize(("r", "k"), [(1, 3), (4, 8), (16, 17), (17, 4), (32, 15)])
def test_ranks_are_the_same_to_the_bit(monkeypatch, trouble, r, k):
    rows, costs = numbers_alone(trouble, r, k)
    backend, layout = NumpyBackend(), Layout.of(rows, ())

    def results():
        return *backend.nearest(rows, costs), backend.assign(rows, costs, layout, Memo()).tally

    assert turned.Turned.of(rows, costs)
    found = results()
    monkeypatch.setattr(turned, "MOST_COLUMNS", 0)
    for one, other in zip(found, results(), strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("trouble", TROUBLES[:-2])
@pytest.mark.parametrize(("r", "k"), [(4, 128), (7, 257), (16, 1000), (32, 131)])
def test_the_screen_gives_the_exact_labels_and_bounds_the_costs(monkeypatch, trouble, r, k):
    monkeypatch.setattr(turned_screen, "X86", True)
    monkeypatch.setattr(turned_screen, "LEAST_STEPS", 1)
    (rows, costs), backend = numbers_alone(trouble, r, k), NumpyBackend()
    assert turned_screen.TurnedScreen.of(rows, costs)
    (labels, bounds), (exact, lowest) = (backend._nearest(rows, costs, each) for each in (False, True))
    np.testing.assert_array_equal(labels, exact)
    assert (bounds >= lowest).all()
    assert trouble != "none" or np.mean((bounds > lowest) & (bounds < lowest + 0.2)) > 0.5


def test_screened_passes_that_skip_settled_rows_equal_exact_ones():
    numbers, backend, k = np.random.default_rng(0).normal(size=(40_000, 5)), NumpyBackend(), 130
    rows = Rows(numbers.astype(np.float32), np.empty((40_000, 0), np.uint8), complete=True)
    columns = Columns(layout := Layout.of(rows, ()))
    measure = Measure("frequency", columns, np.arange(1.0, 6), np.empty(0))
    prototypes, memo = Statistics.of_rows(rows[:k], columns), Memo()
    for _ in range(40):
        costs = measure.costs(prototypes)
        tally, exact = backend.assign(rows, costs, layout, memo).tally, backend.nearest(rows, costs)[0]
        np.testing.assert_array_equal(tally, backend.accumulate(rows, exact, k, layout))
        prototypes = Statistics.of_tally(tally, columns)
    assert len(memo.state.bounds.slack)
