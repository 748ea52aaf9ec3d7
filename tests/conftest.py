import os
import re
from pathlib import Path

import pytest

from gpuclust.backends.contract import Backend
from gpuclust.backends.selection import select_backend
from tests.simulator import driver, simulated_gpu

driver.install()  # before anything imports CuPy. The machine still has no GPU until a test asks for one.

BACKENDS = ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)]
USES_A_GPU = re.compile(r"def \w+\([^)]*\b(backend|backend_name|cuda)\b|mark\.gpu")


def pytest_ignore_collect(collection_path, config):
    """``-m gpu`` imports only the files that have such tests: a GPU machine may lack what the others need."""
    if config.option.markexpr == "gpu":
        files = collection_path.rglob("test_*.py") if collection_path.is_dir() else [collection_path]
        if not any(file.suffix == ".py" and USES_A_GPU.search(file.read_text()) for file in files):
            return True
    return None


@pytest.fixture(autouse=True)
def _gpu(request):
    """A test marked `gpu` gets the real GPU, or else a simulated one."""
    if request.node.get_closest_marker("gpu") and not driver.has_real_gpu():
        request.getfixturevalue("device")


@pytest.fixture
def device():
    """A simulated GPU, which keeps records. Beside a real one, the test skips."""
    with simulated_gpu() as simulated:
        yield simulated


@pytest.fixture(params=BACKENDS)
def backend_name(request):
    return request.param


@pytest.fixture(params=[*BACKENDS, "plain-numpy", pytest.param("plain-cupy", marks=pytest.mark.gpu)])
def backend(request):
    """Each tuned backend, and the plain contract on its arrays."""
    tuned = select_backend(request.param.removeprefix("plain-"), cells=0)
    return Backend(tuned.xp) if request.param.startswith("plain-") else tuned


@pytest.fixture(scope="session")
def uci_dir():
    if "GPUCLUST_DATA" not in os.environ:
        pytest.skip("GPUCLUST_DATA does not name a folder of UCI data sets")
    folder = Path(os.environ["GPUCLUST_DATA"])
    return folder / "uci" if (folder / "uci").is_dir() else folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under GPUCLUST_NO_SKIPS, which CI sets, no test may skip."""
    report = yield
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and os.environ.get("GPUCLUST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped where nothing may skip: {report.longrepr}"
    return report
