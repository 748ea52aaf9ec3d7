"""Limits, criteria, weights and invariances of the search."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from gpuclust import AutoKPrototypes, KPrototypes, metrics
from gpuclust.datasets import make_mixed_blobs
from gpuclust.errors import GpuclustWarning
from scripts.benchmarks import quality_tables as tables


@pytest.fixture(scope="module")
def six():
    return make_mixed_blobs(900, 6)[0]


@pytest.fixture(scope="module")
def noise():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)))


def test_the_ceiling_widens_only_when_needed(six):
    assert AutoKPrototypes().fit(six).path_.index.max() == 32
    model = AutoKPrototypes().fit(make_mixed_blobs(3000, 40)[0])
    assert model.n_clusters_ == 40
    assert model.path_.index.tolist() == list(range(1, 41))


def test_a_users_ceiling_is_reported_when_hit(six):
    with pytest.warns(GpuclustWarning, match="k_max"):
        model = AutoKPrototypes(k_max=4).fit(six)
    assert model.n_clusters_ == model.path_.index.max() == 4
    assert "k_max" in model.reason_


def test_an_answer_just_below_the_users_ceiling_is_reached(six):
    assert AutoKPrototypes(k_max=7).fit(six).n_clusters_ == 6


def test_k_min_is_obeyed_and_named(six, noise):
    model = AutoKPrototypes(k_min=9).fit(six)
    assert model.n_clusters_ == 9
    assert "k_min" in model.reason_
    model = AutoKPrototypes(k_min=3).fit(noise)
    assert (model.n_clusters_, model.verdict_) == (3, "none")


@pytest.mark.parametrize("criterion", ["cum", "silhouette", "calinski_harabasz", "bic"])
def test_a_named_criterion_picks_its_optimum_unless_there_are_no_clusters(six, noise, criterion):
    model = AutoKPrototypes(criterion=criterion).fit(six)
    best_first = model.path_[criterion].sort_values(ascending=criterion == "bic").index
    assert [model.n_clusters_, model.runner_up_] == list(best_first[:2])
    assert AutoKPrototypes(criterion=criterion).fit(noise).n_clusters_ == 1


def test_the_published_method_keeps_its_k_but_gets_a_verdict(noise):
    model = AutoKPrototypes.liang2012(k_min=1).fit(noise)
    assert model.verdict_ == "none"
    assert model.n_clusters_ == model.path_["cum"].idxmax() > 1


def test_category_utility_has_its_published_meaning():
    table = tables.noise_columns(0)[0]
    model = AutoKPrototypes(scale="zscore").fit(table)
    expected = metrics.category_utility(table, model.labels_)
    assert model.path_["cum"][model.n_clusters_] == pytest.approx(expected, rel=1e-4)


def test_the_runner_up_is_another_level_nearby(six):
    model = AutoKPrototypes().fit(six)
    assert model.runner_up_ in set(range(2, 14)) - {6}


def test_more_starts_lower_the_inertia():
    table = tables.one_gaussian(0, 400)[0]
    one, many = (AutoKPrototypes(n_init=n, criterion="bic", k_max=30, init="random") for n in (1, 6))
    one, many = (model.set_params(dissimilarity="frequency").fit(table) for model in (one, many))
    assert many.path_["inertia"].sum() < one.path_["inertia"].sum()


def test_a_users_column_weight_makes_a_column_count_more(six):
    table = six.assign(coin=np.random.default_rng(0).choice(["heads", "tails"], len(six)))
    assert adjusted_rand_score(table["coin"], AutoKPrototypes().fit(table).labels_) < 0.01
    labels = AutoKPrototypes(column_weights={"coin": 100}).fit(table).labels_
    assert table["coin"].groupby(labels).nunique().max() == 1


def test_a_column_of_weight_zero_is_no_evidence(noise):
    table = noise.assign(groups=noise[0].to_numpy()[::-1] + 20 * (np.arange(len(noise)) % 2))
    assert AutoKPrototypes().fit(table).verdict_ == "distinct"
    assert AutoKPrototypes(column_weights={"groups": 0}).fit(table).verdict_ == "none"


@pytest.mark.parametrize("family", [tables.planted, tables.uneven, tables.one_gaussian])
def test_column_order_names_and_units_change_nothing(family):
    table = family(4)[0]
    other = table.iloc[:, ::-1].apply(
        lambda column: (
            column.map(lambda level: f"{ord(level) % 8}!") if column.dtype == "category" else column * 64 - 5
        )
    )
    first, second = AutoKPrototypes().fit(table), AutoKPrototypes().fit(other)
    assert first.verdict_ == second.verdict_
    np.testing.assert_array_equal(first.labels_, second.labels_)


def test_counts_as_weights_carry_the_evidence_of_repeated_rows():
    cells = pd.DataFrame({"a": list("xxyy"), "b": list("pqpq")})
    for counts, related in (([50, 50, 50, 50], False), ([90, 10, 10, 90], True)):
        weighted = AutoKPrototypes().fit(cells, sample_weight=counts)
        repeated = AutoKPrototypes().fit(cells.loc[cells.index.repeat(counts)])
        assert (weighted.verdict_ != "none") == related
        assert (weighted.verdict_, weighted.n_clusters_) == (repeated.verdict_, repeated.n_clusters_)


def test_weights_that_sum_to_one_still_count_as_many_rows(six):
    model = AutoKPrototypes().fit(six, sample_weight=np.full(len(six), 1 / len(six)))
    assert (model.n_clusters_, model.verdict_) == (6, "distinct")


def test_real_groups_are_stable_and_arbitrary_slices_are_not(six, noise):
    assert AutoKPrototypes().fit(six).stability(six, n_resamples=5).min() > 0.97
    assert KPrototypes(5).fit(noise).stability(noise, n_resamples=5).mean() < 0.7


@pytest.mark.parametrize("seed", range(5))
def test_copies_and_survey_weights_make_no_clusters_of_noise(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(800, 4))).assign(kind=rng.choice(list("abc"), 800))
    weights = rng.lognormal(7, 0.7, 800)
    for rows, given in ((pd.concat([table] * 3), None), (table, weights.round()), (table, weights)):
        assert AutoKPrototypes().fit(rows, sample_weight=given).verdict_ == "none"


def test_copies_hide_no_clusters(six):
    assert AutoKPrototypes().fit(pd.concat([six] * 3)).n_clusters_ == 6


def test_groups_spread_thinly_over_many_columns_are_noticed():
    rng = np.random.default_rng(0)
    noise, side = rng.normal(size=(8000, 300)), rng.integers(0, 2, 8000)
    model = AutoKPrototypes().fit(noise + np.outer(side - 0.5, rng.choice([-0.17, 0.17], 300)))
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(side, model.labels_) > 0.6
    assert AutoKPrototypes().fit(noise).verdict_ == "none"


@pytest.mark.parametrize("n", [900, 12_000])
@pytest.mark.parametrize("dissimilarity", ["likelihood", "frequency"])
def test_the_same_rows_give_the_same_answer_in_any_order_and_listed_twice(n, dissimilarity):
    table = tables.one_gaussian(1, n)[0].iloc[:, :4].assign(kind=lambda rows: rows["x0"] > rows["x1"])
    first = AutoKPrototypes(dissimilarity=dissimilarity).fit(table)
    assert first.verdict_ != "none"
    for rows in (np.random.default_rng(0).permutation(n), np.repeat(np.arange(n), 2)):
        other = AutoKPrototypes(dissimilarity=dissimilarity).fit(table.iloc[rows])
        np.testing.assert_array_equal(other.labels_, first.labels_[rows])


def test_the_seed_changes_nothing_in_a_table_that_needs_no_sample():
    table = tables.one_gaussian(2, 1500)[0]
    first, second = (AutoKPrototypes(random_state=seed).fit(table) for seed in (0, 1))
    np.testing.assert_array_equal(first.labels_, second.labels_)


@pytest.mark.parametrize("dissimilarity", ["frequency", "huang", "liang"])
def test_other_dissimilarities_run_in_the_same_search(six, dissimilarity):
    model = AutoKPrototypes(dissimilarity=dissimilarity).fit(six)
    assert (model.n_clusters_, model.verdict_) == (6, "distinct")
    assert model.path_.index.tolist() == list(range(1, 33))
