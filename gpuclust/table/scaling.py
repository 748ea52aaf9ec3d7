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
    rows = weights / weights.mean() if np.any(weights % 1) else weights  # whole weights are repeated rows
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
        scores = (values - centre) / spread
        low, high = _upper_limit(-scores[::-1], rows[::-1]), _upper_limit(scores, rows)
    return Scale(centre, spread, centre - low * spread, centre + high * spread)


def _upper_limit(scores: NDArray[np.float64], rows: NDArray[np.float64]) -> float:
    """3 sd, unless a compact group of differing values lies beyond an empty stretch.

    Then the limit is the group's far edge, but no further than where the group would weigh as much as
    all other rows. A typo is too few rows for that, a code like 99999 too few values, and a long tail
    has no such edge.
    """
    total, start = rows.sum(), max(1, int(np.searchsorted(scores, CLIP, side="right")))
    for first in start + np.flatnonzero(np.diff(scores[start - 1 :]) > GROUP_GAP):
        group, reached = scores[first:], np.cumsum(rows[first:])
        size = reached[-1]
        if size < max(GROUP_ROWS, GROUP_SHARE * total):
            break
        lower, upper = group[np.searchsorted(reached, (0.25 * size, 0.75 * size))]
        distance, overhang = lower - scores[first - 1], scores[first - 1] - CLIP
        if distance > overhang and 0 < upper - lower < distance * min(MOST_WIDTH, WIDTH_A_ROW * size):
            return float(max(CLIP, min(upper + 3 * (upper - lower), np.sqrt(total / size))))
    return CLIP
