import numpy as np
import pandas as pd
import pytest

from gpuclust import KPrototypes
from tests.table.helpers import (
    as_text,
    assert_same_rows,
    column_of,
    fit,
    through_json,
)

DRAWS = {
    "sensor": lambda rng: rng.normal(15, 8, 400).round(1),
    "item": lambda rng: rng.integers(1, 6, 400),
    "item of 7": lambda rng: rng.integers(1, 8, 400),
    "flag": lambda rng: rng.integers(0, 2, 400),
    "amount": lambda rng: rng.lognormal(4, 1, 400).round(2),
    "days": lambda rng: rng.integers(1, 800, 400),
    "age": lambda rng: rng.integers(18, 99, 400),
    "count": lambda rng: rng.poisson(2, 400),
    "prices": lambda rng: rng.choice([9, 19, 29, 49], 400),
}


def with_values(rng, draw, values):
    cells = DRAWS[draw](rng).astype(float)
    cells[:40] = np.resize(values, 40)
    return cells


@pytest.mark.parametrize(
    ("draw", "codes"),
    [
        *(("sensor", codes) for codes in ([-999], [-200], [9999], [999.9], [-99.9], [-9999, 9999])),
        *(
            ("item", codes)
            for codes in (
                [99],
                [9],
                [-1],
                [8, 9],
                [97, 98, 99],
                [-9, -8, -7],
                [-1, 99],
                [77, 88, 99],
                [77, 88],
            )
        ),
        *(("amount", codes) for codes in ([-1], [99999], [-999, -1])),
        ("days", [-1]),
        ("age", [999]),
        ("flag", [9]),
    ],
)
def test_a_code_is_missing_in_training_and_in_new_rows(rng, draw, codes):
    frame = pd.DataFrame({"x": with_values(rng, draw, codes), "other": rng.random(400)})
    expected = fit(frame.assign(x=frame.x.mask(frame.index < 40))).rows
    for table in (frame, as_text(frame), frame.to_numpy("f4")):
        fitted = fit(table)
        assert f"{codes[0]}" in fitted.schema.columns[0].reason
        assert fitted.schema.columns[0].missing == 40
        assert_same_rows(fitted.rows, expected, atol=1e-5)
        assert_same_rows(through_json(fitted.schema).encode(table).rows, fitted.rows, atol=0)
    assert fit(frame, numeric="x").rows.complete
    assert fit(frame, drop_on_guess=False).rows.complete


@pytest.mark.parametrize(
    ("draw", "values"),
    [
        ("amount", [0]),
        ("amount", [499]),
        ("sensor", [499]),
        ("sensor", np.arange(-1020, -980)),
        ("amount", -5000 + 37.5 * np.arange(40)),
        ("age", [99]),
        ("count", [-1]),
        ("flag", [-1]),
        ("prices", [99]),
        ("item of 7", [9]),
        ("sensor", [-999, *range(39)]),
    ],
)
def test_a_real_value_stays(rng, draw, values):
    assert column_of(with_values(rng, draw, values)).missing == 0


def test_a_balanced_scale_and_a_top_price_stay(rng):
    assert column_of(rng.choice([-2, -1, 1, 2], 200)).missing == 0
    assert column_of(np.r_[rng.uniform(5, 40, 200), [99.99] * 20], name="unit_price").missing == 0


def test_columns_bear_each_other_out(rng):
    items = np.transpose([with_values(rng, "item of 7", [9]) for _ in range(3)])
    assert fit(items).schema.describe().missing.tolist() == [40] * 3
    pair = np.transpose([with_values(rng, "item", [-1]), with_values(rng, "count", [-1])])
    assert fit(pair).schema.describe().missing.tolist() == [40] * 2


def test_returns_are_no_codes(rng):
    assert column_of(np.r_[rng.integers(1, 25, 400), [-1, -2] * 5]).missing == 0


@pytest.mark.parametrize("placeholder", ["9999-12-31", "9999-12-31 23:59:59", "1900-01-01", "1970-01-01"])
def test_placeholder_dates_are_missing(placeholder):
    days = pd.Series([*pd.date_range("2020-01-01", periods=50, freq="9D").astype(str), *[placeholder] * 9])
    for cells in (days, pd.to_datetime(days, format="ISO8601")):
        assert column_of(cells).missing == 9
    assert column_of([*pd.date_range("1970-01-01", periods=50).astype(str), "1970-01-01"]).missing == 0


def test_the_summary_names_the_codes(rng):
    frame = pd.DataFrame({"temp": with_values(rng, "sensor", [-999]), "other": rng.random(400)})
    assert "Read -999 as missing (temp)." in str(KPrototypes(2).fit(frame).profile())
