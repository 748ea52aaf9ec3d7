import pytest

from gpuclust.threads import map_in_threads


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
