"""The entropies and CUM are checked against the papers in test_papers.py."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import rbf_kernel

from gpuclust import datasets, metrics
from gpuclust.errors import InputError


def test_the_silhouette_equals_the_pairwise_one(backend_name):
    X, classes = datasets.make_mixed_blobs(200, 4, 3, 2, random_state=0)
    labels = np.where(np.arange(200) % 7, classes, 0)
    labels[5] = 9  # a cluster of one row
    numbers = X.select_dtypes("number")
    one_hot = pd.get_dummies(X.drop(columns=numbers.columns), dtype=float) * np.sqrt(2)
    points = np.hstack([(numbers - numbers.mean()) / numbers.std(ddof=0), one_hot])
    expected = silhouette_score(points, labels, metric="sqeuclidean")
    assert metrics.silhouette(X, labels, scale="zscore", backend=backend_name) == pytest.approx(
        expected, abs=1e-5
    )


def test_the_kernel_matrix_is_the_gaussian():
    X, Y = np.split(np.random.default_rng(0).random((30, 3)), [12])
    np.testing.assert_allclose(metrics.kernel_matrix(X, Y, sigma=0.5), rbf_kernel(X, Y, gamma=2))
    np.testing.assert_array_equal(np.diag(metrics.kernel_matrix(pd.DataFrame(X))), 1)


def test_accuracy_by_majority_and_one_to_one():
    classes, labels = list("aaaaab"), [0, 0, 1, 1, 1, 1]
    assert metrics.accuracy(classes, labels) == 5 / 6
    assert metrics.accuracy(classes, labels, one_to_one=True) == 3 / 6


def test_results_are_indexed_by_the_labels_given():
    X, labels = [[0.0], [0.1], [0.5], [0.6], [1.0], [1.1]], list("zzmmaa")
    assert metrics.worst_cluster(X, labels) == "m"
    assert list(metrics.between_cluster_entropy(X, labels).index) == [("a", "m"), ("a", "z"), ("m", "z")]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 2], "4 rows but 3 labels"),
        ([0, 1, 0, 1], "at least 3 clusters"),
        ([0, 1, 2, None], "position 3"),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        metrics.sbae([[0.0], [1.0], [2.0], [3.0]], labels)
