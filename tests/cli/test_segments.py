"""An analyst's job: outcomes, names, a workbook, and next month."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from gpuclust import load, read_table
from gpuclust.datasets import make_customer_months

FIT = "cluster old.csv --outcome churned --model m.gpuclust"


@pytest.fixture
def months(gpuclust):
    for name, table in zip(("old.csv", "new.csv"), months := make_customer_months(1200), strict=True):
        table.to_csv(name, index=False)
    assert gpuclust(f"{FIT} -o out.csv -q").status == 0
    return months


@pytest.mark.parametrize("reading", ["", "--batch-rows 500"])
def test_an_outcome_is_measured_on_every_row(gpuclust, months, reading):
    rows = pd.read_csv("out.csv")
    rates = (rows["churned"] == "yes").groupby(rows["cluster"]).mean()
    result = gpuclust(f"{FIT} --json {reading}").result
    assert result["columns"]["churned"] == "ignored"
    assert [line["value"] for line in result["outcomes"]] == pytest.approx(rates.tolist())
    assert f"{rates[1]:.1%}" in gpuclust(f"{FIT} {reading}").out


def test_a_wrong_outcome_is_named_by_its_flag(gpuclust, months):
    assert "--outcome takes numbers" in gpuclust("cluster old.csv --outcome customer_id").err
    assert "--outcome names no such column" in gpuclust("cluster old.csv --outcome churn").err


def test_names_reach_the_file_and_every_output(gpuclust, months):
    assert "cluster 1: At risk, a=b" in gpuclust("rename m.gpuclust 0=Loyal", "1=At risk, a=b").out
    names = load("m.gpuclust").cluster_names_
    assert "Loyal" in gpuclust("predict m.gpuclust old.csv -o named.csv").out
    rows = pd.read_csv("named.csv")
    assert rows["cluster"].equals(pd.read_csv("out.csv")["cluster"])
    assert rows["cluster_name"].tolist() == names[rows["cluster"]].tolist()
    assert gpuclust("predict m.gpuclust old.csv --json").result["names"] == names.tolist()
    for kind in ("parquet", "xlsx", "tsv"):
        gpuclust(f"predict m.gpuclust old.csv -o named.{kind}")
        assert read_table(f"named.{kind}")["cluster_name"].tolist() == rows["cluster_name"].tolist()
    assert "Loyal" in gpuclust("compare m.gpuclust old.csv new.csv").out
    assert gpuclust("inspect named.csv --json").result["columns"]["cluster_name"]["kind"] == "ignored"
    gpuclust("predict m.gpuclust named.csv -o again.csv")
    assert pd.read_csv("again.csv")["previous_cluster_name"].equals(rows["cluster_name"])


@pytest.mark.parametrize("names", ["Loyal", "9=Loyal", "0=a 0=b", "0=a 1=a"])
def test_a_bad_name_leaves_the_model_as_it_was(gpuclust, months, names):
    before = Path("m.gpuclust").read_bytes()
    assert gpuclust(f"rename m.gpuclust {names}").status == 2
    assert gpuclust("rename m.gpuclust 0=Loyal -o other.gpuclust").status == 0
    assert Path("m.gpuclust").read_bytes() == before


def test_a_workbook_describes_the_clusters_and_is_read_back(gpuclust, months):
    assert gpuclust(f"{FIT} -o out.xlsx -q").status == 0
    assert openpyxl.load_workbook("out.xlsx").sheetnames[1:] == ["Summary", "Profile", "Columns"]
    assert gpuclust("predict m.gpuclust out.xlsx --json").result["rows"] == 1200


@pytest.mark.parametrize("reading", ["", "--batch-rows 500"])
def test_compare_names_what_changed_and_who_moved(gpuclust, months, reading):
    ran = gpuclust(f"compare m.gpuclust old.csv new.csv --id customer_id -o movers.csv --json {reading}")
    expected = load("m.gpuclust").compare(*months, id="customer_id")
    assert [line["new"] for line in ran.result["sizes"]] == expected.sizes["new"].tolist()
    assert {line["column"] for line in ran.result["drift"] if line["change"]} == {"basket_value", "plan"}
    assert sum(line["rows"] for line in ran.result["moves"]) == expected.moves.sum(axis=None)
    assert all(f"warning: {line}" in ran.err for line in expected.warnings)
    assert pd.read_csv("movers.csv").to_numpy().tolist() == expected.movers.to_numpy().tolist()


def test_compare_refuses_what_it_cannot_do(gpuclust, months):
    assert "needs --id" in gpuclust("compare m.gpuclust old.csv new.csv -o movers.csv").err
    assert "--id must tell rows apart" in gpuclust("compare m.gpuclust old.csv new.csv --id plan").err
    assert "would overwrite" in gpuclust("compare m.gpuclust old.csv new.csv --id customer_id -o new.csv").err
