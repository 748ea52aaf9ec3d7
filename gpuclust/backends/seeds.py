"""The contract's part in choosing a start: picking rows that lie apart, without waiting for the device."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Rows

TIE = 1e-12  # sums that differ by a smaller share differ by the order of their terms


class Spacing(NamedTuple):
    """What a row costs at another row, the seed, in float32 and with columns taken in order. On the host.

    Attributes
    ----------
    scales : as in `Costs`. A seed's missing number counts as 0.
    mismatches : for each categorical column, the cost of another level than the seed's.
    stand_ins : the code that replaces a seed's `no_level`. If that is `no_level` too, any level costs half.
    resolution : a cost this small is 0.
    """

    scales: NDArray[np.float32]
    mismatches: NDArray[np.float32]
    stand_ins: NDArray[np.int64]
    no_level: int
    resolution: np.float32


class Seeds:
    """Up to k distinct rows, picked one a turn. Positions are int64 arrays on the backend.

    Attributes
    ----------
    picked : the position picked in each turn, or -1 if there was none to pick.
    closest : float32 (n,), each row's cost at the nearest of them.
    """

    def __init__(self, xp: Any, rows: Rows, spacing: Spacing, k: int) -> None:
        self.xp, self.rows, self.spacing, self.turn = xp, rows, spacing, 0
        self.picked = xp.asarray(np.full(k, -1))
        self.closest = xp.asarray(np.full(len(rows), np.inf, np.float32))
        self.weights = xp.asarray(np.ones(len(rows))) if rows.weights is None else rows.weights

    def costs_at(self, seeds: Rows, positions: Array) -> Array:
        """Float32 (len(positions), n): each row's cost at each of ``seeds[positions]``."""
        xp, rows, seeds = self.xp, self.rows, seeds[positions]
        scales, mismatches, stand_ins, no_level, resolution = self.spacing
        costs = xp.zeros((len(seeds), len(rows)), np.float32)
        for scale, own, cells in zip(scales, seeds.numbers.T, rows.numbers.T, strict=True):
            gaps = (scale * xp.where(xp.isnan(own), np.float32(0), own))[:, None] - scale * cells
            costs += xp.where(xp.isnan(gaps), np.float32(0), gaps * gaps)
        for cost, stand_in, own, cells in zip(
            mismatches, stand_ins, seeds.codes.T, rows.codes.T, strict=True
        ):
            code = xp.where(own == no_level, stand_in, own)[:, None]
            costs += xp.where(code == no_level, cost / 2, cost) * ((cells != code) & (cells != no_level))
        return costs * (costs > resolution)

    def draw(self, draws: Array) -> Array:
        """A position for each uniform draw, by weight times `closest`, or in the first turn by weight."""
        cumulative = self.xp.cumsum(self.weights * self.closest if self.turn else self.weights)
        return self.xp.searchsorted(cumulative, draws * cumulative[-1])

    def lowest(self, keys: Array) -> Array:
        """One position: of the rows that equal no seed, the first with the lowest key."""
        return self.xp.where(self.closest > 0, keys, np.inf).argmin().reshape(1)

    def keep_best(self, candidates: Array) -> None:
        """End the turn with the first of the candidates that leave the least cost, unless it is a seed."""
        xp = self.xp
        closest = xp.minimum(self.costs_at(self.rows, candidates), self.closest)
        totals = (closest * self.weights).sum(axis=1)
        best = (totals <= totals.min() * (1 + TIE)).argmax()
        self.picked[self.turn] = xp.where(self.closest[candidates[best]] > 0, candidates[best], -1)
        self.closest, self.turn = closest[best], self.turn + 1
