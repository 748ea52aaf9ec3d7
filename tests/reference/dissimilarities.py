"""Prototypes, and the seven ways to measure a row against them."""

from dataclasses import dataclass

import numpy as np

from tests.reference.tables import COMPLETED


@dataclass
class Prototypes:
    means: np.ndarray  # (k, r)
    modes: np.ndarray  # (k, m)
    frequencies: np.ndarray  # (k, m, levels): p_l(a, v)

    @classmethod
    def at_rows(cls, table, rows):
        rows = list(rows)
        one_hot = np.array([table.counts([row]) for row in rows])
        return cls(table.filled[rows], table.codes[rows], one_hot)

    def __len__(self):
        return len(self.means)

    def only(self, clusters):
        """A copy that holds these clusters."""
        clusters = list(clusters)
        return Prototypes(self.means[clusters], self.modes[clusters], self.frequencies[clusters])

    def update(self, cluster, table, members, measure):
        """Move one prototype to the centre of its members. Ties go to the level that appears first."""
        numbers, counts = table.numbers[members], table.counts(members)
        present = (~np.isnan(numbers)).sum(axis=0)
        self.means[cluster] = np.where(
            present > 0, np.nansum(numbers, axis=0) / present.clip(min=1), table.filled.mean(axis=0)
        )
        self.frequencies[cluster] = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        votes = counts
        if measure == "cao":
            votes = counts**2 / table.level_counts.clip(min=1)
        elif measure == "grd-weighted":
            # The other reading of KBGRD's Eq. 9: a vote is worth the similarity that the value would earn.
            others = np.delete(self.modes, cluster, axis=0)
            holders = 1 + (others[:, :, None] == np.arange(counts.shape[1])).sum(axis=0)
            votes = counts * (len(self) - (holders - 1))
        self.modes[cluster] = votes.argmax(axis=1)


def dissimilarities(table, prototypes, measure, gamma=1.0, rows=slice(None)):
    """Shape (rows, k). A missing number, or a completed category, adds nothing."""
    numbers, codes = table.numbers[rows], table.codes[rows]
    numeric = np.nansum((numbers[:, None, :] - prototypes.means) ** 2, axis=2)  # Eq. 24
    by_column = _categorical_costs(table, codes, prototypes, measure)
    categorical = np.where(codes[:, None, :] == COMPLETED, 0.0, by_column).sum(axis=2)
    if measure != "liang":
        return numeric + gamma * categorical  # Eq. 23
    numeric_share, categorical_share = table.shares
    return numeric_share * fractions(numeric) + categorical_share * fractions(categorical)  # Eq. 26


def fractions(values):
    """Each value over the sum along the last axis; 0 where that sum is 0."""
    total = values.sum(axis=-1, keepdims=True)
    return np.divide(values, total, out=np.zeros_like(values), where=total != 0)


def _categorical_costs(table, codes, prototypes, measure):
    """Shape (rows, k, m)."""
    k, m = prototypes.modes.shape
    match = codes[:, None, :] == prototypes.modes
    if measure in ("matching", "huang", "liang"):  # Eq. 14
        return 1.0 - match
    if measure in ("grd", "grd-weighted"):  # KBGRD's Definition 3
        holders = match.sum(axis=1, keepdims=True)
        return (1 - np.where(match, 1 - (holders - 1) / k, 0)) / m
    if measure == "frequency":
        one_hot = codes[:, None, :, None] == np.arange(prototypes.frequencies.shape[2])
        return ((one_hot - prototypes.frequencies) ** 2).sum(axis=3)
    frequency = prototypes.frequencies[:, np.arange(m), codes].swapaxes(0, 1)
    if measure == "ng":
        return np.where(match, 1 - frequency, 1)
    if measure == "cao":
        in_all_rows = table.level_counts[np.arange(m), codes].clip(min=1)
        return np.where(match, 1 - frequency / in_all_rows[:, None, :], 1)
    raise ValueError(measure)
