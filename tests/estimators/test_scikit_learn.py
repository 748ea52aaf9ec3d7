"""The estimators behave as scikit-learn's tools expect."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from gpuclust import AutoKPrototypes, KModes, KPrototypes, datasets

ESTIMATORS = [AutoKPrototypes(), KPrototypes(3, n_init=2), KModes(3, n_init=2)]

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "starts are drawn by row number, so weights equal repeated rows only from the same start"
    ),
}
KMODES_FAILURES = {"check_clustering": "its blobs are continuous, so as categories no two rows agree"}


def every_check():
    for estimator in ESTIMATORS:
        failures = {} if isinstance(estimator, AutoKPrototypes) else EXPECTED_FAILURES
        failures = failures | (KMODES_FAILURES if isinstance(estimator, KModes) else {})
        for instance, check in estimator_checks_generator(estimator):
            name = getattr(check, "func", check).__name__
            if name == "check_array_api_input":  # skips itself unless SciPy was imported in array API mode
                continue
            marks = [pytest.mark.xfail(reason=failures[name])] if name in failures else []
            yield pytest.param(instance, check, id=f"{type(estimator).__name__}-{name}", marks=marks)


@pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")
@pytest.mark.parametrize(("estimator", "check"), list(every_check()))
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def blobs():
    return datasets.make_mixed_blobs(600, 3, 2, 4, random_state=1)


@pytest.fixture(params=ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def estimator(request):
    return clone(request.param).set_params(ignore=[0, 1] if isinstance(request.param, KModes) else None)


def test_distances_feed_a_pipeline_as_a_named_frame(estimator, blobs):
    X, classes = blobs
    pipeline = make_pipeline(estimator, LogisticRegression()).set_output(transform="pandas").fit(X, classes)
    assert pipeline.score(X, classes) > 0.85
    distances = pipeline[0].transform(X.iloc[5:9])
    assert list(distances.index) == [5, 6, 7, 8]
    prefix = type(estimator).__name__.lower()
    assert list(distances.columns) == [f"{prefix}{i}" for i in range(pipeline[0].n_clusters_)]


def test_grid_search_ranks_by_held_out_cost(blobs):
    search = GridSearchCV(KPrototypes(n_init=1), {"n_clusters": [1, 3]}, cv=2).fit(blobs[0])
    assert search.best_params_ == {"n_clusters": 3}


def test_a_pickle_predicts_the_same(estimator, blobs):
    copy = pickle.loads(pickle.dumps(estimator.fit(blobs[0])))
    np.testing.assert_array_equal(copy.predict(blobs[0]), estimator.labels_)
    pd.testing.assert_frame_equal(copy.cluster_centers_, estimator.cluster_centers_)


def test_a_clone_is_not_fitted(estimator, blobs):
    with pytest.raises(NotFittedError):
        _ = clone(estimator.fit(blobs[0])).cluster_centers_


def test_the_preset_survives_cloning():
    preset = AutoKPrototypes.liang2012(k_max=9)
    assert clone(preset).get_params() == preset.get_params()
    assert (preset.k_max, preset.criterion) == (9, "cum")


def fit_large(seed):
    """Large enough for the kernels to use the thread pool."""
    X, _ = datasets.make_mixed_blobs(60_000, 5, 3, 3, random_state=0)
    return KPrototypes(20, n_init=1, max_iter=5, random_state=seed).fit(X).labels_


def test_fits_in_threads_do_not_disturb_each_other(monkeypatch):
    monkeypatch.setenv("GPUCLUST_THREADS", "3")
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit_large, range(4)))
    np.testing.assert_array_equal(together, [fit_large(seed) for seed in range(4)])


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_child_forked_after_a_fit_can_fit(monkeypatch):
    monkeypatch.setenv("GPUCLUST_THREADS", "3")
    expected = fit_large(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fit_large, [0]).get(timeout=120), expected)
