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


def test_a_dataframes_row_labels_are_kept_but_are_no_column(tmp_path):
    frame = pd.DataFrame({"n": pd.array([1, None, 3], "Int64")}, index=[7, 3, 9])
    frame.to_parquet(tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    assert list(table.columns) == ["n"]
    write_table(tmp_path / "out.parquet", [table])
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame)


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


@pytest.mark.parametrize("batch_rows", [None, 2])
def test_feather_keeps_every_type_and_value(tmp_path, batch_rows):
    with pa.ipc.new_file(tmp_path / "in.feather", TYPED.schema) as writer:
        writer.write_table(TYPED)
    write_table(tmp_path / "out.parquet", read_batches(tmp_path / "in.feather", batch_rows))
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == TYPED.to_pylist()


def test_json_lines_may_nest_and_leave_keys_out(file):
    lines = '{"zip": "02134", "n": 4611686018427387905, "at": {"x": 1.5}}\n\n{"zip": "NA", "new": true}\n'
    table = read_table(file(lines.encode("utf-8-sig")))
    assert table.astype(object).where(table.notna(), None).to_dict("list") == {
        "zip": ["02134", "NA"],
        "n": [2**62 + 1, None],
        "at.x": [1.5, None],
        "new": [None, True],
    }
    with pytest.raises(InputError, match="one JSON array"):
        read_table(file('[\n  {"a": 1}\n]'))
    with pytest.raises(InputError, match=r"t\.csv.*/a"):
        read_table(file('{"a": 1}\n{"a": "x"}\n'))


@pytest.mark.parametrize("program", ["sav", "dta"])
def test_spss_and_stata_give_their_labels_and_hide_their_missing_codes(tmp_path, program):
    pyreadstat = pytest.importorskip("pyreadstat")
    skipped = 99 if program == "sav" else "a"
    frame = pd.DataFrame({"mood": [3, 1, skipped], "scale": [1, 4, 7], "town": ["Köln", "", "Rom"]})
    labels = {
        "mood": {1: "low", 2: "fair", 3: "high", skipped: "refused"},
        "scale": {1: "never", 7: "always"},
    }
    declared = {"missing_user_values": {"mood": ["a"]}}
    if program == "sav":
        declared = {"missing_ranges": {"mood": [99]}, "variable_measure": {"mood": "ordinal"}}
    getattr(pyreadstat, f"write_{program}")(
        frame, str(tmp_path / "survey"), variable_value_labels=labels, **declared
    )
    table = read_table(tmp_path / "survey")
    assert table["mood"].dtype == pd.CategoricalDtype(["low", "fair", "high"], ordered=program == "sav")
    write_table(tmp_path / "out.csv", [table])
    assert (tmp_path / "out.csv").read_text() == "mood,scale,town\nhigh,1,Köln\nlow,4,\n,7,Rom\n"


def test_repeated_names_are_told_apart(tmp_path):
    pq.write_table(pa.table([[1], ["x"]], ["a", "a"]), tmp_path / "in.parquet")
    assert read_table(tmp_path / "in.parquet").to_dict("list") == {"a": [1], "a (2)": ["x"]}
