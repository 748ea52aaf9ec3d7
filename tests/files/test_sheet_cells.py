import datetime

import openpyxl
import pytest

from gpuclust.files.reading import read_table
from gpuclust.files.writing import write_table
from tests.files.helpers import saved

DAY = datetime.datetime(2024, 1, 31)


@pytest.fixture
def written(file, tmp_path):
    """The values and formats of the cells that a column of a CSV file becomes."""

    def write(texts, separator=","):
        table = read_table(file(saved([["n", "x"], *enumerate(texts)], separator)), header_row=1)
        write_table(tmp_path / "out.xlsx", [table])
        return [
            (cell.value, cell.number_format)
            for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["B"][1:]
        ]

    return write


@pytest.mark.parametrize(
    ("text", "value", "code"),
    [
        ("12", 12, "General"),
        ("-1.5", -1.5, "General"),
        ("1.10", 1.1, "0.00"),
        ("0.30000000000000004", 0.1 + 0.2, "General"),
        ("123456789012", 123456789012, "0"),
        ("1.5e-07", 1.5e-7, "0.0E+00"),
        ("$1,234.50", 1234.5, '"$"#,##0.00'),
        ("-$5", -5, '"$"0'),
        ("($5.00)", -5, r'"$"0.00;\("$"0.00\)'),
        ("1.234,5 €", 1234.5, '#,##0.0" €"'),
        ("12.3%", 0.123, "0.0%"),
        ("2024-01-31", DAY, "yyyy-mm-dd"),
        ("2024-01-31T09:30:00", DAY.replace(hour=9, minute=30), "yyyy-mm-dd hh:mm:ss"),
    ],
)
def test_a_number_or_date_is_one_and_shows_as_it_was_written(written, text, value, code):
    assert written([text, text, "n/a", "ask", ""]) == [(value, code)] * 2 + [
        ("n/a", "General"),
        ("ask", "General"),
        (None, "General"),
    ]


@pytest.mark.parametrize(
    "texts",
    [
        ["007", "120"],
        ["1234567890123456", "1"],
        ["+4930123", "+4940123"],
        ["1,234", "2,345"],
        ["Q1", "Q2"],
        ["true", "false"],
        ["1", "a", "b"],
        ["0.1234567890123456789"],
        ["1e999"],
        ["1899-01-01"],
        ["2024-01-31 09:30:00+01:00"],
        ["2024-01-31 09:30:00.123456"],
        ["01/02/2024"],
    ],
)
def test_what_would_lose_something_stays_text(written, texts):
    assert [value for value, _ in written(texts)] == texts


def test_a_cell_keeps_its_own_unit_or_lack_of_one(written):
    assert written(["$5", "$6", "€7", "-999"]) == [
        (5, '"$"0'),
        (6, '"$"0'),
        ("€7", "General"),
        (-999, "General"),
    ]


def test_a_point_that_may_group_thousands_stays_text(written):
    assert [value for value, _ in written(["1.234", "2.345"], ";")] == ["1.234", "2.345"]
    assert [value for value, _ in written(["1.234", "2.345"])] == [1.234, 2.345]


def test_percentages_are_read_back_on_their_own_scale(written, tmp_path):
    written(["12.3%", "7%", "57 %", "-999"])
    assert read_table(tmp_path / "out.xlsx")["x"].tolist() == ["12.3%", "7%", "57%", "-999"]
