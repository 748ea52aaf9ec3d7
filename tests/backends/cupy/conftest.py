import pytest

from gpuclust.backends.cupy.backend import CupyBackend
from tests.simulator.fibers import on_fibers


@pytest.fixture(params=[pytest.param("gpu", marks=pytest.mark.gpu)])
def cuda():
    """The tuned backend, on the real GPU or else on the simulated one."""
    return CupyBackend()


@pytest.fixture
def fibers():
    with on_fibers() as device:
        yield device
