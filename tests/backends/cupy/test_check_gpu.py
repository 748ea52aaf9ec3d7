"""scripts/check_gpu.py, as far as it can run without a GPU."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from types import SimpleNamespace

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


@pytest.mark.parametrize("name", gpu.TIMINGS)
def test_each_timing_runs_at_toy_size(device, monkeypatch, capsys, name):
    monkeypatch.setitem(gpu.TIMINGS, name, partial(gpu.TIMINGS[name], n_rows=600))
    gpu.main(name)
    result = json.loads(capsys.readouterr().out)
    assert result["rows"] == 600
    assert {type(met) for met in result["met"].values()} == {bool}


def test_a_timing_too_large_for_the_card_is_skipped(capsys):
    with simulated_gpu(memory=1000):
        gpu.main("block sums")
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
    assert list(report["checks"]) == [*gpu.TIMINGS, "tests", *check_gpu.SANITIZER_TOOLS]


@pytest.mark.parametrize(
    ("body", "status"), [("pass", "passed"), ("assert False", "failed"), ("pytest.skip()", "failed")]
)
def test_tests_pass_only_if_some_ran(monkeypatch, tmp_path, body, status):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "test_gpu.py").write_text(f"import pytest\n@pytest.mark.gpu\ndef test_it(): {body}")
    (tmp_path / "tests" / "test_other.py").write_text("import a_package_that_is_absent")
    monkeypatch.setattr(check_gpu, "ROOT", tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    result = check_gpu.run_tests(time.monotonic() + 300)
    assert (result["status"], result["tests"]) == (status, 1)


def test_a_command_is_stopped_at_the_deadline():
    result = check_gpu.run([sys.executable, "-c", "import time; time.sleep(600)"], time.monotonic())
    assert result["status"] == "timed out"
