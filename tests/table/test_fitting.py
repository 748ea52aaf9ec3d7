import operator
import pickle
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from gpuclust.backends.arrays import Rows
from gpuclust.errors import InputError
from gpuclust.table.fitting import SAMPLE_ROWS, plan_columns, sample_rows
from gpuclust.table.frames import as_table
from gpuclust.table.options import ColumnOptions
from gpuclust.table.survey import survey_table
from tests.table.helpers import as_text, assert_same_rows, fit, mixed_frame

SCALES = ["robust", "zscore", "minmax", None]


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("form", [pd.DataFrame, as_text])
def test_partitions_change_nothing(scale, form):
    frame = mixed_frame(3 * SAMPLE_ROWS).assign(rare=0.0, shop=lambda frame: "s" + frame.age.astype(str))
    frame.loc[[9000, 9001], ["rare", "city"]] = [[2.5, "Quito"], [7.0, "QUITO"]]
    frame, options = form(frame), ColumnOptions(scale=scale)
    whole = fit(frame, scale=scale)

    plan = plan_columns(frame.iloc[sample_rows(len(frame), options)], len(frame), options)
    parts = [frame[start:stop] for start, stop in pairwise([0, 0, 1, 40, 9001, 9001, len(frame)])]
    questions = pickle.loads(pickle.dumps(plan.questions))
    survey = reduce(operator.add, [survey_table(as_table(part), questions) for part in parts])
    schema = plan.schema(survey)
    rows, notes = zip(*(schema.encode(part, training=True) for part in parts), strict=True)

    assert schema.noting(reduce(operator.add, notes)) == whole.schema
    assert schema.layout(survey.total_weight) == whole.layout
    assert_same_rows(Rows.join(rows), whole.rows, atol=0)


def test_threads_change_nothing(monkeypatch):
    frame, fits = mixed_frame(70_000).drop(columns="email"), []
    for threads in ("1", "3"):
        monkeypatch.setenv("GPUCLUST_THREADS", threads)
        fits.append(fit(frame))
    assert (fits[0].schema, fits[0].notes) == (fits[1].schema, fits[1].notes)
    assert_same_rows(fits[0].rows, fits[1].rows, atol=0)


def test_the_plain_scales_use_every_row():
    table = np.random.default_rng(0).lognormal(size=(5 * SAMPLE_ROWS, 20))
    centred = table - table.mean(axis=0)
    for scale, spread in (("zscore", table.std(axis=0)), ("minmax", np.ptp(table, axis=0)), (None, 1)):
        np.testing.assert_allclose(
            fit(table, scale=scale).rows.numbers, centred / spread, rtol=1e-6, atol=1e-7
        )


@pytest.mark.parametrize("scale", ["robust", "zscore", "minmax"])
def test_shifting_or_rescaling_a_column_changes_nothing(scale):
    table = np.random.default_rng(0).integers(0, 40, (500, 2))
    expected = fit(table, scale=scale).rows
    for other in (
        table * 1e300,
        table * 1e-300,
        table + 10**18,
        table * 128.0 - 1e18,
        table * 10**17 - 10**18,
    ):
        fitted = fit(other, scale=scale)
        assert_same_rows(fitted.rows, expected)
        assert_same_rows(fitted.schema.encode(other).rows, expected)


@pytest.mark.parametrize("size", [1e300, 1e19, 1e-30])
def test_no_scale_refuses_what_float32_cannot_square(size):
    with pytest.raises(InputError, match="column 0 spans"):
        fit(np.array([[0], [size], [3 * size]]), scale=None)


@pytest.mark.parametrize("scale", SCALES)
def test_weights_equal_repeated_rows(scale):
    frame = mixed_frame().drop(columns=["customer_id", "email"])
    weights = np.random.default_rng(1).integers(0, 4, len(frame))
    frame.loc[np.flatnonzero(weights == 0)[0], ["income", "flag", "city"]] = 1e200, 7, "Nowhere"
    weighted, repeated = (
        fit(frame, weights, scale=scale),
        fit(frame.loc[frame.index.repeat(weights)], scale=scale),
    )
    copies = weighted.rows[np.arange(len(frame)).repeat(weights)]
    np.testing.assert_allclose(copies.numbers, repeated.rows.numbers, rtol=1e-6, atol=1e-6)
    np.testing.assert_array_equal(copies.codes, repeated.rows.codes)
    assert weighted.layout.total_weight == repeated.layout.total_weight


def test_rows_of_weight_zero_are_not_sampled():
    table = np.random.default_rng(0).normal(size=(10 * SAMPLE_ROWS, 2))
    kept = np.arange(len(table)) % 7 == 0
    assert_same_rows(fit(table, kept).rows[kept], fit(table[kept]).rows, atol=0)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("weighted", [False, True])
def test_bounds_hold_for_every_row(scale, weighted):
    rng = np.random.default_rng(0)
    n_rows = 5 * SAMPLE_ROWS
    table = np.c_[rng.standard_cauchy((n_rows, 2)), np.full(n_rows, 1e6), rng.integers(0, 5, n_rows)].astype(
        "f4"
    )
    table[:3, 2] += [0.1, 0.3, 9]
    table[2, 0] = 1e12
    fitted = fit(table, np.arange(n_rows) != 2 if weighted else None, scale=scale, ordinal=3)
    reach = np.abs(fitted.rows.numbers).max(axis=0)
    assert (reach <= fitted.layout.bounds).all()
    assert fitted.rows.complete
    assert weighted or (np.array(fitted.layout.bounds) < 1.001 * reach).all()


def test_clipped_cells_and_rows_are_counted():
    table = np.random.default_rng(0).uniform(size=(1000, 2))
    table[0], table[1, 0] = 1e9, -1e300
    fitted = fit(table)
    assert list(fitted.schema.describe().clipped) == [2, 1]
    assert fitted.notes.clipped_rows == 2
    assert fitted.rows.numbers[2:].std() == pytest.approx(1, abs=0.05)


def test_levels_are_numbered_by_first_appearance_across_columns():
    frame = pd.DataFrame({"a": pd.Categorical(["z", None, "x", "z"], ["x", "y", "z"]), "b": [9, 3, 3, 9]})
    assert fit(frame).rows.codes.tolist() == [[0, 3], [1, 4], [2, 4], [0, 3]]
    assert fit(frame, missing="complete").rows.codes.tolist() == [[0, 2], [4, 3], [1, 3], [0, 2]]


@pytest.mark.parametrize("n_levels", [255, 256, 70_000])
def test_codes_do_not_overflow(n_levels):
    fitted = fit(np.arange(n_levels)[:, None], categorical=0)
    np.testing.assert_array_equal(fitted.rows.codes[:, 0], np.arange(n_levels))
    assert fitted.schema.encode([[-1]]).rows.codes[0, 0] == n_levels


def test_column_weights_are_kept_beside_the_rows():
    frame = mixed_frame()[["city", "age", "income", "member"]]
    for weights in ({"age": 3, 3: 0.5}, [1, 3, 1, 0.5], pd.Series({"member": 0.5, "age": 3})):
        fitted = fit(frame, column_weights=weights)
        assert fitted.schema.numeric_weights.tolist() == [3, 1]
        assert fitted.schema.categorical_weights.tolist() == [1, 0.5]
        assert_same_rows(fitted.rows, fit(frame).rows)
