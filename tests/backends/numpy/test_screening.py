"""The screen saves work and changes no label."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.contract import Memo
from gpuclust.backends.numpy import screening, turned
from gpuclust.backends.selection import cpu_backend
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Columns, Statistics
from tests.backends.test_screen import TROUBLES, troubled_case


@pytest.fixture(autouse=True)
def always_screen(monkeypatch):
    monkeypatch.setattr(screening, "X86", True)
    monkeypatch.setattr(turned, "MOST_COLUMNS", 0)
    for name in ("LEAST_COLUMNS", "LEAST_STEPS_A_ROW", "LEAST_STEPS"):
        monkeypatch.setattr(screening, name, 1)


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize(("r", "k"), [(1, 5), (8, 16), (21, 40), (130, 33), (300, 7)])
def test_the_screen_gives_the_exact_labels(trouble, r, k):
    rows, costs = troubled_case(trouble, r, k)
    assert screening.Screen.of(rows, costs) is not None
    backend = cpu_backend()
    np.testing.assert_array_equal(backend.label(rows, costs, Memo()), backend.nearest(rows, costs)[0])


def test_the_screen_settles_nearly_all_rows_of_an_ordinary_table_by_itself():
    rows, costs = troubled_case("none", 128, 64)
    backend = cpu_backend()
    bounds = backend._nearest(rows, costs, exact=False)[1]
    lowest = backend.nearest(rows, costs)[1]
    assert np.mean((bounds >= lowest) & (bounds < lowest + 1)) > 0.9


def test_screened_passes_that_skip_settled_rows_equal_exact_ones():
    rng, backend, k = np.random.default_rng(0), cpu_backend(), 19
    numbers = rng.normal(size=(30, 9))[rng.integers(0, 30, 20_000)] * 2 + rng.normal(size=(20_000, 9))
    rows = Rows(numbers.astype(np.float32), np.empty((20_000, 0), np.uint8), complete=True)
    columns = Columns(layout := Layout.of(rows, ()))
    measure = Measure("frequency", columns, np.ones(9), np.empty(0))
    prototypes, memo = Statistics.of_rows(rows[:k], columns), Memo()
    for _ in range(30):
        costs = measure.costs(prototypes)
        tally, exact = backend.assign(rows, costs, layout, memo).tally, backend.nearest(rows, costs)[0]
        np.testing.assert_array_equal(tally, backend.accumulate(rows, exact, k, layout))
        np.testing.assert_array_equal(backend.label(rows, costs, memo), exact)
        prototypes = Statistics.of_tally(tally, columns)
    assert len(memo.state.bounds.slack)
    moved = measure.costs(prototypes[::-1])
    np.testing.assert_array_equal(backend.label(rows, moved, memo), backend.nearest(rows, moved)[0])


FIT = """
import zlib, numpy as np, gpuclust
rng = np.random.default_rng(0)
table = np.hstack([rng.normal(size=(30_000, 21)), rng.integers(0, 2, (30_000, 2))])
model = gpuclust.KPrototypes(70, n_init=1, max_iter=8).fit(table, sample_weight=rng.random(30_000) ** 40)
print(zlib.crc32(model.labels_), model.inertia_.hex())
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for older x86 processors")
def test_older_processors_give_the_same_fit():
    def fit(**target):
        command, environment = [sys.executable, "-c", FIT], os.environ | target
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    avx2 = fit(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx,+avx2,+fma")
    assert avx2 == fit(NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="") == fit()
