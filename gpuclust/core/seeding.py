"""Starts: each picks up to k distinct rows of the sample, fewer only if it holds no more."""

import math
from collections.abc import Callable

import numpy as np

from gpuclust.backends.arrays import Array, Costs, Rows
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import ROWS_A_CLUSTER, Sample
from gpuclust.core.statistics import Statistics
from gpuclust.hashing import derive_seed, uniform

SEEDING_ROWS = 4096  # k-means++ makes k passes, and gains nothing from more rows
DENSITY_BINS = 10


class _Picker:
    """The rows picked so far, and every row's cost at the nearest of them."""

    def __init__(self, sample: Sample, measure: Measure) -> None:
        self.sample, self.measure = sample, measure.spacing().on(sample.columns)
        self.picked: list[int] = []
        self.closest: Array = np.full(len(sample.rows), np.inf, np.float32)

    def costs_at(self, rows: Rows) -> Array:
        """(len(rows), sample rows): what the sample would cost with each of `rows` as the only prototype."""
        costs: Costs = self.measure.costs(Statistics.of_rows(rows, self.sample.columns))
        return np.ascontiguousarray(self.sample.backend.costs(self.sample.rows, costs).T)

    def pick(self, row: int, costs: Array | None = None) -> None:
        costs = self.costs_at(self.sample.rows[row : row + 1])[0] if costs is None else costs
        self.picked.append(row)
        self.closest = np.minimum(self.closest, costs * (costs > self.measure.resolution))

    def wants_more(self, k: int) -> bool:
        return len(self.picked) < k and bool(self.closest.any())

    def rows(self) -> Rows:
        return self.sample.rows[np.array(self.picked)]


def _draw(weights: Array, draws: Array) -> Array:
    """A row for each uniform draw, with chances in proportion to `weights`."""
    cumulative = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(cumulative, draws * cumulative[-1])


def k_means_plus_plus(sample: Sample, measure: Measure, k: int, seed: int) -> Rows:
    """Arthur and Vassilvitskii 2007, greedy: of a few rows drawn by cost, keep the one that saves most."""
    sample = sample.smaller(max(SEEDING_ROWS, ROWS_A_CLUSTER // 2 * k), seed)
    picker, trials = _Picker(sample, measure), 2 + int(math.log(k))
    draws = uniform(np.arange(k * trials), seed).reshape(k, trials)
    picker.pick(int(_draw(sample.weights, draws[0])[0]))
    while picker.wants_more(k):
        candidates = _draw(sample.weights * picker.closest, draws[len(picker.picked)])
        costs = picker.costs_at(sample.rows[candidates])
        best = (np.minimum(costs, picker.closest) * sample.weights).sum(axis=1).argmin()
        picker.pick(int(candidates[best]), costs[best])
    return picker.rows()


def random_rows(sample: Sample, measure: Measure, k: int, seed: int) -> Rows:
    """Distinct rows at random, as both papers start."""
    picker = _Picker(sample, measure)
    arrivals = -np.log(uniform(np.arange(len(sample.rows)), seed)) / sample.weights
    while picker.wants_more(k):
        picker.pick(int(np.where(picker.closest > 0, arrivals, np.inf).argmin()))
    return picker.rows()


def huang(sample: Sample, measure: Measure, k: int, seed: int) -> Rows:
    """Huang 1998: draw each column's value by its frequency, then take the nearest row not yet taken."""
    picker, rows = _Picker(sample, measure), sample.rows
    r, m = rows.numbers.shape[1], rows.codes.shape[1]
    donors = _draw(sample.weights, uniform(np.arange(k * (r + m)), seed)).reshape(k, r + m)
    drawn = Rows(rows.numbers[donors[:, :r], np.arange(r)], rows.codes[donors[:, r:], np.arange(m)])
    while picker.wants_more(k):
        costs = picker.costs_at(drawn[len(picker.picked) : len(picker.picked) + 1])[0]
        picker.pick(int(np.where(picker.closest > 0, costs, np.inf).argmin()))
    return picker.rows()


def cao(sample: Sample, measure: Measure, k: int, seed: int) -> Rows:
    """Cao, Liang and Bai 2009: the densest row, then those with the highest density times distance.

    A row's density is how many rows share its values. Numbers, which the paper lacks, are binned.
    """
    picker, rows = _Picker(sample, measure), sample.rows
    density = np.append(sample.total.counts[0], 0)[rows.codes].sum(axis=1)
    for values in rows.numbers.T:
        known = ~np.isnan(values)
        bins = np.digitize(values[known], np.histogram_bin_edges(values[known], DENSITY_BINS)[1:-1])
        density[known] += np.bincount(bins, sample.weights[known])[bins]
    picker.pick(int(density.argmax()))
    while picker.wants_more(k):
        picker.pick(int((density * picker.closest).argmax()))
    return picker.rows()


STARTS: dict[str, Callable[[Sample, Measure, int, int], Rows]] = {
    "k-means++": k_means_plus_plus,
    "random": random_rows,
    "huang": huang,
    "cao": cao,
}


def seed_prototypes(sample: Sample, measure: Measure, k: int, init: str | Rows, seed: int) -> Statistics:
    """k prototypes on the host, from the name of a start or from given rows.

    If distinct rows run out, the rest are empty: the Lloyd loop then looks for more in the whole table.
    """
    rows = STARTS[init](sample, measure, k, derive_seed(seed, "start")) if isinstance(init, str) else init
    return Statistics.of_rows(rows, sample.columns).padded(k)
