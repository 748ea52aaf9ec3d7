"""The default method on tables whose answer is known. scripts/benchmark.py runs many more seeds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from gpuclust import AutoKPrototypes
from gpuclust.datasets import make_mixed_blobs, make_student
from scripts.benchmarks import quality_tables as tables


def fit(table):
    return AutoKPrototypes().fit(table)


def test_planted_tables_get_their_k():
    right, overlap = [], []
    for seed in range(2000, 2100):
        table, truth = tables.planted(seed)
        model = fit(table)
        right.append(model.n_clusters_ == truth.max() + 1)
        overlap.append(adjusted_rand_score(truth, model.labels_))
    assert np.mean(right) >= 0.93
    assert np.mean(overlap) >= 0.95


@pytest.mark.parametrize("family", [*tables.SPECIAL.values(), tables.noise_columns, tables.missing_cells])
@pytest.mark.parametrize("seed", [2000, 2001, 2002])
def test_clear_groups_are_found_and_called_distinct(family, seed):
    table, truth = family(seed)
    model = fit(table)
    assert (model.n_clusters_, model.verdict_) == (truth.max() + 1, "distinct")
    assert adjusted_rand_score(truth, model.labels_) > 0.9


@pytest.mark.parametrize("seed", range(2000, 2004))
def test_a_distant_segment_has_a_cluster_to_itself(seed):
    table, truth = tables.distant_segment(seed)
    labels, segment = fit(table).labels_, truth == truth.max()
    np.testing.assert_array_equal(labels == labels[segment][0], segment)


def test_small_clusters_beside_a_huge_one_are_found_by_their_gaps():
    rng = np.random.default_rng(0)
    truth = np.repeat(range(4), [3000, 600, 40, 40])
    centres = np.array([[0, 0, 0], [14, 0, 9], [0, 12, 4], [4, 19, 9]])
    model = fit(centres[truth] + rng.normal(size=(len(truth), 3)))
    assert model.path_["sharpness"].idxmax() < model.n_clusters_ == 4
    assert adjusted_rand_score(truth, model.labels_) > 0.99


@pytest.mark.parametrize(("n", "seeds"), [(200, 60), (2000, 20), (20_000, 4)])
def test_independent_columns_are_one_cluster(n, seeds):
    models = [fit(tables.independent(seed, n)[0]) for seed in range(2000, 2000 + seeds)]
    assert np.mean([(model.n_clusters_, model.verdict_) == (1, "none") for model in models]) >= 0.95


def test_categories_coded_as_numbers_are_no_groups():
    rng = np.random.default_rng(0)
    codes = rng.choice(5, (3000, 3), p=[0.4, 0.05, 0.3, 0.05, 0.2])
    assert fit(np.c_[codes, rng.normal(size=3000)]).verdict_ == "none"


@pytest.mark.parametrize("n", [30, 200, 3000])
def test_one_gaussian_is_never_distinct(n):
    verdicts = {fit(tables.one_gaussian(seed, n)[0]).verdict_ for seed in range(2000, 2010)}
    assert "continuum" in verdicts
    assert "distinct" not in verdicts


def test_a_skewed_mass_is_a_continuum():
    rng = np.random.default_rng(0)
    assert fit(np.exp(rng.normal(size=(3000, 1)) + 0.4 * rng.normal(size=(3000, 3)))).verdict_ == "continuum"


def test_many_columns_do_not_fake_gaps():
    assert fit(make_mixed_blobs(300, 3, 600, 0, separation=20)[0]).n_clusters_ == 3


def test_each_combination_of_a_few_categories_is_not_a_cluster():
    table, truth = make_student()
    assert adjusted_rand_score(truth, fit(table).labels_) == 1


@pytest.mark.parametrize(
    ("columns", "k", "verdict"),
    [
        ({"x": [1.0], "c": ["a"]}, 1, "none"),
        ({"x": [1.0, 2.0], "c": ["a", "b"]}, 1, "none"),
        ({"x": [7.0] * 30}, 1, "none"),
        ({"x": [1.0, 2.5, 3.0, 4.5, 1e6]}, 1, "none"),
        ({"x": [1.0, 2.0, 3.0, 101.0, 102.0, 103.0]}, 2, "distinct"),
        ({"x": [1, 1.2, 0.9, 10, 10.3, 9.8, 20, 21, 20.4], "c": list("aaabbbccc")}, 3, "distinct"),
        ({"x": [0.0, 10.0, 5.0] * 40, "y": [0.0, 0.0, 8.0] * 40}, 3, "distinct"),
        ({"c": list("ab") * 15, "d": list("pq") * 15}, 2, "distinct"),
    ],
)
def test_tiny_tables_and_few_distinct_rows(columns, k, verdict):
    model = fit(pd.DataFrame(columns))
    assert (model.n_clusters_, model.verdict_) == (k, verdict)


def test_thirty_rows_are_enough():
    assert [fit(make_mixed_blobs(30, 3, random_state=seed)[0]).n_clusters_ for seed in range(5)] == [3] * 5


def test_the_chance_gaps_in_many_heavy_tails_are_no_groups():
    tails = (np.random.default_rng(seed).lognormal(size=(1000, 100)) for seed in range(20))
    assert np.mean([fit(table).n_clusters_ == 1 for table in tails]) >= 0.95


@pytest.mark.parametrize("family", tables.RARE.values())
def test_a_group_that_the_sample_misses_is_found_among_all_rows(family):
    table, truth = family(2000, n=300_000)
    model, rare = fit(table), truth == truth.max()
    assert model.n_clusters_ == truth.max() + 1
    np.testing.assert_array_equal(model.labels_ == truth.max(), rare)


def test_the_tails_of_a_large_table_are_no_rare_groups():
    rng, n = np.random.default_rng(0), 300_000
    assert fit(np.c_[rng.standard_t(3, n), rng.lognormal(size=n), rng.exponential(size=n)]).n_clusters_ == 1


def test_many_groups_need_no_k_max():
    table, truth = tables.groups_150(2000)
    model = fit(table)
    assert model.n_clusters_ == pytest.approx(150, rel=0.05)
    assert adjusted_rand_score(truth, model.labels_) > 0.95


def test_groups_that_are_not_bell_shaped_stay_whole():
    rng, truth = np.random.default_rng(0), np.repeat(range(3), 1000)
    bars = rng.random((3000, 2)) * np.array([[8, 1], [1, 6], [3, 3]])[truth]
    model = fit(bars + np.array([[0, 0], [0, 2.5], [4, 4]])[truth])
    assert adjusted_rand_score(truth, model.labels_) > 0.99


def test_groups_that_overlap_are_not_passed_over_for_a_coarser_split():
    table, truth = tables.planted(10_104)
    assert fit(table).n_clusters_ == truth.max() + 1
