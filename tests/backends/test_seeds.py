"""Every backend picks the same seeds, at the costs that the measure would charge."""

import numpy as np
import pytest

from gpuclust.backends.arrays import Rows
from gpuclust.backends.contract import Backend
from gpuclust.core import seeding
from gpuclust.core.sampling import Sample
from gpuclust.core.statistics import Statistics
from tests.backends.test_fused import SHAPES, Case


@pytest.mark.parametrize("name", ["frequency", "huang"])
@pytest.mark.parametrize("shape", [*SHAPES, (131, 2, (5, 300), 3), (67, 1, (70_000, 3), 3)])
def test_a_seed_costs_what_a_prototype_of_that_row_would(backend, shape, name):
    case, positions = Case(shape, name, backend), np.array([5, 0, 30, 5, 11])
    rows = backend.hold(case.rows)
    seeds = backend.seeds(rows, seeding.spacing_of(case.host), 3)
    found = backend.download(seeds.costs_at(rows, backend.upload(positions)))
    costs = case.host.costs(Statistics.of_rows(case.rows[positions], case.host.columns))
    np.testing.assert_allclose(found, Backend().costs(case.rows, costs).T, rtol=1e-6)


@pytest.mark.parametrize("init", seeding.STARTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_start_is_its_definition(backend, shape, init):
    case = Case(shape, "huang", backend)
    starts = [
        seeding.seed_prototypes(Sample.of(on, case.rows, shape[2]), case.host, case.k, init, 1).values
        for on in (backend, Backend())
    ]
    np.testing.assert_array_equal(*starts)


@pytest.mark.parametrize("init", seeding.STARTS)
def test_a_start_picks_no_row_twice(backend, init):
    case = Case(SHAPES[0], "frequency", backend)
    rows = Rows.join([case.rows[:4]] * 9)
    start = seeding.seed_prototypes(Sample.of(backend, rows, SHAPES[0][2]), case.host, 70, init, 0)
    assert start.weights.tolist() == [1] * 4 + [0] * 66
    assert len(np.unique(start.values[:4], axis=0)) == 4
