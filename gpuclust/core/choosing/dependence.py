"""How strongly each column is related to the others, beyond chance."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array
from gpuclust.core.choosing.evidence import Evidence, Values
from gpuclust.hashing import uniform

MAX_NUMBER_BINS = 8
MAX_LEVEL_BINS = 32
MAX_BINS = 1600  # over all columns; wider tables get coarser bins, then fewer partners for each column
BLOCK_COLUMNS = 64


class Dependence(NamedTuple):
    """For each column, numeric ones first.

    Attributes
    ----------
    strength : the sum of its correlations with other columns, as the root of their mutual information.
    copies : how many columns say the same thing as this one, itself included.
    related : whether it has passed the test against independence.
    found : whether any column has passed a test that allows for the number of columns.
    """

    strength: NDArray[np.float64]
    copies: NDArray[np.float64]
    related: NDArray[np.bool_]
    found: bool


def dependence(evidence: Evidence) -> Dependence:
    """Cross-tabulate pairs of binned columns and compare each table with independence."""
    bins = _binned(evidence)
    partners = _partners(bins)
    right = _Indicators([bins[column] for column in partners])
    strength, copies, clearest, combined = np.zeros((4, len(bins)))
    for start in range(0, len(bins), BLOCK_COLUMNS):
        block = np.arange(start, min(start + BLOCK_COLUMNS, len(bins)))
        left = _Indicators([bins[column] for column in block])
        pearson, deviance = _test_statistics(left, right) * (block[:, None] != partners)
        freedom = np.outer(left.sizes - 1, right.sizes - 1) * (block[:, None] != partners)
        # Each statistic overstates in sparse tables, but not in the same ones.
        cautious = np.minimum(pearson, deviance)
        clearest[block] = _normal_score(cautious, freedom).max(axis=1)
        combined[block] = _normal_score(cautious.sum(axis=1), freedom.sum(axis=1))
        information = np.maximum(deviance - freedom - np.sqrt(2 * freedom), 0) / (2 * len(evidence))
        strength[block] = np.sqrt(information).sum(axis=1)
        copies[block] = 1 + (np.expm1(-2 * information) ** 2).sum(axis=1)  # of Gaussians, the sum of r^4

    def passes(rate: float) -> NDArray[np.bool_]:
        score = NormalDist().inv_cdf
        return (clearest > -score(rate / max(1, len(partners) - 1))) | (combined > -score(rate))

    rate = evidence.false_alarm_rate
    return Dependence(strength, copies, passes(rate), bool(passes(rate / max(1, len(bins) - 1)).any()))


class _Indicators:
    """Binned columns as a one-hot matrix. Its products are whole numbers, so BLAS gives them exactly."""

    def __init__(self, bins: list[NDArray[np.intp]]) -> None:
        n = len(bins[0])
        self.sizes = np.array([column.max() + 1 for column in bins])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.matrix = np.zeros((self.sizes.sum(), n), np.float32)
        for start, column in zip(self.starts, bins, strict=True):
            self.matrix[start + column, np.arange(n)] = 1
        self.shares = self.matrix.sum(axis=1).astype(np.float64) / n


def _test_statistics(left: _Indicators, right: _Indicators) -> NDArray[np.float64]:
    """(2, left columns, right columns): Pearson's chi-squared and the deviance G."""
    observed = (left.matrix @ right.matrix.T).astype(np.float64)
    expected = np.outer(left.shares, right.shares) * left.matrix.shape[1]
    pearson = (observed - expected) ** 2 / expected
    deviance = 2 * observed * np.log(np.maximum(observed, 1) / expected)
    by_row = np.add.reduceat([pearson, deviance], left.starts, axis=1)
    return np.maximum(np.add.reduceat(by_row, right.starts, axis=2), 0)


def _normal_score(statistic: Array, freedom: Array) -> Array:
    """Wilson and Hilferty's approximation: a chi-squared value in standard deviations of a normal."""
    freedom = np.maximum(freedom, 1)
    variance = 2 / (9 * freedom)
    return (np.cbrt(statistic / freedom) - 1 + variance) / np.sqrt(variance)


def _partners(bins: list[NDArray[np.intp]]) -> NDArray[np.intp]:
    """As many columns as fit in `MAX_BINS`, picked by their content and not by their place."""
    draws = uniform(np.arange(len(bins[0])), 0)
    order = np.argsort([(draws * column).sum() % 1 for column in bins])
    return order[np.cumsum([bins[column].max() + 1 for column in order]) <= MAX_BINS]


def _binned(evidence: Evidence) -> list[NDArray[np.intp]]:
    """Each column as consecutive bin numbers. Missing cells share a bin."""
    n, layout = len(evidence), evidence.layout
    allowance = max(3, MAX_BINS // max(1, layout.n_numeric + layout.n_categorical))
    number_bins = int(np.clip(np.sqrt(n / 5), 2 if n < 15 else 3, min(MAX_NUMBER_BINS, allowance)))
    least = int(np.clip(np.sqrt(n) / 3, 2, 10))
    bins = [_quantile_bins(column, number_bins) for column in evidence.columns]
    bins += [_level_bins(codes, least, min(MAX_LEVEL_BINS, allowance)) for codes in evidence.rows.codes.T]
    return [column * in_use for column, in_use in zip(bins, evidence.in_use, strict=True)]


def _quantile_bins(column: Values, count: int) -> NDArray[np.intp]:
    """Bins of about equal size that never part equal values."""
    middles = np.cumsum(column.counts) - column.counts / 2
    bins = np.append((middles * count / max(1.0, float(column.counts.sum()))).astype(np.intp), count)
    return _consecutive(bins[column.places])


def _level_bins(codes: Array, least: int, count: int) -> NDArray[np.intp]:
    """A bin for each of the commonest levels, and one for the rest."""
    codes = codes - codes.min()
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")[: count - 1]
    commonest = commonest[counts[commonest] >= least]
    bins = np.full(len(counts), len(commonest))
    bins[commonest] = np.arange(len(commonest))
    return _consecutive(bins[codes])


def _consecutive(bins: NDArray[np.intp]) -> NDArray[np.intp]:
    return (np.cumsum(np.bincount(bins) > 0) - 1)[bins]
