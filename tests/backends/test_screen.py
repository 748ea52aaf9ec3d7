"""The wide path gives the exact labels on every backend."""

import numpy as np
import pytest

from gpuclust import KPrototypes
from gpuclust.backends import screen
from gpuclust.backends.arrays import Costs, Rows
from gpuclust.backends.contract import Memo

TROUBLES = ["none", "ties", "near ties", "far", "tiny", "outliers", "one column", "few missing", "missing"]


def troubled_case(trouble, r, k, n=1501):
    rng = np.random.default_rng([r, k])
    numbers = rng.normal(size=(n, r))
    match trouble:
        case "ties":
            numbers = rng.integers(0, 2, (n, r))
        case "far":
            numbers += 3000
        case "tiny":
            numbers *= 1e-21
        case "outliers":
            numbers *= 10.0 ** rng.integers(-6, 7, (n, 1))
        case "one column":
            numbers[:, 0] *= 1e4
    numbers = numbers.astype(np.float32)
    numbers[-1] = 0
    scales = rng.uniform(0.5, 2, r).astype(np.float32) if r % 2 else np.ones(r, np.float32)
    centres = numbers[-k:] * scales
    if trouble == "near ties":
        centres = centres[:3][rng.integers(0, 3, k)] * rng.normal(1, 1e-6, (k, r)).astype(np.float32)
    if "missing" in trouble:
        numbers[rng.random(n) < (0.5 if trouble == "missing" else 0.03), rng.integers(r)] = np.nan
    m = r % 3
    codes = (rng.integers(0, 4, (n, m)) + 4 * np.arange(m)).astype(np.uint8)
    table = np.vstack([rng.integers(-1, 2, (4 * m, k)), np.zeros(k)]).astype(np.float32)
    return Rows(numbers, codes, complete="missing" not in trouble), Costs(centres, scales, table)


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize(("r", "k"), [(65, 16), (132, 37)])
def test_labels_are_those_of_the_exact_costs(backend, trouble, r, k):
    rows, costs = troubled_case(trouble, r, k, n=300)
    assert screen.is_wide(costs)
    rows, costs = backend.hold(rows), backend.upload(costs)
    labels = backend.download((backend.label(rows, costs, Memo()), backend.nearest(rows, costs)[0]))
    np.testing.assert_array_equal(*labels)


def test_an_ordinary_row_has_one_candidate():
    assert np.mean(screen.candidates(np, *troubled_case("none", 130, 40)).sum(axis=1) == 1) > 0.98


@pytest.mark.gpu
@pytest.mark.parametrize("tf32", ["0", "1"])
def test_a_wide_fit_on_the_device_uses_the_product_unless_it_is_too_coarse(device, monkeypatch, tf32):
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", tf32)
    table = np.random.default_rng(0).normal(size=(400, 70))
    on_cpu, on_device = (
        KPrototypes(16, init=table[:16], backend=name).fit(table) for name in ("numpy", "cupy")
    )
    np.testing.assert_array_equal(on_device.labels_, on_cpu.labels_)
    assert any("settle" in name for name in device.launches) == (tf32 == "0")
