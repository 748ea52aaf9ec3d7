import os
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from gpuclust.backends.contract import Backend
from gpuclust.backends.selection import select_backend

DEVICES = [
    "numpy",
    pytest.param("emulated", marks=pytest.mark.emulated),
    pytest.param("gpu", marks=pytest.mark.gpu),
]


@contextmanager
def running_on(device):
    """Yield the `backend=` argument that reaches this device."""
    if device == "gpu":
        from gpuclust.backends.cupy.probe import unavailable_reason

        if reason := unavailable_reason():
            pytest.skip(reason)
    if device == "emulated":
        from tests.standins import emulated_cupy
    with emulated_cupy() if device == "emulated" else nullcontext():
        yield "numpy" if device == "numpy" else "cupy"


@pytest.fixture(params=DEVICES)
def backend_name(request):
    with running_on(request.param) as name:
        yield name


@pytest.fixture(
    params=[
        *DEVICES,
        "plain-numpy",
        pytest.param("plain-emulated", marks=pytest.mark.emulated),
        pytest.param("plain-gpu", marks=pytest.mark.gpu),
    ]
)
def backend(request):
    """Each tuned backend, and the plain contract on its arrays."""
    with running_on(request.param.removeprefix("plain-")) as name:
        tuned = select_backend(name, cells=0)
        yield Backend(tuned.xp) if request.param.startswith("plain-") else tuned


@pytest.fixture(scope="session")
def uci_dir():
    if "GPUCLUST_DATA" not in os.environ:
        pytest.skip("GPUCLUST_DATA does not name a folder of UCI data sets")
    folder = Path(os.environ["GPUCLUST_DATA"])
    return folder / "uci" if (folder / "uci").is_dir() else folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Under GPUCLUST_NO_SKIPS, which CI sets, only a test that needs a GPU may skip."""
    report = yield
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and os.environ.get("GPUCLUST_NO_SKIPS") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"Skipped where nothing may skip: {report.longrepr}"
    return report
