import multiprocessing
import subprocess
import sys
import uuid

import pytest

from gpuclust import progress
from gpuclust.backends.cupy import launch
from gpuclust.backends.cupy.probe import describe_device, unavailable_reason
from gpuclust.backends.selection import Work, select_backend
from gpuclust.errors import BackendError
from tests.simulator import replaced_cupy, simulated_gpu


def fail(*_, **__):
    raise RuntimeError("it broke\n  over two lines")


def test_a_working_device_is_taken_and_named(cuda):
    assert unavailable_reason() is None
    assert "compute capability" in describe_device()
    assert select_backend("auto", 10**9, work=Work.of_search(256)).name == "cupy"


def test_the_probe_runs_once(device):
    unavailable_reason(), unavailable_reason()
    assert device.launches.count("count_threads") == 1


def test_without_cupy_the_error_says_what_to_install_and_auto_takes_the_cpu():
    with replaced_cupy(None):
        with pytest.raises(BackendError, match=r"CuPy is not installed: pip install 'gpuclust\[cuda13\]'"):
            select_backend("cupy", 0)
        assert select_backend("auto", 10**9, work=Work.of_search(256)).name == "numpy"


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


@pytest.mark.gpu
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_knows_that_it_cannot_use_its_parents_gpu():
    assert unavailable_reason() is None
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert "'spawn'" in pool.apply(unavailable_reason)
    assert unavailable_reason() is None


def test_compiling_is_announced_only_when_it_happens(device, monkeypatch, capsys):
    unique = f"// {uuid.uuid4()}\n{launch.source('probe.cu')}"
    monkeypatch.setattr(launch, "source", lambda file: unique)
    for announcements in (1, 0):
        with simulated_gpu(), progress.showing():
            assert unavailable_reason() is None
        assert capsys.readouterr().err.count("Compiling the GPU kernels") == announcements


@pytest.mark.parametrize(
    ("n_rows", "work", "threads", "chosen"),
    [
        (1_000_000, Work.of_search(32), 16, "numpy"),
        (100_000_000, Work.of_search(32), 16, "cupy"),
        (1_000_000, Work.of_one_k(8, 300), 2, "numpy"),
        (1_000_000, Work.of_one_k(1000, 300), 2, "cupy"),
        (1_000_000, Work.of_one_k(1000, 1), 2, "numpy"),
        (1_000_000, Work.of_one_k(1000, 300), 64, "numpy"),
        (5_000, Work.of_exact_sweep(70, 5_000), 8, "numpy"),
        (200_000, Work.of_exact_sweep(447, 200_000), 8, "cupy"),
        (100_000_000, Work(1, 32), 16, "numpy"),  # `predict`: the upload takes longer than the pass
    ],
)
def test_auto_goes_by_the_work_and_the_cores(device, monkeypatch, n_rows, work, threads, chosen):
    monkeypatch.setenv("GPUCLUST_THREADS", str(threads))
    assert select_backend("auto", 14 * n_rows, work=work).name == chosen
    assert bool(device.launches) == (chosen == "cupy")


def test_importing_the_backend_does_not_import_cupy():
    code = "from gpuclust.backends.cupy import backend, probe, streaming; import sys"
    code += "; sys.exit('cupy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
