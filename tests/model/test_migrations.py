"""Files that earlier releases wrote, with the labels and costs that those gave. Never write them anew."""

from pathlib import Path

import pandas as pd
import pytest

from gpuclust import load
from gpuclust.errors import GpuclustWarning

FORMAT_1 = Path(__file__).with_name("format_1")


def assert_predicts(model, rows, expected, name):
    assert model.predict(rows).tolist() == expected[name].tolist()
    assert model.transform(rows).min(axis=1) == pytest.approx(expected[f"{name}_cost"].to_numpy(), rel=1e-4)


@pytest.mark.parametrize("name", ["auto", "liang", "cao"])
def test_files_of_format_1_still_predict_as_they_did(name):
    rows, expected = pd.read_csv(FORMAT_1 / "rows.csv", dtype=str), pd.read_csv(FORMAT_1 / "expected.csv")
    model = load(FORMAT_1 / f"{name}.gpuclust")
    with pytest.warns(GpuclustWarning) as caught:
        assert_predicts(model, rows, expected, name)
    assert any("favour no cluster: 1 in 'plan'" in str(each.message) for each in caught)
    assert model.profile().clusters["size"].sum() == 300
    if name == "auto":
        assert (model.n_clusters_, model.verdict_, model.column_weights) == (4, "distinct", {"age": 2.0})
        assert model.at(2).predict(rows[1:]).tolist() == expected["auto_at_2"][1:].tolist()


@pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")
@pytest.mark.parametrize("name", ["auto", "frequency", "huang", "liang2012", "matching", "grd", "ng"])
def test_columns_that_are_typed_otherwise_today_are_read_as_they_were(name, tmp_path):
    """Units, sets, clock times, missing-value codes, one-hot columns, and a last row that is blank."""
    folder = FORMAT_1 / "awkward"
    rows, expected = pd.read_parquet(folder / "rows.parquet"), pd.read_csv(folder / "expected.csv")
    model = load(folder / f"{name}.gpuclust")
    assert_predicts(model, rows, expected, name)
    model.save(tmp_path / "again")
    assert_predicts(load(tmp_path / "again"), rows, expected, name)


@pytest.mark.filterwarnings("ignore::gpuclust.errors.GpuclustWarning")
@pytest.mark.parametrize("name", ["auto", "refitted"])
def test_files_of_format_2_keep_their_labels_names_and_outcomes(name):
    folder = FORMAT_1.with_name("format_2")
    model = load(folder / f"{name}.gpuclust")
    assert_predicts(
        model, pd.read_parquet(folder / "rows.parquet"), pd.read_csv(folder / "expected.csv"), name
    )
    assert model.cluster_names_[0] == "Loyal"
    assert set(model.outcomes_["outcome"]) == {"left"}
