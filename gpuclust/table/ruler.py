"""How a numeric column's values become encoded numbers, and back."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array

WILD = 2.0**50  # no encoded number is larger, so that float32 can add up the squares of any row


@dataclass(frozen=True)
class Ruler:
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

    def clip(self, placed: float) -> float:
        return min(max(placed, self.low), self.high)

    def decode(self, numbers: NDArray[Any]) -> NDArray[np.float64]:
        return float(self.origin) + (numbers.astype(np.float64) * self.spread + self.centre)


def shifted(values: Array, origin: float, xp: Any = np) -> Array:
    """``values - origin`` in float64, without first rounding long integers."""
    with np.errstate(over="ignore"):
        rough = values.astype(np.float64, copy=False) - float(origin)
    if values.dtype.kind not in "iu" or abs(origin) < 2**52 or origin != math.floor(origin):
        return rough
    wrapped = values.astype(np.uint64) - np.uint64(int(origin) % 2**64)
    return xp.where(xp.abs(rough) < 2.0**62, wrapped.astype(np.int64).astype(np.float64), rough)
