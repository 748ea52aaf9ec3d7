"""The contract's part in the search for k: sums over a sample's rows, whose size does not go by the rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Rows
from gpuclust.threads import quiet_blas

type Floats = NDArray[np.float64]

MOST_MARGIN = 50.0  # nats, past which no doubt is left
FAINT = 1e-9


class Bins(NamedTuple):
    """A number's bin is ``(x - middle) / width + count / 2``, cut to ``0..count-1``, or `count` if missing.

    A category's bin is its code, modulo ``count + 1``. On the host.

    Attributes
    ----------
    middles, widths : (r,)
    columns : those to count, numeric ones first.
    """

    middles: Floats
    widths: Floats
    count: int  # type: ignore[assignment]
    columns: NDArray[np.int64]


class Evidence:
    """Rows and their costs are `xp` arrays. Results are on the host, and backends agree to their rounding."""

    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def farthest(self, labels: Array, lowest: Array, k: int) -> NDArray[np.int64]:
        """(k,): the position of the last of each cluster's costliest rows, or 0. No cost is negative."""
        keys = lowest.view(np.uint32).astype(np.int64) << 32 | self.xp.arange(len(labels))
        highest = self.xp.zeros(k, np.int64)
        self.xp.maximum.at(highest, labels, keys)
        return np.asarray(self._fetch(highest) % 2**32)

    def routes(self, before: Array, after: Array, shape: tuple[int, int]) -> tuple[Array, NDArray[np.int64]]:
        """Each row's cell in the table of two labellings, on the backend, and each cell's rows."""
        cells = before.astype(np.int64) * shape[1] + after
        return cells, self._fetch(self.xp.bincount(cells, minlength=shape[0] * shape[1]))

    def doubts(self, nats: Array, flattery: Floats, weights: Array | None, unit: float) -> Floats:
        """(k, k), k > 1: by cheapest and second cluster, the sum of the chances of belonging to the second.

        A row's own cluster costs `flattery` more than `nats` says. `unit` is that of the rows' `Layout`.
        """
        xp, k, nats = self.xp, len(flattery), self.xp.array(nats, order="C")
        own, row = nats.argmin(axis=1), xp.arange(len(nats))
        lowest, nats[row, own] = nats[row, own], np.inf
        margin = (nats[row, second := nats.argmin(axis=1)] - lowest).astype(np.float64)
        margin = xp.maximum(margin - xp.asarray(flattery)[own], 0.0)
        # Where there is no chance to speak of, a faint one still points the way.
        chance = 1 / (1 + xp.exp(xp.minimum(margin, MOST_MARGIN))) + FAINT / (1 + margin)
        sums = xp.bincount(own * k + second, chance if weights is None else chance * weights, k * k)
        return self._fetch(sums).reshape(k, k)

    def histograms(self, rows: Rows, bins: Bins, unit: float) -> Floats:
        """(columns, count + 1): the weight in each bin."""
        xp, size, n_columns = self.xp, bins.count + 1, len(bins.columns)
        cells = self._binned(rows, bins) + xp.arange(n_columns) * size
        weights = None if rows.weights is None else xp.repeat(rows.weights, n_columns)
        counts = self._fetch(xp.bincount(cells.ravel(), weights, n_columns * size))
        return counts.astype(np.float64).reshape(n_columns, size)

    @quiet_blas()
    def cross_tables(self, rows: Rows, bins: Bins, unit: float) -> Floats:
        """Square, with a line for each bin of each column: the weight of the rows that are in both."""
        one_hot = self._binned(rows, bins)[:, :, None] == self.xp.arange(bins.count + 1)
        one_hot = one_hot.reshape(len(rows), -1).astype(np.float32)
        weighted = one_hot if rows.weights is None else one_hot * rows.weights.astype(np.float32)[:, None]
        return self._fetch(one_hot.T @ weighted).astype(np.float64)

    def graininess(self, rows: Rows) -> Floats:
        """(2, r): over each column's different numbers, the sums of ``w * step**2`` and of ``w**3``.

        w is the weight of a number's rows. Its step is the gap to the nearest other number, or 0 if none.
        """
        xp, (n, r), weights = self.xp, rows.numbers.shape, rows.weights
        columns = xp.ascontiguousarray(rows.numbers.T)
        if weights is None:
            values = xp.sort(columns, axis=1).ravel()
        else:
            ranks = xp.argsort(columns, axis=1)
            values, weights = xp.take_along_axis(columns, ranks, axis=1).ravel(), weights[ranks.ravel()]
        differs = xp.concatenate([xp.ones(1, np.bool_), values[1:] != values[:-1]])
        differs[::n] = True
        firsts = xp.flatnonzero(differs)
        gaps, column = xp.diff(values[firsts].astype(np.float64)), firsts // n
        gaps = xp.where((column[1:] == column[:-1]) & ~xp.isnan(gaps), gaps, np.inf)
        edge = xp.full(1, np.inf)
        steps = xp.minimum(xp.concatenate([edge, gaps]), xp.concatenate([gaps, edge]))
        counts = (xp.bincount(xp.cumsum(differs) - 1, weights) * ~xp.isnan(values[firsts])).astype(np.float64)
        terms = (counts * xp.where(xp.isinf(steps), 0.0, steps) ** 2, counts * counts * counts)
        return np.array([self._fetch(xp.bincount(column, each, r)) for each in terms])

    def _binned(self, rows: Rows, bins: Bins) -> Array:
        xp, (middles, widths, count, columns) = self.xp, bins
        places = (rows.numbers - xp.asarray(middles)) / xp.asarray(widths) + count / 2
        numbers = xp.where(xp.isnan(places), count, places.clip(0, count - 1)).astype(np.int32)
        cells = xp.concatenate([numbers, rows.codes.astype(np.int32) % (count + 1)], axis=1)
        return cells.take(xp.asarray(columns), axis=1)

    def _fetch(self, array: Array) -> NDArray[Any]:
        return np.asarray(array if self.xp is np else array.get())
