"""Every backend's k-sized operations against their definitions, as array code on the host."""

from dataclasses import replace

import numpy as np
import pytest

from gpuclust.backends.arrays import Blocks, Routes, Totals
from gpuclust.backends.contract import Backend
from gpuclust.core import entropy, validity
from gpuclust.core.dissimilarities import RULES
from gpuclust.core.measure import Measure
from gpuclust.core.removal import merge_gaps
from gpuclust.core.statistics import Columns, Statistics
from tests.backends.test_contract import random_case

# rows, numeric columns, levels of each categorical column, k. 4i + 3 rows get weights and missing cells.
SHAPES = [(37, 3, (3, 2), 2), (259, 6, (9, 16, 7, 2, 42), 17), (301, 0, (4, 1, 6), 40), (263, 5, (), 33)]


class Case:
    """A measure on the host and on a backend, and two random partitions of some rows."""

    def __init__(self, shape, name, backend):
        self.rows, layout, _ = random_case(shape, False)
        self.k, self.backend, rng = shape[3], backend, np.random.default_rng(shape[0])
        self.rows = replace(self.rows, weights=None if self.rows.weights is None else self.rows.weights + 0.5)
        layout = type(layout).of(self.rows, layout.level_counts)
        self.labels = [rng.permutation(len(self.rows)).astype(np.int32) % self.k for _ in range(2)]
        self.tallies = [Backend().accumulate(self.rows, labels, self.k, layout) for labels in self.labels]
        self.clusters = Statistics.of_tally(self.tallies[0], Columns(layout))
        weights = (rng.uniform(0.5, 2, count) for count in (layout.n_numeric, layout.n_categorical))
        self.host = Measure(name, self.clusters.columns, *weights, 0.7, self.clusters.total().counts[0])
        self.measure = self.host.on(Columns(layout, backend))

    def update(self, measure, tally):
        backend = measure.columns.backend
        totals = backend.upload(Totals(tally, np.array(2**50)))
        return backend.download(measure.update(totals, measure.start(self.clusters)))


def assert_same_costs(found, expected):
    np.testing.assert_array_equal(found.centres, expected.centres)
    np.testing.assert_array_equal(found.scales, expected.scales)
    np.testing.assert_allclose(found.table, expected.table, rtol=0, atol=1e-15)
    assert found.shares == expected.shares
    for one, other in zip(found.sums or (), expected.sums or (), strict=True):
        np.testing.assert_array_equal(one, other)
    if found.embedding is not None:
        np.testing.assert_allclose(found.embedding.points, expected.embedding.points, rtol=1e-14)


@pytest.mark.parametrize("name", [rule.name.lower() for rule in RULES.values()])
@pytest.mark.parametrize("shape", SHAPES)
def test_an_update_is_its_definition(backend, shape, name):
    case = Case(shape, name, backend)
    assert_same_costs(backend.download(case.measure.costs(case.clusters)), case.host.costs(case.clusters))
    emptied = case.tallies[1] * (np.arange(case.k) != 1)[:, None]
    for tally in (case.tallies[1], emptied):
        (update, outcome), (defined, expected) = (case.update(m, tally) for m in (case.measure, case.host))
        np.testing.assert_array_equal(update.values, defined.values)
        assert_same_costs(update.costs, defined.costs)
        assert outcome == (
            expected.fingerprint,
            tally is emptied,
            pytest.approx(expected.objective, rel=1e-12),
        )
        alone = backend.outcome(*backend.upload((tally, np.array(1.5))))
        assert alone == (expected.fingerprint, tally is emptied, 1.5)


def test_clusters_that_trade_places_have_another_fingerprint(backend):
    tally = Case(SHAPES[1], "frequency", backend).tallies[0]
    outcomes = [
        backend.outcome(*backend.upload((each.copy(), np.array(0.0)))) for each in (tally, tally[::-1])
    ]
    assert outcomes[0].fingerprint != outcomes[1].fingerprint


@pytest.mark.parametrize("shape", SHAPES)
def test_the_scores_of_a_level_are_their_definitions(backend, shape):
    case = Case(shape, "liang", backend)
    log_sums = np.where(np.tri(case.k), -np.inf, np.random.default_rng(0).normal(-30, 9, (case.k, case.k)))

    def scores(measure):
        on, clusters = measure.columns.backend, case.clusters
        return on.download(
            [
                measure.scatter(clusters),
                merge_gaps(clusters, measure),
                entropy.between_entropies(on.upload(log_sums), clusters, measure),
                entropy.between_entropies(None, clusters, measure),
                *validity.column_sums(clusters, measure),
            ]
        )

    for found, expected in zip(scores(case.measure), scores(case.host), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-10)
    found = validity.silhouette(
        backend, backend.hold(case.rows), backend.upload(case.labels[0]), case.clusters, case.measure
    )
    expected = validity.silhouette(Backend(), case.rows, case.labels[0], case.clusters, case.host)
    assert found == pytest.approx(expected, abs=1e-6)


def test_moving_pairs_is_adding_them_up_again(backend):
    rng, k, n_movers = np.random.default_rng(0), 6, 9
    kept = np.delete(np.arange(k + 1), 2)
    before = np.append(rng.integers(-1, k, n_movers), np.arange(k))
    after = np.append(rng.integers(0, k, n_movers), np.arange(k))
    terms = np.triu(np.exp(rng.normal(0, 4, (n_movers + k, n_movers + k))), 1)

    def by_block(clusters, k):
        members = clusters[:, None] == np.arange(k)
        return np.triu(members.T @ (terms + terms.T) @ members, 1)

    with np.errstate(divide="ignore"):
        old, log_terms = np.log(by_block(np.where(before < 0, 2, kept[before]), k + 1)), np.log(terms)
        expected = np.log(by_block(after, k))
    blocks = Blocks(*backend.upload((old - 900, old - 900)))
    moved = backend.move_pairs(
        blocks, backend.upload(log_terms[:n_movers] - 900), Routes(before, after, kept)
    )
    sums = backend.download(moved.sums)
    stale = np.isnan(sums)
    np.testing.assert_allclose(sums[~stale] + 900, expected[~stale], atol=1e-9)
    assert 0 < stale.sum() < 8
    assert (expected[stale] < backend.download(moved.turnover)[stale] + 900 - np.log(49)).all()


@pytest.mark.parametrize("position_type", [np.int32, np.int64])
def test_take_is_indexing(backend, position_type):
    rng = np.random.default_rng(0)
    arrays = [rng.integers(0, 200, (50, 3)).astype(kind) for kind in ("u1", "u2", "f4", "f8")]
    arrays += [arrays[3][:, 1], arrays[0][:, :0]]
    positions = rng.integers(0, 50, 70).astype(position_type)
    taken = backend.download(backend.take(backend.upload(arrays), backend.upload(positions)))
    for found, array in zip(taken, arrays, strict=True):
        np.testing.assert_array_equal(found, array[positions], strict=True)
