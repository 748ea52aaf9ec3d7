"""Every backend finds the same evidence in a sample."""

from dataclasses import replace

import numpy as np
import pytest

from gpuclust.backends.arrays import Rows
from gpuclust.backends.evidence import FAINT, Bins, Evidence
from tests.backends.test_contract import random_case
from tests.backends.test_fused import SHAPES

DEFINED, UNIT = Evidence(np), 2.0**48


def test_the_farthest_row_is_the_last_of_a_clusters_costliest(backend):
    labels, lowest = backend.upload((np.int32([2, 0, 2, 0, 2]), np.float32([5, 1, 5, 0, 4])))
    assert backend.evidence.farthest(labels, lowest, 3).tolist() == [1, 0, 2]


def test_routes_are_the_cells_of_two_labellings(backend):
    cells, counts = backend.evidence.routes(
        *backend.upload((np.int32([1, 0, 1]), np.int32([1, 2, 1]))), (2, 3)
    )
    assert (cells.tolist(), counts.tolist()) == ([4, 2, 4], [0, 0, 1, 0, 2, 0])


def test_a_row_is_in_doubt_between_its_two_cheapest_clusters(backend):
    nats, weights = backend.upload(
        (np.float32([[3, 1, 9], [2, 2, 2], [5000, 1001, 2]]), np.array([2.0, 1, 1]))
    )
    expected = np.zeros((3, 3))
    expected[1, 0], expected[0, 1], expected[2, 1] = 2 / (1 + np.e), 0.5, FAINT / 1000
    found = backend.evidence.doubts(nats, np.array([0.0, 1, 0]), weights, UNIT)
    np.testing.assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("name", ["histograms", "cross_tables"])
@pytest.mark.parametrize("shape", [*SHAPES, (131, 2, (5, 300), 3)])
def test_bins_are_counted_as_defined(backend, shape, name):
    rows, r = random_case(shape, False)[0], shape[1]
    bins = Bins(np.linspace(-1, 1, r), np.full(r, 0.3), 5, np.delete(np.arange(r + len(shape[2])), 1))
    found = getattr(backend.evidence, name)(backend.hold(rows), bins, UNIT)
    np.testing.assert_allclose(found, getattr(DEFINED, name)(rows, bins, UNIT), rtol=1e-5)
    assert found.any()


def test_graininess_sums_over_the_different_numbers(backend):
    numbers = np.float32(
        [[0, 7, np.nan], [3, 7, np.nan], [np.nan, 7, np.nan], [-0.0, 7, np.nan], [1, 7, np.nan]]
    )
    rows = Rows(numbers, np.empty((5, 0), np.uint8))
    assert backend.evidence.graininess(backend.hold(rows)).tolist() == [[7, 0, 0], [10, 125, 0]]
    doubled = backend.hold(replace(rows, weights=np.full(5, 2.0)))
    assert backend.evidence.graininess(doubled).tolist() == [[14, 0, 0], [80, 1000, 0]]


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape[1]])
def test_graininess_is_its_definition(backend, shape):
    rows = random_case(shape, False)[0]
    rows = replace(rows, numbers=rows.numbers.round(1))
    np.testing.assert_allclose(
        backend.evidence.graininess(backend.hold(rows)), DEFINED.graininess(rows), rtol=1e-12
    )
