"""How a numeric column's values become encoded numbers, and how that is fitted."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.errors import InputError
from gpuclust.table.distributions import Distributions
from gpuclust.table.matrices import TILE_CELLS, Summary
from gpuclust.table.values import Floats
from gpuclust.threads import map_in_threads

WILD = 2.0**50  # no encoded number is larger, so that float32 can add up the squares of any row
FAR_FROM_ZERO = 2.0**20  # spreads, past which a column is measured from one of its own values
WEIGHTLESS_REACH = 2.0**10  # times the training range; any further would cost the totals precision

TAIL = 0.01
CLIP = 3.0
FEW_ROWS = 10  # from here on at least one row is winsorised at each end, or one typo would set the scale

# A distant group is spared from clipping. It needs this many rows, this share, and a gap of this many sd.
GROUP_ROWS = 5
GROUP_SHARE = 0.002
GROUP_GAP = 0.5
# Its interquartile range over its distance from the other rows: a few rows are compact by chance.
WIDTH_A_ROW, MOST_WIDTH = 0.07, 0.75
# In a heavy tail, n rows all lie r times as far out as the one before with a chance near r^(-3n).
TAIL_SURPRISE = 3.5  # the least n log r


@dataclass(frozen=True)
class Scaler:
    """x is encoded as ``clip((x - origin - centre) / spread, low, high)``.

    Attributes
    ----------
    origin : 0, or a typical value if the column is so far from 0 that `centre` would lose digits.
    least, most : the range of the training values, encoded but not clipped.
    mean, sd : of the encoded sample, to notice drift.
    """

    origin: float
    centre: float
    spread: float
    low: float = -WILD
    high: float = WILD
    least: float = 0.0
    most: float = 0.0
    mean: float = 0.0
    sd: float = 1.0

    def place(self, value: float) -> float:
        """One value, encoded but not clipped."""
        return (float(value - self.origin) - self.centre) * (1 / self.spread)

    def decode(self, numbers: NDArray[Any]) -> Floats:
        return float(self.origin) + (numbers.astype(np.float64) * self.spread + self.centre)

    def bound(self, weightless: bool = False) -> float:
        """An upper bound on the size of the encoded training numbers, which float32 may round up."""
        least, most = (-WILD, WILD) if weightless else (self.least, self.most)
        return max(-max(least, self.low), min(most, self.high), 0.0) * (1 + 2.0**-20)


def fit_scalers(
    found: Distributions,
    summary: Summary,
    names: Sequence[Hashable | None],
    scale: str | None,
    weightless: bool,
) -> list[Scaler]:
    """A scaler for each distribution; those without a name are of no interest.

    The robust scale comes from the distributions, and the others from the `summary` of all rows.
    `weightless` rows were not surveyed and may hold anything, so they get limits to stay within.
    """
    if not len(found):
        return []
    with np.errstate(all="ignore"):
        width, unit = summary.high - summary.low, found.frame[1]
        plain = None if scale == "robust" else _plain_scale(summary, found.frame[2], scale) / unit
        step = max(1, TILE_CELLS // 2 // found.sorted.shape[1])
        chunks = [slice(start, start + step) for start in range(0, len(found), step)]
        fitted = np.concatenate(map_in_threads(lambda lines: _fit(found, lines, plain), chunks), axis=1)
        fitted[:2] *= unit
        constant = ~(width > 0)
        fitted[:, constant] = [[0.0], [1.0], [-WILD], [WILD], [0.0], [0.0]]
        centre, spread, low, high, mean, sd = fitted
        unfit = ~((spread > 1e-307) & (spread < np.inf))
        unsquarable = ~constant & ~((width > 1 / WILD) & (width < WILD)) & (scale is None)
        for line in np.flatnonzero(unfit | unsquarable).tolist():
            if (name := names[line]) is not None:
                cause = f"{width[line]:.3g}, which float32 cannot square; use another scale"
                cause = "more, or less, than float64 can scale; rescale it" if unfit[line] else cause
                raise InputError(f"column {name!r} spans {cause}", column=name)
        middle = np.where(width == 0, summary.low, found.frame[0])
        far = np.abs(middle) > FAR_FROM_ZERO * np.where(constant, spread, np.minimum(spread, width))
        far &= np.equal(found.offsets, 0)
        origin, centre = middle * far, np.where(far, centre, middle + centre)
        ends = np.where(width >= 0, (np.array(summary[:2]) - origin - centre) * (1 / spread), 0.0)
        least, most = ends.clip(-WILD, WILD)
        if weightless:
            reach = WEIGHTLESS_REACH * np.maximum(np.maximum(-least, most), 1.0)
            low, high = np.maximum(low, -reach), np.minimum(high, reach)
    lines = np.array([origin, centre, spread, low, high, least, most, mean, sd]).T.tolist()
    return [
        Scaler(offset or own or 0, *rest) for offset, (own, *rest) in zip(found.offsets, lines, strict=True)
    ]


def robust_scale(values: Floats, weights: Floats) -> Floats:
    """Lines of the mean and sd of values winsorised at 1% and 99%, and of limits 3 sd from that mean.

    The limits are in sd, and one moves out if a group of rows lies beyond it. Each line of `values` is
    sorted, and small enough to square. `weights` has as many lines, or one for all.
    """
    repeats = (weights == np.rint(weights)).all(axis=1, keepdims=True)
    mean_weight = weights.sum(axis=1, keepdims=True) / np.count_nonzero(weights, axis=1, keepdims=True)
    rows = weights / np.where(repeats, 1.0, mean_weight)
    reached = np.cumsum(rows, axis=1)
    total = reached[:, -1]
    tail, group = np.maximum(TAIL * total, 1.5 * (total >= FEW_ROWS)), _least_group(total)
    ranks = np.array([tail, total - tail, 0.25 * total, 0.75 * total, group, total - group + 1])
    places = np.minimum((reached < ranks[:, :, None]).sum(axis=2), values.shape[1] - 1)
    first, last, lower, upper, low_group, high_group = values[np.arange(len(values)), places]
    # If nearly all values are equal, the tails are all there is.
    first, last = np.where(first < last, [first, last], [[-np.inf], [np.inf]])[:, :, None]
    tamed = np.minimum(np.maximum(values, first), last)
    centre = np.vecdot(tamed, rows) / total
    tamed -= centre[:, None]
    spread = np.sqrt(np.vecdot(np.square(tamed, out=tamed), rows) / total)

    limits = np.full((2, len(values)), CLIP)
    for limit, side, edge in zip(limits, (-1, 1), (low_group, high_group), strict=True):
        # In a column of mostly one value, any other would pass for a distant group.
        lines = np.flatnonzero((lower < upper) & (side * (edge - centre) > CLIP * spread))
        for line in lines.tolist():
            own = rows[line % len(rows)]
            scores = side * (values[line, own > 0] - centre[line]) / spread[line]
            if scores.max() > CLIP + GROUP_GAP:
                limit[line] = _upper_limit(scores[::side], own[own > 0][::side])
    return np.array([centre, spread, -limits[0], limits[1]])


def _fit(found: Distributions, lines: slice, plain: Floats | None) -> Floats:
    """Lines of the centre and spread in typical deviations, the limits, and the encoded mean and sd."""
    with np.errstate(all="ignore"):
        values = found.tamed(found.sorted[lines], lines)
        weights = found.weights if len(found.weights) == 1 else found.weights[lines]
        fitted = np.empty((6, len(values)))
        if plain is None:
            fitted[:4] = robust_scale(values, weights)
        else:
            fitted[:2], fitted[2], fitted[3] = plain[:, lines], -WILD, WILD
        centre, spread, low, high = fitted[:4, :, None]
        values -= centre
        values *= 1 / spread
        np.minimum(np.maximum(values, low, out=values), high, out=values)
        shares = weights / weights.sum(axis=1, keepdims=True)
        fitted[4] = np.vecdot(values, shares)
        fitted[5] = np.sqrt(np.fmax(np.vecdot(np.square(values, out=values), shares) - fitted[4] ** 2, 0.0))
    return fitted


def _plain_scale(summary: Summary, unit: Floats, scale: str | None) -> Floats:
    """Lines of the mean's distance from the median, and of the spread."""
    mean = summary.total / summary.weight
    sd = np.sqrt(summary.squares / summary.weight - mean * mean) * unit
    # Rounding off the last bits of these sums makes them the same however the rows were split.
    step = np.ldexp(1.0, np.frexp(sd)[1] - 30)
    spread = {"zscore": np.rint(sd / step) * step, "minmax": summary.high - summary.low, None: 1.0}[scale]
    return np.array([np.rint(mean * unit / step) * step, np.where((sd > 0) & (sd < np.inf), spread, np.inf)])


def _least_group(total: Any) -> Any:
    return np.maximum(GROUP_ROWS, GROUP_SHARE * total)


def _upper_limit(scores: Floats, rows: Floats) -> float:
    """3 sd, unless a compact group of differing values lies beyond an empty stretch.

    Then the limit is the group's far edge, but no further than where the group would weigh as much as
    all other rows. A typo is too few rows for that, a code like 99999 too few values, and a long tail
    has no such edge.
    """
    total, limit = rows.sum(), CLIP
    least_size = _least_group(total)
    start = max(1, int(np.searchsorted(scores, CLIP, side="right")))
    gaps, beyond = np.diff(scores[start - 1 :]), np.cumsum(rows[start:][::-1])[::-1]
    for place in np.flatnonzero((gaps > GROUP_GAP) & (beyond >= least_size)):
        first = start + place
        # The group ends with the column, or at the next gap of like width.
        for length in (len(gaps), *np.flatnonzero(gaps[place + 1 :] > gaps[place] / 2)[:1] + 1):
            group, reached = scores[first:][:length], np.cumsum(rows[first:][:length])
            size = reached[-1]
            lower, upper = group[np.searchsorted(reached, (0.25 * size, 0.75 * size))]
            distance, overhang = lower - scores[first - 1], scores[first - 1] - limit
            compact = 0 < upper - lower < distance * min(MOST_WIDTH, WIDTH_A_ROW * size)
            apart = distance > overhang and scores[first - 1] < lower * np.exp(-TAIL_SURPRISE / size)
            if size >= least_size and compact and apart:
                limit = max(limit, min(upper + 3 * (upper - lower), np.sqrt(total / size)))
                break
    return float(limit)
