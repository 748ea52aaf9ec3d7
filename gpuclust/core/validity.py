"""Scores of a partition, computed on the measure's backend. All but the silhouette need no rows."""

import math

import numpy as np

from gpuclust.backends.arrays import Array, Rows
from gpuclust.backends.contract import Backend
from gpuclust.backends.fused import LEAST_VARIANCE, ColumnSums
from gpuclust.backends.tiling import tiles
from gpuclust.core.lloyd import Solution
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.statistics import Statistics, ratio


def column_sums(clusters: Statistics, measure: Measure) -> ColumnSums:
    """What the criteria need of each column, summed over the clusters. The result is on the host.

    The deviance is that of Gaussian and multinomial columns. Each cluster's variance is drawn towards the
    pooled one by the weight of two rows, and kept above a share of the column's, or a cluster of equal
    values would be infinitely likely.
    """
    clusters, download = measure.here(clusters), measure.columns.backend.download
    if measure.level_kernels:
        return ColumnSums(*download(measure.level_kernels.column_sums(clusters.values)))
    xp, whole, add_levels = clusters.xp, clusters.total(), clusters.columns.add_levels
    within = clusters.numeric_scatter.sum(axis=0, keepdims=True)
    overall, pooled = (ratio(xp, scatter, whole.present) for scatter in (whole.numeric_scatter, within))
    variances = (clusters.numeric_scatter + 2 * pooled) / (clusters.present + 2)
    variances = xp.where(overall > 0, xp.maximum(variances, LEAST_VARIANCE * overall), 1.0)
    gaussian = clusters.present * xp.log(2 * np.pi * variances) + clusters.numeric_scatter / variances
    multinomial = clusters.counts * xp.log(xp.where(clusters.frequencies > 0, clusters.frequencies, 1.0))
    numeric_and_categorical = [
        (within, clusters.categorical_scatter.sum(axis=0, keepdims=True)),
        (whole.numeric_scatter, whole.categorical_scatter),
        (whole.present, whole.votes),
        (gaussian.sum(axis=0) * (overall > 0), -2 * add_levels(multinomial.sum(axis=0, keepdims=True))),
        (2.0 * (overall > 0), add_levels(1.0 * (whole.counts > 0)) - (whole.votes > 0)),
    ]
    sums = xp.hstack([xp.concatenate(kind) for kind in zip(*numeric_and_categorical, strict=True)])
    return ColumnSums(*download(sums))


def category_utility(clusters: Statistics, measure: Measure, standardised: bool = True) -> float:
    """CUM (Liang et al. 2012, Eq. 22), by default on z-scored numbers, as the paper reports it."""
    return _category_utility(column_sums(clusters, measure), clusters.k, measure, standardised)


def classical_scores(
    solution: Solution, sample: Sample, measure: Measure, given: Measure | None = None
) -> dict[str, float]:
    """CUM, the silhouette of the sample's rows, Calinski and Harabasz's index, and BIC.

    CUM keeps its published meaning: it takes the weights of `given`, if `measure` has others.
    """
    clusters, sums = solution.clusters, column_sums(solution.clusters, measure)
    labels = sample.backend.nearest(sample.rows, measure.costs(solution.prototypes))[0]
    return {
        "cum": _category_utility(sums, clusters.k, given or measure),
        "silhouette": silhouette(sample.backend, sample.rows, labels, clusters, measure),
        "calinski_harabasz": _calinski_harabasz(sums, clusters.weights, measure),
        "bic": _bic(sums, clusters.weights),
    }


def silhouette(backend: Backend, rows: Rows, labels: Array, clusters: Statistics, measure: Measure) -> float:
    """The mean silhouette of `rows` on squared Euclidean distances between one-hot rows, in O(nk).

    `rows` may be a sample of what `clusters` tallies. NaN at k = 1.
    """
    if clusters.k == 1:
        return math.nan
    measure, sizes = measure.euclidean(), clusters.weights.copy()
    clusters = measure.here(clusters)
    level = backend.upload((measure.costs(clusters), sizes, measure.scatter(clusters)))
    total = sum(
        float(backend.silhouettes(rows[tile], labels[tile], *level).sum())
        for tile in tiles(len(rows), clusters.k, backend.xp)
    )
    return total / float(len(rows) if rows.weights is None else rows.weights.sum())


def _category_utility(sums: ColumnSums, k: int, measure: Measure, standardised: bool = True) -> float:
    r, explained = len(measure.numeric_weights), sums.whole - sums.within
    numeric = ratio(np, explained[:r], (sums.whole if standardised else sums.present)[:r])
    categorical = ratio(np, explained[r:], sums.present[r:])
    cun, cuc = np.sum(numeric * measure.numeric_weights), np.sum(categorical * measure.categorical_weights)
    return float(measure.shares.numeric * cun + measure.shares.categorical * cuc) / k


def _calinski_harabasz(sums: ColumnSums, sizes: Array, measure: Measure) -> float:
    """Scatter between clusters over scatter within, each by its degrees of freedom. NaN at k = 1."""
    k, n = len(sizes), float(sizes.sum())
    if k == 1 or n <= k:
        return math.nan
    within, whole = (float((scatter * measure.weights).sum()) for scatter in (sums.within, sums.whole))
    return (whole - within) / (k - 1) * (n - k) / within if within > 1e-12 * whole else math.inf


def _bic(sums: ColumnSums, sizes: Array) -> float:
    """Classification BIC, with columns independent within a cluster. Lower is better."""
    n, filled = float(sizes.sum()), sizes[sizes > 0]
    deviance = sums.deviance.sum() - 2 * np.sum(filled * np.log(filled / n))
    return float((len(sizes) * (1 + sums.parameters.sum()) - 1) * math.log(n) + deviance)
