"""CuPy arrays as tables."""

import numpy as np
import pytest

from gpuclust import KPrototypes
from gpuclust.table.fitting import SAMPLE_ROWS
from gpuclust.table.sketches import Sketch
from tests.table.helpers import fit, kinds


def device_table(n_rows):
    rng = np.random.default_rng(0)
    table = np.c_[rng.standard_t(2, (n_rows, 3)), rng.integers(0, [2, 5, 4], (n_rows, 3)), np.zeros(n_rows)]
    table[::9, [0, 3, 4]] = np.nan
    table[3, 1], table[5:7, 6] = np.inf, (1, 2)
    return table


@pytest.mark.gpu
@pytest.mark.parametrize("scale", ["robust", "zscore"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8"])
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
    assert fitted.schema.level_counts == host.schema.level_counts
    for rows in (fitted.rows, host.schema.encode(cupy.asarray(table)).rows):
        np.testing.assert_allclose(rows.numbers.get(), host.rows.numbers, atol=1e-6)
        np.testing.assert_array_equal(rows.codes.get(), host.rows.codes)


@pytest.mark.gpu
@pytest.mark.parametrize("order", ["C", "F"])
def test_new_rows_are_straightened_and_compared_as_on_the_host(order):
    import cupy

    table = device_table(2 * SAMPLE_ROWS)
    table[:, 2] = np.exp(3 * np.random.default_rng(0).normal(size=len(table)))
    schema = fit(table, categorical=[3, 4], straighten=True).schema
    assert any(feature.scaler.knee for feature in schema.numeric)
    new = 3 * table[::-1]
    (rows, notes), (host_rows, host_notes) = (schema.encode(xp.array(new, order=order)) for xp in (cupy, np))
    np.testing.assert_allclose(rows.numbers.get(), host_rows.numbers, rtol=1e-6)
    np.testing.assert_array_equal(rows.codes.get(), host_rows.codes)
    assert notes.warnings() == host_notes.warnings() != []
    for name, counts in notes.columns.items():
        assert counts == pytest.approx(host_notes.columns[name])


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", "f4", "?"])
def test_a_column_has_the_levels_that_it_has_on_the_host(dtype):
    import cupy

    rng = np.random.default_rng(0)
    column = np.r_[-0.0, 0, -1, rng.integers(-700, 700, 20_000) * (rng.random(20_000) < 0.3)]
    table = (column if dtype == "f4" else column.astype(int)).astype(dtype)[:, None]
    weights = rng.integers(1, 3, len(table)) / 4
    on_device, host = (fit(xp.asarray(table), weights, categorical=0) for xp in (cupy, np))
    assert on_device.schema.columns[0].levels == host.schema.columns[0].levels
    np.testing.assert_array_equal(on_device.rows.codes.get(), host.rows.codes)


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "weighted"), [("f8", True), ("f4", False), ("i4", False)])
def test_a_columns_sketch_is_the_hosts(dtype, weighted):
    import cupy

    rng = np.random.default_rng(0)
    column = (1000 * rng.standard_t(2, 70_000)).astype(dtype)
    column[:4] = (-0.0, 0, np.nan, -np.inf) if dtype != "i4" else 0
    weights = rng.integers(1, 4, len(column)) / 2 if weighted else None
    on_device = Sketch.of(cupy.asarray(column), cupy.asarray(weights) if weighted else None)
    np.testing.assert_equal(tuple(on_device), tuple(Sketch.of(column, weights)))


def test_a_cupy_array_is_read_by_our_kernels_in_bounded_memory(device):
    import cupy

    table = cupy.asarray(device_table(30 * SAMPLE_ROWS))
    device.reset()
    rows = fit(table, categorical=[3, 4, 5]).rows
    sample_bytes = table[:SAMPLE_ROWS].nbytes
    assert sum(device.read_backs) < 1.2 * sample_bytes
    assert device.peak_bytes < table.nbytes + rows.numbers.nbytes + rows.codes.nbytes + 1.5 * sample_bytes
    theirs = [name for name in device.launches if name.startswith(("cupy", "cub", "thrust"))]
    assert theirs == ["cupy_take"] * 3  # the sample's cells, then the numbers and codes of the histograms


@pytest.mark.gpu
def test_a_cupy_array_gets_cupy_labels():
    groups = np.repeat([0, 1, 2], [120, 100, 80])
    table = np.random.default_rng(0).normal(np.array([[0, 0], [20, 0], [0, 20]])[groups])
    import cupy

    labels = KPrototypes(3, n_init=1).fit(cupy.asarray(table)).labels_
    np.testing.assert_array_equal(labels.get(), groups)
