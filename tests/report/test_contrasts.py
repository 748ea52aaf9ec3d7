import numpy as np
import pandas as pd
import pytest

from gpuclust import KPrototypes
from tests.report.helpers import by_cluster, two_groups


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


def test_ordinals_are_described_by_their_labels():
    order = ["small", "medium", "large", "huge"]
    X = pd.DataFrame({"size": ["small"] * 9 + ["medium"] + ["large"] + ["huge"] * 5})
    profile = KPrototypes(2, ordinal={"size": order}).fit(X).profile(X)
    assert profile.traits_of(1) == [("high size", "average huge vs medium overall")]
    assert profile.typical["size"].tolist() == ["small", "huge"]


@pytest.mark.parametrize("dissimilarity", ["frequency", "likelihood"])
def test_a_cluster_without_values_has_no_centre_and_one_with_few_says_how_few(dissimilarity):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2], [300, 200, 100])
    X = pd.DataFrame(20.0 * np.eye(3)[groups] + rng.normal(size=(600, 3))).add_prefix("x")
    X["age"] = np.where(groups == 0, rng.normal(30, 3, 600), np.nan)
    X.loc[300:305, "age"] = 70 + np.arange(6)
    X["shop"] = np.where(groups == 2, None, rng.choice(["a", "b"], 600))
    model = KPrototypes(3, dissimilarity=dissimilarity, missing="skip").fit(X)
    assert model.cluster_centers_[["age", "shop"]].isna().to_numpy().tolist() == [[False] * 2] * 2 + [
        [True] * 2
    ]
    for profile in (model.profile(), model.profile(X)):
        assert by_cluster(profile, "age", "present") == [300, 6, 0]
        assert np.isnan(by_cluster(profile, "age", "mean")[2])
        assert pd.isna(profile.typical["age"][2])
        assert dict(profile.traits_of(1))["high age"].endswith("from 6 of 200 rows")
        assert not profile.clusters["name"][1:].str.contains("age").any()


@pytest.mark.parametrize("weighted", [False, True])
def test_a_straightened_column_is_shown_by_its_true_average(weighted):
    rng, groups = np.random.default_rng(0), np.arange(1000) % 2
    X = pd.DataFrame({"spend": rng.lognormal(3 + 4 * groups, 0.7), "x": 9 * groups + rng.normal(size=1000)})
    weights = np.where(X["spend"].rank() % 500 > 400, 5.0, 1.0) if weighted else np.ones(1000)
    model = KPrototypes(2, dissimilarity="likelihood").fit(X, sample_weight=weights)
    true = np.bincount(model.labels_, weights * X["spend"]) / np.bincount(model.labels_, weights)
    assert by_cluster(model.profile(X, weights), "spend", "mean") == pytest.approx(true, rel=1e-5)
    for profile, word in ((model.profile(X, weights), "average"), (model.profile(), "typical")):
        assert profile.traits.query("column == 'spend'")["evidence"].str.startswith(word).all()


def test_each_kind_of_column_is_worded_in_its_own_terms(kinds):
    first, second = (
        {trait.label: trait.evidence for trait in (each.trait(at) for each in kinds.profile.contrasts)}
        for at in (0, 1)
    )
    (clock,) = (label for label in first if label.startswith("opened"))
    assert "opened: around 23:25" < clock < "opened: around 23:35"
    assert {"buys: beer", "buys: no milk", "vip: not ticked", "colour: red", "low taste[4]"} <= set(first)
    assert second["vip: ticked"] == "ticked by 100% vs 33% overall"
    assert first["low weight"] == "average 20.0 kg vs 23.0 kg overall"
    assert second["high price"].startswith("average $1,2")
    assert set(kinds.profile.drivers.index) == {"opened", "buys", "taste", "weight", "price", "vip", "colour"}
