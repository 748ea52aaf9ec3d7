import os
import pickle
import signal
import subprocess
import sys
import time
from functools import cache

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import wait

import gpuclust
from gpuclust import AutoKPrototypes, KModes, KPrototypes, metrics
from gpuclust.core import entropy
from gpuclust.core.sampling import SAMPLE_ROWS
from gpuclust.data import batches_of
from gpuclust.data import cluster as on_cluster
from gpuclust.data.batches import PREVIEW_ROWS
from gpuclust.data.cluster import ClusterPartitions
from gpuclust.data.dask import DaskBatches
from gpuclust.errors import BackendError, InputError
from gpuclust.threads import thread_count
from tests.scaling.tables import SPLITS, as_dask, assert_same_fit, awkward_table, cut

SMALL, LARGE = 600, SAMPLE_ROWS + 5000
CASES = {
    "default": (AutoKPrototypes, LARGE),
    "published": (lambda: AutoKPrototypes.liang2012(k_max=5, ignore="customer_id"), SMALL),
    "prototypes": (lambda: KPrototypes(4, n_init=1, scale="zscore", random_state=3), SMALL),
    "modes": (lambda: KModes(3, n_init=1, dissimilarity="cao", ignore=[0, 1, 2, 6, 7]), SMALL),
}
table_of = cache(awkward_table)


@cache
def in_memory(case):
    make, n_rows = CASES[case]
    return make().fit(table_of(n_rows))


def weights_of(table):
    """Fractions, and none at all in the first partitions."""
    weights = pd.Series(np.random.default_rng(1).choice([0, 0.3, 1, 2.7], len(table)), table.index)
    weights.iloc[: len(table) // 40] = 0
    return weights


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("case", CASES)
def test_partitions_change_neither_k_nor_labels(client, case, split):
    make, n_rows = CASES[case]
    model = make().fit(as_dask(table_of(n_rows), SPLITS[split]))
    assert_same_fit(model, in_memory(case), model.labels_.compute())
    assert model.backend_ == "numpy"


@pytest.mark.parametrize("case", CASES)
def test_without_a_client_the_result_is_the_same(case):
    make, n_rows = CASES[case]
    model = make().fit(as_dask(table_of(n_rows), SPLITS["16"]))
    assert_same_fit(model, in_memory(case), model.labels_.compute())


@pytest.mark.parametrize(("form", "n_rows"), [("dask", LARGE), ("array", SMALL)])
def test_weights_follow_their_rows(client, form, n_rows):
    table = table_of(n_rows)
    weights = weights_of(table)
    given = as_dask(weights, SPLITS["16"]) if form == "dask" else weights.to_numpy()
    model = AutoKPrototypes().fit(as_dask(table, SPLITS["16"]), sample_weight=given)
    assert_same_fit(model, AutoKPrototypes().fit(table, sample_weight=weights), model.labels_.compute())


def test_weights_may_be_a_column_of_the_same_files(tmp_path):
    table = table_of(SMALL).assign(weight=weights_of(table_of(SMALL)))
    for number, part in enumerate(cut(table, np.arange(1, 8) / 8)):
        part.to_parquet(tmp_path / f"{number}.parquet")
    frame, used = dd.read_parquet(tmp_path), list(table.columns[:2])
    model = KPrototypes(3, n_init=1).fit(frame[used], sample_weight=frame["weight"])
    expected = KPrototypes(3, n_init=1).fit(table[used], sample_weight=table["weight"])
    assert_same_fit(model, expected, frame.assign(cluster=model.labels_).compute()["cluster"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda weights: as_dask(weights, [0.5]), "2 partitions, but the table has 3"),
        (lambda weights: as_dask(weights[::-1], SPLITS["3"]), "the table's index"),
        (lambda weights: as_dask(-weights, SPLITS["3"]), "must not be negative"),
        (lambda weights: as_dask(0 * weights, SPLITS["3"]), "zero for every row"),
        (lambda weights: weights.to_numpy()[1:], "the table has 600 rows"),
    ],
)
def test_unusable_weights_are_refused(spoil, message):
    table = table_of(SMALL)
    with pytest.raises(InputError, match=message):
        KPrototypes(2).fit(as_dask(table, SPLITS["3"]), sample_weight=spoil(weights_of(table)))


def test_a_table_without_rows_is_refused():
    with pytest.raises(InputError, match="no rows"):
        KPrototypes(2).fit(as_dask(table_of(SMALL).iloc[:0], [0, 0]))


def test_a_table_that_changes_between_reads_is_refused():
    table, lengths = table_of(SMALL), iter([600, 600, 600, 500])
    frame = dd.from_map(lambda _: table.iloc[: next(lengths)], [0], meta=table.iloc[:0])
    with pytest.raises(InputError, match="changed while it was read"):
        KPrototypes(2).fit(frame)


def test_each_partition_may_have_its_own_categories():
    table = table_of(SMALL).assign(shop=np.arange(SMALL) // 70).astype({"shop": "category"})
    parts = [
        [part.assign(shop=part["shop"].cat.remove_unused_categories())] for part in cut(table, [0.3, 0.6])
    ]
    frame = dd.from_map(lambda part: part[0], parts, meta=table.iloc[:0], enforce_metadata=False)
    model = KPrototypes(3, n_init=1).fit(frame)
    assert_same_fit(model, KPrototypes(3, n_init=1).fit(table), model.labels_.compute())
    assert model.columns_.loc["shop", "levels"] == 9


def test_results_for_rows_are_lazy_and_aligned():
    table, model, reads = table_of(SMALL), in_memory("prototypes"), []
    frame = as_dask(table, SPLITS["16"])
    watched = frame.map_partitions(lambda part: reads.append(1) or part, meta=frame._meta)
    labels, costs = model.predict(watched), model.transform(watched)
    assert not reads
    assert labels.map_partitions(len).compute().tolist() == [len(part) for part in cut(table, SPLITS["16"])]
    pd.testing.assert_series_equal(labels.compute(), pd.Series(model.labels_, table.index, name="cluster"))
    pd.testing.assert_frame_equal(costs.compute(), pd.DataFrame(model.transform(table), table.index))
    assert model.predict(dd.from_pandas(table, npartitions=3)).known_divisions
    with pytest.raises(InputError, match="lacks columns"):
        model.predict(frame.drop(columns="colour"))


def test_notes_and_scores_cover_all_partitions(client):
    model, table = in_memory("prototypes"), table_of(SMALL)
    frame = as_dask(table, SPLITS["16"])
    assert model.notes(frame) == []  # though each of these sorted partitions alone has drifted
    assert model.score(frame) == pytest.approx(model.score(table))
    assert metrics.silhouette(frame, model.labels_) == pytest.approx(metrics.silhouette(table, model.labels_))
    odd = table.assign(colour="teal", joined=table["joined"] + pd.Timedelta(days=9000))
    assert model.notes(as_dask(odd, SPLITS["16"])) == model.notes(odd)
    assert len(model.notes(odd)) == 2


def test_a_fitted_model_pickles_and_saves_without_the_rows(client, tmp_path):
    table = table_of(LARGE)
    frame = as_dask(table, SPLITS["3"]).persist()
    model = KPrototypes(4, n_init=1).fit(frame)
    model.save(tmp_path / "model")
    assert len(pickle.dumps(model)) < 20_000
    for copy in (pickle.loads(pickle.dumps(model)), gpuclust.load(tmp_path / "model")):
        np.testing.assert_array_equal(copy.predict(table), model.labels_.compute())


def test_a_profile_looks_at_a_bounded_sample():
    table = table_of(LARGE).reset_index(drop=True)
    frame = as_dask(table, SPLITS["16"])
    sample = batches_of(frame).preview()
    assert len(sample) == PREVIEW_ROWS < len(table)
    pd.testing.assert_frame_equal(sample, table.loc[sample.index], check_dtype=False)
    assert str(in_memory("default").profile(frame)) == str(in_memory("default").profile(sample))


def test_killing_a_worker_changes_nothing(client, monkeypatch):
    assign, passes, lost = ClusterPartitions.assign, [], []

    def assign_and_kill(table, costs):
        passes.append(costs)
        if len(passes) == 2:  # every shard has a memo by now
            wait(table.futures)
            holders = [workers[0] for workers in client.who_has(table.futures).values()]
            victim = max(holders, key=holders.count)
            lost.append(holders.count(victim))
            os.kill(client.run(os.getpid)[victim], signal.SIGKILL)
        return assign(table, costs)

    monkeypatch.setattr(ClusterPartitions, "assign", assign_and_kill)
    before = set(client.run(os.getpid).values())
    model = AutoKPrototypes().fit(as_dask(table_of(LARGE), SPLITS["16"]))
    assert_same_fit(model, in_memory("default"), model.labels_.compute())
    assert model.n_iter_ == in_memory("default").n_iter_
    assert lost[0] > 1
    assert len(before - set(client.run(os.getpid).values())) == 1


def test_a_fit_takes_few_rounds_and_a_pass_moves_only_totals(client, monkeypatch):
    gather, run, assign = client.gather, DaskBatches.run, ClusterPartitions.assign
    gathered, reads, passes = [], [], []

    def watched_assign(table, costs):
        places = client.who_has(table.futures)
        totals = assign(table, costs)
        assert places == client.who_has(table.futures)
        passes.append((len(pickle.dumps(costs)), gathered[-1]))
        return totals

    def watched_gather(*arguments, **options):
        gathered.append(results := gather(*arguments, **options))
        return results

    monkeypatch.setattr(client, "gather", watched_gather)
    monkeypatch.setattr(DaskBatches, "run", lambda *arguments: reads.append(1) or run(*arguments))
    monkeypatch.setattr(ClusterPartitions, "assign", watched_assign)
    monkeypatch.setattr(on_cluster, "FAN_IN", 2)
    model = AutoKPrototypes().fit(as_dask(table_of(LARGE), SPLITS["16"]))
    assert model.inertia_ == in_memory("default").inertia_
    assert len(reads) == 3
    assert len(passes) == model.n_iter_ + 1
    assert len(gathered) <= len(passes) + 7
    for sent, received in passes:
        assert sent < 4000
        assert len(received) <= 2
        assert len(pickle.dumps(received)) < sum(totals.tally.nbytes for totals in received) + 500
        assert all(len(totals.tally) == model.n_clusters_ for totals in received)


def test_workers_let_go_of_the_rows_after_a_fit(client):
    model = KPrototypes(3, n_init=1).fit(as_dask(table_of(SMALL), SPLITS["3"]))
    deadline = time.monotonic() + 30
    while any(client.has_what().values()):
        assert time.monotonic() < deadline
    assert model.labels_.count().compute() == SMALL


def test_a_task_takes_one_thread(client):
    client.run(lambda: os.environ.update(GPUCLUST_THREADS="8"))
    try:
        assert client.submit(thread_count, pure=False).result() == 8
        assert client.submit(on_cluster.Call(thread_count), pure=False).result() == 1
    finally:
        client.run(lambda: os.environ.pop("GPUCLUST_THREADS"))


def test_the_workers_choose_the_backend(client):
    from gpuclust.backends.cupy.probe import unavailable_reason

    frame, model = as_dask(table_of(SMALL), SPLITS["3"]), KPrototypes(2, n_init=1, backend="cupy")
    if client.submit(unavailable_reason).result() is None:
        assert model.fit(frame).backend_ == "cupy"
    else:
        with pytest.raises(BackendError, match="cannot run"):
            model.fit(frame)


def test_block_sums_are_spread_over_the_workers_exactly(client, monkeypatch):
    monkeypatch.setattr(on_cluster, "PAIRS_A_TASK", 20_000)
    table, labels = table_of(SMALL), in_memory("prototypes").labels_
    frame = as_dask(table, SPLITS["16"])
    pd.testing.assert_frame_equal(metrics.sbae(frame, labels), metrics.sbae(table, labels), rtol=1e-6)
    model = CASES["published"][0]().fit(frame)
    assert_same_fit(model, in_memory("published"), model.labels_.compute())
    summed = client.run(lambda dask_worker: any("sum_span" in str(entry) for entry in dask_worker.state.log))
    assert list(summed.values()) == [True, True]


def test_the_published_method_refuses_many_rows_before_encoding(monkeypatch):
    monkeypatch.setattr(entropy, "MAX_ENTROPY_ROWS", SMALL - 1)
    monkeypatch.delattr(DaskBatches, "hold")
    monkeypatch.delattr(DaskBatches.__base__, "hold")
    with pytest.raises(InputError, match=r"quadratic.*default method"):
        AutoKPrototypes.liang2012().fit(as_dask(table_of(SMALL), SPLITS["3"]))


def test_dask_is_not_imported_for_a_table_in_memory():
    code = (
        "import sys, gpuclust; gpuclust.KPrototypes(2).fit([[0], [1], [5]]); sys.exit('dask' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
