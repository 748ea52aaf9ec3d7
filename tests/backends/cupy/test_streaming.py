"""Tables larger than the simulated device, which refuses to allocate past its capacity."""

import numpy as np
import pytest

from gpuclust import AutoKPrototypes, KPrototypes
from gpuclust.backends.cupy import streaming
from gpuclust.backends.cupy.backend import CupyBackend
from gpuclust.backends.cupy.streaming import StreamedPartition, free_bytes, place
from scripts.benchmarks.gpu import KINDS, adult_shaped
from tests.backends.test_contract import random_case
from tests.simulator import simulated_gpu

SHAPE = (20_003, 6, (5, 9), 4)  # with weights, a row is 34 bytes
IN_PROPORTION = {  # to a device of a few megabytes
    "sampling.SAMPLE_ROWS": 1000,
    "distinct.POOL_ROWS": 512,
    "distinct.BUCKET_BITS": 10,
    "distinct.FEWEST_BUCKETS": 8,
    "fixed_k.MOST_SAMPLE_CELLS": 10_000,
}


@pytest.mark.parametrize(
    ("capacity", "least", "most"), [(10**7, 0, 0), (1_200_000, 0, 0), (500_000, 0.4, 0.6)]
)
def test_only_the_rows_that_do_not_fit_go_up_for_each_pass(capacity, least, most):
    rows, layout, costs = random_case(SHAPE, shared=False)
    with simulated_gpu(memory=capacity) as device:
        backend = CupyBackend()
        table, costs = place(backend, layout, rows), backend.upload(costs)
        table.assign(costs)
        device.reset()
        table.assign(costs)
    assert (len(table.parts) == 1) == (capacity == 10**7)
    assert least <= sum(device.uploads) / (34 * len(rows)) <= most
    assert not device.read_backs


@pytest.mark.parametrize("on_device", [False, True], ids=["host-rows", "device-rows"])
def test_a_streamed_pass_equals_a_resident_one(cuda, monkeypatch, on_device):
    rows, layout, costs = random_case(SHAPE, shared=True)
    rows, costs = cuda.upload(rows) if on_device else rows, cuda.upload(costs)
    resident = cuda.download(place(cuda, layout, rows).assign(costs))
    monkeypatch.setattr(streaming, "free_bytes", lambda *_: 500_000)
    table = place(cuda, layout, rows)
    assert {isinstance(part, StreamedPartition) for part in table.parts} == {False, True}
    for streamed in cuda.download([table.assign(costs), table.assign(costs)]):
        np.testing.assert_array_equal(streamed.tally, resident.tally)
        assert streamed.shared_cost == resident.shared_cost


@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "estimator", [AutoKPrototypes(**KINDS), KPrototypes(8, n_init=1, **KINDS)], ids=["auto", "8"]
)
def test_a_table_larger_than_the_device_gets_the_same_labels(monkeypatch, estimator, weighted):
    for name, size in IN_PROPORTION.items():
        monkeypatch.setattr(f"gpuclust.core.{name}", size)
    table = adult_shaped(np, 100_000)
    weights = np.arange(len(table)) % 4 if weighted else None
    labels = estimator.set_params(backend="numpy").fit(table, sample_weight=weights).labels_
    with simulated_gpu(memory=len(table) * 32 * 3 // 4):
        estimator.set_params(backend="cupy").fit(table, sample_weight=weights)
        np.testing.assert_array_equal(estimator.labels_, labels)
        np.testing.assert_array_equal(estimator.predict(table), labels)


@pytest.mark.parametrize("capacity", [2_000_000, 10_000_000], ids=["streamed", "resident"])
def test_transform_may_be_larger_than_the_device(capacity):
    table = adult_shaped(np, 50_000)
    model = KPrototypes(32, n_init=1, max_iter=1, backend="numpy", **KINDS).fit(table[:2000])
    expected = model.transform(table)
    assert expected.nbytes > capacity
    with simulated_gpu(memory=capacity):
        np.testing.assert_array_equal(model.set_params(backend="cupy").transform(table), expected)


@pytest.mark.parametrize(("limit", "free"), [(0, 9216), (20_480, 9216), (5120, 4096)])
def test_free_memory_counts_the_pool_and_keeps_to_its_limit(limit, free):
    with simulated_gpu(memory=10_240):
        import cupy

        pool = cupy.cuda.MemoryPool()
        pool.set_limit(limit)
        with cupy.cuda.using_allocator(pool.malloc):
            held = cupy.empty(1024, "u1")
            cupy.empty(2048, "u1")
            assert (free_bytes(cupy, 10**6), held.nbytes) == (free, 1024)


@pytest.mark.parametrize(("pool_bytes", "stays"), [(9_900_000, True), (500_000, False)])
def test_rows_stay_in_another_librarys_pool_that_has_taken_the_whole_device(pool_bytes, stays):
    rows, layout, _ = random_case(SHAPE, shared=False)
    with simulated_gpu(memory=pool_bytes + 100_000):
        import cupy

        pool = cupy.cuda.MemoryPool()
        pool.set_limit(pool_bytes + 512)
        pool.malloc(pool_bytes)  # as RMM's does at its start
        with cupy.cuda.using_allocator(lambda size: pool.malloc(size)):
            parts = place(CupyBackend(), layout, rows).parts
    assert (len(parts) == 1) == stays
    assert not isinstance(parts[0], StreamedPartition)
