"""The "likelihood" dissimilarity, from rows and labels, one cluster and one row at a time."""

import numpy as np
from scipy.stats import norm

from tests.reference.tables import COMPLETED


def variance_floor(values):
    values = values[~np.isnan(values)]
    distinct, counts = np.unique(values, return_counts=True)
    steps = np.minimum(np.diff(distinct, prepend=-np.inf), np.diff(distinct, append=np.inf))
    rounding, spikes = np.average(steps**2, weights=counts) / 12, np.sum((counts / counts.sum()) ** 3)
    return max(rounding, spikes * values.var()) + 1e-4 * values.var()


def gaussians(numbers, labels):
    """Each cluster's mean and shrunken covariance. A missing cell lies at its cluster's mean."""
    groups = [numbers[labels == cluster] for cluster in range(labels.max() + 1)]
    means = [np.nanmean(group, axis=0) for group in groups]
    gaps = [np.nan_to_num(group - mean) for group, mean in zip(groups, means, strict=True)]
    pooled = sum((gap**2).sum(axis=0) for gap in gaps) / (~np.isnan(numbers)).sum(axis=0)
    floors = np.array([variance_floor(column) for column in numbers.T])
    for group, mean, gap in zip(groups, means, gaps, strict=True):
        present = (~np.isnan(group)).sum(axis=0)
        own = 0.75 * present / (present + numbers.shape[1] + 2)
        scaled = gap * np.sqrt(own / present)
        yield mean, scaled.T @ scaled + np.diag((1 - own) * pooled + floors), floors


def numeric_cost(row, mean, covariance, floors):
    """Minus the log density, averaged over the cell that rounding hides, less the missing columns' parts."""
    gap, precision, deviations = (
        np.nan_to_num(row - mean),
        np.linalg.inv(covariance),
        np.diag(covariance) ** 0.5,
    )
    correlation = np.linalg.slogdet(covariance / np.outer(deviations, deviations))[1]
    parts = -norm.logpdf(0, scale=deviations) + (correlation + np.diag(precision) @ floors) / (2 * len(row))
    return gap @ precision @ gap / 2 + parts[~np.isnan(row)].sum()


def likelihood_costs(table, labels):
    """Shape (rows, k), under the clusters that `labels` make."""
    sizes = np.bincount(labels)
    costs = np.tile(-np.log(sizes / len(labels)), (len(labels), 1))
    for cluster, gaussian in enumerate(gaussians(table.numbers, labels) if table.numbers.size else ()):
        costs[:, cluster] += [numeric_cost(row, *gaussian) for row in table.numbers]
    overall = table.level_counts / table.level_counts.sum(axis=1, keepdims=True)
    for cluster in range(len(sizes)):
        counts = table.counts(labels == cluster)
        votes = counts.sum(axis=1, keepdims=True)
        own = 0.85 * votes / (votes + 2)
        frequencies = own * counts / votes.clip(min=1) + (1 - own) * overall
        for column, codes in enumerate(table.codes.T):
            costs[codes != COMPLETED, cluster] -= np.log(frequencies[column, codes[codes != COMPLETED]])
    return costs
