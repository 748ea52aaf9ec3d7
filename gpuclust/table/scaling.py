"""The robust scale of a numeric column."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TAIL = 0.01
CLIP = 3.0


class Scale(NamedTuple):
    """A value x is encoded as ``(clip(x, low, high) - centre) / spread``. The limits may be infinite."""

    centre: float
    spread: float
    low: float
    high: float


def robust_scale(values: NDArray[np.float64], weights: NDArray[np.float64]) -> Scale:
    """Mean and sd of the values winsorised at 1% and 99%, and limits 3 sd from that mean.

    `values` are sorted, not all equal, and already shifted and scaled so that their squares are finite.
    `weights` are positive.
    """
    reached = np.cumsum(weights)
    total = reached[-1]
    first, last = np.searchsorted(reached, (TAIL * total, (1 - TAIL) * total))
    if values[first] < values[last]:  # else nearly all values are equal, and the tails are all there is
        values = values.clip(values[first], values[last])
    centre = float(weights @ values / total)
    spread = float(np.sqrt(weights @ (values - centre) ** 2 / total))
    return Scale(centre, spread, centre - CLIP * spread, centre + CLIP * spread)
