import json

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

import gpuclust.report
from gpuclust import AutoKPrototypes, KModes, KPrototypes, load
from gpuclust.data import Batches
from gpuclust.datasets import make_customers
from gpuclust.errors import GpuclustWarning, InputError

CUSTOMERS = make_customers(600, random_state=0)[0]
MEASURES = pytest.mark.parametrize("dissimilarity", ["frequency", "likelihood"])


def run(arguments):
    from gpuclust import cli  # here, as a GPU machine collects this file without the command's libraries

    return cli.run(arguments)


def groups(sizes, shift=0.0, seed=0):
    """Groups around 0, 10 and 20."""
    rng, group = np.random.default_rng(seed), np.repeat([0, 1, 2], sizes)
    table = pd.DataFrame({"x": rng.normal(10 * group + shift), "y": rng.normal(10 * (group == 1))})
    return table.assign(kind=np.array(["a", "b", "c"])[group]), group


@pytest.mark.filterwarnings("ignore:The clusters cycled")
@pytest.mark.parametrize(
    "model",
    [
        AutoKPrototypes(),
        AutoKPrototypes.liang2012(k_max=5, ignore="customer_id"),
        KPrototypes(7, n_init=1, max_iter=2),
        KPrototypes(5, n_init=1, dissimilarity="likelihood"),
        *(KModes(5, dissimilarity=name, use=["region", "plan", "channel"]) for name in ("matching", "cao")),
    ],
    ids=repr,
)
def test_the_same_rows_keep_their_labels(model, tmp_path):
    labels = model.fit(CUSTOMERS).labels_
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").refit(CUSTOMERS[::-1]).labels_[::-1], labels)


@MEASURES
def test_numbers_and_names_stay_when_sizes_and_centres_change(dissimilarity, backend_name, tmp_path):
    model = KPrototypes(3, dissimilarity=dissimilarity, backend=backend_name, n_init=2)
    model.fit(groups([300, 200, 100])[0]).rename(["low", "mid", "high"])
    new, group = groups([50, 150, 400], shift=1.0, seed=1)
    np.testing.assert_array_equal(model.refit(new).labels_, group)
    assert model.cluster_centers_["x"].tolist() == pytest.approx(new.groupby(group)["x"].mean(), abs=0.05)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(new), group)
    assert loaded.profile().clusters[["name", "size"]].values.tolist() == [
        ["low", 50],
        ["mid", 150],
        ["high", 400],
    ]


@pytest.mark.filterwarnings("ignore:columns have drifted")
def test_rows_far_outside_the_first_table_are_summed_exactly_in_memory_and_in_batches():
    old, (new, group) = groups([30, 20, 10])[0], groups([3000, 2000, 1000], seed=1)
    new.loc[group == 2, "x"] *= 1e5
    for X in (new, Batches([[new[:100], new[100:]]], 3)):
        centres = KPrototypes(3, scale="zscore").fit(old).refit(X).cluster_centers_
        assert centres["x"].max() > new["x"][group == 2].mean() * 0.99
        assert centres["x"].max() < new["x"].max()


@pytest.mark.filterwarnings("ignore:columns have drifted")
@MEASURES
def test_a_cluster_without_rows_keeps_its_place(dissimilarity, tmp_path):
    old, old_group = groups([300, 200, 100])
    model = KPrototypes(3, dissimilarity=dissimilarity, n_init=2).fit(old)
    new, group = groups([100, 0, 200], seed=1)
    with pytest.warns(GpuclustWarning, match="Cluster 1 has no rows"):
        np.testing.assert_array_equal(model.refit(new).labels_, group)
    assert model.profile(new).clusters["size"].tolist() == [100, 0, 200]
    gpuclust.report.write_report(tmp_path / "report.html", model, X=new)
    with pytest.warns(GpuclustWarning):
        np.testing.assert_array_equal(model.predict(old), old_group)


def test_weights_blank_rows_and_outcomes_are_those_of_the_new_table():
    dd = pytest.importorskip("dask.dataframe")
    (old, old_group), (new, group) = groups([30, 20, 10]), groups([30, 20, 10], seed=1)
    model = KPrototypes(3, outcome="left").fit(old.assign(left=old_group == 0))
    new.loc[0] = None
    for X in (new.assign(left=group == 2), dd.from_pandas(new.assign(left=group == 2), npartitions=3)):
        with pytest.warns(GpuclustWarning, match="no cluster: 1"):
            model.refit(X, sample_weight=np.full(60, 2))
        assert np.asarray(model.labels_).tolist() == [-1, *group[1:]]
        assert model.profile().clusters["size"].tolist() == [58, 40, 20]
        assert model.outcomes_["value"].tolist() == [0, 0, 1]
    assert model.refit(new[1:]).outcomes_.empty


def test_a_failed_refit_leaves_the_model_as_it_was():
    table, group = groups([30, 20, 10])
    with pytest.raises(NotFittedError):
        KPrototypes(3).refit(table)
    model = KPrototypes(3).fit(table)
    for bad, cause in (
        (table[["x"]], "lacks columns"),
        (table[:0], "no row"),
        (table.where(table == 0), "no row"),
    ):
        with pytest.raises(InputError, match=cause):
            model.refit(bad)
    np.testing.assert_array_equal(model.labels_, group)


def cluster(capsys, *arguments):
    assert run(["cluster", "in.csv", "-o", "out.csv", "--json", *map(str, arguments)]) == 0
    return pd.read_csv("out.csv")["cluster"].to_numpy(), json.loads(capsys.readouterr().out)


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CUSTOMERS.to_csv("in.csv", index=False)


@pytest.mark.usefixtures("in_folder")
def test_a_given_k_is_the_searchs_own_level(capsys):
    labels, result = cluster(capsys, "--model", "model")
    model, table = load("model"), pd.read_csv("in.csv", dtype=str)
    np.testing.assert_array_equal(model.at(result["n_clusters"], table).labels_, labels)
    np.testing.assert_array_equal(cluster(capsys, "--k", result["n_clusters"])[0], labels)
    for k in (2, 7, 45):
        level = model.at(k, table)
        assert level.profile(table).clusters["size"].tolist() == np.bincount(level.labels_).tolist()
        assert level.n_clusters_ == k
        assert adjusted_rand_score(level.labels_, cluster(capsys, "--k", k)[0]) > 0.99
    assert not hasattr(model.at(2), "labels_")
    cluster(capsys, "--k", 3, "--dissimilarity", "frequency", "--model", "plain")
    assert type(load("plain")) is KPrototypes


@pytest.mark.usefixtures("in_folder")
def test_the_command_line_starts_from_a_model(capsys):
    labels = cluster(capsys, "--model", "model")[0]
    load("model").rename({0: "Loyal"}).save("model")
    for batches in ((), ("--batch-rows", 250)):
        np.testing.assert_array_equal(
            cluster(capsys, "--from", "model", "--model", "model", *batches)[0], labels
        )
    assert load("model").cluster_names_[0] == "Loyal"
    for flags, cause in (
        ("--k 3", "leave out --k"),
        ("--ignore age", "--ignore"),
        ("--report model", "overwrite"),
    ):
        assert run(["cluster", "in.csv", "--from", "model", *flags.split()]) == 2
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize("kind", [AutoKPrototypes, KPrototypes])
def test_a_column_weight_only_multiplies(kind):
    table = CUSTOMERS.assign(noise=np.random.default_rng(0).normal(size=len(CUSTOMERS)))
    plain = kind().fit(table).column_weights_
    weighed = kind(column_weights={"noise": 0.5, "plan": 3}).fit(table).column_weights_
    factors = pd.Series({"noise": 0.5, "plan": 3}).reindex(plain.index, fill_value=1)
    pd.testing.assert_series_equal(weighed, plain * factors, check_names=False)
