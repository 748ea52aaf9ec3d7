import datetime

import openpyxl
import pyarrow.parquet as pq
import pytest

from gpuclust.errors import InputError
from gpuclust.files.reading import read_table
from gpuclust.files.writing import write_table
from tests.files.helpers import workbook

DAY = datetime.datetime(2024, 1, 31)


def test_excel_cells_keep_their_types(tmp_path):
    names = ["zip", "n", "x", "member", "day", "mixed"]
    rows = [["02134", 1, 1.5, True, DAY, 7], ["NA", None, 2, False, DAY.replace(hour=9), "#DIV/0!"]]
    path = workbook(tmp_path / "in.xlsx", Data=[["Report"], [], names, rows[0], [], rows[1]], hidden=[[1]])
    table = read_table(path)
    assert list(map(str, table.dtypes)) == [
        "string",
        "Int64",
        "Float64",
        "boolean",
        "datetime64[us]",
        "object",
    ]
    write_table(tmp_path / "out.xlsx", [table])
    assert list(map(list, openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)) == [names, *rows]
    write_table(tmp_path / "out.parquet", [table])
    assert pq.read_table(tmp_path / "out.parquet")["mixed"].to_pylist() == ["7", "#DIV/0!"]


def test_a_workbook_becomes_a_csv_that_excel_opens(tmp_path):
    path = workbook(tmp_path / "in.xlsx", Data=[["é", "day", "n"], ["x", DAY, 2], ["y", None, 2.5]])
    write_table(tmp_path / "out.csv", [read_table(path)])
    assert (tmp_path / "out.csv").read_bytes() == "é,day,n\nx,2024-01-31,2\ny,,2.5\n".encode("utf-8-sig")


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = workbook(tmp_path / "in.xlsx", North=[["a"], [1]], South=[["b"], [2]])
    with pytest.raises(InputError, match="'North', 'South'"):
        read_table(path)
    with pytest.raises(InputError, match="no sheet 'East'"):
        read_table(path, sheet="East")
    assert [list(read_table(path, sheet=sheet)) for sheet in ("South", 2, "3")] == [["b"], ["a"], ["b"]]


def test_a_sheet_of_notes_is_no_rival_to_the_table(tmp_path):
    table = read_table(workbook(tmp_path / "in.xlsx", About=[["Made in May"]], Data=[["a", "b"], [1, 2]]))
    assert list(table.columns) == ["a", "b"]
    assert table.attrs["notes"] == ["Read the sheet 'Data'."]


def test_excel_totals_that_do_not_add_up_are_refused_by_row(tmp_path):
    path = workbook(
        tmp_path / "in.xlsx", Data=[[], ["a", "n", "m"], ["x", 1, 1], [], ["y", 2, 1], ["Total", 9]]
    )
    with pytest.raises(InputError, match="sheet 'Data', row 6 looks like a row of totals"):
        read_table(path)


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    rows = [
        ["Report"],
        ["city", "sales", None],
        [None, "May", "June"],
        ["Rome", 1, 2],
        [None, 3, 4],
        [None, 5, 6],
        ["Oslo", 7, 8],
    ]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "in.xlsx", Data=rows))
    for cells in ("A1:C1", "A2:A3", "B2:C2", "A4:A5"):
        book["Data"].merge_cells(cells)
    book.save(path)
    table = read_table(path)
    assert list(table) == ["city", "sales: May", "sales: June"]
    assert table["city"].fillna("").tolist() == ["Rome", "Rome", "", "Oslo"]


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("00000", "02134"),
        ("000", "2134"),
        (r"00000\-0000", "00000-2134"),
        ('"C"000000', "C002134"),
        ("[<=99999]00000;00000-0000", "02134"),
        ("0", 2134),
        ("0.00", 2134),
        ("#,##0", 2134),
        ("0%", 2134),
    ],
)
def test_a_format_that_pads_with_zeros_gives_the_code_as_shown(tmp_path, code, shown):
    book = openpyxl.load_workbook(
        path := workbook(tmp_path / "in.xlsx", Data=[["n", "zip"], [1, 2134], [2, None]])
    )
    book["Data"]["B2"].number_format = code
    book.save(path)
    table = read_table(path)
    assert (table["zip"][0], table["n"].tolist()) == (shown, [1, 2])
