"""The k-sized work between two passes, in two calls. On a small table, array code took longer than a pass."""

from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array, Costs, Embedding, Totals
from gpuclust.backends.fused import Formula, Outcome, Rule, Update
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.numpy.launching import plain

FREQUENCY, LIANG, GRD, NG, CAO = map(int, (Rule.FREQUENCY, Rule.LIANG, Rule.GRD, Rule.NG, Rule.CAO))


class NumpyPassKernels:
    def __init__(self, formula: Formula) -> None:
        layout, totals = formula.layout, formula.level_totals
        self.formula, self.rule, self.inverse_units = formula, int(formula.rule), 1 / layout.units
        self.scales = np.sqrt(formula.weights[: layout.n_numeric]).astype(np.float32)
        totals = np.empty(0) if totals is None else np.array(totals, np.float64)
        self.columns = (formula.weights, self.scales, layout.level_starts, totals)

    def costs(self, values: Array) -> Costs:
        return self._price(plain(values))[0]

    def update(self, totals: Totals, last: Update) -> tuple[Update, Outcome]:
        tally, values = totals.tally, totals.tally * self.inverse_units
        costs, objective = self._price(values)
        if self.rule == LIANG:
            objective = int(totals.shared_cost) * float(self.inverse_units[0])
        elif self.rule != FREQUENCY:
            prototypes = plain(last.values)
            objective = _total_cost(
                values, prototypes, last.costs.table, self.formula.weights, len(self.scales)
            )
        return Update(values, costs), outcome(tally, objective)

    def _price(self, values: Array) -> tuple[Costs, float]:
        formula, k, r = self.formula, len(values), len(self.scales)
        lines, euclidean = formula.layout.n_levels + 1, self.rule == FREQUENCY
        centres, table = np.empty((k, r), np.float32), np.empty((lines, k), np.float32)
        points, sums = np.empty((k * euclidean, r + lines - 1)), np.empty(2 * r + lines, np.float32)
        scatter = _price(self.rule, values, *self.columns, centres, table, points, sums)
        if euclidean:
            return Costs(centres, self.scales, table, embedding=Embedding(points, formula.space)), scatter
        denominators = (sums[:r], sums[r : 2 * r], sums[2 * r :]) if formula.shares else None
        return Costs(centres, self.scales, table, formula.shares, sums=denominators), scatter


def outcome(tally: Array, objective: float) -> Outcome:
    return Outcome(*_fingerprint(plain(tally)), objective)


@kernel
def _fingerprint(tally: Array) -> tuple[int, bool]:
    """The sum of `hashing.hash_words`, and whether a cluster is empty."""
    total, has_empty, golden = np.uint64(0), False, np.uint64(0x9E3779B97F4A7C15)
    for cluster in range(len(tally)):
        line, first = tally[cluster], cluster * tally.shape[1]
        has_empty |= line[0] <= 0
        for cell in range(len(line)):
            word = np.uint64(line[cell] ^ (first + cell)) * golden + golden
            word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            total += word ^ (word >> np.uint64(31))
    return int(np.int64(total)), has_empty


@inlined
def _ratio(numerator: Any, denominator: Any) -> Any:
    return numerator / denominator if denominator > 0 else 0.0


@inlined
def _moments(line: Array, column: int, r: int) -> Any:
    """A cluster's weight, mean and scatter in a numeric column."""
    present, total = line[0] - line[1 + column], line[1 + r + column]
    mean = _ratio(total, present)
    return present, mean, max(line[1 + 2 * r + column] - total * mean, 0.0)


@kernel
def _total_cost(values: Array, prototypes: Array, table: Array, weights: Array, r: int) -> float:
    total = 0.0
    for cluster in range(len(values)):
        for column in range(r):
            present, mean, scatter = _moments(values[cluster], column, r)
            gap = mean - _moments(prototypes[cluster], column, r)[1]
            total += (scatter + present * gap * gap) * weights[column]
        for level in range(len(table) - 1):
            total += table[level, cluster] * values[cluster, 1 + 3 * r + level]
    return total


@kernel
def _price(
    rule: int,
    values: Array,
    weights: Array,
    scales: Array,
    starts: Array,
    totals: Array,
    centres: Array,
    table: Array,
    points: Array,
    sums: Array,
) -> float:
    """Fill the last four arrays, as far as the rule has a use for them. Gives the Euclidean scatter."""
    k, r = centres.shape
    scatter = 0.0
    for cluster in range(k):
        line = values[cluster]
        for column in range(r):
            _, mean, part = _moments(line, column, r)
            centres[cluster, column] = np.float32(mean) * scales[column]
            scatter += part * weights[column]
            if rule == FREQUENCY:
                points[cluster, column] = centres[cluster, column]
        table[-1, cluster] = 0
        for column in range(len(starts) - 1):
            first, stop, weight = starts[column], starts[column + 1], weights[r + column]
            counts, costs = line[1 + 3 * r + first : 1 + 3 * r + stop], table[first:stop, cluster]
            if rule == FREQUENCY:
                scatter += weight * _by_frequency(counts, weight, costs, points[cluster, r + first :])
            else:
                _by_mode(rule, counts, totals[first:stop], weight, costs)
    if rule == GRD:
        _share_modes(table, starts, weights[r:])
    if rule == LIANG:
        _add_up(centres, table, sums)
    return scatter


@inlined
def _total(terms: Array) -> float:
    total = 0.0
    for term in terms:
        total += term
    return total


@inlined
def _by_frequency(counts: Array, weight: float, costs: Array, point: Array) -> float:
    votes, purity, scale = _total(counts), 0.0, np.sqrt(weight)
    for level in range(len(counts)):
        point[level] = frequency = _ratio(counts[level], votes)
        purity += frequency * frequency
    for level in range(len(counts)):
        costs[level] = max(1 + purity - 2 * point[level], 0.0) * weight
        point[level] *= scale
    return max(votes * (1 - purity), 0.0)


@inlined
def _by_mode(rule: int, counts: Array, totals: Array, weight: float, costs: Array) -> None:
    """GRD needs all the modes first, so it only marks each with a 0 among ones."""
    mode, highest = 0, -1.0
    for level in range(len(counts)):
        score = _ratio(counts[level] * counts[level], totals[level]) if rule == CAO else counts[level]
        if score > highest:
            mode, highest = level, score
        costs[level] = 0.0 if rule == CAO else 1.0 if rule == GRD else weight
    costs[mode] = 0
    if rule in (NG, CAO):
        frequency = _ratio(counts[mode], _total(counts))
        costs[mode] = (1 - frequency if rule == NG else -_ratio(frequency, totals[mode])) * weight


@inlined
def _share_modes(table: Array, starts: Array, weights: Array) -> None:
    k = table.shape[1]
    for column in range(len(weights)):
        for level in range(starts[column], starts[column + 1]):
            others = k - 1 - _total(table[level])
            for cluster in range(k):
                table[level, cluster] = (k if table[level, cluster] else others) * weights[column]


@inlined
def _add_up(centres: Array, table: Array, sums: Array) -> None:
    """`Costs.denominators`, one after another."""
    k, r = centres.shape
    for column in range(r):
        middle, spread = _total(centres[:, column]) / k, 0.0
        for centre in centres[:, column]:
            spread += (centre - middle) * (centre - middle)
        sums[column], sums[r + column] = middle, spread
    for level in range(len(table)):
        sums[2 * r + level] = _total(table[level])
