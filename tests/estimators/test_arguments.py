"""What each argument does, and the errors for those that cannot be used."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from gpuclust import AutoKPrototypes, KModes, KPrototypes, datasets
from gpuclust.errors import GpuclustWarning, InputError

LINE = pd.DataFrame({"x": [0.0, 1, 2, 10, 11]})


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KPrototypes(0), "n_clusters must be a whole number of at least 1, not 0"),
        (KPrototypes(2.5), "not 2.5"),
        (KPrototypes(10**6), "limit of 10,000 clusters"),
        (KPrototypes(2, dissimilarity="grd"), "'frequency', 'likelihood', 'liang', 'huang', not 'grd'"),
        (KModes(2, dissimilarity="huang"), "'matching', 'grd', 'ng', 'cao', not 'huang'"),
        (KPrototypes(2, gamma=-1), "gamma must be a positive number"),
        (KPrototypes(2, init="best"), "init must be one of"),
        (KPrototypes(2, init=[[1.0]]), "init has 1 rows, but n_clusters is 2"),
        (KPrototypes(2, backend="torch"), "backend must be one of"),
        (KPrototypes(2, random_state="x"), "random_state must be"),
        (AutoKPrototypes(k_min=4, k_max=3), "k_max=3 is below k_min=4"),
        (AutoKPrototypes(criterion="aic"), "criterion must be one of"),
        (AutoKPrototypes(sigma=float("nan")), "sigma must be a positive number"),
        (AutoKPrototypes(k_max=3, init=[[1.0], [2.0]]), "init has 2 rows"),
    ],
)
def test_a_bad_argument_is_named(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(LINE)


def test_the_default_finds_the_ten_clusters():
    X, classes = datasets.make_ten_cluster()
    model = AutoKPrototypes().fit(X)
    assert model.n_clusters_ == 10
    assert adjusted_rand_score(classes, model.labels_) >= 0.9
    assert {"cum", "inertia", "silhouette", "calinski_harabasz", "bic"} <= set(model.path_.columns)
    assert model.at(4).cluster_centers_.shape == (4, 2)
    with pytest.raises(InputError, match="has no k = 999"):
        model.at(999)


def test_given_rows_keep_their_order_and_zero_passes_only_assign():
    model = KPrototypes(2, init=[[12.0], [3.0]], max_iter=0, scale=None).fit(LINE)
    assert model.labels_.tolist() == [1, 1, 1, 0, 0]
    assert model.cluster_centers_["x"].tolist() == pytest.approx([12, 3])
    assert (model.inertia_, model.n_iter_) == (pytest.approx(9 + 4 + 1 + 4 + 1), 0)


def test_an_empty_cluster_restarts_at_the_costliest_row():
    table = pd.DataFrame({"x": [0.0, 1, 2, 10, 11, 30]})
    model = KPrototypes(3, init=[[1.0], [-500.0], [12.0]], scale=None).fit(table)
    assert model.labels_.tolist() == [0, 0, 0, 2, 2, 1]


def test_rare_distinct_rows_outside_the_sample_still_get_clusters():
    values = np.zeros(200_000)
    values[[17, 150_001]] = 1, 2
    model = KPrototypes(3, numeric=0, scale="zscore", n_init=1).fit(values[:, None])
    assert np.bincount(model.labels_).tolist() == [199_998, 1, 1]


def test_too_few_distinct_rows_give_fewer_clusters():
    with pytest.warns(GpuclustWarning, match="too few distinct rows for 4 clusters, so there are 2"):
        model = KModes(4).fit([["a"], ["b"], ["a"]])
    assert model.labels_.tolist() == [0, 1, 0]


def test_gamma_and_column_weights_decide_which_column_rules():
    table = pd.DataFrame({"x": [0.0, 0.1, 5, 5.1] * 5, "c": ["a", "b"] * 10})
    by_number, by_category = [0, 0, 1, 1] * 5, [0, 1] * 10
    for arguments, expected in [
        ({"gamma": 0.1}, by_number),
        ({"gamma": 50}, by_category),
        ({"column_weights": {"x": 9}}, by_number),
        ({"column_weights": {"x": 0}}, by_category),
    ]:
        assert adjusted_rand_score(expected, KPrototypes(2, **arguments).fit(table).labels_) == 1


def test_weights_are_shown_by_column_and_none_is_learned():
    X, _ = datasets.make_mixed_blobs(800, 3, 2, 3, random_state=0)
    X.insert(1, "noise", np.random.default_rng(0).normal(size=800))
    weights = AutoKPrototypes(ignore=-1, column_weights={X.columns[0]: 2}).fit(X).column_weights_
    assert list(weights.index) == list(X.columns)
    assert weights.tolist() == [2, 1, 1, 1, 1, 0]


def test_more_starts_find_a_lower_cost():
    X, _ = datasets.make_ten_cluster()
    one, many = (KPrototypes(10, init="random", n_init=n).fit(X).inertia_ for n in (1, 30))
    assert many < one


def test_a_few_heavy_rows_of_a_large_table_are_not_missed():
    X, weights = np.random.default_rng(0).normal(size=(120_000, 2)), np.full(120_000, 1e-9)
    heavy = np.arange(60) * 1999
    X[heavy] = X[heavy] / 50 + np.array([[-1, 0], [1, 0], [0, 1.5]]).repeat(20, axis=0)
    weights[heavy] = 1
    model = KPrototypes(3, scale=None, n_init=1).fit(X, sample_weight=weights)
    assert adjusted_rand_score(np.arange(60) // 20, model.labels_[heavy]) == 1


def test_a_failed_refit_leaves_the_first_fit_whole():
    model = KPrototypes(2).fit(LINE)
    with pytest.raises(InputError):
        model.fit(LINE, sample_weight=[-1] * 5)
    assert model.predict(LINE).tolist() == model.labels_.tolist() == [0, 0, 0, 1, 1]
