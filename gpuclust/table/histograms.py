"""How the rows of a table are spread over each feature, which is what drift is measured on."""

import operator
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Rows
from gpuclust.hashing import derive_seed, sample_positions
from gpuclust.table.columns import Column
from gpuclust.table.values import Floats, to_host

BINS = 10
LEAST_ROWS = 10  # fewer say nothing of how a column is spread, so they are not even counted
MOST_ROWS, MOST_CELLS = 4_096, 2**17  # that are counted of one batch
ENOUGH_ROWS = 500  # however wide the table


class Histograms(NamedTuple):
    """Rows by bin, whatever their weights. Those of several batches add up.

    Attributes
    ----------
    counted : how many of the `n_rows` rows were looked at. The counts are scaled up to all.
    values : `BINS` counts for each numeric feature, then one for each level of each category.
    gaps : (2, features), the cells with a level that the model does not know, and the blank ones.
    """

    n_rows: int
    counted: int
    values: Floats
    gaps: Floats

    def plus(self, other: "Histograms") -> "Histograms":
        return Histograms(*map(operator.add, self, other))


def cuts_at(deciles: NDArray[Any]) -> NDArray[np.float32]:
    """(r, 9): just above each decile. A value at several also gets a cut below, so a bin to itself."""
    margin = 1e-6 * (np.abs(deciles) + deciles[:, -1:] - deciles[:, :1]) + 1e-30
    repeated = deciles[:, 1:] == deciles[:, :-1]
    opens_run = np.zeros(deciles.shape, np.bool_)
    opens_run[:, :-1] = repeated
    opens_run[:, 1:] &= ~repeated
    return np.asarray(deciles + np.where(opens_run, -margin, margin), np.float32)


def cuts_of(numeric: Sequence[Column]) -> NDArray[np.float32]:
    """At the deciles of the training rows. Without any, all numbers share the first bin."""
    unknown = (float(np.finfo(np.float32).max) / 2,) * (BINS - 1)
    deciles = [(each.scaler and each.scaler.deciles) or unknown for each in numeric]
    return cuts_at(np.array(deciles).reshape(-1, BINS - 1))


def some_rows(rows: Rows, most: int, xp: Any = np) -> Rows:
    """Evenly spread, and the same every time."""
    if len(rows) <= most:
        return rows
    return rows[xp.asarray(sample_positions(len(rows), most, derive_seed(0, "histograms")))]


def count_values(rows: Rows, cuts: NDArray[np.float32], n_levels: int) -> Floats:
    """`Histograms.values` of these host rows."""
    floors = np.concatenate([np.full((len(cuts), 1), -np.inf, np.float32), cuts], axis=1)
    above = np.ascontiguousarray(rows.numbers.T)[:, None, :] > floors[:, :, None]
    numbers = np.bitwise_count(np.packbits(above, axis=2)).sum(axis=2, dtype=np.float64)
    numbers[:, :-1] -= numbers[:, 1:].copy()
    return np.concatenate([numbers.ravel(), np.bincount(rows.codes.ravel(), minlength=n_levels + 1)[:-1]])


def histograms_of(
    rows: Rows,
    numeric: Sequence[Column],
    categorical: Sequence[Column],
    counts: Mapping[Hashable, Any],
    xp: Any,
) -> Histograms:
    """`counts` are those of the features that had anything to note."""
    n_levels = sum(len(each.levels or ()) for each in categorical)
    noted = (counts.get(each.name) for each in (*numeric, *categorical))
    gaps = (
        np.array([(own.unseen, own.missing) if own else (0, 0) for own in noted], np.float64).reshape(-1, 2).T
    )
    gaps[1, : len(numeric)] -= gaps[0, : len(numeric)]  # an ordinal's unseen levels are missing numbers too
    if len(rows) < LEAST_ROWS:
        return Histograms(len(rows), 0, np.zeros(BINS * len(numeric) + n_levels), gaps)
    most = MOST_ROWS if xp is np else MOST_ROWS // 4  # they are read back, which spares compiling kernels
    sample = some_rows(rows, min(most, max(ENOUGH_ROWS, MOST_CELLS // max(gaps.shape[1], 1))), xp)
    values = count_values(Rows(to_host(sample.numbers), to_host(sample.codes)), cuts_of(numeric), n_levels)
    return Histograms(len(rows), len(sample), values * (len(rows) / len(sample)), gaps)
