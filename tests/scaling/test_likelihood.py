"""The "likelihood" dissimilarity on a table in partitions."""

import dask.dataframe as dd
import numpy as np
import pytest

from gpuclust import KPrototypes
from gpuclust.datasets import make_mixed_blobs
from tests.simulator import simulated_gpu


def blobs(n_numeric, n_rows):
    frame = make_mixed_blobs(n_rows, 4, n_numeric, 2, separation=2, random_state=0)[0]
    return frame.mask(np.random.default_rng(0).random(frame.shape) < 0.03)


def likelihood(**arguments):
    return KPrototypes(4, dissimilarity="likelihood", n_init=1, max_iter=5, **arguments)


@pytest.mark.parametrize("n_numeric", [3, 40])
def test_dask_gives_the_results_of_a_table_in_memory(client, n_numeric):
    frame = blobs(n_numeric, 900)
    lazy = dd.from_pandas(frame, npartitions=3)
    whole, parted = likelihood().fit(frame), likelihood().fit(lazy)
    np.testing.assert_array_equal(parted.labels_.compute(), whole.labels_)
    np.testing.assert_allclose(parted.predict_proba(lazy).compute(), whole.predict_proba(frame), atol=1e-6)
    scores = parted.score_samples(lazy).compute()
    np.testing.assert_allclose(scores, whole.score_samples(frame), rtol=1e-6)
    assert scores.name == "score"


def test_a_table_streamed_through_a_gpu_gets_the_cpus_labels():
    frame = blobs(3, 30_000)
    with simulated_gpu(memory=2_500_000):
        streamed = likelihood(backend="cupy").fit(frame)
    np.testing.assert_array_equal(streamed.labels_, likelihood().fit(frame).labels_)
