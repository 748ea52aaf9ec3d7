"""Awkward tables, through the public estimators."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from gpuclust import AutoKPrototypes, KModes, KPrototypes
from gpuclust.errors import GpuclustWarning, InputError
from tests.table.helpers import as_text

GROUPS = np.arange(300) % 3


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": np.array([25, 45, 65])[GROUPS] + rng.integers(-4, 5, 300),
            "income": np.array([30_000, 90_000, 50_000])[GROUPS] + rng.normal(0, 3000, 300).round(2),
            "plan": np.array(["basic", "gold", "plus"])[GROUPS],
            "region": rng.choice(["north", "south"], 300),
        }
    )


def finds_the_groups(model, least=1.0):
    return adjusted_rand_score(GROUPS, model.labels_) >= least


def test_a_sentinel_takes_no_cluster():
    rng = np.random.default_rng(0)
    groups = np.arange(8000) % 4
    table = np.c_[rng.normal(np.c_[groups // 2, groups % 2] * 6), rng.exponential(size=8000)]
    table[:47, 2] = 99_999
    model = KPrototypes(4).fit(table)
    assert adjusted_rand_score(groups, model.labels_) > 0.9
    assert model.columns_.missing[2] == 47


def test_one_mistyped_income_does_not_shrink_the_others(frame):
    frame.loc[0, "income"] *= 1000
    model = KPrototypes(3).fit(frame[["income"]])
    assert finds_the_groups(model, 0.9)
    assert model.columns_.clipped["income"] == 1


def test_a_small_distant_segment_survives():
    rng = np.random.default_rng(0)
    groups = np.r_[np.arange(3980) % 2, np.full(20, 2)]
    table = rng.normal(np.array([[0, 0, 0], [6, 6, 0], [60, 50, 40]])[groups])
    assert adjusted_rand_score(groups, KPrototypes(3).fit(table).labels_) > 0.999


def test_no_rows_or_only_ids_and_free_text_is_an_error(frame):
    with pytest.raises(InputError, match="no rows"):
        AutoKPrototypes().fit(frame[:0])
    with pytest.raises(InputError, match=r"'id': an identifier.*'note': mostly distinct text"):
        AutoKPrototypes().fit(pd.DataFrame({"id": range(60), "note": [f"note {row}" for row in range(60)]}))


@pytest.mark.parametrize("n_rows", [1, 40])
def test_equal_rows_are_one_cluster(frame, n_rows):
    model = AutoKPrototypes().fit(frame.iloc[[0] * n_rows])
    assert (model.n_clusters_, model.verdict_) == (1, "none")
    assert model.labels_.tolist() == [0] * n_rows
    assert model.columns_.reason.str.contains("all rows are equal").all()
    assert model.cluster_centers_.iloc[0].tolist() == frame.iloc[0].tolist()


def test_fewer_distinct_rows_than_k_gives_that_many_clusters(frame):
    with pytest.warns(GpuclustWarning, match="distinct"):
        model = KPrototypes(5).fit(frame.iloc[[0, 1, 2] * 4])
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(GROUPS[:12], model.labels_) == 1


@pytest.mark.parametrize("scale", ["robust", "zscore", "minmax", None])
@pytest.mark.parametrize("init", ["k-means++", "random", "huang", "cao"])
def test_five_rows_with_a_million_fill_four_clusters(scale, init):
    table = np.c_[[1, 2, 3, 4, 10**6], np.ones(5)]
    assert set(KPrototypes(4, scale=scale, init=init).fit(table).labels_) == {0, 1, 2, 3}


@pytest.mark.parametrize("columns", [["age", "income"], ["plan"]])
def test_one_kind_of_column_is_enough(frame, columns):
    assert finds_the_groups(KPrototypes(3).fit(frame[columns]))


@pytest.mark.parametrize("missing", ["level", "complete"])
@pytest.mark.parametrize("dtypes", [None, "numpy_nullable", "pyarrow"])
def test_missing_cells_drop_no_row(frame, missing, dtypes):
    frame["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(GROUPS * 99 + np.arange(300) % 7, "D")
    for start, name in enumerate(["age", "income", "plan", "seen"]):
        frame[name] = frame[name].mask(np.arange(300) % 10 == start)
    table = (
        frame.convert_dtypes(dtype_backend=dtypes)
        if dtypes
        else frame.astype(object).where(frame.notna(), None)
    )
    model = KPrototypes(3, missing=missing).fit(table)
    assert finds_the_groups(model)
    np.testing.assert_allclose(model.cluster_centers_.age, frame.age.groupby(model.labels_).mean(), rtol=1e-6)
    assert model.columns_.levels["plan"] == (4 if missing == "level" else 3)


def test_infinity_is_missing_and_reported(frame):
    with pytest.warns(GpuclustWarning, match="infinite.*1 in 'income'"):
        model = KPrototypes(3).fit(frame.assign(income=frame.income.mask(frame.index == 0, np.inf)))
    expected = KPrototypes(3).fit(frame.assign(income=frame.income.mask(frame.index == 0)))
    assert model.inertia_ == expected.inertia_


def test_huge_and_shifted_numbers_give_the_same_labels(frame):
    huge = frame.assign(age=frame.age + 10**18, income=frame.income * 1e300)
    for table in (huge, as_text(huge)):
        np.testing.assert_array_equal(KPrototypes(7).fit(table).labels_, KPrototypes(7).fit(frame).labels_)


@pytest.mark.parametrize(
    "form",
    [lambda frame: frame.to_numpy().tolist(), pd.DataFrame.to_numpy, pa.table, pl.from_pandas, as_text],
)
def test_every_kind_of_table_gives_the_same_labels(frame, form):
    np.testing.assert_array_equal(KPrototypes(5).fit(form(frame)).labels_, KPrototypes(5).fit(frame).labels_)


def test_text_and_numbers_may_share_a_column():
    assert adjusted_rand_score(GROUPS[:9], KPrototypes(3).fit([["a"], [1], ["b"]] * 3).labels_) == 1


def test_duplicate_and_unknown_names_are_named(frame):
    with pytest.raises(InputError, match="'age'"):
        KPrototypes(3).fit(frame[["age", "plan", "age"]])
    with pytest.raises(InputError, match="'plna'"):
        KPrototypes(3, categorical=["plna"]).fit(frame)


def test_labels_and_codes_do_not_overflow():
    table = np.random.default_rng(0).normal(size=(400, 2))
    assert len(set(KPrototypes(300, n_init=1).fit(table).labels_)) == 300
    levels = np.r_[np.arange(70_000), np.full(50, 69_999)]
    model = KModes(1, n_init=1).fit(levels[:, None])
    assert model.cluster_centers_[0].tolist() == [69_999]


def test_weights_equal_repeated_rows(frame):
    weights = np.arange(300) % 4
    weighted = KPrototypes(5, init=frame[1:6]).fit(frame, sample_weight=weights)
    repeated = KPrototypes(5, init=frame[1:6]).fit(frame.loc[frame.index.repeat(weights)])
    np.testing.assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


def test_equal_weights_give_plain_means_and_bad_ones_an_error():
    table = [[0], [1], [2], [10], [11]]
    model = KPrototypes(2).fit(table, sample_weight=[0.3] * 5)
    assert model.cluster_centers_[0].tolist() == pytest.approx([1, 10.5])
    for bad in (-1, np.nan):
        with pytest.raises(InputError, match="sample_weight"):
            model.fit(table, sample_weight=[1, 1, bad, 1, 1])


def test_nothing_of_a_first_fit_remains(frame):
    other = frame[["income", "age"]].to_numpy()[:100] * 3
    used, fresh = KPrototypes(3).fit(frame), KPrototypes(3).fit(other)
    for model in (clone(used).fit(other), used.fit(other)):
        assert vars(model).keys() == vars(fresh).keys()
        pd.testing.assert_frame_equal(model.cluster_centers_, fresh.cluster_centers_)
        pd.testing.assert_frame_equal(model.columns_, fresh.columns_)


@pytest.mark.filterwarnings("ignore:.*cycl:gpuclust.errors.GpuclustWarning")
@pytest.mark.parametrize("dissimilarity", ["frequency", "liang", "huang", "matching", "grd", "ng", "cao"])
def test_predict_on_the_training_rows_equals_labels(frame, dissimilarity):
    estimator = KPrototypes if dissimilarity in ("frequency", "liang", "huang") else KModes
    model = estimator(5, dissimilarity=dissimilarity, n_init=1).fit(frame)
    np.testing.assert_array_equal(model.predict(frame), model.labels_)


def test_predict_matches_columns_by_name(frame):
    model = KPrototypes(3).fit(frame)
    np.testing.assert_array_equal(model.predict(frame.iloc[:, ::-1].assign(extra=1)), model.labels_)
    with pytest.raises(InputError, match="'income'"):
        model.predict(frame.drop(columns="income"))


def test_predict_on_one_row_or_an_unseen_category(frame):
    model = KPrototypes(3).fit(frame)
    np.testing.assert_allclose(model.transform(frame[7:8]), model.transform(frame)[7:8])
    plans = KPrototypes(3).fit(frame[["plan"]])
    with pytest.warns(GpuclustWarning, match="unseen.*1 in 'plan'"):
        costs = plans.transform(pd.DataFrame({"plan": ["platinum"]}))
    assert np.ptp(costs) == 0


def test_predict_warns_of_a_column_a_thousand_times_larger(frame):
    with (
        pytest.warns(GpuclustWarning, match="shifted between clusters"),
        pytest.warns(GpuclustWarning, match="drifted.*'income'"),
    ):
        KPrototypes(3).fit(frame).predict(frame.assign(income=frame.income * 1000))
