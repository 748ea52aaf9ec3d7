from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpuclust import KPrototypes, read_table
from gpuclust.datasets import make_customer_months
from gpuclust.errors import InputError
from gpuclust.report import write_workbook

read_sheet = partial(pd.read_excel, engine="openpyxl")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    table, path = make_customer_months(400)[0], tmp_path_factory.mktemp("workbook") / "segments.xlsx"
    model = KPrototypes(4, outcome="churned").fit(table).rename({0: "=1+1"})
    write_workbook(path, model, table)
    return model, table, path


def test_the_rows_come_first_with_their_clusters_and_names(written):
    model, table, path = written
    assert openpyxl.load_workbook(path).sheetnames[1:] == ["Summary", "Profile", "Columns"]
    rows = read_table(path)
    assert list(rows) == [*table, "cluster", "cluster_name"]
    assert rows["cluster_name"].tolist() == model.cluster_names_[model.labels_].tolist()


def test_the_summary_has_sizes_and_outcomes_as_numbers_and_names_as_text(written):
    model, _, path = written
    summary = read_sheet(path, "Summary")[:4]
    assert summary["rows"].tolist() == np.bincount(model.labels_).tolist()
    assert summary["churned: yes, lift"].tolist() == pytest.approx(model.outcomes_["lift"].tolist())
    assert openpyxl.load_workbook(path)["Summary"]["B2"].data_type == "s"


def test_the_profile_has_true_figures_and_is_shaded_by_effect(written):
    model, table, path = written
    profile, groups = (
        read_sheet(path, "Profile").set_index(["column", "figure"]),
        table.groupby(model.labels_),
    )
    assert profile.loc["age", "average"].tolist()[1:] == pytest.approx(
        [*groups["age"].mean(), table["age"].mean()]
    )
    free = (table["plan"] == "free").groupby(model.labels_).mean()
    assert profile.loc["plan", "share: free"].tolist()[1:5] == pytest.approx(free.tolist())
    lines = {line[0].value: line[3:] for line in openpyxl.load_workbook(path)["Profile"]}
    old, young = (
        bytes.fromhex(lines["age"][at].fill.fgColor.rgb)[1:]
        for at in (groups["age"].mean().idxmax(), groups["age"].mean().idxmin())
    )
    assert old[2] > old[0]  # blue
    assert young[0] > young[2]
    assert lines["region"][0].fill.fill_type is None


def test_every_column_is_listed_with_its_kind(written):
    model, _, path = written
    columns = read_sheet(path, "Columns", index_col="column")
    assert columns["kind"].to_dict() == model.columns_["kind"].to_dict()
    assert columns["why"]["churned"] == "an outcome"


def test_awkward_tables_get_one_too(case, tmp_path):
    write_workbook(tmp_path / "a.xlsx", case.model, case.X)
    assert len(read_table(tmp_path / "a.xlsx")) == len(case.X)


def test_another_format_is_refused(written, tmp_path):
    with pytest.raises(InputError, match=r"must end in \.xlsx"):
        write_workbook(tmp_path / "a.csv", *written[:2])
