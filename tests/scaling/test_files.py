"""The command line on folders, patterns, batches and a cluster, against one file in memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuclust.cli import inputs
from gpuclust.data.files import FileReader
from gpuclust.datasets import make_customers
from gpuclust.files.formats import find_files
from tests.cli.conftest import gpuclust  # noqa: F401 (a fixture)
from tests.scaling.conftest import local_cluster
from tests.scaling.tables import cut

SHARES = [0.001, 0.1, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]  # part-2 is empty; part-10 follows part-9


@pytest.fixture
def run(gpuclust):  # noqa: F811
    return gpuclust


@pytest.fixture(scope="module")
def table():
    table, _ = make_customers(1000, random_state=0)
    table.loc[990, "region"] = "Atlantis"
    return table.assign(count=np.arange(1000) % 3)


def write(table, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if path.endswith(".csv"):
        table.to_csv(path, index=False)
    else:
        table.to_parquet(path, index=False, row_group_size=300)


def write_both(table, kind):
    write(table, f"whole.{kind}")
    for number, part in enumerate(cut(table, SHARES)):
        write(part, f"parts/part-{number}.{kind}")
    Path("parts/_SUCCESS").touch()
    Path(f"parts/.part-0.{kind}").write_text("a stale copy")


def assert_same_file(first, second):
    if first.endswith(".csv"):
        assert Path(first).read_bytes() == Path(second).read_bytes()
    else:
        pd.testing.assert_frame_equal(pd.read_parquet(first), pd.read_parquet(second))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize(
    "way",
    [
        "parts",
        "parts/*",
        "whole.{kind} --batch-rows 130",
        "parts --batch-rows 70",
        "parts --scheduler {address}",
        "whole.{kind} --scheduler {address} --batch-rows 130",
    ],
)
def test_every_way_to_read_gives_the_same_rows_and_labels(run, request, table, kind, way):
    write_both(table, kind)
    address = request.getfixturevalue("cluster").scheduler_address if "address" in way else None
    way = way.format(kind=kind, address=address)
    expected = run(f"cluster whole.{kind} -o expected.{kind} --k-max 8 --json").result
    assert run(f"cluster {way} -o out.{kind} --k-max 8 --model model --json").result == expected
    assert_same_file(f"out.{kind}", f"expected.{kind}")
    assert run(f"predict model {way} -o new.{kind} --json").result["sizes"] == expected["sizes"]
    assert_same_file(f"new.{kind}", f"expected.{kind}")
    assert run(f"inspect {way} --json").result == run(f"inspect whole.{kind} --json").result


def test_row_weights_work_in_batches_and_on_a_cluster(run, cluster, table):
    write_both(table, "csv")
    common = "--k 3 --row-weight count --json"
    expected = run(f"cluster whole.csv {common}").result
    assert expected != run("cluster whole.csv --k 3 --ignore count --json").result
    assert run(f"cluster parts --batch-rows 70 {common}").result == expected
    assert run(f"cluster parts --scheduler {cluster.scheduler_address} {common}").result == expected
    write(table.tail(5).assign(count=-1), "parts/part-12.csv")
    assert "part-12.csv a row of 'count' holds '-1'" in run(f"cluster parts --batch-rows 70 {common}").err


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_table_beyond_the_budget_is_never_loaded_whole(run, table, monkeypatch, kind):
    write(table, f"whole.{kind}")
    expected = run(f"cluster whole.{kind} --k 3 -o expected.csv")
    lengths, read = [], FileReader.batches
    monkeypatch.setattr(
        FileReader, "batches", lambda self: (lengths.append(len(b.frame)) or b for b in read(self))
    )
    monkeypatch.setattr("gpuclust.data.files.BATCH_BYTES", 20_000)
    monkeypatch.setattr("gpuclust.data.files.PROBE_ROWS", 100)
    monkeypatch.delattr(inputs, "read")
    monkeypatch.setenv("GPUCLUST_MEMORY_GB", "0.00002")
    ran = run(f"cluster whole.{kind} --k 3 -o out.csv --report out.html")
    assert (ran.status, ran.out) == (0, expected.out)
    assert_same_file("out.csv", "expected.csv")
    assert max(lengths) < 300
    assert sum(lengths) < 5.5 * len(table)  # to count, sample, survey, encode and write; not for the report


def test_batches_warn_of_unseen_categories_once(run, table):
    write(table, "whole.csv")
    write(table.assign(region="Mars"), "new.csv")
    run("cluster whole.csv --k 3 --model model -q")
    assert run("predict model new.csv --batch-rows 70 --json").err.count("1,000 in 'region'") == 1


def test_files_come_in_natural_order(tmp_path):
    names = ["a/1.csv", "a/02.csv", "a/10.csv.gz", "b2/x.tsv", "b10/x.csv"]
    for name in [*names, "a/README.txt", "_temporary/0.csv", ".git/1.csv"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    (tmp_path / "a/3.csv").touch()
    assert list(find_files(str(tmp_path))) == [str(tmp_path / name) for name in names]
    assert list(find_files(f"{tmp_path}/b*/x.*")) == [str(tmp_path / name) for name in names[3:]]


@pytest.mark.parametrize("way", ["", "--batch-rows 200"])
def test_a_folder_includes_text_files_and_workbooks_or_says_why_not(run, table, way):
    write(table[:500], "parts/1.csv")
    table[500:800].to_csv("parts/2.txt", index=False, sep="\t")
    table[800:].to_excel("parts/3.xlsx", index=False)
    table[["age"]].to_excel("parts/ages.xlsx", index=False)
    Path("parts/notes.txt").write_text('"Made in May\n')
    ran = run(f"cluster parts --k 4 -o out.csv -q {way}")
    assert [line.split(":")[1] for line in ran.err.splitlines()] == [
        " Left out parts/ages.xlsx",
        " Left out parts/notes.txt",
    ]
    write(table, "whole.csv")
    run("cluster whole.csv --k 4 -o expected.csv -q")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv("expected.csv"))


def test_a_folder_of_workbooks_is_one_table(run, table):
    Path("parts").mkdir()
    for name in ("a.xlsx", "b.xlsx", "~$a.xlsx"):
        table[:30].to_excel(f"parts/{name}", index=False)
    assert run("inspect parts --json").result["rows"] == 60


def test_a_file_whose_name_looks_like_a_pattern_is_itself(run, table):
    write(table, "sales[1].csv")
    assert run("inspect sales[1].csv --json").result["rows"] == len(table)


@pytest.mark.parametrize("way", ["", "--batch-rows 200"])
def test_folders_named_after_a_value_give_a_column(run, table, way):
    table = table.assign(shop=np.where(table.index < 400, "a b", "c/d"))
    table.to_parquet("hive", partition_cols="shop", index=False)
    assert run(f"cluster hive --k 2 -o out.csv --json {way}").result["columns"]["shop"] == "categorical"
    assert pd.read_csv("out.csv")["shop"].tolist() == table["shop"].tolist()


@pytest.mark.parametrize("way", ["", "--batch-rows 2"])
def test_files_may_differ_in_column_order_and_in_types_that_widen(run, way):
    Path("parts").mkdir()
    pq.write_table(pa.table({"x": pa.array([1, 2, 3], pa.int8()), "y": pa.nulls(3)}), "parts/1.parquet")
    second = pd.DataFrame({"y": pd.Categorical(["a", "b", "a"]), "x": [7.5, 8.5, 900]}, [5, 9, 2])
    second.to_parquet("parts/2.parquet")
    assert run(f"cluster parts --k 2 -o out.parquet -q {way}").status == 0
    written = pq.read_table("out.parquet").drop_columns("cluster").to_pydict()
    assert written == {"x": [1, 2, 3, 7.5, 8.5, 900], "y": [None, None, None, "a", "b", "a"]}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("way", ["", "--batch-rows 70"])
def test_other_columns_are_named_and_nothing_is_written(run, table, kind, way):
    write_both(table, kind)
    write(table.rename(columns={"region": "area"}), f"parts/part-5.{kind}")
    Path("out.csv").write_text("old")
    ran = run(f"cluster parts -o out.csv {way}")
    assert ran.status == 2
    assert ran.err == (
        f"error: parts/part-5.{kind} does not have the columns of parts/part-0.{kind}: "
        "it lacks 'region' and also has 'area'.\n"
    )
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nothing", "holds no .csv"),
        ("parts/*.tsv", "No file matches"),
        ("whole.*", "files of one kind"),
        ("clash", "Column 'x' is int64 in clash/1.parquet but string in clash/2.parquet"),
        ("parts -o parts/part-3.csv", "would overwrite the input parts/part-3.csv"),
        ("- --batch-rows 5", "read only once"),
        ("parts --scheduler nonsense://127.0.0.1:1", "Cannot reach a Dask scheduler"),
    ],
)
def test_refusals_are_one_line(run, table, words, message):
    write_both(table, "csv")
    write(table, "whole.parquet")
    Path("nothing").mkdir()
    Path("clash").mkdir()
    pq.write_table(pa.table({"x": [1]}), "clash/1.parquet")
    pq.write_table(pa.table({"x": ["a"]}), "clash/2.parquet")
    ran = run(f"cluster {words}")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert message in ran.err


def test_a_folder_of_files_without_rows_is_refused(run, table):
    write(table[:0], "parts/1.parquet")
    write(table[:0], "parts/2.parquet")
    for way in ("", "--batch-rows 5"):
        assert "no rows" in run(f"cluster parts {way}").err


def test_a_scheduler_without_workers_is_refused(run, table, monkeypatch):
    write(table, "whole.csv")
    monkeypatch.setattr(inputs, "WAIT_SECONDS", 1)
    with local_cluster(n_workers=0) as idle:
        assert "has no workers" in run(f"cluster whole.csv --scheduler {idle.scheduler_address}").err


def test_a_file_that_grows_before_it_is_labelled_leaves_no_output(run, table, monkeypatch):
    write(table, "whole.csv")
    frames = inputs.Input.frames

    def grow_first(self, quiet):
        write(pd.concat([table, table]), "whole.csv")
        return frames(self, quiet)

    monkeypatch.setattr(inputs.Input, "frames", grow_first)
    assert "changed while" in run("cluster whole.csv --k 2 --batch-rows 300 -o out.csv").err
    assert [path.name for path in Path().iterdir()] == ["whole.csv"]


WATCHED = """
import json, sys
bound = []
sys.addaudithook(lambda event, arguments: event == "socket.bind" and bound.append(str(arguments[1])))
from gpuclust.cli import run
status = run(sys.argv[1:])
imported = "dask" in sys.modules
import dask.dataframe, gpuclust
gpuclust.KPrototypes(2, n_init=1).fit(dask.dataframe.read_parquet("parts/part-*")).labels_.compute()
print(json.dumps([status, imported, bound]))
"""


def test_without_a_scheduler_no_port_is_opened_and_no_file_is_left(run, table, tmp_path):
    write_both(table, "parquet")
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-c", WATCHED, "cluster", "parts", "--k", "2", "-q", "-o", "out.csv"]
    environment = os.environ | {"GPUCLUST_MEMORY_GB": "0", "TMPDIR": str(temporary)}
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert json.loads(ran.stdout) == [0, False, []]
    assert not list(temporary.iterdir())
