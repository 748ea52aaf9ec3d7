import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from gpuclust import KModes, KPrototypes
from gpuclust.errors import InputError


def by_cluster(profile, column, field):
    return profile.numbers.query("column == @column")[field].tolist()


def two_groups(n=400):
    rng = np.random.default_rng(0)
    group = np.arange(n) % 4 == 0
    return pd.DataFrame(
        {"income": 50_000 + 40_000 * group + rng.normal(0, 4_000, n), "noise": rng.normal(size=n)}
    )


def test_sizes_count_the_labels_and_names_differ(case):
    clusters = case.profile.clusters
    assert clusters["size"].tolist() == np.bincount(case.model.labels_).tolist()
    assert clusters["share"].sum() == pytest.approx(1)
    assert clusters["name"].is_unique


def test_means_quartiles_and_shares_are_those_of_the_labelled_rows(customers):
    model, profile, X = customers
    groups = X.groupby(model.labels_)
    for column in ("age", "income", "basket_value"):
        assert by_cluster(profile, column, "mean") == pytest.approx(groups[column].mean().tolist(), rel=1e-6)
        assert by_cluster(profile, column, "median") == pytest.approx(groups[column].median().tolist())
        assert by_cluster(profile, column, "overall") == pytest.approx([X[column].mean()] * 4, rel=1e-6)
    assert (abs(pd.Series(by_cluster(profile, "joined", "mean")) - groups["joined"].mean()) < "1min").all()
    shares = profile.categories.query("column == 'plan'").set_index(["cluster", "level"])["share"]
    assert shares.to_dict() == pytest.approx(groups["plan"].value_counts(normalize=True).to_dict())


def test_traits_name_what_was_planted(customers):
    model, profile, X = customers
    retired = X.groupby(model.labels_)["age"].mean().idxmax()
    labels = dict(profile.traits_of(retired))
    assert {"high age", "channel: phone", "joined: earlier"} <= set(labels)
    assert labels["high age"].startswith(f"average {X['age'][model.labels_ == retired].mean():.1f} vs")
    assert "region" not in profile.traits["column"].tolist()
    assert profile.drivers.index[-1] == "region"
    assert profile.drivers["share"].sum() == pytest.approx(1)
    assert profile.decisive is None


def test_a_level_that_a_cluster_lacks_is_not_mistaken_for_one_that_it_has():
    X = pd.DataFrame({"plan": ["free"] * 40 + ["a", "b", "c", "d", "e", "f"] * 10})
    X["paid"] = np.where(X["plan"] == "free", 0, 50) + np.arange(100) % 7
    traits = dict(KPrototypes(2).fit(X).profile(X).traits_of(0))
    assert traits["plan: not free"] == "0% have it, vs 40% overall"


def test_explained_is_the_share_of_variance_between_clusters():
    X = two_groups()
    model = KPrototypes(3, scale="zscore").fit(X)
    between = X.groupby(model.labels_).transform("mean").var() / X.var()
    assert model.profile().drivers["explained"].to_dict() == pytest.approx(between.to_dict(), rel=1e-4)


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
    assert (costs[rows.index] < costs.quantile(0.1)).all()


def test_without_the_table_the_typical_row_is_the_prototype(customers):
    profile = customers.model.profile()
    assert_frame_equal(profile.typical, customers.model.cluster_centers_, check_names=False)
    assert profile.typical_index.isna().all()
    assert_frame_equal(profile.clusters, customers.profile.clusters)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(str).mask(X.isna()),
        lambda X: X[X.columns[::-1]].assign(extra=1),
        lambda X: X.to_numpy(),
        pa.Table.from_pandas,
    ],
)
def test_any_form_of_the_table_gives_the_same_profile(convert, customers):
    profile = customers.model.profile(convert(customers.X))
    assert repr(profile) == repr(customers.profile)
    assert_frame_equal(profile.typical, customers.profile.typical, check_dtype=False)


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.Table.from_pandas])
def test_a_large_table_is_sampled_but_sizes_and_shares_stay_exact(convert, customers, monkeypatch):
    monkeypatch.setattr("gpuclust.report.profile.MOST_ROWS", 50)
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


def test_a_mistyped_value_is_counted_kept_in_the_mean_and_kept_out_of_the_trait():
    X = two_groups()[["income"]]
    X.loc[0, "income"] = 9e9
    model = KPrototypes(2).fit(X)
    profile, true = model.profile(X), X.groupby(model.labels_)["income"]
    assert profile.clipped_rows == 1
    assert profile.clipping == "Clipped extreme values in 1 row (income)."
    assert by_cluster(profile, "income", "mean") == pytest.approx(true.mean().tolist())
    assert by_cluster(model.profile(), "income", "mean")[1] < 100_000
    assert profile.traits["value"].tolist() == pytest.approx(true.median().tolist())
    assert profile.traits["evidence"].str.startswith("median").all()


def test_row_weights_count_in_sizes_and_means():
    X = pd.DataFrame({"x": [0.0, 1, 2, 10, 11]})
    profile = KPrototypes(2, scale="zscore").fit(X, sample_weight=[1, 1, 2.5, 1, 1]).profile(X)
    assert profile.weighted
    assert profile.clusters["size"].tolist() == [4.5, 2]
    assert by_cluster(profile, "x", "mean") == pytest.approx([6 / 4.5, 10.5])


def test_it_says_when_one_or_two_columns_decide_everything():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.integers(2, size=400) for name in "abcd"})
    one, two = (
        KPrototypes(2 * len(heavy), column_weights=dict.fromkeys(heavy, 9)).fit(X) for heavy in ("c", "bd")
    )
    assert one.profile().decisive.startswith("One column decides these clusters: c makes")
    assert two.profile().decisive.startswith(
        ("Two columns decide these clusters: b and d", "Two columns decide these clusters: d and b")
    )
    assert one.profile().decisive in repr(one.profile())


def test_slices_of_one_column_are_named_by_their_values():
    X = pd.DataFrame({"size": np.repeat([10, 20, 30, 40, 50, 60], 5)})
    model = KPrototypes(6).fit(X)
    sizes = model.cluster_centers_["size"]
    assert model.profile().clusters["name"].tolist() == [f"size near {size:.1f}" for size in sizes]


def test_names_differ_even_if_the_levels_look_alike():
    X = pd.DataFrame({"code": [f"{'x' * 40}{at}{'y' * 40}" for at in range(3)] * 4})
    assert KModes(3).fit(X).profile().clusters["name"].nunique() == 3


def test_ordinals_are_described_by_their_labels():
    order = ["small", "medium", "large", "huge"]
    X = pd.DataFrame({"size": ["small"] * 9 + ["medium"] + ["large"] + ["huge"] * 5})
    profile = KPrototypes(2, ordinal={"size": order}).fit(X).profile(X)
    assert profile.traits_of(1) == [("high size", "average huge vs medium overall")]
    assert profile.typical["size"].tolist() == ["small", "huge"]


def test_it_prints_without_escapes_or_markup(marked_up):
    assert "\x1b" not in repr(marked_up.profile)
    page = marked_up.profile._repr_html_()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert "<img" not in page


def test_a_table_without_rows_or_without_a_used_column_is_refused(customers):
    with pytest.raises(InputError, match="no rows"):
        customers.model.profile(customers.X[:0])
    with pytest.raises(InputError, match="'income'"):
        customers.model.profile(customers.X.drop(columns="income"))
