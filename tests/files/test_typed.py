import datetime
import decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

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
