"""Under missing="skip", a blank cell is no answer, and a row of blank cells is in no cluster."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from gpuclust import AutoKPrototypes, KModes, KPrototypes, load
from gpuclust.data import Batches
from gpuclust.errors import GpuclustWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore:rows with no value")

BLANK = np.isin(np.arange(300), [0, 7, 8, 150])


def survey(n=300, seed=0):
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 2, n)
    answers = np.array(["Never", "Seldom", "Sometimes", "Often", "Always"])
    ranks = np.clip(np.rint(1 + 2 * group[:, None] + rng.normal(0, 0.7, (n, 8))), 0, 4).astype(int)
    return pd.DataFrame(answers[ranks]).add_prefix("q"), group


@pytest.fixture(scope="module")
def table():
    answers, group = survey()
    answers["age"] = np.random.default_rng(1).normal(30 + 20 * group, 4)
    return answers.mask(np.broadcast_to(BLANK[:, None], answers.shape)).assign(id=range(300))


@pytest.mark.parametrize("dissimilarity", ["frequency", "likelihood"])
def test_blank_rows_get_no_cluster_and_change_none(table, backend_name, dissimilarity, tmp_path):
    arguments = {"dissimilarity": dissimilarity, "backend": backend_name, "n_init": 1}
    with pytest.warns(GpuclustWarning, match="no cluster: 4$"):
        model = KPrototypes(2, **arguments).fit(table)
    without = KPrototypes(2, ignore="id", **arguments).fit(table[~BLANK])
    assert (model.labels_[BLANK] == -1).all()
    np.testing.assert_array_equal(model.labels_[~BLANK], without.labels_)
    assert model.inertia_ == pytest.approx(without.inertia_)
    assert model.profile().clusters["size"].sum() == 296
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(table), model.labels_)


def test_batches_and_dask_agree_with_memory_though_only_some_have_blank_rows(table):
    dd = pytest.importorskip("dask.dataframe")
    expected = AutoKPrototypes().fit(table)
    batches = Batches([[table[:1], table[1:100]], [table[100:200], table[200:]]], table.shape[1])
    for X in (batches, dd.from_pandas(table, npartitions=5)):
        model = AutoKPrototypes().fit(X)
        np.testing.assert_array_equal(model.labels_, expected.labels_)
        np.testing.assert_array_equal(model.predict(X), expected.labels_)
        assert model.notes(X) == ["rows with no value in any used column get no cluster: 4"]
        assert model.stability(X, 2).equals(expected.stability(table, 2))


def test_a_weight_of_zero_or_an_unseen_level_is_not_a_blank(table):
    weights = np.arange(300) % 3
    model = KPrototypes(2, n_init=1).fit(table, sample_weight=weights)
    np.testing.assert_array_equal(model.labels_ == -1, BLANK)
    with pytest.warns(GpuclustWarning, match="unseen"):
        labels = model.predict(table.iloc[[0, 0]].assign(q0=["?", None]))
    assert (labels >= 0).tolist() == [True, False]


@pytest.mark.parametrize(
    "model",
    [
        KModes(2, ignore=["id", "age"]),
        KPrototypes(2, dissimilarity="huang"),
        KPrototypes(2, dissimilarity="liang"),
        KPrototypes(2, missing="level"),
        AutoKPrototypes.liang2012(k_max=3, ignore="id"),
    ],
    ids=repr,
)
def test_published_methods_keep_blanks_as_a_level(table, model):
    assert model.fit(table).labels_.min() == 0
    assert model.columns_.loc["q0", "levels"] == 6


def test_a_published_measure_skips_when_asked(table):
    labels = KPrototypes(2, dissimilarity="huang", missing="skip").fit(table).labels_
    np.testing.assert_array_equal(labels == -1, BLANK)


def test_people_who_dropped_out_are_no_segment():
    answers, group = survey(400)
    dropped = np.arange(400) % 6 == 0
    answers = answers.mask(np.broadcast_to(dropped[:, None], answers.shape))
    model = AutoKPrototypes().fit(answers.assign(gender=np.random.default_rng(2).choice(["f", "m"], 400)))
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(group[~dropped], model.labels_[~dropped]) > 0.95


def test_a_table_of_blank_rows_is_refused():
    with pytest.raises(InputError, match="no row has a value"):
        KPrototypes(1, numeric="x").fit({"x": [np.nan, np.nan]})


@pytest.mark.parametrize("batches", [[], ["--batch-rows", "100"]])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_file_gets_an_empty_cell(table, suffix, batches, tmp_path, capsys):
    from gpuclust.cli import run  # here, as a GPU machine collects this file without the command's libraries

    table.to_csv(source := tmp_path / "in.csv", index=False)
    output, report = tmp_path / f"out.{suffix}", tmp_path / "report.html"
    assert run(["cluster", str(source), "-o", str(output), "--report", str(report), *batches]) == 0
    read = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
    }[suffix]
    np.testing.assert_array_equal(read(output)["cluster"].isna(), BLANK)
    assert "get no cluster: 4" in capsys.readouterr().err
