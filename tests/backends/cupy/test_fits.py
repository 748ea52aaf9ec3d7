"""Whole fits through the cupy backend's host code and kernels."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from gpuclust import AutoKPrototypes, KModes, KPrototypes
from gpuclust.backends.cupy.backend import CupyBackend
from gpuclust.backends.shapes import LANES
from gpuclust.core.dissimilarities import DISSIMILARITIES
from gpuclust.datasets import make_mixed_blobs
from gpuclust.errors import BackendError
from gpuclust.model.fitted import Model
from gpuclust.table import encoding
from scripts.benchmarks.gpu import KINDS, adult_shaped
from tests.simulator import counts, replaced_cupy, simulated_gpu

pytestmark = pytest.mark.filterwarnings("ignore:The clusters cycled")

LOOPS = pytest.mark.parametrize(
    "loop", [AutoKPrototypes, AutoKPrototypes.liang2012], ids=["default", "liang2012"]
)


def blobs(n_rows=400):
    return make_mixed_blobs(n_rows, 4, separation=4)[0]


def assert_same_fit(on_gpu, on_cpu):
    assert (on_gpu.backend_, on_cpu.backend_) == ("cupy", "numpy")
    assert on_gpu.n_clusters_ == on_cpu.n_clusters_ > 1
    np.testing.assert_array_equal(on_gpu.labels_, on_cpu.labels_)
    assert on_gpu.inertia_ == pytest.approx(on_cpu.inertia_, rel=1e-9)


@LOOPS
@pytest.mark.parametrize("awkward", [False, True], ids=["plain", "weights-and-gaps"])
def test_auto_k_gives_the_cpus_k_and_labels(cuda, loop, awkward):
    table, rng = blobs(), np.random.default_rng(0)
    table = table.mask(rng.random(table.shape) < 0.05 * awkward)
    weights = rng.integers(0, 9, len(table)) / 3 if awkward else None
    on_gpu, on_cpu = (loop(backend=name).fit(table, sample_weight=weights) for name in ("cupy", "numpy"))
    assert_same_fit(on_gpu, on_cpu)
    np.testing.assert_allclose(on_gpu.path_["inertia"], on_cpu.path_["inertia"], rtol=1e-9)


@pytest.mark.parametrize("name", DISSIMILARITIES)
def test_each_dissimilarity_gives_the_cpus_labels_and_costs(cuda, name):
    mixed = DISSIMILARITIES[name].mixed
    table = blobs() if mixed else blobs().select_dtypes(exclude="number")
    estimator = KPrototypes if mixed else KModes
    on_gpu, on_cpu = (
        estimator(6, dissimilarity=name, n_init=2, backend=b).fit(table) for b in ("cupy", "numpy")
    )
    assert_same_fit(on_gpu, on_cpu)
    np.testing.assert_allclose(on_gpu.transform(table), on_cpu.transform(table), rtol=1e-6, atol=1e-9)


@LOOPS
def test_the_order_of_threads_changes_no_label(loop):
    labels = []
    for seed in (1, 2):
        with simulated_gpu(seed=seed):
            labels.append(loop(backend="cupy").fit(blobs()).labels_)
    np.testing.assert_array_equal(*labels)


@pytest.mark.parametrize("estimator", [AutoKPrototypes(k_max=9), KPrototypes(8, n_init=1)], ids=["auto", "8"])
def test_rows_go_up_once_and_labels_come_down_once(device, estimator):
    n_rows, row_bytes, level_bytes, sample_bytes = 200_000, 32, 2**16, 1_000_000
    estimator.set_params(backend="cupy", **KINDS).fit(adult_shaped(np, n_rows))
    up, down = ([size for size in way if size > level_bytes] for way in (device.uploads, device.read_backs))
    assert 0 <= sum(up) - n_rows * row_bytes < sample_bytes
    down.remove(4 * n_rows)
    assert 4 * n_rows not in down
    assert sum(down) < sample_bytes


@pytest.mark.parametrize("name", ["frequency", "liang"])
def test_one_more_pass_reads_back_once(device, name):
    def transfers(max_iter):
        device.reset()
        model = KPrototypes(20, dissimilarity=name, n_init=1, max_iter=max_iter, backend="cupy").fit(
            blobs(2000)
        )
        assert model.n_iter_ == max_iter
        return np.array([len(device.uploads), len(device.read_backs), counts().read_bytes])

    transfers(1)  # the probe runs here
    assert (transfers(4) - transfers(3)).tolist() == [0, 1, 24]


def test_the_first_rows_travel_while_the_last_are_encoded(device, monkeypatch):
    table, uploaded, standardize = adult_shaped(np, 100_000), [], encoding.standardize_blocks
    model = KPrototypes(8, n_init=1, **KINDS).fit(table[:500]).set_params(backend="cupy")

    def watched(*arguments):
        uploaded.append(counts().uploaded_bytes)
        return standardize(*arguments)

    monkeypatch.setattr(encoding, "standardize_blocks", watched)
    labels = model.predict(table)
    assert uploaded[-1] > counts().uploaded_bytes / 3
    np.testing.assert_array_equal(labels, model.set_params(backend="numpy").predict(table))


@pytest.mark.parametrize("lanes", [8, 16])
def test_any_cpus_costs_go_up_without_a_launch(device, lanes):
    costs = Model.of(KPrototypes(3, dissimilarity="likelihood", n_init=1).fit(blobs())).costs()
    (sent,) = CupyBackend().upload((replace(costs, lines=costs.in_tiles_of(np, lanes)),))
    assert not device.launches
    np.testing.assert_array_equal(sent.lines.get(), costs.in_tiles_of(np, LANES))


@pytest.mark.parametrize("name", ["frequency", "liang", "likelihood"])
@pytest.mark.parametrize("on_device", [False, True], ids=["host-input", "cupy-input"])
def test_predicting_one_row_takes_a_few_launches(device, name, on_device):
    table, backend = adult_shaped(np, 500), CupyBackend()
    model = KPrototypes(8, dissimilarity=name, n_init=1, **KINDS).fit(table).set_params(backend="cupy")
    row = backend.upload(table[:1]) if on_device else table[:1]
    model.predict(row)  # the probe runs here
    before = counts()
    assert model.predict(row).tolist() == [model.labels_[0]]
    assert (counts() - before).launches <= 5


@pytest.mark.parametrize("n_rows", [500, 5000])
def test_a_cupy_array_gets_cupy_results(cuda, n_rows):
    table = adult_shaped(np, n_rows)
    on_device = cuda.xp.asarray(table)
    on_gpu, on_cpu = KPrototypes(8, **KINDS).fit(on_device), KPrototypes(8, **KINDS).fit(table)
    assert on_gpu.backend_ == "cupy"
    np.testing.assert_array_equal(on_gpu.labels_.get(), on_cpu.labels_)
    np.testing.assert_array_equal(on_gpu.predict(on_device).get(), on_cpu.labels_)
    np.testing.assert_allclose(on_gpu.transform(on_device).get(), on_cpu.transform(table), rtol=1e-5)


def test_what_leaves_the_device_does_not_grow_with_a_cupy_array(device):
    def transferred(n_rows):
        table = adult_shaped(CupyBackend().xp, n_rows)
        device.reset()
        KPrototypes(8, n_init=1, **KINDS).fit(table)
        return counts().read_bytes + counts().uploaded_bytes

    assert transferred(160_000) - transferred(80_000) < 80_000  # not a byte a row


@pytest.mark.parametrize("on_device", [False, True], ids=["host-input", "cupy-input"])
def test_a_model_fitted_on_a_gpu_works_without_cupy(on_device):
    table = adult_shaped(np, 500)
    with simulated_gpu():
        backend = CupyBackend()
        model = AutoKPrototypes(backend="cupy", **KINDS).fit(backend.upload(table) if on_device else table)
        labels, pickled = backend.download(model.labels_), pickle.dumps(model)
    with replaced_cupy(None):
        restored = pickle.loads(pickled)
        np.testing.assert_array_equal(restored.predict(table), labels)
        np.testing.assert_array_equal(restored.labels_, labels)


def test_asking_for_cupy_without_it_is_a_clear_error():
    with replaced_cupy(None), pytest.raises(BackendError, match="CuPy is not installed: pip install"):
        KPrototypes(3, backend="cupy").fit(blobs())
