"""Tables to split, and what it means for two fits to agree."""

from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from gpuclust.datasets import make_mixed_blobs

# Where partitions end, as shares of the rows. A repeated share is an empty partition.
SPLITS = {
    "1": [],
    "3": [0.002, 0.002],
    "16": [0, 0.001, 0.01, 0.01, 0.02, 0.03, 0.3, 0.3, 0.3, 0.31, 0.35, 0.9, 0.95, 0.999, 1],
}


def awkward_table(n_rows):
    """Sorted, so that no partition is like the whole, with gaps, dates, an ID and one late level."""
    table, _ = make_mixed_blobs(n_rows, 4, 3, 2, separation=4.0)
    table = table.sort_values(table.columns[0], ignore_index=True)
    rng = np.random.default_rng(0)
    table.iloc[n_rows // 2 :: 17, 1] = np.nan
    table["colour"] = pd.array(rng.choice(["red", "green", "blue", None], n_rows), "string")
    table.loc[n_rows - 3, "colour"] = "mauve"
    table["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n_rows), "D")
    table["customer_id"] = np.arange(n_rows) * 3
    return table.set_axis(np.arange(n_rows)[::-1] * 2)


def cut(table, shares):
    return [
        table.iloc[start:stop]
        for start, stop in pairwise([0, *(round(s * len(table)) for s in shares), None])
    ]


def as_dask(table, shares):
    parts = cut(table, shares)
    return dd.from_map(
        lambda part: part[0], [[part] for part in parts], meta=table.iloc[:0], enforce_metadata=False
    )


def assert_same_fit(model, expected, labels):
    assert model.n_clusters_ == expected.n_clusters_ > 1
    np.testing.assert_array_equal(labels, expected.labels_)
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-12)
    pd.testing.assert_frame_equal(model.columns_, expected.columns_)
    pd.testing.assert_frame_equal(model.cluster_centers_, expected.cluster_centers_, check_exact=True)
