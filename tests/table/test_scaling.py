from collections import namedtuple

import numpy as np
import pytest

from gpuclust.table.scaling import robust_scale
from tests.table.helpers import fit

Scale = namedtuple("Scale", "centre spread low high")


def scale_of(*parts, weights=None):
    values = np.sort(np.concatenate(parts))
    weights = np.ones(len(values)) if weights is None else weights
    centre, spread, low, high = robust_scale(values[None], weights[None], np.array([True]))[:, 0]
    return Scale(centre, spread, centre + low * spread, centre + high * spread)


def limits_in_sd(scale):
    return (scale.centre - scale.low) / scale.spread, (scale.high - scale.centre) / scale.spread


@pytest.mark.parametrize("n", [12, 50, 4000])
def test_one_typo_does_not_set_the_scale(rng, n):
    values = rng.normal(size=n)
    scale = scale_of(values, [1e9])
    assert scale.spread == pytest.approx(values.std(), rel=0.3)
    assert limits_in_sd(scale) == pytest.approx((3, 3))


@pytest.mark.parametrize("side", [-1, 1])
def test_a_distant_segment_is_not_clipped(rng, side):
    segment = side * rng.normal(10, 0.5, 20)
    scale = scale_of(rng.normal(size=3980), segment)
    assert scale.low < segment.min() < segment.max() < scale.high
    assert limits_in_sd(scale)[side < 0] == pytest.approx(3)


def test_a_very_distant_segment_weighs_as_much_as_the_other_rows(rng):
    scale = scale_of(rng.normal(size=3980), rng.normal(1e4, 100, 20))
    assert 20 / 4000 * limits_in_sd(scale)[1] ** 2 == pytest.approx(1)


def test_sentinels_long_tails_and_rare_amounts_are_clipped(rng):
    for parts in (
        (rng.normal(size=3980), np.full(20, 99_999.0)),
        (rng.lognormal(size=4000),),
        (np.zeros(3980), rng.normal(100, 5, 20)),
    ):
        assert limits_in_sd(scale_of(*parts)) == pytest.approx((3, 3))


def test_whole_weights_equal_repeated_values(rng):
    values = np.sort(np.append(rng.normal(size=1000), rng.normal(12, 0.5, 6)))
    weights = rng.integers(1, 4, len(values))
    assert scale_of(values, weights=weights.astype(float)) == pytest.approx(scale_of(values.repeat(weights)))


def test_equal_fractional_weights_change_nothing(rng):
    values = np.sort(rng.lognormal(size=40))
    assert scale_of(values, weights=np.full(40, 0.025)) == pytest.approx(scale_of(values))


def test_straightening_bends_only_long_tails_and_decodes_back(rng):
    table = np.c_[rng.lognormal(3, 1, 3000), rng.normal(50, 5, 3000), -rng.lognormal(3, 1, 3000)]
    table[0, 1] = 1e9
    fitted = fit(table, straighten=True)
    assert [column.scaler.knee > 0 for column in fitted.schema.columns] == [True, False, False]
    assert fitted.notes.clipped_rows == 0
    assert 20 < fitted.rows.numbers[0, 1] <= fitted.layout.bounds[1] < 25
    assert (np.abs(fitted.rows.numbers).max(axis=0) <= fitted.layout.bounds).all()
    np.testing.assert_allclose(fitted.schema.decode(fitted.rows.numbers, fitted.rows.codes), table, rtol=1e-4)


@pytest.mark.parametrize("straighten", [False, True])
def test_deciles_are_encoded_values(rng, straighten):
    fitted = fit(rng.lognormal(size=(1000, 1)), straighten=straighten)
    deciles = np.sort(fitted.rows.numbers[:, 0])[99:900:100]
    np.testing.assert_allclose(fitted.schema.columns[0].scaler.deciles, deciles, atol=1e-6)


@pytest.mark.parametrize("straighten", [False, True])
def test_rating_scales_and_ordinals_are_never_clipped(rng, straighten):
    stars = rng.choice(5, 2000, p=[0.005, 0.005, 0.01, 0.08, 0.9]) + 1
    table = np.c_[stars, 2 * rng.permutation(stars), 7 * rng.permutation(stars)]
    fitted = fit(table, ordinal=2, straighten=straighten)
    assert fitted.notes.clipped_rows == 0
    np.testing.assert_allclose(fitted.rows.numbers[:, 0], (stars - stars.mean()) / stars.std(), rtol=1e-5)
    assert fit(table, drop_on_guess=False).notes.clipped_rows > 0


def test_a_rare_count_is_no_rating(rng):
    assert fit(np.r_[np.zeros(1990), rng.integers(1, 5, 10)][:, None]).notes.clipped_rows == 10


def test_one_row_in_other_units_is_far_though_the_column_is_bent(rng):
    schema = fit(rng.lognormal(size=(1000, 1)), straighten=True).schema
    assert schema.columns[0].scaler.knee
    assert [schema.encode([[value]]).notes.columns[0].far for value in (30.0, 1000.0)] == [0, 1]
