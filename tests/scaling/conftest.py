import logging

import pytest
from distributed import Client, LocalCluster


def local_cluster(n_workers):
    """Worker processes on the loopback interface, which are started again if they die."""
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="session")
def cluster():
    with local_cluster(2) as running:
        yield running


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected
