"""Dask frames with the cupy backend, on simulated GPUs."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from gpuclust import KPrototypes, metrics
from gpuclust.datasets import make_mixed_blobs
from tests.scaling.conftest import local_cluster
from tests.simulator import counts, driver, environment


def assert_as_on_the_cpu():
    table, groups = make_mixed_blobs(900, 4, separation=3)
    frame = dd.from_pandas(table, npartitions=4)
    model = KPrototypes(4, n_init=1, backend="cupy").fit(frame)
    assert model.backend_ == "cupy"
    np.testing.assert_array_equal(model.labels_.compute(), KPrototypes(4, n_init=1).fit(table).labels_)
    for score in (metrics.silhouette, metrics.category_utility):
        assert score(frame, groups, backend="cupy") == pytest.approx(score(table, groups), rel=1e-5)
    pd.testing.assert_frame_equal(metrics.sbae(frame, groups, backend="cupy"), metrics.sbae(table, groups))


def test_without_a_client(device):
    assert_as_on_the_cpu()


def test_a_workers_threads_share_its_gpu_and_the_client_needs_none(monkeypatch):
    if reason := driver.install():
        pytest.skip(reason)
    for name, value in environment().items():
        monkeypatch.setenv(name, value)
    with local_cluster(1) as cluster, Client(cluster) as client:
        assert_as_on_the_cpu()
        assert all(each.launches for each in client.run(counts).values())
