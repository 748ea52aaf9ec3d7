import numpy as np
import pandas as pd
import pytest

from gpuclust.data import fit_rows
from gpuclust.table.histograms import MOST_ROWS
from gpuclust.table.options import ColumnOptions


def histograms(X, new=None, **options):
    schema, _, _, notes = fit_rows(X, ColumnOptions(**options))
    return (notes if new is None else schema.encode(new).notes).histograms


def test_the_training_rows_fill_ten_bins_evenly():
    X = pd.DataFrame({"x": np.random.default_rng(0).lognormal(size=1000)})
    assert histograms(X).values == pytest.approx([100] * 10, abs=1)


def test_a_common_value_has_a_bin_of_its_own():
    X = pd.DataFrame({"price": [9.99] * 50 + [19.99] * 30 + [49.99] * 20})
    (own,) = np.flatnonzero(histograms(X, numeric="price").values == 50)
    for factor in (0.8, 1.2):
        assert histograms(X, X * factor, numeric="price").values[own] == 0


def test_levels_new_levels_and_blanks_are_counted_apart():
    X = pd.DataFrame({"plan": ["a", "b"] * 10, "size": ["S", "L"] * 10})
    new = pd.DataFrame({"plan": ["a"] * 7 + ["z"] * 2 + [None], "size": ["S"] * 6 + ["XL"] * 3 + [None]})
    found = histograms(X, new, ordinal={"size": ["S", "L"]})
    assert found.values[10:].tolist() == [7, 0]
    assert found.gaps.tolist() == [[3, 2], [1, 1]]


def test_a_large_batch_is_sampled_and_batches_add_up():
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=30_000)})
    both = histograms(X).plus(histograms(X, X[:100]))
    assert (both.n_rows, both.counted) == (30_100, MOST_ROWS + 100)
    assert both.values.sum() == pytest.approx(30_100)
