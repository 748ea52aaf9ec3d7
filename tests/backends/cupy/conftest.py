import pytest

from gpuclust.backends.cupy.backend import CupyBackend
from tests.conftest import DEVICES, running_on
from tests.standins import emulated_cupy


@pytest.fixture(params=DEVICES[1:])
def cuda(request):
    """The tuned backend, on the emulator and on a GPU."""
    with running_on(request.param):
        yield CupyBackend()


@pytest.fixture(params=[pytest.param("emulated", marks=pytest.mark.emulated)])
def device():
    """The emulated device, which counts."""
    with emulated_cupy() as emulated:
        yield emulated
