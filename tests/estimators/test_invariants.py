"""Properties that hold for any table and dissimilarity, on seeded random tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuclust import AutoKPrototypes, KModes, KPrototypes, datasets
from gpuclust.core.dissimilarities import DISSIMILARITIES
from gpuclust.core.seeding import STARTS

pytestmark = pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")

quick = settings(max_examples=12, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 10**6)
every_dissimilarity = pytest.mark.parametrize("dissimilarity", DISSIMILARITIES)


def random_case(seed, dissimilarity):
    """A table with missing cells, and the arguments that fix its kinds."""
    rng, mixed = np.random.default_rng(seed), DISSIMILARITIES[dissimilarity].mixed
    n = int(rng.integers(30, 150))
    groups = rng.integers(0, 3, n)
    numbers = {
        f"x{j}": rng.normal(groups * rng.normal(size=3)[groups]) for j in range(mixed * rng.integers(1, 4))
    }
    levels = {
        f"c{j}": np.array(list("abcdefg"))[(groups + rng.geometric(0.6, n)) % rng.integers(2, 8)]
        for j in range(rng.integers(0 if mixed else 3, 6))
    }
    table = pd.DataFrame(numbers | levels)
    table = table.mask(rng.random(table.shape) < rng.choice([0, 0.1]))
    arguments = {"numeric": list(numbers), "categorical": list(levels), "dissimilarity": dissimilarity}
    return table, arguments | {"missing": str(rng.choice(["level", "complete"]))}


def fit(table, arguments, k=3, weights=None, **more):
    estimator = KPrototypes if DISSIMILARITIES[arguments["dissimilarity"]].mixed else KModes
    return estimator(k, **arguments, **more).fit(table, sample_weight=weights)


def first_distinct(table):
    return table.dropna().drop_duplicates().index[:3]


@every_dissimilarity
@quick
@given(
    seed=seeds, k=st.integers(1, 12), init=st.sampled_from(list(STARTS)), max_iter=st.sampled_from([1, 50])
)
def test_predict_equals_labels_in_any_row_order_and_no_cluster_is_empty(
    dissimilarity, seed, k, init, max_iter
):
    table, arguments = random_case(seed, dissimilarity)
    untouched = table.copy(deep=True)
    model = fit(table, arguments, k, init=init, n_init=1, max_iter=max_iter)
    order = np.random.default_rng(seed).permutation(len(table))
    np.testing.assert_array_equal(model.predict(table.iloc[order]), model.labels_[order])
    sizes = np.bincount(model.labels_, minlength=model.n_clusters_)
    assert sizes.min() > 0
    assert list(sizes) == sorted(sizes, reverse=True)
    assert model.n_clusters_ == k or len(table.dropna().drop_duplicates()) < k
    costs = model.transform(table)[np.arange(len(table)), model.labels_]
    assert model.inertia_ == pytest.approx(costs.sum(), rel=1e-5, abs=1e-6)
    pd.testing.assert_frame_equal(table, untouched)


@every_dissimilarity
@quick
@given(seed=seeds)
def test_names_order_and_units_of_columns_change_nothing(dissimilarity, seed):
    table, arguments = random_case(seed, dissimilarity)
    changed = table[table.columns[::-1]].copy()
    for name in arguments["numeric"]:
        changed[name] = changed[name] * -4096.0 + 1e6
    for name in arguments["categorical"]:
        changed[name] = changed[name].map(dict(zip("abcdefg", "zyxwvut", strict=True)))
    # Uneven row weights leave no exact ties for the order of a sum to break.
    start, weights = first_distinct(table), np.random.default_rng(seed).uniform(1, 2, len(table))
    first, second = (fit(X, arguments, len(start), weights, init=X.loc[start]) for X in (table, changed))
    np.testing.assert_allclose(first.transform(table), second.transform(changed), rtol=1e-4, atol=1e-5)
    np.testing.assert_array_equal(first.labels_, second.labels_)


@every_dissimilarity
@quick
@given(seed=seeds)
def test_weights_equal_repeated_rows(dissimilarity, seed):
    table, arguments = random_case(seed, dissimilarity)
    start = first_distinct(table)
    weights = np.random.default_rng(seed).integers(0, 4, len(table))
    weights[start] = 2
    repeated = table.loc[table.index.repeat(weights)]
    weighted = fit(table, arguments, len(start), weights, init=table.loc[start])
    plain = fit(repeated, arguments, len(start), init=table.loc[start])
    np.testing.assert_array_equal(weighted.labels_.repeat(weights), plain.labels_)
    assert weighted.inertia_ == pytest.approx(plain.inertia_, rel=1e-5)


@pytest.mark.parametrize("dissimilarity", DISSIMILARITIES)
@pytest.mark.parametrize("removal", ["merge", "sbae"])
@settings(quick, max_examples=4)
@given(seed=seeds)
def test_every_level_of_a_sweep_has_k_clusters(dissimilarity, removal, seed):
    table, arguments = random_case(seed, dissimilarity)
    model = AutoKPrototypes(k_max=7, removal=removal, **arguments).fit(table)
    np.testing.assert_array_equal(model.predict(table), model.labels_)
    np.testing.assert_array_equal(model.at(model.n_clusters_).predict(table), model.labels_)
    assert list(model.path_.index) == list(range(1, len(model.path_) + 1))
    for k in model.path_.index:
        assert len(np.unique(model.at(k).predict(table))) == k


def test_arrays_are_not_modified(backend_name):
    X = np.random.default_rng(0).normal(size=(90, 3)).astype(np.float32)
    X[3, 1], weights = np.nan, np.arange(90.0)
    X.flags.writeable = weights.flags.writeable = False
    model = KPrototypes(3, scale=None, n_init=1, backend=backend_name).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    ("estimator", "n_rows"),
    [
        (AutoKPrototypes(), 90_000),
        (KPrototypes(20, n_init=1), 90_000),
        (AutoKPrototypes.liang2012(k_max=12), 6_000),
    ],
)
def test_the_number_of_threads_changes_nothing(estimator, n_rows, monkeypatch):
    X, _ = datasets.make_mixed_blobs(n_rows, 6, 4, 4, random_state=3)
    weights, results = np.random.default_rng(0).random(n_rows), []
    for threads in ("1", "2", "7"):
        monkeypatch.setenv("GPUCLUST_THREADS", threads)
        estimator.fit(X, sample_weight=weights)
        results.append((estimator.labels_.tobytes(), estimator.inertia_))
    assert len(set(results)) == 1
