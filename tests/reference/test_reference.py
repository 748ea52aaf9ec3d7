"""The transcription answers to the papers before gpuclust answers to the transcription."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust.datasets import make_mixed_blobs
from tests import reference
from tests.reference import Prototypes, Table, examples


@pytest.mark.parametrize(("x3_a4", "printed"), examples.LIANG_EXAMPLE_1.items())
def test_example_1_to_four_decimals(x3_a4, printed):
    table = Table.of(examples.liang_table_1(x3_a4))
    assert_allclose(reference.sbae(table, examples.LIANG_CLUSTERS), printed, atol=5e-5, rtol=0)


def test_table_2_to_four_decimals():
    table = Table.of(examples.liang_table_1(), "minmax")
    found = reference.dissimilarities(table, Prototypes.at_rows(table, examples.LIANG_STARTS), "liang")
    assert_allclose(found.T, examples.LIANG_TABLE_2, atol=5e-5, rtol=0)


def test_grd_example():
    table = Table.of(examples.kbgrd_table(examples.KBGRD_MODES + examples.KBGRD_ROWS))
    found = reference.dissimilarities(table, Prototypes.at_rows(table, range(3)), "grd")
    assert_allclose(found[3], examples.KBGRD_X1)


@pytest.mark.parametrize("update", ["pass", "row"])
def test_both_schedules_end_with_centred_prototypes_and_no_row_to_move(update):
    table = Table.of(make_mixed_blobs(150, 3, 2, 3, separation=2)[0], "minmax")
    start = Prototypes.at_rows(table, reference.random_start(table, 4, seed=0))
    state = reference.fit(table, start, "huang", update=update)
    assert state.ending == "converged"
    costs = reference.dissimilarities(table, state.prototypes, "huang")
    assert_array_equal(costs.argmin(axis=1), state.labels)
    assert_allclose(state.prototypes.means, pd.DataFrame(table.numbers).groupby(state.labels).mean())


def test_updating_once_a_row_lets_earlier_rows_pull_later_ones():
    table = Table.of(pd.DataFrame({"x": [0.0, 10.0, 4.0, 5.5]}))
    start = Prototypes.at_rows(table, [0, 1])
    assert_array_equal(reference.fit(table, start, "huang", update="pass").labels, [0, 1, 0, 1])
    assert_array_equal(reference.fit(table, start, "huang", update="row").labels, [0, 1, 0, 0])


def test_weighted_mode_update_avoids_a_value_that_another_mode_holds():
    table = Table(np.zeros((6, 0)), np.array([[0], [0], [0], [0], [1], [1]]))
    for measure, mode in [("grd", 0), ("grd-weighted", 1)]:
        prototypes = Prototypes.at_rows(table, [0, 1])
        prototypes.update(1, table, slice(1, None), measure)
        assert prototypes.modes[1, 0] == mode
