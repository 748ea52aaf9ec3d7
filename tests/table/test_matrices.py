import numpy as np
import pandas as pd
import pytest

from gpuclust.table import matrices
from tests.table.helpers import assert_same_rows, fit


@pytest.mark.parametrize("options", [{}, {"scale": "zscore"}, {"straighten": True}])
@pytest.mark.parametrize(("width", "dtype"), [(3, "f4"), (7, "f8"), (130, "f4")])
@pytest.mark.parametrize("holder", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_the_compiled_loops_equal_the_array_code(monkeypatch, options, width, dtype, holder):
    table = np.random.default_rng(0).standard_t(3, (5003, width)).astype(dtype)
    table[:, 1] = np.exp(table[:, 1].clip(-5, 5))
    table[::7, 0], table[5, 1], table[-1, 2] = np.nan, -np.inf, 1e6
    table, results = holder(table), []
    for least in (1, 2**40):
        monkeypatch.setattr(matrices, "KERNEL_CELLS", least)
        fitted = fit(table, **options)
        results.append((fitted, fitted.schema.encode(table * 2)))
    (compiled, new), (defined, expected) = results
    assert (compiled.schema, compiled.notes) == (defined.schema, defined.notes)
    assert_same_rows(compiled.rows, defined.rows, atol=0)
    assert_same_rows(new.rows, expected.rows, atol=0)
    assert new.notes == expected.notes
    assert bool(compiled.schema.numeric[1].scaler.knee) == ("straighten" in options)


def test_a_matrix_is_encoded_without_a_look_at_each_column(monkeypatch):
    monkeypatch.setattr("gpuclust.table.frames._cells", None)
    table = np.random.default_rng(0).normal(size=(5000, 40)).astype("f4")
    assert fit(table).rows.numbers.shape == table.shape
