"""The built wheel works away from the checkout, where nothing can be written but the results."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from gpuclust import datasets

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_holds_every_file_of_the_package(unpacked):
    def files(root):
        paths = (root / "gpuclust").rglob("*.*")
        return {path.relative_to(root) for path in paths if "__pycache__" not in path.parts}

    assert files(unpacked) == files(ROOT)
    assert {".cu", ".typed"} <= {path.suffix for path in files(unpacked)}


def test_a_read_only_install_with_no_home_clusters_reports_and_predicts(unpacked, tmp_path):
    # A file in the place of each cache folder stops even root from writing there.
    for package in {path.parent for path in unpacked.rglob("*.py")}:
        (package / "__pycache__").touch()
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "NUMBA_", "MPL"))
    }
    environment = kept | {"HOME": os.devnull, "PYTHONPATH": str(unpacked)}

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )

    assert python("-c", "import gpuclust; print(gpuclust.__file__)").stdout.startswith(str(unpacked))
    datasets.make_customers(500)[0].to_csv(tmp_path / "in.csv", index=False)
    fit = python("-m", "gpuclust", "cluster", "in.csv", "-oa.csv", "--model=m", "--report=r.html", "--json")
    python("-m", "gpuclust", "predict", "m", "in.csv", "-ob.csv")
    assert json.loads(fit.stdout)["rows"] == 500
    assert "Compiling" in fit.stderr
    assert "image/svg+xml" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
