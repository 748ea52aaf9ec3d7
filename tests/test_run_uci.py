"""scripts/run_uci.py, and quick versions of the published results that it reproduces."""

import os
import re
import subprocess
import sys

import pandas as pd
import pytest

from scripts import run_uci
from scripts.reproduction import published
from scripts.reproduction.studies import STUDIES, Data
from scripts.reproduction.tables import with_tables

STUDENT = ["--paper", "liang", "--data", "student", "--runs", "2"]


def run(folder, *arguments):
    assert run_uci.main([*arguments, "--out", str(folder)]) == 0
    return pd.read_csv(folder / "runs.csv")


def test_quick_writes_runs_tables_and_plots(tmp_path):
    subprocess.run([sys.executable, run_uci.__file__, "--quick", "--out", tmp_path], check=True, cwd=tmp_path)
    runs, tables = pd.read_csv(tmp_path / "runs.csv"), (tmp_path / "tables.md").read_text(encoding="utf-8")
    assert set(runs["paper"]) == ({"liang", "kbgrd"} if os.environ.get("GPUCLUST_DATA") else {"liang"})
    assert not runs.duplicated(["paper", "data", "method", "k", "seed"]).any()
    cum = runs.query("data == 'ten_cluster' and method == 'proposed'")["cum"]
    assert f"*0.1868* / {cum.mean():.4f} ± {cum.std():.4f}" in tables
    curve = pd.read_csv(tmp_path / "curves.csv").query("data == 'ten_cluster' and method == 'proposed'")
    assert curve.query("k == 10")["cum"].tolist() == pytest.approx(cum.tolist(), rel=1e-5)
    assert (tmp_path / run_uci.PLOT).read_bytes().startswith(b"\x89PNG")


def test_rerunning_one_method_replaces_its_runs_and_keeps_the_others(tmp_path, capsys):
    run(tmp_path, *STUDENT, "--method", "k-centers", "modified-k-prototypes")
    runs = run(tmp_path, *STUDENT, "--method", "k-centers", "--seed", "5", "--resume")
    seeds = runs.groupby("method")["seed"].agg(list).to_dict()
    assert seeds == {"modified-k-prototypes": [0, 1], "k-centers": [5, 6]}
    capsys.readouterr()
    assert run(tmp_path, *STUDENT, "--method", "k-centers", "--seed", "5", "--resume").equals(runs)
    assert run(tmp_path, "--tables-only").equals(runs)
    assert capsys.readouterr().err == ""


def test_the_docs_are_not_refreshed_from_a_part_of_the_runs(tmp_path, capsys):
    assert run_uci.main([*STUDENT, "--method", "k-centers", "--out", str(tmp_path), "--update-docs"]) == 2
    assert "the docs show every study" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--data", "student", "wine"], "wine.csv is in neither .*--data-dir"),
        (["--data", "student", "--method", "kbgrd"], "no study has that combination"),
        (["--tables-only"], "holds no stored runs"),
    ],
)
def test_bad_input_is_one_line_before_any_run(tmp_path, capsys, arguments, complaint):
    assert run_uci.main([*arguments, "--data-dir", str(tmp_path), "--out", str(tmp_path)]) == 2
    assert re.fullmatch(f"error: .*{complaint}.*\n", capsys.readouterr().err)


def test_refreshing_a_page_changes_only_its_tables():
    page = "Before\n<!-- table: a -->\nold\n<!-- end -->\nBetween\n<!-- table: b -->\n<!-- end -->\n"
    tables = {"a": "| 1 |\n", "b": "| 2 |\n"}
    fresh = with_tables(page, tables)
    assert fresh == page.replace("old\n", "\n| 1 |\n\n").replace("b -->\n", "b -->\n\n| 2 |\n\n")
    assert with_tables(fresh, tables) == fresh


@pytest.mark.parametrize("paper", ["liang-updates", "kbgrd-updates"])
def test_the_transcribed_readings_run_and_are_tabled(tmp_path, uci_dir, paper):
    runs = run(tmp_path, "--paper", paper, "--data", "wine", "chess", "--runs", "1")
    assert set(runs["method"]) == set(STUDIES[paper].methods)
    assert f"## {paper}" in (tmp_path / "tables.md").read_text(encoding="utf-8")


def proposed(data, n_runs):
    method = STUDIES["liang"].methods["proposed"]
    return pd.DataFrame([method(data, data.n_classes, seed, "numpy") for seed in range(n_runs)])


# About one start in twenty misses on Wine, so a share of 90% can be told only from many runs.
@pytest.mark.parametrize(("name", "n_runs"), [("wine", 100), ("breast_cancer", 10), ("voting", 10)])
def test_the_published_method_finds_the_published_k_and_scores(uci_dir, name, n_runs):
    runs = proposed(Data.load(name, uci_dir), n_runs)
    assert (runs["chosen_k"] == published.CHOSEN_K[name]).mean() >= 0.9
    assert runs["ari"].mean() >= published.ARI[name, "proposed"] - 0.03
    if name != "breast_cancer":  # docs/reproduction.md discusses this gap
        assert runs["cum"].mean() == pytest.approx(published.CUM[name, "proposed"], rel=0.02)


def test_ten_cluster_has_the_published_utility_at_ten_but_a_higher_one_at_three():
    runs = proposed(Data.load("ten_cluster"), n_runs=3)
    assert runs["cum"].mean() == pytest.approx(published.CUM["ten_cluster", "proposed"], rel=0.02)
    assert set(runs["chosen_k"]) == {3}
