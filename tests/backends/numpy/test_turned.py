"""With rows in the lanes, a narrow table gets the labels and costs that it would get otherwise."""

from dataclasses import replace

import numpy as np
import pytest

from gpuclust.backends.arrays import Layout
from gpuclust.backends.contract import Memo
from gpuclust.backends.numpy import turned
from gpuclust.backends.numpy.backend import NumpyBackend
from tests.backends.test_screen import TROUBLES, troubled_case


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize(("r", "k"), [(1, 3), (4, 8), (16, 17), (17, 4), (32, 31)])
def test_ranks_are_the_same_to_the_bit(monkeypatch, trouble, r, k):
    rows, costs = troubled_case(trouble, r, k)
    rows, costs = replace(rows, codes=rows.codes[:, :0]), replace(costs, table=costs.table[-1:])
    backend, layout = NumpyBackend(), Layout.of(rows, ())

    def results():
        return *backend.nearest(rows, costs), backend.assign(rows, costs, layout, Memo()).tally

    assert turned.suits(rows, costs)
    found = results()
    monkeypatch.setattr(turned, "suits", lambda *_: False)
    for one, other in zip(found, results(), strict=True):
        np.testing.assert_array_equal(one, other)
