"""The robust scale of a numeric column."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


class Scale(NamedTuple):
    """A value x is encoded as ``(clip(x, low, high) - centre) / spread``. The limits may be infinite."""

    centre: float
    spread: float
    low: float
    high: float


def robust_scale(values: NDArray[np.float64], weights: NDArray[np.float64]) -> Scale:
    """Mean and sd of the values winsorised at 1% and 99%, and limits 3 sd from that mean.

    A limit moves out if a group of rows lies beyond it. `values` are sorted, not all equal, and already
    shifted and scaled so that their squares are finite. `weights` are positive.
    """
    repeats = (weights == np.rint(weights)).all()
    rows = weights if repeats else weights / weights.mean()
    reached = np.cumsum(rows)
    total = reached[-1]
    tail = max(TAIL * total, 1.5 if total >= FEW_ROWS else 0)
    first, last = np.searchsorted(reached, (tail, total - tail))
    # If nearly all values are equal, the tails are all there is.
    tamed = values.clip(values[first], values[last]) if values[first] < values[last] else values
    centre = float((rows * tamed).sum() / total)
    spread = float(np.sqrt((rows * (tamed - centre) ** 2).sum() / total))

    lower, upper = values[np.searchsorted(reached, (0.25 * total, 0.75 * total))]
    low = high = CLIP
    if lower < upper:  # else the column is mostly one value, and any other would pass for a distant group
        reach = (CLIP + GROUP_GAP) * spread
        if values[0] < centre - reach:
            low = _upper_limit((centre - values[::-1]) / spread, rows[::-1])
        if values[-1] > centre + reach:
            high = _upper_limit((values - centre) / spread, rows)
    return Scale(centre, spread, centre - low * spread, centre + high * spread)


def _upper_limit(scores: NDArray[np.float64], rows: NDArray[np.float64]) -> float:
    """3 sd, unless a compact group of differing values lies beyond an empty stretch.

    Then the limit is the group's far edge, but no further than where the group would weigh as much as
    all other rows. A typo is too few rows for that, a code like 99999 too few values, and a long tail
    has no such edge.
    """
    total, limit = rows.sum(), CLIP
    least_size = max(GROUP_ROWS, GROUP_SHARE * total)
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
