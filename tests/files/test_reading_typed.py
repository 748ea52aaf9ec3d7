import datetime
import decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuclust.errors import InputError
from gpuclust.files.reading import read_batches, read_table
from gpuclust.files.writing import write_table

DAY = datetime.datetime(2024, 1, 31)
TYPED = pa.table(
    {
        "id": pa.array([2**62 + 1, None, 3], pa.int64()),
        "zip": ["02134", "NA", None],
        "price": [decimal.Decimal("1.10"), None, decimal.Decimal("2.25")],
        "ratio": pa.array([0.1, float("inf"), None], pa.float32()),
        "member": [True, None, False],
        "born": [datetime.date(1500, 1, 2), None, DAY.date()],
        "seen": pa.array([DAY, None, DAY], pa.timestamp("us", "Europe/Paris")),
        "tags": [["a"], [], None],
        "size": pa.DictionaryArray.from_arrays(pa.array([1, 0, 1], pa.int32()), ["S", "L"], ordered=True),
    }
)


def workbook(path, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("batch_rows", [None, 2])
def test_parquet_keeps_every_type_and_value(tmp_path, batch_rows):
    pq.write_table(TYPED, tmp_path / "in.parquet")
    write_table(tmp_path / "out.parquet", read_batches(tmp_path / "in.parquet", batch_rows))
    before, after = (pq.read_table(tmp_path / name) for name in ("in.parquet", "out.parquet"))
    assert after.schema == before.schema
    assert after.to_pylist() == before.to_pylist()


def test_parquet_integers_stay_integers_and_ordered_categories_stay_ordered(tmp_path):
    pq.write_table(TYPED, tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    assert table["id"][0] == 2**62 + 1
    assert table["size"].dtype == pd.CategoricalDtype(["S", "L"], ordered=True)


def test_typed_cells_are_written_as_text_without_loss(tmp_path):
    pq.write_table(TYPED, tmp_path / "in.parquet")
    for name in ("out.csv", "out.xlsx"):
        write_table(tmp_path / name, [read_table(tmp_path / "in.parquet")])
    first = (tmp_path / "out.csv").read_text().splitlines()[1]
    assert (
        first == "4611686018427387905,02134,1.10,0.1,true,1500-01-02,2024-01-31 01:00:00.000000+0100,['a'],L"
    )
    first = [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]]
    assert first[:3] == ["4611686018427387905", "02134", 1.1]
    assert first[4:] == [True, "1500-01-02", "2024-01-31 01:00:00+01:00", "['a']", "L"]


def test_a_dataframes_row_labels_are_kept_but_are_no_column(tmp_path):
    frame = pd.DataFrame({"n": pd.array([1, None, 3], "Int64")}, index=[7, 3, 9])
    frame.to_parquet(tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    assert list(table.columns) == ["n"]
    write_table(tmp_path / "out.parquet", [table])
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame)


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


def test_excel_totals_are_refused_by_row(tmp_path):
    path = workbook(tmp_path / "in.xlsx", Data=[[], ["a", "n"], ["x", 1], [], ["y", 2], ["Total", 3]])
    with pytest.raises(InputError, match="sheet 'Data', row 6 is a row of totals"):
        read_table(path)


@pytest.mark.parametrize("start", [b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"])
def test_a_damaged_file_is_refused(tmp_path, start):
    (tmp_path / "broken").write_bytes(start + bytes(100))
    with pytest.raises(InputError, match="broken"):
        read_table(tmp_path / "broken")
