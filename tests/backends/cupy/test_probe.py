import subprocess
import sys

import pytest

from gpuclust.backends.cupy.probe import describe_device, unavailable_reason
from gpuclust.backends.selection import LEAST_GPU_CELLS, select_backend
from gpuclust.errors import BackendError
from tests.simulator import replaced_cupy


def fail(*_, **__):
    raise RuntimeError("it broke\n  over two lines")


def test_a_working_device_is_taken_and_named(cuda):
    assert unavailable_reason() is None
    assert "compute capability" in describe_device()
    assert select_backend("auto", LEAST_GPU_CELLS).name == "cupy"


def test_the_probe_runs_once(device):
    unavailable_reason(), unavailable_reason()
    assert device.launches.count("count_threads") == 1


def test_without_cupy_the_error_says_what_to_install_and_auto_takes_the_cpu():
    with replaced_cupy(None):
        with pytest.raises(BackendError, match=r"CuPy is not installed: pip install 'gpuclust\[cuda13\]'"):
            select_backend("cupy", 0)
        assert select_backend("auto", LEAST_GPU_CELLS).name == "numpy"


@pytest.mark.parametrize(
    ("name", "broken", "reason"),
    [
        ("cupy.cuda.runtime.driverGetVersion", lambda: 0, "no NVIDIA driver"),
        ("cupy.cuda.runtime.getDeviceCount", fail, "no usable GPU (it broke over two lines)"),
        ("cupy.RawModule", fail, "cannot run a kernel (it broke over two lines): pip install"),
    ],
)
def test_each_failure_has_its_own_line(device, monkeypatch, name, broken, reason):
    monkeypatch.setattr(name, broken)
    assert reason in unavailable_reason()


def test_importing_the_backend_does_not_import_cupy():
    code = "from gpuclust.backends.cupy import backend, probe, streaming; import sys"
    code += "; sys.exit('cupy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
