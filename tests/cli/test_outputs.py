from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuclust import read_table
from gpuclust.estimators.base import Clusterer
from gpuclust.files import writing


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-o customers.csv", "would overwrite the input"),
        ("-o link.csv", "would overwrite the input"),
        ("--model ./customers.csv", "would overwrite the input"),
        ("--report hard.html", "would overwrite the input"),
        ("--model same --report same", "would overwrite what --model writes"),
        ("-o out.csv --report out.csv", "would overwrite what --output writes"),
        ("-o absent/out.csv", "does not exist"),
        ("--report .", "is a folder"),
        ("-o out.json", "end its name in"),
        ("-o out.xlsx", "holds 100 rows"),
        ("-o - --json", "cannot share standard output"),
        ("--model -", "needs a file name"),
    ],
)
def test_a_bad_output_path_is_refused_before_the_fit(gpuclust, customers, monkeypatch, flags, cause):
    monkeypatch.delattr(Clusterer, "fit")
    monkeypatch.setattr(writing, "SHEET_ROWS", 100)
    Path("link.csv").symlink_to("customers.csv")
    Path("hard.html").hardlink_to("customers.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = gpuclust(f"cluster customers.csv {flags}")
    assert ran.status == 2
    assert cause in ran.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_workbook_holds_what_the_fit_read_and_is_labelled_alike(gpuclust, customers):
    customers.assign(
        income=customers["income"].map("{:,.0f} €".format, na_action="ignore"),
        share=[f"{n % 40}.5%" for n in range(len(customers))],
        joined=customers["joined"].dt.strftime("%d/%m/%Y"),
        left=customers["joined"].dt.strftime("%d.%m.%Y"),
        weight=[f"{50 + n % 31}.5 kg" for n in range(len(customers))],
        reach=[f"{1 + n % 29}.2{'kM'[n % 2]}" for n in range(len(customers))],
        code=[f"{n % 7:03}" for n in range(len(customers))],
    ).to_csv("t.csv", index=False)
    assert gpuclust("cluster t.csv --k 4 --ignore left --decimal . -o out.xlsx --model m -q").status == 0
    first = {
        name.value: cell for name, cell in openpyxl.load_workbook("out.xlsx").active.iter_cols(max_row=2)
    }
    assert (first["income"].value, first["income"].number_format) == (
        round(customers["income"][0]),
        '#,##0" €"',
    )
    assert (first["share"].value, first["code"].value) == (0.005, "000")
    assert (first["weight"].value, first["weight"].number_format, first["reach"].value) == (
        50.5,
        '0.0" kg"',
        "1.2k",
    )
    assert first["joined"].value == first["left"].value == customers["joined"][0]
    assert gpuclust("predict m out.xlsx -o again.csv -q") == (0, "", "")
    again = pd.read_csv("again.csv")
    assert again["cluster"].equals(again["previous_cluster"])


FAR = 2**60
NESTED = {
    "times": pa.array([[FAR], [1]], pa.list_(pa.timestamp("us"))),
    "days": pa.array([[2**30], [1]], pa.list_(pa.date32())),
    "spans": pa.array([[FAR], None], pa.list_(pa.duration("s"))),
    "record": pa.array(
        [{"n": 2**64 - 1, "at": FAR}, None], pa.struct({"n": pa.uint64(), "at": pa.timestamp("us")})
    ),
    "map": pa.array([[("a", FAR)], []], pa.map_(pa.string(), pa.timestamp("us"))),
    "large": pa.array([[2**64 - 1], [1, 2]], pa.list_(pa.uint64())),
    "deep": pa.array([[[1], []], [None]], pa.list_(pa.list_(pa.int8()))),
    "far": pa.array([FAR, 1], pa.timestamp("us")),
}


@pytest.mark.parametrize("name", NESTED)
def test_nested_columns_and_times_that_python_lacks_are_carried_along(gpuclust, name):
    pq.write_table(
        pa.table({"x": [1.5, 9, 2, 8.5] * 5, name: pa.concat_arrays([NESTED[name]] * 10)}), "t.parquet"
    )
    for output in ("out.csv", "out.xlsx", "out.parquet"):
        assert gpuclust(f"cluster t.parquet --k 2 -q -o {output}").status == 0
        assert read_table(output)[name].notna().sum() == 20 - 10 * NESTED[name].null_count
