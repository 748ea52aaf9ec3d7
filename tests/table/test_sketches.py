import numpy as np
import pandas as pd
import pytest

from gpuclust.table.sketches import BINS, Sketch
from tests.table.helpers import (
    assert_same_rows,
    fit,
    kinds,
    mixed_frame,
)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_a_sketch_is_fine_and_the_same_for_any_order_and_split(rng, offset):
    values = np.r_[offset + rng.standard_t(2, 70_000), np.zeros(9), 1e300, np.nan]
    whole, shuffled = Sketch.of(values, None), rng.permutation(values)
    joined = Sketch.of(shuffled[:100], None).join(Sketch.of(shuffled[100:], None))
    np.testing.assert_equal(joined, whole)
    assert BINS / 4 < len(whole.keys) <= BINS
    rounded = np.sort(whole.values().repeat(whole.weights.astype(int)))
    np.testing.assert_allclose(rounded[700:-700] - offset, np.sort(values)[700:-701] - offset, atol=0.02)


@pytest.mark.parametrize("n_rows", [300, 3000, 3 * BINS])
@pytest.mark.parametrize("straighten", [False, True])
def test_the_order_of_the_rows_and_listing_each_twice_change_nothing(rng, n_rows, straighten):
    frame = mixed_frame(n_rows).assign(
        sex=rng.choice(["Male", "male", "F"], n_rows),
        shop=[f"s{each}" for each in rng.zipf(1.6, n_rows) % 300],
        co=np.r_[-999, -999, rng.normal(size=n_rows - 2)],
        spend=rng.lognormal(size=n_rows) * (rng.random(n_rows) < 0.3),
    )
    options = {"order_free": True, "straighten": straighten}
    fitted = fit(frame, **options)
    assert fitted.schema.describe().missing["co"] == 2
    assert (np.fmax.reduce(np.abs(fitted.rows.numbers)) <= fitted.layout.bounds).all()
    for seed, rows in enumerate([rng.permutation(n_rows), np.tile(np.arange(n_rows), 2)], start=1):
        other = fit(frame.iloc[rows], seed=seed, **options)
        assert kinds(other) == kinds(fitted)
        assert other.layout.bounds == fitted.layout.bounds
        assert_same_rows(other.rows, fitted.rows[rows], atol=0)


def test_a_row_number_is_found_when_each_row_is_listed_twice(rng):
    frame = pd.DataFrame({"n": np.arange(200), "x": rng.normal(size=200)})
    assert kinds(fit(pd.concat([frame, frame]), order_free=True))["n"] == "ignored"
