import numpy as np
import pandas as pd
import pytest

from gpuclust.errors import InputError
from tests.table.helpers import (
    assert_same_rows,
    column_of,
    fit,
    fit_column,
    through_json,
)


@pytest.mark.parametrize(
    ("spelling", "prefix", "suffix"),
    [
        *(
            (f"{{}}{unit}", "", unit)
            for unit in (" kg", "cm", " km/h", " m²", "°C", " sq ft", " кг", "円", "㎡", '"', "%")
        ),
        (" {} Sq. Ft.", "", " Sq. Ft."),
        ("{} l/100km", "", " l/100km"),
        ("${}/month", "$", "/month"),
        ("Rs. {}", "₹", ""),
    ],
)
def test_numbers_with_one_unit_are_numbers(rng, spelling, prefix, suffix):
    values = rng.uniform(1, 90, 40).round(1)
    column, fitted = fit_column([spelling.format(value) for value in values])
    assert (column.format.prefix, column.format.suffix) == (prefix, suffix)
    assert (prefix + suffix).strip() in column.reason
    assert_same_rows(fitted.rows, fit_column(values)[1].rows, atol=0)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1 year", "2 years", "10+ years", "3 Years"], [1, 2, 10, 3]),
        (["1,5 kg", "2,25 kg", "7 kg", "3"], [1.5, 2.25, 7, 3]),
        (["900", "1.2k", "15K", "2M", "35", "4k"], [900, 1200, 15e3, 2e6, 35, 4e3]),
        (["€500K", "€1.5M", "€0", "€2M", "€75K", "€3K"], [5e5, 1.5e6, 0, 2e6, 75e3, 3e3]),
        (["85 Lac", "1.2 Cr", "42 Lac"], [85e5, 1.2e7, 42e5]),
        (["3万", "1.5万", "8000", "12万", "500", "2万"], [3e4, 1.5e4, 8e3, 12e4, 500, 2e4]),
        (["12 m", "13", "15 m", "9 m"], [12, 13, 15, 9]),
        (["١٢", "٣٤", "٥"], [12, 34, 5]),  # noqa: RUF001
        ([f"{10**power:,}+" for power in range(11)], [10**power for power in range(11)]),
    ],
)
def test_spellings_and_magnitudes_make_one_scale(cells, values):
    assert_same_rows(fit_column(cells)[1].rows, fit_column(values)[1].rows)


@pytest.mark.parametrize("spellings", [("{} kg", "{} lb"), ("${}", "€{}"), ("{} m", "{} km")])
def test_mixed_units_are_no_scale(rng, spellings):
    cells = [rng.choice(spellings).format(value) for value in rng.integers(1, 60, 400)]
    assert "different units" in column_of(cells).reason
    with pytest.raises(InputError, match="not numeric: it holds numbers in"):
        column_of(cells, numeric="x")


def test_a_rare_other_unit_is_missing_and_reported():
    frame = pd.DataFrame({"x": [f"{value} kg" for value in range(20, 60)] + ["90 lb"]})
    fitted = fit(frame)
    assert "1 in 'x'" in fitted.notes.warnings()[0]
    rows, notes = through_json(fitted.schema).encode(pd.DataFrame({"x": ["20KG", "21", "90 lb"]}))
    assert_same_rows(rows, fitted.rows[np.array([0, 1, 40])])
    assert "1 in 'x'" in notes.warnings()[0]


@pytest.mark.parametrize(
    "values",
    [
        ["3G", "4G", "5G"],
        ["1st", "2nd", "3rd", *(f"{place}th" for place in range(4, 12))],
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABCDEF"],
        [f"{number} Elm Road" for number in range(1, 12)],
        [f"{number}N20" for number in range(1, 12)],
        ["0", "1", "2", "3+"],
    ],
)
def test_names_that_start_with_a_number_stay_words(values):
    assert column_of(values * 5).levels.labels == tuple(values)


def test_without_guessing_a_unit_makes_words():
    assert column_of(["1 kg", "2 kg", "5 kg"], drop_on_guess=False).kind == "categorical"
