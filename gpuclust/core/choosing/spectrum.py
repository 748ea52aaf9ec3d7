"""Structure that is spread so thinly over many columns that no pair of them shows it."""

import math

import numpy as np

from gpuclust.backends.arrays import Array, Rows

FEWEST_COLUMNS = 30  # with fewer, the tests of pairs see as much
MOST_COLUMNS = 1000
MOST_KURTOSIS = 10  # two rare flags that meet by chance would pass for a direction
MARGIN = 4.0  # Tracy-Widom units; chance exceeds it less than once in a thousand times


def has_strong_direction(rows: Rows, in_use: Array) -> bool:
    """Whether the columns' correlation matrix has an eigenvalue above chance (Johnstone 2001)."""
    columns = [column for column, used in zip((*rows.numbers.T, *rows.codes.T), in_use, strict=True) if used]
    if len(columns) < FEWEST_COLUMNS or len(rows) < FEWEST_COLUMNS:
        return False
    scores = np.array([_whole_scores(column) for column in columns[:MOST_COLUMNS]], np.float32)
    n, means = len(rows), scores.mean(axis=1, dtype=np.float64)
    squares = np.square(scores - means[:, None].astype(np.float32))
    variances = squares.mean(axis=1, dtype=np.float64)
    kept = np.flatnonzero(np.square(squares).mean(axis=1) < MOST_KURTOSIS * variances**2)
    if len(kept) < FEWEST_COLUMNS:
        return False
    scores, means, spreads = scores[kept], means[kept], np.sqrt(variances[kept])
    covariances = (scores @ scores.T).astype(np.float64) / n - np.outer(means, means)
    largest = np.linalg.eigvalsh(covariances / np.outer(spreads, spreads))[-1]
    edge = math.sqrt(n - 1) + math.sqrt(len(kept))
    unit = edge * (1 / math.sqrt(n - 1) + 1 / math.sqrt(len(kept))) ** (1 / 3)
    return bool(largest * (n - 1) > edge**2 + MARGIN * unit)


def _whole_scores(column: Array) -> Array:
    """Small whole numbers, whose products BLAS sums exactly: a rounded number, or the commonest level."""
    if column.dtype.kind != "f":
        return column == np.bincount(column).argmax()
    values = np.where(np.isnan(column), 0, column)
    return np.rint(values * (2 / (values.std() or 1))).clip(-4, 4)
