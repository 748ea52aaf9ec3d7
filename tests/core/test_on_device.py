"""The loop runs on the GPU, in few launches, and the host gets little of it."""

from dataclasses import replace

import numpy as np
import pytest

from gpuclust import AutoKPrototypes, KModes, KPrototypes
from gpuclust.backends.contract import Backend
from gpuclust.backends.numpy.backend import NumpyBackend
from gpuclust.backends.numpy.drawing import NumpyDrawing
from gpuclust.backends.numpy.evidence import NumpyEvidence
from gpuclust.core import sampling
from gpuclust.core.dissimilarities import DISSIMILARITIES, RULES
from gpuclust.core.distinct import POOL_ROWS
from gpuclust.core.removal import DissolveWorst
from gpuclust.datasets import make_mixed_blobs
from tests.simulator import counts

pytestmark = pytest.mark.filterwarnings("ignore:The clusters cycled", "ignore:The search stopped")

FITS = {
    "default": AutoKPrototypes,
    "liang2012": lambda **given: AutoKPrototypes.liang2012(**{"k_max": 6} | given),
    "KPrototypes": lambda **given: KPrototypes(5, n_init=2, **given),
    "KModes": lambda **given: KModes(5, n_init=2, ignore=[0, 1], **given),
}


def blobs(n_rows, separation=4):
    return make_mixed_blobs(n_rows, 4, n_numeric=2, n_categorical=3, separation=separation)[0]


def forbid_the_cpu(monkeypatch):
    """No pass, seeding, update or score can run on the CPU."""

    def refuse(*_):
        raise AssertionError("this ran on the CPU")

    for name in ("assign", "seeds", "pass_kernels", "level_kernels", "kernel_sums", "move_pairs"):
        monkeypatch.setattr(NumpyBackend, name, refuse)
    for name in ("assign", "seeds", "silhouettes", "move_pairs"):
        monkeypatch.setattr(Backend, name, refuse)
    monkeypatch.setattr(NumpyDrawing, "fingerprints", refuse)
    for name in ("farthest", "routes", "doubts", "histograms", "cross_tables", "graininess"):
        monkeypatch.setattr(NumpyEvidence, name, refuse)


@pytest.mark.parametrize("fit", FITS)
def test_a_table_larger_than_every_sample_gets_the_cpus_labels(device, monkeypatch, fit):
    table = blobs(3 * POOL_ROWS // 2 if fit == "default" else sampling.SAMPLE_ROWS + 500)
    on_cpu = FITS[fit](backend="numpy").fit(table)
    forbid_the_cpu(monkeypatch)
    on_gpu = FITS[fit](backend="cupy").fit(table)
    assert on_gpu.n_clusters_ == on_cpu.n_clusters_ > 1
    np.testing.assert_array_equal(on_gpu.labels_, on_cpu.labels_)
    if hasattr(on_cpu, "path_"):
        np.testing.assert_allclose(*(m.path_.drop(columns="stop") for m in (on_gpu, on_cpu)), rtol=1e-6)


@pytest.mark.parametrize("fit", FITS)
def test_a_table_on_disk_is_clustered_on_the_gpu_too(device, monkeypatch, fit):
    frames = pytest.importorskip("dask.dataframe")
    table, weights = blobs(900), np.arange(900) % 4 / 2
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 200)
    monkeypatch.setenv("GPUCLUST_MEMORY_GB", "0")
    on_cpu = FITS[fit](backend="numpy").fit(table, sample_weight=weights)
    forbid_the_cpu(monkeypatch)
    on_gpu = FITS[fit](backend="cupy").fit(frames.from_pandas(table, npartitions=3), sample_weight=weights)
    np.testing.assert_array_equal(np.asarray(on_gpu.labels_), on_cpu.labels_)


@pytest.mark.parametrize("name", [rule.name.lower() for rule in RULES.values()])
@pytest.mark.parametrize("n_levels", [6, 700], ids=["shared-memory", "global-memory"])
def test_a_pass_is_at_most_six_launches_and_one_read_back(device, name, n_levels):
    rng = np.random.default_rng(0)
    table = np.hstack([rng.integers(0, n_levels, (1500, 2)), rng.integers(0, 7, (1500, 6))])

    def spent(max_iter):
        arguments = {"dissimilarity": name, "n_init": 1, "max_iter": max_iter, "auto_ignore": False}
        estimator = KPrototypes if DISSIMILARITIES[name].mixed else KModes
        before = counts()
        model = estimator(12, categorical=range(6), backend="cupy", **arguments).fit(table)
        assert model.n_iter_ == max_iter
        return counts() - before

    spent(1)  # the probe runs here
    one_pass = spent(1) - spent(0)
    assert 0 < one_pass.launches <= 6
    assert (one_pass.read_backs, one_pass.read_bytes, one_pass.uploaded_bytes) == (1, 24, 0)


def test_a_removal_by_sbae_is_at_most_forty_launches(device, monkeypatch):
    spent, remove = [], DissolveWorst.__call__

    def counted(*arguments):
        before, step = counts(), remove(*arguments)
        spent.append((counts() - before).launches)
        return step

    monkeypatch.setattr(DissolveWorst, "__call__", counted)
    AutoKPrototypes.liang2012(backend="cupy").fit(blobs(600, separation=2))
    assert {"move_pairs", "cupy_where__bool_float64_float64_float64"} <= set(
        device.launches
    )  # the longest way
    assert max(spent) <= 40


def test_seeding_reads_nothing_back_until_it_ends(device):
    def spent(k):
        before = counts()
        KPrototypes(k, n_init=1, max_iter=0, backend="cupy").fit(blobs(300))
        return counts() - before

    spent(2)
    four_picks = spent(16) - spent(12)
    assert (four_picks.launches, four_picks.read_backs) == (3 * 4, 0)


@pytest.mark.parametrize(("fit", "most"), [("default", 33), ("liang2012", 45), ("KPrototypes", 20)])
def test_a_first_fit_compiles_few_kernels(device, fit, most):
    FITS[fit](backend="cupy", **{"k_max": 24} if fit == "liang2012" else {}).fit(blobs(600, separation=2))
    assert counts().compiled <= most


def test_a_dissimilarity_of_the_users_runs_unfused(device, monkeypatch):
    ng = DISSIMILARITIES["ng"]
    monkeypatch.setitem(DISSIMILARITIES, "mine", replace(ng, table=lambda *arguments: ng.table(*arguments)))
    table = blobs(300).select_dtypes("category")
    expected = KModes(4, dissimilarity="ng", n_init=2, backend="numpy").fit(table)
    found = KModes(4, dissimilarity="mine", n_init=2, backend="cupy").fit(table)
    assert "price" not in device.launches
    np.testing.assert_array_equal(found.labels_, expected.labels_)
