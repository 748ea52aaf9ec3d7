import os
import pickle
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpuclust import AutoKPrototypes, KPrototypes
from gpuclust.data.batches import Batches
from gpuclust.data.partitions import held_bytes
from gpuclust.errors import InputError
from gpuclust.table.options import ColumnOptions
from tests.scaling.tables import SPLITS, assert_same_fit, awkward_table, cut
from tests.simulator import simulated_gpu


def in_batches(table, shares=SPLITS["16"]):
    """Two readers of several batches each."""
    frames = cut(table, shares)
    return Batches([frames[:5], frames[5:]], table.shape[1])


@pytest.mark.parametrize("budget", ["0", "0.000008", "1"])
@pytest.mark.parametrize(
    "model",
    [KPrototypes(4, n_init=1), AutoKPrototypes.liang2012(k_max=4, ignore="customer_id")],
    ids=["fixed", "published"],
)
def test_spilling_changes_nothing(monkeypatch, budget, model):
    monkeypatch.setenv("GPUCLUST_MEMORY_GB", budget)
    table = awkward_table(600).assign(weight=np.arange(600) % 3)
    model.set_params(ignore=["customer_id", "weight"])
    expected = pickle.loads(pickle.dumps(model.fit(table, sample_weight=table["weight"])))
    model.fit(in_batches(table), sample_weight=lambda batch: (batch, batch["weight"]))
    assert_same_fit(model, expected, model.labels_)
    assert model.labels_.itemsize == 1


def test_only_the_budget_stays_in_memory_and_the_rest_is_private(monkeypatch, tmp_path):
    monkeypatch.setenv("GPUCLUST_MEMORY_GB", "0.000008")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    store = in_batches(awkward_table(600)).fit(ColumnOptions(), "numpy").table.partitions
    kept = [part for part, again in zip(store, store, strict=True) if part is again]
    assert 4000 < sum(held_bytes(part.rows) for part in kept) <= 8000
    assert not list(tmp_path.iterdir())
    file = store._file
    assert os.fstat(file.fileno()).st_mode & 0o077 == 0
    del store
    assert file.closed


def test_a_budget_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("GPUCLUST_MEMORY_GB", "lots")
    with pytest.raises(InputError, match="GPUCLUST_MEMORY_GB"):
        KPrototypes(2).fit(in_batches(awkward_table(600)))


def test_too_many_levels_over_all_batches_are_refused(monkeypatch):
    monkeypatch.setattr("gpuclust.table.survey.MAX_LEVELS", 500)
    with pytest.raises(
        InputError, match=r"'customer_id' has .* different values or more, and the limit is 500"
    ):
        KPrototypes(2, categorical="customer_id").fit(in_batches(awkward_table(600)))


def test_a_memo_neither_travels_nor_serves_two_tasks_at_once():
    table = awkward_table(60_000)
    (part,) = in_batches(table, []).fit(ColumnOptions(), "numpy").table.partitions
    fresh = pickle.dumps(part)
    costs = [
        KPrototypes(5, n_init=1, max_iter=0, random_state=seed).fit(table)._model.costs() for seed in (0, 1)
    ]
    expected = [pickle.loads(fresh).assign(each).tally for each in costs]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(
            [totals.tally for totals in pool.map(part.assign, costs * 20)], expected * 20
        )
    assert len(pickle.dumps(part)) < len(fresh) + len(table)


@pytest.mark.parametrize(("free_bytes", "all_stay"), [(2**30, True), (1_000_000, False)])
def test_partitions_share_a_gpu_that_may_not_hold_them_all(monkeypatch, free_bytes, all_stay):
    monkeypatch.setattr("gpuclust.core.sampling.SAMPLE_ROWS", 1000)  # in proportion to the device
    table = awkward_table(45_000)
    expected = KPrototypes(3, n_init=1, max_iter=1).fit(table)
    source = in_batches(table, [*np.arange(1, 29) / 30])  # the last is too large to visit in one go
    with simulated_gpu(memory=free_bytes):
        model = KPrototypes(3, n_init=1, max_iter=1, backend="cupy").fit(source)
        partitions = source.fit(ColumnOptions(), "cupy").table
        partitions.assign(model._model.costs())
        staying = [part._placed is not None for part in partitions.partitions]
    assert model.backend_ == "cupy"
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    assert any(staying)
    assert all(staying) == all_stay
