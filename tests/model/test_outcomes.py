import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats

from gpuclust import AutoKPrototypes, KPrototypes, load
from gpuclust.datasets import make_customer_months
from gpuclust.errors import InputError


@pytest.fixture(scope="module")
def table():
    table, rng = make_customer_months(900)[0], np.random.default_rng(0)
    revenue = (table["basket_value"] * rng.uniform(5, 15, len(table))).round(2)
    return table.assign(revenue=revenue.mask(rng.random(len(table)) < 0.1))


def fit(table, outcome, **more):
    model = KPrototypes(
        4, n_init=2, outcome=outcome, ignore=list({"churned", "revenue"} - {*np.ravel(outcome)})
    )
    return model.fit(table, **more)


def test_an_outcome_is_never_clustered_on(table):
    model = AutoKPrototypes(outcome=["churned", "revenue"]).fit(table)
    without = table.drop(columns=["churned", "revenue"])
    assert_array_equal(model.labels_, AutoKPrototypes().fit(without).labels_)
    assert_array_equal(model.predict(without), model.labels_)
    assert model.at(2).outcomes_.empty


def test_a_rate_has_wilsons_interval_and_a_lift(table):
    model = fit(table, "churned")
    for line in model.outcomes_.itertuples():
        left = table["churned"][model.labels_ == line.cluster] == "yes"
        interval = stats.binomtest(left.sum(), len(left)).proportion_ci(method="wilson")
        lift = left.mean() / (table["churned"] == "yes").mean()
        assert (line.outcome, line.level, line.rows) == ("churned", "yes", len(left))
        assert_allclose([line.value, line.low, line.high, line.lift], [left.mean(), *interval, lift])
    assert len(model.outcomes_) == 4


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_mean_has_students_interval_and_leaves_blanks_out(table, offset):
    model = fit(table.assign(revenue=table["revenue"] + offset), "revenue")
    for line in model.outcomes_.itertuples():
        values = table["revenue"][model.labels_ == line.cluster].dropna()
        expected = [values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()]
        assert_allclose(np.array([line.value, line.low, line.high]) - offset, expected, rtol=1e-6)
        assert line.rows == len(values)


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        (True, False),
        (1, 0),
        (1.0, 0.0),
        ("1", "0"),
        ("Y", "N"),
        ("TRUE", "FALSE"),
        ("left", "stayed"),
        ("x", None),
    ],
)
def test_any_spelling_of_yes_and_no_gives_the_same_rate(table, yes, no):
    respelled = table.assign(churned=[yes if each == "yes" else no for each in table["churned"]])
    found, expected = (fit(each, "churned").outcomes_ for each in (respelled, table))
    assert found["level"].notna().all()
    assert_frame_equal(found.drop(columns="level"), expected.drop(columns="level"))


def test_yes_is_measured_even_where_it_is_the_commoner_answer_and_in_any_case(table):
    stayed = np.where(table["churned"] == "yes", "No", np.where(table.index % 2, "Yes", "YES "))
    found = fit(table.assign(churned=stayed), "churned").outcomes_
    assert_allclose(found["value"], 1 - fit(table, "churned").outcomes_["value"])


def test_each_of_several_values_has_its_rate(table):
    model = fit(table, "region")
    rates = model.outcomes_.pivot(index="cluster", columns="level", values="value")
    assert_allclose(rates, pd.crosstab(model.labels_, table["region"], normalize="index"))


def test_a_cluster_without_values_has_no_figure_and_one_value_gives_no_interval(table):
    labels = fit(table, "revenue").labels_
    kept = (labels < 2) | (table.index == table.index[(labels == 2) & table["revenue"].notna()][0])
    found = fit(table.assign(revenue=table["revenue"].where(kept)), "revenue").outcomes_
    assert found["value"].notna().tolist() == [True, True, True, False]
    assert found["low"].notna().tolist() == [True, True, False, False]


def test_weights_count_in_a_rate_but_do_not_narrow_its_interval(table):
    weights = 1000.0 * np.random.default_rng(0).integers(1, 4, len(table))
    model = fit(table, "churned", sample_weight=weights)
    expected = np.bincount(model.labels_, weights * (table["churned"] == "yes")) / np.bincount(
        model.labels_, weights
    )
    assert_allclose(model.outcomes_["value"], expected)
    assert (model.outcomes_["high"] - model.outcomes_["low"] > 0.03).all()


def test_dask_measures_all_rows_and_finds_a_value_that_the_sample_missed(table, monkeypatch):
    frames = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr("gpuclust.data.batches.PREVIEW_ROWS", 20)
    table = table.assign(churned=np.where(table.index == 777, "yes", "no"))
    found, expected = (
        fit(X, ["churned", "revenue"]).outcomes_ for X in (frames.from_pandas(table, 3), table)
    )
    assert_frame_equal(found, expected)
    assert found["overall"][0] == pytest.approx(1 / 900)


def test_outcomes_are_saved(table, tmp_path):
    model = fit(table, ["churned", "revenue"])
    model.save(tmp_path / "model")
    assert_frame_equal(load(tmp_path / "model").outcomes_, model.outcomes_)


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ("customer_id", "up to 20 different values"),
        ("joined", "up to 20 different"),
        ("churn", "names no such"),
    ],
)
def test_what_is_no_outcome_is_refused(table, outcome, message):
    with pytest.raises(InputError, match=f"outcome .*{message}"):
        fit(table, outcome)


@pytest.mark.parametrize(
    ("yes", "no", "code", "declared"),
    [(1, 0, -999, None), (1, 0, 7, 7), ("yes", "no", "Unknown", {"churned": "Unknown"})],
)
def test_a_code_for_missing_is_left_out_of_a_rate(table, yes, no, code, declared):
    known = table.index % 9 > 0
    coded = table.assign(churned=np.where(known, np.where(table["churned"] == "yes", yes, no), code))
    model = KPrototypes(4, outcome="churned", ignore="revenue", missing_values=declared).fit(coded)
    assert model.outcomes_["level"].tolist() == [str(yes)] * 4
    assert model.outcomes_["overall"][0] == pytest.approx((table["churned"][known] == "yes").mean())
