import io
import json

import numpy as np
import pandas as pd

from gpuclust.data import fit_rows
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema


def fit(table, sample_weight=None, **options):
    return fit_rows(table, ColumnOptions(**options), sample_weight)


def fit_column(values, name="x", separator=None, **options):
    """Fit one column, beside a flag that keeps the table usable. Returns the column and the fit."""
    frame = pd.DataFrame({name: values, "flag": np.arange(len(values)) % 2})
    frame.attrs["separator"] = separator
    fitted = fit(frame, **options)
    return fitted.schema.columns[0], fitted


def column_of(values, **options):
    return fit_column(values, **options)[0]


def read_back(values, **options):
    """What a numeric or date column was read as."""
    column, fitted = fit_column(values, scale="zscore", **options)
    assert column.kind in ("numeric", "date"), column.reason
    return column.decode(fitted.rows.numbers[:, 0])


def as_text(frame):
    """The frame as its CSV file is read: every cell text, and empty ones missing."""
    file = io.StringIO(frame.to_csv(index=False))
    return pd.read_csv(file, dtype="string[pyarrow]", keep_default_na=False, na_values=[""])


def mixed_frame(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "customer_id": rng.permutation(n_rows) * 7 + 1000,
            "age": rng.integers(18, 80, n_rows),
            "income": rng.lognormal(10, 0.5, n_rows).round(2),
            "member": rng.random(n_rows) < 0.3,
            "flag": rng.integers(0, 2, n_rows).astype(float),
            "city": rng.choice(["Oslo", "Lima", "NA", "None", "São Paulo"], n_rows),
            "zip": rng.choice(["02134", "10001", "00501", "94110"], n_rows),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
            "waited": pd.to_timedelta(rng.integers(0, 200_000, n_rows), "s"),
            "email": [f"user{row}@example.com" for row in range(n_rows)],
        }
    )
    for name in ("income", "flag", "city", "joined"):
        frame[name] = frame[name].mask(rng.random(n_rows) < 0.1)
    return frame


def assert_same_rows(left, right, atol=1e-6):
    np.testing.assert_allclose(left.numbers, right.numbers, rtol=0, atol=atol)
    np.testing.assert_array_equal(left.codes, right.codes)


def kinds(fitted):
    return {column.name: column.kind for column in fitted.schema.columns}


def through_json(schema):
    return Schema.from_dict(json.loads(json.dumps(schema.to_dict(), allow_nan=False)))
