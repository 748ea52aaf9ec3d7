"""`predict_proba` and `score_samples`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

from gpuclust import KPrototypes
from gpuclust.datasets import make_mixed_blobs

pytestmark = pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")
mixed_dissimilarities = pytest.mark.parametrize("name", ["likelihood", "frequency", "liang"])


def blobs(missing=0.05):
    frame = make_mixed_blobs(400, 3, 3, 2, separation=2.5, random_state=1)[0]
    return frame.mask(np.random.default_rng(0).random(frame.shape) < missing)


def fitted(name="likelihood", **arguments):
    return KPrototypes(3, dissimilarity=name, n_init=1, **arguments).fit(blobs())


def test_likelihoods_give_the_posterior_and_the_mixtures_density(backend_name):
    model, frame = fitted(backend=backend_name), blobs()
    costs = model.transform(frame)
    np.testing.assert_allclose(model.predict_proba(frame), softmax(-costs, axis=1), atol=1e-6)
    np.testing.assert_allclose(model.score_samples(frame), logsumexp(-costs, axis=1), atol=1e-5)


def test_the_density_adds_up_to_one():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000) + rng.choice([0, 4], 2000)
    frame = pd.DataFrame({"x": x, "y": x + rng.normal(size=2000), "c": rng.choice(list("ab"), 2000)})
    model = KPrototypes(2, dissimilarity="likelihood", scale=None).fit(frame)
    axis = np.arange(-8, 12, 0.2)
    grid = pd.MultiIndex.from_product([axis, axis, list("ab")], names=list(frame)).to_frame(index=False)
    assert np.exp(model.score_samples(grid)).sum() * 0.2**2 == pytest.approx(1, abs=0.005)


@mixed_dissimilarities
def test_the_likeliest_cluster_is_the_label(name):
    model = fitted(name)
    probabilities = model.predict_proba(blobs())
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-12)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.labels_)


def test_other_dissimilarities_give_fuzzy_memberships_and_minus_the_lowest_cost():
    model, frame = fitted("frequency", scale="zscore"), blobs()
    costs = model.transform(frame)
    np.testing.assert_allclose(model.predict_proba(frame), 1 / costs / (1 / costs).sum(axis=1)[:, None], 1e-5)
    np.testing.assert_allclose(model.score_samples(frame), -costs.min(axis=1), 1e-6)


@pytest.mark.parametrize("name", ["likelihood", "frequency"])
def test_clipping_hides_no_outlier(name):
    model, frame = fitted(name), blobs(missing=0)
    far = frame.iloc[[0] * 4].assign(**{frame.columns[0]: [30, 1e3, 1e6, 1e300]})
    scores = model.score_samples(far)
    assert np.isfinite(scores).all()
    assert (np.diff(scores) < 0).all()
    assert scores[0] < model.score_samples(frame).min()
    assert np.isfinite(model.predict_proba(far)).all()


@pytest.mark.parametrize("missing", ["complete", "skip"])
@mixed_dissimilarities
def test_an_unseen_category_lowers_the_score_and_a_blank_does_not(name, missing):
    model, frame = fitted(name, missing=missing), blobs(missing=0)
    column = frame.columns[-1]
    known = frame[column].iloc[0]
    usual, unseen, blank = model.score_samples(frame.iloc[[0] * 3].assign(**{column: [known, "new", None]}))
    assert unseen < min(usual, blank) - 0.5
    assert blank >= usual - 0.2


def test_a_row_with_no_value_has_no_score():
    rows = blobs(missing=0).head(2).mask(pd.Series([False, True]), axis=0)
    assert np.isnan(fitted(missing="skip").score_samples(rows)).tolist() == [False, True]


@pytest.mark.gpu
def test_results_for_a_device_array_stay_on_the_device():
    import cupy

    X = blobs().select_dtypes("number").to_numpy()
    model = KPrototypes(3, dissimilarity="likelihood", n_init=1).fit(X)
    for method in (model.predict_proba, model.score_samples):
        np.testing.assert_allclose(method(cupy.asarray(X)).get(), method(X), atol=1e-5)
