import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from gpuclust import KPrototypes
from gpuclust.errors import InputError
from tests.report.helpers import two_groups


def test_ignored_columns_describe_but_never_name_and_identifiers_do_neither(customers):
    model, profile, X = customers
    students = model.labels_[X["churned"] == "left"][0]
    assert [label for label, _ in profile.traits_of(students, used=False)] == ["churned: left"]
    assert not profile.clusters["name"].str.contains("churned").any()
    assert set(X) - set(profile.typical) == {"customer_id", "email"}
    assert model.profile(X.drop(columns="churned")).traits["used"].all()


def test_a_near_copy_still_describes():
    X = two_groups().assign(cents=lambda X: 100 * X["income"])
    profile = KPrototypes(2, ignore="noise").fit(X).profile(X)
    assert [label for label, _ in profile.traits_of(1, used=False)] == ["high cents"]


def test_an_ignored_column_of_noise_or_of_ambiguous_dates_is_no_trait():
    X = two_groups(40).assign(coin=np.random.default_rng(1).integers(2, size=40))
    X["day"] = [f"0{1 + row % 9}/0{1 + row % 7}/2020" for row in range(40)]
    profile = KPrototypes(2, ignore=["noise", "coin", "day"]).fit(X).profile(X)
    assert set(profile.traits["column"]) == {"income"}
    assert list(profile.typical) == ["income", "noise", "coin"]


def test_the_typical_row_is_a_real_complete_row_of_its_cluster(customers):
    model, _, X = customers
    X = X.set_index(X.index + 1000)
    profile = model.profile(X)
    rows = X.loc[profile.typical_index.tolist()]
    assert model.predict(rows).tolist() == [0, 1, 2, 3]
    assert rows[profile.typical.columns].to_numpy().tolist() == profile.typical.to_numpy().tolist()
    costs = pd.Series(model.transform(X).min(axis=1), X.index)
    assert (costs.groupby(model.labels_).rank(pct=True)[rows.index] < 0.1).all()


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.Table.from_pandas])
def test_a_large_table_is_sampled_but_sizes_and_shares_stay_exact(convert, customers, monkeypatch):
    monkeypatch.setattr("gpuclust.report.rows.MOST_ROWS", 50)
    profile = customers.model.profile(convert(customers.X))
    assert profile.rows_read == 50
    assert_frame_equal(profile.clusters, customers.profile.clusters)
    assert_frame_equal(profile.categories.query("used"), customers.profile.categories.query("used"))
    assert (
        profile.typical["income"].tolist() == customers.X["income"][profile.typical_index.tolist()].tolist()
    )


def test_a_cluster_that_the_sample_missed_keeps_its_prototype(customers):
    model, _, X = customers
    profile = model.profile(X[model.labels_ != 2])
    assert profile.typical_index.isna().tolist() == [False, False, True, False]
    assert profile.typical["income"][2] == model.cluster_centers_["income"][2]


def test_a_table_without_rows_or_without_a_used_column_is_refused(customers):
    with pytest.raises(InputError, match="no rows"):
        customers.model.profile(customers.X[:0])
    with pytest.raises(InputError, match="'income'"):
        customers.model.profile(customers.X.drop(columns="income"))
