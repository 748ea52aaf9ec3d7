import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from gpuclust.threads import map_in_threads, quiet_blas


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("GPUCLUST_THREADS", "3")


def test_nested_calls_finish_in_order():
    assert map_in_threads(lambda n: sum(map_in_threads(abs, range(-n, 0))), range(30)) == [
        n * (n + 1) // 2 for n in range(30)
    ]


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_in_threads(lambda n: 1 / (n - 40), range(50))


def test_blas_gets_its_threads_back_however_the_quiet_stretches_overlap():
    def counts():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    with threadpool_limits(2, "blas"):
        before, first, second = counts(), quiet_blas(), quiet_blas()
        first.__enter__(), second.__enter__()
        assert 1 in counts()
        assert (np.eye(3) @ np.eye(3)).sum() == 3
        first.__exit__(None, None, None), second.__exit__(None, None, None)
        assert counts() == before
