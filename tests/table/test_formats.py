import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from gpuclust.errors import InputError
from tests.table.helpers import as_text, assert_same_rows, column_of, fit, fit_column, kinds, read_back

AMOUNTS = [1234.5, -20, 0.25, 1_000_000]


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-20", ".25", "1e6"],
        ["1,234.5", "-20", "0.25", "1,000,000"],
        ["1.234,5", "-20", "0,25", "1.000.000"],
        ["1 234,5", "\N{MINUS SIGN}20", "0,25", "1\N{NO-BREAK SPACE}000\N{NARROW NO-BREAK SPACE}000"],
        ["1'234.5", "20-", "+0.25", "1\N{RIGHT SINGLE QUOTATION MARK}000'000"],
        ["$1,234.50", "($20.00)", "$ 0.25", "US$1,000,000"],
        ["1.234,50 €", "-20 €", "€0,25", "EUR 1.000.000"],
        ["1234.5%", "-20 %", "0.25%", "1000000%"],
        ["₹1,234.5", "-₹20", "₹0.25", "₹10,00,000"],
        ["1234.5", "-20", "0.25", "\N{FULLWIDTH DIGIT ONE}000000"],
        [1234.5, "-20", Decimal("0.25"), 1_000_000],
    ],
)
def test_numbers_are_read_however_they_are_written(cells):
    column, fitted = fit_column(cells)
    assert column.kind == "numeric"
    assert_same_rows(fitted.rows, fit_column(AMOUNTS)[1].rows, atol=0)


@pytest.mark.parametrize(
    ("cells", "context", "first"),
    [
        (["1,234", "2,500", "3,750"], {"decimal": "."}, 1234),
        (["1,234", "2,500", "3,750"], {"decimal": ","}, 1.234),
        (["1,234", "2,500", "3,750"], {"separator": ";"}, 1.234),
        (["1,234", "2,500", "0,750"], {}, 1.234),
        (["1,234", "2,500", "3,750", "987"], {}, 1234),
        (["$1,234", "$2,500", "$3,750"], {}, 1234),
        (["1.234", "2.500", "3.750"], {}, 1.234),
        (["1.234", "2.500", "3.750"], {"decimal": ","}, 1234),
        (["1.234", "2.500", "3.750", "987"], {"separator": ";"}, 1234),
        (["1.234", "2.5", "3.75"], {"separator": ";"}, 1.234),
        ([1.234, "2,5", "3,75", "4,1"], {}, 1.234),
    ],
)
def test_evidence_settles_a_separator(cells, context, first):
    assert read_back(cells, **context)[0] == pytest.approx(first, rel=1e-6)


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["1,234", "2,500", "3,750"], ",", "'x' is ambiguous: '1,234'.*decimal="),
        (["1.234", "2.500", "3.750"], ";", "'x' is ambiguous: '1.234'.*decimal="),
        (["01/01/2024", "01/02/2024", "05/03/2024"], ",", "'x' is ambiguous: '01/02/2024'.*'%m/%d/%Y'"),
    ],
)
def test_an_ambiguous_column_names_the_cell_and_the_fix(cells, separator, message):
    with pytest.raises(InputError, match=message):
        column_of(cells, separator=separator)
    assert column_of(cells, separator=separator, ignore="x").kind == "ignored"
    assert len(column_of(cells, separator=separator, categorical="x").levels) == 3


@pytest.mark.parametrize(
    ("other", "doubtful", "plain"),
    [
        (["0,5", "1,5", "7"], ["1.234", "2.500", "9.750"], [1234, 2500, 9750]),
        (["0,5", "1,5", "7"], ["1,234", "2,500", "9,750"], [1.234, 2.5, 9.75]),
        (["0.5", "1.5", "7"], ["1,234", "2,500", "9,750"], [1234, 2500, 9750]),
        (
            ["12/25/2023", "01/01/2024", "02/01/2024"],
            ["01/02/2024", "01/03/2024", "04/01/2024"],
            ["2024-01-02", "2024-01-03", "2024-04-01"],
        ),
    ],
)
def test_other_columns_are_evidence_in_fit_and_in_predict(other, doubtful, plain):
    frame = pd.DataFrame({"x": doubtful, "other": other})
    expected = fit(frame.assign(x=plain))
    assert_same_rows(fit(frame).rows, expected.rows)
    assert_same_rows(expected.schema.encode(frame).rows, expected.rows)


def test_one_new_row_is_read_in_the_training_format():
    frame = pd.DataFrame({"x": ["1.234", "2,5", "900"], "day": ["01/02/2024", "25/02/2024", "03/03/2024"]})
    fitted = fit(frame)
    assert_same_rows(fitted.schema.encode(frame[:1]).rows, fitted.rows[:1])


def test_a_new_file_may_show_another_format():
    fitted = fit(
        pd.DataFrame({"x": ["1,5", "2,125", "9"], "day": ["01/02/2024", "25/02/2024", "03/04/2024"]})
    )
    new = pd.DataFrame({"x": ["1.5", "2.125", "9"], "day": ["02/01/2024", "02/25/2024", "04/03/2024"]})
    assert_same_rows(fitted.schema.encode(new).rows, fitted.rows)


@pytest.mark.parametrize(
    "date_format",
    [
        *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y", "%Y/%m/%d", "%d-%b-%y"),
        *("%d %B %Y", "%b %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p"),
        *("%Y%m%d", "%d%m%Y", "%m%d%Y", "%d%b%Y", "%Y%m%d%H%M%S", "%Y年%m月%d日", "%A, %B %d, %Y"),
    ],
)
def test_dates_have_one_format_for_the_whole_column(date_format):
    days = pd.date_range("2023-01-02", periods=40, freq="11D")
    assert list(read_back(days.strftime(date_format)).round("min")) == list(days)


def test_two_digit_years_of_birth_lie_in_the_past():
    assert list(read_back(["13/05/55", "14/06/70", "16/07/05"]).year) == [1955, 1970, 2005]


def test_declared_numeric_times_are_seconds_as_text_or_typed():
    for cells in (["9:30", "10:00:30", "15:00"], [datetime.time(9, 30), datetime.time(10, 0, 30), "15:00"]):
        assert read_back(cells, numeric="x") == pytest.approx([34_200, 36_030, 54_000])


def test_a_given_date_format_settles_the_order():
    cells = ["01/02/2024", "01/03/2024", "01/04/2024"]
    assert read_back(cells, date_format="%d/%m/%Y")[0] == pd.Timestamp("2024-02-01")
    assert read_back(cells, date_format="%m/%d/%Y")[0] == pd.Timestamp("2024-01-02")


def test_a_date_in_the_other_order_is_missing_and_not_swapped():
    cells = [*pd.date_range("2024-01-01", periods=60).strftime("%d/%m/%Y"), "12/25/2024", "today"]
    assert column_of(cells).missing == 2


def test_dates_typed_by_a_spreadsheet_mix_with_dates_in_text():
    cells = [datetime.datetime(2024, 2, 1), "25/02/2024", "03/04/2024", datetime.date(2024, 5, 6)]
    assert list(read_back(cells).round("D").strftime("%m-%d")) == ["02-01", "02-25", "04-03", "05-06"]


def test_time_zones_name_the_same_instants():
    frame = pd.DataFrame({"at": pd.date_range("2024-03-01", periods=30, freq="50h", tz="Europe/Oslo")})
    fitted = fit(frame)
    assert_same_rows(fit(as_text(frame)).rows, fitted.rows)
    decoded = fitted.schema.decode(fitted.rows.numbers, fitted.rows.codes)["at"]
    assert list(decoded.dt.round("min")) == list(frame["at"])
    assert str(decoded.dt.tz) == "Europe/Oslo"


@pytest.mark.parametrize(
    "cells", [["1.2.10", "1.3.11", "2.1.12"], ["1-5", "6-10", "11-20"], ["A1", "B2", "C3"]]
)
def test_versions_ranges_and_codes_are_words(cells):
    assert column_of(cells).levels.labels == tuple(cells)


@pytest.mark.parametrize("base", [10**18, 10**19, -(10**18)])
def test_long_integers_in_text_keep_their_last_digits(base):
    steps = [0, 1, 5, 2]
    rows = fit_column([*(str(base + step) for step in steps), "?"])[1].rows
    assert_same_rows(rows, fit_column([*steps, None])[1].rows)


def test_long_codes_stay_different_levels():
    assert len(column_of([str(10**25 + step) for step in range(4)], categorical="x").levels) == 4


def test_infinity_in_text_is_missing_and_reported():
    column, fitted = fit_column(["1", "inf", "2", "-Infinity", "4"])
    assert column.missing == 2
    assert np.isnan(fitted.rows.numbers[[1, 3], 0]).all()
    assert "infinite" in fitted.notes.warnings()[0]


@pytest.mark.parametrize("spelling", ["%Y%m%d", "%d%m%Y", "%Y%m"])
def test_typed_integers_may_be_dates(spelling):
    days = pd.Series(pd.date_range("2021-01-01", periods=30, freq="MS")) + pd.Timedelta(
        days=14 * ("d" in spelling)
    )
    frame = pd.DataFrame({"x": days.dt.strftime(spelling).astype(int)})
    fitted = fit(frame)
    assert kinds(fitted) == {"x": "date"}
    assert_same_rows(fitted.rows, fit(days.to_frame()).rows)
    for new in (frame.astype(float), as_text(frame), days.to_frame("x"), as_text(days.to_frame("x"))):
        assert_same_rows(fitted.schema.encode(new).rows, fitted.rows)
    assert kinds(fit(frame, numeric="x")) == kinds(fit(frame, drop_on_guess=False)) == {"x": "numeric"}


def test_amounts_and_years_are_no_dates(rng):
    for low, high in ((19_000_000, 21_000_000), (190_000, 210_000), (1990, 2025)):
        assert column_of(rng.integers(low, high, 300)).kind == "numeric"


@pytest.mark.parametrize("other", ["%d-%b-%Y", "%B %d, %Y", "%Y-%m-%d", "%d.%m.%Y", "%d/%m/%y"])
def test_dates_in_two_spellings_that_cannot_be_confused(other):
    days = pd.date_range("2021-01-02", periods=200, freq="3D")
    cells = [*days[:120].strftime("%d/%m/%Y"), *days[120:].strftime(other)]
    fitted = fit(pd.DataFrame({"x": cells}))
    assert_same_rows(fitted.rows, fit(days.to_frame()).rows)
    assert_same_rows(fitted.schema.encode(pd.DataFrame({"x": cells[-1:]})).rows, fitted.rows[-1:])


@pytest.mark.parametrize(("thousands", "slip", "separator"), [(",", "2,5", ","), (".", "2.5", ";")])
def test_one_slip_does_not_outvote_the_other_cells(thousands, slip, separator):
    cells = [f"{price:,}".replace(",", thousands) for price in range(900, 1600, 3)]
    assert read_back([*cells, slip], separator=separator)[-2:] == pytest.approx([1599, 2.5], rel=1e-3)
