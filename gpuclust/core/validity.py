"""Scores of a partition. All but the silhouette need only its statistics, which must be on the host."""

import math

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.contract import Backend, tiles
from gpuclust.core.measure import Measure
from gpuclust.core.statistics import Statistics, ratio


def explained_scatter(clusters: Statistics) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each numeric and each categorical column, the variance that the clusters explain."""
    whole = clusters.total()
    numeric = whole.numeric_scatter[0] - clusters.numeric_scatter.sum(axis=0)
    categorical = whole.categorical_scatter[0] - clusters.categorical_scatter.sum(axis=0)
    return ratio(np, numeric, whole.present[0]), ratio(np, categorical, whole.votes[0])


def category_utility(clusters: Statistics, measure: Measure, standardised: bool = True) -> float:
    """CUM (Liang et al. 2012, Eq. 22), by default on z-scored numbers, as the paper reports it."""
    numeric, categorical = explained_scatter(clusters)
    if standardised:
        whole = clusters.total()
        numeric = ratio(np, numeric * whole.present[0], whole.numeric_scatter[0])
    cun, cuc = np.sum(numeric * measure.numeric_weights), np.sum(categorical * measure.categorical_weights)
    return float(measure.shares.numeric * cun + measure.shares.categorical * cuc) / clusters.k


def calinski_harabasz(clusters: Statistics, measure: Measure) -> float:
    """Scatter between clusters over scatter within, each by its degrees of freedom. NaN at k = 1."""
    k, n = clusters.k, float(clusters.weights.sum())
    if k == 1 or n <= k:
        return math.nan
    within, whole = float(measure.scatter(clusters).sum()), float(measure.scatter(clusters.total())[0])
    return (whole - within) / (k - 1) * (n - k) / within if within > 1e-12 * whole else math.inf


def bic(clusters: Statistics) -> float:
    """Classification BIC of Gaussian and multinomial columns, independent in a cluster. Lower is better.

    Each cluster's variance is drawn towards the pooled one by the weight of two rows, and kept above
    a thousandth of the column's, or a cluster of equal values would be infinitely likely.
    """
    whole, n = clusters.total(), float(clusters.weights.sum())
    overall = ratio(np, whole.numeric_scatter[0], whole.present[0])
    pooled = ratio(np, clusters.numeric_scatter.sum(axis=0), whole.present[0])
    variances = np.maximum((clusters.numeric_scatter + 2 * pooled) / (clusters.present + 2), 1e-3 * overall)
    varying = overall > 0
    variances, present = variances[:, varying], clusters.present[:, varying]
    gaussian = present * np.log(2 * np.pi * variances) + clusters.numeric_scatter[:, varying] / variances
    likelihood = _count_log(clusters.weights, clusters.weights / n) - gaussian.sum() / 2
    likelihood += _count_log(clusters.counts, clusters.frequencies)
    a_cluster = 1 + 2 * varying.sum() + np.count_nonzero(whole.counts) - np.count_nonzero(whole.votes)
    return float((clusters.k * a_cluster - 1) * math.log(n) - 2 * likelihood)


def _count_log(counts: Array, shares: Array) -> float:
    return float(np.sum(counts * np.log(np.where(shares > 0, shares, 1.0))))


def silhouette(backend: Backend, rows: Rows, labels: Array, clusters: Statistics, measure: Measure) -> float:
    """The mean silhouette of `rows` on squared Euclidean distances between one-hot rows, in O(nk).

    A row's mean distance to a cluster's rows is its distance to their mean plus their own variance, so
    no pair is visited. `rows` may be a sample of what `clusters` tallies. NaN at k = 1.
    """
    if clusters.k == 1:
        return math.nan
    xp, measure = backend.xp, measure.euclidean().on(clusters.columns)
    costs = backend.upload(measure.costs(clusters))
    sizes = xp.asarray(clusters.weights)
    variances = xp.asarray(
        np.where(clusters.weights > 0, ratio(np, measure.scatter(clusters), clusters.weights), np.inf)
    )
    weights = xp.ones(len(rows)) if rows.weights is None else rows.weights
    total = xp.zeros(())
    for tile in tiles(len(rows), clusters.k):
        # Clusters run down the first axis: a minimum over a short last axis is slow.
        distances = xp.ascontiguousarray(backend.costs(rows[tile], costs).T) + variances[:, None]
        own = (labels[tile], xp.arange(distances.shape[1]))
        size = sizes[labels[tile]]
        others = size - xp.minimum(weights[tile], 1.0)
        inside = ratio(xp, distances[own] * size, others)
        distances[own] = np.inf
        outside = distances.min(axis=0)
        scores = ratio(xp, outside - inside, xp.maximum(inside, outside))
        total += (scores * weights[tile] * (others > 0)).sum()
    return float(total / weights.sum())
