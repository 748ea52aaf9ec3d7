import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from gpuclust import KPrototypes
from gpuclust.backends.numpy.backend import NumpyBackend
from gpuclust.core import fixed_k
from gpuclust.datasets import make_mixed_blobs
from scripts.benchmarks.tables import adult_shaped


@pytest.fixture
def passes(monkeypatch):
    """The rows of each pass on the CPU."""
    sizes, assign = [], NumpyBackend.assign

    def counted(backend, rows, *arguments):
        sizes.append(len(rows))
        return assign(backend, rows, *arguments)

    monkeypatch.setattr(NumpyBackend, "assign", counted)
    return sizes


def test_a_large_table_is_passed_over_a_few_times_at_next_to_no_cost(passes, monkeypatch):
    table = np.random.default_rng(0).normal(size=(200_000, 4))
    quick = KPrototypes(40, n_init=1).fit(table)
    assert sorted(set(passes)) == [20_000, 80_000, 200_000]
    assert 2 <= passes.count(200_000) <= 4
    monkeypatch.setattr(fixed_k, "TOLERANCE_A_ROW", 0)
    assert quick.inertia_ < 1.015 * KPrototypes(40, n_init=1).fit(table).inertia_


def test_a_start_does_not_stop_on_a_plateau():
    table = adult_shaped(100_000, seed=1)
    fits = (
        KPrototypes(7, scale="zscore", gamma=1, n_init=1, random_state=seed).fit(table) for seed in range(8)
    )
    costs = [fit.inertia_ for fit in fits]
    assert np.median(costs) < 1.001 * min(costs)


def test_the_centres_of_separate_groups_are_the_means_of_all_their_rows():
    table, groups = make_mixed_blobs(100_000, 5, n_categorical=0, separation=30)
    model = KPrototypes(5, n_init=1, scale=None).fit(table)
    assert len(set(zip(groups, model.labels_, strict=True))) == 5
    np.testing.assert_allclose(model.cluster_centers_, table.groupby(model.labels_).mean(), atol=1e-4)


def test_a_start_of_the_papers_runs_on_until_next_to_nothing_moves(passes):
    KPrototypes(10, init="random", n_init=1).fit(np.random.default_rng(0).normal(size=(100_000, 4)))
    assert passes.count(100_000) > 10


def test_a_wide_and_noisy_table_gets_no_clusters_of_one_row(backend_name):
    table = np.random.default_rng(0).normal(size=(1000, 256))
    model = KPrototypes(60, n_init=1, max_iter=3, backend=backend_name).fit(table)
    assert np.bincount(model.labels_).min() > 2


def faint_groups(seed):
    rng, groups = np.random.default_rng(seed), np.arange(600) % 6
    return 0.2 * rng.normal(size=(6, 300))[groups] + rng.normal(size=(600, 300)), groups


def test_faint_groups_in_many_columns_are_found_better_than_from_single_rows(monkeypatch):
    def score():
        tables = map(faint_groups, range(8))
        return np.mean([adjusted_rand_score(y, KPrototypes(6, n_init=1).fit(X).labels_) for X, y in tables])

    denoised = score()
    monkeypatch.setattr(fixed_k, "denoised", lambda seeds, *_: seeds)
    assert denoised > score() + 0.1


@pytest.mark.gpu
def test_a_gpu_denoises_its_seeds_as_the_cpu_does():
    fits = (KPrototypes(16, n_init=1, backend=name).fit(faint_groups(0)[0]) for name in ("cupy", "numpy"))
    np.testing.assert_array_equal(*(fit.labels_ for fit in fits))


def test_wide_groups_that_lie_along_one_line_are_all_found():
    rng, groups = np.random.default_rng(0), np.arange(1200) % 12
    table = 20 * groups[:, None] + rng.normal(size=(1200, 128))
    labels = KPrototypes(12, n_init=1, max_iter=0, auto_ignore=False).fit(table).labels_
    assert len(set(zip(groups, labels, strict=True))) == len(set(labels)) == 12
