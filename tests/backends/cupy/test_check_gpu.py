"""scripts/check_gpu.py, as far as it can run without a GPU."""

import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

from gpuclust.backends.cupy.backend import CupyBackend
from scripts import check_gpu
from scripts.benchmarks import gpu
from tests.simulator import simulated_gpu


def test_without_a_gpu_it_says_why_and_writes_nothing(tmp_path):
    run = subprocess.run(
        [sys.executable, check_gpu.__file__],
        cwd=tmp_path,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 2
    assert run.stderr.startswith("Nothing was checked: ")
    assert not list(tmp_path.iterdir())


def test_it_runs_from_end_to_end_on_the_simulator(device, tmp_path):
    options = [
        "--most-rows",
        "300",
        "--seconds",
        "3000",
        "-k",
        "a_small_segment",
        "-o",
        tmp_path / "gpu.json",
    ]
    subprocess.run(
        [sys.executable, "-m", "tests.simulator", check_gpu.__file__, *options], cwd=check_gpu.ROOT
    )
    checks = json.loads((tmp_path / "gpu.json").read_text())["checks"]
    for name in gpu.TIMINGS:
        assert (checks[name]["status"], checks[name].get("rows")) == ("passed", 300), checks[name]
    assert (checks["tests"]["status"], checks["tests"]["tests"]) == ("passed", 1)
    assert checks["crossover, default"]["estimated_rows"] is None


def test_the_one_hot_baseline_finds_the_means_and_sums_no_column_in_one_block(device):
    xp = CupyBackend().xp
    points = xp.asarray(np.float32([[0, 0], [0, 2], [9, 9]]))
    assert gpu.one_hot_pass(xp, points, points[1:]).tolist() == [[0, 1], [9, 9]]
    assert device.launches.count("cublas gemm") == 3


def test_a_timing_too_large_for_the_card_is_skipped(capsys):
    with simulated_gpu(memory=1000):
        gpu.main("block sums", 10**9)
    assert "skipped" in json.loads(capsys.readouterr().out)


def test_flash_kmeans_gets_the_padded_one_hot_matrix(device, monkeypatch):
    shapes = []

    def batch_kmeans(points, n_clusters, max_iters, tol):
        shapes.append(points.shape)
        return None, None, max_iters

    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(from_dlpack=lambda array: array))
    flash_kmeans = SimpleNamespace(batch_kmeans_Euclid=batch_kmeans, __spec__=object())
    monkeypatch.setitem(sys.modules, "flash_kmeans", flash_kmeans)
    assert "2x flash-kmeans" in gpu.time_pass(CupyBackend(), 600)["met"]
    assert set(shapes) == {(1, 600, 128)}


@pytest.mark.parametrize(("status", "code"), [("passed", 0), ("timed out", 1)])
def test_the_report_names_the_card_and_every_check(device, monkeypatch, tmp_path, status, code):
    monkeypatch.setattr(check_gpu, "run", lambda *_: {"status": status, "output": 'noise\n{"rows": 1}\n'})
    monkeypatch.setattr(check_gpu.shutil, "which", str)
    assert check_gpu.main(["-o", str(tmp_path / "new" / "gpu.json")]) == code
    report = json.loads((tmp_path / "new" / "gpu.json").read_text())
    assert report["device"].startswith("Simulated GPU")
    assert list(report["checks"]) == ["tests", *check_gpu.SANITIZER_TOOLS, *gpu.TIMINGS]


@pytest.mark.parametrize(
    ("body", "status"), [("pass", "passed"), ("assert False", "failed"), ("pytest.skip()", "failed")]
)
def test_tests_pass_only_if_some_ran(monkeypatch, tmp_path, body, status):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "test_gpu.py").write_text(f"import pytest\n@pytest.mark.gpu\ndef test_it(): {body}")
    (tmp_path / "tests" / "conftest.py").write_text("from tests.conftest import pytest_ignore_collect")
    monkeypatch.setenv("PYTHONPATH", str(check_gpu.ROOT))
    (tmp_path / "tests" / "test_other.py").write_text("import a_package_that_is_absent")
    monkeypatch.setattr(check_gpu, "ROOT", tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    result = check_gpu.run_tests("", time.monotonic() + 300)
    assert (result["status"], result["tests"]) == (status, 1)


def test_a_command_is_stopped_at_the_deadline():
    result = check_gpu.run([sys.executable, "-c", "import time; time.sleep(600)"], time.monotonic())
    assert result["status"] == "timed out"
