"""The entropies and the category utility, from every pair of rows as the paper defines them."""

from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from tests.reference.dissimilarities import fractions


def between_cluster_entropy(table, labels, sigma=0.05):
    """BE_N (Eq. 9) and BE_C (Eq. 16), each (k, k). Their diagonals are WE_N (Eq. 8) and WE_C (Eq. 15)."""
    members = [np.flatnonzero(labels == cluster) for cluster in np.unique(labels)]
    numeric, categorical = np.zeros((2, len(members), len(members)))
    for i, left in enumerate(members):
        for j, right in enumerate(members[: i + 1]):
            if table.numbers.size:
                distances = ((table.filled[left, None] - table.filled[right]) ** 2).sum(axis=2)
                log_mean = logsumexp(-distances / (2 * sigma**2)) - np.log(distances.size)
                numeric[i, j] = numeric[j, i] = -log_mean / np.log(10)
            mismatches = (table.codes[left, None] != table.codes[right]).sum(axis=2)
            categorical[i, j] = categorical[j, i] = mismatches.mean()
    return numeric, categorical


def sbae(table, labels, sigma=0.05):
    """SBAE_N (Eq. 10), SBAE_C (Eq. 17) and SBAE_M (Eq. 18), each (k,)."""
    numeric, categorical = map(_sums_in_absence, between_cluster_entropy(table, labels, sigma))
    numeric_share, categorical_share = table.shares
    mixed = numeric_share * fractions(numeric) + categorical_share * fractions(categorical)
    return numeric, categorical, mixed


def _sums_in_absence(between):
    pairs = list(combinations(range(len(between)), 2))
    return np.array([sum(between[p] for p in pairs if absent not in p) for absent in range(len(between))])


def worst_cluster(table, labels, sigma=0.05):
    """Eq. 19."""
    return np.unique(labels)[sbae(table, labels, sigma)[2].argmax()]


def category_utility(table, labels):
    """CUM (Eq. 22) of the numbers as they are scaled in `table`."""
    clusters = np.unique(labels)
    numeric = categorical = 0.0
    for column in table.numbers.T:  # Eq. 21
        values, owners = column[~np.isnan(column)], labels[~np.isnan(column)]
        within = sum((owners == c).mean() * values[owners == c].var() for c in np.unique(owners))
        numeric += values.var() - within
    for column in table.codes.T:  # Eq. 20
        for level in np.unique(column):
            holds = column == level
            for c in clusters:
                categorical += (labels == c).mean() * (holds[labels == c].mean() ** 2 - holds.mean() ** 2)
    numeric_share, categorical_share = table.shares
    return (numeric_share * numeric + categorical_share * categorical) / len(clusters)
