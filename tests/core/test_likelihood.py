"""The "likelihood" dissimilarity, through `KPrototypes`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import gpuclust
from gpuclust import KPrototypes
from gpuclust.errors import GpuclustWarning
from tests.reference import Table
from tests.reference.cases import random_table
from tests.reference.likelihood import likelihood_costs


def likelihood(k, **arguments):
    return KPrototypes(k, **{"dissimilarity": "likelihood", "n_init": 2} | arguments)


def wide_groups(n_columns, n_rows=600, missing=0.0):
    """Three groups that differ in a few columns, among columns that all follow two common factors."""
    rng = np.random.default_rng(n_columns)
    groups = np.arange(n_rows) % 3
    X = (
        rng.normal(size=(n_rows, n_columns))
        + rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, n_columns)) / 2
    )
    X[:, :12] += 5 * np.eye(3).repeat(4, axis=1)[groups]
    return np.where(rng.random(X.shape) < missing, np.nan, X), groups


@pytest.mark.parametrize("missing", [0.0, 0.15])
@pytest.mark.parametrize(("n_numeric", "n_categorical"), [(4, 3), (1, 0), (0, 4)])
def test_costs_are_the_formulas(backend_name, n_numeric, n_categorical, missing):
    frame = random_table(1, n_numeric, n_categorical, n_rows=150, missing=missing).dropna(how="all")
    model = likelihood(3, scale="zscore", missing="complete", backend=backend_name).fit(frame)
    solution, table = model._model.solution, Table.of(frame, "zscore", complete=True)
    again = model._model.measure.costs(solution.clusters[model._model.order])
    found = model._for_new_rows(frame, gpuclust.core.tasks.all_costs, again)
    np.testing.assert_allclose(found, likelihood_costs(table, model.labels_), rtol=1e-4, atol=1e-4)
    assert model.score(frame) == pytest.approx(-model.inertia_, rel=1e-5)


def test_it_separates_long_thin_groups_that_round_clusters_cut_across():
    rng = np.random.default_rng(0)
    groups = np.arange(1500) % 3
    centres = np.array([[-9, -5.5], [-4.5, 0], [2, 0.5]])
    X = (rng.normal(size=(1500, 2)) + centres[groups]) @ [[0.6, -0.6], [-0.4, 0.8]]
    assert adjusted_rand_score(groups, likelihood(3).fit_predict(X)) > 0.95
    assert adjusted_rand_score(groups, KPrototypes(3).fit_predict(X)) < 0.8


def test_a_tight_group_is_told_from_a_broad_one_around_it():
    rng = np.random.default_rng(0)
    groups = np.arange(1000) % 2
    X = rng.normal(size=(1000, 6)) * np.where(groups, 0.15, 1)[:, None] + groups[:, None] * 0.7
    assert adjusted_rand_score(groups, likelihood(2).fit_predict(X)) > 0.9
    assert adjusted_rand_score(groups, KPrototypes(2).fit_predict(X)) < 0.7


@pytest.mark.parametrize("k", [3, 6])
def test_a_table_without_groups_is_not_cut_into_one_cluster_and_crumbs(k):
    labels = likelihood(k, n_init=10).fit_predict(np.random.default_rng(0).normal(size=(1000, 3)))
    assert np.bincount(labels).min() > 0.2 * 1000 / k


def test_a_small_group_is_kept_beside_a_large_one():
    groups = np.arange(1500) < 40
    X = (
        np.random.default_rng(0).normal(size=(1500, 3)) * np.where(groups, 0.5, 1)[:, None]
        + 3 * groups[:, None]
    )
    assert adjusted_rand_score(groups, likelihood(2).fit_predict(X)) > 0.9


def test_skewed_columns_are_straightened_and_centres_keep_their_units():
    rng = np.random.default_rng(0)
    groups = np.arange(1500) % 3
    frame = pd.DataFrame(
        np.exp(rng.normal(size=(1500, 2)) / 3 + 2.5 * groups[:, None]), columns=["spend", "debt"]
    )
    model = likelihood(3).fit(frame)
    assert adjusted_rand_score(groups, model.labels_) > 0.98
    np.testing.assert_allclose(np.sort(model.cluster_centers_["spend"]), np.exp([0, 2.5, 5]), rtol=0.1)


@pytest.mark.parametrize("missing", [0.0, 0.1])
@pytest.mark.parametrize("n_columns", [32, 33, 120])
def test_wide_tables_are_clustered(n_columns, missing):
    X, groups = wide_groups(n_columns, missing=missing)
    assert adjusted_rand_score(groups, likelihood(3).fit_predict(X)) > 0.97


def test_the_work_on_a_wide_table_is_linear_in_its_columns():
    layouts = [likelihood(2).fit(wide_groups(r, 200)[0])._model.measure.layout for r in (100, 400)]
    assert layouts[1].width < 4.1 * layouts[0].width
    assert layouts[1].n_lines < 4.1 * layouts[0].n_lines


@pytest.mark.parametrize("dropped", ["number", "category"])
def test_a_weight_of_zero_removes_a_column(dropped):
    frame = random_table(2, n_rows=200, missing=0.05)
    name = frame.columns[0 if dropped == "number" else -1]
    start = frame.dropna().head(3)
    weighted = likelihood(3, init=start, column_weights={name: 0}, gamma=1).fit(frame)
    without = likelihood(3, init=start, ignore=[name], gamma=1).fit(frame)
    np.testing.assert_allclose(weighted.transform(frame), without.transform(frame), rtol=1e-4)


def test_a_weight_multiplies_a_columns_part():
    frame = random_table(3, n_rows=200)
    name = frame.columns[1]

    def costs(weight, others=1):
        weights = dict.fromkeys(frame, others) | {name: weight}
        return likelihood(1, column_weights=weights).fit(frame).transform(frame)

    np.testing.assert_allclose(costs(3, 3), 3 * costs(1), rtol=1e-5)
    np.testing.assert_allclose(costs(4) - costs(1), 3 * (costs(2) - costs(1)), atol=1e-4)
    assert np.abs(costs(2) - costs(1)).mean() > 0.5


def test_weights_that_are_shares_count_as_rows():
    frame = random_table(4, n_rows=256)
    shares = likelihood(3).fit(frame, sample_weight=np.full(256, 1 / 256))
    np.testing.assert_allclose(shares.transform(frame), likelihood(3).fit(frame).transform(frame), rtol=1e-4)


def test_constant_columns_copies_and_few_rows_give_finite_costs():
    x = np.arange(12.0) % 4
    frame = pd.DataFrame({"x": x, "copy": x, "constant": 5.0, "blank": np.nan})
    model = likelihood(4, numeric=list(frame), auto_ignore=False).fit(frame)
    assert adjusted_rand_score(x, model.labels_) == 1
    assert np.isfinite(model.transform(frame)).all()
    with pytest.warns(GpuclustWarning, match="so there are 4"):
        likelihood(6, numeric=list(frame), auto_ignore=False).fit(frame)


@pytest.mark.parametrize("n_columns", [14, 40])
def test_a_saved_or_pickled_model_gives_the_same_costs(tmp_path, n_columns):
    X, _ = wide_groups(n_columns, 200, missing=0.05)
    model = likelihood(3).fit(X)
    model.save(tmp_path / "model")
    for other in (gpuclust.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.transform(X), model.transform(X))


@pytest.mark.gpu
@pytest.mark.parametrize("n_columns", [14, 40])
def test_a_pass_takes_ten_launches_and_one_read_back(device, n_columns):
    X = np.random.default_rng(0).normal(size=(900, n_columns))
    work = []
    for max_iter in (1, 1, 3):
        device.reset()
        model = likelihood(6, init=X[:6], max_iter=max_iter, backend="cupy").fit(X)
        work.append((len(device.launches), len(device.read_backs)))
    assert model.n_iter_ == 3
    assert work[2][0] - work[1][0] <= 2 * 10
    assert work[2][1] - work[1][1] == 2
    np.testing.assert_array_equal(model.labels_, likelihood(6, init=X[:6], max_iter=3).fit_predict(X))
