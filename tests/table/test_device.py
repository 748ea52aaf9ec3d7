"""CuPy arrays as tables."""

import numpy as np
import pytest

from gpuclust import KPrototypes
from gpuclust.table.fitting import SAMPLE_ROWS
from tests.table.helpers import fit, kinds


def device_table(n_rows):
    rng = np.random.default_rng(0)
    table = np.c_[rng.standard_t(2, (n_rows, 3)), rng.integers(0, [2, 5, 4], (n_rows, 3)), np.zeros(n_rows)]
    table[::9, [0, 3, 4]] = np.nan
    table[3, 1], table[5:7, 6] = np.inf, (1, 2)
    return table


@pytest.mark.gpu
@pytest.mark.parametrize("scale", ["robust", "zscore"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
def test_a_cupy_array_gives_the_same_rows_on_its_device(scale, dtype):
    table = device_table(2 * SAMPLE_ROWS)
    table = np.nan_to_num(table, posinf=9).astype(dtype) + 10**18 if dtype == "i8" else table.astype(dtype)
    weights = np.arange(len(table)) % 4 if scale == "zscore" else None
    options = {"categorical": 4, "ordinal": 5, "scale": scale}
    host = fit(table, weights, **options)
    import cupy

    fitted = fit(cupy.asarray(table), weights, **options)
    assert kinds(fitted) == kinds(host)
    assert fitted.notes == host.notes
    for rows in (fitted.rows, host.schema.encode(cupy.asarray(table)).rows):
        np.testing.assert_allclose(rows.numbers.get(), host.rows.numbers, atol=1e-6)
        np.testing.assert_array_equal(rows.codes.get(), host.rows.codes)


def test_only_a_sample_of_a_cupy_array_is_read_back(device):
    table = device_table(20 * SAMPLE_ROWS)
    import cupy

    fit(cupy.asarray(table), categorical=4)
    assert sum(device.read_backs) < 1.05 * table[:SAMPLE_ROWS].nbytes


@pytest.mark.gpu
def test_a_cupy_array_gets_cupy_labels():
    groups = np.repeat([0, 1, 2], [120, 100, 80])
    table = np.random.default_rng(0).normal(np.array([[0, 0], [20, 0], [0, 20]])[groups])
    import cupy

    labels = KPrototypes(3, n_init=1).fit(cupy.asarray(table)).labels_
    np.testing.assert_array_equal(labels.get(), groups)
