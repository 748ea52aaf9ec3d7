import io
import os
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpuclust import AutoKPrototypes, KModes, KPrototypes, read_table


def labels(path="out.csv"):
    return read_table(path)["cluster"].astype(int).tolist()


def test_the_output_is_the_input_line_by_line_plus_the_labels(gpuclust, customers):
    customers["code"] = [f"{n:05d}" for n in range(len(customers))]
    customers["account"] = [10**19 + 7 * n**2 for n in range(len(customers))]
    customers["remark"] = ["NA", " padded ", 'a "b", c'] * 100
    customers.to_csv("customers.csv", index=False)
    result = gpuclust("cluster customers.csv -o out.csv --json").result
    lines = [line.rsplit(",", 1) for line in Path("out.csv").read_text().splitlines()]
    assert [line for line, _ in lines] == Path("customers.csv").read_text().splitlines()
    assert lines[0][1] == "cluster"
    assert np.bincount(labels()).tolist() == result["sizes"]
    assert (result["rows"], result["n_clusters"], result["backend"]) == (300, 4, "numpy")
    assert result["verdict"] in ("distinct", "continuum")
    assert (result["columns"]["joined"], result["columns"]["customer_id"]) == ("date", "ignored")


def with_titles(table, path):
    path.write_text("Customer report,,,\n\n" + table.to_csv(index=False) + ",,,,,,,,,\n")


def with_thousands(table, path):
    table.assign(income=table["income"].map("{:,.0f}".format, na_action="ignore")).to_csv(path, index=False)


WAYS = {
    "german.csv": lambda table, path: table.to_csv(
        path, index=False, sep=";", decimal=",", encoding="cp1252", date_format="%d.%m.%Y"
    ),
    "unicode.txt": lambda table, path: table.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "bom.csv": lambda table, path: table.to_csv(
        path, index=False, encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "bars.csv.gz": lambda table, path: table.to_csv(path, index=False, sep="|"),
    "indexed.csv": lambda table, path: table.to_csv(path),
    "titles.csv": with_titles,
    "thousands.csv": with_thousands,
    "table.parquet": lambda table, path: table.to_parquet(path),
    "table.xlsx": lambda table, path: table.to_excel(path, index=False),
}


@pytest.mark.filterwarnings("ignore:out.csv does not say its encoding")
@pytest.mark.parametrize("name", WAYS)
def test_labels_are_the_same_however_the_table_was_saved(gpuclust, customers, name):
    WAYS[name](customers, Path(name))
    ran = gpuclust(f"cluster {name} -o out.csv -q")
    assert (ran.status, ran.out) == (0, "")
    assert ("Windows-1252" in ran.err and "--encoding" in ran.err) if name == "german.csv" else not ran.err
    assert labels() == AutoKPrototypes().fit(customers).labels_.tolist()


@pytest.mark.parametrize(
    ("flags", "estimator"),
    [
        ("--k 3 --seed 5 --scale zscore", AutoKPrototypes(k_min=3, k_max=3, random_state=5, scale="zscore")),
        (
            "--k 6 --dissimilarity frequency --scale none --missing complete",
            KPrototypes(6, scale=None, missing="complete"),
        ),
        ("--k 5 --dissimilarity huang", KPrototypes(5, dissimilarity="huang")),
        ("--k 3 --dissimilarity ng", KModes(3, dissimilarity="ng", auto_ignore=True)),
        ("--k 5 --column-weight region=9", AutoKPrototypes(k_min=5, k_max=5, column_weights={"region": 9})),
        ("--k-min 5 --k-max 9 --criterion bic", AutoKPrototypes(k_min=5, k_max=9, criterion="bic")),
        ("--preset liang2012 --ignore customer_id", AutoKPrototypes.liang2012(ignore="customer_id")),
    ],
)
@pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")
def test_flags_give_what_the_arguments_give(gpuclust, customers, flags, estimator):
    assert gpuclust(f"cluster customers.csv -o out.csv -q {flags}").status == 0
    assert labels() == estimator.fit(customers).labels_.tolist()


@pytest.mark.parametrize("command", ["cluster --k 2", "inspect"])
def test_the_users_kinds_win(gpuclust, customers, command):
    customers.rename(columns={"income": "income, net"}).to_csv("customers.csv", index=False)
    columns = gpuclust(
        f"{command} customers.csv --json --ignore age,region --categorical visits_per_month",
        *("--ignore", "income, net", "--ordinal", "plan=free,basic,family,premium"),
    ).result["columns"]
    kinds = {name: about if isinstance(about, str) else about["kind"] for name, about in columns.items()}
    assert [kinds[name] for name in ("age", "region", "income, net")] == ["ignored"] * 3
    assert (kinds["visits_per_month"], kinds["plan"]) == ("categorical", "ordinal")


def test_a_row_weight_column_weighs_rows_and_is_not_clustered_on(gpuclust, customers):
    weights = np.resize([0.5, 1.0, 40.25], len(customers))
    customers.assign(w=weights).to_csv("customers.csv", index=False, sep=";", decimal=",")
    result = gpuclust("cluster customers.csv --k 6 --dissimilarity frequency --row-weight w --json").result
    assert result["columns"]["w"] == "ignored"
    assert result["inertia"] == pytest.approx(KPrototypes(6).fit(customers, sample_weight=weights).inertia_)


def test_earlier_labels_are_kept_and_not_clustered_on(gpuclust, customers):
    gpuclust("cluster customers.csv --k 2 -o first.csv -q")
    second = gpuclust("cluster first.csv --k 3 -o second.csv --json")
    third = gpuclust("cluster second.csv --k 4 -o third.csv --json")
    assert "Ignoring 'cluster'" in second.err
    assert {third.result["columns"][name] for name in ("cluster", "previous_cluster")} == {"ignored"}
    table = pd.read_csv("third.csv")
    assert table["previous_cluster"].tolist() == labels("first.csv")
    assert table["previous_cluster_2"].tolist() == labels("second.csv")
    assert table["cluster"].nunique() == 4
    used = gpuclust("cluster first.csv --k 3 --categorical cluster --json")
    assert used.result["columns"]["cluster"] == "categorical"


def test_in_a_pipeline_stdout_holds_only_the_table(gpuclust, customers, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("customers.csv").read_bytes())))
    piped = gpuclust("cluster - -o -")
    direct = gpuclust("cluster customers.csv -o out.csv")
    assert piped.out == Path("out.csv").read_text()
    assert "4 clusters" in piped.err
    assert "4 clusters" in direct.out


def test_stability_is_given_for_each_cluster(gpuclust, customers):
    scores = gpuclust("cluster customers.csv --stability --json").result["stability"]
    assert len(scores) == 4
    assert all(0.8 < score <= 1 for score in scores)
    assert "Stability" in gpuclust("cluster customers.csv --k 2 --stability -q").out


def test_warnings_are_single_lines_even_when_quiet(gpuclust):
    Path("few.csv").write_text("a,b\n1,x\n1,x\n2,y\n")
    ran = gpuclust("cluster few.csv --k-min 3 -q")
    assert (ran.status, ran.out) == (0, "")
    assert "warning: The table has too few distinct rows for --k-min 3" in ran.err
    assert all(line.startswith("warning: ") for line in ran.err.splitlines())


def test_the_users_text_stays_text(gpuclust):
    values = ["=1+1", "<script>", "[bold]x[/red]\x1b[2J:smile:"]
    table = pd.DataFrame(dict.fromkeys(values, values * 100) | {"n": [1.5, 20, 300] * 100})
    table.to_csv("odd.csv", index=False)
    for command in (
        "cluster odd.csv -o out.xlsx --report r.html",
        "inspect odd.csv",
        "inspect odd.csv --ignore z",
    ):
        ran = gpuclust(f"{command} --encoding utf-8")
        assert "[bold]x[/red]" in ran.out + ran.err
        assert "\x1b" not in ran.out + ran.err
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][:2]] == [("=1+1", "s")] * 2
    assert "<script>" not in Path("r.html").read_text()


def test_inspect_gives_every_reason_when_no_column_is_usable(gpuclust):
    pd.DataFrame({"id": range(60), "mail": [f"{n}@example.org" for n in range(60)]}).to_csv(
        "t.csv", index=False
    )
    ran = gpuclust("inspect t.csv")
    assert ran.status == 0
    assert "0 of 2 columns" in ran.out
    assert "e-mail" in ran.out
    assert gpuclust("cluster t.csv").status == 2


def test_inspect_offers_flags_and_obeys_use_patterns_and_missing_values(gpuclust):
    answers = ["no", "maybe", "yes", "pass", "yes"] * 6
    table = {
        "Region": [1, 2, 3] * 10,
        "age": [0, *range(21, 50)],
        "q1": answers,
        "q2": answers[::-1],
        "x": 0.5,
    }
    pd.DataFrame(table).to_csv("t.csv", index=False)
    assert "--numeric" in gpuclust("inspect t.csv").out
    asked = (
        "t.csv --json --use q*,age --ordinal q*=no,maybe,yes --missing-value pass,-1 --missing-value age=0"
    )
    columns = gpuclust(f"inspect {asked}").result["columns"]
    found = [(each["kind"], each["missing"]) for each in columns.values()]
    assert found == [("ignored", 0), ("numeric", 1), ("ordinal", 6), ("ordinal", 6), ("ignored", 0)]
    assert [each["overrule"] for each in columns.values()] == ["", "--categorical", "", "", ""]
    assert gpuclust(f"cluster {asked} --k 2").result["columns"]["q2"] == "ordinal"


def test_the_demo_finds_the_generated_segments_and_leaves_no_file(gpuclust):
    ran = gpuclust("demo")
    assert (ran.status, list(Path().iterdir())) == (0, [])
    assert "4 clusters" in ran.out


@pytest.mark.skipif("GPUCLUST_DATA" not in os.environ, reason="GPUCLUST_DATA does not name the UCI files")
def test_every_row_of_adult_is_labelled(gpuclust):
    adult = Path(os.environ["GPUCLUST_DATA"], "uci", "adult.csv.gz")
    assert gpuclust("cluster --ignore class -o out.csv", adult).status == 0
    before, after = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in (adult, "out.csv"))
    assert len(after) == 48_842
    assert after.pop("cluster").str.isdecimal().all()
    pd.testing.assert_frame_equal(after, before)
