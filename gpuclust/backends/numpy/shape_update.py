"""The kernel of `shapes.fit_shapes`: from tallies to the costs of clusters with a shape."""

import math
from typing import NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.numpy.compiling import inlined, kernel
from gpuclust.backends.shapes import Prior, Sections

PRESENT, MEAN, SCATTER, SHRINK, VARIANCE, POOLED = range(6)  # the lines of `Work.features`


class Work(NamedTuple):
    features: Array
    cross: Array
    factors: Array
    overall: Array

    @classmethod
    def new(cls, at: Sections) -> "Work":
        square = (at.n_shaped, at.n_shaped)
        return cls(np.empty((6, at.n_features)), np.empty(square), np.empty(square), np.empty(at.n_levels))


@inlined
def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else 0.0


@inlined
def _moments(tally: Array, at: Sections, feature: int) -> tuple[float, float, float]:
    """The weight of a feature's cells, their mean and their scatter."""
    cell = at.moments + feature
    present, total = tally[0] - tally[cell], tally[cell + at.n_features]
    mean = _ratio(total, present)
    return present, mean, max(tally[cell + 2 * at.n_features] - total * mean, 0.0)


@inlined
def _pool(level: Array, at: Sections, prior: Prior, work: Work) -> float:
    """Set the variances and frequencies that clusters are drawn towards, and give the level's weight."""
    pooled, overall, weight = work.features[POOLED], work.overall, 0.0
    for i in range(at.n_features):
        cells = scatter = 0.0
        for cluster in range(len(level)):
            present, _, own = _moments(level[cluster], at, prior.order[i])
            cells, scatter = cells + present, scatter + own
        pooled[i] = _ratio(scatter, cells)
    for code in range(at.n_levels):
        overall[code] = 0.0
    for cluster in range(len(level)):
        weight += level[cluster, 0]
        for code in range(at.n_levels):
            overall[code] += level[cluster, at.counts + code]
    for column in range(len(prior.level_weights)):
        votes = 0.0
        for code in range(prior.level_starts[column], prior.level_starts[column + 1]):
            overall[code] = max(overall[code], prior.least_count)
            votes += overall[code]
        for code in range(prior.level_starts[column], prior.level_starts[column + 1]):
            overall[code] /= votes
    return weight


@inlined
def _price_levels(tally: Array, at: Sections, prior: Prior, overall: Array, lines: Array) -> float:
    """Write a cluster's table, and give what its own categories cost."""
    entropy = 0.0
    for column in range(len(prior.level_weights)):
        first, stop, votes = prior.level_starts[column], prior.level_starts[column + 1], 0.0
        for code in range(first, stop):
            votes += tally[at.counts + code]
        shrink = prior.own_frequencies / (votes + prior.frequency_rows)
        for code in range(first, stop):
            count = tally[at.counts + code]
            frequency = shrink * count + (1 - shrink * votes) * overall[code]
            lines[code] = cost = -prior.level_weights[column] * math.log(frequency)
            entropy += count * cost
    return entropy


@inlined
def _cross(
    tally: Array, at: Sections, first: int, second: int, first_mean: float, second_mean: float
) -> float:
    """The sum of the products of two features' gaps."""
    pair = max(first, second) * (max(first, second) - 1) // 2 + min(first, second)
    sums, beside = at.moments + at.n_features, at.beside_missing
    both = tally[0] - tally[at.moments + first] - tally[at.moments + second] + tally[at.both_missing + pair]
    cross: float = (
        tally[at.products + pair]
        - second_mean * (tally[sums + first] - tally[beside + second * at.n_shaped + first])
        - first_mean * (tally[sums + second] - tally[beside + first * at.n_shaped + second])
        + first_mean * second_mean * both
    )
    return cross


@inlined
def _whiten(tally: Array, at: Sections, prior: Prior, work: Work) -> None:
    """Set `work.factors` to the inverse of the covariance's Cholesky factor, one row after another."""
    features, cross, factors, _ = work
    for i in range(at.n_shaped):
        cross[i, i] = features[SCATTER, i]
        for j in range(i):
            cross[i, j] = cross[j, i] = _cross(
                tally, at, prior.order[i], prior.order[j], features[MEAN, i], features[MEAN, j]
            )
            factors[i, j] = 0.0
        left = features[VARIANCE, i]
        for earlier in range(i):
            slope = 0.0
            for j in range(earlier + 1):
                slope += factors[earlier, j] * features[SHRINK, j] * cross[i, j]
            slope *= features[SHRINK, i]
            left -= slope * slope
            for j in range(earlier + 1):
                factors[i, j] -= slope * factors[earlier, j]
        factors[i, i] = 1 / math.sqrt(left)
        for j in range(i):
            factors[i, j] *= factors[i, i]


@inlined
def _price_features(
    tally: Array, at: Sections, prior: Prior, work: Work, lines: Array
) -> tuple[float, float]:
    """Write a cluster's centres, parts and factors. Give the parts' sum, and what its own numbers cost."""
    features, cross, factors, _ = work
    d, count, weights = at.n_shaped, at.n_features, prior.weights
    for i in range(count):
        present, mean, scatter = _moments(tally, at, prior.order[i])
        trust = prior.own_shape * present / (present + prior.shape_rows)
        shrink = _ratio(trust, present)
        features[PRESENT, i], features[MEAN, i], features[SCATTER, i] = present, mean, scatter
        features[SHRINK, i] = math.sqrt(shrink)
        features[VARIANCE, i] = shrink * scatter + (1 - trust) * features[POOLED, i] + prior.floors[i]
    _whiten(tally, at, prior, work)

    line, entropy, shared, shaped_weight = 2 * count, 0.0, 0.0, 0.0
    for i in range(d):
        half = weights[i] / 2
        shared -= half * math.log(factors[i, i] * factors[i, i] * features[VARIANCE, i])
        shaped_weight += weights[i]
        for j in range(i + 1):
            lines[line + j] = math.sqrt(half) * factors[i, j]
            spread = factors[i, j] * cross[j, j]
            for earlier in range(j):
                spread += 2 * factors[i, earlier] * cross[j, earlier]
            entropy += half * factors[i, j] * spread
            shared += half * factors[i, j] * factors[i, j] * prior.floors[j]
        line += i + 1
    constant = 0.0
    for i in range(count):
        part = weights[i] * math.log(2 * math.pi * features[VARIANCE, i]) / 2
        if i < d:
            part += shared * _ratio(weights[i], shaped_weight)
        else:
            precision = weights[i] / 2 / features[VARIANCE, i]
            lines[line + i - d] = math.sqrt(precision)
            part += precision * prior.floors[i]
            entropy += precision * features[SCATTER, i]
        lines[i], lines[count + i] = features[MEAN, i], part
        constant += part
        entropy += part * features[PRESENT, i]
    return constant, entropy


@kernel
def fit_shapes(
    values: Array, level: Array, at: Sections, prior: Prior, work: Work, lines: Array, entropies: Array
) -> None:
    level_weight = _pool(level, at, prior, work)
    lanes = lines.shape[2]
    for line in range(lines.shape[1]):
        for lane in range(lanes):
            lines[len(lines) - 1, line, lane] = 0
    for cluster in range(len(lines) * lanes):
        own = lines[cluster // lanes, :, cluster % lanes]
        own[at.n_levels] = 0
        own[at.n_levels + 1] = np.inf
        if cluster < len(values):
            tally = values[cluster]
            constant, entropy = _price_features(tally, at, prior, work, own[at.n_levels + 2 :])
            entropies[cluster] = entropy + _price_levels(tally, at, prior, work.overall, own)
            if tally[0] > 0:
                surprise = -math.log(tally[0] / level_weight)
                own[at.n_levels + 1] = constant + surprise
                entropies[cluster] += prior.size_share * tally[0] * surprise
