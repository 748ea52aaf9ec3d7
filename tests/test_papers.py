"""The public API against the papers' worked examples and against their literal transcription."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust import AutoKPrototypes, KModes, KPrototypes, metrics
from gpuclust.datasets import make_mixed_blobs
from gpuclust.errors import GpuclustWarning
from tests import reference
from tests.reference import Prototypes, Table, examples
from tests.reference.cases import random_table

MIXED = ["huang", "liang", "frequency"]
CATEGORICAL = ["matching", "grd", "ng", "cao"]
GAMMA = 0.3
FOUR_DECIMALS = {"atol": 5e-5, "rtol": 0}
FLOAT32 = {"atol": 1e-5, "rtol": 1e-5}

with_and_without_missing_cells = pytest.mark.parametrize(
    ("share", "missing"), [(0, "level"), (0.1, "level"), (0.1, "complete")]
)
every_mix_of_columns = pytest.mark.parametrize(
    ("n_numeric", "n_categorical", "share"), [(3, 4, 0), (3, 4, 0.1), (3, 0, 0), (0, 8, 0.1)]
)


class Case:
    """One random table and one start, ready for both implementations."""

    def __init__(self, measure, seed, share=0.0, missing="level", k=5):
        mixed = measure in MIXED
        self.frame = random_table(seed, *((3, 4) if mixed else (0, 8)), missing=share)
        self.table = Table.of(self.frame, "minmax", complete=missing == "complete")
        # Neither paper says what mode a starting row has where its cell is to be completed.
        distinct = reference.random_start(self.table, len(self.frame), seed)
        rows = [row for row in distinct if (self.table.codes[row] >= 0).all()][:k]
        self.measure, self.gamma = measure, GAMMA if mixed else 1.0
        self.start = Prototypes.at_rows(self.table, rows)
        self.model = (KPrototypes(k, gamma=GAMMA) if mixed else KModes(k)).set_params(
            dissimilarity=measure, init=self.frame.iloc[rows], scale="minmax", missing=missing
        )

    def fitted(self, backend="numpy", **settings):
        return self.model.set_params(backend=backend, **settings).fit(self.frame)

    def costs(self, prototypes):
        return reference.dissimilarities(self.table, prototypes, self.measure, self.gamma)


def seeds_for(backend_name):
    """The other backends may be emulated, which is slow."""
    return range(4 if backend_name == "numpy" else 1)


@pytest.mark.parametrize(("x3_a4", "printed"), examples.LIANG_EXAMPLE_1.items())
def test_example_1_to_four_decimals(backend_name, x3_a4, printed):
    frame, settings = examples.liang_table_1(x3_a4), {"scale": None, "backend": backend_name}
    found = metrics.sbae(frame, examples.LIANG_CLUSTERS, **settings)
    assert_allclose(found[["numeric", "categorical", "mixed"]].T, printed, **FOUR_DECIMALS)
    assert metrics.worst_cluster(frame, examples.LIANG_CLUSTERS, **settings) == 0


def test_example_2_gives_table_2_and_the_printed_prototypes(backend_name):
    frame = examples.liang_table_1()
    start = frame.iloc[examples.LIANG_STARTS]
    model = KPrototypes(3, dissimilarity="liang", scale="minmax", init=start, backend=backend_name)
    model.set_params(max_iter=0).fit(frame)
    assert_allclose(np.transpose(model.transform(frame)), examples.LIANG_TABLE_2, **FOUR_DECIMALS)
    assert_array_equal(model.labels_, examples.LIANG_CLUSTERS)

    centres = model.set_params(max_iter=1).fit(frame).cluster_centers_
    assert centres[["a1", "a2"]].to_numpy().tolist() == [["a", "f"], ["b", "e"], ["a", "d"]]
    assert_allclose(centres[["a3", "a4"]], [[0.5, 0.5233], [0.3067, 0.4333], [0.5, 0.2533]], **FOUR_DECIMALS)


@pytest.mark.parametrize(("measure", "printed"), [("grd", examples.KBGRD_X1), ("matching", [1, 1, 1])])
def test_grd_example(backend_name, measure, printed):
    frame, modes = examples.kbgrd_table(examples.KBGRD_ROWS), examples.kbgrd_table(examples.KBGRD_MODES)
    model = KModes(3, dissimilarity=measure, init=modes, max_iter=0, backend=backend_name).fit(frame)
    assert_allclose(model.transform(frame)[0], printed, rtol=1e-6)
    assert model.labels_[0] == np.argmin(printed)


def test_grd_assigns_exactly_as_matching_does_at_two_clusters(backend_name):
    for seed in seeds_for(backend_name):
        grd, matching = (Case(measure, seed, k=2) for measure in ("grd", "matching"))
        assert np.equal(*matching.costs(matching.start).T).any()  # there are ties to break
        for passes in (0, 100):
            assert_array_equal(
                *(case.fitted(backend_name, max_iter=passes).labels_ for case in (grd, matching))
            )


def test_grd_can_overrule_matching_at_three_clusters(backend_name):
    # Two modes share their five matches, worth 2/3 each. The last has four of its own, worth 1 each.
    frame = pd.DataFrame(map(list, ["aaaaaxxxx", "aaaaayyyy", "zzzzzaaaa", "aaaaaaaaa"]))
    for measure, cluster in [("matching", 0), ("grd", 2)]:
        model = KModes(3, dissimilarity=measure, init=frame.head(3), max_iter=0, backend=backend_name)
        assert model.fit(frame).labels_[3] == cluster


@with_and_without_missing_cells
@pytest.mark.parametrize("measure", MIXED + CATEGORICAL)
def test_each_pass_updates_and_assigns_as_transcribed(measure, share, missing):
    """Follows gpuclust's own labels, so it also holds where rounding breaks one of Ng's or Cao's ties."""
    for seed in range(2):
        case = Case(measure, seed, share, missing)
        prototypes = case.start
        for passes in range(4):
            model, costs = case.fitted(max_iter=passes), case.costs(prototypes)
            assert_allclose(model.transform(case.frame), costs, **FLOAT32)
            assert_allclose(costs[np.arange(len(costs)), model.labels_], costs.min(axis=1), atol=1e-7)
            assert model.inertia_ == pytest.approx(costs.min(axis=1).sum(), rel=1e-5)
            for cluster in range(len(prototypes)):
                prototypes.update(cluster, case.table, model.labels_ == cluster, measure)


@with_and_without_missing_cells
@pytest.mark.parametrize("measure", MIXED + CATEGORICAL)
def test_a_whole_fit_ends_where_the_transcription_does(backend_name, measure, share, missing):
    compared = 0
    for seed in range(200):
        case = Case(measure, seed, share, missing)
        state = reference.fit(case.table, case.start, measure, case.gamma)
        if measure in ("ng", "cao") and state.met_fractional_tie:
            continue
        model = case.fitted(backend_name)
        assert_array_equal(model.labels_, state.labels)
        assert_allclose(model.transform(case.frame), case.costs(state.prototypes), **FLOAT32)
        assert model.inertia_ == pytest.approx(state.cost, rel=1e-5)
        assert model.stop_reason_ == state.ending
        if (compared := compared + 1) == len(seeds_for(backend_name)):
            return
    pytest.fail(f"only {compared} tables had no tie")


@pytest.mark.parametrize(("measure", "seed"), [("ng", 208), ("ng", 400), ("cao", 362), ("cao", 364)])
def test_a_cycle_stops_on_the_best_state_and_says_so(measure, seed):
    frame = random_table(seed, 0, 6, n_rows=60)
    table = Table.of(frame)
    rows = reference.random_start(table, 6, seed)
    best = reference.fit(table, Prototypes.at_rows(table, rows), measure)
    with pytest.warns(GpuclustWarning, match="cycled"):
        model = KModes(6, dissimilarity=measure, init=frame.iloc[rows]).fit(frame)
    assert model.stop_reason_ == best.ending == "cycled"
    assert model.n_iter_ < 20
    assert model.inertia_ == pytest.approx(best.cost)
    assert_array_equal(model.labels_, best.labels)
    assert_array_equal(model.predict(frame), best.labels)


@every_mix_of_columns
@pytest.mark.parametrize("sigma", [0.005, 0.05, 1.0])  # at 0.005 the kernel underflows float64
def test_entropies_are_those_of_every_pair_of_rows(backend_name, n_numeric, n_categorical, share, sigma):
    frame = random_table(7, n_numeric, n_categorical, missing=share)
    table, labels = Table.of(frame, "minmax"), np.random.default_rng(0).permutation(len(frame)) ** 2 // 1600
    settings = {"sigma": sigma, "backend": backend_name}

    expected = np.stack(reference.between_cluster_entropy(table, labels, sigma), axis=-1)
    within = metrics.within_cluster_entropy(frame, labels, **settings)
    assert_allclose(within[["numeric", "categorical"]], expected.diagonal().T, **FLOAT32)
    between = metrics.between_cluster_entropy(frame, labels, **settings)
    assert len(between) == 10
    assert_allclose(
        between[["numeric", "categorical"]], [expected[pair] for pair in between.index], **FLOAT32
    )
    assert_allclose(
        metrics.sbae(frame, labels, **settings).T, reference.sbae(table, labels, sigma), **FLOAT32
    )
    assert metrics.worst_cluster(frame, labels, **settings) == reference.worst_cluster(table, labels, sigma)


@every_mix_of_columns
@pytest.mark.parametrize("scale", ["zscore", "minmax", None])
def test_category_utility_is_as_transcribed(backend_name, n_numeric, n_categorical, share, scale):
    frame = random_table(8, n_numeric, n_categorical, missing=share)
    labels = np.random.default_rng(0).integers(4, size=len(frame))
    found = metrics.category_utility(frame, labels, scale=scale, backend=backend_name)
    assert found == pytest.approx(reference.category_utility(Table.of(frame, scale), labels), rel=1e-4)


@every_mix_of_columns
def test_the_descending_loop_passes_through_the_transcribed_partitions(
    backend_name, n_numeric, n_categorical, share
):
    for seed in seeds_for(backend_name):
        frame = random_table(seed, n_numeric, n_categorical, n_rows=120, missing=share)
        table = Table.of(frame, "minmax")
        rows = reference.random_start(table, 10, seed)
        states, utilities = reference.descend(table, Prototypes.at_rows(table, rows))

        model = AutoKPrototypes.liang2012(init=frame.iloc[rows], backend=backend_name).fit(frame)
        assert model.path_["cum"].loc[2:].to_dict() == pytest.approx(utilities, rel=1e-5)
        assert model.n_clusters_ == max(utilities, key=utilities.get)
        assert_array_equal(model.labels_, states[model.n_clusters_].labels)
        for k, state in states.items():
            assert_array_equal(model.at(k).predict(frame), state.labels)


def test_the_published_method_starts_at_the_root_of_n():
    assert AutoKPrototypes.liang2012().fit(random_table(0, n_rows=99)).path_.index.max() == 9


@pytest.mark.parametrize("measure", MIXED + CATEGORICAL)
def test_every_measure_gets_an_automatic_k(measure):
    frame, _ = make_mixed_blobs(300, 3, 0, 12, purity=0.9)
    assert AutoKPrototypes(dissimilarity=measure).fit(frame).n_clusters_ == 3


def starting_rows(frame, k, init, seed=0):
    centres = KModes(k, init=init, n_init=1, max_iter=0, random_state=seed).fit(frame).cluster_centers_
    return sorted(map(tuple, centres.to_numpy()))


@pytest.mark.parametrize("seed", range(5))
def test_caos_start_picks_the_transcribed_rows_whatever_the_seed(seed):
    frame = random_table(seed, 0, 8)
    expected = frame.iloc[reference.cao_start(Table.of(frame), 6)]
    assert starting_rows(frame, 6, "cao", seed) == sorted(map(tuple, expected.to_numpy()))


@pytest.mark.parametrize("init", ["random", "k-means++", "huang", "cao"])
def test_a_start_is_distinct_rows_of_the_table(init):
    distinct = random_table(0, 0, 4, n_rows=12).drop_duplicates()
    frame = pd.concat([distinct, *[distinct.head(1)] * 100], ignore_index=True)
    assert starting_rows(frame, len(distinct), init) == sorted(map(tuple, distinct.to_numpy()))


def test_huangs_start_draws_each_column_on_its_own_by_frequency():
    # Every row but the first has one value of its own. Values drawn by frequency mostly spell the first.
    frame = pd.DataFrame(np.where(np.eye(21, 20, -1), "rare", "common"))
    hits = {
        init: sum(starting_rows(frame, 1, init, seed) == [("common",) * 20] for seed in range(30))
        for init in ("huang", "random")
    }
    assert hits["huang"] >= 6 > hits["random"]  # 0.38 and 0.05 of the draws are expected
